/* An op as a built-in function: sorts the arguments into inputs, attributes and `out`. */
#include "core.h"

#include <string.h>

static int find_parameter(const op_function *function, PyObject *name) {
  for (int i = 0; i < function->parameter_count; i++) {
    if (function->parameters[i].name == name) return i;
  }
  /* A name that was made at run time may not be interned. */
  for (int i = 0; i < function->parameter_count; i++) {
    if (PyUnicode_Compare(function->parameters[i].name, name) == 0) return i;
  }
  return -1;
}

/* The library's message suggests the nearest attribute. */
static int refuse_keyword(const op_function *function, dop_context *context, PyObject *name) {
  const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
  const dop_tensor *outputs = NULL;
  int32_t count = 0;
  dop_error error;
  if (!text) return -1;
  dop_context_set_bool(context, text, 0);
  if (dop_context_infer(context, &outputs, &count, &error) == DOP_ERROR_NOT_FOUND) {
    PyErr_Format(PyExc_TypeError, "%s", error.message);
  } else {
    PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R",
                 function->schema->name, name);
  }
  return -1;
}

/* Gives each parameter its argument. `bound` starts as NULLs, and one stays NULL for None. */
static int bind(const op_function *function, dop_context *context, PyObject *const *arguments,
                Py_ssize_t positional_count, PyObject *keywords, PyObject **bound) {
  const char *op = function->schema->name;
  if (positional_count > function->positional_count) {
    PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)", op,
                 function->positional_count, positional_count);
    return -1;
  }
  for (int i = 0; i < positional_count; i++) bound[i] = arguments[i];
  for (Py_ssize_t i = 0, count = keywords ? PyTuple_Size(keywords) : 0; i < count; i++) {
    PyObject *name = PyTuple_GetItem(keywords, i);
    const int place = find_parameter(function, name);
    if (place < 0) return refuse_keyword(function, context, name);
    if (bound[place]) {
      PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument %R", op, name);
      return -1;
    }
    bound[place] = arguments[positional_count + i];
  }
  for (int i = 0; i < function->parameter_count; i++) {
    if (bound[i] == Py_None) bound[i] = NULL;
  }
  return 0;
}

/* For a parameter that is either an input or an attribute. */
static int is_for_attribute(PyObject *value, dop_value_type wanted, PyObject *first_input) {
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) return 1;
  const framework *kind = NULL;
  if (framework_of(value, &kind) < 0) return -1;
  if (kind) return is_boxed_number(value, kind, first_input);
  if (PyList_Check(value) || PyTuple_Check(value)) {
    return wanted == DOP_VALUE_INTS || wanted == DOP_VALUE_FLOATS;
  }
  PyObject *is_column = PyObject_CallFunctionObjArgs(hooks.is_column, value, NULL);
  const int result = is_column ? PyObject_Not(is_column) : -1;
  Py_XDECREF(is_column);
  return result;
}

/* Sets the attributes, and takes them out of `bound`. */
static int set_attributes(const op_function *function, dop_context *context, PyObject **bound) {
  for (int i = 0; i < function->parameter_count; i++) {
    const parameter *declared = &function->parameters[i];
    if (!bound[i] || declared->attribute < 0) continue;
    const dop_value_type wanted = function->schema->attributes[declared->attribute].type;
    const int is_attribute = declared->input < 0 ? 1 : is_for_attribute(bound[i], wanted, bound[0]);
    if (is_attribute < 0) return -1;
    if (!is_attribute) continue;
    if (set_attribute(context, function->schema, declared->attribute, bound[i]) < 0) return -1;
    bound[i] = NULL;
  }
  return 0;
}

/* A tuple, so that the arrays outlive the call whatever another thread does to a list. */
static PyObject *variadic_tuple(const op_function *function, int input, PyObject *arrays) {
  const framework *kind = NULL;
  if (framework_of(arrays, &kind) < 0) return NULL;
  if (!kind && PyType_GetSlot(Py_TYPE(arrays), Py_tp_iter)) return PySequence_Tuple(arrays);
  return PyErr_Format(PyExc_TypeError, "%U must be a sequence of arrays, not %R",
                      PyTuple_GetItem(function->roles, input), Py_TYPE(arrays));
}

/* The inputs are the first parameters, in their order. */
static PyObject *flat_inputs(const op_function *function, PyObject *const *bound) {
  const dop_schema *schema = function->schema;
  int count = schema->input_count;
  while (count > 0 && !bound[count - 1] && schema->inputs[count - 1].flags & DOP_OPERAND_OPTIONAL) {
    count--;
  }
  for (int i = 0; i < count; i++) {
    if (bound[i]) continue;
    return PyErr_Format(PyExc_TypeError, "%s() missing required argument %R", schema->name,
                        function->parameters[i].name);
  }
  PyObject *rest = NULL;
  if (count > 0 && schema->inputs[count - 1].flags & DOP_OPERAND_VARIADIC) {
    count--;
    rest = variadic_tuple(function, count, bound[count]);
    if (!rest || count == 0) return rest;
  }
  PyObject *inputs = PyTuple_New(count);
  for (int i = 0; inputs && i < count; i++) PyTuple_SetItem(inputs, i, Py_NewRef(bound[i]));
  if (!rest) return inputs;
  PyObject *joined = inputs ? PySequence_Concat(inputs, rest) : NULL;
  Py_XDECREF(inputs);
  Py_DECREF(rest);
  return joined;
}

