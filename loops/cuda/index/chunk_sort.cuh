// An owner of chunks whose keys are too many for a table. It collects all its entries, and sorts
// them by key.
#ifndef DOP_LOOPS_CUDA_INDEX_CHUNK_SORT_CUH
#define DOP_LOOPS_CUDA_INDEX_CHUNK_SORT_CUH

#include <cuda_pipeline_primitives.h>

#include "loops/cuda/index/block_sort.cuh"
#include "loops/cuda/index/chunks.cuh"

namespace dop {

struct chunk_sort {
  uint32_t term_count;
  uint32_t segment_count;
  uint32_t before;  // the entries of the owners before this one
  const dealt_entry *terms;
  const uint32_t *firsts;  // each segment's first term, and then the number of terms

  __device__ uint32_t entry_of(uint32_t term) const { return terms[term].payload; }
  __device__ uint32_t low_of(uint32_t term) const { return terms[term].low; }

  // Returns false if there is nothing to do: the block has no entry, or the index has a bad one.
  __device__ bool group(const split_index &split, char *shared) {
    dealt_entry *in_shared = reinterpret_cast<dealt_entry *>(shared);
    uint32_t *counters = reinterpret_cast<uint32_t *>(shared + split.sizes.counters_at);
    uint2 *places = reinterpret_cast<uint2 *>(counters);
    if (!find_slices(split, places) || term_count == 0) return false;
    // Apart, so that the compiler knows which memory each is in.
    if (term_count <= static_cast<uint32_t>(split.sizes.owned_in_shared)) {
      collect<true>(split, places, in_shared);
      sort(split, counters, in_shared, in_shared + split.sizes.owned_in_shared);
    } else {
      collect<false>(split, places, split.spares[0] + before);
      sort(split, counters, split.spares[0] + before, split.spares[1] + before);
    }
    return true;
  }

 private:
  // Notes where each slice is among the block's entries, and in the chunks.
  __device__ bool find_slices(const split_index &split, uint2 *places) {
    const uint32_t chunk = threadIdx.x;
    const uint32_t chunks = split.sizes.count;
    const slice own = chunk < chunks ? split.slice_of(chunk, blockIdx.x) : slice{};
    const uint32_t start = sum_of_earlier_threads(own.length, term_count);
    if (chunk < chunks) places[chunk] = {start, chunk * split.sizes.entries + own.begin};
    if (chunk == 0) places[chunks] = {term_count, 0};
    if (split.is_refused(own.length == slice::refused)) return false;
    sum_of_earlier_warps(sum_of_warp(own.begin), before);
    return true;
  }

  // A team of threads takes each slice.
  template <bool ToShared>
  __device__ void collect(const split_index &split, const uint2 *places, dealt_entry *to) const {
    const uint32_t chunks = split.sizes.count;
    const int team_bits = min(max(__clz(chunks) - __clz(term_count), 2), thread_bits());
    const uint32_t team = 1U << team_bits;
#pragma unroll 1
    for (uint32_t chunk = threadIdx.x >> team_bits; chunk < chunks;
         chunk += blockDim.x >> team_bits) {
      const uint2 place = places[chunk];
      const uint32_t length = places[chunk + 1].x - place.x;
      const dealt_entry *from = split.entries + place.y;
      if constexpr (ToShared) {
#pragma unroll 1
        for (uint32_t i = threadIdx.x & (team - 1); i < length; i += team) {
          __pipeline_memcpy_async(to + place.x + i, from + i, sizeof(dealt_entry));
        }
      } else {
        constexpr int batch = 4;
#pragma unroll 1
        for (uint32_t first = threadIdx.x & (team - 1); first < length; first += team * batch) {
          dealt_entry found[batch];
#pragma unroll
          for (int i = 0; i < batch; i++) found[i] = from[min(first + i * team, length - 1)];
#pragma unroll
          for (int i = 0; i < batch; i++) {
            if (first + i * team < length) to[place.x + first + i * team] = found[i];
          }
        }
      }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  __device__ __forceinline__ void sort(const split_index &split, uint32_t *counters,
                                       dealt_entry *items, dealt_entry *spare) {
    block_sort{counters, split.sizes.counter_bits}.sort(
        term_count, [](dealt_entry own) { return own.low; }, split.hash.low_bits, items, spare);
    uint32_t *listed = reinterpret_cast<uint32_t *>(spare);
    segment_count = find_segments(
        term_count, [items](uint32_t i) { return items[i].low; }, listed);
    terms = items;
    firsts = listed;
  }
};

}  // namespace dop

#endif
