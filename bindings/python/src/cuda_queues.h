/* The queues of each CUDA stream.
 *
 * A queue has one record for a bad index, so whoever must hear of only its own errors borrows a
 * queue, and gives it back with a clear record. None is destroyed: a captured graph may use it. */
#ifndef DECLOPS_PYTHON_CUDA_QUEUES_H
#define DECLOPS_PYTHON_CUDA_QUEUES_H

#include "core.h"

#include <pthread.h>

typedef struct cuda_stream cuda_stream;

typedef struct cuda_queue {
  dop_queue *queue;
  pthread_mutex_t lock; /* guards `queue`; held only without the GIL */
  int callers;          /* the threads that run an op on it, or wait for the lock to do so */
  size_t scratch_bytes;
  cuda_stream *stream;
  struct cuda_queue *sibling; /* the stream's next queue */
  struct cuda_queue *next;    /* in the stream's idle list, or in its borrower's */
} cuda_queue;

struct cuda_stream {
  cuda_stream *next;
  void *handle;
  unsigned long thread; /* tells apart the per-thread streams, which share one handle */
  dop_device device;
  bool is_parents;    /* it was in use before a fork, and cannot be used in this process */
  cuda_queue *shared; /* is never lent, and keeps its errors for synchronize(); the first sibling */
  /* These two are never lent either, and are made on demand. Nobody collects their errors. */
  cuda_queue *halting;
  cuda_queue *vouched;
  cuda_queue *idle;
};

/* These three give NULL, and set an exception, on failure. */
cuda_stream *find_stream(dop_device device, void *handle);
cuda_queue *borrow_queue(cuda_stream *stream);
cuda_queue *queue_on_demand(cuda_stream *stream, cuda_queue **kept);
void return_queue(cuda_queue *queue);

/* Between these a thread has the queue, and not the GIL: even a launch blocks on a full stream. */
PyThreadState *enter_queue(cuda_queue *queue);
void leave_queue(cuda_queue *queue, PyThreadState *thread);

/* After a run, frees scratch of the queue's stream if its device keeps too much. */
void limit_scratch(cuda_queue *queue, size_t scratch_bytes);

/* Adds to a list whatever error `collect` returns. */
int collect_error(cuda_queue *queue, dop_status (*collect)(dop_queue *, dop_error *),
                  PyObject *list);

#endif
