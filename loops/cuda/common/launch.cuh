// Starting kernels, and choosing among their instances.
#ifndef DOP_LOOPS_CUDA_COMMON_LAUNCH_CUH
#define DOP_LOOPS_CUDA_COMMON_LAUNCH_CUH

#include <initializer_list>
#include <type_traits>

#include "loops/cuda/kernels.h"
#include "loops/cuda/tuning.h"
#include "runtime/cuda_calls.cuh"
#include "runtime/queue.h"

namespace dop {

constexpr int block_threads = 256;
constexpr unsigned whole_warp = ~0U;

struct gpu_limits {
  int multiprocessors;
  int shared_bytes;  // the most that a block can ask for, less room for its static variables
};

inline dop_status read_limits(const dop_node *node, gpu_limits *limits, dop_error *error) {
  const int device = node->device.id;
  DOP_TRY_CUDA(
      cudaDeviceGetAttribute(&limits->multiprocessors, cudaDevAttrMultiProcessorCount, device),
      error);
  DOP_TRY_CUDA(cudaDeviceGetAttribute(&limits->shared_bytes,
                                      cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
               error);
  limits->shared_bytes -= 1024;
  return DOP_OK;
}

template <class Kernel>
dop_status allow_shared_memory(Kernel kernel, const gpu_limits &limits, dop_error *error) {
  return dop_cuda_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                              limits.shared_bytes),
                         error);
}

// Gives the node a zeroed state.
template <class State>
State *make_state(dop_node *node, dop_error *error) {
  static_assert(std::is_trivially_copyable_v<State>);
  node->state = dop_node_allocate(node, sizeof(State), error);
  return static_cast<State *>(node->state);
}

template <class State>
const State &state_of(const dop_launch *launch) {
  return *static_cast<const State *>(launch->node->state);
}

// An array in the workspace.
template <class Item>
struct reserved {
  size_t offset;

  void reserve(dop_node *node, int64_t count, size_t item_bytes = sizeof(Item)) {
    offset = dop_workspace_add(&node->workspace_bytes, count, item_bytes);
  }
  Item *in(const dop_launch *launch) const {
    return reinterpret_cast<Item *>(static_cast<char *>(launch->workspace) + offset);
  }
};

inline cudaStream_t stream_of(const dop_launch *launch) {
  return static_cast<cudaStream_t>(launch->stream);
}

inline const char *input_of(const dop_launch *launch, int input) {
  return static_cast<const char *>(launch->inputs[input]);
}

inline char *output_of(const dop_launch *launch, int output = 0) {
  return static_cast<char *>(launch->outputs[output]);
}

inline void note(const dop_launch *launch, dop_cuda_kernel kernel) {
  dop_queue_note_path(launch->queue, kernel);
}

inline dop_status clear(const dop_launch *launch, void *memory, size_t bytes, dop_error *error) {
  return dop_cuda_status(cudaMemsetAsync(memory, 0, bytes, stream_of(launch)), error);
}

struct grid {
  int64_t blocks;
  int threads = block_threads;
  size_t shared_bytes = 0;
};

template <class T>
struct tag {
  using type = T;
};

template <class... Parameters>
dop_status start(const dop_launch *launch, dop_error *error, void (*kernel)(Parameters...),
                 grid size, const typename tag<Parameters>::type &...arguments) {
  if (size.blocks == 0) return DOP_OK;
  if (size.blocks > INT32_MAX) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "the call is too large for one CUDA grid");
  }
  void *addresses[] = {const_cast<void *>(static_cast<const void *>(&arguments))...};
  return dop_cuda_status(
      cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(size.blocks)), dim3(size.threads),
                       addresses, size.shared_bytes, stream_of(launch)),
      error);
}

// The type that moves so many bytes in one access.
template <int Bytes>
using unit = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<
        Bytes == 2, uint16_t,
        std::conditional_t<Bytes == 4, uint32_t,
                           std::conditional_t<Bytes == 8, unsigned long long, uint4>>>>;

// Calls body(tag<unit<bytes>>{}), for a power of two up to Widest.
template <int Widest = 16, class Body>
auto with_unit(int bytes, Body body) {
  if constexpr (Widest > 1) {
    if (bytes < Widest) return with_unit<Widest / 2>(bytes, body);
  }
  return body(tag<unit<Widest>>{});
}

// Collects addresses, strides and sizes, to find the widest access that suits them all.
struct alignment {
  uint64_t bits;

  alignment with(int64_t bytes) const { return {bits | static_cast<uint64_t>(bytes)}; }
  alignment with(const void *address) const {
    return {bits | reinterpret_cast<uintptr_t>(address)};
  }
  int widest() const { return 1 << __builtin_ctzll(bits | 16); }
};

}  // namespace dop

#endif
