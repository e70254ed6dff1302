// The first half of an owner's work: finding its entries, and grouping them into segments.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_ENTRIES_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_ENTRIES_CUH

#include "loops/cuda/index/block_sort.cuh"
#include "loops/cuda/indexed/owners.cuh"

namespace dop {

constexpr int owner_threads = DOP_OWNER_THREADS;
static_assert(DOP_CUDA_OWNER_ENTRIES <= UINT16_MAX);

struct owner_job {
  owner_shape shape;
  int unit_bytes;
  divisor<uint32_t> strip_units;
  key_rule keys;
  uint32_t *guard;
  char *table;
  const char *values;
  space<wide, 1> values_of_entry;
  space<wide, 1> table_of_key;
};

// A place among a block's sorted entries, which are its terms.
struct term_bound {
  uint16_t term;
  uint16_t segment;  // the first that begins there or later
};

struct owned_entries {
  const owner_job &job;
  uint32_t owner;
  uint32_t first_byte;  // of the strip, in a row without its gaps
  uint32_t strip_bytes;
  uint32_t *keys;  // by entry
  uint16_t *terms;
  uint16_t *firsts;  // each segment's first term, and then the number of terms
  uint32_t term_count;
  uint32_t segment_count;

  __device__ owned_entries(const owner_job &all, char *shared) : job(all), owner(blockIdx.x) {
    const dop_owner_sizes &sizes = job.shape.sizes;
    first_byte = job.shape.strips.split(owner) * sizes.strip_bytes;
    strip_bytes = min(sizes.strip_bytes, job.shape.row_bytes - first_byte);
    keys = reinterpret_cast<uint32_t *>(shared);
    terms = reinterpret_cast<uint16_t *>(shared + sizes.lists_at[0]);
    firsts = reinterpret_cast<uint16_t *>(shared + sizes.lists_at[1]);
  }

  __device__ offsets<3> column_at(uint32_t byte_of_strip) const {
    uint32_t run = first_byte + byte_of_strip;
    if (job.shape.runs.total == 1) return {{run, 0, run}};
    const uint32_t within = job.shape.run_bytes.split(run);
    const offsets<3> at = job.shape.runs.locate(run);
    return {{at.of[DOP_TABLE] + within, 0, at.of[DOP_VALUES] + within}};
  }
  __device__ const char *values_of(uint32_t term) const {
    return job.values + job.values_of_entry.offset(terms[term]);
  }
  __device__ char *target_of(uint32_t term) const {
    return job.table + job.table_of_key.offset(keys[terms[term]]);
  }

  // Each warp picks from its stretch of the index, and then the warps close the gaps. Returns false
  // if any entry of the index is bad.
  template <class Form>
  __device__ bool collect(const entry_reader<Form> &reader) {
    using count = typename Form::count;
    constexpr int batch = 4;
    const stretch own =
        stretch_of_warp(static_cast<uint32_t>(reader.places.total), owner_threads / 32);
    uint16_t *picked = firsts + own.begin;
    uint32_t picked_count = 0;
    bool any_bad = false;
    for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
      const uint32_t mine = first + threadIdx.x % 32;
      count item[batch];
      entry found[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) item[i] = min(mine + 32 * i, own.end - 1);
      any_bad |= reader.read(item, found) != 0;
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t key =
            static_cast<uint32_t>(found[i].table + found[i].slot * job.keys.slot_step);
        const bool owned = (mine + 32 * i < own.end) & (found[i].slot >= 0) &
                           (job.shape.hash.owner_of(key) == owner);
        const unsigned votes = __ballot_sync(whole_warp, owned);
        if (owned) {
          keys[item[i]] = key;
          picked[picked_count + count_earlier_threads(votes)] = static_cast<uint16_t>(item[i]);
        }
        picked_count += __popc(votes);
      }
    }
    const uint32_t before = __shfl_sync(
        whole_warp,
        sum_of_earlier_threads<owner_threads>(threadIdx.x % 32 == 0 ? picked_count : 0, term_count),
        0);
    for (uint32_t i = threadIdx.x % 32; i < picked_count; i += 32) terms[before + i] = picked[i];
    return !__syncthreads_or(any_bad);
  }

  __device__ void sort(uint32_t *counters) {
    constexpr int helpers = 8;
    if (term_count > owner_threads / helpers) {
      return block_sort<owner_threads>{counters, job.shape.counter_count}.sort(
          term_count, [this](uint16_t entry) { return job.shape.hash.low_of(keys[entry]); },
          job.shape.hash.low_bits, terms, firsts);
    }
    // A few entries find their places sooner by counting those below them, some threads to each.
    if (threadIdx.x / 32 * (32 / helpers) < term_count) {
      const uint32_t own = min(threadIdx.x / helpers, term_count - 1);
      const uint32_t key = keys[terms[own]];
      uint32_t below = 0;
#pragma unroll 4
      for (uint32_t other = threadIdx.x % helpers; other < term_count; other += helpers) {
        below += keys[terms[other]] < key + (other < own);
      }
      for (int apart = 1; apart < helpers; apart *= 2)
        below += __shfl_xor_sync(whole_warp, below, apart);
      if (threadIdx.x == own * helpers) firsts[below] = terms[own];
    }
    uint16_t *sorted = firsts;
    firsts = terms;
    terms = sorted;
    __syncthreads();
  }

  // Finds the segments, and calls visit(bound, whether a segment began) after each term. A barrier
  // must follow.
  template <class Visit>
  __device__ void find_segments(Visit visit) {
    const uint32_t each = (term_count + owner_threads - 1) / owner_threads;
    const uint32_t begin = min(threadIdx.x * each, term_count);
    const uint32_t end = min(begin + each, term_count);
    static_assert(DOP_CUDA_OWNER_ENTRIES <= 32 * owner_threads);
    unsigned beginnings = 0;
    for (uint32_t i = begin; i < end; i++) {
      beginnings |= (i == 0 || keys[terms[i - 1]] != keys[terms[i]]) << (i - begin);
    }
    uint32_t segment = sum_of_earlier_threads<owner_threads>(__popc(beginnings), segment_count);
    for (uint32_t i = begin; i < end; i++, beginnings >>= 1) {
      if (beginnings & 1) firsts[segment++] = static_cast<uint16_t>(i);
      visit(term_bound{static_cast<uint16_t>(i + 1), static_cast<uint16_t>(segment)},
            beginnings & 1);
    }
    if (threadIdx.x == 0) firsts[segment_count] = static_cast<uint16_t>(term_count);
  }
};

}  // namespace dop

#endif
