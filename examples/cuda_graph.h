/* The executor's own use of CUDA: a stream on device 0, and one graph captured from it. A failure
 * ends the program. */
#ifndef EXAMPLES_CUDA_GRAPH_H
#define EXAMPLES_CUDA_GRAPH_H

#ifdef __cplusplus
extern "C" {
#endif

void *stream_create(void);
void stream_destroy(void *stream);

/* Records, without running it, what is queued on the stream between these two calls. */
void capture_begin(void *stream);
void *capture_end(void *stream);

void graph_replay(void *graph, void *stream);
void graph_destroy(void *graph);

#ifdef __cplusplus
}
#endif

#endif
