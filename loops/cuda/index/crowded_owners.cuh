// An owner with a hot key would keep the GPU waiting. So the first blocks of a grouping are
// helpers, among which the streams of such owners are shared. All blocks tell who those are from
// the same few chunks.
#ifndef DOP_LOOPS_CUDA_INDEX_CROWDED_OWNERS_CUH
#define DOP_LOOPS_CUDA_INDEX_CROWDED_OWNERS_CUH

#include "loops/cuda/common/block_sums.cuh"
#include "loops/cuda/index/chunks.cuh"

namespace dop {

struct stream_part {
  uint32_t owner;
  uint32_t number;
  uint32_t count;  // 0 for a helper that is not needed

  // Called by a whole block.
  static __device__ stream_part of_block(const split_index &split) {
    const uint32_t helpers = split.sizes.helpers;
    if (blockIdx.x >= helpers) return {blockIdx.x - helpers, 0, 1};
    __shared__ stream_part found;
    if (threadIdx.x == 0) found = {};
    uint32_t taken = 0;
#pragma unroll 1
    for (uint32_t first = 0; first < split.owners(); first += blockDim.x) {
      const uint32_t owner = first + threadIdx.x;
      const uint32_t wanted = owner < split.owners() ? helpers_of(split, owner) : 0;
      uint32_t all = 0;
      const uint32_t number = blockIdx.x - taken - sum_of_earlier_threads(wanted, all);
      if (number < wanted) found = {owner, number, wanted};
      taken += all;
      __syncthreads();
    }
    return found;
  }

  // To be asked once the owner's slices are in the cache.
  __device__ bool is_left_to_helpers(const split_index &split) const {
    return count == 1 && helpers_of(split, owner) > 0;
  }

  // Of a stream of `entries`, in whole tiles.
  __device__ stretch within(uint32_t entries, uint32_t tile) const {
    const uint32_t length = ((entries + tile - 1) / tile + count - 1) / count * tile;
    return {min(number * length, entries), min((number + 1) * length, entries)};
  }

 private:
  // In proportion to its entries, so that there are enough for all.
  static __device__ uint32_t helpers_of(const split_index &split, uint32_t owner) {
    constexpr uint32_t samples = 4;
    uint32_t entries = 0;
#pragma unroll
    for (uint32_t i = 0; i < samples; i++) {
      entries += split.slice_of((2 * i + 1) * split.sizes.count / (2 * samples), owner).length;
    }
    const uint32_t share = entries * split.sizes.helpers / (samples * split.sizes.entries);
    return share > 1 ? share : 0;
  }
};

}  // namespace dop

#endif
