// The lane walk, for writes of single elements. A bucket is a set of destinations that fits in
// shared memory, with its entries in order: some whole lanes, or a part of a stable partition.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_CUH

#include "loops/cuda/index/group.cuh"
#include "loops/reduction.h"

namespace dop {

struct bucket_shape {
  dop_reduction reduction;
  uint32_t keys;     // in each bucket; some may be past the last
  uint32_t entries;  // in each but the last; 0 for a partition
  uint32_t most_rounds;
  divisor<uint32_t> buckets;
  uint64_t key_count;
  uint32_t entry_count;
  space<narrow, 3> row;  // each of its elements has its own blocks
};

struct bucket_fold {
  bucket_shape shape;
  int width;
  bool assigning;
  grid size;
  reserved<control> head;
  reserved<uint16_t> lane_keys;
  grouping partition;

  // Each sets *planned to whether the layout suits. A null reduction assigns.
  dop_status plan_lanes(dop_node *node, const dop_indexing &indexing, const keying &keyed,
                        const dop_reduction *reduction, const gpu_limits &limits, bool *planned,
                        dop_error *error);
  dop_status plan_partition(dop_node *node, const dop_indexing &indexing, const keying &keyed,
                            const dop_reduction &reduction, const gpu_limits &limits, bool *planned,
                            dop_error *error);
  dop_status run(const dop_launch *launch, const keying &keyed, dop_error *error) const;

 private:
  void start_plan(const dop_indexing &indexing, const keying &keyed,
                  const dop_reduction *reduction);
  size_t shared_bytes(int64_t keys, int threads) const;
  dop_status finish_plan(const dop_indexing &indexing, int64_t keys, const gpu_limits &limits,
                         dop_error *error);
};

}  // namespace dop

#endif
