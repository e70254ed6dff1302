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
    bool of_bools;
  };
  shape lanes;
  int width;
  grid size;

  dop_status plan(const dop_cuda_request &request, const dop_pattern &fill,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  dop_status read(const dop_launch *launch, dop_error *error) const;
  dop_status fill(const dop_launch *launch, const uint32_t *guard, dop_error *error) const;

 private:
  shape bound_to(const dop_launch *launch) const;
};

}  // namespace dop

#endif
