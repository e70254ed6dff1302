// Device memory.
#include <atomic>
#include <cstdlib>

#include "runtime/cuda_calls.cuh"

using dop::as_stream;
using dop::outside_capture;

namespace {

// A graph may not call CUDA as it goes, so it leaves its memory on this list.
struct graph_block {
  int32_t device;
  void *memory;
  graph_block *next;
};
std::atomic<graph_block *> orphans;

void orphan(void *address) {
  graph_block *block = static_cast<graph_block *>(address);
  block->next = orphans.load();
  while (!orphans.compare_exchange_weak(block->next, block)) {
  }
}

// The block becomes an orphan in the end, whether this fails or not.
cudaError_t give_to_graph(cudaStream_t stream, graph_block *block) {
  cudaUserObject_t owner = nullptr;
  cudaError_t result =
      cudaUserObjectCreate(&owner, block, orphan, 1, cudaUserObjectNoDestructorSync);
  if (result != cudaSuccess) {
    orphan(block);
    return result;
  }
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  result = cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph);
  if (result == cudaSuccess) result = cudaGraphRetainUserObject(graph, owner);
  cudaUserObjectRelease(owner);
  return result;
}

}  // namespace

dop_status dop_cuda_allocate(int32_t device, size_t bytes, void **memory, dop_error *error) {
  return outside_capture(device, error, [&] { return cudaMalloc(memory, bytes); });
}

dop_status dop_cuda_initialise(int32_t device, void *to, const void *from, size_t bytes,
                               dop_error *error) {
  return outside_capture(device, error, [&] {
    cudaStream_t own = nullptr;
    cudaError_t result = cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    if (result != cudaSuccess) return result;
    result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, own);
    if (result == cudaSuccess) result = cudaStreamSynchronize(own);
    cudaStreamDestroy(own);
    return result;
  });
}

dop_status dop_cuda_allocate_for_graph(int32_t device, void *stream, size_t bytes, void **memory,
                                       dop_error *error) {
  dop_cuda_free_orphans();
  // Not from the engine's allocator, which the graph may outlive.
  graph_block *block = static_cast<graph_block *>(calloc(1, sizeof(graph_block)));
  if (!block) return DOP_FAIL(error, DOP_ERROR_MEMORY, "cannot allocate a graph's scratch");
  const dop_status status = dop_cuda_allocate(device, bytes, memory, error);
  if (status != DOP_OK) {
    free(block);
    return status;
  }
  *block = {device, *memory, nullptr};
  return dop_cuda_status(give_to_graph(as_stream(stream), block), error);
}

void dop_cuda_free(int32_t device, void *memory) {
  outside_capture(device, nullptr, [&] { return cudaFree(memory); });
}

void dop_cuda_free_orphans(void) {
  for (graph_block *next = orphans.exchange(nullptr); next;) {
    graph_block *block = next;
    next = block->next;
    dop_cuda_free(block->device, block->memory);
    free(block);
  }
}

dop_status dop_cuda_allocate_on_stream(void *stream, size_t bytes, void **memory,
                                       dop_error *error) {
  return dop_cuda_status(cudaMallocAsync(memory, bytes, as_stream(stream)), error);
}

void dop_cuda_free_on_stream(void *stream, void *memory) {
  if (memory) dop_cuda_status(cudaFreeAsync(memory, as_stream(stream)), nullptr);
}

dop_status dop_cuda_transfer(void *stream, void *to, const void *from, size_t bytes,
                             dop_error *error) {
  return dop_cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)),
                         error);
}
