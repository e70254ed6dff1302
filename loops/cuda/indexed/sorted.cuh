// An ordered reduce: the entries are grouped by destination, and each segment is folded.
#ifndef DOP_LOOPS_CUDA_INDEXED_SORTED_CUH
#define DOP_LOOPS_CUDA_INDEXED_SORTED_CUH

#include "loops/cuda/index/chunks.cuh"
#include "loops/cuda/reduce/segments.cuh"

namespace dop {

struct sorted_fold {
  bool in_chunks;
  union {
    chunk_grouping chunks;
    grouping groups;
  };
  reserved<uint32_t> grouped;  // in chunks
  segment_fold fold;

  dop_status plan(dop_node *node, const dop_cuda_request &request, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  dop_status run(const dop_launch *launch, const keying &keyed, control *head,
                 dop_error *error) const;
};

}  // namespace dop

#endif
