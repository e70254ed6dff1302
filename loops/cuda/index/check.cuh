// A pass over an index that checks every entry, and may do more with each.
#ifndef DOP_LOOPS_CUDA_INDEX_CHECK_CUH
#define DOP_LOOPS_CUDA_INDEX_CHECK_CUH

#include "loops/cuda/index/resolve.cuh"

namespace dop {

constexpr int segment_classes = 6;

// The head of the workspace of a call in several steps. It starts zeroed.
struct control {
  uint32_t guard;  // set by a bad index or offset, and stops the steps that follow
  uint32_t bad_offsets;
  uint32_t segment_count[segment_classes];
  uint32_t piece_count;
  uint32_t shares_taken;  // these two count the work on those pieces
  uint32_t shares_done;
  unsigned long long next_strip;
};

dop_status clear_control(const dop_launch *launch, control *head, dop_error *error);

constexpr int scan_batch = 4;

// What a scan does with each batch of entries. This one only lets them be checked.
struct no_sink {
  static constexpr bool needs_cache = false;

  template <class Count>
  __device__ void limit(Count & /*begin*/, Count & /*end*/) const {}
  template <class Count>
  __device__ void take(const Count (&/*item*/)[scan_batch], const entry (&/*found*/)[scan_batch],
                       int /*real*/) const {}
};

template <class Form, class Sink>
__global__ void __launch_bounds__(block_threads)
    scan_entries(const __grid_constant__ entry_reader<Form> reader,
                 const __grid_constant__ Sink sink) {
  using count = typename Form::count;
  await_previous_kernel();
  count first = 0;
  count end = reader.places.total;
  sink.limit(first, end);
  first += count{blockIdx.x} * (block_threads * scan_batch);
  if (first >= end) return;
  count item[scan_batch];
  entry found[scan_batch];
  const int real = take_items(first, end, item);
  const unsigned bad = reader.read(item, found);
  sink.take(item, found, real);
  reader.report_all(bad, first, end);
}

// Visits every entry once, and reports the bad ones.
template <class Sink>
dop_status scan(const dop_launch *launch, const entry_plan &entries, uint32_t *guard,
                const Sink &sink, dop_error *error, int input = DOP_INDEX_INPUT) {
  return entries.visit([&](auto reader) {
    reader.bind(launch, guard, input);
    reader.read_once &= Sink::needs_cache;
    return start(launch, error, scan_entries<typename decltype(reader)::form, Sink>,
                 {dop_ceil_div(reader.places.total, block_threads * scan_batch)}, reader, sink);
  });
}

// Checks the index alone. With a control, which it clears first, for kernels that follow.
struct index_check {
  entry_plan entries;

  void plan(const dop_indexing &indexing);
  dop_status run(const dop_launch *launch, control *head, dop_error *error) const;
};

}  // namespace dop

#endif
