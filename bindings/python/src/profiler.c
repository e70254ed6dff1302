/* Shows calls in torch.profiler, whatever their arrays. */
#include "core.h"

static PyObject *module_name;
/* A ProfilerFlag of _torch_private/eager.py, or None; NULL until PyTorch has been imported. */
static PyObject *found;
static PyObject *globals;
static PyObject *flag_name;
static PyObject *start_range;

static int find_profiler(void) {
  /* Only an import can bring it. */
  static Py_ssize_t module_count;
  PyObject *modules = PyImport_GetModuleDict();
  if (PyDict_Size(modules) == module_count) return 0;
  module_count = PyDict_Size(modules);
  if (!module_name) module_name = PyUnicode_InternFromString("torch.autograd.profiler");
  if (!module_name) return -1;
  if (!PyDict_GetItem(modules, module_name)) return 0;
  found = PyObject_CallNoArgs(hooks.find_profiler); /* kept for good */
  if (!found) return -1;
  if (found == Py_None) return 0;
  return PyArg_ParseTuple(found, "O!UO", &PyDict_Type, &globals, &flag_name, &start_range) ? 0 : -1;
}

int open_profiler_range(const char *op, PyObject **range) {
  *range = NULL;
  if (!found && find_profiler() < 0) return -1;
  if (!globals || PyDict_GetItemWithError(globals, flag_name) != Py_True) return 0;
  *range = PyObject_CallFunction(start_range, "N", PyUnicode_FromFormat("declops::%s", op));
  return *range ? 0 : -1;
}

void close_profiler_range(PyObject *range) {
  PyObject *type = NULL;
  PyObject *value = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject *result = PyObject_CallMethod(range, "__exit__", "OOO", Py_None, Py_None, Py_None);
  if (!result) PyErr_WriteUnraisable(range);
  Py_XDECREF(result);
  Py_DECREF(range);
  PyErr_Restore(type, value, traceback);
}
