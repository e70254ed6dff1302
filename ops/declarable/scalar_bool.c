#include "helpers/scalar_bool.h"

#include "ops/declarable/common/declare.h"

#define NAME_OF(constant, name) #name,
static const char *const predicate_names[] = {DOP_PREDICATES(NAME_OF) NULL};

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to test.", .dtypes = dop_numeric_dtypes},
    {.name = "scalar",
     .doc = "In place of the attribute, and of x's dtype: one, or with along one for each TAD. "
            "Extents of 1 do not matter.",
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

/* The tensor's axes whose extent is not 1. */
static dop_axes long_axes(const dop_tensor *tensor) {
  dop_axes axes = 0;
  for (int32_t d = 0; d < tensor->rank; d++) axes |= (dop_axes)(tensor->shape[d] != 1) << d;
  return axes;
}

static dop_status validate_scalars(const dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *scalars = &node->inputs[1];
  dop_axes axes = 0;
  DOP_TRY(dop_check_same_dtype(node, 1, 0, error));
  DOP_TRY(spanned_axes(node, &axes, error));
  dop_shape given = {0};
  dop_shape remaining = {0};
  dop_shape_append(&given, scalars, long_axes(scalars));
  dop_shape_append(&remaining, x, ~axes & long_axes(x));
  const dop_tensor tads = {.rank = remaining.rank, .shape = remaining.extent};
  const int64_t count = dop_element_count(&tads);
  if (given.rank == 0 || (given.rank == 1 && given.extent[0] == count) ||
      dop_has_shape(&tads, given.rank, given.extent)) {
    return DOP_OK;
  }
  if (!node->attributes[ALONG].is_given) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE,
                    "scalar has shape %s, and without along must have one element",
                    dop_shape_text(scalars).chars);
  }
  return DOP_FAIL(error, DOP_ERROR_SHAPE,
                  "scalar has shape %s; extents of 1 aside, it must have [%" PRId64 "], %s or []",
                  dop_shape_text(scalars).chars, count, dop_shape_text(&tads).chars);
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
  /* They have one long axis for all the remaining ones of x, or one for each. */
  dop_axes own = long_axes(scalars);
  const bool flat = __builtin_popcountll(own) == 1;
  for (int32_t d = 0, remaining = 0; d < x->rank; d++) {
    if (axes >> d & 1) continue;
    const int64_t step = numbering[remaining++];
    if (x->shape[d] == 1) continue;
    strides[d] = dop_byte_stride(scalars, __builtin_ctzll(own)) * (flat ? step : 1);
    if (!flat) own &= own - 1;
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
