// The row move: copies runs of bytes between places that a source names.
//
// A source has `count`, `total()`, `cancelled()`, `report_all(bad, first, end)` and
// `resolve(items, moves)`, which returns the bits of the bad items. Those spoil their targets.
#ifndef DOP_LOOPS_CUDA_INDEXED_MOVE_CUH
#define DOP_LOOPS_CUDA_INDEXED_MOVE_CUH

#include "loops/cuda/common/fill.cuh"
#include "loops/cuda/common/spoil.cuh"

namespace dop {

struct alignas(16) move {
  const char *from;  // null: the fill pattern
  char *to;          // null: nothing is moved
};

struct move_shape {
  fill_units fill;
  int64_t run_units;
  divisor<uint32_t> chunk_units;  // a long run is cut into chunks, one a block
  divisor<uint32_t> chunks;

  uint32_t items_per_block;
  bool keep_written;  // single elements go to a table that the L2 cache may hold
  bool of_bools;
};

constexpr int element_batch = 4;

// For runs of one unit.
template <class Unit, class Source>
__global__ void __launch_bounds__(block_threads)
    move_elements(const __grid_constant__ Source source, const __grid_constant__ move_shape shape) {
  using count = typename Source::count;
  await_previous_kernel();
  if (source.cancelled()) return;
  const count first = count{blockIdx.x} * (block_threads * element_batch);
  count item[element_batch];
  move moves[element_batch];
  Unit value[element_batch];
  const int real = take_items(first, source.total(), item);
  const unsigned bad = source.resolve(item, moves);
  const auto carry = [&](auto load, auto store) {
#pragma unroll
    for (int i = 0; i < element_batch; i++) {
      value[i] = bad >> i & 1 ? spoiled_unit<Unit>(shape.of_bools) : shape.fill.at<Unit>(0);
      if (moves[i].from) value[i] = load(reinterpret_cast<const Unit *>(moves[i].from));
    }
#pragma unroll
    for (int i = 0; i < element_batch; i++) {
      if (i < real && moves[i].to) store(reinterpret_cast<Unit *>(moves[i].to), value[i]);
    }
  };
  // The side that is used once should leave the cache first.
  if (shape.keep_written) {
    carry([](const Unit *from) { return __ldcs(from); },
          [](Unit *to, Unit bits) { __stwb(to, bits); });
  } else {
    carry([](const Unit *from) { return __ldg(from); },
          [](Unit *to, Unit bits) { __stcs(to, bits); });
  }
  source.report_all(bad, first, source.total());
}

// For little work, whose time is that of one thread: each resolves its own row, and moves one unit.
template <class Unit, class Source>
__global__ void __launch_bounds__(block_threads)
    move_units(const __grid_constant__ Source source, const __grid_constant__ move_shape shape) {
  using count = typename Source::count;
  uint32_t row = blockIdx.x * block_threads + threadIdx.x;
  const uint32_t column = shape.chunk_units.split(row);
  await_previous_kernel();
  if (source.cancelled() || row >= source.total()) return;
  move moves[1];
  const unsigned bad = source.resolve({count{row}}, moves);
  Unit value = bad ? spoiled_unit<Unit>(shape.of_bools) : shape.fill.at<Unit>(column);
  if (moves[0].from) value = __ldg(reinterpret_cast<const Unit *>(moves[0].from) + column);
  if (moves[0].to) reinterpret_cast<Unit *>(moves[0].to)[column] = value;
  source.report_all(bad, count{row} - threadIdx.x, source.total());
}

constexpr int row_batch = 2;
constexpr int most_rows_per_block = block_threads * row_batch;

// A block's moves: copies from the front, and fills from the back. A fill has no `from`, unless it
// spoils its row.
struct row_list {
  move rows[most_rows_per_block];
  uint32_t copies;
  uint32_t fills;
};

// Called by a whole warp, whose items stay in order.
__device__ inline uint32_t take_place(uint32_t *count, bool wanted) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned wanting = __ballot_sync(whole_warp, wanted);
  if (!wanting) return 0;
  const uint32_t first = lane == 0 ? atomicAdd(count, __popc(wanting)) : 0;
  return __shfl_sync(whole_warp, first, 0) + __popc(wanting & ((1U << lane) - 1));
}

template <class Source>
__device__ void list_moves(const Source &source, typename Source::count first,
                           typename Source::count end, int64_t skipped_bytes, row_list &list) {
  if (first + threadIdx.x / 32 * 32 >= end) return;
  typename Source::count item[row_batch];
  move moves[row_batch];
  const int real = take_items(first, end, item);
  const unsigned bad = source.resolve(item, moves);
#pragma unroll
  for (int i = 0; i < row_batch; i++) {
    const bool live = i < real && moves[i].to;
    const uint32_t copy = take_place(&list.copies, live && moves[i].from);
    const uint32_t fill = take_place(&list.fills, live && !moves[i].from);
    if (!live) continue;
    const char *spoils = bad >> i & 1 ? moves[i].to : nullptr;
    list.rows[moves[i].from ? copy : most_rows_per_block - 1 - fill] = {
        moves[i].from ? moves[i].from + skipped_bytes : spoils, moves[i].to + skipped_bytes};
  }
  source.report_all(bad, first, end);
}

