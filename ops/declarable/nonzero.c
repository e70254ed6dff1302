#include "helpers/nonzero.h"

#include "loops/casting.h"
#include "ops/declarable/common/declare.h"

static const dop_dtype real_dtypes[] = DOP_DTYPES_OF(DOP_REAL_TYPES);
static const dop_dtype count_dtypes[] = {DOP_I64, 0};

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "A NaN is not zero, and -0.0 is.", .dtypes = real_dtypes}};
static const dop_operand_schema outputs[] = {
    {.name = "positions",
     .doc = "The flat row-major positions of the first non-zero elements, then -1.",
     .dtypes = count_dtypes},
    {.name = "count", .doc = "Of rank 0: how many there are in all.", .dtypes = count_dtypes},
};
static const dop_attribute_schema attributes[] = {
    {.name = "size",
     .doc = "The length of positions; by default, x's number of elements.",
     .type = DOP_VALUE_INT},
};

static dop_dims dims_of(const dop_tensor *x) {
  dop_dims dims;
  dop_dims_init(&dims);
  for (int32_t d = 0; d < x->rank; d++) {
    dop_dims_add(&dims, (dop_dim){x->shape[d], {dop_byte_stride(x, d)}});
  }
  dop_dims_merge(&dims);
  return dims;
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_value *given = dop_node_attribute(node, "size");
  const int64_t size =
      given->type == DOP_VALUE_NONE ? dims_of(&node->inputs[0]).count : given->integer;
  if (size < 0) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "size is %" PRId64 ", and must not be negative", size);
  }
  DOP_TRY(dop_node_add_output(node, DOP_I64, 1, &size, error));
  return dop_node_add_output(node, DOP_I64, 0, NULL, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const int32_t width = dop_width(x->dtype);
  const bool has_two_zeros = dop_dtype_lookup(x->dtype)->kind == DOP_KIND_FLOAT;
  const dop_nonzero_args args = {.dims = dims_of(x),
                                 .width = width,
                                 .keep = UINT64_MAX >> (64 - 8 * width + has_two_zeros),
                                 .size = node->outputs[0].shape[0],
                                 .positions_stride = dop_byte_stride(&node->outputs[0], 0)};
  return DOP_PREPARE_HELPER(nonzero, node, &args, error);
}

DOP_DEFINE_OP(nonzero, "Lists the non-zero elements, in a result whose shape needs no data.",
              attributes, DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(nonzero));
