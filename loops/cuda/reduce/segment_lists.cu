#include "loops/cuda/reduce/segments.cuh"

namespace dop {
namespace {

constexpr int batch = listing_batch;

__device__ void append_or_cut(const segment_lists &lists, const segment (&found)[batch]) {
  append(lists, found);
  if (lists.piece_capacity == 0) return;
#pragma unroll
  for (int i = 0; i < batch; i++) lists.cut_if_too_long(found[i]);
}

// The end of the segment of `key`, which reaches `known` at least. Most end soon.
__device__ uint32_t segment_end(const key_array &keys, uint64_t known, uint64_t key) {
  uint64_t step = 1;
  for (; known + step <= keys.count && keys[known + step - 1] == key; step *= 8) known += step;
  return keys.partition_point(known, dop_min(known + step - 1, keys.count),
                              [key](uint64_t other) { return other == key; });
}

__global__ void __launch_bounds__(block_threads)
    find_segments(const __grid_constant__ segment_lists lists, key_array keys, uint64_t skipped) {
  await_previous_kernel();
  // A bit for each of the block's keys that starts a segment, and for the key after them.
  constexpr uint32_t words = block_threads * batch / 32;
  __shared__ uint32_t starts[words + 1];
  const uint32_t first = blockIdx.x * (block_threads * batch);
  const uint32_t next = first + block_threads * batch;
  uint32_t item[batch];
  segment found[batch];
  const int real = take_items(first, keys.count, item);
  // Each item's key, then the one before each, then the two at the block's end.
  uint32_t place[2 * batch + 2];
  uint64_t key[2 * batch + 2];
#pragma unroll
  for (int i = 0; i < batch; i++) {
    place[i] = item[i];
    place[batch + i] = item[i] - (item[i] > 0);
  }
  place[2 * batch] = min(next, keys.count) - 1;
  place[2 * batch + 1] = min(next, keys.count - 1);
  const bool cancelled = lists.head->guard;
  keys.load_each(place, key);
  if (cancelled) return;
  if (threadIdx.x == 0) starts[words] = next >= keys.count || key[2 * batch] != key[2 * batch + 1];
  unsigned own_starts = 0;
#pragma unroll
  for (int i = 0; i < batch; i++) {
    found[i] = {key[i], item[i], 0};
    const bool start = i >= real || item[i] == 0 || key[batch + i] != key[i];
    const uint32_t word = __ballot_sync(whole_warp, start);
    if (threadIdx.x % 32 == 0) starts[(i * block_threads + threadIdx.x) / 32] = word;
    own_starts |= (start && i < real && found[i].key != skipped) << i;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (!(own_starts >> i & 1)) continue;
    uint32_t word = (item[i] - first) / 32;
    uint32_t later = starts[word] & ~1U << threadIdx.x % 32;
    while (!later && word < words) later = starts[++word];
    const uint32_t end =
        later ? first + word * 32 + __ffs(later) - 1 : segment_end(keys, next + 1, found[i].key);
    found[i].length = end - item[i];
  }
  append_or_cut(lists, found);
}

__global__ void __launch_bounds__(block_threads)
    find_bags(const __grid_constant__ segment_lists lists, number_array offsets, uint64_t bag_count,
              int64_t term_count, dop_index_report report, int input) {
  await_previous_kernel();
  uint64_t item[batch];
  segment found[batch];
  const int64_t longest_unlisted = lists.capacity[short_class] > 0 ? 0 : DOP_CUDA_SHORT_SEGMENT;
  const int real = take_items(uint64_t{blockIdx.x} * (block_threads * batch), bag_count + 1, item);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    const int64_t begin = item[i] > 0 ? offsets[item[i] - 1] : 0;
    const int64_t end = offsets[item[i]];
    found[i] = {};
    if (end < begin || end > term_count) {
      lists.head->guard = lists.head->bad_offsets = 1;
      dop_report_bad_index(report, input, item[i], end, begin, term_count + 1);
    } else if (i < real && item[i] > 0 && begin >= 0 && end - begin > longest_unlisted) {
      found[i] = {item[i] - 1, static_cast<uint32_t>(begin), static_cast<uint32_t>(end - begin)};
    }
  }
  append_or_cut(lists, found);
}

}  // namespace

