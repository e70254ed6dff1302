// An owner's reduce. Its sorted terms go through shared memory in tiles, which the whole block
// loads however long the segments are, each while the one before it is folded.
//
// Only `fold_tile` knows the dtype, so one kernel serves every reduction. All of it must be
// inlined: past a call, the compiler no longer knows which memory is shared, and the fold takes
// twice as long.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_TILES_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_TILES_CUH

#include <cuda_pipeline_primitives.h>

#include "loops/cuda/common/block_sums.cuh"
#include "loops/cuda/indexed/owners.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {

// Owner is an index_owner or a chunk_owner.
template <class Owner>
struct tile_fold {
  const Owner &owned;
  const owned_rows &rows;
  char *shared;
  uint32_t first_byte;  // of the strip
  uint32_t strip_bytes;

  struct tile {
    uint32_t begin;  // its terms
    uint32_t end;
    uint32_t first_segment;
    uint32_t parity;
  };

  __device__ __forceinline__ void run() const {
    __shared__ uint32_t first_segments[2];
    const uint32_t tile_rows = rows.tiles.rows;
    const uint32_t count = owned.term_count;
    // About how many segments a tile has.
    const uint32_t usual =
        static_cast<uint32_t>(owned.segment_count * fminf(__fdividef(tile_rows, count), 1) + 0.9F);
    if (threadIdx.x == 0) first_segments[0] = 0;
    // The first turn only loads.
    tile now{0, 0, 0, 1};
#pragma unroll 1
    while (true) {
      const tile next{now.end, min(now.end + tile_rows, count), 0, now.parity ^ 1};
      if (next.begin < count) {
        with_unit(
            rows.unit_bytes, [&](auto unit) __attribute__((always_inline)) {
              load_tile<typename decltype(unit)::type>(next);
            });
      }
      __pipeline_commit();
      if (now.end > 0) {
        now.first_segment = first_segments[now.parity];
        const uint32_t segments =
            owned.firsts[now.first_segment + 1] >= now.end ? 1 : max(usual, 1);
        fold(now, segments, &first_segments[next.parity]);
      }
      if (next.begin == count) return;
      __pipeline_wait_prior(0);
      __syncthreads();
      now = next;
    }
  }

 private:
  __device__ __forceinline__ char *stage_of(const tile &t) const {
    return shared + rows.tiles.stages_at + t.parity * rows.tiles.stage_bytes;
  }

