// Shares the short segments among threads. A row is cut into bands of columns, which run one after
// the other. A thread keeps one unit of a band, so it works out where that lies only once.
#ifndef DOP_LOOPS_CUDA_REDUCE_BANDS_CUH
#define DOP_LOOPS_CUDA_REDUCE_BANDS_CUH

#include "loops/cuda/common/space.cuh"

namespace dop {

struct bands {
  uint64_t row_units;
  int64_t count;
  divisor<uint32_t> units;  // these two are a band's
  divisor<uint32_t> blocks;
  uint32_t step;  // from one of a thread's segments to the next

  struct seat {
    uint64_t unit;
    uint64_t first;  // segment; past all of them for a spare thread
  };

  // The units of a band whose part of a table stays in the L2 cache while its rows are read again.
  static int64_t cached_units(int64_t unit_bytes, int64_t table_rows, int64_t terms) {
    const bool rereads = table_rows > 0 && terms / table_rows >= DOP_CUDA_BAND_READS;
    const int64_t lines = rereads ? DOP_CUDA_BAND_BYTES / DOP_CUDA_BAND_LINE_BYTES / table_rows : 0;
    return lines * DOP_CUDA_BAND_LINE_BYTES / unit_bytes;
  }

  // How many segments there are is known only on the device, so `most_blocks` loop over them.
  static bands of(int64_t row_units, int64_t cached_units, int64_t most_segments,
                  int64_t most_blocks) {
    const bool for_cache = cached_units > 0 && cached_units <= dop_min(row_units / 2, most_units);
    const int64_t width =
        for_cache ? cached_units : dop_ceil_div(row_units, dop_ceil_div(row_units, most_units));
    const int64_t count = dop_ceil_div(row_units, width);
    const int64_t blocks = dop_max(dop_min(dop_ceil_div(most_segments * width, block_threads),
                                           for_cache ? most_blocks : most_blocks / count),
                                   dop_ceil_div(width, block_threads));
    return {static_cast<uint64_t>(row_units), count, divisor<uint32_t>::of(width),
            divisor<uint32_t>::of(blocks), static_cast<uint32_t>(blocks * block_threads / width)};
  }

  int64_t all_blocks() const { return count * blocks.value; }

  __device__ seat seat_in(uint32_t block) const {
    uint32_t first = blocks.split(block) * block_threads + threadIdx.x;
    const uint64_t unit = uint64_t{block} * units.value + units.split(first);
    if (first >= step || unit >= row_units) return {0, INT64_MAX};
    return {unit, first};
  }

 private:
  static constexpr int64_t most_units = 1024;
};

}  // namespace dop

#endif
