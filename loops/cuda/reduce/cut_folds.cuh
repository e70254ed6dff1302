// The folds of bags that are cut into pieces.
#ifndef DOP_LOOPS_CUDA_REDUCE_CUT_FOLDS_CUH
#define DOP_LOOPS_CUDA_REDUCE_CUT_FOLDS_CUH

#include "loops/cuda/reduce/bags.cuh"

namespace dop {

// After the plan. It leaves the bags whole for a product, and for a sum of floats that has weights
// or long rows.
void plan_cut_folds(dop_node *node, bag_plan &);
dop_status fold_pieces(const dop_launch *launch, const bag_plan &, const fold_operands &,
                       dop_error *error);

}  // namespace dop

#endif
