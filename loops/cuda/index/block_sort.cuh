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

#include "loops/cuda/common/block_sums.cuh"

namespace dop {

struct block_sort {
  static constexpr int batch = 4;

  uint32_t *counters;  // in shared memory, aligned for vectors
  int counter_bits;    // there are 2^counter_bits, enough for one warp's digits at least

  // Sorts item_at(0) to item_at(count - 1) into `sorted`, and drops those whose digit has more
  // bits. Thread d is told where digit d went. It begins and ends at a barrier.
  template <class Item, class ItemAt, class DigitOf>
  __device__ stretch pass(uint32_t count, ItemAt item_at, DigitOf digit_of, int bits,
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
      for (int i = 0; i < batch; i++) item[i] = item_at(min(first + 32 * i, own.end - 1));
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
    const stretch of_digit = turn_counts_into_places(digits, digits << warp_bits);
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
    return of_digit;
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
          count, [from](uint32_t i) { return from[i]; },
          [&](Item item) { return key_of(item) >> shift & ((1U << bits) - 1); }, bits, spare);
      items = spare;
      spare = from;
    }
  }

 private:
  __device__ stretch turn_counts_into_places(uint32_t digits, uint32_t used) const {
    const uint32_t end = threadIdx.x < digits ? used : 0;
    uint32_t count = 0;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < end; i += digits) count += counters[i];
    uint32_t total = 0;
    const uint32_t begin = sum_of_earlier_threads(count, total);
    uint32_t place = begin;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < end; i += digits) {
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
    for (int i = 0; i < batch; i++) peers[i] = __ballot_sync(whole_warp, digit[i] >> bits == 0);
#pragma unroll
    for (int bit = 0; bit < DOP_CUDA_DIGIT_BITS; bit++) {
      if (bit >= bits) break;
#pragma unroll
      for (int i = 0; i < batch; i++) {
        // The compiler would select between two masks, which takes half as long again.
        asm volatile(
            "{ .reg .pred set; .reg .b32 votes;"
            "  and.b32 votes, %1, %2; setp.ne.u32 set, votes, 0;"
            "  vote.sync.ballot.b32 votes, set, 0xffffffff;"
            "  @!set not.b32 votes, votes; and.b32 %0, %0, votes; }"
            : "+r"(peers[i])
            : "r"(digit[i]), "r"(1U << bit));
      }
    }
  }
};

// Lists where each segment of equal keys begins, and then `count`. Returns how many there are, at a
// barrier.
template <class Place, class KeyAt>
__device__ uint32_t find_segments(uint32_t count, KeyAt key_at, Place *firsts) {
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
      if (begins >> i & 1)
        firsts[next + count_earlier_threads(votes)] = static_cast<Place>(first + 32 * i);
      next += __popc(votes);
    }
  }
  if (threadIdx.x == 0) firsts[total] = static_cast<Place>(count);
  __syncthreads();
  return total;
}

}  // namespace dop

#endif
