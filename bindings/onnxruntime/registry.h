/* Describes the kernels to the host. */
#ifndef DECLOPS_ONNXRUNTIME_REGISTRY_H
#define DECLOPS_ONNXRUNTIME_REGISTRY_H

#include "host.h"

/* The kernels have no type constraints: placement.c decides which nodes reach them. */
OrtStatus *register_kernels(OrtKernelRegistry *registry, const char *provider_name, bool on_gpu);

#endif
