#include "loops/cuda/reduce/bags.cuh"

namespace dop {
namespace {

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

}  // namespace

dop_status bag_plan::plan(dop_node *node, const dop_bagging &bagging,
                          const dop_reduction &reduction, dop_dtype weights, dop_error *error) {
  DOP_TRY(check_entry_count(bagging.index_count, error));
  form = bagging;
  dop_dim entries{form.index_count, {}};
  entries.stride[DOP_INDEX] = form.index_stride;
  entries.stride[DOP_POSITION] = 1;
  index.plan(line(entries), form.rule);
  head.reserve(node, 1);
  const bool is_sparse = form.bag_count >= DOP_CUDA_SPARSE_BAGS &&
                         form.bag_count >= DOP_CUDA_BAGS_PER_TERM * form.index_count;
  const bool lists_all = form.offsets_input == DOP_NO_INPUT || is_sparse;
  fold.plan(node, form.row, alignment{}.with(form.x_stride).with(form.out_stride), reduction,
            weights, form.index_count, form.bag_count,
            lists_all ? dop_min(form.bag_count, form.index_count) : 0,
            dop_cuda_limits(node->device.id));
  return DOP_OK;
}

dop_status bag_plan::plan(dop_node *node, const dop_bagging &bagging, dop_error *error) {
  return plan(node, bagging, dop_reduction_of(bagging.dtype, DOP_REDUCE_MAX, false), 0, error);
}

fold_operands bag_plan::operands_in(const dop_launch *launch) const {
  const auto numbers = [&](int input, int64_t stride) {
    return number_array{input == DOP_NO_INPUT ? nullptr : input_of(launch, input), stride,
                        form.rule.width};
  };
  fold_operands operands{};
  operands.terms = numbers(form.index_input, form.index_stride);
  operands.term_mask = -1;
  operands.term_extent = form.rule.extent[0];
  operands.term_mode = form.rule.mode;
  operands.bag_offsets = numbers(form.offsets_input, form.offsets_stride);
  operands.bag_count = form.bag_count;
  operands.term_count = form.index_count;
  operands.values = input_of(launch, 0);
  operands.weight_stride = form.extra_stride;
  operands.table = output_of(launch);
  return operands;
}

dop_status bag_plan::list(const dop_launch *launch, dop_error *error) const {
  dop_queue_note_route(launch->queue, "segments");
  DOP_TRY(clear_control(launch, head.in(launch), error));
  return fold.list_bags(launch, head.in(launch), operands_in(launch), form.offsets_input, error);
}

dop_status bag_plan::list_and_check(const dop_launch *launch, dop_error *error) const {
  DOP_TRY(list(launch, error));
  if (form.index_input == DOP_NO_INPUT) return DOP_OK;
  const fold_operands operands = operands_in(launch);
  const bagged_only sink{{}, operands.bag_offsets, operands.bag_count, head.in(launch)};
  return scan(launch, index, &head.in(launch)->guard, sink, error, form.index_input);
}

}  // namespace dop
