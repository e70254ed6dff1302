/* Which devices there are. */
#ifndef DOP_RUNTIME_DEVICE_H
#define DOP_RUNTIME_DEVICE_H

#include "runtime/error.h"

/* Maps DLPack's pinned and managed memory to the device that computes on it. */
static inline dop_device dop_device_normalised(dop_device device) {
  enum { DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };
  if (device.type == DOP_DEVICE_CPU || device.type == DLPACK_CUDA_HOST) {
    return (dop_device){DOP_DEVICE_CPU, 0};
  }
  if (device.type == DLPACK_CUDA_MANAGED) device.type = DOP_DEVICE_CUDA;
  return device;
}

static inline bool dop_devices_equal(dop_device a, dop_device b) {
  return a.type == b.type && a.id == b.id;
}

/* "cpu", "cuda:0" */
dop_text dop_device_text(dop_device device);
/* An error unless this machine has the normalised device. */
dop_status dop_device_check(dop_device device, dop_error *error);

#endif
