// Adds a stretch of terms to a sum at once, with the bits that adding them in turn would give.
//
// While a sum keeps its sign and exponent, each addition rounds to the same grid. So a term moves
// it by a number of steps which depends on the sum only through its last bit, as a tie goes to
// even. Two trial sums, one even and one odd, thus tell what a stretch does to every such sum that
// it leaves on that grid throughout, and need not wait for the stretches before it.
#ifndef DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH
#define DOP_LOOPS_CUDA_REDUCE_SHORTCUT_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

template <class Total>
struct shortcut {
  using bits = unit<sizeof(Total)>;
  static constexpr int64_t grid_steps = int64_t{1} << (sizeof(Total) == 8 ? 52 : 23);

  bits grid;  // the sign and exponent of the sums that it serves
  // Steps away from zero: at the stretch's end, and bounds on those along the way.
  int64_t from_even;
  int64_t from_odd;
  int64_t lowest;
  int64_t highest;

  // Calls each_term(add), which calls add(term) for each in order.
  template <class EachTerm>
  static __device__ shortcut near(Total likely_sum, EachTerm each_term) {
    const bits grid = as<bits>(likely_sum) & ~static_cast<bits>(grid_steps - 1);
    const bits middle = grid + grid_steps / 2;
    Total even = as<Total>(middle);
    Total odd = as<Total>(bits{middle + 1});
    bits low = middle;
    bits high = middle;
    bits opposed = 0;
    each_term([&](Total term) {
      even += term;
      odd += term;
      low = min(low, min(as<bits>(even), as<bits>(odd) - 1));
      high = max(high, max(as<bits>(even), as<bits>(odd) - 1));
      opposed |= (as<bits>(term) ^ grid) >> (8 * sizeof(bits) - 1);
    });
    // The trials for an infinite sum are NaNs, which no term moves.
    const bool stayed = even == even && low > grid && high - grid < grid_steps - 1;
    if (!stayed) return {grid, 0, 0, -grid_steps, grid_steps};
    const auto steps_to = [&](bits sum) {
      return static_cast<int64_t>(sum - grid) - grid_steps / 2;
    };
    // Just short of the grid there is a finer one, which a term of the other sign could round to.
    return {grid, steps_to(as<bits>(even)), steps_to(as<bits>(odd) - 1), steps_to(low - opposed),
            steps_to(high)};
  }

  __device__ int64_t steps_from(int64_t place) const { return place & 1 ? from_odd : from_even; }

  __device__ shortcut then(const shortcut &next) const {
    return {grid, from_even + next.steps_from(from_even), from_odd + next.steps_from(from_odd + 1),
            min(lowest, min(from_even, from_odd) + next.lowest),
            max(highest, max(from_even, from_odd) + next.highest)};
  }

  // Leaves the sum as it is, and returns false, if it is off the grid or might leave it.
  __device__ bool add_to(Total &sum) const {
    const bits before = as<bits>(sum);
    const int64_t place = before & (grid_steps - 1);
    if (before - place != grid || place + lowest < 0 || place + highest >= grid_steps) return false;
    sum = as<Total>(static_cast<bits>(before + steps_from(place)));
    return true;
  }

 private:
  template <class To, class From>
  static __device__ To as(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
  }
};

}  // namespace dop

#endif
