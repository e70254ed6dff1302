// Adds a stretch of terms to a sum at once, with the bits that adding them in turn would give.
//
// The stretch is first tried on a window of neighbouring floats, near where the sum will be. Let
// another sum differ from a trial by whole windows. If the two have the same sign and exponent at
// every term, and a window is an even number of their ulps, each addition rounds both alike, ties
// too. So they end as far apart as they began.
#ifndef DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH
#define DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

template <class Total>
__device__ unit<sizeof(Total)> bits_of(Total value) {
  unit<sizeof(Total)> bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <class Total, uint32_t Trials>
struct shortcut {
  using bits = unit<sizeof(Total)>;

  Total window;  // its first trial's start
  Total leeway;  // another window must begin less far from that
  Total ends[Trials];

  static __device__ Total trial_near(Total sum, uint32_t number) {
    return from_bits((bits_of(sum) & ~bits{Trials - 1}) + number);
  }

  // Follows the first trial. Sizes are kept as a float's top 32 bits, less the sign.
  struct watch {
    uint32_t nearest = UINT32_MAX;  // that it came to a power of two
    uint32_t largest = 0;

    __device__ void see(Total sum) {
      const Total power = from_bits((bits_of(sum) + one_exponent / 2) & ~(one_exponent - 1));
      nearest = min(nearest, size_of(sum - power));
      largest = max(largest, size_of(sum));
    }

    __device__ Total leeway(Total window) const {
      const uint32_t highest = exponent_of(largest);
      const bool rounds_alike = highest - exponent_of(size_of(window)) < dop_bits_for(Trials);
      const bool may_overflow = highest >= exponent_of(UINT32_MAX) - 1;
      if (!rounds_alike || may_overflow) return 0;
      // The other trials stay within a window of the first, as rounding keeps their order.
      const Total width = fabs(trial_near(window, Trials) - window);
      return from_bits(bits{nearest / 2} << low_bits) - width;
    }
  };

  // Returns false, and leaves the sum wrong, if the trials do not tell.
  __device__ bool add_to(Total &sum) const {
    const Total end = ends[bits_of(sum) % Trials];
    const Total own_window = trial_near(sum, 0);
    const Total shift = own_window - window;
    const bool was_tried = bits_of(own_window) == bits_of(window);
    sum = was_tried ? end : end + shift;
    return was_tried | (fabs(shift) < leeway);
  }

 private:
  static constexpr int fraction_bits = sizeof(Total) == 8 ? 52 : 23;
  static constexpr int low_bits = 8 * sizeof(Total) - 32;
  static constexpr bits one_exponent = bits{1} << fraction_bits;

  static __device__ Total from_bits(bits given) {
    Total value;
    memcpy(&value, &given, sizeof value);
    return value;
  }
  static __device__ uint32_t size_of(Total value) {
    return static_cast<uint32_t>(bits_of(value) >> low_bits) * 2;
  }
  static __device__ uint32_t exponent_of(uint32_t size) {
    return size >> (fraction_bits - low_bits + 1);
  }
};

}  // namespace dop

#endif
