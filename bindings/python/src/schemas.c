/* The registry's schemas as plain tuples, which _schema.py turns into dataclasses. */
#include "core.h"

/* Takes the item, which may be NULL, and drops the list on failure. */
static void append(PyObject **list, PyObject *item) {
  if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
  Py_XDECREF(item);
}

static PyObject *tuple_from_floats(const double *values, int64_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int64_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyFloat_FromDouble(values[i]);
    if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *value_object(const dop_value *value) {
  switch (value->type) {
    case DOP_VALUE_BOOL: return PyBool_FromLong(value->integer != 0);
    case DOP_VALUE_INT: return PyLong_FromLongLong(value->integer);
    case DOP_VALUE_UINT: return PyLong_FromUnsignedLongLong(value->unsigned_integer);
    case DOP_VALUE_FLOAT: return PyFloat_FromDouble(value->real);
    case DOP_VALUE_COMPLEX: return PyComplex_FromDoubles(value->real, value->imaginary);
    case DOP_VALUE_STRING: return PyUnicode_FromString(value->string);
    case DOP_VALUE_INTS: return tuple_from_ints(value->ints, value->count);
    case DOP_VALUE_FLOATS: return tuple_from_floats(value->floats, value->count);
    default: Py_RETURN_NONE;
  }
}

static PyObject *choice_list(const char *const *choices) {
  if (!choices) Py_RETURN_NONE;
  PyObject *list = PyList_New(0);
  for (; list && *choices; choices++) append(&list, PyUnicode_FromString(*choices));
  return list;
}

static PyObject *dtype_list(const dop_dtype *dtypes) {
  if (!dtypes) Py_RETURN_NONE;
  PyObject *list = PyList_New(0);
  for (; list && *dtypes; dtypes++) append(&list, Py_BuildValue("z", dop_dtype_name(*dtypes)));
  return list;
}

static PyObject *operand_list(const dop_operand_schema *operands, int32_t count) {
  PyObject *list = PyList_New(0);
  for (const dop_operand_schema *each = operands; list && count--; each++) {
    append(&list, Py_BuildValue("zzNNNI", each->name, each->doc, dtype_list(each->dtypes),
                                PyBool_FromLong(each->flags & DOP_OPERAND_OPTIONAL),
                                PyBool_FromLong(each->flags & DOP_OPERAND_VARIADIC),
                                (unsigned)each->in_place_inputs));
  }
  return list;
}

static PyObject *attribute_list(const dop_attribute_schema *attributes, int32_t count) {
  PyObject *list = PyList_New(0);
  for (const dop_attribute_schema *each = attributes; list && count--; each++) {
    append(&list, Py_BuildValue("zziNNN", each->name, each->doc, (int)each->type,
                                PyBool_FromLong(each->flags & DOP_ATTRIBUTE_REQUIRED),
                                value_object(&each->default_value), choice_list(each->choices)));
  }
  return list;
}

PyObject *core_schemas(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  PyObject *list = PyList_New(0);
  for (int32_t position = 0; list; position++) {
    const dop_schema *schema = dop_engine_op_at(engine, position);
    if (!schema) break;
    append(&list, Py_BuildValue("zzNNNI", schema->name, schema->doc,
                                operand_list(schema->inputs, schema->input_count),
                                operand_list(schema->outputs, schema->output_count),
                                attribute_list(schema->attributes, schema->attribute_count),
                                (unsigned)schema->device_types));
  }
  return list;
}
