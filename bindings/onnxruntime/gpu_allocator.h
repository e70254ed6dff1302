/* The host's allocator for a GPU. It keeps freed blocks, since cudaFree waits for the device. */
#ifndef DECLOPS_ONNXRUNTIME_GPU_ALLOCATOR_H
#define DECLOPS_ONNXRUNTIME_GPU_ALLOCATOR_H

#include "gpu.h"

OrtStatus *gpu_allocator_create(gpu *device, OrtAllocator **created);
void gpu_allocator_destroy(OrtAllocator *base);

#endif
