// A fill or an assignment that is so small that its time is that of one thread. Every block checks
// the whole index, while each thread's unit of a row is on its way.
#ifndef DOP_LOOPS_CUDA_INDEXED_FEW_CUH
#define DOP_LOOPS_CUDA_INDEXED_FEW_CUH

#include "loops/cuda/indexed/direct.cuh"

namespace dop {

struct few_writes {
  dop_pattern fill;
  bool assigns;
  int64_t run_bytes;
  alignment strides;  // and the run's length
  divisor<uint32_t> steps;
  slot_reader<narrow> reader;

  void plan(const dop_cuda_request &request, const dop_pattern &value);
  // It sets the guard, or clears it.
  dop_status run(const dop_launch *launch, uint32_t *guard, dop_error *error) const;
};

}  // namespace dop

#endif
