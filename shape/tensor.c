#include "shape/tensor.h"

#include <inttypes.h>

static dop_status check_extents(const dop_tensor *tensor, const char *name, bool *empty,
                                dop_error *error) {
  int64_t bytes = dop_width(tensor->dtype);
  for (int32_t d = 0; d < tensor->rank; d++) {
    const int64_t extent = tensor->shape[d];
    if (extent < 0) {
      return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has a negative extent in its shape %s", name,
                      dop_shape_text(tensor).chars);
    }
    *empty |= extent == 0;
    if (__builtin_mul_overflow(bytes, dop_max(extent, 1), &bytes) || bytes > DOP_MAX_TENSOR_BYTES) {
      return DOP_FAIL(error, DOP_ERROR_SHAPE,
                      "the size of %s overflows: shape %s is over 2^61 bytes", name,
                      dop_shape_text(tensor).chars);
    }
  }
  return DOP_OK;
}

dop_status dop_tensor_check(const dop_tensor *tensor, const char *name, int64_t *strides,
                            dop_error *error) {
  if (tensor->rank < 0 || tensor->rank > DOP_MAX_RANK) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has rank %d; 0 to %d are allowed", name,
                    tensor->rank, DOP_MAX_RANK);
  }
  if (tensor->rank > 0 && !tensor->shape) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s has rank %d and no shape", name, tensor->rank);
  }
  if (!dop_dtype_lookup(tensor->dtype)) {
    return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has an unknown dtype (code %u, %u bits, %u lanes)",
                    name, tensor->dtype & 255, tensor->dtype >> 8 & 255, tensor->dtype >> 16);
  }
  bool empty = false;
  DOP_TRY(check_extents(tensor, name, &empty, error));
  if (!tensor->strides) dop_contiguous_strides(tensor->rank, tensor->shape, strides);
  const int64_t *given = tensor->strides ? tensor->strides : strides;
  const int64_t most = DOP_MAX_TENSOR_BYTES / dop_width(tensor->dtype);
  int64_t room = most - 1;
  for (int32_t d = 0; d < tensor->rank; d++) {
    const bool huge = given[d] > most || given[d] < -most;
    const int64_t steps = empty ? 0 : tensor->shape[d] - 1;
    int64_t reach = 0;
    if (steps > 0 &&
        (huge || __builtin_mul_overflow(dop_abs(given[d]), steps, &reach) || reach > room)) {
      return DOP_FAIL(error, DOP_ERROR_SHAPE,
                      "the offsets of %s overflow: shape %s with strides %s spans over 2^61 bytes",
                      name, dop_shape_text(tensor).chars,
                      dop_text_of_ints(given, tensor->rank).chars);
    }
    room -= reach;
    strides[d] = empty || huge ? 0 : given[d];
  }
  return DOP_OK;
}

dop_status dop_resolve_axis(int64_t axis, int32_t rank, int32_t *resolved, dop_error *error) {
  if (axis < -rank || axis >= rank) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "axis %" PRId64 " is outside [%d, %d), for rank %d",
                    axis, -rank, rank, rank);
  }
  *resolved = (int32_t)(axis < 0 ? axis + rank : axis);
  return DOP_OK;
}

dop_status dop_resolve_axes(const int64_t *axes, int64_t count, int32_t rank, dop_axes *resolved,
                            dop_error *error) {
  if (count < 0 || (count > 0 && !axes)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the axes are NULL, or their count is negative");
  }
  *resolved = 0;
  for (int64_t i = 0; i < count; i++) {
    int32_t axis = 0;
    DOP_TRY(dop_resolve_axis(axes[i], rank, &axis, error));
    if (*resolved >> axis & 1) {
      return DOP_FAIL(error, DOP_ERROR_VALUE, "axis %d is repeated in %s", axis,
                      dop_text_of_ints(axes, count).chars);
    }
    *resolved |= (dop_axes)1 << axis;
  }
  return DOP_OK;
}
