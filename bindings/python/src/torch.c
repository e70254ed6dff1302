/* Shortcuts for PyTorch, on DLPack's C exchange API. */
#include "core.h"

#include <dlpack/dlpack.h>
#include <string.h>

_Static_assert(sizeof(DLTensor) == sizeof(dop_tensor), "a dop_tensor is a DLTensor");

/* A C++ function of one pointer or reference, which does not throw. */
typedef bool (*predicate)(const void *);

/* NULL where this PyTorch lacks it, or any of the predicates. */
static const DLPackExchangeAPI *exchange;

/* The Shortcuts of _torch_shortcuts.py, where they are described. */
static struct {
  predicate is_neg;
  predicate is_conj;
  predicate requires_grad;
  PyObject *is_grad_enabled;
  PyObject *forward_ad;
  PyObject *dual_level;
  PyObject *natives;
  PyObject *empty_on_cpu;
  PyObject *empty_on_cuda;
  PyObject *current_cuda_device;
} torch;

static int read_predicate(PyObject *address, void *function) {
  *(predicate *)function = (predicate)PyLong_AsVoidPtr(address);
  return !PyErr_Occurred();
}

static int load(PyObject *adapter) {
  PyObject *parts = PyObject_CallMethod(adapter, "shortcuts", NULL); /* kept for good */
  PyObject *capsule = NULL;
  if (!parts ||
      !PyArg_ParseTuple(parts, "OO&O&O&OO!UO!OOO", &capsule, read_predicate, &torch.is_neg,
                        read_predicate, &torch.is_conj, read_predicate, &torch.requires_grad,
                        &torch.is_grad_enabled, &PyDict_Type, &torch.forward_ad, &torch.dual_level,
                        &PyDict_Type, &torch.natives, &torch.empty_on_cpu, &torch.empty_on_cuda,
                        &torch.current_cuda_device)) {
    return -1;
  }
  if (!torch.is_neg || !torch.is_conj || !torch.requires_grad) return 0;
  if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return 0;
  const DLPackExchangeAPI *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
  if (api->header.version.major == DLPACK_MAJOR_VERSION && api->dltensor_from_py_object_no_sync) {
    exchange = api;
  }
  return 0;
}

static bool rule_out_dual_tensors(array_view *view) {
  if (!view->dual_tensors_ruled_out) {
    PyObject *level = PyDict_GetItem(torch.forward_ad, torch.dual_level);
    view->dual_tensors_ruled_out = level && PyLong_AsLong(level) < 0 && !PyErr_Occurred();
  }
  return view->dual_tensors_ruled_out;
}

/* Whether the memory is all there is to the tensor, which DLPack cannot tell. */
static bool is_plain(PyObject *array, DLDataType dtype, array_view *view) {
  const void *const *tensor = (const void *const *)(array + 1); /* an at::Tensor */
  if (torch.is_neg(tensor) || (dtype.code == kDLComplex && torch.is_conj(tensor))) return false;
  if (!rule_out_dual_tensors(view)) return false;
  if (!torch.requires_grad(*tensor)) return true;
  PyObject *is_enabled = PyObject_CallNoArgs(torch.is_grad_enabled);
  const bool is_off = is_enabled == Py_False;
  Py_XDECREF(is_enabled);
  return is_off;
}

static int view_tensor(PyObject *array, bool Py_UNUSED(writable), array_view *view) {
  DLTensor tensor;
  if (!exchange) return 0;
  if (exchange->dltensor_from_py_object_no_sync(array, &tensor) != 0) return leave_to_adapter();
  memcpy(&view->tensor, &tensor, sizeof tensor);
  view->tensor.device = plain_device(view->tensor.device);
  if (view->tensor.device.type > DOP_DEVICE_CUDA || !dop_dtype_size(view->tensor.dtype)) return 0;
  if (is_plain(array, tensor.dtype, view)) return 1;
  return PyErr_Occurred() ? leave_to_adapter() : 0;
}

static bool is_current_cuda_device(int32_t id) {
  PyObject *current = PyObject_CallNoArgs(torch.current_cuda_device);
  const bool answer = current && PyLong_AsLong(current) == id;
  Py_XDECREF(current);
  return answer;
}

/* The exchange API can allocate too, but its tensors wrap their storage: they cannot be resized,
 * and record_stream does nothing for them. */
static int empty(const dop_tensor *layout, PyObject *shape, PyObject **array) {
  const bool on_cpu = layout->device.type == DOP_DEVICE_CPU;
  PyObject *allocate = on_cpu ? torch.empty_on_cpu : torch.empty_on_cuda;
  PyObject *dtype = lookup_dtype(torch.natives, layout->dtype);
  if (allocate == Py_None || !dtype) return 0;
  if (!on_cpu && !is_current_cuda_device(layout->device.id)) {
    return PyErr_Occurred() ? leave_to_adapter() : 0;
  }
  PyObject *strides = tuple_from_ints(layout->strides, layout->rank);
  if (!strides) return -1;
  *array = PyObject_CallFunctionObjArgs(allocate, shape, strides, dtype, NULL);
  Py_DECREF(strides);
  return *array ? 1 : -1;
}

static int current_stream(dop_device device, void **stream) {
  if (!exchange) return 0;
  return exchange->current_work_stream(kDLCUDA, device.id, stream) == 0 ? 1 : -1;
}

const framework_shortcuts torch_shortcuts = {
    .load = load, .view = view_tensor, .empty = empty, .stream = current_stream};
