// The folds whose order does not matter, for bags that are cut into pieces.
#ifndef DOP_LOOPS_CUDA_REDUCE_ORDER_FREE_CUH
#define DOP_LOOPS_CUDA_REDUCE_ORDER_FREE_CUH

#include "loops/cuda/reduce/bags.cuh"

namespace dop {

// After the plan. It leaves the bags whole if its reduction has an order.
void plan_order_free_pieces(dop_node *node, bag_plan &);
dop_status fold_pieces(const dop_launch *launch, const bag_plan &, const fold_operands &,
                       dop_error *error);

}  // namespace dop

#endif
