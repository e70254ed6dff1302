// Reads and writes that go straight from each entry to its slot, in no order.
#ifndef DOP_LOOPS_CUDA_INDEXED_DIRECT_CUH
#define DOP_LOOPS_CUDA_INDEXED_DIRECT_CUH

#include "loops/cuda/index/resolve.cuh"
#include "loops/cuda/indexed/move.cuh"

namespace dop {

// Entries together with where their slots are.
template <class Form>
struct slot_reader {
  entry_reader<Form> entries;
  space<Form, 1> slots;

  static slot_reader of(const dop_dims &dims, const dop_indexing &indexing) {
    return {entry_reader<Form>::of(dims, indexing.rule), space<Form, 1>::of(indexing.slots)};
  }
};

struct slot_plan : either_form<slot_reader> {
  void plan(const dop_dims &dims, const dop_indexing &indexing) {
    either_form::plan(
        dop_fits_narrow(&dims) && dop_fits_narrow(&indexing.slots) && indexing.rule.depth == 1,
        dims, indexing);
  }
};

// Lanes, walk and what is left of the row, in the order that suits memory.
dop_dims all_dims(const dop_indexing &indexing, const dop_dims &row, dop_cuda_access access);

// `run` checks as it goes, and does nothing if it is given a guard that is set.
struct direct_move {
  struct part {
    slot_plan slots;
    dop_dim origin;  // its strides are the offsets of the first item
  };
  dop_cuda_access access;
  move_plan moves;
  int part_count;  // whole strips and the rest, or else everything
  bool in_strips;
  part parts[2];

  void plan(const dop_indexing &indexing, dop_cuda_access, const dop_pattern &fill,
            const dop_gpu_limits &);
  dop_status run(const dop_launch *launch, const uint32_t *guard, dop_error *error) const;
};

}  // namespace dop

#endif