  template <class Unit>
  __device__ __forceinline__ void load_tile(const tile &t) const {
    constexpr int batch = 4;
    const uint32_t units = (t.end - t.begin) * rows.strip_units.value;
    Unit *stage = reinterpret_cast<Unit *>(stage_of(t));
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < units; first += blockDim.x * batch) {
      uint32_t byte[batch];
      uint32_t entry[batch];
      int64_t at[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        uint32_t row = min(first + i * blockDim.x, units - 1);
        // The last strip may be narrower, and then repeats its last column.
        byte[i] = min(rows.strip_units.split(row) * uint32_t{sizeof(Unit)},
                      strip_bytes - uint32_t{sizeof(Unit)});
        entry[i] = owned.entry_of(t.begin + row);
      }
      rows.values_of_entry.offset_each(entry, at);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t unit = first + i * blockDim.x;
        if (unit >= units) break;
        const char *from =
            rows.values + at[i] + rows.column_at(first_byte + byte[i]).of[DOP_VALUES];
        if constexpr (sizeof(Unit) >= 4) {
          __pipeline_memcpy_async(stage + unit, from, sizeof(Unit));
        } else {
          stage[unit] = *reinterpret_cast<const Unit *>(from);
        }
      }
    }
  }

  // A thread's chain is shortest with one column. Vectors serve where threads would run out.
  __device__ __forceinline__ void fold(const tile &t, uint32_t segments,
                                       uint32_t *next_segment) const {
    const bool vectors = rows.unit_bytes == 16 &&
                         segments * strip_bytes > blockDim.x * dop_width(rows.reduction.type);
    with_fold(
        rows.reduction, [&](auto chosen) __attribute__((always_inline)) {
          using Fold = decltype(chosen);
          if constexpr (std::is_same_v<typename Fold::total, float>) {
            if (vectors)
              return fold_tile<Fold, per_vector<typename Fold::stored>>(t, segments, next_segment);
          }
          fold_tile<Fold, 1>(t, segments, next_segment);
        });
  }

  // Each batch is fetched while the one before it is folded.
  template <class Fold, int Length>
  __device__ __forceinline__ void fold_terms(typename Fold::total (&sum)[Length], const char *term,
                                             uint32_t count) const {
    using vector = pack<typename Fold::stored, Length>;
    constexpr int batch = Length > 1 ? 2 : 8;
    const uint32_t pitch = rows.tiles.strip_bytes;
    const auto take = [&](const vector &some) {
#pragma unroll
      for (int c = 0; c < Length; c++)
        sum[c] = Fold::apply(sum[c], Fold::term(rows.reduction, some.get(c)));
    };
    if (count >= batch) {
      vector held[batch];
#pragma unroll
      for (int i = 0; i < batch; i++, term += pitch) held[i] = vector::load(term);
#pragma unroll 1
      for (count -= batch; count >= batch; count -= batch) {
        vector next[batch];
#pragma unroll
        for (int i = 0; i < batch; i++, term += pitch) next[i] = vector::load(term);
#pragma unroll
        for (int i = 0; i < batch; i++) {
          take(held[i]);
          held[i] = next[i];
        }
      }
#pragma unroll
      for (int i = 0; i < batch; i++) take(held[i]);
    }
#pragma unroll 1
    for (; count > 0; count--, term += pitch) take(vector::load(term));
  }

  // A team of threads takes each segment. One that goes on leaves its totals for the next tile.
  template <class Fold, int Length>
  __device__ __forceinline__ void fold_tile(const tile &t, uint32_t segments,
                                            uint32_t *next_segment) const {
    using total = typename Fold::total;
    using vector = pack<typename Fold::stored, Length>;
    const dop_reduction &reduction = rows.reduction;
    const uint32_t columns = strip_bytes / vector::bytes;
    const uint32_t carried =
        static_cast<uint32_t>(rows.tiles.strip_bytes) / sizeof(typename Fold::stored);
    total *carries = reinterpret_cast<total *>(shared + rows.tiles.carries_at);
    const int spare_bits = thread_bits() - (32 - __clz(segments - 1));
    const int team_bits = min(max(spare_bits, 5), min(32 - __clz(columns - 1), thread_bits()));
    const uint32_t member = threadIdx.x & ((1U << team_bits) - 1);
#pragma unroll 1
    for (uint32_t segment = t.first_segment + (threadIdx.x >> team_bits);
         segment < owned.segment_count; segment += blockDim.x >> team_bits) {
      const uint32_t first = owned.firsts[segment];
      const uint32_t last = owned.firsts[segment + 1];
      if (first >= t.end) break;
      if (last >= t.end && member == 0) *next_segment = segment + (last == t.end);
      const uint32_t first_here = max(first, t.begin);
      const char *terms = stage_of(t) + (first_here - t.begin) * rows.tiles.strip_bytes;
      char *row = rows.target_of(owned.hash_of(first));
#pragma unroll 1
      for (uint32_t column = member; column < columns; column += 1 << team_bits) {
        char *target = row + rows.column_at(first_byte + column * vector::bytes).of[DOP_TABLE];
        total sum[Length];
        if (first < t.begin) {
#pragma unroll
          for (int c = 0; c < Length; c++)
            sum[c] = carries[t.parity * carried + column * Length + c];
        } else if (reduction.include_self) {
          const vector own = vector::load(target);
#pragma unroll
          for (int c = 0; c < Length; c++) sum[c] = Fold::self(reduction, own.get(c));
        } else {
#pragma unroll
          for (int c = 0; c < Length; c++) sum[c] = Fold::identity(reduction);
        }
        fold_terms<Fold>(sum, terms + column * vector::bytes, min(last, t.end) - first_here);
        if (last > t.end) {
#pragma unroll
          for (int c = 0; c < Length; c++)
            carries[(t.parity ^ 1) * carried + column * Length + c] = sum[c];
        } else {
          vector result{};
#pragma unroll
          for (int c = 0; c < Length; c++)
            result.put(c, Fold::finish(reduction, sum[c], last - first));
          result.store(target);
        }
      }
    }
  }
};

}  // namespace dop

#endif
