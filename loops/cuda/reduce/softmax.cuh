// The softmax, its log or the logsumexp of each column of each bag.
#ifndef DOP_LOOPS_CUDA_REDUCE_SOFTMAX_CUH
#define DOP_LOOPS_CUDA_REDUCE_SOFTMAX_CUH

#include "loops/cuda/reduce/bags.cuh"
#include "loops/softmax.h"

namespace dop {

// The bag of each row.
struct bag_ids {
  number_array ids;
  dop_index_mode mode;
};

// Where the bags are few, what each needs for its results is kept. The rows are then written in
// their own order, by threads that all have as much to do.
struct softmax_plan {
  bag_plan bags;
  dop_softmax_kind kind;
  bool writes_in_order;
  reserved<char> peaks;  // these two have one for each column of each bag
  reserved<double> factors;

  dop_status plan(dop_node *node, const dop_bagging &, dop_softmax_kind, dop_error *error);
  // After the bags are listed. A logsumexp needs no ids.
  dop_status run(const dop_launch *launch, const fold_operands &, const bag_ids &,
                 dop_error *error) const;
};

}  // namespace dop

#endif
