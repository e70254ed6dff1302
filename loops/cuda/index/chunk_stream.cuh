// An owner of chunks that keeps a table of its keys. Its slices, end to end, are a stream of any
// length, which it takes a tile at a time.
#ifndef DOP_LOOPS_CUDA_INDEX_CHUNK_STREAM_CUH
#define DOP_LOOPS_CUDA_INDEX_CHUNK_STREAM_CUH

#include "loops/cuda/index/chunks.cuh"
#include "loops/cuda/index/ranks.cuh"

namespace dop {

// This thread's entries of a tile. Past the stream's end, `low` is no_hash.
struct dealt_tile {
  uint32_t payload[tile_batch];
  uint32_t low[tile_batch];
};

// The slices come in windows, of which each thread reads a few.
struct chunk_stream {
  static constexpr int slice_batch = DOP_SLICE_BATCH;

  const split_index &split;
  uint32_t owner;
  // For each slice of the window that has entries: where it starts in the stream, and how far from
  // there it lies in the chunks.
  uint2 *places;
  uint32_t *marks;  // for each warp, a bit for each of its entries that starts a slice
  uint32_t slice_count;
  uint32_t count;  // of entries in the window
  uint32_t next_chunk;
  slice next[slice_batch];

  __device__ chunk_stream(const split_index &all, uint32_t own, char *shared)
      : split(all),
        owner(own),
        places(reinterpret_cast<uint2 *>(shared)),
        marks(reinterpret_cast<uint32_t *>(shared + all.sizes.marks_at) +
              threadIdx.x / 32 * tile_batch),
        next_chunk(0) {
    request_slices();
  }

  __device__ digit_ranks ranks(char *shared) const {
    return {reinterpret_cast<uint16_t *>(shared + split.sizes.counters_at),
            static_cast<uint32_t>(split.sizes.keys), split.hash.low_bits};
  }
  static __device__ uint32_t tile_size() { return blockDim.x * tile_batch; }
  __device__ bool has_window() const {
    return next_chunk < static_cast<uint32_t>(split.sizes.count);
  }

  __device__ bool warp_has_entries(uint32_t tile_begin) const {
    return tile_begin + threadIdx.x / 32 * warp_tile < count;
  }

  // How many entries of this thread's next slices' chunks go to earlier owners.
  __device__ uint32_t entries_before() const {
    uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < slice_batch; i++) sum += next[i].begin;
    return sum;
  }

  // Called by a whole block, and ends at a barrier. Returns false if the index has a bad entry.
  __device__ bool open_window() {
    uint32_t entries = 0;
    uint32_t used = 0;
    bool refused = false;
#pragma unroll
    for (int i = 0; i < slice_batch; i++) {
      entries += next[i].length;
      used += next[i].length > 0;
      refused |= next[i].length == slice::refused;
    }
    uint32_t start = sum_of_earlier_threads(entries, count);
    if (split.is_refused(refused)) return false;
    uint32_t number = sum_of_earlier_threads(used, slice_count);
#pragma unroll
    for (int i = 0; i < slice_batch; i++) {
      if (next[i].length == 0) continue;
      places[number++] = {start, chunk_of(i) * split.sizes.entries + next[i].begin - start};
      start += next[i].length;
    }
    next_chunk += blockDim.x * slice_batch;
    request_slices();
    __syncthreads();
    return true;
  }

  // Called by whole warps.
  __device__ dealt_tile fetch(uint32_t tile_begin) const {
    const uint32_t member = threadIdx.x % 32;
    const uint32_t first = tile_begin + threadIdx.x / 32 * warp_tile;
    dealt_tile tile;
#pragma unroll
    for (int i = 0; i < tile_batch; i++) tile.payload[i] = tile.low[i] = no_hash;
    if (first >= count) return tile;
    uint32_t number = slice_at(first);
    mark_slices(number + 1, first);
#pragma unroll
    for (int i = 0; i < tile_batch; i++) {
      const uint32_t starts = marks[i];
      const uint32_t place = first + 32 * i + member;
      const uint32_t shift = places[number + __popc(starts << (31 - member))].y;
      number += __popc(starts);
      if (place >= count) continue;
      const uint2 found = __ldcs(reinterpret_cast<const uint2 *>(split.entries + (place + shift)));
      tile.payload[i] = found.x;
      tile.low[i] = found.y;
    }
    __syncwarp();
    return tile;
  }

 private:
  __device__ uint32_t chunk_of(int i) const { return next_chunk + threadIdx.x * slice_batch + i; }

  __device__ void request_slices() {
#pragma unroll
    for (int i = 0; i < slice_batch; i++) {
      const bool exists = chunk_of(i) < static_cast<uint32_t>(split.sizes.count);
      next[i] = exists ? split.slice_of(chunk_of(i), owner) : slice{};
    }
  }

  // The warp tries 32 slices at a time.
  __device__ uint32_t slice_at(uint32_t place) const {
    uint32_t number = 0;
#pragma unroll 1
    for (int shift = slice_count > 1024 ? 10 : slice_count > 32 ? 5 : 0; shift >= 0; shift -= 5) {
      const uint32_t tried = number + (threadIdx.x % 32 << shift);
      const bool is_early = tried < slice_count && places[tried].x <= place;
      number += (__popc(__ballot_sync(whole_warp, is_early)) - 1) << shift;
    }
    return number;
  }

  __device__ void mark_slices(uint32_t number, uint32_t first) const {
    if (threadIdx.x % 32 < tile_batch) marks[threadIdx.x % 32] = 0;
    __syncwarp();
    bool is_inside = true;
#pragma unroll 1
    for (number += threadIdx.x % 32; __all_sync(whole_warp, is_inside); number += 32) {
      const uint32_t at = number < slice_count ? places[number].x - first : warp_tile;
      is_inside = at < warp_tile;
      if (is_inside) atomicOr(&marks[at / 32], 1U << at % 32);
    }
    __syncwarp();
  }
};

}  // namespace dop

#endif
