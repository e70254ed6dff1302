/* The module, its engine, and the calls that only pass through to the engine. */
#include "core.h"

#include <string.h>

dop_engine *engine;
python_hooks hooks;

PyObject *exception_from(const dop_error *error) {
  /* A message may have been cut in the middle of a character. */
  PyObject *message =
      PyUnicode_DecodeUTF8(error->message, (Py_ssize_t)strlen(error->message), "replace");
  return PyObject_CallFunction(hooks.as_exception, "iNiLLLL", (int)error->status, message,
                               (int)error->input, (long long)error->position,
                               (long long)error->value, (long long)error->lowest,
                               (long long)error->limit);
}

int raise_error(const dop_error *error) {
  PyObject *exception = exception_from(error);
  if (exception) {
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_DECREF(exception);
  }
  return -1;
}

static PyObject *core_set_hooks(PyObject *Py_UNUSED(module), PyObject *arguments) {
  python_hooks given;
  if (!PyArg_ParseTuple(arguments, "OOOOOOOO", &given.framework_of, &given.as_arrays,
                        &given.as_attribute, &given.is_column, &given.as_exception,
                        &given.refuse_operand, &given.current_collector, &given.find_profiler)) {
    return NULL;
  }
  Py_INCREF(arguments); /* for good */
  hooks = given;
  Py_RETURN_NONE;
}

static PyObject *core_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  return PyUnicode_FromString(dop_version());
}

static PyObject *core_engine_address(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  return PyLong_FromVoidPtr(engine);
}

static PyObject *core_dtype_name(PyObject *Py_UNUSED(module), PyObject *arguments) {
  unsigned dtype = 0;
  if (!PyArg_ParseTuple(arguments, "I", &dtype)) return NULL;
  return Py_BuildValue("z", dop_dtype_name(dtype));
}

static PyObject *core_find_op(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *name = NULL;
  const dop_schema *schema = NULL;
  dop_error error;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
  if (dop_engine_find_op(engine, name, &schema, &error) != DOP_OK) {
    raise_error(&error);
    return NULL;
  }
  Py_RETURN_NONE;
}

static PyObject *core_load_ops(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *path = NULL;
  dop_error error;
  if (!PyArg_ParseTuple(arguments, "y", &path)) return NULL;
  const dop_status status = dop_engine_load_ops(engine, path, &error);
  if (status == DOP_OK) Py_RETURN_NONE;
  if (status == DOP_ERROR_NOT_FOUND) return PyErr_Format(PyExc_OSError, "%s", error.message);
  raise_error(&error);
  return NULL;
}

static PyObject *core_set_threads(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int threads = 0;
  if (!PyArg_ParseTuple(arguments, "i", &threads)) return NULL;
  dop_engine_set_threads(engine, threads);
  Py_RETURN_NONE;
}

static PyObject *core_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  return PyLong_FromLong(dop_engine_threads(engine));
}

static PyObject *core_cuda_device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  return PyLong_FromLong(dop_device_count(DOP_DEVICE_CUDA));
}

static PyObject *core_trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  destroy_idle_contexts();
  trim_cpu_queues();
  trim_cuda_queues();
  dop_engine_clear_caches(engine);
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"allocate", core_allocate, METH_VARARGS, NULL},
    {"close_collector", core_close_collector, METH_O, NULL},
    {"collect", core_collect, METH_O, NULL},
    {"collector_devices", core_collector_devices, METH_O, NULL},
    {"cuda_device_count", core_cuda_device_count, METH_NOARGS, NULL},
    {"dtype_name", core_dtype_name, METH_VARARGS, NULL},
    {"engine_address", core_engine_address, METH_NOARGS, NULL},
    {"export", core_export, METH_VARARGS, NULL},
    {"find_op", core_find_op, METH_VARARGS, NULL},
    {"identify", core_identify, METH_VARARGS, NULL},
    {"load_ops", core_load_ops, METH_VARARGS, NULL},
    {"make_function", core_make_function, METH_VARARGS, NULL},
    {"may_be_dual", core_may_be_dual, METH_O, NULL},
    {"new_collector", core_new_collector, METH_O, NULL},
    {"read_capsule", core_read_capsule, METH_O, NULL},
    {"schemas", core_schemas, METH_NOARGS, NULL},
    {"set_hooks", core_set_hooks, METH_VARARGS, NULL},
    {"set_threads", core_set_threads, METH_VARARGS, NULL},
    {"synchronize", core_synchronize, METH_NOARGS, NULL},
    {"threads", core_threads, METH_NOARGS, NULL},
    {"trim", core_trim, METH_NOARGS, NULL},
    {"version", core_version, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT, .m_name = "declops._core", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void) {
  dop_error error;
  if (!engine) {
    if (cuda_queues_init() < 0) return NULL;
    if (dop_engine_create(NULL, &engine, &error) != DOP_OK) {
      return PyErr_Format(PyExc_ImportError, "%s", error.message);
    }
  }
  return PyModule_Create(&definition);
}
