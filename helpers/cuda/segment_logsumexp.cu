#include "helpers/segment_logsumexp.h"
#include "loops/cuda/reduce/softmax.cuh"

using namespace dop;

dop_status dop_cuda_segment_logsumexp_prepare(dop_node *node,
                                              const dop_segment_logsumexp_args *args,
                                              dop_error *error) {
  auto *bags = make_state<bag_plan>(node, error);
  return bags ? plan_softmax(node, *bags, *args, error) : DOP_ERROR_MEMORY;
}

dop_status dop_cuda_segment_logsumexp(const dop_launch *launch, dop_error *error) {
  const auto &bags = state_of<bag_plan>(launch);
  DOP_TRY(bags.list_and_check(launch, error));
  return softmax_bags(launch, bags, bags.operands_in(launch), DOP_LOGSUMEXP, error);
}
