/* A helper is a pair of twins, one for each device, that take the same argument struct.
 *
 * dop_<device>_<name>_prepare chooses loops for the arguments, which it must copy if it keeps
 * them, and sets the node's state and workspace size. dop_<device>_<name> is the op's kernel. */
#ifndef DOP_HELPERS_HELPER_H
#define DOP_HELPERS_HELPER_H

#include "runtime/base.h"

#define DOP_DECLARE_TWIN(device, name)                                                      \
  dop_status dop_##device##_##name##_prepare(dop_node *node, const dop_##name##_args *args, \
                                             dop_error *error);                             \
  dop_status dop_##device##_##name(const dop_launch *launch, dop_error *error)

#define DOP_DECLARE_HELPER(name) \
  DOP_BEGIN_C                    \
  DOP_DECLARE_TWIN(cpu, name);   \
  DOP_DECLARE_TWIN(cuda, name);  \
  DOP_END_C

/* For a declaration: the kernels of a dop_op, and the call that ends its `prepare`. */
#if DOP_HAS_CUDA
#define DOP_HELPER_KERNELS(name) .cpu_kernel = dop_cpu_##name, .cuda_kernel = dop_cuda_##name
#define DOP_PREPARE_HELPER(name, node, args, error)                                      \
  ((node)->device.type == DOP_DEVICE_CUDA ? dop_cuda_##name##_prepare(node, args, error) \
                                          : dop_cpu_##name##_prepare(node, args, error))
#else
#define DOP_HELPER_KERNELS(name) .cpu_kernel = dop_cpu_##name
#define DOP_PREPARE_HELPER(name, node, args, error) dop_cpu_##name##_prepare(node, args, error)
#endif

#endif
