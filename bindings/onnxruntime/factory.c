/* The library's entry points: one factory of providers for the CPU, and one for the GPUs. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu_allocator.h"
#include "gpu_transfer.h"
#include "provider.h"

/* Each node keeps its own plans, so the engine's caches only spare work when shapes change. */
#define ENGINE_CACHE_BYTES ((size_t)1 << 20)

typedef struct factory {
  OrtEpFactory base;
  dop_device_type type;
  dop_engine *engine;
  gpu_list gpus; /* empty for the CPU */
} factory;

static const char *get_name(const OrtEpFactory *base) {
  return ((const factory *)base)->type == DOP_DEVICE_CPU ? "DeclopsExecutionProvider"
                                                         : "DeclopsCudaExecutionProvider";
}

static const char *get_vendor(const OrtEpFactory *base) {
  (void)base;
  return "declops";
}

static uint32_t get_vendor_id(const OrtEpFactory *base) {
  (void)base;
  return 0;
}

static const char *get_version(const OrtEpFactory *base) {
  (void)base;
  return dop_version();
}

/* ---- Devices ------------------------------------------------------------------------------- */

/* The metadata's "device" is how a caller picks one. */
static OrtStatus *offer(OrtEpFactory *base, const OrtHardwareDevice *hardware, const char *name,
                        OrtEpDevice **offered) {
  OrtKeyValuePairs *metadata = NULL;
  ort->CreateKeyValuePairs(&metadata);
  ort->AddKeyValuePair(metadata, "device", name);
  OrtStatus *status = ort_ep->CreateEpDevice(base, hardware, metadata, NULL, offered);
  ort->ReleaseKeyValuePairs(metadata);
  return status;
}

static OrtStatus *offer_cpu(OrtEpFactory *base, const OrtHardwareDevice *const *hardware,
                            size_t hardware_count, OrtEpDevice **offered, size_t capacity,
                            size_t *count) {
  *count = 0;
  for (size_t i = 0; i < hardware_count && *count == 0 && capacity > 0; i++) {
    if (ort->HardwareDevice_Type(hardware[i]) != OrtHardwareDeviceType_CPU) continue;
    TRY(offer(base, hardware[i], "cpu", offered));
    *count = 1;
  }
  return NULL;
}

static OrtStatus *offer_gpus(OrtEpFactory *base, const OrtHardwareDevice *const *hardware,
                             size_t hardware_count, OrtEpDevice **offered, size_t capacity,
                             size_t *count) {
  (void)hardware;
  (void)hardware_count;
  const gpu_list *list = &((const factory *)base)->gpus;
  *count = 0;
  for (int32_t id = 0; id < list->count && *count < capacity; id++) {
    char name[24];
    (void)snprintf(name, sizeof name, "cuda:%d", id);
    TRY(offer(base, list->gpus[id].hardware, name, &offered[id]));
    ++*count;
    TRY(ort_ep->EpDevice_AddAllocatorInfo(offered[id], list->gpus[id].memory));
  }
  return NULL;
}

/* ---- What a session asks for --------------------------------------------------------------- */

static OrtStatus *create_provider(OrtEpFactory *base, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **created) {
  (void)metadata;
  (void)logger;
  const factory *self = (const factory *)base;
  if (count != 1) {
    return ort->CreateStatus(ORT_INVALID_ARGUMENT, "a declops provider takes exactly one device");
  }
  gpu *device = self->type == DOP_DEVICE_CUDA
                    ? &self->gpus.gpus[ort->HardwareDevice_DeviceId(hardware[0])]
                    : NULL;
  return provider_create(get_name(base), self->engine, device, options, created);
}

static void release_provider(OrtEpFactory *base, OrtEp *created) {
  (void)base;
  if (created != NULL) provider_destroy(created);
}

