// A block's stable radix sort of any number of items, in shared or in global memory. CUB's block
// sort holds a fixed number in registers, and takes as long for a few as for that many.
//
// In a pass, each warp counts the digits of its own stretch of the items. With two warps:
//
//   items    b a b | a a b
//   counts   a: 1 2   b: 2 1        a column for each warp
//   places   a: 0 1   b: 3 5        their running sum, digit by digit
//
// Each warp then goes through its stretch again, and puts each item in its digit's next place.
#ifndef DOP_LOOPS_CUDA_INDEX_BLOCK_SORT_CUH
#define DOP_LOOPS_CUDA_INDEX_BLOCK_SORT_CUH

#include "loops/cuda/common/space.cuh"
// After ours, which names its namespace.
#include <cub/block/block_scan.cuh>

namespace dop {

// Called by a whole block, with a barrier between one call and the next.
template <int Threads>
__device__ uint32_t sum_of_earlier_threads(uint32_t own, uint32_t &total) {
  using scan =
      dop_private::cub::BlockScan<uint32_t, Threads, dop_private::cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename scan::TempStorage storage;
  uint32_t earlier = 0;
  scan(storage).ExclusiveSum(own, earlier, total);
  return earlier;
}

__device__ inline uint32_t count_earlier_threads(unsigned votes) {
  return __popc(votes & ((1U << threadIdx.x % 32) - 1));
}

struct stretch {
  uint32_t begin;
  uint32_t end;
};

// This warp's share of `count` items, when so many warps have one.
__device__ inline stretch stretch_of_warp(uint32_t count, uint32_t warps) {
  const uint32_t length = ((count + 31) / 32 + warps - 1) / warps * 32;
  const uint32_t begin = min(threadIdx.x / 32 * length, count);
  return {begin, min(begin + length, count)};
}

template <int Threads>
struct block_sort {
  static_assert(1 << DOP_CUDA_DIGIT_BITS <= Threads);
  static constexpr int batch = 4;
  static constexpr uint32_t dropped = ~0U;

  uint32_t *counters;  // in shared memory, for one warp's digits at least
  uint32_t counter_count;

  // Sorts item_at(0) to item_at(count - 1) into `sorted`, but for those whose digit is `dropped`.
  // Thread d is told where digit d went. It begins and ends at a barrier.
  template <class Item, class ItemAt, class DigitOf>
  __device__ stretch pass(uint32_t count, ItemAt item_at, DigitOf digit_of, int bits,
                          Item *sorted) const {
    const uint32_t warps = min(min(Threads / 32, counter_count >> bits), count / 64 + 1);
    const stretch own = stretch_of_warp(count, warps);
    uint32_t *next_place = counters + (threadIdx.x / 32 << bits);
    Item item[batch];
    uint32_t digit[batch];
    const auto fetch = [&](uint32_t first) {
      first += threadIdx.x % 32;
#pragma unroll
      for (int i = 0; i < batch; i++) item[i] = item_at(min(first + 32 * i, own.end - 1));
#pragma unroll
      for (int i = 0; i < batch; i++)
        digit[i] = first + 32 * i < own.end ? digit_of(item[i]) : dropped;
    };

    __syncthreads();
    for (uint32_t i = threadIdx.x; i < warps << bits; i += Threads) counters[i] = 0;
    __syncthreads();
    for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
      fetch(first);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (digit[i] != dropped) atomicAdd(&next_place[digit[i]], 1);
      }
    }
    __syncthreads();
    const stretch of_digit = turn_counts_into_places(warps, bits);
    __syncthreads();
    for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
      fetch(first);
      unsigned peers[batch];
      find_peers(digit, bits, peers);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const bool kept = digit[i] != dropped;
        const uint32_t rank = count_earlier_threads(peers[i]);
        const uint32_t place = kept ? next_place[digit[i]] + rank : 0;
        __syncwarp();
        if (kept && rank == 0) next_place[digit[i]] = place + __popc(peers[i]);
        __syncwarp();
        if (kept) sorted[place] = item[i];
      }
    }
    __syncthreads();
    return of_digit;
  }

  // Sorts `items` on the low bits of their keys. The two arrays may change places.
  template <class Item, class KeyOf>
  __device__ void sort(uint32_t count, KeyOf key_of, int key_bits, Item *&items,
                       Item *&spare) const {
    const int passes = (key_bits + DOP_CUDA_DIGIT_BITS - 1) / DOP_CUDA_DIGIT_BITS;
#pragma unroll 1
    for (int shift = 0, left = passes; left > 0; left--) {
      const int bits = (key_bits - shift + left - 1) / left;
      Item *from = items;
      pass(
          count, [from](uint32_t i) { return from[i]; },
          [&](Item item) { return key_of(item) >> shift & ((1U << bits) - 1); }, bits, spare);
      items = spare;
      spare = from;
      shift += bits;
    }
  }

 private:
  __device__ stretch turn_counts_into_places(uint32_t warps, int bits) const {
    const uint32_t end = threadIdx.x >> bits ? 0 : warps << bits;
    uint32_t count = 0;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < end; i += 1 << bits) count += counters[i];
    uint32_t total = 0;
    const uint32_t begin = sum_of_earlier_threads<Threads>(count, total);
    uint32_t place = begin;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < end; i += 1 << bits) {
      const uint32_t of_warp = counters[i];
      counters[i] = place;
      place += of_warp;
    }
    return {begin, place};
  }

  // The threads with the same digit, by a vote on each bit.
  static __device__ void find_peers(const uint32_t (&digit)[batch], int bits,
                                    unsigned (&peers)[batch]) {
#pragma unroll
    for (int i = 0; i < batch; i++) peers[i] = __ballot_sync(whole_warp, digit[i] != dropped);
#pragma unroll 1
    for (uint32_t bit = 1; bit >> bits == 0; bit *= 2) {
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const unsigned votes = __ballot_sync(whole_warp, digit[i] & bit);
        peers[i] &= digit[i] & bit ? votes : ~votes;
      }
    }
  }
};

}  // namespace dop

#endif
