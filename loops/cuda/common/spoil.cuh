// A GPU reports a bad index after the call has returned, so what the call leaves must not pass for
// a result. A spoiled element has all its bits set: NaN in every float type, and -1 as an index.
#ifndef DOP_LOOPS_CUDA_COMMON_SPOIL_CUH
#define DOP_LOOPS_CUDA_COMMON_SPOIL_CUH

#include "loops/copying.h"
#include "loops/cuda/common/space.cuh"

namespace dop {

// A bool has no value to spare, and becomes false.
template <class Unit>
__device__ Unit spoiled_unit(bool of_bools) {
  Unit spoiled;
  memset(&spoiled, of_bools ? 0 : 0xff, sizeof spoiled);
  return spoiled;
}

// Spoils all of an output, if a guard is set.
struct spoiler {
  space<wide, 1> units;
  int unit_bytes;
  bool of_bools;
  int64_t blocks;

  void plan(dop_dims runs, int64_t run_bytes, dop_dtype, const dop_gpu_limits &limits);
  void plan(const dop_copying &whole, const dop_gpu_limits &limits);
  dop_status run(const dop_launch *launch, const uint32_t *guard, dop_error *error) const;
};

}  // namespace dop

#endif
