// A block that finds its entries in the whole of a small index, as far as knowing its segments.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_INDEX_OWNER_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_INDEX_OWNER_CUH

#include "loops/cuda/index/block_sort.cuh"
#include "loops/cuda/index/hashes.cuh"

namespace dop {

static_assert(DOP_CUDA_OWNER_ENTRIES <= UINT16_MAX);

struct index_owner {
  uint32_t term_count;
  uint32_t segment_count;
  uint32_t *hashes;  // by entry
  uint16_t *terms;
  uint16_t *firsts;  // each segment's first term, and then the number of terms

  __device__ index_owner(const dop_owner_sizes &sizes, char *shared)
      : hashes(reinterpret_cast<uint32_t *>(shared)),
        terms(reinterpret_cast<uint16_t *>(shared + sizes.lists_at[0])),
        firsts(reinterpret_cast<uint16_t *>(shared + sizes.lists_at[1])) {}

  __device__ uint32_t entry_of(uint32_t term) const { return terms[term]; }
  __device__ uint32_t hash_of(uint32_t term) const { return hashes[terms[term]]; }

  // Each warp picks from its stretch of the index, and then the warps close the gaps. Returns false
  // if any entry of the index is bad.
  __device__ bool collect(const hash_reader &reader, uint32_t owner) {
    constexpr int batch = 8;
    const stretch own = stretch_of_warp(reader.count, thread_bits() - 5);
    const uint32_t first_hash = owner << reader.hashing.low_bits;
    const uint32_t owned_hashes = 1U << reader.hashing.low_bits;
    uint16_t *picked = firsts + own.begin;
    uint32_t picked_count = 0;
    bool bad = false;
    reader.with_reading([&](auto read) {
#pragma unroll 1
      for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
        const uint32_t mine = first + threadIdx.x % 32;
        uint32_t item[batch];
        uint32_t hash[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) item[i] = min(mine + 32 * i, own.end - 1);
        bad |= read(item, hash);
#pragma unroll
        for (int i = 0; i < batch; i++) {
          const bool owned = (hash[i] - first_hash < owned_hashes) & (item[i] == mine + 32 * i);
          const unsigned votes = __ballot_sync(whole_warp, owned);
          if (!votes) continue;
          if (owned) {
            hashes[item[i]] = hash[i];
            picked[picked_count + count_earlier_threads(votes)] = static_cast<uint16_t>(item[i]);
          }
          picked_count += __popc(votes);
        }
      }
    });
    const uint32_t before = sum_of_earlier_warps(picked_count, term_count);
#pragma unroll 1
    for (uint32_t i = threadIdx.x % 32; i < picked_count; i += 32) terms[before + i] = picked[i];
    return !__syncthreads_or(bad);
  }

  __device__ void group(const block_sort &sorter, int low_bits) {
    if (term_count * helpers <= blockDim.x && low_bits > 0) {
      sort_few();
    } else {
      sorter.sort(
          term_count, [this](uint16_t entry) { return hashes[entry]; }, low_bits, terms, firsts);
    }
    segment_count = find_segments(
        term_count, [this](uint32_t term) { return hash_of(term); }, firsts);
  }

 private:
  static constexpr int helpers = 4;

  // A few entries find their places sooner by counting those below them, some threads to each.
  __device__ void sort_few() {
    if (threadIdx.x / 32 * (32 / helpers) < term_count) {
      const uint32_t own = min(threadIdx.x / helpers, term_count - 1);
      const uint32_t hash = hash_of(own);
      uint32_t below = 0;
#pragma unroll 4
      for (uint32_t other = threadIdx.x % helpers; other < term_count; other += helpers) {
        below += hash_of(other) < hash + (other < own);
      }
#pragma unroll
      for (int apart = 1; apart < helpers; apart *= 2)
        below += __shfl_xor_sync(whole_warp, below, apart);
      if (threadIdx.x == own * helpers) firsts[below] = terms[own];
    }
    uint16_t *sorted = firsts;
    firsts = terms;
    terms = sorted;
    __syncthreads();
  }
};

}  // namespace dop

#endif
