/* The provider of one session, on one device. */
#ifndef DECLOPS_ONNXRUNTIME_PROVIDER_H
#define DECLOPS_ONNXRUNTIME_PROVIDER_H

#include <stdatomic.h>

#include "gpu.h"
#include "host_queue.h"

typedef struct provider {
  OrtEp base;
  const char *name;
  dop_engine *engine;
  gpu *gpu;        /* NULL on the CPU */
  int32_t threads; /* in the host's pool; 0 if it is not known */
  OrtKernelRegistry *registry;
  /* On the CPU, the first thread to run the session has these to itself, and so takes no lock. */
  atomic_uintptr_t home_thread;
  host_queue home_queue;
} provider;

/* The name, the engine and the GPU outlive the provider. */
OrtStatus *provider_create(const char *name, dop_engine *engine, gpu *device,
                           const OrtSessionOptions *options, OrtEp **created);
void provider_destroy(OrtEp *base);

/* The provider that a kernel is being made for. */
OrtStatus *provider_of(const OrtKernelInfo *info, provider **owner);

#endif
