#include "helpers/pool_rows.h"
#include "helpers/segment_logsumexp.h"
#include "ops/declarable/common/bags.h"
#include "ops/declarable/common/writing.h"

enum { LOGSUMEXP = 4 };
static const char *const reduce_names[] = {"add", "mean", "min",  "max", [LOGSUMEXP] = "logsumexp",
                                           "sum", "amin", "amax", NULL};

static const dop_operand_schema inputs[] = DOP_SEGMENT_INPUTS;
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "A row for each segment. An empty one gives 0, or a logsumexp of -inf.",
     .dtypes = dop_numeric_dtypes},
};
static const dop_attribute_schema attributes[] = {
    {.name = "reduce",
     .doc = "How a segment's rows combine, in order.",
     .type = DOP_VALUE_STRING,
     .choices = reduce_names,
     .default_value = {.type = DOP_VALUE_STRING, .string = "add"}},
    DOP_INDEX_MODE_ATTRIBUTE,
};

static bool is_fold(const dop_node *node) { return node->attributes[0].integer != LOGSUMEXP; }

static dop_status validate(const dop_node *node, dop_error *error) {
  DOP_TRY(dop_check_bags(node, DOP_SEGMENT_ORDER, DOP_SEGMENT_OFFSETS, error));
  if (is_fold(node)) return dop_check_reduce(node, dop_reduce_attribute(node), error);
  const dop_dtype_info *info = dop_dtype_lookup(node->inputs[0].dtype);
  if (info->kind == DOP_KIND_FLOAT) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_TYPE,
                  "reduce is logsumexp, but x has dtype %s, and that reduction is for floats",
                  info->name);
}

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_add_bag_output(node, DOP_SEGMENT_OFFSETS, node->inputs[0].dtype, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  dop_pool_rows_args args = {0};
  DOP_TRY(dop_plan_bags(node, DOP_SEGMENT_ORDER, DOP_SEGMENT_OFFSETS, NULL, &args.bagging, error));
  if (!is_fold(node)) return DOP_PREPARE_HELPER(segment_logsumexp, node, &args.bagging, error);
  args.reduction = dop_bag_reduction(node, dop_reduce_attribute(node));
  return DOP_PREPARE_HELPER(pool_rows, node, &args, error);
}

static dop_status run(const dop_launch *launch, dop_error *error) {
  static const dop_op fold = {DOP_HELPER_KERNELS(pool_rows)};
  static const dop_op logsumexp = {DOP_HELPER_KERNELS(segment_logsumexp)};
  const dop_op *twins = is_fold(launch->node) ? &fold : &logsumexp;
  return dop_kernel_for(twins, launch->node->device)(launch, error);
}

DOP_DEFINE_OP(segment_reduce, "Reduces each segment of rows to one row.", attributes,
              DOP_COUNT_OF(attributes), .validate = validate, .infer = infer, .cpu_kernel = run,
              .cuda_kernel = DOP_HAS_CUDA ? run : NULL);
