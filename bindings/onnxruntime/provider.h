/* The provider of one session, on one device. */
#ifndef DECLOPS_ONNXRUNTIME_PROVIDER_H
#define DECLOPS_ONNXRUNTIME_PROVIDER_H

#include "gpu.h"

typedef struct provider {
  OrtEp base;
  const char *name;
  dop_engine *engine;
  gpu *gpu;        /* NULL on the CPU */
  int32_t threads; /* in the host's pool; 0 if it is not known */
  OrtKernelRegistry *registry;
} provider;

/* The name, the engine and the GPU outlive the provider. */
OrtStatus *provider_create(const char *name, dop_engine *engine, gpu *device,
                           const OrtSessionOptions *options, OrtEp **created);
void provider_destroy(OrtEp *base);

/* The provider that a kernel is being made for. */
OrtStatus *provider_of(const OrtKernelInfo *info, const provider **owner);

#endif
