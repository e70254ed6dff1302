/* Shapes and strides, to and from Python. */
#include "core.h"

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
