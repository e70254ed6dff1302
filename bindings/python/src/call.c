/* One call of an op: its operands, its stream, its run and its results. */
#include "core.h"

#include <stdio.h>

/* Below this many elements in all, handing over the GIL would cost more than the work. */
#define LONG_WORK_ELEMENTS 16384.0

typedef struct op_call {
  const op_function *function;
  dop_context *context;
  PyObject *inputs;      /* a tuple of arrays, `number` aside */
  PyObject *outputs;     /* a tuple of arrays */
  PyObject *owners;      /* see framework_view */
  const framework *lead; /* the first operand's, which also gives the device and the stream */
  dop_device device;
  void *stream;
  bool must_wait;
  double elements;
  array_view *view;
  stored_number number;
} op_call;

static PyObject *input_role(const op_call *call, int declared) {
  return PyTuple_GetItem(call->function->roles, declared);
}

static PyObject *output_role(const op_call *call) {
  return PyTuple_GetItem(call->function->roles, call->function->schema->input_count);
}

static bool has_one_output(const dop_schema *schema) {
  return schema->output_count == 1 &&
         !(schema->outputs[0].flags & (DOP_OPERAND_VARIADIC | DOP_OPERAND_OPTIONAL));
}

static int refuse_device(const op_call *call, PyObject *role) {
  const dop_device devices[2] = {call->view->tensor.device, call->device};
  char names[2][24] = {"cpu", "cpu"};
  for (int i = 0; i < 2; i++) {
    if (devices[i].type == DOP_DEVICE_CPU) continue;
    (void)snprintf(names[i], sizeof names[i], "cuda:%d", (int)devices[i].id);
  }
  PyErr_Format(PyExc_ValueError, "%U is on %s, but the first input is on %s", role, names[0],
               names[1]);
  return -1;
}

static int take_lead(op_call *call, const framework *kind) {
  call->lead = kind;
  call->device = call->view->tensor.device;
  call->must_wait = kind->is_foreign;
  if (call->device.type != DOP_DEVICE_CUDA) return 0;
  return framework_stream(kind, call->device, &call->stream);
}

/* An array of another framework may still be being written on that one's stream, and may be read,
 * or freed and reused, there as soon as the call returns. */
static int order_with(op_call *call, const framework *kind) {
  void *stream = NULL;
  if (framework_stream(kind, call->device, &stream) < 0) return -1;
  call->must_wait |= kind->is_foreign || stream != call->stream;
  return stream == call->stream ? 0 : wait_for_stream(call->device, stream);
}

/* Puts the array in call->view. */
static int view_operand(op_call *call, PyObject *array, PyObject *role, bool writable) {
  const framework *kind = NULL;
  const dop_tensor *tensor = &call->view->tensor;
  if (framework_of(array, &kind) < 0) return -1;
  if (!kind) {
    Py_XDECREF(PyObject_CallFunctionObjArgs(hooks.refuse_operand, array, role, NULL));
    return -1;
  }
  if (framework_view(kind, array, role, writable, call->view, &call->owners) < 0) return -1;
  double elements = 1;
  for (int32_t axis = 0; axis < tensor->rank; axis++) elements *= (double)tensor->shape[axis];
  call->elements += elements;
  if (!call->lead) return take_lead(call, kind);
  if (tensor->device.type != call->device.type || tensor->device.id != call->device.id) {
    return refuse_device(call, role);
  }
  return kind != call->lead && call->device.type == DOP_DEVICE_CUDA ? order_with(call, kind) : 0;
}

/* The inputs, with arrays in place of lists and of any number but call->number. */
static PyObject *as_arrays(op_call *call, PyObject *inputs, PyObject *out) {
  const op_function *function = call->function;
  for (Py_ssize_t i = 0, count = PyTuple_Size(inputs); i < count; i++) {
    const framework *kind = NULL;
    if (framework_of(PyTuple_GetItem(inputs, i), &kind) < 0) return NULL;
    if (kind) {
      if (i >= function->schema->input_count || !function->parameters[i].takes_number) continue;
      const int is_boxed =
          is_boxed_number(PyTuple_GetItem(inputs, i), kind, PyTuple_GetItem(inputs, 0));
      if (is_boxed < 0) return NULL;
      if (!is_boxed) continue;
    } else if (call->number.input < 0) {
      if (store_lone_number(function, inputs, call->view, &call->number) < 0) return NULL;
      if (call->number.input == i) continue;
    }
    call->number.input = -1;
    return PyObject_CallFunction(hooks.as_arrays, "sOO", function->schema->name, inputs,
                                 out ? out : Py_None);
  }
  return Py_NewRef(inputs);
}

static int count_operands(PyObject *arrays, PyObject *role) {
  const Py_ssize_t count = PyTuple_Size(arrays);
  if (count <= DOP_MAX_OPERANDS) return (int)count;
  PyErr_Format(PyExc_ValueError, "%U has %zd arrays; the most is %d", role, count,
               DOP_MAX_OPERANDS);
  return -1;
}

static int set_inputs(op_call *call) {
  const dop_schema *schema = call->function->schema;
  const int declared = schema->input_count;
  const bool needs_none = declared == 0 || schema->inputs[0].flags & DOP_OPERAND_OPTIONAL;
  if (needs_none && PyTuple_Size(call->inputs) == 0) return 0;
  const int count = count_operands(call->inputs, input_role(call, declared - 1));
  if (count == 0) PyErr_Format(PyExc_ValueError, "%U needs an array", input_role(call, 0));
  if (count <= 0) return -1;
  PyObject *role = NULL;
  for (int i = 0; i < count; i++) {
    if (i < declared) role = input_role(call, i);
    if (i == call->number.input) {
      dop_context_set_input(call->context, i, &call->number.tensor);
      continue;
    }
    if (view_operand(call, PyTuple_GetItem(call->inputs, i), role, false) < 0) return -1;
    if (call->view->has_byte_strides) {
      dop_context_set_byte_strided_input(call->context, i, &call->view->tensor);
    } else {
      dop_context_set_input(call->context, i, &call->view->tensor);
    }
  }
  return 0;
}