/* None for host memory, where the host's own allocator serves. */
static OrtStatus *create_allocator(OrtEpFactory *base, const OrtMemoryInfo *memory,
                                   const OrtKeyValuePairs *options, OrtAllocator **created) {
  (void)options;
  *created = NULL;
  if (memory == NULL) return NULL;
  gpu *device =
      gpu_list_find(&((const factory *)base)->gpus, ort_ep->MemoryInfo_GetMemoryDevice(memory));
  return device != NULL ? gpu_allocator_create(device, created) : NULL;
}

static void release_allocator(OrtEpFactory *base, OrtAllocator *allocator) {
  (void)base;
  if (allocator != NULL) gpu_allocator_destroy(allocator);
}

/* The host calls this without a check for NULL, so the CPU's factory has it too. */
static OrtStatus *create_transfer(OrtEpFactory *base, OrtDataTransferImpl **created) {
  const gpu_list *gpus = &((const factory *)base)->gpus;
  *created = NULL;
  return gpus->count > 0 ? gpu_transfer_create(gpus, created) : NULL;
}

static bool is_stream_aware(const OrtEpFactory *base) {
  (void)base;
  return false;
}

static OrtStatus *create_stream(OrtEpFactory *base, const OrtMemoryDevice *memory,
                                const OrtKeyValuePairs *options, OrtSyncStreamImpl **created) {
  (void)base;
  (void)memory;
  (void)options;
  *created = NULL;
  return NULL;
}

/* ---- Entry points -------------------------------------------------------------------------- */

DOP_API OrtStatus *ReleaseEpFactory(OrtEpFactory *base) {
  factory *self = (factory *)base;
  gpu_list_close(&self->gpus);
  dop_engine_destroy(self->engine);
  free(self);
  return NULL;
}

static OrtStatus *factory_create(dop_device_type type, OrtEpFactory **created) {
  factory *self = calloc(1, sizeof *self);
  if (self == NULL) return out_of_memory();
  self->type = type;
  self->base =
      (OrtEpFactory){.ort_version_supported = ORT_API_VERSION,
                     .GetName = get_name,
                     .GetVendor = get_vendor,
                     .GetVendorId = get_vendor_id,
                     .GetVersion = get_version,
                     .GetSupportedDevices = type == DOP_DEVICE_CPU ? offer_cpu : offer_gpus,
                     .CreateEp = create_provider,
                     .ReleaseEp = release_provider,
                     .CreateAllocator = create_allocator,
                     .ReleaseAllocator = release_allocator,
                     .CreateDataTransfer = create_transfer,
                     .IsStreamAware = is_stream_aware,
                     .CreateSyncStreamForDevice = create_stream};
  const dop_engine_options options = {.struct_size = sizeof options,
                                      .tad_cache_bytes = ENGINE_CACHE_BYTES,
                                      .plan_cache_bytes = ENGINE_CACHE_BYTES};
  dop_error error;
  OrtStatus *status = host_status(dop_engine_create(&options, &self->engine, &error), &error);
  if (status == NULL && type == DOP_DEVICE_CUDA) status = gpu_list_open(&self->gpus, self->engine);
  if (status != NULL) {
    ReleaseEpFactory(&self->base);
    return status;
  }
  *created = &self->base;
  return NULL;
}

DOP_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *api_base,
                                     const OrtLogger *logger, OrtEpFactory **factories,
                                     size_t capacity, size_t *count) {
  (void)registered_name;
  (void)logger;
  *count = 0;
  const OrtApi *api = api_base->GetApi(ORT_API_VERSION);
  if (api == NULL) {
    return api_base->GetApi(1)->CreateStatus(
        ORT_NOT_IMPLEMENTED,
        "this ONNX Runtime is older than the headers that declops was built on");
  }
  ort = api;
  ort_ep = api->GetEpApi();
  if (capacity < 2) return ort->CreateStatus(ORT_INVALID_ARGUMENT, "declops has two factories");
  TRY(factory_create(DOP_DEVICE_CPU, &factories[0]));
  OrtStatus *status = factory_create(DOP_DEVICE_CUDA, &factories[1]);
  if (status != NULL) {
    ReleaseEpFactory(factories[0]);
    return status;
  }
  *count = 2;
  return NULL;
}
