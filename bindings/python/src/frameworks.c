/* Which framework an array belongs to, and the calls into that framework's adapter. */
#include "core.h"

#include <string.h>

enum { MAX_FRAMEWORKS = 8, MAX_KNOWN_TYPES = 1024 };

static framework frameworks[MAX_FRAMEWORKS];
static PyObject *adapters[MAX_FRAMEWORKS];
static int framework_count;

/* From a type to its place in `frameworks`, or -1. */
static PyObject *known_types;
/* The last array type that was looked up, which `known_types` keeps alive. */
static PyObject *last_type;
static const framework *last_framework;

int leave_to_adapter(void) {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return -1;
  PyErr_Clear();
  return 0;
}

PyObject *lookup_dtype(PyObject *dict, dop_dtype dtype) {
  PyObject *key = PyLong_FromUnsignedLong(dtype);
  if (!key) {
    PyErr_Clear();
    return NULL;
  }
  PyObject *value = PyDict_GetItemWithError(dict, key); /* an int cannot cause one */
  Py_DECREF(key);
  return value;
}

/* The traits are kept for good. */
static int read_adapter(PyObject *adapter, framework *kind) {
  PyObject *traits = PyObject_CallMethod(adapter, "traits", NULL);
  const char *shortcuts = NULL;
  if (!traits || !PyArg_ParseTuple(traits, "OOOsOOO", &kind->view, &kind->empty, &kind->stream,
                                   &shortcuts, &kind->own, &kind->written, &kind->adopt)) {
    return -1;
  }
  kind->is_foreign = kind->adopt != Py_None;
  if (strcmp(shortcuts, "numpy") == 0) kind->shortcuts = numpy_shortcuts;
  if (strcmp(shortcuts, "torch") == 0) kind->shortcuts = torch_shortcuts;
  return kind->shortcuts.load ? kind->shortcuts.load(adapter) : 0;
}

static int find_adapter(PyObject *adapter) {
  for (int place = 0; place < framework_count; place++) {
    if (adapters[place] == adapter) return place;
  }
  return -1;
}

/* The adapter's place in `frameworks`, where it is added if it is new. */
static int place_of(PyObject *adapter) {
  framework kind = {0};
  if (find_adapter(adapter) < 0 && read_adapter(adapter, &kind) < 0) return -1;
  /* Again, since another thread may have added it while Python code ran. */
  const int place = find_adapter(adapter);
  if (place >= 0) return place;
  if (framework_count == MAX_FRAMEWORKS) {
    PyErr_SetString(PyExc_RuntimeError, "too many array frameworks");
    return -1;
  }
  adapters[framework_count] = Py_NewRef(adapter);
  frameworks[framework_count] = kind;
  return framework_count++;
}

/* Adds the type to `known_types`, and returns its entry, borrowed. */
static PyObject *learn_type(PyObject *type) {
  if (PyDict_Size(known_types) >= MAX_KNOWN_TYPES) {
    last_type = NULL;
    PyDict_Clear(known_types);
  }
  PyObject *adapter = PyObject_CallFunctionObjArgs(hooks.framework_of, type, NULL);
  if (!adapter) return NULL;
  const int place = adapter == Py_None ? -1 : place_of(adapter);
  Py_DECREF(adapter);
  PyObject *entry = PyErr_Occurred() ? NULL : PyLong_FromLong(place);
  if (!entry) return NULL;
  const int result = PyDict_SetItem(known_types, type, entry);
  Py_DECREF(entry);
  return result < 0 ? NULL : entry;
}

int framework_of(PyObject *object, const framework **found) {
  PyObject *type = (PyObject *)Py_TYPE(object);
  if (type == last_type) {
    *found = last_framework;
    return 0;
  }
  if (!known_types) known_types = PyDict_New();
  if (!known_types) return -1;
  PyObject *entry = PyDict_GetItem(known_types, type);
  if (!entry) entry = learn_type(type);
  if (!entry) return -1;
  const long place = PyLong_AsLong(entry);
  *found = place < 0 ? NULL : &frameworks[place];
  if (*found) {
    last_type = type;
    last_framework = *found;
  }
  return 0;
}

