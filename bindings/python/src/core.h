/* declops._core: the path of a call, in C. Whatever is rare, or needs a careful message, is handed
 * to the Python side of the package.
 *
 * The GIL guards all state unless a comment says otherwise. A function that returns int gives -1
 * with an exception set on failure. */
#ifndef DECLOPS_PYTHON_CORE_H
#define DECLOPS_PYTHON_CORE_H

#include <Python.h>

#include <declops/declops.h>
#include <stdbool.h>

/* ---- module.c ------------------------------------------------------------------------------ */

/* Never destroyed: an exported buffer may be released after the interpreter is gone. */
extern dop_engine *engine;

/* Python functions, described in _core.pyi. */
typedef struct python_hooks {
  PyObject *framework_of;
  PyObject *as_arrays;
  PyObject *as_attribute;
  PyObject *is_column;
  PyObject *as_exception;
  PyObject *refuse_operand;
  PyObject *current_collector;
  PyObject *find_profiler;
} python_hooks;
extern python_hooks hooks;

PyObject *exception_from(const dop_error *error);
int raise_error(const dop_error *error);

/* ---- tensors.c ----------------------------------------------------------------------------- */

/* A tensor with room for its shape and strides. One serves all the operands of a call in turn. */
typedef struct array_view {
  dop_tensor tensor;
  int64_t shape[DOP_MAX_RANK];
  int64_t strides[DOP_MAX_RANK];
  bool has_byte_strides;
  bool tracing_ruled_out;
  bool tangents_are_possible; /* known once tracing is ruled out */
} array_view;

PyObject *tuple_from_ints(const int64_t *values, int64_t count);
/* Reads at most DOP_MAX_RANK ints from a tuple, and returns how many. */
int ints_from_tuple(PyObject *tuple, int64_t *values);

/* ---- frameworks.c, numpy.c, torch.c -------------------------------------------------------- */

/* Faster ways to do what a framework's adapter does. Each returns 1 if it did the work, and 0 to
 * leave it, and any refusal, to the adapter. */
typedef struct framework_shortcuts {
  int (*load)(PyObject *adapter);
  int (*view)(PyObject *array, bool writable, array_view *view);
  int (*own)(PyObject *array);
  int (*written)(PyObject *array);
  int (*empty)(const dop_tensor *layout, PyObject **array);
  int (*stream)(dop_device device, void **stream);
} framework_shortcuts;
extern const framework_shortcuts numpy_shortcuts;
extern const framework_shortcuts torch_shortcuts;
PyObject *core_may_be_dual(PyObject *module, PyObject *object);

/* The Traits of an adapter in _frameworks.py. */
typedef struct framework {
  PyObject *view;
  PyObject *empty;
  PyObject *stream;
  PyObject *own;     /* may be None */
  PyObject *written; /* may be None */
  PyObject *adopt;   /* None unless it is foreign */
  framework_shortcuts shortcuts;
  bool is_foreign;
} framework;

/* Gives NULL if the object is not an array. */
int framework_of(PyObject *object, const framework **found);
/* For the results of a call with no input. */
int numpy_framework(const framework **found);
/* Whatever else keeps the memory alive is added to `owners`, a list that is made on demand. */
int framework_view(const framework *kind, PyObject *array, PyObject *role, bool writable,
                   array_view *view, PyObject **owners);
/* Gives a copy-on-write array its own memory. Anything else is left as it is. */
int framework_own(PyObject *object);
/* The layout is C-contiguous, and has its strides. */
PyObject *framework_empty(const framework *kind, const dop_tensor *layout);
int framework_stream(const framework *kind, dop_device device, void **stream);
PyObject *core_identify(PyObject *module, PyObject *arguments);
/* For a shortcut that met an exception: drops an ordinary one and returns 0. */
int leave_to_adapter(void);
/* The value of a dtype in a dict, borrowed; NULL if there is none. */
PyObject *lookup_dtype(PyObject *dict, dop_dtype dtype);

/* ---- cpu_queues.c, cuda_queues.c ----------------------------------------------------------- */

dop_status run_on_cpu(dop_context *context, bool release_gil, dop_error *error);
void trim_cpu_queues(void);

