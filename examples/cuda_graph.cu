#include <cstdio>
#include <cstdlib>

#include "cuda_graph.h"

static void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

void *stream_create() {
  cudaStream_t stream;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void stream_destroy(void *stream) { must(cudaStreamDestroy(static_cast<cudaStream_t>(stream))); }

void capture_begin(void *stream) {
  must(cudaStreamBeginCapture(static_cast<cudaStream_t>(stream), cudaStreamCaptureModeGlobal));
}

void *capture_end(void *stream) {
  cudaGraph_t recording;
  must(cudaStreamEndCapture(static_cast<cudaStream_t>(stream), &recording));
  cudaGraphExec_t graph;
  must(cudaGraphInstantiate(&graph, recording, 0));
  must(cudaGraphDestroy(recording));
  return graph;
}

void graph_replay(void *graph, void *stream) {
  must(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), static_cast<cudaStream_t>(stream)));
}

void graph_destroy(void *graph) { must(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph))); }
