/* DLPack capsules: reading a producer's, and making them for memory of our own. */
#include "core.h"

#include <dlpack/dlpack.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char VERSIONED[] = "dltensor_versioned";
static const char UNVERSIONED[] = "dltensor";
static const char MEMORY[] = "declops.memory";

_Static_assert(sizeof(DLTensor) == sizeof(dop_tensor), "a dop_tensor is a DLTensor");

/* Pinned memory becomes the CPU, and managed memory CUDA. */
static dop_device plain_device(dop_device device) {
  if (device.type == kDLCPU || device.type == kDLCUDAHost) return (dop_device){DOP_DEVICE_CPU, 0};
  if (device.type == kDLCUDAManaged) device.type = DOP_DEVICE_CUDA;
  return device;
}

/* The capsule stays unconsumed, so it frees the tensor when it is itself freed. */
PyObject *core_read_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
  dop_tensor tensor;
  bool is_writable = false;
  if (PyCapsule_IsValid(capsule, VERSIONED)) {
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      return PyErr_Format(PyExc_BufferError, "cannot read DLPack %u", managed->version.major);
    }
    memcpy(&tensor, &managed->dl_tensor, sizeof tensor);
    is_writable =
        !(managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
  } else {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, UNVERSIONED);
    if (!managed) return NULL;
    memcpy(&tensor, &managed->dl_tensor, sizeof tensor);
  }
  const dop_device device = plain_device(tensor.device);
  const unsigned long long address = (uintptr_t)tensor.data + tensor.byte_offset;
  return Py_BuildValue(
      "K(ii)INNO", address, device.type, device.id, tensor.dtype,
      tuple_from_ints(tensor.shape, tensor.rank),
      tensor.strides ? tuple_from_ints(tensor.strides, tensor.rank) : Py_NewRef(Py_None),
      is_writable ? Py_True : Py_False);
}

/* Counts its own references, since a consumer may let go of it on any thread, without the GIL. */
typedef struct owned_memory {
  atomic_long references;
  size_t bytes;
  array_view view;
} owned_memory;

static void release(owned_memory *memory) {
  if (atomic_fetch_sub(&memory->references, 1) != 1) return;
  const dop_tensor *tensor = &memory->view.tensor;
  if (tensor->data) dop_device_free(engine, tensor->device, tensor->data);
  free(memory);
}

static void destroy_memory_capsule(PyObject *capsule) {
  release(PyCapsule_GetPointer(capsule, MEMORY));
}

/* `contents` is the bytes of every element, or memory of the same size. */
static int copy_contents(const dop_tensor *to, PyObject *contents, size_t bytes) {
  const owned_memory *other =
      PyCapsule_IsValid(contents, MEMORY) ? PyCapsule_GetPointer(contents, MEMORY) : NULL;
  if (other ? other->bytes != bytes
            : !PyBytes_Check(contents) || (size_t)PyBytes_Size(contents) != bytes) {
    PyErr_SetString(PyExc_ValueError, "the contents do not fit the shape");
    return -1;
  }
  const void *from = other ? other->view.tensor.data : PyBytes_AsString(contents);
  const dop_device device =
      other && to->device.type == DOP_DEVICE_CPU ? other->view.tensor.device : to->device;
  if (device.type != DOP_DEVICE_CPU) return copy_and_wait(device, NULL, to->data, from, bytes);
  memcpy(to->data, from, bytes);
  return 0;
}

static int fill_memory(owned_memory *memory, PyObject *shape, PyObject *contents) {
  array_view *view = &memory->view;
  dop_tensor *tensor = &view->tensor;
  tensor->shape = view->shape;
  tensor->strides = view->strides;
  tensor->rank = ints_from_tuple(shape, view->shape);
  if (tensor->rank < 0) return -1;
  size_t bytes = dop_dtype_size(tensor->dtype);
  uint64_t stride = 1;
  for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
    view->strides[axis] = (int64_t)stride;
    stride *= view->shape[axis] ? (uint64_t)view->shape[axis] : 1;
    if (__builtin_mul_overflow(bytes, view->shape[axis], &bytes)) bytes = SIZE_MAX;
  }
  memory->bytes = bytes;
  dop_error error;
  /* Consumers want an address even for an empty array. */
  if (dop_device_allocate(engine, tensor->device, bytes ? bytes : 1, &tensor->data, &error) !=
      DOP_OK) {
    return raise_error(&error);
  }
  return contents == Py_None ? 0 : copy_contents(tensor, contents, bytes);
}

PyObject *core_allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *shape = NULL;
  PyObject *contents = NULL;
  dop_tensor tensor = {0};
  if (!PyArg_ParseTuple(arguments, "OI(ii)O", &shape, &tensor.dtype, &tensor.device.type,
                        &tensor.device.id, &contents)) {
    return NULL;
  }
  owned_memory *memory = malloc(sizeof *memory);
  if (!memory) return PyErr_NoMemory();
  atomic_init(&memory->references, 1);
  memory->view.tensor = tensor;
  PyObject *capsule = fill_memory(memory, shape, contents) < 0
                          ? NULL
                          : PyCapsule_New(memory, MEMORY, destroy_memory_capsule);
  if (!capsule) release(memory);
  return capsule;
}

typedef union exported_tensor {
  DLManagedTensorVersioned versioned;
  DLManagedTensor unversioned;
} exported_tensor;

static void delete_versioned(DLManagedTensorVersioned *managed) {
  release(managed->manager_ctx);
  free(managed);
}

static void delete_unversioned(DLManagedTensor *managed) {
  release(managed->manager_ctx);
  free(managed);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_exported_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, VERSIONED)) {
    delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
  } else if (PyCapsule_IsValid(capsule, UNVERSIONED)) {
    delete_unversioned(PyCapsule_GetPointer(capsule, UNVERSIONED));
  }
}

PyObject *core_export(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *owner = NULL;
  int is_versioned = 0;
  int is_copied = 0;
  if (!PyArg_ParseTuple(arguments, "Opp", &owner, &is_versioned, &is_copied)) return NULL;
  owned_memory *memory = PyCapsule_GetPointer(owner, MEMORY);
  if (!memory) return NULL;
  exported_tensor *exported = malloc(sizeof *exported);
  if (!exported) return PyErr_NoMemory();
  DLTensor tensor;
  memcpy(&tensor, &memory->view.tensor, sizeof tensor);
  if (is_versioned) {
    exported->versioned =
        (DLManagedTensorVersioned){.version = {DLPACK_MAJOR_VERSION, 1},
                                   .manager_ctx = memory,
                                   .deleter = delete_versioned,
                                   .flags = is_copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0,
                                   .dl_tensor = tensor};
  } else {
    exported->unversioned = (DLManagedTensor){tensor, memory, delete_unversioned};
  }
  PyObject *capsule =
      PyCapsule_New(exported, is_versioned ? VERSIONED : UNVERSIONED, destroy_exported_capsule);
  if (capsule) {
    atomic_fetch_add(&memory->references, 1);
  } else {
    free(exported);
  }
  return capsule;
}
