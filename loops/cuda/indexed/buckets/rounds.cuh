// Rounds, for a bucket that is a block. In each, the earliest waiting entry of every key folds its
// term in. A key that outlasts some rounds is peeled off, and what the last round leaves is
// scanned.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_ROUNDS_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_ROUNDS_CUH

#include "loops/cuda/indexed/buckets/claims.cuh"
#include "loops/cuda/indexed/buckets/peel.cuh"
#include "loops/cuda/indexed/buckets/scan.cuh"

namespace dop {

template <class Fold>
__device__ void go_in_rounds(bucket<Fold> &own, const tile_of<Fold> &now, unsigned waiting,
                             uint32_t entries) {
  const dop_reduction &reduction = own.job.shape.reduction;
  const bool has_rounds = own.job.shape.method == DOP_BUCKET_ROUNDS;
  uint32_t hot_peeled = 0;
  if (own.hot_key != no_key) {
    hot_peeled = peel(own, now, waiting, own.hot_key);
    if (hot_peeled < (has_rounds ? DOP_CUDA_BUCKET_HOT_ENTRIES : entries / 2)) own.hot_key = no_key;
    if (!__syncthreads_or(waiting)) return;
  }
  for (uint32_t rounds = 0; has_rounds && rounds < DOP_CUDA_BUCKET_MOST_ROUNDS; rounds++) {
    const unsigned won = claim(own, now, waiting);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (!(won >> i & 1)) continue;
      own.totals[now.key[i]] =
          Fold::apply(own.totals[now.key[i]], Fold::term(reduction, now.bits[i]));
    }
    waiting &= ~won;
    if (!__syncthreads_or(waiting)) return;
    if (rounds < DOP_CUDA_BUCKET_ROUNDS_BEFORE_PEELING || rounds % 4 != 0) continue;
    const uint32_t key = latest_waiting_key(now, waiting);
    const uint32_t count = peel(own, now, waiting, key);
    if (count >= DOP_CUDA_BUCKET_HOT_ENTRIES && count > hot_peeled) own.hot_key = key;
    if (!__syncthreads_or(waiting)) return;
  }
  scan_for_keys(own, now, waiting, entries);
}

}  // namespace dop

#endif
