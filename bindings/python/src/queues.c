/* The queues that calls run on, and the bad indices that wait in them. */
#include "core.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_IDLE_CPU_QUEUES = 64, PER_THREAD_STREAM = 2 };

static dop_queue *idle_cpu_queues[MAX_IDLE_CPU_QUEUES];
static int idle_cpu_queue_count;

/* A stream has up to two queues. The one for calls that wait is synced before it is unlocked, so
 * it never holds another call's bad index. Neither is destroyed: a captured graph may use it. */
typedef struct cuda_queue {
  struct cuda_queue *next;
  dop_queue *queue;
  pthread_mutex_t lock; /* guards `queue`; held only without the GIL */
  void *stream;
  unsigned long thread; /* tells apart the per-thread streams, which share one handle */
  int32_t device;
  bool waits;
} cuda_queue;

static cuda_queue *cuda_queues;
/* The first bad index of the calls that waited but were not asked to check. */
static dop_error deferred;

/* The parent's CUDA state cannot be used in a child. */
static void forget_cuda_queues(void) {
  cuda_queues = NULL;
  deferred.status = DOP_OK;
}

int queues_init(void) {
  if (pthread_atfork(NULL, NULL, forget_cuda_queues) == 0) return 0;
  PyErr_NoMemory();
  return -1;
}

dop_status run_on_cpu(dop_context *context, bool release_gil, dop_error *error) {
  dop_queue *queue = idle_cpu_queue_count ? idle_cpu_queues[--idle_cpu_queue_count] : NULL;
  if (!queue &&
      dop_queue_create(engine, (dop_device){DOP_DEVICE_CPU, 0}, NULL, &queue, error) != DOP_OK) {
    return error->status;
  }
  PyThreadState *thread = release_gil ? PyEval_SaveThread() : NULL;
  const dop_status status = dop_context_run(context, queue, error);
  if (thread) PyEval_RestoreThread(thread);
  if (idle_cpu_queue_count < MAX_IDLE_CPU_QUEUES) {
    idle_cpu_queues[idle_cpu_queue_count++] = queue;
  } else {
    dop_queue_destroy(queue);
  }
  return status;
}

static cuda_queue *find_cuda_queue(dop_device device, void *stream, bool waits, dop_error *error) {
  const unsigned long thread =
      (uintptr_t)stream == PER_THREAD_STREAM ? PyThread_get_thread_ident() : 0;
  cuda_queue **link = &cuda_queues;
  for (; *link; link = &(*link)->next) {
    cuda_queue *entry = *link;
    if (entry->stream == stream && entry->device == device.id && entry->waits == waits &&
        entry->thread == thread) {
      return entry;
    }
  }
  cuda_queue *entry = malloc(sizeof *entry);
  if (!entry) {
    *error = (dop_error){.status = DOP_ERROR_MEMORY, .message = "no memory for a queue"};
    return NULL;
  }
  *entry = (cuda_queue){.stream = stream, .thread = thread, .device = device.id, .waits = waits};
  if (dop_queue_create(engine, device, stream, &entry->queue, error) != DOP_OK) {
    free(entry);
    return NULL;
  }
  pthread_mutex_init(&entry->lock, NULL);
  *link = entry;
  return entry;
}

/* Even a launch may block, when the stream is full. */
static PyThreadState *enter(cuda_queue *entry) {
  PyThreadState *thread = PyEval_SaveThread();
  pthread_mutex_lock(&entry->lock);
  return thread;
}

static void leave(cuda_queue *entry, PyThreadState *thread) {
  pthread_mutex_unlock(&entry->lock);
  PyEval_RestoreThread(thread);
}

dop_status run_on_cuda(dop_context *context, dop_device device, void *stream,
                       cuda_completion completion, dop_error *error) {
  cuda_queue *entry = find_cuda_queue(device, stream, completion != CUDA_QUEUED, error);
  if (!entry) return error->status;
  PyThreadState *thread = enter(entry);
  dop_status status = dop_context_run(context, entry->queue, error);
  if (entry->waits) {
    /* A run that failed may have queued part of its work. */
    const dop_status synced = dop_queue_sync(entry->queue, status == DOP_OK ? error : NULL);
    if (status == DOP_OK) status = synced;
  }
  leave(entry, thread);
  if (status != DOP_ERROR_INDEX || completion != CUDA_WAITED) return status;
  if (deferred.status == DOP_OK) deferred = *error;
  return DOP_OK;
}

static int copy_and_wait(dop_device device, void *stream, void *to, const void *from,
                         size_t bytes) {
  dop_error error;
  cuda_queue *entry = find_cuda_queue(device, stream, true, &error);
  if (!entry) return raise_error(&error);
  PyThreadState *thread = enter(entry);
  dop_status status = bytes ? dop_queue_copy(entry->queue, to, from, bytes, &error) : DOP_OK;
  if (status == DOP_OK) status = dop_queue_sync(entry->queue, &error);
  leave(entry, thread);
  return status == DOP_OK ? 0 : raise_error(&error);
}

int wait_for_stream(dop_device device, void *stream) {
  return copy_and_wait(device, stream, NULL, NULL, 0);
}

int upload(dop_device device, void *to, const void *from, size_t bytes) {
  return copy_and_wait(device, NULL, to, from, bytes);
}

static int append_exception(PyObject *list, dop_error error) {
  PyObject *exception = exception_from(&error);
  if (!exception) return -1;
  const int result = PyList_Append(list, exception);
  Py_DECREF(exception);
  return result;
}

PyObject *core_synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  PyObject *found = PyList_New(0);
  dop_error error = deferred;
  deferred.status = DOP_OK;
  if (found && error.status != DOP_OK && append_exception(found, error) < 0) Py_CLEAR(found);
  for (cuda_queue *entry = cuda_queues; found && entry; entry = entry->next) {
    if (entry->waits) continue;
    PyThreadState *thread = enter(entry);
    /* The stream may be gone, and a graph may have been replayed on another. */
    const dop_status status = dop_queue_sync_device(entry->queue, &error);
    leave(entry, thread);
    if (status != DOP_OK && append_exception(found, error) < 0) Py_CLEAR(found);
  }
  return found;
}

PyObject *core_trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  while (idle_cpu_queue_count) dop_queue_destroy(idle_cpu_queues[--idle_cpu_queue_count]);
  for (cuda_queue *entry = cuda_queues; entry; entry = entry->next) {
    PyThreadState *thread = enter(entry);
    dop_queue_trim(entry->queue);
    leave(entry, thread);
  }
  Py_RETURN_NONE;
}
