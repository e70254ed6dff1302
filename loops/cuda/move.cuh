// The row move: copies runs of bytes between places that a source names.
//
// A source has `count`, `total()`, `cancelled()`, `report_all(bad, first, end)` and
// `resolve(items, moves)`, which returns the bits of the bad items.
#ifndef DOP_LOOPS_CUDA_MOVE_CUH
#define DOP_LOOPS_CUDA_MOVE_CUH

#include "loops/cuda/space.cuh"
#include "shape/dtype.h"

namespace dop {

struct alignas(16) move {
  const char *from;  // null: the fill pattern
  char *to;          // null: nothing is moved
};

struct move_shape {
  alignas(16) dop_pattern fill;
  int64_t run_units;
  uint32_t chunk_units;  // a long run is cut into chunks, one a block
  divisor<uint32_t> chunks;
  divisor<uint32_t> threads_per_row;
  uint32_t items_per_block;
  bool to_table;  // the other side is used once, and should leave the L2 cache first

  template <class Unit>
  __device__ Unit read(const char *from, uint32_t column) const {
    if (!from) return reinterpret_cast<const Unit *>(&fill)[column % (sizeof fill / sizeof(Unit))];
    const Unit *source = reinterpret_cast<const Unit *>(from) + column;
    return to_table ? __ldcs(source) : __ldg(source);
  }

  template <class Unit>
  __device__ void write(char *to, uint32_t column, Unit value) const {
    Unit *target = reinterpret_cast<Unit *>(to) + column;
    to_table ? __stwb(target, value) : __stcs(target, value);
  }
};

constexpr int element_batch = 4;

// For runs of one unit.
template <class Unit, class Source>
__global__ void __launch_bounds__(block_threads)
    move_elements(const __grid_constant__ Source source, const __grid_constant__ move_shape shape) {
  using count = typename Source::count;
  if (source.cancelled()) return;
  const count first = count{blockIdx.x} * (block_threads * element_batch);
  count item[element_batch];
  move moves[element_batch];
  Unit value[element_batch];
  const int real = take_items(first, source.total(), item);
  const unsigned bad = source.resolve(item, moves);
#pragma unroll
  for (int i = 0; i < element_batch; i++) value[i] = shape.read<Unit>(moves[i].from, 0);
#pragma unroll
  for (int i = 0; i < element_batch; i++) {
    if (i < real && moves[i].to) shape.write(moves[i].to, 0, value[i]);
  }
  source.report_all(bad, first, source.total());
}

constexpr int row_batch = 2;
constexpr int most_rows_per_block = block_threads * row_batch;

// Lists the block's moves that do something, keeping each warp's in order.
template <class Source>
__device__ void list_moves(const Source &source, typename Source::count first,
                           typename Source::count end, int64_t skipped_bytes, move *rows,
                           uint32_t *row_count) {
  const unsigned lane = threadIdx.x % 32;
  if (first + (threadIdx.x - lane) >= end) return;
  typename Source::count item[row_batch];
  move moves[row_batch];
  const int real = take_items(first, end, item);
  const unsigned bad = source.resolve(item, moves);
#pragma unroll
  for (int i = 0; i < row_batch; i++) {
    const bool live = i < real && moves[i].to;
    const unsigned warp_live = __ballot_sync(whole_warp, live);
    uint32_t place = lane == 0 ? atomicAdd(row_count, __popc(warp_live)) : 0;
    place = __shfl_sync(whole_warp, place, 0) + __popc(warp_live & ((1U << lane) - 1));
    if (!live) continue;
    rows[place] = {moves[i].from ? moves[i].from + skipped_bytes : nullptr,
                   moves[i].to + skipped_bytes};
  }
  source.report_all(bad, first, end);
}

// A block resolves its rows once, so the loop that moves them costs the same for any indexing. A
// thread takes Spread units of a row, evenly apart, which shares the cost of finding that row.
template <class Unit, int Spread, class Source>
__global__ void __launch_bounds__(block_threads)
    move_rows(const __grid_constant__ Source source, const __grid_constant__ move_shape shape) {
  using count = typename Source::count;
  constexpr int batch = (sizeof(Unit) == 16 ? 4 : sizeof(Unit) >= 4 ? 8 : 16) / Spread;
  __shared__ move rows[most_rows_per_block];
  __shared__ uint32_t row_count;
  if (source.cancelled()) return;
  if (threadIdx.x == 0) row_count = 0;
  __syncthreads();
  uint32_t tile = blockIdx.x;
  const int64_t first_unit = int64_t{shape.chunks.split(tile)} * shape.chunk_units;
  const count first = count{tile} * shape.items_per_block;
  list_moves(source, first, min(first + shape.items_per_block, source.total()),
             first_unit * sizeof(Unit), rows, &row_count);
  __syncthreads();

  const uint32_t units =
      static_cast<uint32_t>(dop_min(shape.chunk_units, shape.run_units - first_unit));
  const uint32_t apart = shape.threads_per_row.value;
  const uint32_t shares = row_count * apart;
  for (uint32_t base = threadIdx.x; base < shares; base += block_threads * batch) {
    Unit value[batch][Spread];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = min(base + i * block_threads, shares - 1);
      const uint32_t column = shape.threads_per_row.split(row);
      const char *from = rows[row].from;
#pragma unroll
      for (int s = 0; s < Spread; s++) {
        value[i][s] = shape.read<Unit>(from, min(column + s * apart, units - 1));
      }
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = base + i * block_threads;
      if (row >= shares) break;
      const uint32_t column = shape.threads_per_row.split(row);
      char *to = rows[row].to;
#pragma unroll
      for (int s = 0; s < Spread; s++) {
        if (column + s * apart < units) shape.write(to, column + s * apart, value[i][s]);
      }
    }
  }
}

