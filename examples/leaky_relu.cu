// The op's CUDA kernel. It only queues work, so a graph can capture it.
#include <algorithm>

#include "leaky_relu.h"

template <dop_dtype Dtype>
static __global__ void leaky_relu(const __grid_constant__ leaky_relu_state state, const void *from,
                                  void *to) {
  DOP_USING_DTYPE(T, Dtype);
  const T *x = static_cast<const T *>(from);
  T *out = static_cast<T *>(to);
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < state.count; i += step) {
    const T_value value = DOP_LOAD(T, x + offset_in(&state.x, i));
    DOP_STORE(T, out + offset_in(&state.out, i), value > 0 ? value : T_value(state.slope) * value);
  }
}

dop_status leaky_relu_cuda(const dop_launch *launch, dop_error *error) {
  const auto state = *static_cast<const leaky_relu_state *>(launch->node->state);
  if (state.count == 0) return DOP_OK;
  const int threads = 256;
  const auto blocks = static_cast<unsigned>(std::min<int64_t>(state.count / threads + 1, 1 << 16));
  const auto stream = static_cast<cudaStream_t>(launch->stream);
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, launch->node->inputs[0].dtype, T, error, {
    leaky_relu<T_dtype>
        <<<blocks, threads, 0, stream>>>(state, launch->inputs[0], launch->outputs[0]);
  });
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) return DOP_OK;
  return dop_error_set(error, DOP_ERROR_DEVICE, "%s", cudaGetErrorString(status));
}
