/* Runs a call on a GPU, on the queue of whoever is to hear of its bad index: the call itself, a
 * block of _waiting.py, synchronize(), or the device. */
#include "cuda_queues.h"

#include <stdlib.h>

static const char COLLECTOR[] = "declops.collector";

/* Borrows a queue on each stream that its calls use. */
typedef struct collector {
  cuda_queue *queues;
  bool is_open;
} collector;

/* While this is 0, no call needs to ask which block it is in. */
static int open_collectors;

static cuda_queue *queue_of(collector *owner, cuda_stream *stream) {
  cuda_queue **link = &owner->queues;
  while (*link && (*link)->stream != stream) link = &(*link)->next;
  if (*link) return *link;
  cuda_queue *queue = borrow_queue(stream);
  if (queue) {
    queue->next = NULL;
    *link = queue;
  }
  return queue;
}

/* Gives NULL where there is none. The hook's block keeps its collectors alive. */
static int current_collector(bool is_captured, collector **found) {
  *found = NULL;
  if (!open_collectors) return 0;
  PyObject *capsule =
      PyObject_CallFunctionObjArgs(hooks.current_collector, is_captured ? Py_True : Py_False, NULL);
  if (!capsule) return -1;
  collector *named = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, COLLECTOR);
  Py_DECREF(capsule);
  if (named && (is_captured || named->is_open)) *found = named;
  return PyErr_Occurred() ? -1 : 0;
}

/* What follows a run, on its queue. NULL is nothing. */
typedef dop_status (*epilogue)(dop_queue *queue, dop_error *error);

static dop_status run_on(cuda_queue *queue, dop_context *context, epilogue finish,
                         dop_error *error) {
  queue->callers++;
  PyThreadState *thread = enter_queue(queue);
  dop_status status = dop_context_run(context, queue->queue, error);
  if (finish) {
    /* A run that failed may have queued part of its work. */
    const dop_status finished = finish(queue->queue, status == DOP_OK ? error : NULL);
    if (status == DOP_OK) status = finished;
  }
  const size_t scratch_bytes = dop_queue_scratch_bytes(queue->queue);
  leave_queue(queue, thread);
  queue->callers--;
  limit_scratch(queue, scratch_bytes);
  return status;
}

static int run_and_check(const cuda_call *call, cuda_stream *stream, dop_error *error) {
  cuda_queue *queue = borrow_queue(stream);
  if (!queue) return -1;
  const bool always_waits = call->must_wait || call->check == CHECK_NOW;
  error->status =
      run_on(queue, call->context, always_waits ? dop_queue_sync : dop_queue_check, error);
  return_queue(queue);
  return 0;
}

static int run_and_go_on(const cuda_call *call, cuda_queue *queue, epilogue finish,
                         dop_error *error) {
  if (!queue) return -1;
  error->status = run_on(queue, call->context, finish, error);
  return call->must_wait ? wait_for_stream(call->device, call->stream) : 0;
}

int run_on_cuda(const cuda_call *call, dop_error *error) {
  cuda_stream *stream = find_stream(call->device, call->stream);
  collector *owner = NULL;
  if (!stream) return -1;
  if (call->check == CHECK_HALT) {
    return run_and_go_on(call, queue_on_demand(stream, &stream->halting),
                         dop_queue_halt_on_bad_index, error);
  }
  if (call->check == CHECK_VOUCHED) {
    return run_and_go_on(call, queue_on_demand(stream, &stream->vouched), NULL, error);
  }
  if (call->check != CHECK_LATER) {
    const bool is_captured = dop_queue_is_capturing(stream->shared->queue);
    if (call->check == CHECK_NOW && is_captured) {
      PyErr_SetString(PyExc_RuntimeError, "check=True cannot wait while a CUDA graph is captured");
      return -1;
    }
    if (call->check == CHECK_BY_DEFAULT && current_collector(is_captured, &owner) < 0) return -1;
    if (!owner && !is_captured) return run_and_check(call, stream, error);
  }
  if (!owner) return run_and_go_on(call, stream->shared, NULL, error);
  /* The mark spares the collector a wait for later work, and the use of a stream that is gone. */
  return run_and_go_on(call, queue_of(owner, stream), dop_queue_mark, error);
}

static void close_collector(collector *owner) {
  open_collectors -= owner->is_open;
  owner->is_open = false;
}

static void return_queues(collector *owner) {
  while (owner->queues) {
    cuda_queue *queue = owner->queues;
    owner->queues = queue->next;
    return_queue(queue);
  }
}

/* A queue may still hold an error here, if its block was never ended. So it is not lent again. */
static void destroy_collector(PyObject *capsule) {
  collector *owner = PyCapsule_GetPointer(capsule, COLLECTOR);
  close_collector(owner);
  free(owner);
}

PyObject *core_new_collector(PyObject *Py_UNUSED(module), PyObject *is_open) {
  collector *made = malloc(sizeof *made);
  if (!made) return PyErr_NoMemory();
  *made = (collector){.is_open = is_open == Py_True};
  PyObject *capsule = PyCapsule_New(made, COLLECTOR, destroy_collector);
  if (capsule) {
    open_collectors += made->is_open;
  } else {
    free(made);
  }
  return capsule;
}

PyObject *core_collector_devices(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const collector *owner = PyCapsule_GetPointer(capsule, COLLECTOR);
  PyObject *devices = owner ? PySet_New(NULL) : NULL;
  for (const cuda_queue *each = devices ? owner->queues : NULL; devices && each;
       each = each->next) {
    PyObject *id = PyLong_FromLong(each->stream->device.id);
    if (!id || PySet_Add(devices, id) < 0) Py_CLEAR(devices);
    Py_XDECREF(id);
  }
  return devices;
}

static PyObject *errors_of(const collector *owner) {
  PyObject *found = PyList_New(0);
  for (cuda_queue *each = owner->queues; found && each; each = each->next) {
    if (each->stream->is_parents) continue;
    /* Another thread of the block may be about to run. */
    while (each->callers) leave_queue(each, enter_queue(each));
    if (collect_error(each, dop_queue_check, found) < 0) Py_CLEAR(found);
  }
  return found;
}

PyObject *core_collect(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const collector *owner = PyCapsule_GetPointer(capsule, COLLECTOR);
  return owner ? errors_of(owner) : NULL;
}

PyObject *core_close_collector(PyObject *Py_UNUSED(module), PyObject *capsule) {
  collector *owner = PyCapsule_GetPointer(capsule, COLLECTOR);
  if (!owner) return NULL;
  close_collector(owner);
  PyObject *found = errors_of(owner);
  if (found) return_queues(owner);
  return found;
}
