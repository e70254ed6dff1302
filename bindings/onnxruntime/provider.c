#include "provider.h"

#include <stdlib.h>

#include "placement.h"
#include "registry.h"

/* The host lends its pool but does not tell its size. */
#define THREADS_OPTION "ep.declopsexecutionprovider.threads"

static const char *get_name(const OrtEp *base) { return ((const provider *)base)->name; }

static OrtStatus *get_capability(OrtEp *base, const OrtGraph *graph,
                                 OrtEpGraphSupportInfo *claims) {
  return claim_nodes(graph, ((const provider *)base)->gpu != NULL, claims);
}

static OrtStatus *get_kernel_registry(OrtEp *base, const OrtKernelRegistry **registry) {
  *registry = ((const provider *)base)->registry;
  return NULL;
}

/* Outputs that stay on the GPU are complete when the run returns. */
static OrtStatus *finish_gpu_run(OrtEp *base, const OrtRunOptions *options, bool wait) {
  (void)options;
  return wait ? gpu_wait(((provider *)base)->gpu) : NULL;
}

static OrtStatus *read_threads(const OrtSessionOptions *options, int32_t *threads) {
  int given = 0;
  TRY(ort->HasSessionConfigEntry(options, THREADS_OPTION, &given));
  if (!given) return NULL;
  char text[10]; /* nine digits cannot overflow */
  size_t capacity = sizeof text;
  if (succeeded(ort->GetSessionConfigEntry(options, THREADS_OPTION, text, &capacity))) {
    char *end = NULL;
    *threads = (int32_t)strtol(text, &end, 10);
    if (end != text && *end == '\0' && *threads >= 0) return NULL;
  }
  return ort->CreateStatus(ORT_INVALID_ARGUMENT, THREADS_OPTION " must be a count, or 0");
}

OrtStatus *provider_create(const char *name, dop_engine *engine, gpu *device,
                           const OrtSessionOptions *options, OrtEp **created) {
  provider *self = malloc(sizeof *self);
  if (self == NULL) return out_of_memory();
  *self = (provider){.base = {.ort_version_supported = ORT_API_VERSION,
                              .GetName = get_name,
                              .GetCapability = get_capability,
                              .GetKernelRegistry = get_kernel_registry,
                              .OnRunEnd = device != NULL ? finish_gpu_run : NULL},
                     .name = name,
                     .engine = engine,
                     .gpu = device};
  OrtStatus *status = read_threads(options, &self->threads);
  if (status == NULL && device == NULL) {
    status = host_queue_open(&self->home_queue, engine, self->threads);
  }
  if (status == NULL) status = ort_ep->CreateKernelRegistry(&self->registry);
  if (status == NULL) status = register_kernels(self->registry, name, device != NULL);
  if (status != NULL) {
    provider_destroy(&self->base);
    return status;
  }
  *created = &self->base;
  return NULL;
}

void provider_destroy(OrtEp *base) {
  provider *self = (provider *)base;
  if (self->registry != NULL) ort_ep->ReleaseKernelRegistry(self->registry);
  dop_queue_destroy(self->home_queue.queue);
  free(self);
}

OrtStatus *provider_of(const OrtKernelInfo *info, provider **owner) {
  const OrtEp *base = NULL;
  TRY(ort_ep->KernelInfo_GetEp(info, &base));
  *owner = (provider *)base;
  return NULL;
}
