// The second half of an owner's reduce. Its sorted terms go through shared memory in tiles, which
// the whole block loads however long the segments are, two tiles ahead of the fold. A tile has its
// terms' rows, and then, with include_self, those of the destinations whose segments begin in it.
//
// Only `fold_tile` knows the dtype, so one kernel serves every reduction.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_TILES_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_TILES_CUH

#include <cuda_pipeline_primitives.h>

#include "loops/cuda/indexed/owners/entries.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {

struct tile_fold {
  owned_entries &owned;
  const owner_job &job;
  char *shared;
  term_bound *bounds;

  __device__ tile_fold(owned_entries &entries, char *memory)
      : owned(entries),
        job(entries.job),
        shared(memory),
        bounds(reinterpret_cast<term_bound *>(memory + job.shape.sizes.bounds_at)) {}

  __device__ char *stage_of(uint32_t tile) const {
    const dop_owner_sizes &sizes = job.shape.sizes;
    return shared + sizes.stages_at + tile % DOP_OWNER_STAGES * sizes.stage_bytes;
  }

  // Returns how many tiles there are. One may run a row over tile_rows.
  __device__ uint32_t cut() {
    __shared__ uint32_t tile_count;
    const uint32_t tile_rows = job.shape.sizes.tile_rows;
    const uint32_t with_self = job.shape.reduction.include_self;
    if (threadIdx.x == 0) bounds[0] = {};
    owned.find_segments([&](term_bound after, uint32_t began) {
      const uint32_t rows = after.term + with_self * after.segment;
      const uint32_t tile = (rows - 1 - with_self * began) / tile_rows;
      if (after.term == owned.term_count) tile_count = tile + 1;
      if (after.term == owned.term_count || rows >= (tile + 1) * tile_rows)
        bounds[tile + 1] = after;
    });
    __syncthreads();
    return tile_count;
  }

  template <class Unit>
  __device__ void load_tile(uint32_t tile) const {
    const term_bound begin = bounds[tile];
    const term_bound end = bounds[tile + 1];
    const uint32_t terms = end.term - begin.term;
    const uint32_t rows =
        terms + (job.shape.reduction.include_self ? end.segment - begin.segment : 0);
    Unit *stage = reinterpret_cast<Unit *>(stage_of(tile));
    for (uint32_t unit = threadIdx.x; unit < rows * job.strip_units.value; unit += owner_threads) {
      uint32_t row = unit;
      const uint32_t byte = job.strip_units.split(row) * sizeof(Unit);
      if (byte >= owned.strip_bytes) continue;
      const offsets<3> column = owned.column_at(byte);
      const char *from = row < terms ? owned.values_of(begin.term + row) + column.of[DOP_VALUES]
                                     : owned.target_of(owned.firsts[begin.segment + row - terms]) +
                                           column.of[DOP_TABLE];
      if constexpr (sizeof(Unit) >= 4) {
        __pipeline_memcpy_async(stage + unit, from, sizeof(Unit));
      } else {
        stage[unit] = *reinterpret_cast<const Unit *>(from);
      }
    }
  }

  template <class Fold, class Stored = typename Fold::stored>
  __device__ typename Fold::total fold_terms(typename Fold::total sum, const Stored *term,
                                             uint32_t count, uint32_t pitch) const {
    constexpr int batch = 8;
    const dop_reduction &reduction = job.shape.reduction;
#pragma unroll 1
    for (; count >= batch; count -= batch, term += batch * pitch) {
      Stored bits[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) bits[i] = term[i * pitch];
#pragma unroll
      for (int i = 0; i < batch; i++) sum = Fold::apply(sum, Fold::term(reduction, bits[i]));
    }
#pragma unroll 1
    for (; count > 0; count--, term += pitch) sum = Fold::apply(sum, Fold::term(reduction, *term));
    return sum;
  }

  // A thread takes columns of one segment. A segment that goes on leaves its totals for the next.
  template <class Fold>
  __device__ void fold_tile(uint32_t tile) const {
    using stored = typename Fold::stored;
    using total = typename Fold::total;
    const dop_reduction &reduction = job.shape.reduction;
    const term_bound begin = bounds[tile];
    const term_bound end = bounds[tile + 1];
    const uint32_t pitch = static_cast<uint32_t>(job.shape.sizes.strip_bytes) / sizeof(stored);
    const uint32_t columns = owned.strip_bytes / sizeof(stored);
    const stored *rows = reinterpret_cast<const stored *>(stage_of(tile));
    total *carries = reinterpret_cast<total *>(shared + job.shape.sizes.carries_at);
    const uint32_t first_segment = begin.segment - (owned.firsts[begin.segment] > begin.term);
    // As many threads to a segment as there are to spare, but a warp at least.
    const int spare_bits = __clz(end.segment - first_segment - 1) - __clz(owner_threads - 1);
    const int team_bits = min(max(spare_bits, 5), 32 - __clz(columns - 1));
#pragma unroll 1
    for (uint32_t segment = first_segment + (threadIdx.x >> team_bits); segment < end.segment;
         segment += owner_threads >> team_bits) {
      const uint32_t first = owned.firsts[segment];
      const uint32_t last = owned.firsts[segment + 1];
      const uint32_t first_here = max(first, begin.term);
      const stored *self = rows + (end.term - begin.term + segment - begin.segment) * pitch;
      char *target = owned.target_of(first);
#pragma unroll 1
      for (uint32_t c = key_hash::lowest(threadIdx.x, team_bits); c < columns;
           c += 1 << team_bits) {
        total sum = first < begin.term       ? carries[tile % 2 * pitch + c]
                    : reduction.include_self ? Fold::self(reduction, self[c])
                                             : Fold::identity(reduction);
        sum = fold_terms<Fold>(sum, rows + (first_here - begin.term) * pitch + c,
                               min(last, end.term) - first_here, pitch);
        if (last > end.term) {
          carries[(tile + 1) % 2 * pitch + c] = sum;
        } else {
          *reinterpret_cast<stored *>(target + owned.column_at(c * sizeof(stored)).of[DOP_TABLE]) =
              Fold::finish(reduction, sum, last - first);
        }
      }
    }
  }

  __device__ void run() {
    constexpr int ahead = DOP_OWNER_STAGES - 1;
    const int tiles = static_cast<int>(cut());
#pragma unroll 1
    for (int tile = -ahead; tile < tiles; tile++) {
      if (tile >= 0) {
        __pipeline_wait_prior(ahead - 1);
        __syncthreads();
      }
      if (tile + ahead < tiles) {
        with_unit(job.unit_bytes,
                  [&](auto unit) { load_tile<typename decltype(unit)::type>(tile + ahead); });
      }
      __pipeline_commit();
      if (tile < 0) continue;
      with_fold(job.shape.reduction, [&](auto chosen) { fold_tile<decltype(chosen)>(tile); });
    }
  }
};

}  // namespace dop

#endif
