#include "cuda_queues.h"

#include <stdlib.h>

enum { PER_THREAD_STREAM = 2 };

static cuda_stream *streams;

static void forget_streams(void) {
  for (; streams; streams = streams->next) streams->is_parents = true;
}

int cuda_queues_init(void) {
  if (pthread_atfork(NULL, NULL, forget_streams) == 0) return 0;
  PyErr_NoMemory();
  return -1;
}

static cuda_queue *new_queue(cuda_stream *stream) {
  dop_error error;
  cuda_queue *made = malloc(sizeof *made);
  if (!made) return (cuda_queue *)PyErr_NoMemory();
  *made = (cuda_queue){.stream = stream};
  if (dop_queue_create(engine, stream->device, stream->handle, &made->queue, &error) != DOP_OK) {
    free(made);
    raise_error(&error);
    return NULL;
  }
  pthread_mutex_init(&made->lock, NULL);
  cuda_queue **link = &stream->shared;
  while (*link) link = &(*link)->sibling;
  *link = made;
  return made;
}

cuda_stream *find_stream(dop_device device, void *handle) {
  const unsigned long thread =
      (uintptr_t)handle == PER_THREAD_STREAM ? PyThread_get_thread_ident() : 0;
  cuda_stream **link = &streams;
  for (; *link; link = &(*link)->next) {
    cuda_stream *stream = *link;
    if (stream->handle == handle && stream->device.id == device.id && stream->thread == thread) {
      return stream;
    }
  }
  cuda_stream *made = malloc(sizeof *made);
  if (!made) return (cuda_stream *)PyErr_NoMemory();
  *made = (cuda_stream){.handle = handle, .thread = thread, .device = device};
  if (!new_queue(made)) {
    free(made);
    return NULL;
  }
  *link = made;
  return made;
}

cuda_queue *borrow_queue(cuda_stream *stream) {
  cuda_queue *queue = stream->idle;
  if (!queue) return new_queue(stream);
  stream->idle = queue->next;
  return queue;
}

cuda_queue *queue_on_demand(cuda_stream *stream, cuda_queue **kept) {
  if (!*kept) *kept = new_queue(stream);
  return *kept;
}

void return_queue(cuda_queue *queue) {
  queue->next = queue->stream->idle;
  queue->stream->idle = queue;
}

PyThreadState *enter_queue(cuda_queue *queue) {
  PyThreadState *thread = PyEval_SaveThread();
  pthread_mutex_lock(&queue->lock);
  return thread;
}

void leave_queue(cuda_queue *queue, PyThreadState *thread) {
  pthread_mutex_unlock(&queue->lock);
  PyEval_RestoreThread(thread);
}

static size_t most_idle_bytes(dop_device device) { return dop_device_memory_bytes(device) / 16; }

static bool keeps_too_much(dop_device device) {
  size_t bytes = 0;
  for (const cuda_stream *stream = streams; stream; stream = stream->next) {
    if (stream->device.id != device.id) continue;
    for (const cuda_queue *each = stream->shared; each; each = each->sibling) {
      bytes += each->scratch_bytes;
    }
  }
  return bytes > most_idle_bytes(device);
}

static void free_scratch(cuda_queue *queue, void (*release)(dop_queue *)) {
  if (!queue->scratch_bytes) return;
  PyThreadState *thread = enter_queue(queue);
  release(queue->queue);
  const size_t left = dop_queue_scratch_bytes(queue->queue);
  leave_queue(queue, thread);
  queue->scratch_bytes = left;
}

/* Other streams are left alone, since their owners may have destroyed them. */
void limit_scratch(cuda_queue *queue, size_t scratch_bytes) {
  const cuda_stream *stream = queue->stream;
  if (scratch_bytes == queue->scratch_bytes) return;
  queue->scratch_bytes = scratch_bytes;
  const bool can_be_kept = scratch_bytes <= most_idle_bytes(stream->device);
  for (cuda_queue *each = stream->shared; each && can_be_kept; each = each->sibling) {
    if (each != queue && keeps_too_much(stream->device)) {
      free_scratch(each, dop_queue_release_scratch);
    }
  }
  if (keeps_too_much(stream->device)) free_scratch(queue, dop_queue_release_scratch);
}

void trim_cuda_queues(void) {
  for (const cuda_stream *stream = streams; stream; stream = stream->next) {
    for (cuda_queue *each = stream->shared; each; each = each->sibling) {
      free_scratch(each, dop_queue_trim);
    }
  }
}

int copy_and_wait(dop_device device, void *handle, void *to, const void *from, size_t bytes) {
  dop_error error;
  cuda_stream *stream = find_stream(device, handle);
  cuda_queue *queue = stream ? borrow_queue(stream) : NULL;
  if (!queue) return -1;
  PyThreadState *thread = enter_queue(queue);
  dop_status status = dop_queue_copy(queue->queue, to, from, bytes, &error);
  if (status == DOP_OK) status = dop_queue_sync(queue->queue, &error);
  leave_queue(queue, thread);
  return_queue(queue);
  return status == DOP_OK ? 0 : raise_error(&error);
}

int wait_for_stream(dop_device device, void *handle) {
  return copy_and_wait(device, handle, NULL, NULL, 0);
}

int collect_error(cuda_queue *queue, dop_status (*collect)(dop_queue *, dop_error *),
                  PyObject *list) {
  dop_error error;
  PyThreadState *thread = enter_queue(queue);
  const dop_status status = collect(queue->queue, &error);
  leave_queue(queue, thread);
  if (status == DOP_OK) return 0;
  PyObject *exception = exception_from(&error);
  if (!exception) return -1;
  const int result = PyList_Append(list, exception);
  Py_DECREF(exception);
  return result;
}

PyObject *core_synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  PyObject *found = PyList_New(0);
  for (const cuda_stream *stream = streams; found && stream; stream = stream->next) {
    /* The stream may be gone, and a graph may have been replayed on another. */
    if (collect_error(stream->shared, dop_queue_sync_device, found) < 0) Py_CLEAR(found);
  }
  return found;
}
