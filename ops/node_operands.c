#include "ops/node_operands.h"

#include "ops/signature.h"
#include "shape/overlap.h"

static dop_status check_dtype(dop_operand_list list, int32_t position, dop_dtype dtype,
                              dop_error *error) {
  const dop_dtype *allowed = dop_operand_at(list, position)->dtypes;
  if (!allowed) return DOP_OK;
  for (const dop_dtype *each = allowed; *each; each++) {
    if (*each == dtype) return DOP_OK;
  }
  dop_text names = {""};
  for (const dop_dtype *each = allowed; *each; each++) {
    dop_text_append(&names, "%s%s", each == allowed ? "" : ", ", dop_dtype_name(*each));
  }
  if (dtype == DOP_BOOL && dop_operand_at(list, position)->flags & DOP_OPERAND_INDICES) {
    dop_text_append(&names, ". A mask is no index: nonzero gives its positions");
  }
  return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has dtype %s; allowed are %s",
                  dop_operand_name(list, position).chars, dop_dtype_name(dtype), names.chars);
}

/* Checks a tensor, and points it into a new shapeInfo. */
DOP_INLINE dop_status describe(dop_owned_node *owned, dop_operand_list list, int32_t position,
                               int64_t flags, dop_tensor *tensor, dop_error *error) {
  int64_t strides[DOP_MAX_RANK];
  /* Spelling out the name is slow, so it waits for an error. */
  const dop_status status = dop_tensor_check(tensor, "", strides, NULL);
  if (status != DOP_OK) {
    dop_tensor_check(tensor, dop_operand_name(list, position).chars, strides, error);
    return status;
  }
  int64_t *info = dop_arena_allocate(&owned->arena, dop_shape_info_words_at_rank(tensor->rank),
                                     sizeof *info, error);
  if (!info) return DOP_ERROR_MEMORY;
  tensor->strides = strides;
  dop_shape_info_fill(tensor, DOP_ORDER_C, flags, info);
  tensor->shape = dop_shape_info_shape(info);
  tensor->strides = dop_shape_info_strides(info);
  return DOP_OK;
}

/* Many operands mostly have one layout. If the next one's words repeat the last one's, this passes
 * over them, and copies that tensor with its shapeInfo. */
static bool read_repeat(dop_owned_node *owned, int32_t position, dop_tensor *tensor) {
  if (position == 0) return false;
  const int64_t *words = dop_unread_words(owned);
  const size_t count = dop_operand_words(tensor[-1].rank);
  /* The first word has the rank, so the loop stays within an operand that is shorter. */
  for (size_t i = 0; i < count; i++) {
    if (words[i] != (words - count)[i]) return false;
  }
  *tensor = tensor[-1];
  owned->words_read += count;
  return true;
}

static dop_status read_operand(dop_owned_node *owned, dop_operand_list list, int32_t position,
                               dop_tensor *tensor, dop_error *error) {
  if (read_repeat(owned, position, tensor)) return DOP_OK;
  const int64_t *words = dop_unread_words(owned);
  const int64_t flags = words[0] & DOP_OPERAND_BYTE_STRIDES;
  *tensor = dop_read_operand(words);
  owned->words_read += dop_operand_words(tensor->rank);
  DOP_TRY(describe(owned, list, position, flags, tensor, error));
  if (!dop_devices_equal(tensor->device, owned->node.device)) {
    return DOP_FAIL(
        error, DOP_ERROR_DEVICE, "%s is on %s, but %s is on %s",
        dop_operand_name(list, position).chars, dop_device_text(tensor->device).chars,
        dop_operand_name(dop_operands_of(owned->node.schema, owned->node.input_count == 0), 0)
            .chars,
        dop_device_text(owned->node.device).chars);
  }
  if (!flags || dop_takes_any_address(owned)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT,
                  "%s has strides of %s bytes, so it is not aligned to its element of %d, as %s "
                  "needs; pass a copy",
                  dop_operand_name(list, position).chars,
                  dop_text_of_ints(tensor->strides, tensor->rank).chars, dop_width(tensor->dtype),
                  dop_needs_alignment(&owned->node));
}

/* That of the first input; or, past their count, of the first output; or else the CPU. */
static dop_device first_device(const dop_owned_node *owned) {
  const size_t first = owned->words_read + (owned->node.input_count == 0);
  if (first >= owned->signature.count) return (dop_device){DOP_DEVICE_CPU, 0};
  return dop_read_operand(owned->signature.words + first).device;
}

dop_status dop_node_read_inputs(dop_owned_node *owned, dop_error *error) {
  dop_node *node = &owned->node;
  const dop_operand_list list = dop_operands_of(node->schema, false);
  const int32_t count = (int32_t)dop_read_word(owned);
  if (!dop_are_enough(list, count)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "input %d (%s) is not set", count,
                    list.declared[count].name);
  }
  dop_tensor *inputs = dop_arena_allocate(&owned->arena, (size_t)count, sizeof *inputs, error);
  if (!inputs) return DOP_ERROR_MEMORY;
  node->inputs = inputs;
  node->input_count = count;
  node->device = first_device(owned);
  if (node->device.type != DOP_DEVICE_CUDA) DOP_TRY(dop_device_check(node->device, error));
  for (int32_t i = 0; i < count; i++) {
    DOP_TRY(read_operand(owned, list, i, &inputs[i], error));
    if (dop_operand_at(list, i)->dtypes) DOP_TRY(check_dtype(list, i, inputs[i].dtype, error));
  }
  return DOP_OK;
}