int numpy_framework(const framework **found) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  PyObject *array = numpy ? PyObject_CallMethod(numpy, "empty", "i", 0) : NULL;
  const int result = array ? framework_of(array, found) : -1;
  Py_XDECREF(array);
  Py_XDECREF(numpy);
  return result;
}

static int keep_alive(PyObject *owner, PyObject **owners) {
  if (owner == Py_None) return 0;
  if (!*owners) *owners = PyList_New(0);
  return *owners ? PyList_Append(*owners, owner) : -1;
}

/* `described` is a View of _tensors.py. */
static int read_view(PyObject *described, array_view *view, PyObject **owners) {
  unsigned long long address = 0;
  PyObject *shape = NULL;
  PyObject *strides = NULL;
  PyObject *owner = NULL;
  int has_byte_strides = 0;
  dop_tensor *tensor = &view->tensor;
  *tensor = (dop_tensor){.shape = view->shape};
  if (!PyArg_ParseTuple(described, "K(ii)IOOOp", &address, &tensor->device.type, &tensor->device.id,
                        &tensor->dtype, &shape, &strides, &owner, &has_byte_strides)) {
    return -1;
  }
  view->has_byte_strides = has_byte_strides;
  tensor->data = (void *)(uintptr_t)address;  // NOLINT(performance-no-int-to-ptr)
  tensor->rank = ints_from_tuple(shape, view->shape);
  if (tensor->rank < 0) return -1;
  if (strides != Py_None) {
    if (ints_from_tuple(strides, view->strides) < 0) return -1;
    tensor->strides = view->strides;
  }
  return keep_alive(owner, owners);
}

int framework_view(const framework *kind, PyObject *array, PyObject *role, bool writable,
                   array_view *view, PyObject **owners) {
  view->has_byte_strides = false;
  const int done = kind->shortcuts.view ? kind->shortcuts.view(array, writable, view) : 0;
  if (done) return done < 0 ? -1 : 0;
  PyObject *described =
      PyObject_CallFunctionObjArgs(kind->view, array, role, writable ? Py_True : Py_False, NULL);
  if (!described) return -1;
  const int result = read_view(described, view, owners);
  Py_DECREF(described);
  return result;
}

int framework_own(PyObject *object) {
  const framework *kind = NULL;
  if (framework_of(object, &kind) < 0) return -1;
  if (!kind || kind->own == Py_None || (kind->shortcuts.own && kind->shortcuts.own(object)))
    return 0;
  PyObject *result = PyObject_CallFunctionObjArgs(kind->own, object, NULL);
  Py_XDECREF(result);
  return result ? 0 : leave_to_adapter(); /* whose view will say what is wrong */
}

PyObject *framework_empty(const framework *kind, const dop_tensor *layout) {
  PyObject *array = NULL;
  if (kind->shortcuts.empty && kind->shortcuts.empty(layout, &array)) return array;
  return PyObject_CallFunction(kind->empty, "NI(ii)", tuple_from_ints(layout->shape, layout->rank),
                               layout->dtype, layout->device.type, layout->device.id);
}

int framework_stream(const framework *kind, dop_device device, void **stream) {
  const int done = kind->shortcuts.stream ? kind->shortcuts.stream(device, stream) : 0;
  if (done) return done < 0 ? -1 : 0;
  PyObject *handle = PyObject_CallFunction(kind->stream, "i", device.id);
  if (!handle) return -1;
  *stream = PyLong_AsVoidPtr(handle);
  Py_DECREF(handle);
  return PyErr_Occurred() ? -1 : 0;
}

PyObject *core_identify(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *object = NULL;
  PyObject *role = NULL;
  PyObject *owners = NULL;
  const framework *kind = NULL;
  array_view view = {0};
  if (!PyArg_ParseTuple(arguments, "OU", &object, &role) || framework_of(object, &kind) < 0) {
    return NULL;
  }
  if (!kind) Py_RETURN_NONE;
  const int result = framework_view(kind, object, role, false, &view, &owners);
  Py_XDECREF(owners);
  if (result < 0) return NULL;
  return Py_BuildValue("O(ii)IN", adapters[kind - frameworks], view.tensor.device.type,
                       view.tensor.device.id, view.tensor.dtype,
                       tuple_from_ints(view.tensor.shape, view.tensor.rank));
}
