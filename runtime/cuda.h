/* What the host code needs of CUDA: cuda.cu, or cuda_absent.c in a build without it. */
#ifndef DOP_RUNTIME_CUDA_H
#define DOP_RUNTIME_CUDA_H

#include "runtime/base.h"

DOP_BEGIN_C

/* The number of GPUs. When it is 0, *why says why. */
int32_t dop_cuda_device_count(const char **why);

/* Makes a device current, and gives the one to go back to. */
dop_status dop_cuda_enter(int32_t device, int32_t *previous, dop_error *error);
void dop_cuda_leave(int32_t device, int32_t previous);

/* These work from any current device, and while a stream is being captured. */
dop_status dop_cuda_allocate(int32_t device, size_t bytes, void **memory, dop_error *error);
/* Copies from the host, or clears if `from` is NULL, and waits for that alone. */
dop_status dop_cuda_initialise(int32_t device, void *to, const void *from, size_t bytes,
                               dop_error *error);

/* Waits for the memory's users, unless it was allocated on a stream. */
void dop_cuda_free(int32_t device, void *memory);

/* Waits for the whole device, which would end a capture on it. */
void dop_cuda_wait(int32_t device);

/* The rest act on the current device. */
dop_status dop_cuda_allocate_on_stream(void *stream, size_t bytes, void **memory, dop_error *error);
void dop_cuda_free_on_stream(void *stream, void *memory);
dop_status dop_cuda_transfer(void *stream, void *to, const void *from, size_t bytes,
                             dop_error *error);
dop_status dop_cuda_is_capturing(void *stream, bool *capturing, dop_error *error);

#define DOP_CUDA_RECORD_BYTES 256
/* Waits for the stream or the whole device, then returns and clears the record's error. */
dop_status dop_cuda_collect(void *stream, bool whole_device, void *record, dop_error *error);
/* Every replay of a graph reports under one run number. This closes the record to that number, so
 * that a later replay cannot replace an earlier one's error. */
dop_status dop_cuda_seal(void *stream, dop_index_report report, dop_error *error);

#ifdef __CUDACC__
/* Turns a CUDA result into ours, and clears the thread's last error. */
dop_status dop_cuda_status(cudaError_t result, dop_error *error);
#define DOP_TRY_CUDA(call, error) DOP_TRY(dop_cuda_status(call, error))
#endif

DOP_END_C

#endif
