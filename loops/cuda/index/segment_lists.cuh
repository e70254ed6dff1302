// What a grouping gives: the segments, each the entries of one destination. They are listed in
// classes of length, since a thread suits a short one and a block a long one.
#ifndef DOP_LOOPS_CUDA_INDEX_SEGMENT_LISTS_CUH
#define DOP_LOOPS_CUDA_INDEX_SEGMENT_LISTS_CUH

#include "loops/cuda/index/check.cuh"

namespace dop {

struct alignas(16) segment {
  uint64_t key;
  uint32_t begin;
  uint32_t length;
};

// Between the short and the long are the medium classes, each up to twice the length of the last.
enum { short_class = 0, long_class = segment_classes - 2, hot_class };
static_assert(DOP_CUDA_SHORT_SEGMENT << (long_class - 1) == DOP_CUDA_MEDIUM_SEGMENT);

// A stretch of a segment that is too long for one block. Its siblings are listed beside it.
struct piece {
  segment whole;
  uint32_t number;
};

struct segment_lists {
  control *head;
  segment *list[segment_classes];
  uint32_t capacity[segment_classes];  // only bad or changing input can offer more
  uint32_t longest_long;
  uint32_t longest_whole;  // longer ones are listed only as pieces
  uint32_t piece_terms;
  uint32_t piece_capacity;
  piece *pieces;

  __device__ uint32_t pieces_of(const segment &whole) const {
    return (whole.length - 1) / piece_terms + 1;
  }

  // Called by a whole warp, which lists the pieces of each thread's segment together.
  __device__ void cut_if_too_long(const segment &own) const {
    const uint32_t member = threadIdx.x % 32;
#pragma unroll 1
    for (unsigned left = __ballot_sync(whole_warp, own.length > longest_whole); left;
         left &= left - 1) {
      const auto from_holder = [&](auto value) {
        return __shfl_sync(whole_warp, value, __ffs(left) - 1);
      };
      const segment whole{from_holder(own.key), from_holder(own.begin), from_holder(own.length)};
      const uint32_t count = pieces_of(whole);
      const uint32_t first =
          from_holder(member == __ffs(left) - 1 ? atomicAdd(&head->piece_count, count) : 0);
#pragma unroll 1
      for (uint32_t n = member; n < count && first + n < piece_capacity; n += 32)
        pieces[first + n] = {whole, n};
    }
  }

  __device__ int class_of(uint32_t length) const {
    if (length > longest_long) return hot_class;
    return min(dop_bits_for((length - 1) / DOP_CUDA_SHORT_SEGMENT + 1), long_class);
  }
};

constexpr int listing_batch = 4;

// Called by a whole block, which takes room in each list with one atomic. A length of 0 is no
// segment, and one that is to be cut is left out.
__device__ inline void append(const segment_lists &lists, const segment (&found)[listing_batch]) {
  __shared__ uint32_t counts[segment_classes];
  __shared__ uint32_t firsts[segment_classes];
  const auto is_whole = [&](int i) { return found[i].length - 1 < lists.longest_whole; };
  if (threadIdx.x < segment_classes) counts[threadIdx.x] = 0;
  __syncthreads();
  uint32_t ticket[listing_batch];
#pragma unroll
  for (int i = 0; i < listing_batch; i++) {
    ticket[i] = is_whole(i) ? atomicAdd(&counts[lists.class_of(found[i].length)], 1) : 0;
  }
  __syncthreads();
  if (threadIdx.x < segment_classes && counts[threadIdx.x] > 0) {
    firsts[threadIdx.x] = atomicAdd(&lists.head->segment_count[threadIdx.x], counts[threadIdx.x]);
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < listing_batch; i++) {
    if (!is_whole(i)) continue;
    const int kind = lists.class_of(found[i].length);
    const uint32_t place = firsts[kind] + ticket[i];
    if (place < lists.capacity[kind]) lists.list[kind][place] = found[i];
  }
}

}  // namespace dop

#endif
