#include "ops/declarable/common/writing.h"

#include "ops/declarable/common/pieces.h"
#include "shape/scalar.h"

/* Ours in the order of dop_reduce, and then PyTorch's. */
const char *const dop_reduce_names[] = {"none", "add", "sub",  "mul",  "div",  "min", "max",
                                        "mean", "sum", "prod", "amin", "amax", NULL};

dop_reduce dop_reduce_attribute(const dop_node *node) {
  enum { OURS = DOP_REDUCE_MEAN + 1 };
  static const dop_reduce theirs[] = {DOP_REDUCE_ADD, DOP_REDUCE_MUL, DOP_REDUCE_MIN,
                                      DOP_REDUCE_MAX};
  const char *name = dop_node_attribute(node, "reduce")->string;
  for (int32_t i = 0; i < OURS + DOP_COUNT_OF(theirs); i++) {
    if (strcmp(dop_reduce_names[i], name) == 0) return i < OURS ? (dop_reduce)i : theirs[i - OURS];
  }
  return DOP_REDUCE_NONE;
}

dop_status dop_check_reduce(const dop_node *node, dop_reduce reduce, dop_error *error) {
  const dop_dtype_info *info = dop_dtype_lookup(node->inputs[0].dtype);
  const dop_dtype *numeric = dop_numeric_dtypes;
  while (*numeric && *numeric != info->dtype) numeric++;
  const char *problem = NULL;
  if (reduce != DOP_REDUCE_NONE && !*numeric) {
    problem = "which can only be moved";
  } else if ((reduce == DOP_REDUCE_DIV || reduce == DOP_REDUCE_MEAN) &&
             info->kind != DOP_KIND_FLOAT) {
    problem = "and that reduction is for floats";
  } else if (reduce == DOP_REDUCE_SUB && info->kind == DOP_KIND_BOOL) {
    problem = "which has add, mul, min and max";
  }
  if (!problem) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_TYPE, "reduce is %s, but %s has dtype %s, %s",
                  dop_reduce_names[reduce], dop_input_name(node, 0).chars, info->name, problem);
}

static dop_status read_value(const dop_node *node, dop_pattern *value, dop_error *error) {
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every node has an input */
  const dop_dtype dtype = node->inputs[0].dtype;
  return dop_scalar_store(dop_node_attribute(node, "value"), "value", dtype, value, error);
}

static dop_status check_src_dtype(const dop_node *node, dop_reduce reduce, dop_error *error) {
  const bool is_narrower =
      dop_wider_type(node->inputs[DOP_VALUES_INPUT].dtype) == node->inputs[0].dtype;
  if (is_narrower && reduce == DOP_REDUCE_ADD) return DOP_OK;
  const dop_status status = dop_check_same_dtype(node, DOP_VALUES_INPUT, 0, error);
  if (!is_narrower) return status;
  return DOP_FAIL(error, DOP_ERROR_TYPE, "%s; only add takes a narrower src", error->message);
}

dop_status dop_validate_write(const dop_node *node, dop_index_mapper *mapper, dop_reduce reduce,
                              dop_error *error) {
  dop_index_map map;
  DOP_TRY(mapper(node, &map, error));
  if (node->input_count <= DOP_VALUES_INPUT) return read_value(node, &(dop_pattern){0}, error);
  DOP_TRY(check_src_dtype(node, reduce, error));
  if (node->inputs[DOP_VALUES_INPUT].rank > 0) {
    DOP_TRY(dop_check_shape(node, DOP_VALUES_INPUT, map.values.rank, map.values.extent, error));
  }
  if ((reduce == DOP_REDUCE_SUB || reduce == DOP_REDUCE_DIV) &&
      !dop_int_attribute(node, "include_self")) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "reduce is %s, which needs include_self to be true",
                    dop_reduce_names[reduce]);
  }
  return dop_check_reduce(node, reduce, error);
}

dop_status dop_prepare_write(dop_node *node, dop_index_mapper *mapper, dop_reduce reduce,
                             dop_error *error) {
  const dop_tensor *out = &node->outputs[0];
  const dop_tensor *src =
      node->input_count > DOP_VALUES_INPUT ? &node->inputs[DOP_VALUES_INPUT] : NULL;
  dop_scatter_args args = {.write = DOP_WRITE_ASSIGN,
                           .relaxed = dop_int_attribute(node, "relaxed")};
  if (!src) {
    args.write = DOP_WRITE_FILL;
    DOP_TRY(read_value(node, &args.value, error));
  } else if (reduce != DOP_REDUCE_NONE) {
    args.write = DOP_WRITE_REDUCE;
    args.reduction = dop_reduction_of(out->dtype, reduce, dop_int_attribute(node, "include_self"));
    if (src->dtype != out->dtype) args.reduction.term_type = src->dtype;
  }
  dop_index_map map;
  DOP_TRY(mapper(node, &map, error));
  const dop_tensor *values = src && src->rank > 0 ? src : NULL;
  DOP_TRY(dop_plan_indexing(node, &map, out, values, &args.indexing, error));
  DOP_TRY(dop_plan_whole_copy(node, &args.dest, error));
  return DOP_PREPARE_HELPER(scatter, node, &args, error);
}
