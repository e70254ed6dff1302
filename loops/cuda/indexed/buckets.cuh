// For writes of single elements. A bucket is a set of destinations that fits in shared memory, with
// its entries in order: some whole lanes, or the keys of one owner after a stable partition. The
// files of buckets/ are the methods by which duplicates keep that order.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_CUH

#include "loops/cuda/index/group.cuh"
#include "loops/reduction.h"

namespace dop {

struct bucket_shape {
  dop_reduction reduction;
  dop_bucket_method method;
  bool of_lanes;
  uint32_t keys;     // in each bucket; some may be past the last
  uint32_t entries;  // in each bucket of lanes but the last
  divisor<uint32_t> buckets;
  uint64_t key_count;
  uint32_t entry_count;
  space<narrow, 3> row;  // each of its elements has its own blocks
};

struct bucket_fold {
  bucket_shape shape;
  int width;
  grid size;
  reserved<uint16_t> lane_keys;
  grouping partition;

  dop_status plan(dop_node *node, const dop_cuda_request &request, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  dop_status run(const dop_launch *launch, const keying &keyed, control *head,
                 dop_error *error) const;
};

}  // namespace dop

#endif
