// The softmax, its log or the logsumexp of each column of each bag.
#ifndef DOP_LOOPS_CUDA_REDUCE_SOFTMAX_CUH
#define DOP_LOOPS_CUDA_REDUCE_SOFTMAX_CUH

#include "loops/cuda/reduce/bags.cuh"
#include "loops/softmax.h"

namespace dop {

dop_status plan_softmax(dop_node *node, bag_plan &, const dop_bagging &, dop_error *error);
// After the bags are listed.
dop_status softmax_bags(const dop_launch *launch, const bag_plan &, const fold_operands &,
                        dop_softmax_kind, dop_error *error);

}  // namespace dop

#endif
