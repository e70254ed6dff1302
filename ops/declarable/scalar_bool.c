#include "helpers/scalar_bool.h"

#include "ops/declarable/common/declare.h"

#define NAME_OF(constant, name) #name,
static const char *const predicate_names[] = {DOP_PREDICATES(NAME_OF) NULL};

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to test.", .dtypes = dop_numeric_dtypes},
    {.name = "scalar",
     .doc = "In place of the attribute, and of x's dtype: rank 0, or with along one for each TAD.",
     .dtypes = dop_numeric_dtypes,
     .flags = DOP_OPERAND_OPTIONAL},
};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "Of x's shape.", .dtypes = dop_bool_dtypes},
};
enum { OP, SCALAR, ALONG, EPS };
static const dop_attribute_schema attributes[] = {
    [OP] = {.name = "op",
            .doc = "The predicate.",
            .type = DOP_VALUE_STRING,
            .flags = DOP_ATTRIBUTE_REQUIRED,
            .choices = predicate_names},
    [SCALAR] = {.name = "scalar", .doc = "What x is compared with.", .type = DOP_VALUE_SCALAR},
    [ALONG] = {.name = "along",
               .doc = "The axes that a TAD spans, when each has its own scalar.",
               .type = DOP_VALUE_INTS},
    [EPS] = {.name = "eps",
             .doc = "The largest distance that is close.",
             .type = DOP_VALUE_FLOAT,
             .default_value = {.type = DOP_VALUE_FLOAT, .real = 1e-5}},
};

/* The axes over which a scalar stays the same. */
static dop_status spanned_axes(const dop_node *node, dop_axes *axes, dop_error *error) {
  const dop_value *along = &node->attributes[ALONG];
  *axes = DOP_ALL_AXES;
  if (!along->is_given) return DOP_OK;
  return dop_resolve_axes(along->ints, along->count, node->inputs[0].rank, axes, error);
}

static dop_status validate_scalars(const dop_node *node, dop_error *error) {
  const dop_tensor *scalars = &node->inputs[1];
  dop_axes axes = 0;
  DOP_TRY(dop_check_same_dtype(node, 1, 0, error));
  DOP_TRY(spanned_axes(node, &axes, error));
  if (!node->attributes[ALONG].is_given) return dop_check_rank(node, 1, 0, 0, error);
  dop_shape remaining = {0};
  dop_shape_append(&remaining, &node->inputs[0], ~axes);
  const int64_t count =
      dop_element_count(&(dop_tensor){.rank = remaining.rank, .shape = remaining.extent});
  if (scalars->rank == 0 || dop_has_shape(scalars, 1, &count) ||
      dop_has_shape(scalars, remaining.rank, remaining.extent)) {
    return DOP_OK;
  }
  return DOP_FAIL(error, DOP_ERROR_SHAPE,
                  "scalar has shape %s, and must have [%" PRId64 "], %s or []",
                  dop_shape_text(scalars).chars, count,
                  dop_text_of_ints(remaining.extent, remaining.rank).chars);
}

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_value *values = node->attributes;
  const int given = values[SCALAR].is_given + (node->input_count > 1);
  const int needed = values[OP].integer < DOP_TEST_IS_NAN;
  if (given != needed) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "op is %s, which takes %s; %d given", values[OP].string,
                    needed ? "one scalar, as the attribute or as a tensor" : "no scalar", given);
  }
  if (values[SCALAR].imaginary != 0) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "scalar is complex, and must be real");
  }
  if (!(values[EPS].real >= 0)) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "eps is %g, and must be 0 or more", values[EPS].real);
  }
  if (node->input_count > 1) return validate_scalars(node, error);
  if (!values[ALONG].is_given) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_VALUE, "along is given, but there is no tensor of scalars");
}

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_node_add_output(node, DOP_BOOL, node->inputs[0].rank, node->inputs[0].shape, error);
}

/* Lays the scalars over x: a stride for each of its axes, in bytes. */
static dop_status spread_scalars(dop_node *node, int64_t *strides, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *scalars = &node->inputs[1];
  if (dop_element_count(scalars) <= 1) return DOP_OK;
  dop_axes axes = 0;
  const dop_tad_pack *tads = NULL;
  DOP_TRY(spanned_axes(node, &axes, error));
  DOP_TRY(dop_pack_along(node, x, axes, &tads, error));
  int64_t numbering[DOP_MAX_RANK] = {0};
  dop_contiguous_strides(tads->remaining_rank, tads->remaining_shape, numbering);
  for (int32_t d = 0, remaining = 0; d < x->rank; d++) {
    if (axes >> d & 1) continue;
    strides[d] = scalars->rank == 1 ? numbering[remaining] * dop_byte_stride(scalars, 0)
                                    : dop_byte_stride(scalars, remaining);
    remaining++;
  }
  return DOP_OK;
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_value *values = node->attributes;
  dop_scalar_bool_args args = {.comparison = dop_comparison_of(
                                   x->dtype, (dop_predicate)values[OP].integer, values[EPS].real),
                               .has_scalars = node->input_count > 1};
  int64_t scalar_strides[DOP_MAX_RANK] = {0};
  if (args.has_scalars) {
    DOP_TRY(spread_scalars(node, scalar_strides, error));
  } else {
    args.range = dop_range_of_value(&args.comparison, &values[SCALAR]);
  }
  dop_dims_init(&args.dims);
  for (int32_t d = 0; d < x->rank; d++) {
    dop_dims_add(&args.dims, (dop_dim){x->shape[d],
                                       {[DOP_TESTED] = dop_byte_stride(x, d),
                                        [DOP_RESULT] = node->outputs[0].strides[d],
                                        [DOP_SCALARS] = scalar_strides[d]}});
  }
  dop_dims_sort(&args.dims, DOP_RESULT);
  dop_dims_merge(&args.dims);
  return DOP_PREPARE_HELPER(scalar_bool, node, &args, error);
}

DOP_DEFINE_OP(scalar_bool, "Tests each element against a scalar, or against its TAD's scalar.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(scalar_bool));