template <class Unit>
__device__ void copy_rows(const row_list &list, const move_shape &shape, uint32_t row_units) {
  constexpr int batch = sizeof(Unit) == 16 ? 4 : sizeof(Unit) >= 4 ? 8 : 16;
  const uint32_t units = list.copies * row_units;
  for (uint32_t base = threadIdx.x; base < units; base += block_threads * batch) {
    Unit value[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = min(base + i * block_threads, units - 1);
      const uint32_t column = shape.chunk_units.split(row);
      value[i] = __ldg(reinterpret_cast<const Unit *>(list.rows[row].from) + column);
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = min(base + i * block_threads, units - 1);
      const uint32_t column = shape.chunk_units.split(row);
      Unit *to = reinterpret_cast<Unit *>(list.rows[row].to) + column;
      if (base + i * block_threads < units) __stcs(to, value[i]);
    }
  }
}

template <class Unit>
__device__ void fill_rows(const row_list &list, const move_shape &shape, uint32_t row_units) {
  for (uint32_t unit = threadIdx.x; unit < list.fills * row_units; unit += block_threads) {
    uint32_t row = unit;
    const uint32_t column = shape.chunk_units.split(row);
    const move &filled = list.rows[most_rows_per_block - 1 - row];
    reinterpret_cast<Unit *>(filled.to)[column] =
        filled.from ? spoiled_unit<Unit>(shape.of_bools) : shape.fill.at<Unit>(column);
  }
}

// A block resolves its rows once, so the loop that moves them costs the same for any indexing.
template <class Unit, class Source>
__global__ void __launch_bounds__(block_threads, resident_blocks(6))
    move_rows(const __grid_constant__ Source source, const __grid_constant__ move_shape shape) {
  using count = typename Source::count;
  __shared__ row_list list;
  await_previous_kernel();
  if (source.cancelled()) return;
  if (threadIdx.x == 0) list.copies = list.fills = 0;
  __syncthreads();
  uint32_t tile = blockIdx.x;
  const int64_t first_unit = int64_t{shape.chunks.split(tile)} * shape.chunk_units.value;
  const count first = count{tile} * shape.items_per_block;
  list_moves(source, first, min(first + shape.items_per_block, source.total()),
             first_unit * sizeof(Unit), list);
  __syncthreads();
  // Only a lone row is cut into chunks, so its last may simply end early.
  const uint32_t units =
      static_cast<uint32_t>(dop_min(shape.chunk_units.value, shape.run_units - first_unit));
  copy_rows<Unit>(list, shape, units);
  fill_rows<Unit>(list, shape, units);
}

struct move_plan {
  dop_pattern fill;
  int64_t run_bytes;
  alignment strides;       // and the run's length
  int64_t items_per_move;  // on average, where the source has gaps
  int multiprocessors;
  bool keep_written;
  bool of_bools;

  template <class Source>
  dop_status run(const dop_launch *launch, const Source &source, int64_t items, const void *from,
                 const void *to, dop_error *error) const {
    constexpr int64_t least_block_bytes = 4096;
    constexpr int64_t most_block_bytes = 16384;
    const int unit_bytes = strides.with(from).with(to).widest();
    move_shape shape{{fill}, run_bytes / unit_bytes, {}, {}, 0, keep_written, of_bools};
    return with_unit(unit_bytes, [&](auto unit_tag) {
      using Unit = typename decltype(unit_tag)::type;
      if (items <= DOP_CUDA_UNIT_MOVES / shape.run_units) {
        shape.chunk_units = divisor<uint32_t>::of(shape.run_units);
        note(launch, DOP_CUDA_move_units);
        return start(launch, error, move_units<Unit, Source>,
                     {dop_ceil_div(items * shape.run_units, block_threads)}, source, shape);
      }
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
      int64_t rows =
          chunks > 1 ? 1 : dop_min(block_bytes / run_bytes * items_per_move, most_rows_per_block);
      // Any 32 rows end on a sector boundary, and writing part of a sector is slow.
      if (rows > 32) rows -= rows % 32;
      const int64_t chunk_bytes =
          chunks > 1 ? dop_ceil_div(run_bytes, chunks * 128) * 128 : run_bytes;
      shape.chunk_units = divisor<uint32_t>::of(chunk_bytes / unit_bytes);
      shape.chunks = divisor<uint32_t>::of(dop_min(chunks, INT32_MAX));
      shape.items_per_block = static_cast<uint32_t>(rows);
      note(launch, DOP_CUDA_move_rows);
      return start(launch, error, move_rows<Unit, Source>, {dop_ceil_div(items, rows) * chunks},
                   source, shape);
    });
  }
};

}  // namespace dop

#endif
