// The owners of chunks list their segments, for a fold that follows or for group_index.
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/index/chunk_sort.cuh"
#include "loops/cuda/index/chunk_stream.cuh"
#include "loops/cuda/index/crowded_owners.cuh"

namespace dop {
namespace {

// Called by a whole block. Segments of length 0 are left out.
template <class SegmentAt>
__device__ void list_each(const segment_lists &lists, uint32_t count, SegmentAt segment_at) {
#pragma unroll 1
  for (uint32_t first = 0; first < count; first += blockDim.x * listing_batch) {
    segment found[listing_batch];
#pragma unroll
    for (int i = 0; i < listing_batch; i++) {
      const uint32_t number = first + i * blockDim.x + threadIdx.x;
      found[i] = number < count ? segment_at(number) : segment{};
    }
    append(lists, found);
  }
}

__global__ void __launch_bounds__(DOP_SORT_THREADS, 2)
    list_sorted(const __grid_constant__ split_index split, uint32_t *grouped,
                const __grid_constant__ segment_lists lists) {
  extern __shared__ uint4 shared[];
  chunk_sort owned;
  await_previous_kernel();
  if (!owned.group(split, reinterpret_cast<char *>(shared))) return;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < owned.term_count; i += DOP_SORT_THREADS) {
    grouped[owned.before + i] = owned.entry_of(i);
  }
  list_each(lists, owned.segment_count, [&](uint32_t number) {
    const uint32_t first = owned.firsts[number];
    return segment{split.hash.key_at(blockIdx.x, owned.low_of(first)), owned.before + first,
                   owned.firsts[number + 1] - first};
  });
}

// Called by a whole block, and ends at a barrier. Each key's segment follows the last one's.
__device__ void line_up(const uint32_t *counts, uint32_t keys, uint32_t place, uint32_t *begins) {
#pragma unroll 1
  for (uint32_t first = 0; first < keys; first += 2 * blockDim.x) {
    const uint32_t low = first + 2 * threadIdx.x;
    const uint2 own = low < keys ? *reinterpret_cast<const uint2 *>(counts + low) : uint2{};
    uint32_t total = 0;
    const uint32_t begin = place + sum_of_earlier_threads(own.x + own.y, total);
    if (low < keys) *reinterpret_cast<uint2 *>(begins + low) = {begin, begin + own.x};
    place += total;
    __syncthreads();
  }
}

// A block goes through a stream, which is one window, twice: to count the keys of all of it, and to
// place those of its own part. In the first part's block all threads call list(begins, counts).
// Each calls put(place, entry) for some entries. Returns false if the index has a bad entry.
template <class List, class Put>
__device__ __forceinline__ bool count_and_place(const split_index &split, const stream_part &part,
                                                List list, Put put) {
  extern __shared__ uint4 shared_vectors[];
  char *shared = reinterpret_cast<char *>(shared_vectors);
  const uint32_t keys = split.sizes.keys;
  uint32_t *counts = reinterpret_cast<uint32_t *>(shared + split.sizes.counts_at);
  uint32_t *next_places = reinterpret_cast<uint32_t *>(shared + split.sizes.spans_at);
  uint32_t *in_earlier_parts = reinterpret_cast<uint32_t *>(shared + split.sizes.counters_at);
  if (part.count == 0) return true;
  chunk_stream stream(split, part.owner, shared);
  for (uint32_t low = threadIdx.x; low < keys; low += blockDim.x) {
    counts[low] = 0;
    if (part.number > 0) in_earlier_parts[low] = 0;
  }
  const uint32_t own_before = stream.entries_before();
  if (!stream.open_window()) return false;
  if (part.is_left_to_helpers(split)) return true;
  const stretch own = part.within(stream.count, stream.tile_size());
  if (part.number > 0 && own.begin == own.end) return true;
  // Backwards, so that the first tile is at hand afterwards.
  uint32_t first = (max(stream.count, 1) - 1) / stream.tile_size() * stream.tile_size();
  dealt_tile tile = stream.fetch(first);
  uint32_t before = 0;
  sum_of_earlier_warps(sum_of_warp(own_before), before);
#pragma unroll 1
  while (true) {
    const dealt_tile now = tile;
    if (first > 0) tile = stream.fetch(first - stream.tile_size());
    uint32_t *tally = first < own.begin ? in_earlier_parts : counts;
#pragma unroll
    for (int i = 0; i < tile_batch; i++) {
      if (now.low[i] != no_hash) atomicAdd(&tally[now.low[i]], 1);
    }
    if (first == 0) break;
    first -= stream.tile_size();
  }
  __syncthreads();
  const auto add_earlier_parts = [&](uint32_t *to) {
    for (uint32_t low = threadIdx.x; low < keys; low += blockDim.x)
      to[low] += in_earlier_parts[low];
    __syncthreads();
  };
  if (part.number > 0) add_earlier_parts(counts);
  line_up(counts, keys, before, next_places);
  if (part.number > 0) {
    add_earlier_parts(next_places);
    tile = stream.fetch(own.begin);
  } else {
    list(next_places, counts);
  }

  const digit_ranks ranks = stream.ranks(shared);
  uint32_t *places = counts;  // of each key's first entry in the tile
#pragma unroll 1
  for (first = own.begin; first < own.end; first += stream.tile_size()) {
    const dealt_tile now = tile;
    tile = stream.fetch(first + stream.tile_size());
    uint32_t rank[tile_batch] = {};
    ranks.clear();
    if (stream.warp_has_entries(first)) ranks.rank(now.low, rank);
    __syncthreads();
#pragma unroll 1
    for (uint32_t pair = threadIdx.x; pair < keys / 2; pair += blockDim.x) {
      const digit_pair found = ranks.start(pair, {});
      const uint2 place = reinterpret_cast<uint2 *>(next_places)[pair];
      reinterpret_cast<uint2 *>(places)[pair] = place;
      reinterpret_cast<uint2 *>(next_places)[pair] = {place.x + found.even(),
                                                      place.y + found.odd()};
    }
    __syncthreads();
    ranks.place(now.low, rank);
#pragma unroll
    for (int i = 0; i < tile_batch; i++) {
      const uint32_t place = places[min(now.low[i], keys - 1)] + rank[i];
      if (now.low[i] != no_hash) put(place, now.payload[i]);
    }
  }
  return true;
}

__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    list_counted(const __grid_constant__ split_index split, uint32_t *grouped,
                 const __grid_constant__ segment_lists lists) {
  await_previous_kernel();
  const stream_part part = stream_part::of_block(split);
  count_and_place(
      split, part,
      [&](const uint32_t *begins, const uint32_t *counts) {
        list_each(lists, split.sizes.keys, [&](uint32_t low) {
          return segment{split.hash.key_at(part.owner, low), begins[low], counts[low]};
        });
      },
      [&](uint32_t place, uint32_t entry) { grouped[place] = entry; });
}

__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    order_counted(const __grid_constant__ split_index split,
                  const __grid_constant__ groups_out out) {
  await_previous_kernel();
  const stream_part part = stream_part::of_block(split);
  const auto put_offsets = [&](const uint32_t *begins, const uint32_t * /*counts*/) {
    for (uint32_t low = threadIdx.x; low >> split.hash.low_bits == 0; low += blockDim.x) {
      const uint32_t key = split.hash.key_at(part.owner, low);
      if (key < out.key_count) out.put_offset(key, begins[low]);
    }
    if (part.owner == 0 && threadIdx.x == 0) out.put_offset(out.key_count, out.entry_count);
  };
  const auto put_entry = [&](uint32_t place, uint32_t entry) { out.put_entry(place, entry); };
  if (count_and_place(split, part, put_offsets, put_entry) || blockIdx.x < split.sizes.helpers)
    return;
  const uint64_t spoiled = spoiled_unit<uint64_t>(false);
  const uint32_t first = part.owner * blockDim.x + threadIdx.x;
  const uint32_t step = split.owners() * blockDim.x;
  for (int64_t i = first; i < out.entry_count; i += step) out.put_entry(i, spoiled);
  for (int64_t i = first; i <= out.key_count; i += step) out.put_offset(i, spoiled);
}

auto kernel_for(const dop_chunk_sizes &sizes) { return sizes.keys ? list_counted : list_sorted; }

}  // namespace

dop_status chunk_grouping::allow_lists(const dop_gpu_limits &limits, dop_error *error) const {
  return allow_shared_memory(kernel_for(sizes), limits, error);
}

dop_status chunk_grouping::list(const dop_launch *launch, uint32_t *grouped,
                                const segment_lists &lists, dop_error *error) const {
  note(launch, sizes.keys ? DOP_CUDA_group_in_chunks : DOP_CUDA_sort_in_chunks);
  return start(launch, error, kernel_for(sizes), owner_blocks(), in(launch, lists.head), grouped,
               lists);
}

dop_status chunk_grouping::allow_order(const dop_gpu_limits &limits, dop_error *error) const {
  return allow_shared_memory(order_counted, limits, error);
}

dop_status chunk_grouping::order(const dop_launch *launch, control *head, const groups_out &out,
                                 dop_error *error) const {
  note(launch, DOP_CUDA_order_in_chunks);
  return start(launch, error, order_counted, owner_blocks(), in(launch, head), out);
}

}  // namespace dop
