// A round of claims, by which the entries that share a key find the earliest, or for an assignment
// the latest, among them. A claim is the round's number above the entry's rank, and the highest
// wins.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_CLAIMS_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_CLAIMS_CUH

#include "loops/cuda/indexed/buckets/bucket.cuh"

namespace dop {

// Called by a whole block. Returns those of the waiting entries that won their keys.
template <class Fold>
__device__ unsigned claim(bucket<Fold> &own, const tile_of<Fold> &now, unsigned waiting) {
  constexpr uint32_t places = DOP_BUCKET_MOST_THREADS * batch;
  const auto claim_of = [&](int i) {
    return own.round * places + (bucket<Fold>::assigning ? place_of(i) : places - 1 - place_of(i));
  };
  own.round++;
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (waiting >> i & 1) atomicMax(&own.claims[now.key[i]], claim_of(i));
  }
  __syncthreads();
  unsigned won = 0;
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (waiting >> i & 1) won |= (own.claims[now.key[i]] == claim_of(i)) << i;
  }
  return won;
}

// An assignment needs one round.
template <class Fold>
__device__ void keep_last(bucket<Fold> &own, const tile_of<Fold> &now, unsigned waiting) {
  const unsigned won = claim(own, now, waiting);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (won >> i & 1) own.totals[now.key[i]] = now.bits[i];
  }
  __syncthreads();
}

}  // namespace dop

#endif
