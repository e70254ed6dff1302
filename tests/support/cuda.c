#include "support/cuda.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>

static bool succeeded(cudaError_t status) {
  if (status == cudaSuccess) return true;
  printf("CUDA says: %s\n", cudaGetErrorString(status));
  (void)cudaGetLastError();
  return false;
}

void *cuda_create_stream(void) {
  cudaStream_t stream;
  return succeeded(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) ? stream : NULL;
}

void cuda_destroy_stream(void *stream) { succeeded(cudaStreamDestroy(stream)); }

bool cuda_fill(void *stream, void *memory, int byte, size_t bytes) {
  return succeeded(cudaMemsetAsync(memory, byte, bytes, stream));
}

size_t cuda_free_bytes(void) {
  size_t available;
  size_t total;
  return succeeded(cudaMemGetInfo(&available, &total)) ? available : 0;
}

void cuda_fail_harmlessly(void) { (void)cudaSetDevice(-1); }

bool cuda_take_last_error(void) { return cudaGetLastError() != cudaSuccess; }

bool cuda_thread_has_context(void) {
  int (*get_current)(void **context) = NULL;
  void *context = NULL;
  *(void **)&get_current = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
  return get_current(&context) != 0 || context;
}

static void wait_for(void *release) {
  while (!*(atomic_bool *)release) sched_yield();
}

void cuda_hold_stream(void *stream, atomic_bool *release) {
  succeeded(cudaLaunchHostFunc(stream, wait_for, release));
}

bool cuda_begin_capture(void *stream) {
  /* The strictest mode: an allocation or a wait breaks the capture. */
  return succeeded(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static bool has_allocation(cudaGraph_t graph) {
  cudaGraphNode_t nodes[1024];
  size_t count = sizeof nodes / sizeof(cudaGraphNode_t);
  if (!succeeded(cudaGraphGetNodes(graph, nodes, &count))) return true;
  for (size_t i = 0; i < count; i++) {
    enum cudaGraphNodeType type;
    if (!succeeded(cudaGraphNodeGetType(nodes[i], &type)) || type == cudaGraphNodeTypeMemAlloc)
      return true;
  }
  return false;
}

void *cuda_end_capture(void *stream, bool *allocates) {
  cudaGraph_t graph;
  if (!succeeded(cudaStreamEndCapture(stream, &graph))) return NULL;
  *allocates = has_allocation(graph);
  cudaGraphExec_t executable;
  const bool made = succeeded(cudaGraphInstantiate(&executable, graph, 0));
  cudaGraphDestroy(graph);
  return made ? executable : NULL;
}

bool cuda_replay(void *graph, void *stream) { return succeeded(cudaGraphLaunch(graph, stream)); }

void cuda_destroy_graph(void *graph) {
  if (graph) succeeded(cudaGraphExecDestroy(graph));
}