static int set_outputs(op_call *call) {
  PyObject *role = output_role(call);
  const int count = count_operands(call->outputs, role);
  for (int i = 0; i < count; i++) {
    if (view_operand(call, PyTuple_GetItem(call->outputs, i), role, true) < 0) return -1;
    if (call->view->has_byte_strides) {
      dop_context_set_byte_strided_output(call->context, i, &call->view->tensor);
    } else {
      dop_context_set_output(call->context, i, &call->view->tensor);
    }
  }
  return count < 0 ? -1 : 0;
}

static PyObject *new_outputs(const op_call *call) {
  const framework *kind = call->lead;
  if (!kind && numpy_framework(&kind) < 0) return NULL;
  const dop_tensor *layouts = NULL;
  int32_t count = 0;
  dop_error error;
  if (dop_context_infer(call->context, &layouts, &count, &error) != DOP_OK) {
    raise_error(&error);
    return NULL;
  }
  PyObject *outputs = PyTuple_New(count);
  for (int32_t i = 0; outputs && i < count; i++) {
    PyObject *array = framework_empty(kind, &layouts[i]);
    if (!array || PyTuple_SetItem(outputs, i, array) < 0) Py_CLEAR(outputs);
  }
  return outputs;
}

static PyObject *given_outputs(const op_call *call, PyObject *out) {
  const framework *kind = NULL;
  if (has_one_output(call->function->schema)) return PyTuple_Pack(1, out);
  if (framework_of(out, &kind) < 0) return NULL;
  if (!kind && PySequence_Check(out)) return PySequence_Tuple(out);
  return PyErr_Format(PyExc_TypeError, "%U must be a sequence of arrays, not %R", output_role(call),
                      Py_TYPE(out));
}

/* An input that shares its memory with an output must be seen after that has moved. */
static int own_outputs(PyObject *outputs) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(outputs); i < count; i++) {
    if (framework_own(PyTuple_GetItem(outputs, i)) < 0) return -1;
  }
  return 0;
}

static int set_operands(op_call *call, PyObject *inputs, PyObject *out) {
  if (out) {
    call->outputs = given_outputs(call, out);
    if (!call->outputs || own_outputs(call->outputs) < 0) return -1;
  }
  call->inputs = as_arrays(call, inputs, out);
  if (!call->inputs || set_inputs(call) < 0) return -1;
  if (!out) call->outputs = new_outputs(call);
  return call->outputs ? set_outputs(call) : -1;
}

/* Tells each framework of the writes to its arrays, a stretch of them at a time. */
static int report_writes(PyObject *outputs) {
  const Py_ssize_t count = PyTuple_Size(outputs);
  for (Py_ssize_t begin = 0, end = 0; begin < count; begin = end) {
    PyObject *first = PyTuple_GetItem(outputs, end++);
    const framework *kind = NULL;
    if (framework_of(first, &kind) < 0) return -1;
    if (!kind || kind->written == Py_None) continue;
    if (kind->shortcuts.written && kind->shortcuts.written(first)) continue;
    while (end < count && Py_TYPE(PyTuple_GetItem(outputs, end)) == Py_TYPE(first)) end++;
    PyObject *arrays = PyTuple_GetSlice(outputs, begin, end);
    PyObject *result = arrays ? PyObject_CallFunctionObjArgs(kind->written, arrays, NULL) : NULL;
    Py_XDECREF(arrays);
    if (!result) return -1;
    Py_DECREF(result);
  }
  return 0;
}

static int run(const op_call *call, check_mode check, bool writes_to_given) {
  dop_error error;
  if (call->device.type == DOP_DEVICE_CPU) {
    error.status = run_on_cpu(call->context, call->elements >= LONG_WORK_ELEMENTS, &error);
  } else {
    const cuda_call on_cuda = {call->context, call->device, call->stream, check, call->must_wait};
    if (run_on_cuda(&on_cuda, &error) < 0) return -1;
  }
  const bool may_have_written = error.status == DOP_OK || error.status == DOP_ERROR_INDEX;
  if (writes_to_given && may_have_written && report_writes(call->outputs) < 0) return -1;
  return error.status == DOP_OK ? 0 : raise_error(&error);
}

static PyObject *new_results(const op_call *call) {
  PyObject *results = call->lead && call->lead->is_foreign
                          ? PyObject_CallFunction(call->lead->adopt, "OO", call->outputs,
                                                  PyTuple_GetItem(call->inputs, 0))
                          : Py_NewRef(call->outputs);
  if (!results || !has_one_output(call->function->schema)) return results;
  PyObject *result = Py_XNewRef(PyTuple_GetItem(results, 0));
  Py_DECREF(results);
  return result;
}

PyObject *call_op(const op_function *function, dop_context *context, PyObject *inputs,
                  PyObject *out, check_mode check) {
  array_view view; /* too large to clear at each call */
  view.tracing_ruled_out = false;
  op_call call = {.function = function,
                  .context = context,
                  .device = {DOP_DEVICE_CPU, 0},
                  .view = &view,
                  .number.input = -1};
  PyObject *result = NULL;
  if (set_operands(&call, inputs, out) == 0 && run(&call, check, out != NULL) == 0) {
    result = out ? Py_NewRef(out) : new_results(&call);
  }
  Py_XDECREF(call.owners);
  Py_XDECREF(call.outputs);
  Py_XDECREF(call.inputs);
  return result;
}
