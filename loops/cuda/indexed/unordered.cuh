// A reduce by atomics, where the order of the terms cannot matter or need not be kept.
#ifndef DOP_LOOPS_CUDA_INDEXED_UNORDERED_CUH
#define DOP_LOOPS_CUDA_INDEXED_UNORDERED_CUH

#include "loops/cuda/indexed/direct.cuh"

namespace dop {

struct atomic_fold {
  slot_plan by_scalars;
  slot_plan by_vectors;
  alignment strides;  // below 16 if the rows do not come in vectors
  dop_reduction reduction;
  direct_move restart;  // without include_self, it first gives each named slot the identity

  void plan(const dop_indexing &indexing, const dop_reduction &, const dop_gpu_limits &);
  // It checks as it goes, and does nothing if it is given a guard that is set.
  dop_status run(const dop_launch *launch, const uint32_t *guard, dop_error *error) const;
};

}  // namespace dop

#endif
