// A block's stable ranking of a tile of items, which it holds in registers, by their digits.
//
// Each warp ranks its own stretch of the tile, and counts its digits as it goes. With two warps:
//
//   digits   b a b | a a b
//   ranks    0 0 1 | 0 1 0
//   counts   a: 1 2   b: 2 1        a column for each warp
//   starts   a: 0 1   b: 3 5        their running sum, digit by digit
//
// An item's place is its rank past its warp's start for its digit.
#ifndef DOP_LOOPS_CUDA_INDEX_RANKS_CUH
#define DOP_LOOPS_CUDA_INDEX_RANKS_CUH

#include "loops/cuda/common/block_sums.cuh"

namespace dop {

constexpr int tile_batch = DOP_TILE_BATCH;
constexpr uint32_t warp_tile = 32 * tile_batch;

// Of this thread's item i in its tile.
__device__ inline uint32_t place_in_tile(int i) {
  return threadIdx.x / 32 * warp_tile + 32 * i + threadIdx.x % 32;
}

// The threads with the same digit, by a vote on each bit. A digit with more bits has no peers.
template <int Batch>
__device__ void find_peers(const uint32_t (&digit)[Batch], int bits, unsigned (&peers)[Batch]) {
#pragma unroll
  for (int i = 0; i < Batch; i++) peers[i] = __ballot_sync(whole_warp, digit[i] >> bits == 0);
#pragma unroll 1
  for (uint32_t bit = 1; bit >> bits == 0; bit *= 2) {
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      // The compiler would select between two masks, which takes half as long again.
      asm volatile(
          "{ .reg .pred set; .reg .b32 votes;"
          "  and.b32 votes, %1, %2; setp.ne.u32 set, votes, 0;"
          "  vote.sync.ballot.b32 votes, set, 0xffffffff;"
          "  @!set not.b32 votes, votes; and.b32 %0, %0, votes; }"
          : "+r"(peers[i])
          : "r"(digit[i]), "r"(bit));
    }
  }
}

// Two neighbouring digits share a word, and are summed as one number. Each half stays below 2^16.
struct digit_pair {
  uint32_t both;

  __device__ uint32_t even() const { return both & 0xffff; }
  __device__ uint32_t odd() const { return both >> 16; }
  // Where each begins, if these are counts and the even digit's items go from `begin`.
  __device__ digit_pair from(uint32_t begin) const { return {begin * 0x10001 + (both << 16)}; }
};

struct digit_ranks {
  uint16_t *counters;  // in shared memory, a row for each warp
  uint32_t digits;     // a multiple of 8, so that rows are whole vectors
  int bits;

  // These two are called by whole warps, with no barrier before them.
  __device__ void clear() const {
    __syncwarp();
#pragma unroll 1
    for (uint32_t i = threadIdx.x % 32; i < digits / 8; i += 32) {
      reinterpret_cast<uint4 *>(own_row())[i] = {};
    }
    __syncwarp();
  }

  // A digit with all its bits set is not counted.
  __device__ void rank(const uint32_t (&digit)[tile_batch], uint32_t (&ranks)[tile_batch]) const {
    unsigned peers[tile_batch];
    find_peers(digit, bits, peers);
#pragma unroll
    for (int i = 0; i < tile_batch; i++) {
      uint16_t *counter = counter_of(digit[i]);
      ranks[i] = *counter + count_earlier_threads(peers[i]);
      __syncwarp();
      if ((digit[i] < digits) & (peers[i] >> threadIdx.x % 32 == 1)) *counter = ranks[i] + 1;
      __syncwarp();
    }
  }

  // After a barrier, a thread takes each pair through these two.
  __device__ digit_pair count(uint32_t pair) const {
    const uint32_t *counter = reinterpret_cast<const uint32_t *>(counters) + pair;
    uint32_t sum = 0;
#pragma unroll 2
    for (uint32_t warp = 0; warp < blockDim.x / 32; warp += least_warps) {
#pragma unroll
      for (int i = 0; i < least_warps; i++, counter += digits / 2) sum += *counter;
    }
    return {sum};
  }

  // Returns where the two digits end.
  __device__ digit_pair start(uint32_t pair, digit_pair at) const {
    uint32_t *counter = reinterpret_cast<uint32_t *>(counters) + pair;
#pragma unroll 1
    for (uint32_t warp = 0; warp < blockDim.x / 32; warp += least_warps) {
      uint32_t of_warp[least_warps];
#pragma unroll
      for (int i = 0; i < least_warps; i++) of_warp[i] = counter[i * (digits / 2)];
#pragma unroll
      for (int i = 0; i < least_warps; i++, counter += digits / 2) {
        *counter = at.both;
        at.both += of_warp[i];
      }
    }
    return at;
  }

  // After another barrier, turns the ranks into places.
  __device__ void place(const uint32_t (&digit)[tile_batch], uint32_t (&ranks)[tile_batch]) const {
#pragma unroll
    for (int i = 0; i < tile_batch; i++) ranks[i] += *counter_of(digit[i]);
  }

 private:
  static constexpr int least_warps = DOP_OWNER_LEAST_THREADS / 32;

  __device__ uint16_t *own_row() const { return counters + threadIdx.x / 32 * digits; }
  // Any counter for an item that is not counted, as a branch would double the instructions.
  __device__ uint16_t *counter_of(uint32_t digit) const {
    return own_row() + min(digit, digits - 1);
  }
};

}  // namespace dop

#endif
