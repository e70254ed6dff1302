// Devices, streams and events.
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <new>

#include "runtime/cuda_calls.cuh"

using dop::as_stream;

namespace {

dop_gpu_limits limit_caps = {INT32_MAX, INT32_MAX, true, 0};

// The runtime cannot go back to having no device current: asked to, it opens GPU 0. The driver can.
struct driver {
  // The runtime has loaded it by now, or there would be no device to enter.
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  template <class Function>
  Function *find(const char *name) const {
    return reinterpret_cast<Function *>(dlsym(library, name));
  }
  CUresult (*current_device)(CUdevice *) = find<CUresult(CUdevice *)>("cuCtxGetDevice");
  CUresult (*retain)(CUcontext *,
                     CUdevice) = find<CUresult(CUcontext *, CUdevice)>("cuDevicePrimaryCtxRetain");
  CUresult (*memory_of)(size_t *,
                        CUdevice) = find<CUresult(size_t *, CUdevice)>("cuDeviceTotalMem_v2");
  CUresult (*state_of)(CUdevice, unsigned *, int *) =
      find<CUresult(CUdevice, unsigned *, int *)>("cuDevicePrimaryCtxGetState");
  CUresult (*push)(CUcontext) = find<CUresult(CUcontext)>("cuCtxPushCurrent_v2");
  CUresult (*pop)(CUcontext *) = find<CUresult(CUcontext *)>("cuCtxPopCurrent_v2");
};

const driver &the_driver() {
  static const driver loaded;
  return loaded;
}

int attribute_of(int32_t device, cudaDeviceAttr attribute) {
  int value = 0;
  dop_cuda_status(cudaDeviceGetAttribute(&value, attribute, device), nullptr);
  return value;
}

__global__ void any_kernel() {}

dop_status explain_wrong_build(cudaError_t result, dop_error *error) {
  int device = 0;
  cudaGetDevice(&device);
  const int architecture = 10 * attribute_of(device, cudaDevAttrComputeCapabilityMajor) +
                           attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  return DOP_FAIL(error, DOP_ERROR_DEVICE,
                  "CUDA: %s; this build of declops has no code that cuda:%d can run. Build it "
                  "again with CUDAARCHS=%d in the environment",
                  cudaGetErrorString(result), device, architecture);
}

}  // namespace

dop_status dop_cuda_status(cudaError_t result, dop_error *error) {
  if (result == cudaSuccess) return DOP_OK;
  cudaGetLastError();
  if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion) {
    return explain_wrong_build(result, error);
  }
  return dop_error_set(error,
                       result == cudaErrorMemoryAllocation ? DOP_ERROR_MEMORY : DOP_ERROR_DEVICE,
                       "CUDA: %s", cudaGetErrorString(result));
}

dop_status dop_cuda_allow_shared_memory(const void *kernel, int bytes, dop_error *error) {
  const auto allow = [&] {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  };
  if (cudaPeekAtLastError() == cudaSuccess) return dop_cuda_status(allow(), error);
  // That call clears its thread's last error. Linked statically, this one is the host program's.
  int device = 0;
  DOP_TRY_CUDA(cudaGetDevice(&device), error);
  dop_status status = DOP_OK;
  auto work = [&] { status = dop::outside_capture(device, error, allow); };
  const auto run = [](void *given) -> void * {
    (*static_cast<decltype(work) *>(given))();
    return nullptr;
  };
  pthread_t thread;
  if (pthread_create(&thread, nullptr, run, &work) != 0) return dop_cuda_status(allow(), error);
  pthread_join(thread, nullptr);
  return status;
}

int32_t dop_cuda_device_count(const char **why) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  *why = cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result);
  return dop_cuda_status(result, nullptr) == DOP_OK ? count : 0;
}

dop_gpu_limits dop_cuda_limits(int32_t device) {
  return {
      min(attribute_of(device, cudaDevAttrMultiProcessorCount), limit_caps.multiprocessors),
      min(attribute_of(device, cudaDevAttrMaxSharedMemoryPerBlockOptin), limit_caps.shared_bytes),
      attribute_of(device, cudaDevAttrMemoryPoolsSupported) && limit_caps.has_pools,
      limit_caps.first_route};
}

size_t dop_cuda_memory_bytes(int32_t device) {
  size_t bytes = 0;
  return the_driver().memory_of(&bytes, device) == CUDA_SUCCESS ? bytes : 0;
}

void dop_cuda_cap_limits(dop_gpu_limits most) { limit_caps = most; }

bool dop_cuda_overlaps_kernels(int32_t device) {
  // Graphs cannot hold such launches before CUDA 12.3.
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (min(driver_version, CUDART_VERSION) < 12030) return false;
  cudaFuncAttributes compiled{};
  dop::outside_capture(device, nullptr,
                       [&] { return cudaFuncGetAttributes(&compiled, any_kernel); });
  return compiled.ptxVersion >= 90;
}

dop_status dop_cuda_enter(int32_t device, bool *switched, dop_error *error) {
  const driver &cu = the_driver();
  CUdevice current = 0;
  *switched = false;
  // On a thread with no device, the runtime's next call makes its default one current.
  if (cu.current_device(&current) != CUDA_SUCCESS) DOP_TRY_CUDA(cudaGetDevice(&current), error);
  if (current == device) return DOP_OK;
  // Each device's context is kept, as finding it again would take half as long as a launch.
  const char *why = nullptr;
  static std::atomic<CUcontext> *const kept =
      new (std::nothrow) std::atomic<CUcontext>[dop_cuda_device_count(&why)]();
  if (!kept) return dop_cuda_status(cudaErrorMemoryAllocation, error);
  CUcontext context = kept[device];
  unsigned flags = 0;
  int active = 0;  // until the host resets the device
  CUresult result = cu.state_of(device, &flags, &active);
  if (!context || !active) result = cu.retain(&context, device);
  if (result == CUDA_SUCCESS) {
    kept[device] = context;
    result = cu.push(context);
  }
  *switched = result == CUDA_SUCCESS;
  // The two APIs number their errors alike.
  return dop_cuda_status(static_cast<cudaError_t>(result), error);
}

void dop_cuda_leave(bool switched) {
  CUcontext ours = nullptr;
  if (switched) the_driver().pop(&ours);
}

void dop_cuda_wait(int32_t device) { dop::outside_capture(device, nullptr, cudaDeviceSynchronize); }

dop_status dop_cuda_capture_of(void *stream, dop_capture *capture, dop_error *error) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  // The default stream cannot be captured.
  if (stream) DOP_TRY_CUDA(cudaStreamGetCaptureInfo(as_stream(stream), &status, &id), error);
  *capture = status == cudaStreamCaptureStatusNone ? DOP_NO_CAPTURE : id + 1;
  return DOP_OK;
}

dop_status dop_cuda_sync_stream(void *stream, dop_error *error) {
  return dop_cuda_status(cudaStreamSynchronize(as_stream(stream)), error);
}

dop_status dop_cuda_sync_device(dop_error *error) {
  return dop_cuda_status(cudaDeviceSynchronize(), error);
}

dop_status dop_cuda_record_event(void *event, void *stream, dop_error *error) {
  return dop_cuda_status(cudaEventRecord(static_cast<cudaEvent_t>(event), as_stream(stream)),
                         error);
}

dop_status dop_cuda_sync_event(void *event, dop_error *error) {
  return dop_cuda_status(cudaEventSynchronize(static_cast<cudaEvent_t>(event)), error);
}
