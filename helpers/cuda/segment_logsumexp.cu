#include "helpers/segment_logsumexp.h"
#include "loops/cuda/reduce/softmax.cuh"

using namespace dop;

dop_status dop_cuda_segment_logsumexp_prepare(dop_node *node,
                                              const dop_segment_logsumexp_args *args,
                                              dop_error *error) {
  auto *softmax = make_state<softmax_plan>(node, error);
  return softmax ? softmax->plan(node, *args, DOP_LOGSUMEXP, error) : DOP_ERROR_MEMORY;
}

dop_status dop_cuda_segment_logsumexp(const dop_launch *launch, dop_error *error) {
  const auto &softmax = state_of<softmax_plan>(launch);
  DOP_TRY(softmax.bags.list_and_check(launch, error));
  return softmax.run(launch, softmax.bags.operands_in(launch), {}, error);
}
