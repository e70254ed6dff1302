// The op's CUDA kernel. It only queues work, so a graph can capture it.
#include <algorithm>

#include "leaky_relu.h"

static __global__ void leaky_relu(leaky_relu_state state, const float *x, float *out) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < state.count; i += step) {
    out[i] = x[i] > 0 ? x[i] : state.slope * x[i];
  }
}

dop_status leaky_relu_cuda(const dop_launch *launch, dop_error *error) {
  const auto state = *static_cast<const leaky_relu_state *>(launch->node->state);
  if (state.count == 0) return DOP_OK;
  const int threads = 256;
  const auto blocks = static_cast<unsigned>(std::min<int64_t>(state.count / threads + 1, 1 << 16));
  leaky_relu<<<blocks, threads, 0, static_cast<cudaStream_t>(launch->stream)>>>(
      state, static_cast<const float *>(launch->inputs[0]),
      static_cast<float *>(launch->outputs[0]));
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) return DOP_OK;
  return dop_error_set(error, DOP_ERROR_DEVICE, "%s", cudaGetErrorString(status));
}
