/* Runs a CPU op's tasks on XLA's thread pool. */
#ifndef DECLOPS_XLA_THREADS_H
#define DECLOPS_XLA_THREADS_H

#include <declops/declops.h>
#include <xla/ffi/api/c_api.h>

/* Gives the queue at most `most` of XLA's threads, for as long as the frame lasts. */
void lend_threads(XLA_FFI_CallFrame *frame, dop_queue *queue, int32_t most);

#endif
