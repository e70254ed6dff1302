#include "helpers/cast.h"

#include "ops/declarable/common/declare.h"

#define NAME_OF(tag, unused) DOP_TRAITS_##tag(DOP_NAMED),
static const char *const dtype_names[] = {DOP_REAL_TYPES(NAME_OF, ~) NULL};
static const dop_dtype dtypes[] = DOP_DTYPES_OF(DOP_REAL_TYPES);

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "Of any real dtype.", .dtypes = dtypes}};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "Rounded once, to nearest even. A float is truncated to an integer, and NaN is 0.",
     .dtypes = dtypes}};
static const dop_attribute_schema attributes[] = {
    {.name = "dtype",
     .doc = "The result's.",
     .type = DOP_VALUE_STRING,
     .choices = dtype_names,
     .flags = DOP_ATTRIBUTE_REQUIRED},
    {.name = "saturate",
     .doc = "What does not fit becomes the nearest finite value, and not infinite or wrapped.",
     .type = DOP_VALUE_BOOL,
     .default_value.type = DOP_VALUE_BOOL},
};

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_dtype to = dtypes[dop_int_attribute(node, "dtype")];
  return dop_node_add_output(node, to, x->rank, x->shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *out = &node->outputs[0];
  dop_cast_args args = {
      .from = x->dtype, .to = out->dtype, .saturate = dop_int_attribute(node, "saturate")};
  dop_dims_init(&args.dims);
  for (int32_t d = 0; d < x->rank; d++) {
    dop_dims_add(
        &args.dims,
        (dop_dim){
            x->shape[d],
            {[DOP_CAST_X] = dop_byte_stride(x, d), [DOP_CAST_OUT] = dop_byte_stride(out, d)}});
  }
  dop_dims_sort(&args.dims, DOP_CAST_OUT);
  dop_dims_merge(&args.dims);
  return DOP_PREPARE_HELPER(cast, node, &args, error);
}

DOP_DEFINE_OP(cast, "Converts each element to another real dtype.", attributes,
              DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(cast));
