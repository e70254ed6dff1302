// A small reduce's fold of the segments in a key table. A team folds a short one straight from
// memory. The long ones would keep it waiting, so the whole block loads their terms, in tiles.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_SEGMENTS_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_SEGMENTS_CUH

#include "loops/cuda/indexed/owners/columns.cuh"
#include "loops/cuda/indexed/owners/key_table.cuh"

namespace dop {

template <class Fold>
struct owned_segments {
  const key_table &keys;
  const owned_rows &rows;
  uint32_t strip_begin;

  __device__ __forceinline__ void fold() const {
    const uint32_t long_terms = keys.found.long_segments >> 16;
    const uint32_t tile_rows = keys.sizes.tile_rows;
    // Two tiles are on their way at all times. The short segments go while the first ones come.
    if (long_terms > 0) {
      const team movers(rows, rows.units, strip_begin);
#pragma unroll 1
      for (uint32_t tile = 0; tile < 2; tile++) stage_tile(movers, tile, long_terms);
    }
    with_columns<Fold>(rows.columns,
                       [&](auto totals) { fold_short<typename decltype(totals)::type>(); });
    if (long_terms == 0) return;
    chain own{team(rows, rows.elements, strip_begin), {}, {}};
    request_self(own, own.members.row);
    const team movers(rows, rows.units, strip_begin);
#pragma unroll 1
    for (uint32_t tile = 0; tile * tile_rows < long_terms; tile++) {
      __pipeline_wait_prior(1);
      __syncthreads();
      fold_long(own, tile);
      if ((tile + 2) * tile_rows < long_terms) __syncthreads();
      stage_tile(movers, tile + 2, long_terms);
    }
  }

 private:
  // A thread's chain is shortest with one column.
  using column = column_totals<Fold, 1>;

  // A thread's way through its long segments, from tile to tile. Its team's row is the segment
  // that it is at.
  struct chain {
    team members;
    column totals;
    typename column::vector self;  // of the next segment to begin
  };

  __device__ uint32_t long_count() const { return keys.found.long_segments & 0xffff; }
  __device__ char *stage_of(uint32_t tile) const {
    return keys.shared + keys.sizes.stages_at + tile % 2 * keys.sizes.stage_bytes;
  }
  __device__ char *target_of(const team &members, const owned_segment &taken) const {
    return members.table + rows.table_of_key.offset(taken.key);
  }

  __device__ __forceinline__ void stage_tile(const team &movers, uint32_t tile,
                                             uint32_t long_terms) const {
    const uint32_t first = tile * keys.sizes.tile_rows;
    if (first < long_terms) {
      stage_rows<Fold>(rows, movers, keys.terms() + first,
                       min(keys.sizes.tile_rows, long_terms - first), stage_of(tile));
    }
    __pipeline_commit();
  }

  template <class Totals>
  __device__ __forceinline__ void fold_short() const {
    using vector = typename Totals::vector;
    constexpr int batch = 4;
    const dop_reduction &reduction = rows.reduction;
    const team members(rows, rows.columns, strip_begin);
    const uint32_t count = keys.found.short_segments & 0xffff;
#pragma unroll 1
    for (uint32_t number = members.row; number < count; number += members.count) {
      const owned_segment taken = keys.segments()[keys.cell_count() - 1 - number];
      char *target = target_of(members, taken);
      const vector self = Totals::request(reduction, target);
      Totals totals{};
#pragma unroll 1
      for (uint32_t first = 0; first < taken.length; first += batch) {
        uint32_t entry[batch];
        int64_t at[batch];
        vector terms[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) {
          entry[i] = keys.terms()[taken.begin + min(first + i, taken.length - 1)];
        }
        rows.values_of_entry.offset_each(entry, at);
#pragma unroll
        for (int i = 0; i < batch; i++) {
          if (i == 0 || first + i < taken.length) terms[i] = vector::load(members.values + at[i]);
        }
        if (first == 0) totals = Totals::begin(reduction, self);
#pragma unroll
        for (int i = 0; i < batch; i++) {
          if (i > 0 && first + i >= taken.length) break;
          totals.take(reduction, terms[i]);
        }
      }
      totals.finish(reduction, taken.length, target);
    }
  }

  __device__ __forceinline__ void request_self(chain &own, uint32_t number) const {
    if (number >= long_count()) return;
    own.self = column::request(rows.reduction, target_of(own.members, keys.segments()[number]));
  }

  __device__ __forceinline__ void fold_long(chain &own, uint32_t tile) const {
    const dop_reduction &reduction = rows.reduction;
    const uint32_t tile_begin = tile * keys.sizes.tile_rows;
    const uint32_t tile_end = tile_begin + keys.sizes.tile_rows;
    team &members = own.members;
#pragma unroll 1
    for (; members.row < long_count(); members.row += members.count) {
      const owned_segment taken = keys.segments()[members.row];
      const uint32_t begin = max(taken.begin, tile_begin);
      const uint32_t end = taken.begin + taken.length;
      if (begin >= tile_end) return;
      if (taken.begin == begin) {
        own.totals = column::begin(reduction, own.self);
        request_self(own, members.row + members.count);
      }
      own.totals.take_staged(
          reduction, stage_of(tile) + (begin - tile_begin) * rows.strip_bytes + members.byte,
          rows.strip_bytes, min(end, tile_end) - begin);
      if (end > tile_end) return;
      own.totals.finish(reduction, taken.length, target_of(members, taken));
    }
  }
};

}  // namespace dop

#endif
