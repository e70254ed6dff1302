/* The kernel that runs a node of any of the operators. */
#ifndef DECLOPS_ONNXRUNTIME_KERNEL_H
#define DECLOPS_ONNXRUNTIME_KERNEL_H

#include "host.h"

/* An OrtKernelCreateFunc whose state is the node's onnx_operator. */
OrtStatus *kernel_create(void *onnx, const OrtKernelInfo *info, OrtKernelImpl **created);

#endif