int cuda_queues_init(void);
int wait_for_stream(dop_device device, void *handle);
/* Copies between any two of host memory and a CUDA device, in a stream's order. */
int copy_and_wait(dop_device device, void *handle, void *to, const void *from, size_t bytes);
PyObject *core_synchronize(PyObject *module, PyObject *unused);
void trim_cuda_queues(void);

/* ---- waiting.c ----------------------------------------------------------------------------- */

/* Where a GPU's bad index is raised: for check=None, True, False and "halt". */
typedef enum check_mode {
  CHECK_BY_DEFAULT, /* as the block that the call is in ends; or else now, unless it is captured */
  CHECK_NOW,
  CHECK_LATER,   /* from synchronize() */
  CHECK_HALT,    /* nowhere: it stops the device */
  CHECK_VOUCHED, /* by an earlier call on the same index; only the pass in Inductor asks for this */
} check_mode;

typedef struct cuda_call {
  dop_context *context;
  dop_device device;
  void *stream;
  check_mode check;
  bool must_wait; /* for the operands' sake, wherever the error goes */
} cuda_call;

/* The run's own status is left in `error`, and is no exception yet. */
int run_on_cuda(const cuda_call *call, dop_error *error);
PyObject *core_new_collector(PyObject *module, PyObject *is_open);
PyObject *core_collector_devices(PyObject *module, PyObject *capsule);
PyObject *core_collect(PyObject *module, PyObject *capsule);
PyObject *core_close_collector(PyObject *module, PyObject *capsule);

/* ---- function.c, attributes.c, call.c ------------------------------------------------------ */

/* A schema has at most 32 inputs and 32 attributes. Then come `out` and `check`. */
enum { MAX_PARAMETERS = 66 };

/* One Python parameter stands for an input, an attribute, or either; the other is -1. */
typedef struct parameter {
  PyObject *name;
  int input;
  int attribute;
  int takes_number; /* whether a number may stand for the input */
} parameter;

typedef struct op_function {
  struct op_function *next;
  PyMethodDef method;
  const dop_schema *schema;
  PyObject *description;     /* keeps the strings alive */
  PyObject *roles;           /* "gather: x" and so on for each input, then for `out` */
  dop_context *idle_context; /* NULL while a call has it */
  bool has_indices;          /* whether any input can hold a bad index */
  int is_profiled;
  int positional_count;
  int parameter_count;
  parameter parameters[MAX_PARAMETERS];
} op_function;

PyObject *core_make_function(PyObject *module, PyObject *description);
void destroy_idle_contexts(void);
int set_attribute(dop_context *context, const dop_schema *schema, int attribute, PyObject *value);
/* `number` is a bool, an int, a float or a complex. */
int set_scalar(dop_context *context, const char *op, const char *name, PyObject *number);
/* The context has its attributes. `inputs` is a flat tuple, and `out` may be NULL. */
PyObject *call_op(const op_function *function, dop_context *context, PyObject *inputs,
                  PyObject *out, check_mode check);

/* ---- profiler.c ---------------------------------------------------------------------------- */

/* Gives NULL unless torch.profiler is running. */
int open_profiler_range(const char *op, PyObject **range);
/* Takes the range, and keeps an exception that is set. */
void close_profiler_range(PyObject *range);

/* ---- numbers.c ----------------------------------------------------------------------------- */

/* A number as a rank-0 tensor in host memory. */
typedef struct stored_number {
  int input; /* the one that it stands for, or -1 */
  dop_tensor tensor;
  _Alignas(16) char bytes[16];
} stored_number;

/* Whether the value, of that kind, is a NumPy array of rank 0 beside a first input of another
 * framework. torch.compile makes one of a NumPy scalar, so it stands for its number. */
int is_boxed_number(PyObject *value, const framework *kind, PyObject *first_input);
/* Stores a number among the inputs in the dtype of the array beside it, or leaves `stored->input`
 * as it is. `view` is scratch. */
int store_lone_number(const op_function *function, PyObject *inputs, array_view *view,
                      stored_number *stored);

/* ---- schemas.c, dlpack.c ------------------------------------------------------------------- */

PyObject *core_schemas(PyObject *module, PyObject *unused);
PyObject *core_read_capsule(PyObject *module, PyObject *capsule);
PyObject *core_allocate(PyObject *module, PyObject *arguments);
PyObject *core_export(PyObject *module, PyObject *arguments);

#endif
