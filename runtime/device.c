#include "runtime/device.h"

#include "runtime/cuda.h"

int32_t dop_device_count(dop_device_type type) {
  const char *why = NULL;
  return type == DOP_DEVICE_CUDA ? dop_cuda_device_count(&why) : type == DOP_DEVICE_CPU;
}

size_t dop_device_memory_bytes(dop_device device) {
  device = dop_device_normalised(device);
  const bool is_gpu = device.type == DOP_DEVICE_CUDA && dop_device_check(device, NULL) == DOP_OK;
  return is_gpu ? dop_cuda_memory_bytes(device.id) : 0;
}

dop_text dop_device_text(dop_device device) {
  dop_text text = {""};
  switch (device.type) {
    case DOP_DEVICE_CPU: dop_text_append(&text, "cpu"); break;
    case DOP_DEVICE_CUDA: dop_text_append(&text, "cuda:%d", device.id); break;
    default: dop_text_append(&text, "device type %d", device.type);
  }
  return text;
}

dop_status dop_device_check(dop_device device, dop_error *error) {
  if (device.type == DOP_DEVICE_CPU) return DOP_OK;
  if (device.type != DOP_DEVICE_CUDA) {
    return DOP_FAIL(error, DOP_ERROR_DEVICE, "device type %d is neither the CPU (1) nor CUDA (2)",
                    device.type);
  }
  const char *why = NULL;
  const int32_t count = dop_cuda_device_count(&why);
  if (device.id >= 0 && device.id < count) return DOP_OK;
  if (count == 0)
    return DOP_FAIL(error, DOP_ERROR_DEVICE, "there is no cuda:%d: %s", device.id, why);
  return DOP_FAIL(error, DOP_ERROR_DEVICE, "there is no cuda:%d; the last is cuda:%d", device.id,
                  count - 1);
}
