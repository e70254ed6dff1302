/* Stands in for cuda.c in a build without CUDA. */
#include <stdlib.h>

#include "support/cuda.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,clang-diagnostic-unused-parameter) */
void *cuda_create_stream(void) { abort(); }
void cuda_destroy_stream(void *stream) { abort(); }
bool cuda_fill(void *stream, void *memory, int byte, size_t bytes) { abort(); }
size_t cuda_free_bytes(void) { abort(); }
void cuda_fail_harmlessly(void) { abort(); }
bool cuda_take_last_error(void) { abort(); }
bool cuda_thread_has_context(void) { abort(); }
void cuda_hold_stream(void *stream, atomic_bool *release) { abort(); }
bool cuda_begin_capture(void *stream) { abort(); }
void *cuda_end_capture(void *stream, bool *allocates) { abort(); }
bool cuda_replay(void *graph, void *stream) { abort(); }
void cuda_destroy_graph(void *graph) { abort(); }
/* NOLINTEND(misc-unused-parameters,clang-diagnostic-unused-parameter) */
