// Starting kernels, and choosing among their instances.
#ifndef DOP_LOOPS_CUDA_COMMON_LAUNCH_CUH
#define DOP_LOOPS_CUDA_COMMON_LAUNCH_CUH

// A namespace of our own, so that a host's other version of CUB cannot be linked in its place.
#define CUB_WRAPPED_NAMESPACE dop_private
#define CCCL_DISABLE_NVTX

#include <initializer_list>
#include <type_traits>

#include "loops/cuda/paths.h"
#include "loops/cuda/route.h"
#include "runtime/cuda_calls.cuh"
#include "runtime/queue.h"

namespace dop {

constexpr int block_threads = 256;
constexpr unsigned whole_warp = ~0U;

// For __launch_bounds__: a multiprocessor of sm_75 holds only four blocks of block_threads.
constexpr int resident_blocks(int wanted) {
#if __CUDA_ARCH__ == 750
  if (wanted > 4) return 4;
#endif
  return wanted;
}

// Lets a kernel have all the shared memory that a route may ask for.
template <class Kernel>
dop_status allow_shared_memory(Kernel kernel, const dop_gpu_limits &limits, dop_error *error) {
  return dop_cuda_allow_shared_memory(reinterpret_cast<const void *>(kernel),
                                      dop_cuda_shared_room(&limits), error);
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

inline void note(const dop_launch *launch, dop_cuda_path path) {
  dop_queue_note_path(launch->queue, path);
}

struct grid {
  int64_t blocks;
  int threads = block_threads;
  int shared_bytes = 0;
};

// Every kernel begins with this, as `start` may let it be set up before the one ahead of it has
// ended.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <class T>
struct tag {
  using type = T;
};

dop_status start_untyped(const dop_launch *launch, dop_error *error, const void *kernel, grid size,
                         void **arguments);

template <class... Parameters>
dop_status start(const dop_launch *launch, dop_error *error, void (*kernel)(Parameters...),
                 grid size, const typename tag<Parameters>::type &...arguments) {
  void *addresses[] = {const_cast<void *>(static_cast<const void *>(&arguments))...};
  return start_untyped(launch, error, reinterpret_cast<const void *>(kernel), size, addresses);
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
#pragma nv_exec_check_disable
template <int Widest = 16, class Body>
__host__ __device__ __forceinline__ auto with_unit(int bytes, Body body) {
  static_assert(Widest == 8 || Widest == 16);
  if constexpr (Widest == 16) {
    DOP_DISPATCH_WIDTH_OR(DOP_ALL_WIDTHS, bytes, W, break, return body(tag<unit<W>>{}));
  } else {
    DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, bytes, W, break, return body(tag<unit<W>>{}));
  }
  __builtin_unreachable();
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
