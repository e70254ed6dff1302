#include "helpers/pool_rows.h"
#include "loops/cuda/reduce/cut_folds.cuh"

using namespace dop;

namespace {

struct pool_state {
  bag_plan bags;
  space<wide, 1> rows;
  space<wide, 1> results;
};

}  // namespace

dop_status dop_cuda_pool_rows_prepare(dop_node *node, const dop_pool_rows_args *args,
                                      dop_error *error) {
  auto *state = make_state<pool_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_bagging &form = args->bagging;
  DOP_TRY(state->bags.plan(node, form, args->reduction, args->weight_dtype, error));
  state->rows = space<wide, 1>::of(line({form.rule.extent[0], {form.x_stride}}));
  state->results = space<wide, 1>::of(line({form.bag_count, {form.out_stride}}));
  plan_cut_folds(node, state->bags);
  return DOP_OK;
}

dop_status dop_cuda_pool_rows(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<pool_state>(launch);
  const bag_plan &bags = state.bags;
  fold_operands operands = bags.operands_in(launch);
  operands.weights = bags.fold.weight_dtype ? input_of(launch, DOP_WEIGHTS_INPUT) : nullptr;
  DOP_TRY(bags.list_and_check(launch, error));
  DOP_TRY(bags.fold.run(launch, bags.head.in(launch), operands, state.rows, state.results, error));
  return fold_pieces(launch, bags, operands, error);
}
