#include "helpers/segment_softmax.h"
#include "loops/cuda/reduce/softmax.cuh"

using namespace dop;

namespace {

struct softmax_state {
  dop_grouping_shape shape;
  softmax_plan softmax;
  keying keyed;  // these two serve if no grouping is given
  grouping groups;
};

struct grouping_check {
  const char *ids;
  const char *offsets;
  const char *order;
  control *head;
  dop_index_report report;
};

struct skipped_rows {
  number_array ids;
  int64_t size;
  dop_index_mode mode;
  int64_t count;
  space<wide, 3> row;
  char *out;
  int64_t out_stride;
  uint64_t bits;
};

__global__ void __launch_bounds__(block_threads)
    check_grouping(const __grid_constant__ dop_grouping_shape shape, grouping_check check) {
  await_previous_kernel();
  const int64_t position = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (position >= shape.rows || check.head->bad_offsets) return;
  int64_t value = 0;
  const int32_t input =
      dop_grouping_fault(&shape, check.ids, check.offsets, check.order, position, &value);
  if (!input) return;
  check.head->guard = 1;
  const bool of_id = input == DOP_INDEX_INPUT;
  dop_report_bad_index(check.report, input, position, value,
                       of_id ? dop_lowest_index(shape.size, shape.mode) : 0,
                       of_id ? shape.size : DOP_MISMATCH);
}

// A warp reads 32 ids, and then fills the row of each that is skipped.
template <class Stored>
__global__ void __launch_bounds__(block_threads)
    fill_skipped(const __grid_constant__ skipped_rows job) {
  await_previous_kernel();
  const int64_t own = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  const uint32_t lane = threadIdx.x % 32;
  const bool skipped = own < job.count && dop_resolve_index(job.ids[own], job.size, job.mode) < 0;
  for (uint32_t left = __ballot_sync(whole_warp, skipped); left; left &= left - 1) {
    char *row = job.out + (own - lane + __ffs(left) - 1) * job.out_stride;
    for (uint64_t column = lane; column < job.row.total; column += 32) {
      *reinterpret_cast<Stored *>(row + job.row.locate(column).of[DOP_BAG_OUT]) =
          static_cast<Stored>(job.bits);
    }
  }
}

number_array ids_in(const dop_launch *launch, const dop_grouping_shape &shape) {
  return {input_of(launch, DOP_INDEX_INPUT), shape.id_stride, shape.width};
}

// Comes before the softmax, which may spoil these rows too.
dop_status fill_skipped_rows(const dop_launch *launch, const softmax_state &state,
                             dop_error *error) {
  const dop_grouping_shape &shape = state.shape;
  const dop_bagging &form = state.softmax.bags.form;
  if (shape.mode != DOP_INDEX_PADDED && shape.mode != DOP_INDEX_SKIP) return DOP_OK;
  const skipped_rows job{ids_in(launch, shape),
                         shape.size,
                         shape.mode,
                         shape.rows,
                         state.softmax.bags.fold.row_by_scalars,
                         output_of(launch),
                         form.out_stride,
                         dop_skipped_softmax(state.softmax.kind, form.dtype)};
  return with_unit<8>(dop_width(form.dtype), [&](auto unit) {
    return start(launch, error, fill_skipped<typename decltype(unit)::type>,
                 {dop_ceil_div(shape.rows, block_threads)}, job);
  });
}

}  // namespace

dop_status dop_cuda_segment_softmax_prepare(dop_node *node, const dop_segment_softmax_args *args,
                                            dop_error *error) {
  auto *state = make_state<softmax_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->shape = args->shape;
  DOP_TRY(state->softmax.plan(node, args->bagging, args->kind, error));
  if (args->bagging.index_input != DOP_NO_INPUT) return DOP_OK;
  node->never_reports = !dop_index_can_be_bad(&args->ids.rule);
  DOP_TRY(state->keyed.plan(args->ids, error));
  return state->groups.plan(node, state->keyed, error);
}

dop_status dop_cuda_segment_softmax(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<softmax_state>(launch);
  const bag_plan &bags = state.softmax.bags;
  const dop_grouping_shape &shape = state.shape;
  control *head = bags.head.in(launch);
  fold_operands operands = bags.operands_in(launch);
  if (bags.form.index_input != DOP_NO_INPUT) {
    DOP_TRY(bags.list(launch, error));
    DOP_TRY(start(launch, error, check_grouping, {dop_ceil_div(shape.rows, block_threads)}, shape,
                  {input_of(launch, DOP_INDEX_INPUT), operands.bag_offsets.first,
                   operands.terms.first, head, launch->report}));
  } else {
    dop_queue_note_route(launch->queue, "sorted");
    DOP_TRY(state.groups.run(launch, state.keyed, head, error));
    DOP_TRY(bags.fold.list_segments(launch, head, state.groups.grouped_keys(launch),
                                    state.keyed.keys.skipped, error));
    operands.terms = {reinterpret_cast<const char *>(state.groups.grouped_entries(launch)), 4, 4};
    operands.term_mask = UINT32_MAX;
  }
  DOP_TRY(fill_skipped_rows(launch, state, error));
  return state.softmax.run(launch, operands, {ids_in(launch, shape), shape.mode}, error);
}
