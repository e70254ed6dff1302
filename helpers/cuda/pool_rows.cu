#include "helpers/pool_rows.h"
#include "loops/cuda/reduce/bags.cuh"

using namespace dop;

namespace {

struct pool_state {
  bag_plan bags;
  space<wide, 1> rows;
  space<wide, 1> results;
  reserved<uint32_t> numbers;
};

// The fold reads an index, so one that was not given is made.
__global__ void __launch_bounds__(block_threads) number_rows(uint32_t *numbers, uint32_t count) {
  await_previous_kernel();
  const uint32_t i = blockIdx.x * block_threads + threadIdx.x;
  if (i < count) numbers[i] = i;
}

}  // namespace

dop_status dop_cuda_pool_rows_prepare(dop_node *node, const dop_pool_rows_args *args,
                                      dop_error *error) {
  auto *state = make_state<pool_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_bagging &form = args->bagging;
  DOP_TRY(state->bags.plan(node, form, args->reduction, args->weight_dtype, error));
  state->rows = space<wide, 1>::of(line({form.rule.extent[0], {form.x_stride}}));
  state->results = space<wide, 1>::of(line({form.bag_count, {form.out_stride}}));
  if (form.index_input == DOP_NO_INPUT) state->numbers.reserve(node, form.index_count);
  return DOP_OK;
}

dop_status dop_cuda_pool_rows(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<pool_state>(launch);
  const bag_plan &bags = state.bags;
  fold_operands operands = bags.operands_in(launch);
  operands.weights = bags.fold.weight_dtype ? input_of(launch, DOP_WEIGHTS_INPUT) : nullptr;
  DOP_TRY(bags.list_and_check(launch, error));
  if (bags.form.index_input == DOP_NO_INPUT) {
    uint32_t *numbers = state.numbers.in(launch);
    DOP_TRY(start(launch, error, number_rows, {dop_ceil_div(operands.term_count, block_threads)},
                  numbers, static_cast<uint32_t>(operands.term_count)));
    operands.terms = {reinterpret_cast<const char *>(numbers), 4, 4};
    operands.term_mask = UINT32_MAX;
  }
  return bags.fold.run(launch, bags.head.in(launch), operands, state.rows, state.results, error);
}
