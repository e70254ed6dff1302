// Reads entries straight to the hashes of their keys, for the kernels that go over an index more
// than once or in many blocks. Those are bound by instructions, so the usual layouts have short
// ways.
//
// A hash is the key times an odd number. So it can be undone, and with a factor of 1 it is the key.
#ifndef DOP_LOOPS_CUDA_INDEX_HASHES_CUH
#define DOP_LOOPS_CUDA_INDEX_HASHES_CUH

#include "loops/cuda/index/resolve.cuh"

namespace dop {

// The hash of an entry that is skipped or bad.
constexpr uint32_t no_hash = ~0U;

// This factor spreads neighbouring keys evenly over all 32 bits.
constexpr uint32_t spreading_factor = 0x9e3779b9;
constexpr uint32_t spreading_inverse = 0x144cbc89;
static_assert(spreading_factor * spreading_inverse == 1);
static_assert(no_hash * spreading_inverse > INT32_MAX, "keys have at most 31 bits");

// Checks an index that lies along one line, for less than reading its hashes costs.
struct line_check {
  int32_t step;
  int64_t lowest;  // of the values that are not bad
  int64_t highest;

  static line_check of(int64_t step, const dop_index_rule &rule) {
    if (!dop_index_can_be_bad(&rule)) return {};
    const int64_t lowest =
        rule.mode == DOP_INDEX_PADDED ? INT64_MIN : dop_lowest_index(rule.extent[0], rule.mode);
    return {static_cast<int32_t>(step), lowest, rule.extent[0] - 1};
  }

  // Called by a whole block. Returns whether this thread met a bad entry.
  __device__ bool finds_bad(const char *index, int width, uint32_t count) const {
    constexpr int batch = 8;
    bool bad = false;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; step != 0 && first < count; first += blockDim.x * batch) {
      int64_t at[batch];
      int64_t value[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        at[i] = int64_t{static_cast<int32_t>(min(first + i * blockDim.x, count - 1))} * step;
      }
      load_indices<false>(index, at, width, value);
#pragma unroll
      for (int i = 0; i < batch; i++) bad |= (value[i] < lowest) | (value[i] > highest);
    }
    return bad;
  }
};

struct hash_reader {
  enum { line, plane, any } layout;
  divisor<uint32_t> inner;
  int32_t index_step[2];  // outer, inner
  uint32_t hash_step[2];
  uint32_t slot_step;
  uint32_t count;
  uint32_t factor;
  entry_reader<wide> entries;

  // `dims` has a lane's first key as its TABLE offset.
  static hash_reader of(const dop_dims &dims, const dop_index_rule &rule, int64_t key_step,
                        uint32_t factor) {
    hash_reader made{};
    made.entries = entry_reader<wide>::of(dims, rule);
    made.entries.read_once = false;
    made.count = static_cast<uint32_t>(dims.count);
    made.factor = factor;
    made.slot_step = static_cast<uint32_t>(key_step) * factor;
    made.layout = any;
    if (rule.depth != 1 || dims.rank > 2 || !dop_fits_narrow(&dims)) return made;
    const dop_dim last = innermost(dims);
    made.layout = dims.rank < 2 && last.stride[DOP_TABLE] == 0 ? line : plane;
    made.inner = divisor<uint32_t>::of(last.extent);
    for (int d = 0; d < 2; d++) {
      const dop_dim dim = d == 0 && dims.rank == 2 ? dims.dim[0] : last;
      made.index_step[d] = static_cast<int32_t>(dim.stride[DOP_INDEX]);
      made.hash_step[d] = static_cast<uint32_t>(dim.stride[DOP_TABLE]) * factor;
    }
    return made;
  }

  // Returns whether one of the batch is bad.
  template <int Batch>
  __device__ bool read(const uint32_t (&item)[Batch], uint32_t (&hash)[Batch]) const {
    if (layout == any) return gather_each(hash, [&](int i) { return read_one(item[i]); });
    int64_t at[Batch];
    int64_t value[Batch];
    const auto offset = [this](uint32_t steps, int d) {
      return int64_t{static_cast<int32_t>(steps)} * index_step[d];
    };
    if (layout == line) {
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        at[i] = offset(item[i], 1);
        hash[i] = 0;
      }
    } else {
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        uint32_t outer = item[i];
        const uint32_t step = inner.split(outer);
        at[i] = offset(outer, 0) + offset(step, 1);
        hash[i] = outer * hash_step[0] + step * hash_step[1];
      }
    }
    load_indices<false>(entries.index, at, entries.rule.width, value);
    bool plain = true;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      plain &= static_cast<uint64_t>(value[i]) < static_cast<uint64_t>(entries.rule.extent[0]);
    }
    if (!plain) {
      return gather_each(hash, [&](int i) {
        return hash_of(hash[i], resolve_one(value[i], entries.rule.extent[0], entries.rule.mode));
      });
    }
#pragma unroll
    for (int i = 0; i < Batch; i++) hash[i] += static_cast<uint32_t>(value[i]) * slot_step;
    return false;
  }

  // Called by a whole block that met a bad entry, which is reported even if it has changed since.
  __device__ __noinline__ void report_bad(uint32_t begin, uint32_t end) const {
    bool found_one = false;
    for (uint64_t i = begin + threadIdx.x; i < end; i += blockDim.x) {
      entry found[1];
      if (!entries.read({i}, found)) continue;
      entries.report_bad(i);
      found_one = true;
    }
    if (!__syncthreads_or(found_one) && threadIdx.x == 0) entries.report_bad(begin);
  }

 private:
  struct alignas(8) outcome {
    uint32_t hash;
    uint32_t is_bad;
  };

  template <int Batch, class Find>
  static __device__ bool gather_each(uint32_t (&hash)[Batch], Find find) {
    bool bad = false;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      const outcome found = find(i);
      hash[i] = found.hash;
      bad |= found.is_bad;
    }
    return bad;
  }

  // These two are not inlined, as they would be most of every kernel. A slot has at most 31 bits.
  static __device__ __noinline__ int32_t resolve_one(int64_t value, int64_t extent,
                                                     dop_index_mode mode) {
    return static_cast<int32_t>(dop_resolve_index(value, extent, mode));
  }
  __device__ __noinline__ outcome read_one(uint32_t item) const {
    entry found[1];
    entries.read({item}, found);
    return hash_of(static_cast<uint32_t>(found[0].table) * factor,
                   static_cast<int32_t>(found[0].slot));
  }

  __device__ outcome hash_of(uint32_t of_lane, int32_t slot) const {
    return {slot < 0 ? no_hash : of_lane + slot * slot_step, slot == DOP_SLOT_BAD};
  }
};

}  // namespace dop

#endif
