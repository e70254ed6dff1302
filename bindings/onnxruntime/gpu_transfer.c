#include "gpu_transfer.h"

#include <stdlib.h>

#include "provider.h"

static OrtStatus *copy_value(gpu *device, OrtValue *to, const OrtValue *from) {
  size_t bytes = 0;
  size_t room = 0;
  const void *source = NULL;
  void *target = NULL;
  TRY(ort->GetTensorSizeInBytes(from, &bytes));
  TRY(ort->GetTensorSizeInBytes(to, &room));
  if (bytes != room) {
    return ort->CreateStatus(ORT_INVALID_ARGUMENT, "declops: a copy's tensors differ in size");
  }
  if (bytes == 0) return NULL;
  TRY(ort->GetTensorData(from, &source));
  TRY(output_data(to, &target));
  return gpu_copy(device, target, source, bytes);
}

/* ---- Inputs, outputs and weights ----------------------------------------------------------- */

typedef struct gpu_transfer {
  OrtDataTransferImpl base;
  const gpu_list *gpus;
} gpu_transfer;

static bool is_host(const OrtMemoryDevice *memory) {
  return ort_ep->MemoryDevice_GetDeviceType(memory) == OrtMemoryInfoDeviceType_CPU ||
         ort_ep->MemoryDevice_GetMemoryType(memory) == OrtDeviceMemoryType_HOST_ACCESSIBLE;
}

/* The GPU that can make this copy, or NULL. */
static gpu *copier(const OrtDataTransferImpl *base, const OrtMemoryDevice *from,
                   const OrtMemoryDevice *to) {
  const gpu_list *gpus = ((const gpu_transfer *)base)->gpus;
  gpu *source = gpu_list_find(gpus, from);
  gpu *target = gpu_list_find(gpus, to);
  if (is_host(from)) return target;
  return is_host(to) || source == target ? source : NULL;
}

static bool can_copy(const OrtDataTransferImpl *base, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to) {
  return copier(base, from, to) != NULL;
}

static OrtStatus *copy_tensors(OrtDataTransferImpl *base, const OrtValue **from, OrtValue **to,
                               OrtSyncStream **streams, size_t count) {
  (void)streams;
  for (size_t i = 0; i < count; i++) {
    gpu *device =
        copier(base, ort_ep->Value_GetMemoryDevice(from[i]), ort_ep->Value_GetMemoryDevice(to[i]));
    if (device == NULL) {
      return ort->CreateStatus(ORT_INVALID_ARGUMENT, "declops cannot copy between these devices");
    }
    TRY(copy_value(device, to[i], from[i]));
  }
  return NULL;
}

static void release_transfer(OrtDataTransferImpl *base) { free(base); }

OrtStatus *gpu_transfer_create(const gpu_list *gpus, OrtDataTransferImpl **created) {
  gpu_transfer *self = malloc(sizeof *self);
  if (self == NULL) return out_of_memory();
  *self = (gpu_transfer){.base = {.ort_version_supported = ORT_API_VERSION,
                                  .Release = release_transfer,
                                  .CanCopy = can_copy,
                                  .CopyTensors = copy_tensors},
                         .gpus = gpus};
  *created = &self->base;
  return NULL;
}

/* ---- Between nodes ------------------------------------------------------------------------- */

typedef struct copy_kernel {
  OrtKernelImpl base;
  gpu *gpu;
} copy_kernel;

static OrtStatus *compute_copy(OrtKernelImpl *base, OrtKernelContext *context) {
  const OrtValue *from = NULL;
  OrtValue *to = NULL;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  const int64_t *shape = NULL;
  size_t rank = 0;
  TRY(gpu_require_default_stream(context));
  TRY(ort->KernelContext_GetInput(context, 0, &from));
  TRY(ort->GetTensorElementTypeAndShapeDataReference(from, &type, &shape, &rank));
  TRY(ort->KernelContext_GetOutput(context, 0, shape, rank, &to));
  return copy_value(((copy_kernel *)base)->gpu, to, from);
}

static void release_copy(OrtKernelImpl *base) { free(base); }

OrtStatus *copy_kernel_create(void *unused, const OrtKernelInfo *info, OrtKernelImpl **created) {
  (void)unused;
  provider *owner = NULL;
  TRY(provider_of(info, &owner));
  copy_kernel *self = malloc(sizeof *self);
  if (self == NULL) return out_of_memory();
  *self = (copy_kernel){.base = {.ort_version_supported = ORT_API_VERSION,
                                 .Compute = compute_copy,
                                 .Release = release_copy},
                        .gpu = owner->gpu};
  *created = &self->base;
  return NULL;
}
