/* Shortcuts for NumPy. A buffer asked for without its format also serves ml_dtypes' types. */
#include "core.h"

static PyObject *dtype_name;
static PyObject *numpy_empty;
/* The adapter's two tables, which hold the dtypes that it has met. */
static PyObject *codes;
static PyObject *natives;

static int load(PyObject *adapter) {
  if (natives) return 0;
  dtype_name = PyUnicode_InternFromString("dtype");
  if (dtype_name) numpy_empty = PyObject_GetAttrString(adapter, "allocate");
  if (numpy_empty) codes = PyObject_GetAttrString(adapter, "codes");
  if (codes) natives = PyObject_GetAttrString(adapter, "natives");
  return natives ? 0 : -1;
}

static bool read_buffer(const Py_buffer *buffer, array_view *view) {
  if (buffer->ndim > DOP_MAX_RANK) return false;
  Py_ssize_t all_strides = 0;
  for (int axis = 0; axis < buffer->ndim; axis++) all_strides |= buffer->strides[axis];
  view->has_byte_strides = all_strides & (buffer->itemsize - 1);
  const int shift =
      view->has_byte_strides ? 0 : __builtin_ctzll((unsigned long long)buffer->itemsize);
  for (int axis = 0; axis < buffer->ndim; axis++) {
    view->shape[axis] = buffer->shape[axis];
    view->strides[axis] = buffer->strides[axis] >> shift;
  }
  view->tensor.data = buffer->buf;
  view->tensor.rank = buffer->ndim;
  return true;
}

/* Gives 0 for a dtype that the adapter has not met. The last few are found without hashing them. */
static dop_dtype code_of(PyObject *dtype) {
  enum { RECENT = 4 };
  static PyObject *recent[RECENT];
  static dop_dtype recent_codes[RECENT];
  static unsigned added;
  for (int i = 0; i < RECENT; i++) {
    if (recent[i] == dtype) return recent_codes[i];
  }
  PyObject *entry = PyDict_GetItem(codes, dtype);
  if (!entry) return 0;
  const dop_dtype code = (dop_dtype)PyLong_AsLong(entry);
  const unsigned place = added++ % RECENT;
  PyObject *replaced = recent[place];
  recent[place] = Py_NewRef(dtype);
  recent_codes[place] = code;
  Py_XDECREF(replaced);
  return code;
}

static int view_array(PyObject *array, bool writable, array_view *view) {
  PyObject *dtype = PyObject_GetAttr(array, dtype_name);
  if (!dtype) return leave_to_adapter();
  const dop_dtype code = code_of(dtype);
  Py_DECREF(dtype);
  if (!code) return 0;
  view->tensor = (dop_tensor){
      .device = {DOP_DEVICE_CPU, 0}, .dtype = code, .shape = view->shape, .strides = view->strides};
  Py_buffer buffer;
  if (PyObject_GetBuffer(array, &buffer, writable ? PyBUF_STRIDED : PyBUF_STRIDED_RO) < 0) {
    return leave_to_adapter();
  }
  const bool is_read = read_buffer(&buffer, view);
  PyBuffer_Release(&buffer); /* the call holds the array itself */
  return is_read;
}

static int empty(const dop_tensor *layout, PyObject **array) {
  PyObject *dtype = lookup_dtype(natives, layout->dtype);
  if (!dtype) return 0;
  PyObject *shape = tuple_from_ints(layout->shape, layout->rank);
  if (!shape) return -1;
  *array = PyObject_CallFunctionObjArgs(numpy_empty, shape, dtype, NULL);
  Py_DECREF(shape);
  return *array ? 1 : -1;
}

const framework_shortcuts numpy_shortcuts = {.load = load, .view = view_array, .empty = empty};