/* Leaves the mode as it is if `given` is NULL. */
static int read_check(PyObject *given, check_mode *mode) {
  if (!given) return 0;
  if (PyUnicode_Check(given)) {
    *mode = CHECK_HALT;
    if (PyUnicode_CompareWithASCIIString(given, "halt") == 0) return 0;
    *mode = CHECK_VOUCHED;
    if (PyUnicode_CompareWithASCIIString(given, "_vouched") == 0) return 0;
    PyErr_Format(PyExc_ValueError, "check is %R, and must be None, True, False or 'halt'", given);
    return -1;
  }
  const int is_true = PyObject_IsTrue(given);
  *mode = is_true ? CHECK_NOW : CHECK_LATER;
  return is_true < 0 ? -1 : 0;
}

static PyObject *call_in_context(const op_function *function, dop_context *context,
                                 PyObject *const *arguments, Py_ssize_t positional_count,
                                 PyObject *keywords) {
  PyObject *bound[MAX_PARAMETERS]; /* too large to clear whole at each call */
  memset((void *)bound, 0, (size_t)function->parameter_count * sizeof(PyObject *));
  if (bind(function, context, arguments, positional_count, keywords, bound) < 0) return NULL;
  PyObject *out = bound[function->parameter_count - 2];
  check_mode check = function->has_indices ? CHECK_BY_DEFAULT : CHECK_LATER;
  if (read_check(bound[function->parameter_count - 1], &check) < 0) return NULL;
  if (set_attributes(function, context, bound) < 0) return NULL;
  PyObject *inputs = flat_inputs(function, bound);
  if (!inputs) return NULL;
  PyObject *result = call_op(function, context, inputs, out, check);
  Py_DECREF(inputs);
  return result;
}

static PyObject *call_with_a_context(op_function *function, PyObject *const *arguments,
                                     Py_ssize_t positional_count, PyObject *keywords) {
  dop_context *context = function->idle_context;
  dop_error error;
  function->idle_context = NULL;
  if (!context && dop_context_create(engine, function->schema->name, &context, &error) != DOP_OK) {
    raise_error(&error);
    return NULL;
  }
  PyObject *result = call_in_context(function, context, arguments, positional_count, keywords);
  if (function->idle_context) {
    dop_context_destroy(context);
  } else {
    dop_context_reset(context); /* which also frees the room for many operands */
    function->idle_context = context;
  }
  return result;
}

static PyObject *call_function(PyObject *holder, PyObject *const *arguments,
                               Py_ssize_t positional_count, PyObject *keywords) {
  op_function *function = PyModule_GetState(holder);
  PyObject *range = NULL;
  if (function->is_profiled && open_profiler_range(function->schema->name, &range) < 0) return NULL;
  PyObject *result = call_with_a_context(function, arguments, positional_count, keywords);
  if (range) close_profiler_range(range);
  return result;
}

static op_function *functions;

void destroy_idle_contexts(void) {
  for (op_function *each = functions; each; each = each->next) {
    dop_context_destroy(each->idle_context);
    each->idle_context = NULL;
  }
}

static void free_holder(void *holder) {
  op_function *function = PyModule_GetState(holder);
  op_function **link = &functions;
  while (*link != function) link = &(*link)->next;
  *link = function->next;
  dop_context_destroy(function->idle_context);
  Py_XDECREF(function->description);
}

/* The function's `self` is a module, since only then does it print and pickle as a function. */
static PyModuleDef holder_definition = {.m_base = PyModuleDef_HEAD_INIT,
                                        .m_name = "declops",
                                        .m_size = sizeof(op_function),
                                        .m_free = free_holder};

static int read_description(op_function *function, PyObject *description) {
  PyMethodDef *method = &function->method;
  PyObject *parameters = NULL;
  dop_error error;
  function->description = Py_NewRef(description);
  if (!PyArg_ParseTuple(description, "ssO!iO!p", &method->ml_name, &method->ml_doc, &PyTuple_Type,
                        &parameters, &function->positional_count, &PyTuple_Type, &function->roles,
                        &function->is_profiled)) {
    return -1;
  }
  if (dop_engine_find_op(engine, method->ml_name, &function->schema, &error) != DOP_OK) {
    return raise_error(&error);
  }
  for (int i = 0; i < function->schema->input_count; i++) {
    if (function->schema->inputs[i].flags & DOP_OPERAND_INDICES) function->has_indices = true;
  }
  method->ml_meth = (PyCFunction)(void (*)(void))call_function;
  method->ml_flags = METH_FASTCALL | METH_KEYWORDS;
  if (PyTuple_Size(parameters) > MAX_PARAMETERS) {
    PyErr_Format(PyExc_ValueError, "%s has too many parameters", method->ml_name);
    return -1;
  }
  function->parameter_count = (int)PyTuple_Size(parameters);
  for (int i = 0; i < function->parameter_count; i++) {
    parameter *declared = &function->parameters[i];
    if (!PyArg_ParseTuple(PyTuple_GetItem(parameters, i), "Uiip", &declared->name, &declared->input,
                          &declared->attribute, &declared->takes_number)) {
      return -1;
    }
  }
  return 0;
}

PyObject *core_make_function(PyObject *Py_UNUSED(module), PyObject *description) {
  PyObject *holder = PyModule_Create(&holder_definition);
  if (!holder) return NULL;
  op_function *function = PyModule_GetState(holder);
  function->next = functions;
  functions = function;
  PyObject *package =
      read_description(function, description) < 0 ? NULL : PyModule_GetNameObject(holder);
  PyObject *made = package ? PyCFunction_NewEx(&function->method, holder, package) : NULL;
  Py_XDECREF(package);
  Py_DECREF(holder);
  return made;
}
