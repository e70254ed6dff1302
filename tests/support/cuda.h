/* The little of the CUDA runtime that the tests need. Without CUDA in the build there is no CUDA
 * device, and nothing calls these. */
#ifndef TESTS_SUPPORT_CUDA_H
#define TESTS_SUPPORT_CUDA_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* It does not wait for the default stream, so work that strays there shows. NULL on failure. */
void *cuda_create_stream(void);
void cuda_destroy_stream(void *stream);
bool cuda_fill(void *stream, void *memory, int byte, size_t bytes);
size_t cuda_free_bytes(void);

/* Leaves an error as the thread's last, as a host's failed call would; and takes the last. */
void cuda_fail_harmlessly(void);
bool cuda_take_last_error(void);
bool cuda_thread_has_context(void);
/* Keeps the stream waiting until *release is set. */
void cuda_hold_stream(void *stream, atomic_bool *release);

bool cuda_begin_capture(void *stream);
/* An executable graph, or NULL if the capture was broken. Says whether the graph allocates. */
void *cuda_end_capture(void *stream, bool *allocates);
bool cuda_replay(void *graph, void *stream);
void cuda_destroy_graph(void *graph);

#endif
