#include "helpers/where.h"

#include "ops/declarable/common/declare.h"

static const dop_operand_schema inputs[] = {
    [DOP_CONDITION] = {.name = "condition", .doc = "Which to take.", .dtypes = dop_bool_dtypes},
    [DOP_IF_TRUE] = {.name = "a", .doc = "Taken where the condition is true."},
    [DOP_IF_FALSE] = {.name = "b", .doc = "Taken elsewhere; of a's dtype."},
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "Of the three shapes, broadcast; it may be a or b itself.",
     .in_place_inputs = 1 << DOP_IF_TRUE | 1 << DOP_IF_FALSE},
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_check_same_dtype(node, DOP_IF_FALSE, DOP_IF_TRUE, error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *in = node->inputs;
  const int32_t rank = (int32_t)dop_max(in[0].rank, dop_max(in[1].rank, in[2].rank));
  int64_t shape[DOP_MAX_RANK];
  for (int32_t d = 0; d < rank; d++) shape[d] = 1;
  for (int32_t i = 0; i < DOP_COUNT_OF(inputs); i++) {
    int64_t *joint = shape + rank - in[i].rank;
    for (int32_t d = 0; d < in[i].rank; d++) {
      if (joint[d] == 1) joint[d] = in[i].shape[d];
      if (in[i].shape[d] == 1 || in[i].shape[d] == joint[d]) continue;
      return DOP_FAIL(
          error, DOP_ERROR_SHAPE, "condition %s, a %s and b %s do not broadcast to one shape",
          dop_shape_text(&in[0]).chars, dop_shape_text(&in[1]).chars, dop_shape_text(&in[2]).chars);
    }
  }
  return dop_node_add_output(node, in[DOP_IF_TRUE].dtype, rank, shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *out = &node->outputs[0];
  dop_where_args args = {.dtype = out->dtype};
  dop_dims_init(&args.dims);
  for (int32_t d = 0; d < out->rank; d++) {
    dop_dim dim = {out->shape[d], {[DOP_CHOSEN] = dop_byte_stride(out, d)}};
    for (int32_t i = 0; i < DOP_COUNT_OF(inputs); i++) {
      const dop_tensor *in = &node->inputs[i];
      const int32_t own = d - (out->rank - in->rank);
      if (own >= 0 && in->shape[own] > 1) dim.stride[i] = dop_byte_stride(in, own);
    }
    dop_dims_add(&args.dims, dim);
  }
  dop_dims_sort(&args.dims, DOP_CHOSEN);
  dop_dims_merge(&args.dims);
  return DOP_PREPARE_HELPER(where, node, &args, error);
}

DOP_DEFINE_OP(where, "Takes each element from a or from b.", NULL, 0, .validate = validate,
              .infer = infer, DOP_HELPER_KERNELS(where));
