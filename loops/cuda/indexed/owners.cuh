// A small write in one launch. A block owns the keys that hash to it, and a strip of their rows.
//
// Every block reads the whole index, so each knows by itself whether there is a bad entry. It keeps
// its own entries, sorts them by key in shared memory, and then moves or folds each segment.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH

#include "loops/cuda/index/key_hash.cuh"
#include "loops/cuda/index/keys.cuh"

namespace dop {

struct owner_shape {
  alignas(16) dop_pattern fill;
  dop_cuda_access access;
  dop_reduction reduction;
  dop_owner_sizes sizes;
  key_hash hash;
  uint32_t counter_count;
  uint32_t row_bytes;
  divisor<uint32_t> strips;
  divisor<uint32_t> run_bytes;
  space<narrow, 3> runs;  // of a row
};

struct owned_write {
  owner_shape shape;
  alignment strides;
  grid size;

  dop_status plan(const dop_cuda_request &request, const dop_pattern &fill, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  // It sets the guard, or clears it.
  dop_status run(const dop_launch *launch, const keying &keyed, uint32_t *guard,
                 dop_error *error) const;
};

}  // namespace dop

#endif
