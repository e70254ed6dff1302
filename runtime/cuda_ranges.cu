// The ranges that Nsight shows. With no tool attached, NVTX costs a test of a pointer.
#include <nvtx3/nvToolsExt.h>

#include "runtime/cuda.h"

void dop_cuda_begin_range(const char *op) {
  constexpr size_t longest_name = 63;
  char label[sizeof "declops::" + longest_name] = "declops::";
  nvtxRangePushA(strncat(label, op, longest_name));
}

void dop_cuda_end_range(void) { nvtxRangePop(); }
