// Running sums over a block of any number of warps. CUB's block scan needs that number at compile
// time, and for 1,024 threads it takes eight times the instructions of these.
#ifndef DOP_LOOPS_CUDA_COMMON_BLOCK_SUMS_CUH
#define DOP_LOOPS_CUDA_COMMON_BLOCK_SUMS_CUH

#include "loops/cuda/common/launch.cuh"
// After ours, which names its namespace.
#include <cub/warp/warp_scan.cuh>

namespace dop {

// The sum of the values of this thread and those before it in its warp.
__device__ inline uint32_t sum_through_thread(uint32_t own) {
  using scan = dop_private::cub::WarpScan<uint32_t>;
  __shared__ scan::TempStorage storage[32];
  scan(storage[threadIdx.x / 32]).InclusiveSum(own, own);
  return own;
}

__device__ inline uint32_t sum_of_warp(uint32_t own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(whole_warp, own);
#else
  return __shfl_sync(whole_warp, sum_through_thread(own), 31);
#endif
}

// These two are called by a whole block, with a barrier between one call and the next. Here each
// warp's last thread gives its value.
__device__ inline uint32_t sum_of_earlier_warps(uint32_t own, uint32_t &total) {
  __shared__ uint32_t of_warp[32];
  const uint32_t member = threadIdx.x % 32;
  if (member == 31) of_warp[threadIdx.x / 32] = own;
  __syncthreads();
  const uint32_t other = member < blockDim.x / 32 ? of_warp[member] : 0;
  total = sum_of_warp(other);
  return sum_of_warp(member < threadIdx.x / 32 ? other : 0);
}

__device__ inline uint32_t sum_of_earlier_threads(uint32_t own, uint32_t &total) {
  const uint32_t through = sum_through_thread(own);
  return sum_of_earlier_warps(through, total) + through - own;
}

__device__ inline uint32_t count_earlier_threads(unsigned votes) {
  return __popc(votes & ((1U << threadIdx.x % 32) - 1));
}

struct stretch {
  uint32_t begin;
  uint32_t end;
};

// This warp's share of `count` items, at least one, when 2^warp_bits warps have one.
__device__ inline stretch stretch_of_warp(uint32_t count, int warp_bits) {
  const uint32_t length = ((count - 1) / 32 >> warp_bits) * 32 + 32;
  const uint32_t begin = min(threadIdx.x / 32 * length, count);
  return {begin, min(begin + length, count)};
}

// A block's threads are a power of two.
__device__ inline int thread_bits() { return 31 - __clz(blockDim.x); }

}  // namespace dop

#endif
