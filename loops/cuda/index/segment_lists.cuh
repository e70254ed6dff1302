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

struct segment_lists {
  control *head;
  segment *list[segment_classes];
  uint32_t capacity[segment_classes];  // only bad or changing input can offer more
  uint32_t longest_long;

  __device__ int class_of(uint32_t length) const {
    if (length > longest_long) return hot_class;
    return min(dop_bits_for((length - 1) / DOP_CUDA_SHORT_SEGMENT + 1), long_class);
  }
};

// A block's additions to the lists, in shared memory. It takes room in each with one atomic.
struct list_additions {
  uint32_t count[segment_classes];
  uint32_t first[segment_classes];

  __device__ void begin() {
    if (threadIdx.x < segment_classes) count[threadIdx.x] = 0;
    __syncthreads();
  }
  // Returns a ticket for `add`.
  __device__ uint32_t announce(const segment_lists &lists, uint32_t length) {
    return atomicAdd(&count[lists.class_of(length)], 1);
  }
  __device__ void take_room(const segment_lists &lists) {
    __syncthreads();
    if (threadIdx.x < segment_classes && count[threadIdx.x] > 0) {
      first[threadIdx.x] = atomicAdd(&lists.head->segment_count[threadIdx.x], count[threadIdx.x]);
    }
    __syncthreads();
  }
  __device__ void add(const segment_lists &lists, const segment &found, uint32_t ticket) const {
    const int kind = lists.class_of(found.length);
    if (first[kind] + ticket < lists.capacity[kind]) lists.list[kind][first[kind] + ticket] = found;
  }
};

}  // namespace dop

#endif
