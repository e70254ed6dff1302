/* Shortcuts for PyTorch, through the parts of it that _torch_private/eager.py finds. */
#include "core.h"

#include <dlpack/dlpack.h>
#include <string.h>

/* Values that are fixed by PyTorch's file formats. */
enum { TORCH_CPU = 0, TORCH_CUDA = 1, TORCH_STRIDED = 0 };
enum { MAX_TORCH_DTYPES = 64 };

/* In the order of _READERS. Those that return int32_t give 0 for success. */
static struct {
  int32_t (*layout)(const void *tensor, int32_t *layout);
  int32_t (*dtype)(const void *tensor, int32_t *dtype);
  int32_t (*device_type)(const void *tensor, int32_t *type);
  int32_t (*device_index)(const void *tensor, int32_t *index);
  int32_t (*rank)(const void *tensor, int64_t *rank);
  int32_t (*shape)(const void *tensor, const int64_t **shape);
  int32_t (*strides)(const void *tensor, const int64_t **strides);
  int32_t (*storage_offset)(const void *tensor, int64_t *elements);
  int32_t (*data)(const void *tensor, void **data);
  int32_t (*own_data)(const void *tensor, void **data); /* copies what is copy-on-write */
  bool (*is_neg)(const void *tensor);
  bool (*is_conj)(const void *tensor);
  bool (*requires_grad)(const void *implementation);
  const void *const *(*tangent)(const void *implementation, uint64_t level, const void *tensor);
  bool (*is_key_included)(uint16_t dispatch_key);
  const void *const *(*version_counter)(const void *tensor);
  void (*bump_version)(const void *tensor);
  bool (*has_dual_level)(void); /* NULL in older versions */
} reader;
static bool has_readers;
static dop_dtype dtypes[MAX_TORCH_DTYPES]; /* by PyTorch's number; 0 where there is none */
static uint16_t tracing_keys[3];
static const void *no_tangent;            /* the implementation of an undefined tensor */
static const DLPackExchangeAPI *exchange; /* may be NULL */

static struct {
  PyObject *is_grad_enabled;
  PyObject *natives;
  PyObject *empty_on_cpu;
  PyObject *empty_on_cuda;
  PyObject *current_cuda_device;
} torch;

static bool copy_if_whole(void *to, size_t size, PyObject *bytes) {
  const bool is_whole = (size_t)PyBytes_Size(bytes) == size;
  if (is_whole) memcpy(to, PyBytes_AsString(bytes), size);
  return is_whole;
}

/* An at::Tensor is a pointer to its implementation, and follows the Python object's header. */
static const void *const *tensor_of(PyObject *array) { return (const void *const *)(array + 1); }

static const void *tangent_of(const void *const *tensor) {
  return *reader.tangent(*tensor, 0, tensor);
}

/* A tangent ends with its level. Asking a view for one takes a lock. */
static bool are_tangents_possible(void) {
  return !reader.has_dual_level || reader.has_dual_level();
}

static int load(PyObject *adapter) {
  PyObject *parts = PyObject_CallMethod(adapter, "shortcuts", NULL); /* kept for good */
  PyObject *readers = NULL;
  PyObject *dtype_table = NULL;
  PyObject *keys = NULL;
  PyObject *probe = NULL;
  PyObject *capsule = NULL;
  if (!parts ||
      !PyArg_ParseTuple(parts, "(SSSOOOO)OOO!", &readers, &dtype_table, &keys, &probe,
                        &torch.empty_on_cpu, &torch.empty_on_cuda, &torch.current_cuda_device,
                        &capsule, &torch.is_grad_enabled, &PyDict_Type, &torch.natives)) {
    return -1;
  }
  has_readers = copy_if_whole(&reader, sizeof reader, readers) &&
                copy_if_whole(dtypes, sizeof dtypes, dtype_table) &&
                copy_if_whole(tracing_keys, sizeof tracing_keys, keys);
  if (has_readers) no_tangent = tangent_of(tensor_of(probe));
  if (PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
    const DLPackExchangeAPI *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (api->header.version.major == DLPACK_MAJOR_VERSION) exchange = api;
  }
  return 0;
}

static bool is_empty(const dop_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    if (tensor->shape[axis] == 0) return true;
  }
  return false;
}

/* 0 if we have no such dtype. */
static dop_dtype dtype_of(const void *tensor) {
  int32_t dtype = 0;
  return reader.dtype(tensor, &dtype) || (uint32_t)dtype >= MAX_TORCH_DTYPES ? 0 : dtypes[dtype];
}

static bool read_tensor(const void *tensor, dop_dtype dtype, dop_tensor *found) {
  int32_t layout = 0;
  int32_t device_type = 0;
  int64_t rank = 0;
  if (reader.layout(tensor, &layout) || layout != TORCH_STRIDED ||
      reader.device_type(tensor, &device_type) || reader.rank(tensor, &rank)) {
    return false;
  }
  *found = (dop_tensor){.device = {DOP_DEVICE_CPU, 0}, .rank = (int32_t)rank, .dtype = dtype};
  if (device_type != TORCH_CPU) {
    if (device_type != TORCH_CUDA || reader.device_index(tensor, &found->device.id)) return false;
    found->device.type = DOP_DEVICE_CUDA;
  }
  int64_t offset = 0;
  if (reader.shape(tensor, &found->shape) || reader.strides(tensor, &found->strides) ||
      reader.storage_offset(tensor, &offset) || reader.data(tensor, &found->data)) {
    return false;
  }
  /* A view of a storage with no memory has its offset for an address. */
  if (offset == 0) return found->data || is_empty(found);
  return (uintptr_t)found->data != (uintptr_t)offset * dop_dtype_size(found->dtype);
}

