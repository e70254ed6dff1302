// An invertible hash, which gives each key a bucket, its owner, and a number within that.
//
// A key is read as [high | middle | neighbour], with owner_bits in the middle. Its hash is
// [middle + scramble(high) | high | neighbour]. So neither neighbouring nor evenly spaced keys
// crowd one owner, keys that share a sector stay together, and subtracting the scramble undoes it.
#ifndef DOP_LOOPS_CUDA_INDEX_KEY_HASH_CUH
#define DOP_LOOPS_CUDA_INDEX_KEY_HASH_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

struct key_hash : dop_key_split {
  static __device__ uint32_t lowest(uint32_t number, int bits) {
    return number & ((1U << bits) - 1);
  }
  __device__ uint32_t scramble(uint32_t number) const {
    return __umulhi(number * 0x9e3779b1U, 1U << owner_bits);
  }

  __device__ uint32_t owner_of(uint32_t key) const {
    const uint32_t above = key >> neighbour_bits;
    return lowest(above + scramble(above >> owner_bits), owner_bits);
  }
  __device__ uint32_t low_of(uint32_t key) const {
    return key >> neighbour_bits >> owner_bits << neighbour_bits | lowest(key, neighbour_bits);
  }
  __device__ uint32_t of(uint32_t key) const { return owner_of(key) << low_bits | low_of(key); }

  __device__ uint32_t key_at(uint32_t owner, uint32_t low) const {
    const uint32_t high = low >> neighbour_bits;
    const uint32_t above = high << owner_bits | lowest(owner - scramble(high), owner_bits);
    return above << neighbour_bits | lowest(low, neighbour_bits);
  }
};

}  // namespace dop

#endif
