// The bags that a caller's offsets and index describe: checking both, and listing the long ones.
#ifndef DOP_LOOPS_CUDA_REDUCE_BAGS_CUH
#define DOP_LOOPS_CUDA_REDUCE_BAGS_CUH

#include "loops/bagging.h"
#include "loops/cuda/reduce/segments.cuh"

namespace dop {

static_assert(int{DOP_BAG_X} == fold_values && int{DOP_BAG_OUT} == fold_table &&
              int{DOP_BAG_EXTRA} == fold_weights);

inline dop_dims line(const dop_dim &dim) {
  dop_dims dims;
  dop_dims_init(&dims);
  dop_dims_add(&dims, dim);
  return dims;
}

struct bag_plan {
  dop_bagging form;
  entry_plan index;
  reserved<control> head;
  segment_fold fold;

  // If the offsets are no input, or most bags are empty, the lists have room for the short bags
  // too.
  dop_status plan(dop_node *node, const dop_bagging &, const dop_reduction &, dop_dtype weights,
                  dop_error *error);
  // For loops that use only the fold's lists.
  dop_status plan(dop_node *node, const dop_bagging &, dop_error *error);
  // The terms of what is no input are null.
  fold_operands operands_in(const dop_launch *launch) const;
  // Begins a call: clears the control, checks the offsets and lists the bags.
  dop_status list(const dop_launch *launch, dop_error *error) const;
  // That, and then checks the indices that are in some bag.
  dop_status list_and_check(const dop_launch *launch, dop_error *error) const;
};

}  // namespace dop

#endif