static dop_status check_output(dop_operand_list list, int32_t position, const dop_tensor *given,
                               const dop_tensor *inferred, dop_error *error) {
  if (given->dtype != inferred->dtype) {
    return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has dtype %s, and must have %s",
                    dop_operand_name(list, position).chars, dop_dtype_name(given->dtype),
                    dop_dtype_name(inferred->dtype));
  }
  if (dop_operand_at(list, position)->flags & DOP_OPERAND_RESHAPABLE
          ? dop_element_count(given) != dop_element_count(inferred)
          : !dop_has_shape(given, inferred->rank, inferred->shape)) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has shape %s, and must have %s",
                    dop_operand_name(list, position).chars, dop_shape_text(given).chars,
                    dop_shape_text(inferred).chars);
  }
  if (dop_same_layout(given, inferred) || !dop_may_overlap_itself(given)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_OVERLAP, "%s may overlap itself: it has shape %s and strides %s",
                  dop_operand_name(list, position).chars, dop_shape_text(given).chars,
                  dop_text_of_ints(given->strides, given->rank).chars);
}

dop_status dop_node_read_outputs(dop_owned_node *owned, dop_error *error) {
  const dop_operand_list list = dop_operands_of(owned->node.schema, true);
  const int32_t given = (int32_t)dop_read_word(owned);
  const int32_t count = given ? given : owned->inferred_count;
  const bool leaves_out_optional = count < list.count && dop_are_enough(list, count);
  if (count > owned->inferred_count || (count < owned->inferred_count && !leaves_out_optional)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%d outputs are set, and the call has %d", given,
                    owned->inferred_count);
  }
  dop_tensor *outputs =
      dop_arena_copy(&owned->arena, owned->inferred, (size_t)count, sizeof *outputs, error);
  if (!outputs) return DOP_ERROR_MEMORY;
  owned->node.outputs = outputs;
  owned->node.output_count = count;
  for (int32_t i = 0; i < count; i++) {
    outputs[i].strides = dop_shape_info_strides(dop_shape_info_of(&outputs[i]));
    if (given == 0) continue;
    DOP_TRY(read_operand(owned, list, i, &outputs[i], error));
    DOP_TRY(check_output(list, i, &outputs[i], &owned->inferred[i], error));
  }
  return DOP_OK;
}

static dop_status make_room_for_output(dop_owned_node *owned, dop_error *error) {
  const int32_t count = owned->inferred_count;
  if (count < owned->inferred_capacity) return DOP_OK;
  const int32_t capacity = 2 * count + 2;
  dop_tensor *grown = dop_arena_allocate(&owned->arena, (size_t)capacity, sizeof *grown, error);
  if (!grown) return DOP_ERROR_MEMORY;
  if (count > 0) memcpy(grown, owned->inferred, (size_t)count * sizeof *grown);
  owned->inferred = grown;
  owned->inferred_capacity = capacity;
  return DOP_OK;
}

static dop_status describe_inferred(dop_owned_node *owned, dop_operand_list list, int32_t position,
                                    dop_tensor *output, dop_error *error) {
  DOP_TRY(describe(owned, list, position, 0, output, error));
  if (dop_element_count(output) > 0) return DOP_OK;
  /* An empty shapeInfo's strides are 0, but the caller is promised C-contiguous ones. */
  int64_t *strides =
      dop_arena_allocate(&owned->arena, (size_t)output->rank, sizeof *strides, error);
  if (!strides) return DOP_ERROR_MEMORY;
  dop_contiguous_strides(output->rank, output->shape, strides);
  output->strides = strides;
  return DOP_OK;
}

dop_status dop_node_add_output(dop_node *node, dop_dtype dtype, int32_t rank, const int64_t *shape,
                               dop_error *error) {
  dop_owned_node *owned = (dop_owned_node *)node;
  const dop_operand_list list = dop_operands_of(node->schema, true);
  const int32_t position = owned->inferred_count;
  if (!owned->inferring || position >= dop_most_operands(list)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "only infer adds outputs, and at most %d",
                    dop_most_operands(list));
  }
  DOP_TRY(make_room_for_output(owned, error));
  dop_tensor *output = &owned->inferred[position];
  if (position > 0 && shape && output[-1].dtype == dtype &&
      dop_has_shape(&output[-1], rank, shape)) {
    *output = output[-1];
  } else {
    *output = (dop_tensor){.device = node->device, .rank = rank, .dtype = dtype, .shape = shape};
    DOP_TRY(describe_inferred(owned, list, position, output, error));
  }
  DOP_TRY(check_dtype(list, position, dtype, error));
  owned->inferred_count++;
  return DOP_OK;
}

const int64_t *dop_node_input_shape_info(const dop_node *node, int32_t position) {
  const bool exists = node && position >= 0 && position < node->input_count;
  return exists ? dop_shape_info_of(&node->inputs[position]) : NULL;
}

const int64_t *dop_node_output_shape_info(const dop_node *node, int32_t position) {
  const bool exists = node && position >= 0 && position < node->output_count;
  return exists ? dop_shape_info_of(&node->outputs[position]) : NULL;
}
