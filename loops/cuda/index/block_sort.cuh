// A block's stable radix sort of any number of items, in shared or in global memory. CUB's block
// sort holds a fixed number in registers, and takes as long for a few as for that many.
//
// A pass goes as in ranks.cuh, but reads the items twice: each warp counts the digits of its own
// stretch, and then puts each item in its digit's next place.
#ifndef DOP_LOOPS_CUDA_INDEX_BLOCK_SORT_CUH
#define DOP_LOOPS_CUDA_INDEX_BLOCK_SORT_CUH

#include "loops/cuda/index/ranks.cuh"

namespace dop {

struct block_sort {
  static constexpr int batch = 4;

  uint32_t *counters;  // in shared memory, aligned for vectors
  int counter_bits;    // there are 2^counter_bits, enough for one warp's digits at least

  // It begins and ends at a barrier.
  template <class Item, class DigitOf>
  __device__ void pass(uint32_t count, const Item *items, DigitOf digit_of, int bits,
                       Item *sorted) const {
    const int warp_bits =
        min(min(thread_bits() - 5, counter_bits - bits), 32 - __clz((count - 1) / (32 * batch)));
    const stretch own = stretch_of_warp(count, warp_bits);
    const uint32_t digits = 1U << bits;
    uint32_t *next_place = counters + threadIdx.x / 32 * digits;
    Item item[batch];
    uint32_t digit[batch];
    const auto fetch = [&](uint32_t first) {
      first += threadIdx.x % 32;
#pragma unroll
      for (int i = 0; i < batch; i++) item[i] = items[min(first + 32 * i, own.end - 1)];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        digit[i] = digit_of(item[i]) | (first + 32 * i < own.end ? 0 : digits);
      }
    };

    __syncthreads();
#pragma unroll 1
    for (uint32_t i = 4 * threadIdx.x; i < digits << warp_bits; i += 4 * blockDim.x) {
      *reinterpret_cast<uint4 *>(counters + i) = {};
    }
    __syncthreads();
#pragma unroll 1
    for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
      fetch(first);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (digit[i] < digits) atomicAdd(&next_place[digit[i]], 1);
      }
    }
    __syncthreads();
    turn_counts_into_places(digits, digits << warp_bits);
    __syncthreads();
#pragma unroll 1
    for (uint32_t first = own.begin; first < own.end; first += 32 * batch) {
      fetch(first);
      unsigned peers[batch];
      find_peers(digit, bits, peers);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const bool kept = digit[i] < digits;
        uint32_t *next = next_place + (digit[i] & (digits - 1));
        const uint32_t place = *next + count_earlier_threads(peers[i]);
        __syncwarp();
        if (kept && peers[i] >> threadIdx.x % 32 == 1) *next = place + 1;
        if (kept) sorted[place] = item[i];
        __syncwarp();
      }
    }
    __syncthreads();
  }

  // Sorts `items` on the low bits of their keys. The two arrays may change places.
  template <class Item, class KeyOf>
  __device__ void sort(uint32_t count, KeyOf key_of, int key_bits, Item *&items,
                       Item *&spare) const {
    const int most_bits = min(thread_bits(), DOP_CUDA_DIGIT_BITS);
    int passes = 0;
    while (passes * most_bits < key_bits) passes++;
    int bits = most_bits;
    while ((bits - 1) * passes >= key_bits && bits > 1) bits--;
#pragma unroll 1
    for (int shift = 0; shift < key_bits; shift += bits) {
      Item *from = items;
      bits = min(bits, key_bits - shift);
      pass(
          count, from, [&](Item item) { return key_of(item) >> shift & ((1U << bits) - 1); }, bits,
          spare);
      items = spare;
      spare = from;
    }
  }

 private:
  __device__ void turn_counts_into_places(uint32_t digits, uint32_t used) const {
    const uint32_t end = threadIdx.x < digits ? used : 0;
    uint32_t count = 0;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < end; i += digits) count += counters[i];
    uint32_t total = 0;
    uint32_t place = sum_of_earlier_threads(count, total);
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < end; i += digits) {
      const uint32_t of_warp = counters[i];
      counters[i] = place;
      place += of_warp;
    }
  }
};

// Lists where each segment of equal keys begins, and then `count`. Returns how many there are, at a
// barrier.
template <class KeyAt>
__device__ uint32_t find_segments(uint32_t count, KeyAt key_at, uint32_t *firsts) {
  const stretch own = stretch_of_warp(count, thread_bits() - 5);
  constexpr int batch = 4;
  // A bit for each of this thread's items from `first`, 32 apart, that begins a segment.
  const auto beginnings = [&](uint32_t first) {
    unsigned begins = 0;
#pragma unroll
    for (int i = 0; i < batch; i++, first += 32) {
      const uint32_t at = min(first, count - 1);
      begins |= ((first < own.end) & ((at == 0) | (key_at(at - (at > 0)) != key_at(at)))) << i;
    }
    return begins;
  };
  const uint32_t own_first = own.begin + threadIdx.x % 32;
  unsigned begins = own.begin < own.end ? beginnings(own_first) : 0;
  uint32_t found = __popc(begins);
#pragma unroll 1
  for (uint32_t first = own_first + 32 * batch; first < own.end; first += 32 * batch) {
    found += __popc(beginnings(first));
  }
  const uint32_t in_warp = sum_of_warp(found);
  uint32_t total = 0;
  uint32_t next = sum_of_earlier_warps(in_warp, total);
  const uint32_t end = next + in_warp;
#pragma unroll 1
  for (uint32_t first = own_first; next < end; first += 32 * batch) {
    if (first != own_first) begins = beginnings(first);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const unsigned votes = __ballot_sync(whole_warp, begins >> i & 1);
      if (begins >> i & 1) firsts[next + count_earlier_threads(votes)] = first + 32 * i;
      next += __popc(votes);
    }
  }
  if (threadIdx.x == 0) firsts[total] = count;
  __syncthreads();
  return total;
}

}  // namespace dop

#endif
