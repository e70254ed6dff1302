// Reads entries straight to the hashes of their keys, for the kernels that go over an index more
// than once or in many blocks. Those are bound by instructions, so the usual layouts have short
// ways.
//
// A hash is the key times an odd number, in as many bits as the keys have. So it can be undone, and
// its top bits, which name an owner, spread neighbouring keys evenly.
#ifndef DOP_LOOPS_CUDA_INDEX_HASHES_CUH
#define DOP_LOOPS_CUDA_INDEX_HASHES_CUH

#include "loops/cuda/index/resolve.cuh"

namespace dop {

// The hash of an entry that is skipped or bad. Keys have at most 31 bits.
constexpr uint32_t no_hash = ~0U;

struct key_scrambler {
  uint32_t factor;
  uint32_t inverse;
  uint32_t mask;
  int low_bits;  // below the owner

  static key_scrambler of(const dop_key_split &split) {
    const int bits = split.owner_bits + split.low_bits;
    const uint32_t golden = static_cast<uint32_t>(uint64_t{0x9e3779b9} >> (32 - bits)) | 1;
    uint32_t undoing = golden;
    while (golden * undoing != 1) undoing *= 2 - golden * undoing;
    return {golden, undoing, (1U << bits) - 1, split.low_bits};
  }
  static key_scrambler none() { return {1, 1, INT32_MAX, 0}; }

  __device__ uint32_t key_of(uint32_t hash) const { return hash * inverse & mask; }
};

struct hash_reader {
  enum { line, plane, any } layout;
  divisor<uint32_t> inner;
  int32_t index_step[2];  // outer, inner
  uint32_t hash_step[2];
  uint32_t slot_step;
  uint32_t count;
  key_scrambler hashing;
  entry_reader<wide> entries;

  // `dims` has a lane's first key as its TABLE offset.
  static hash_reader of(const dop_dims &dims, const dop_index_rule &rule, int64_t key_step,
                        key_scrambler hashing) {
    hash_reader made{};
    made.entries = entry_reader<wide>::of(dims, rule);
    made.entries.read_once = false;
    made.count = static_cast<uint32_t>(dims.count);
    made.hashing = hashing;
    made.slot_step = static_cast<uint32_t>(key_step) * hashing.factor;
    made.layout = any;
    if (rule.depth != 1 || dims.rank > 2 || !dop_fits_narrow(&dims)) return made;
    const dop_dim last = innermost(dims);
    made.layout = dims.rank < 2 && last.stride[DOP_TABLE] == 0 ? line : plane;
    made.inner = divisor<uint32_t>::of(last.extent);
    for (int d = 0; d < 2; d++) {
      const dop_dim dim = d == 0 && dims.rank == 2 ? dims.dim[0] : last;
      made.index_step[d] = static_cast<int32_t>(dim.stride[DOP_INDEX]);
      made.hash_step[d] = static_cast<uint32_t>(dim.stride[DOP_TABLE]) * hashing.factor;
    }
    return made;
  }

  // Calls body(read), where read(items, hashes) tells whether one of a batch was bad.
  template <class Body>
  __device__ void with_reading(Body body) const {
    const auto reading = [this](auto number, auto in_plane) {
      return [this](const auto &item, auto &hash) {
        return read_plainly<decltype(number), decltype(in_plane)::value>(item, hash);
      };
    };
    const bool is_long = entries.rule.width == 8;
    if (layout == line && is_long) return body(reading(0LL, std::false_type{}));
    if (layout == line) return body(reading(0, std::false_type{}));
    if (layout == plane && is_long) return body(reading(0LL, std::true_type{}));
    if (layout == plane) return body(reading(0, std::true_type{}));
    body([this](const auto &item, auto &hash) { return read_any(item, hash); });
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
  template <class Number, bool InPlane, int Batch>
  __device__ bool read_plainly(const uint32_t (&item)[Batch], uint32_t (&hash)[Batch]) const {
    Number value[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      uint32_t outer = item[i];
      const uint32_t step = InPlane ? inner.split(outer) : item[i];
      const char *at = entries.index + int64_t{static_cast<int32_t>(step)} * index_step[1];
      if (InPlane) at += int64_t{static_cast<int32_t>(outer)} * index_step[0];
      value[i] = load_number<false, Number>(at);
      hash[i] = InPlane ? outer * hash_step[0] + step * hash_step[1] : 0;
    }
    using Unsigned = std::make_unsigned_t<Number>;
    bool plain = true;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      plain &= static_cast<Unsigned>(value[i]) < static_cast<Unsigned>(entries.rule.extent[0]);
    }
    if (plain) {
#pragma unroll
      for (int i = 0; i < Batch; i++)
        hash[i] = (hash[i] + static_cast<uint32_t>(value[i]) * slot_step) & hashing.mask;
      return false;
    }
    bool bad = false;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      const int64_t slot = dop_resolve_index(value[i], entries.rule.extent[0], entries.rule.mode);
      hash[i] = hash_of(hash[i], slot);
      bad |= slot == DOP_SLOT_BAD;
    }
    return bad;
  }

  template <int Batch>
  __device__ bool read_any(const uint32_t (&item)[Batch], uint32_t (&hash)[Batch]) const {
    bool bad = false;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      const uint2 found = read_one(item[i]);
      hash[i] = found.x;
      bad |= found.y;
    }
    return bad;
  }

  // The hash, and whether the entry is bad.
  __device__ __noinline__ uint2 read_one(uint32_t item) const {
    entry found[1];
    const unsigned bad = entries.read({item}, found);
    return {hash_of(static_cast<uint32_t>(found[0].table) * hashing.factor, found[0].slot), bad};
  }

  __device__ uint32_t hash_of(uint32_t of_lane, int64_t slot) const {
    return slot < 0 ? no_hash : (of_lane + static_cast<uint32_t>(slot) * slot_step) & hashing.mask;
  }
};

}  // namespace dop

#endif
