/* The parts of a tensor, to and from Python. */
#include "core.h"

#include <dlpack/dlpack.h>

PyObject *tuple_from_ints(const int64_t *values, int64_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int64_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(values[i]);
    if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

int ints_from_tuple(PyObject *tuple, int64_t *values) {
  const Py_ssize_t count = PyTuple_Size(tuple);
  if (count > DOP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "an array has rank %zd; the most is %d", count, DOP_MAX_RANK);
    return -1;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    if (values[i] == -1 && PyErr_Occurred()) return -1;
  }
  return (int)count;
}

dop_device plain_device(dop_device device) {
  if (device.type == kDLCPU || device.type == kDLCUDAHost) return (dop_device){DOP_DEVICE_CPU, 0};
  if (device.type == kDLCUDAManaged) device.type = DOP_DEVICE_CUDA;
  return device;
}

bool same_device(dop_device a, dop_device b) { return a.type == b.type && a.id == b.id; }