struct move_plan {
  dop_pattern fill;
  int64_t run_bytes;
  alignment strides;       // and the run's length
  int64_t items_per_move;  // on average, where the source has gaps
  int multiprocessors;
  bool to_table;

  template <class Source>
  dop_status run(const dop_launch *launch, const Source &source, int64_t items, const void *from,
                 const void *to, dop_error *error) const {
    constexpr int64_t least_block_bytes = 4096;
    const int64_t most_block_bytes = knob("K_ROWBYTES", 32768);
    const int unit_bytes = strides.with(from).with(to).widest();
    move_shape shape{fill,
                     run_bytes / unit_bytes,
                     0,
                     {},
                     {},
                     0,
                     to_table != static_cast<bool>(knob("K_FLIP", 0))};
    return with_unit(unit_bytes, [&](auto unit_tag) {
      using Unit = typename decltype(unit_tag)::type;
      if (shape.run_units == 1) {
        note(launch, DOP_CUDA_move_elements);
        return start(launch, error, move_elements<Unit, Source>,
                     {dop_ceil_div(items, block_threads * element_batch)}, source, shape);
      }
      // Small work is spread thinner, to reach every multiprocessor.
      int64_t block_bytes = most_block_bytes;
      while (block_bytes > least_block_bytes &&
             items / items_per_move * run_bytes < block_bytes * 8 * multiprocessors) {
        block_bytes /= 2;
      }
      const int64_t chunks = dop_ceil_div(run_bytes, block_bytes);
      const int64_t rows =
          chunks > 1 ? 1 : dop_min(block_bytes / run_bytes * items_per_move, most_rows_per_block);
      shape.chunk_units = static_cast<uint32_t>(dop_ceil_div(dop_ceil_div(run_bytes, chunks), 128) *
                                                128 / unit_bytes);
      if (chunks == 1) shape.chunk_units = static_cast<uint32_t>(shape.run_units);
      constexpr int spread = sizeof(Unit) < 8 ? 4 : 1;
      const bool spreading =
          shape.chunk_units * sizeof(Unit) >= knob("K_SPREAD", DOP_CUDA_SPREAD_ROW_BYTES);
      shape.threads_per_row =
          divisor<uint32_t>::of(dop_ceil_div(shape.chunk_units, spreading ? spread : 1));
      shape.chunks = divisor<uint32_t>::of(dop_min(chunks, INT32_MAX));
      shape.items_per_block = static_cast<uint32_t>(rows);
      note(launch, DOP_CUDA_move_rows);
      return start(launch, error,
                   spreading ? move_rows<Unit, spread, Source> : move_rows<Unit, 1, Source>,
                   {dop_ceil_div(items, rows) * chunks}, source, shape);
    });
  }
};

}  // namespace dop

#endif
