// Peeling, for one hot key. Its waiting entries are lined up in order, for one thread to fold at
// the speed of the additions alone.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_PEEL_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_PEEL_CUH

#include "loops/cuda/common/block_sums.cuh"
#include "loops/cuda/indexed/buckets/bucket.cuh"

namespace dop {

// Called by a whole block. Returns how many entries it took; a barrier must follow.
template <class Fold>
__device__ uint32_t peel(bucket<Fold> &own, const tile_of<Fold> &now, unsigned &waiting,
                         uint32_t key) {
  __shared__ uint32_t found[batch][32];
  const unsigned member = threadIdx.x % 32;
  const unsigned warp = threadIdx.x / 32;
  unsigned matches[batch];
#pragma unroll
  for (int i = 0; i < batch; i++) {
    matches[i] = __ballot_sync(whole_warp, waiting >> i & 1 && now.key[i] == key);
    if (member == 0) found[i][warp] = __popc(matches[i]);
  }
  __syncthreads();
  uint32_t count = 0;
#pragma unroll
  for (int i = 0; i < batch; i++) {
    // Every warp's matches in the low half, and the earlier warps' in the high.
    uint32_t sums = member < blockDim.x / 32 ? found[i][member] * (member < warp ? 0x10001 : 1) : 0;
    sums = sum_of_warp(sums);
    if (matches[i] >> member & 1) {
      own.left_terms[count + (sums >> 16) + __popc(matches[i] & ((1U << member) - 1))] =
          Fold::term(own.job.shape.reduction, now.bits[i]);
      waiting &= ~(1U << i);
    }
    count += sums & 0xffff;
  }
  const uint32_t vectors = (count + per_vector<total_of<Fold>> - 1) / per_vector<total_of<Fold>>;
  if (count + threadIdx.x < vectors * per_vector<total_of<Fold>>) {
    own.left_terms[count + threadIdx.x] = Fold::identity(own.job.shape.reduction);
  }
  __syncthreads();
  if (threadIdx.x == 0 && count > 0) {
    own.totals[key] = fold_column<Fold>(own.totals[key], own.left_terms, vectors);
    own.claims[key] |= 1;
  }
  return count;
}

// The key of the last entry that still waits, which is likely to be a hot one.
template <class Tile>
__device__ uint32_t latest_waiting_key(const Tile &now, unsigned waiting) {
  __shared__ uint32_t latest;
  if (threadIdx.x == 0) latest = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (waiting >> i & 1) atomicMax(&latest, place_of(i) << 16 | now.key[i]);
  }
  __syncthreads();
  return latest & 0xffff;
}

}  // namespace dop

#endif
