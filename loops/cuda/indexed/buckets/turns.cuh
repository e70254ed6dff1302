// Turns, for a bucket that is one warp. Of 32 entries, those with different keys fold at once, and
// those that share one go in turn: the keys 7 3 7 9 7 have the turns 1 1 2 1 3.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_TURNS_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_TURNS_CUH

#include "loops/cuda/indexed/buckets/bucket.cuh"

namespace dop {

template <class Fold>
__device__ void take_turns(bucket<Fold> &own, const tile_of<Fold> &now, unsigned waiting) {
#pragma unroll
  for (int i = 0; i < batch; i++) {
    const uint32_t key = now.key[i];
    const total_of<Fold> term = Fold::term(own.job.shape.reduction, now.bits[i]);
    unsigned turn = waiting >> i & 1;
    // Finding this round's number there shows a duplicate, at a fraction of __match_any's cost.
    own.round++;
    unsigned repeats =
        __ballot_sync(whole_warp, turn && atomicExch(&own.claims[key], own.round) == own.round);
    unsigned turns = 1;
    while (repeats) {
      const bool same = key == __shfl_sync(whole_warp, key, __ffs(repeats) - 1) && turn;
      const unsigned peers = __ballot_sync(whole_warp, same);
      if (same) turn += __popc(peers & ((1U << threadIdx.x) - 1));
      turns = max(turns, __popc(peers));
      repeats &= ~peers;
    }
    for (unsigned next = 1; next <= turns; next++) {
      if (turn == next) own.totals[key] = Fold::apply(own.totals[key], term);
      __syncwarp();
    }
  }
}

}  // namespace dop

#endif
