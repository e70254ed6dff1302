/* Copies to and from a GPU: of a run's inputs and outputs, and between nodes. */
#ifndef DECLOPS_ONNXRUNTIME_GPU_TRANSFER_H
#define DECLOPS_ONNXRUNTIME_GPU_TRANSFER_H

#include "gpu.h"

/* The list outlives the transfer, which the host releases. */
OrtStatus *gpu_transfer_create(const gpu_list *gpus, OrtDataTransferImpl **created);

/* An OrtKernelCreateFunc for MemcpyFromHost and MemcpyToHost. */
OrtStatus *copy_kernel_create(void *unused, const OrtKernelInfo *info, OrtKernelImpl **created);

#endif
