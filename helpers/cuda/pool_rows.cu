#include "helpers/pool_rows.h"
#include "loops/cuda/reduce/segments.cuh"

using namespace dop;

static_assert(int{DOP_POOL_X} == fold_values && int{DOP_POOL_OUT} == fold_table &&
              int{DOP_POOL_WEIGHTS} == fold_weights);

namespace {

struct pool_state {
  fold_operands operands;  // without addresses
  entry_plan index;
  space<wide, 1> rows;
  space<wide, 1> bags;
  reserved<control> head;
  segment_fold fold;
};

// Narrows the check to the indices that are in some bag.
struct bagged_only : no_sink {
  number_array offsets;
  uint64_t bag_count;
  const control *head;

  template <class Count>
  __device__ void limit(Count &begin, Count &end) const {
    const segment all = bag_between(offsets, 0, bag_count, static_cast<int64_t>(end));
    begin = all.begin;
    end = head->bad_offsets ? begin : begin + all.length;
  }
};

dop_dims line(const dop_dim &dim) {
  dop_dims dims;
  dop_dims_init(&dims);
  dop_dims_add(&dims, dim);
  return dims;
}

}  // namespace

dop_status dop_cuda_pool_rows_prepare(dop_node *node, const dop_pool_rows_args *args,
                                      dop_error *error) {
  auto *state = make_state<pool_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_gpu_limits limits = dop_cuda_limits(node->device.id);
  DOP_TRY(check_entry_count(args->index_count, error));
  fold_operands &operands = state->operands;
  operands.terms = {nullptr, args->index_stride, args->rule.width};
  operands.term_mask = -1;
  operands.term_extent = args->rule.extent[0];
  operands.term_mode = args->rule.mode;
  operands.bag_offsets = {nullptr, args->offsets_stride, args->rule.width};
  operands.bag_count = args->bag_count;
  operands.term_count = args->index_count;
  operands.weight_stride = args->weight_stride;

  dop_dim entries{args->index_count, {}};
  entries.stride[DOP_INDEX] = args->index_stride;
  entries.stride[DOP_POSITION] = 1;
  state->index.plan(line(entries), args->rule);
  state->rows = space<wide, 1>::of(line({args->rule.extent[0], {args->x_stride}}));
  state->bags = space<wide, 1>::of(line({args->bag_count, {args->out_stride}}));
  state->head.reserve(node, 1);
  state->fold.plan(node, args->row, alignment{}.with(args->x_stride).with(args->out_stride),
                   args->reduction, args->weight_dtype, args->index_count, args->bag_count, 0,
                   limits);
  return DOP_OK;
}

dop_status dop_cuda_pool_rows(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<pool_state>(launch);
  control *head = state.head.in(launch);
  fold_operands operands = state.operands;
  operands.values = input_of(launch, 0);
  operands.terms.first = input_of(launch, DOP_INDEX_INPUT);
  operands.bag_offsets.first = input_of(launch, DOP_OFFSETS_INPUT);
  operands.weights = state.fold.weight_dtype ? input_of(launch, DOP_WEIGHTS_INPUT) : nullptr;
  operands.table = output_of(launch);
  dop_queue_note_route(launch->queue, "segments");
  DOP_TRY(clear_control(launch, head, error));
  DOP_TRY(state.fold.list_bags(launch, head, operands, DOP_OFFSETS_INPUT, error));
  DOP_TRY(scan(launch, state.index, &head->guard,
               bagged_only{{}, operands.bag_offsets, operands.bag_count, head}, error));
  return state.fold.run(launch, head, operands, state.rows, state.bags, error);
}
