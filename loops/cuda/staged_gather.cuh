// A read whose lanes are contiguous: each is copied to shared memory, and picked from there.
#ifndef DOP_LOOPS_CUDA_STAGED_GATHER_CUH
#define DOP_LOOPS_CUDA_STAGED_GATHER_CUH

#include "loops/cuda/entries.cuh"

namespace dop {

struct staged_gather {
  struct shape {
    entry_reader<narrow> entries;  // lane by lane
    uint32_t steps;
    uint32_t slots;
    dop_pattern fill;
  };
  shape lanes;
  int width;

  // Sets *planned to whether the layout suits.
  dop_status plan(const dop_indexing &indexing, const dop_pattern &fill, const gpu_limits &limits,
                  bool *planned, dop_error *error);
  dop_status run(const dop_launch *launch, dop_error *error) const;
};

}  // namespace dop

#endif
