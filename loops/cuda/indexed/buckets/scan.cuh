// A scan, for keys that are all crowded. The waiting entries are laid out in shared memory, and a
// thread for each of their keys goes through them all, folding the identity for those of other
// keys.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_SCAN_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_SCAN_CUH

#include "loops/cuda/indexed/buckets/claims.cuh"

namespace dop {

template <class Fold>
__device__ void scan_for_keys(bucket<Fold> &own, const tile_of<Fold> &now, unsigned waiting,
                              uint32_t entries) {
  __shared__ uint32_t crowded_count;
  const dop_reduction &reduction = own.job.shape.reduction;
  if (threadIdx.x == 0) crowded_count = 0;
  const unsigned won = claim(own, now, waiting);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    own.left_keys[place_of(i)] = waiting >> i & 1 ? now.key[i] : no_key;
    own.left_terms[place_of(i)] = Fold::term(reduction, now.bits[i]);
    if (won >> i & 1) own.crowded[atomicAdd(&crowded_count, 1)] = now.key[i];
  }
  __syncthreads();
  const total_of<Fold> nothing = Fold::identity(reduction);
  for (uint32_t c = threadIdx.x; c < crowded_count; c += blockDim.x) {
    const uint32_t key = own.crowded[c];
    total_of<Fold> sum = own.totals[key];
#pragma unroll 2
    for (uint32_t first = 0; first < entries; first += 8) {
      const auto keys = pack<uint16_t, 8>::load(own.left_keys + first);
#pragma unroll
      for (int v = 0; v < 8; v += per_vector<total_of<Fold>>) {
        const auto terms =
            pack<total_of<Fold>, per_vector<total_of<Fold>>>::load(own.left_terms + first + v);
#pragma unroll
        for (int i = 0; i < per_vector<total_of<Fold>>; i++) {
          sum = Fold::apply(sum, keys.get(v + i) == key ? terms.get(i) : nothing);
        }
      }
    }
    own.totals[key] = sum;
  }
  __syncthreads();
}

}  // namespace dop

#endif
