/* Shortcuts for PyTorch, on DLPack's C exchange API. */
#include "core.h"

#include <dlpack/dlpack.h>
#include <string.h>

_Static_assert(sizeof(DLTensor) == sizeof(dop_tensor), "a dop_tensor is a DLTensor");

static const DLPackExchangeAPI *exchange;

/* What Torch.shortcuts() returns. */
static struct {
  PyObject *requires_grad; /* a descriptor */
  PyObject *is_neg;
  PyObject *is_conj;
  PyObject *is_grad_enabled;
  PyObject *forward_ad; /* that module's globals */
  PyObject *dual_level; /* a key of those */
  PyObject *natives;
  PyObject *empty_on_cpu; /* these three are None where this PyTorch lacks them */
  PyObject *empty_on_cuda;
  PyObject *current_cuda_device;
} torch;
static descrgetfunc get_requires_grad;

static int load(PyObject *adapter) {
  if (exchange) return 0;
  PyObject *parts = PyObject_CallMethod(adapter, "shortcuts", NULL); /* kept for good */
  PyObject *capsule = NULL;
  if (!parts ||
      !PyArg_ParseTuple(parts, "OOOOOO!UO!OOO", &capsule, &torch.requires_grad, &torch.is_neg,
                        &torch.is_conj, &torch.is_grad_enabled, &PyDict_Type, &torch.forward_ad,
                        &torch.dual_level, &PyDict_Type, &torch.natives, &torch.empty_on_cpu,
                        &torch.empty_on_cuda, &torch.current_cuda_device)) {
    return -1;
  }
  get_requires_grad = (descrgetfunc)PyType_GetSlot(Py_TYPE(torch.requires_grad), Py_tp_descr_get);
  if (!get_requires_grad || !PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return 0;
  const DLPackExchangeAPI *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
  if (api->header.version.major == DLPACK_MAJOR_VERSION && api->dltensor_from_py_object_no_sync) {
    exchange = api;
  }
  return 0;
}

/* Takes the result of a call. */
static bool is_false(PyObject *result) {
  const bool answer = result == Py_False;
  Py_XDECREF(result);
  return answer;
}

static bool has_no_gradient(PyObject *array, array_view *view) {
  if (!view->dual_tensors_ruled_out) {
    PyObject *level = PyDict_GetItem(torch.forward_ad, torch.dual_level);
    if (!level || PyLong_AsLong(level) >= 0 || PyErr_Occurred()) return false;
    view->dual_tensors_ruled_out = true;
  }
  if (is_false(get_requires_grad(torch.requires_grad, array, NULL))) return true;
  return !PyErr_Occurred() && is_false(PyObject_CallNoArgs(torch.is_grad_enabled));
}

/* Whether the memory is all there is to the tensor, which DLPack cannot tell. */
static bool is_plain(PyObject *array, DLDataType dtype, array_view *view) {
  if (!is_false(PyObject_CallFunctionObjArgs(torch.is_neg, array, NULL))) return false;
  if (dtype.code == kDLInt || dtype.code == kDLUInt || dtype.code == kDLBool) return true;
  if (dtype.code == kDLComplex &&
      !is_false(PyObject_CallFunctionObjArgs(torch.is_conj, array, NULL))) {
    return false;
  }
  return has_no_gradient(array, view);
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
