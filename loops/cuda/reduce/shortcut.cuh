// Adds a stretch of terms to an f64 sum at once, with the bits that adding them in turn would give.
//
// While a sum keeps its exponent, each addition rounds to the same grid. So a term that is not
// negative adds a number of steps which depends on the sum only through its last bit, as a tie goes
// to even. Two trial sums, one even and one odd, thus tell what a stretch does to every sum with
// their exponent, and need not wait for the stretches before it.
#ifndef DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH
#define DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH

#include "loops/casting.h"

namespace dop {

struct shortcut {
  static constexpr uint64_t steps_per_exponent = uint64_t{1} << 52;

  uint64_t least;  // the bits of the least sum that it serves
  uint64_t from_even;
  uint64_t from_odd;

  // Calls each_term(add), which calls add(term) for each in order.
  template <class EachTerm>
  static __device__ shortcut near(double likely_sum, EachTerm each_term) {
    const uint64_t least = dop_f64_bits(likely_sum) & ~(steps_per_exponent - 1);
    double even = dop_f64_from_bits(least);
    double odd = dop_f64_from_bits(least + 1);
    each_term([&](double term) {
      even += term;
      odd += term;
    });
    // Bounded, so that thousands can be joined.
    return {least, min(dop_f64_bits(even) - least, steps_per_exponent),
            min(dop_f64_bits(odd) - least - 1, steps_per_exponent)};
  }

  __device__ uint64_t steps_from(uint64_t bits) const { return bits % 2 ? from_odd : from_even; }

  __device__ shortcut then(const shortcut &next) const {
    return {least, from_even + next.steps_from(from_even),
            from_odd + next.steps_from(from_odd + 1)};
  }

  // Leaves the sum as it is, and returns false, if it has another exponent or would get one.
  __device__ bool add_to(double &sum) const {
    const uint64_t before = dop_f64_bits(sum);
    const uint64_t after = before + steps_from(before);
    if (before < least || after >= least + steps_per_exponent) return false;
    sum = dop_f64_from_bits(after);
    return true;
  }
};

}  // namespace dop

#endif