/* What holds for all the operands of a call is asked once. */
static bool rule_out_tracing(array_view *view) {
  if (view->tracing_ruled_out) return true;
  for (size_t i = 0; i < sizeof tracing_keys / sizeof *tracing_keys; i++) {
    if (reader.is_key_included(tracing_keys[i])) return false;
  }
  view->tracing_ruled_out = true;
  view->tangents_are_possible = are_tangents_possible();
  return true;
}

/* Whether the memory is all there is to the tensor. */
static bool is_plain(const void *const *tensor, dop_dtype dtype, array_view *view) {
  if (reader.is_neg(tensor) || !rule_out_tracing(view)) return false;
  if (dtype == DOP_I64 || dtype == DOP_I32) return true; /* an index has no derivative */
  if ((dtype == DOP_COMPLEX64 || dtype == DOP_COMPLEX128) && reader.is_conj(tensor)) return false;
  if (view->tangents_are_possible && tangent_of(tensor) != no_tangent) return false;
  if (!reader.requires_grad(*tensor)) return true;
  PyObject *is_enabled = PyObject_CallNoArgs(torch.is_grad_enabled);
  const bool is_off = is_enabled == Py_False;
  Py_XDECREF(is_enabled);
  return is_off;
}

static int view_tensor(PyObject *array, bool Py_UNUSED(writable), array_view *view) {
  const void *const *tensor = tensor_of(array);
  const dop_dtype dtype = has_readers ? dtype_of(tensor) : 0;
  if (dtype && is_plain(tensor, dtype, view) && read_tensor(tensor, dtype, &view->tensor)) return 1;
  return PyErr_Occurred() ? leave_to_adapter() : 0;
}

static int own(PyObject *array) {
  const void *tensor = tensor_of(array);
  int32_t layout = 0;
  void *data = NULL;
  return has_readers && !reader.layout(tensor, &layout) && layout == TORCH_STRIDED &&
         !reader.own_data(tensor, &data);
}

static int written(PyObject *array) {
  if (!has_readers) return 0;
  const void *tensor = tensor_of(array);
  /* A tensor made in inference mode has no counter. */
  if (*reader.version_counter(tensor)) reader.bump_version(tensor);
  return 1;
}

static bool is_current_cuda_device(int32_t id) {
  PyObject *current = PyObject_CallNoArgs(torch.current_cuda_device);
  const bool answer = current && PyLong_AsLong(current) == id;
  Py_XDECREF(current);
  return answer;
}

/* The shape, strides and dtype. The last are kept, since outputs often come in runs of one shape.
 * NULL, with no exception, if PyTorch has no such dtype. */
static PyObject *allocator_arguments(const dop_tensor *layout) {
  static PyObject *arguments;
  static array_view last;
  bool is_same =
      arguments && last.tensor.dtype == layout->dtype && last.tensor.rank == layout->rank;
  for (int32_t axis = 0; is_same && axis < layout->rank; axis++) {
    is_same = last.shape[axis] == layout->shape[axis];
  }
  if (is_same) return Py_NewRef(arguments);
  PyObject *dtype = lookup_dtype(torch.natives, layout->dtype);
  if (!dtype) return NULL;
  PyObject *shape = tuple_from_ints(layout->shape, layout->rank);
  PyObject *strides = shape ? tuple_from_ints(layout->strides, layout->rank) : NULL;
  PyObject *made = strides ? PyTuple_Pack(3, shape, strides, dtype) : NULL;
  Py_XDECREF(shape);
  Py_XDECREF(strides);
  Py_XDECREF(arguments);
  arguments = Py_XNewRef(made);
  last.tensor = *layout;
  for (int32_t axis = 0; axis < layout->rank; axis++) last.shape[axis] = layout->shape[axis];
  return made;
}

/* DLPack's exchange API can allocate too, but its tensors only wrap their storage: they cannot be
 * resized, and record_stream does nothing for them. */
static int empty(const dop_tensor *layout, PyObject **array) {
  const bool on_cpu = layout->device.type == DOP_DEVICE_CPU;
  PyObject *allocate = on_cpu ? torch.empty_on_cpu : torch.empty_on_cuda;
  if (allocate == Py_None) return 0;
  if (!on_cpu && !is_current_cuda_device(layout->device.id)) {
    return PyErr_Occurred() ? leave_to_adapter() : 0;
  }
  PyObject *arguments = allocator_arguments(layout);
  if (!arguments) return PyErr_Occurred() ? -1 : 0;
  *array = PyObject_Call(allocate, arguments, NULL);
  Py_DECREF(arguments);
  return *array ? 1 : -1;
}

static int current_stream(dop_device device, void **stream) {
  if (!exchange) return 0;
  return exchange->current_work_stream(kDLCUDA, device.id, stream) == 0 ? 1 : -1;
}

const framework_shortcuts torch_shortcuts = {.load = load,
                                             .view = view_tensor,
                                             .own = own,
                                             .written = written,
                                             .empty = empty,
                                             .stream = current_stream};

PyObject *core_may_be_dual(PyObject *Py_UNUSED(module), PyObject *object) {
  const framework *kind = NULL;
  if (framework_of(object, &kind) < 0) return NULL;
  const bool is_readable = kind && kind->shortcuts.view == view_tensor && has_readers;
  return PyBool_FromLong(!is_readable ||
                         (are_tangents_possible() && tangent_of(tensor_of(object)) != no_tangent));
}