void segment_fold::plan(dop_node *node, const dop_dims &row, alignment outer,
                        const dop_reduction &chosen, dop_dtype weights, int64_t terms,
                        int64_t segments, int64_t most_listed, const dop_gpu_limits &limits) {
  reduction = chosen;
  weight_dtype = weights;
  segment_bound = most_listed > 0 ? most_listed : segments;
  longest_whole = UINT32_MAX;
  piece_capacity = 0;
  multiprocessors = limits.multiprocessors;
  most_for_blocks =
      DOP_CUDA_SPARE_STRIPS * multiprocessors / dop_max(dop_ceil_div(row.count, 32), 1);
  const int width = dop_width(reduction.type);
  const int term_width = reduction.term_type ? dop_width(reduction.term_type) : width;
  row_by_scalars = space<wide, 3>::of(row);

  dop_dims vectors = row;
  const dop_dim inner =
      vectors.rank > 0 ? dop_dims_remove(&vectors, vectors.rank - 1) : innermost(row);
  const bool contiguous = inner.stride[fold_values] == term_width &&
                          inner.stride[fold_table] == width && inner.stride[fold_weights] == 0;
  strides = alignment_of(vectors, fold_table, alignment_of(vectors, fold_values, outer))
                .with(contiguous ? inner.extent * width : 1);
  dop_dims_add(&vectors, {inner.extent * width / 16, {16 * term_width / width, 16}});
  row_by_vectors = space<wide, 3>::of(vectors);

  // A block folds a long segment at some 10 ns a row, which should not outlast all the other work.
  constexpr double bytes_moved_per_row_folded = 60000;
  const double bytes = static_cast<double>(terms) * static_cast<double>(row.count) * width;
  longest_long = static_cast<uint32_t>(
      fmin(fmax(DOP_CUDA_HOT_SEGMENT, bytes / bytes_moved_per_row_folded), UINT32_MAX));
  for (int kind = short_class; kind < segment_classes; kind++) {
    const int64_t longer_than =
        kind == hot_class ? longest_long : DOP_CUDA_SHORT_SEGMENT << kind >> 1;
    capacity[kind] = static_cast<uint32_t>(
        kind == short_class ? most_listed : dop_min(segments, terms / (longer_than + 1)));
    lists[kind].reserve(node, capacity[kind]);
  }
}

void segment_fold::plan_pieces(dop_node *node, int64_t terms, size_t note_bytes,
                               int64_t least_whole) {
  const int64_t columns = static_cast<int64_t>(row_by_scalars.total);
  const int64_t most = DOP_CUDA_MOST_PIECES / dop_max(dop_ceil_div(columns, 32), 1);
  if (terms < DOP_CUDA_CUT_TERMS || columns == 0 || most == 0) return;
  piece_terms = static_cast<uint32_t>(dop_max(DOP_CUDA_PIECE_TERMS, dop_ceil_div(terms, most)));
  // A bag that one block ends before the other bags are done gains nothing by being cut.
  const int64_t whole = dop_max(least_whole, 2 * dop_max(piece_terms, longest_long));
  if (whole >= terms) return;
  longest_whole = static_cast<uint32_t>(whole);
  // The last piece of each bag may be short.
  piece_capacity = static_cast<uint32_t>(terms / piece_terms + terms / longest_whole);
  pieces.reserve(node, piece_capacity);
  notes.reserve(node, piece_capacity * columns, note_bytes);
}

segment_lists segment_fold::lists_in(const dop_launch *launch, control *head) const {
  segment_lists bound{};
  bound.head = head;
  bound.longest_long = longest_long;
  bound.longest_whole = longest_whole;
  bound.piece_terms = piece_terms;
  bound.piece_capacity = piece_capacity;
  bound.pieces = pieces.in(launch);
  for (int kind = short_class; kind < segment_classes; kind++) {
    bound.list[kind] = lists[kind].in(launch);
    bound.capacity[kind] = capacity[kind];
  }
  return bound;
}

dop_status segment_fold::list_segments(const dop_launch *launch, control *head, key_array keys,
                                       uint64_t skipped, dop_error *error) const {
  note(launch, DOP_CUDA_list_segments);
  return start(launch, error, find_segments, {dop_ceil_div(keys.count, block_threads * batch)},
               lists_in(launch, head), keys, skipped);
}

dop_status segment_fold::list_bags(const dop_launch *launch, control *head,
                                   const fold_operands &operands, int input,
                                   dop_error *error) const {
  note(launch, DOP_CUDA_list_bags);
  return start(launch, error, find_bags,
               {dop_ceil_div(operands.bag_count + 1, block_threads * batch)},
               lists_in(launch, head), operands.bag_offsets, operands.bag_count,
               operands.term_count, launch->report, input);
}

}  // namespace dop
