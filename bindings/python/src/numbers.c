/* A shortcut for a number that stands for an input, as in where(mask, x, 0) or as src, on the CPU.
 * Whatever it leaves, and any refusal, is for as_arrays in _arguments.py. */
#include "core.h"

static bool is_number(PyObject *object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object);
}

/* By the library's rules: an index into no rows is skipped, and gives `fill`. */
static bool store(PyObject *number, const dop_tensor *to) {
  /* One serves all threads, since nothing here lets go of the GIL. */
  static dop_context *context;
  static int32_t position;
  static const int64_t no_rows = 0;
  const dop_tensor x = {.device = to->device, .rank = 1, .dtype = to->dtype, .shape = &no_rows};
  const dop_tensor index = {.data = &position, .device = to->device, .dtype = DOP_I32};
  dop_error error;
  if (!context && dop_context_create(engine, "pull_rows", &context, &error) != DOP_OK) return false;
  dop_context_reset(context);
  dop_context_set_string(context, "index_mode", "skip");
  if (set_scalar(context, "pull_rows", "fill", number) < 0) {
    PyErr_Clear();
    return false;
  }
  dop_context_set_input(context, 0, &x);
  dop_context_set_input(context, 1, &index);
  dop_context_set_output(context, 0, to);
  return run_on_cpu(context, false, &error) == DOP_OK;
}

/* Like a shortcut's `view`, which has no effect that viewing the array again would repeat. */
static int peek(PyObject *array, array_view *view) {
  const framework *kind = NULL;
  if (framework_of(array, &kind) < 0) return -1;
  return kind && kind->shortcuts.view ? kind->shortcuts.view(array, false, view) : 0;
}

int is_boxed_number(PyObject *value, const framework *kind, PyObject *first_input) {
  const framework *lead = NULL;
  if (!first_input || kind->shortcuts.view != numpy_shortcuts.view) return 0;
  if (framework_of(first_input, &lead) < 0) return -1;
  if (!lead || lead == kind) return 0;
  PyObject *rank = PyObject_GetAttrString(value, "ndim");
  const int is_boxed = rank ? PyObject_Not(rank) : -1;
  Py_XDECREF(rank);
  return is_boxed;
}

int store_lone_number(const op_function *function, PyObject *inputs, array_view *view,
                      stored_number *stored) {
  PyObject *number = NULL;
  PyObject *partner = PyTuple_GetItem(inputs, 0); /* dest, unless there is another branch */
  int place = -1;
  for (int i = 0; i < function->schema->input_count && i < PyTuple_Size(inputs); i++) {
    if (!function->parameters[i].takes_number) continue;
    PyObject *input = PyTuple_GetItem(inputs, i);
    if (is_number(input)) {
      if (number) return 0;
      number = input;
      place = i;
    } else {
      partner = input;
    }
  }
  if (!number) return 0;
  const int seen = peek(partner, view);
  if (seen <= 0) return seen;
  if (view->tensor.device.type != DOP_DEVICE_CPU) return 0;
  stored->tensor = (dop_tensor){
      .data = stored->bytes, .device = view->tensor.device, .dtype = view->tensor.dtype};
  if (store(number, &stored->tensor)) stored->input = place;
  return 0;
}
