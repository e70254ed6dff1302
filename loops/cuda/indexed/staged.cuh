// Many contiguous lanes, a block each, with the random access moved to shared memory. A read copies
// its lane there and picks from it. A fill marks slots there, then sweeps the lane in order.
#ifndef DOP_LOOPS_CUDA_INDEXED_STAGED_CUH
#define DOP_LOOPS_CUDA_INDEXED_STAGED_CUH

#include "loops/cuda/index/resolve.cuh"

namespace dop {

struct staged_lanes {
  struct shape {
    entry_reader<narrow> entries;  // lane by lane
    uint32_t steps;
    uint32_t slots;
    dop_pattern fill;
  };
  shape lanes;
  int width;

  // These tell whether the layout suits.
  dop_status plan_read(const dop_indexing &indexing, const dop_pattern &fill,
                       const gpu_limits &limits, bool *planned, dop_error *error);
  bool plan_fill(const dop_indexing &indexing, const dop_pattern &value);

  dop_status read(const dop_launch *launch, dop_error *error) const;
  dop_status fill(const dop_launch *launch, const uint32_t *guard, dop_error *error) const;

 private:
  bool plan(const dop_indexing &indexing, const dop_pattern &pattern, int walked,
            int64_t bytes_per_step);
  shape bound_to(const dop_launch *launch) const;
};

}  // namespace dop

#endif
