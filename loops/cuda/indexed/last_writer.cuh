// Assignment where the last duplicate wins. Each entry claims its destination's cell with its
// number, the highest stays, and only those rows move. The cells are a table of all destinations,
// or a hash table if that would be mostly empty.
#ifndef DOP_LOOPS_CUDA_INDEXED_LAST_WRITER_CUH
#define DOP_LOOPS_CUDA_INDEXED_LAST_WRITER_CUH

#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/indexed/move.cuh"

namespace dop {

struct last_writer {
  int64_t cells;
  int64_t passes;
  bool hashed;
  reserved<control> head;
  reserved<uint32_t> winners;
  reserved<unsigned long long> owners;
  space<wide, 3> places;  // cells, in the INDEX place, and what of the row is not contiguous
  move_plan moves;

  void plan(dop_node *node, const dop_indexing &indexing, const keying &keyed, const gpu_limits &);
  dop_status run(const dop_launch *launch, const keying &keyed, dop_error *error) const;
};

}  // namespace dop

#endif
