/* Python values as attributes. The library checks them against the schema. */
#include "core.h"

#include <string.h>

enum { SHORT_LIST = 64 };

typedef struct attribute_target {
  dop_context *context;
  const char *op;
  const char *name;
} attribute_target;

static int refuse_wide_integer(const attribute_target *target) {
  PyErr_Format(PyExc_ValueError, "%s: %s does not fit in 64 bits", target->op, target->name);
  return -1;
}

static int set_integer(const attribute_target *target, PyObject *value) {
  int overflow = 0;
  const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (!overflow) {
    dop_context_set_int(target->context, target->name, number);
    return 0;
  }
  const unsigned long long large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred()) return refuse_wide_integer(target);
  dop_context_set_uint(target->context, target->name, large);
  return 0;
}

static int read_integers(const attribute_target *target, PyObject *tuple, int64_t *values) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++) {
    PyObject *item = PyTuple_GetItem(tuple, i);
    int overflow = 0;
    if (PyBool_Check(item) || !PyIndex_Check(item)) {
      PyErr_Format(PyExc_TypeError, "%s: %s cannot hold %R", target->op, target->name, item);
      return -1;
    }
    values[i] = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow) return refuse_wide_integer(target);
    if (values[i] == -1 && PyErr_Occurred()) return -1;
  }
  return 0;
}

/* Takes the tuple, which may be NULL. */
static int set_integers(const attribute_target *target, PyObject *tuple) {
  if (!tuple) return -1;
  const Py_ssize_t count = PyTuple_Size(tuple);
  int64_t few[SHORT_LIST];
  int64_t *values = count <= SHORT_LIST ? few : PyMem_Calloc((size_t)count, sizeof *values);
  const int result = values ? read_integers(target, tuple, values) : -1;
  if (!values) PyErr_NoMemory();
  if (result == 0) dop_context_set_ints(target->context, target->name, values, count);
  if (values != few) PyMem_Free(values);
  Py_DECREF(tuple);
  return result;
}

static int read_floats(const attribute_target *target, PyObject *tuple, double *values) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++) {
    PyObject *item = PyTuple_GetItem(tuple, i);
    values[i] = PyFloat_AsDouble(item);
    if (PyBool_Check(item) || (values[i] == -1 && PyErr_Occurred())) {
      PyErr_Clear();
      PyErr_Format(PyExc_TypeError, "%s: %s cannot hold %R", target->op, target->name, item);
      return -1;
    }
  }
  return 0;
}

/* Takes the tuple, which may be NULL. */
static int set_floats(const attribute_target *target, PyObject *tuple) {
  if (!tuple) return -1;
  const Py_ssize_t count = PyTuple_Size(tuple);
  double *values = PyMem_Calloc((size_t)count, sizeof *values);
  const int result = values ? read_floats(target, tuple, values) : -1;
  if (!values) PyErr_NoMemory();
  if (result == 0) dop_context_set_floats(target->context, target->name, values, count);
  PyMem_Free(values);
  Py_DECREF(tuple);
  return result;
}

static int set_string(const attribute_target *target, PyObject *value) {
  Py_ssize_t length = 0;
  const char *text = PyUnicode_AsUTF8AndSize(value, &length);
  if (!text) return -1;
  if (strlen(text) != (size_t)length) {
    PyErr_Format(PyExc_ValueError, "%s: %s holds a null character", target->op, target->name);
    return -1;
  }
  dop_context_set_string(target->context, target->name, text);
  return 0;
}

/* Returns 1 if the value is of no built-in type that an attribute can have. */
static int set_built_in(const attribute_target *target, dop_value_type wanted, PyObject *value) {
  if (PyBool_Check(value)) {
    dop_context_set_bool(target->context, target->name, value == Py_True);
    return 0;
  }
  if (wanted == DOP_VALUE_FLOATS && (PyLong_Check(value) || PyFloat_Check(value))) {
    return set_floats(target, PyTuple_Pack(1, value));
  }
  if (PyLong_Check(value)) {
    return wanted == DOP_VALUE_INTS ? set_integers(target, PyTuple_Pack(1, value))
                                    : set_integer(target, value);
  }
  if (PyUnicode_Check(value)) return set_string(target, value);
  if (PyFloat_Check(value)) {
    dop_context_set_float(target->context, target->name, PyFloat_AsDouble(value));
    return 0;
  }
  if (PyTuple_Check(value) || PyList_Check(value)) {
    return (wanted == DOP_VALUE_FLOATS ? set_floats : set_integers)(target,
                                                                    PySequence_Tuple(value));
  }
  if (!PyComplex_Check(value)) return 1;
  dop_context_set_complex(target->context, target->name, PyComplex_RealAsDouble(value),
                          PyComplex_ImagAsDouble(value));
  return 0;
}

int set_scalar(dop_context *context, const char *op, const char *name, PyObject *number) {
  return set_built_in(&(attribute_target){context, op, name}, DOP_VALUE_SCALAR, number);
}

int set_attribute(dop_context *context, const dop_schema *schema, int attribute, PyObject *value) {
  const dop_attribute_schema *declared = &schema->attributes[attribute];
  const attribute_target target = {context, schema->name, declared->name};
  int result = set_built_in(&target, declared->type, value);
  if (result != 1) return result;
  PyObject *converted = PyObject_CallFunctionObjArgs(hooks.as_attribute, value, NULL);
  if (!converted) return -1;
  result = set_built_in(&target, declared->type, converted);
  Py_DECREF(converted);
  if (result != 1) return result;
  PyErr_Format(PyExc_TypeError, "%s: %s cannot be of %R", target.op, target.name, Py_TYPE(value));
  return -1;
}
