#include "ops/declarable/common/pieces.h"

static const dop_operand_schema inputs[] = {{.name = "x", .doc = "The tensor to copy."}};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "Of x's shape, in any layout."}};

static dop_status prepare(dop_node *node, dop_error *error) {
  dop_copy_args args;
  DOP_TRY(dop_plan_whole_copy(node, &args, error));
  return DOP_PREPARE_HELPER(copy, node, &args, error);
}

DOP_DEFINE_OP(copy, "Copies a tensor into another layout.", NULL, 0, .infer = dop_infer_like_first,
              DOP_HELPER_KERNELS(copy));
