// Assignment where the last duplicate wins. Each entry claims its destination's cell with its
// number, the highest stays, and only those rows move. The cells are a table of all destinations,
// or a hash table if that would be mostly empty. Long lanes make their claims in shared memory.
#ifndef DOP_LOOPS_CUDA_INDEXED_LAST_WRITER_CUH
#define DOP_LOOPS_CUDA_INDEXED_LAST_WRITER_CUH

#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/indexed/move.cuh"

namespace dop {

struct last_writer {
  dop_claim_sizes sizes;
  hash_reader lane_keys;
  grid range_blocks;
  uint32_t steps;
  uint32_t slots;
  reserved<uint32_t> winners;
  reserved<unsigned long long> owners;
  space<wide, 3> places;  // cells, in the INDEX place, and what of the row is not contiguous
  move_plan moves;

  dop_status plan(dop_node *node, const dop_indexing &indexing, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  // The control begins the workspace, all of which may be cleared.
  dop_status run(const dop_launch *launch, const keying &keyed, control *head,
                 dop_error *error) const;

 private:
  dop_status claim(const dop_launch *launch, const keying &keyed, control *head,
                   dop_error *error) const;
  dop_status claim_in_shared(const dop_launch *launch, control *head, dop_error *error) const;
};

}  // namespace dop

#endif
