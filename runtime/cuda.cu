#include <declops/device.cuh>

#include "runtime/cuda.h"
#include "runtime/error.h"

static_assert(sizeof(dop_index_record) <= DOP_CUDA_RECORD_BYTES);

namespace {

constexpr unsigned long long sealed_run = ~0ULL;

__global__ void seal_record(dop_index_report report) {
  atomicCAS(&static_cast<dop_index_record *>(report.record)->run, report.run, sealed_run);
}

// Runs `work` on a device, with calls allowed that a capture on some stream would forbid.
template <typename Work>
dop_status outside_capture(int32_t device, dop_error *error, Work work) {
  int32_t previous = 0;
  DOP_TRY(dop_cuda_enter(device, &previous, error));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaError_t result = cudaThreadExchangeStreamCaptureMode(&mode);
  if (result == cudaSuccess) {
    result = work();
    cudaThreadExchangeStreamCaptureMode(&mode);
  }
  dop_cuda_leave(device, previous);
  return dop_cuda_status(result, error);
}

cudaStream_t as_stream(void *stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace

dop_status dop_cuda_status(cudaError_t result, dop_error *error) {
  if (result == cudaSuccess) return DOP_OK;
  cudaGetLastError();
  const bool wrong_build = result == cudaErrorNoKernelImageForDevice;
  return dop_error_set(error,
                       result == cudaErrorMemoryAllocation ? DOP_ERROR_MEMORY : DOP_ERROR_DEVICE,
                       "CUDA: %s%s", cudaGetErrorString(result),
                       wrong_build ? "; rebuild with this GPU in CMAKE_CUDA_ARCHITECTURES" : "");
}

int32_t dop_cuda_device_count(const char **why) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  *why = cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result);
  return dop_cuda_status(result, nullptr) == DOP_OK ? count : 0;
}

dop_status dop_cuda_enter(int32_t device, int32_t *previous, dop_error *error) {
  DOP_TRY_CUDA(cudaGetDevice(previous), error);
  return *previous == device ? DOP_OK : dop_cuda_status(cudaSetDevice(device), error);
}

void dop_cuda_leave(int32_t device, int32_t previous) {
  if (previous != device) dop_cuda_status(cudaSetDevice(previous), nullptr);
}

dop_status dop_cuda_allocate(int32_t device, size_t bytes, void **memory, dop_error *error) {
  return outside_capture(device, error, [&] { return cudaMalloc(memory, bytes); });
}

dop_status dop_cuda_initialise(int32_t device, void *to, const void *from, size_t bytes,
                               dop_error *error) {
  return outside_capture(device, error, [&] {
    cudaStream_t own = nullptr;
    cudaError_t result = cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    if (result != cudaSuccess) return result;
    result = from ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, own)
                  : cudaMemsetAsync(to, 0, bytes, own);
    if (result == cudaSuccess) result = cudaStreamSynchronize(own);
    cudaStreamDestroy(own);
    return result;
  });
}

void dop_cuda_free(int32_t device, void *memory) {
  outside_capture(device, nullptr, [&] { return cudaFree(memory); });
}

void dop_cuda_wait(int32_t device) { outside_capture(device, nullptr, cudaDeviceSynchronize); }

dop_status dop_cuda_allocate_on_stream(void *stream, size_t bytes, void **memory,
                                       dop_error *error) {
  return dop_cuda_status(cudaMallocAsync(memory, bytes, as_stream(stream)), error);
}

void dop_cuda_free_on_stream(void *stream, void *memory) {
  if (memory) dop_cuda_status(cudaFreeAsync(memory, as_stream(stream)), nullptr);
}

dop_status dop_cuda_transfer(void *stream, void *to, const void *from, size_t bytes,
                             dop_error *error) {
  return dop_cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)),
                         error);
}

dop_status dop_cuda_is_capturing(void *stream, bool *capturing, dop_error *error) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  // The default stream cannot be captured.
  if (stream) DOP_TRY_CUDA(cudaStreamIsCapturing(as_stream(stream), &status), error);
  *capturing = status != cudaStreamCaptureStatusNone;
  return DOP_OK;
}

dop_status dop_cuda_collect(void *stream, bool whole_device, void *record, dop_error *error) {
  if (whole_device) {
    DOP_TRY_CUDA(cudaDeviceSynchronize(), error);
    stream = cudaStreamPerThread;
  }
  bool capturing = false;
  DOP_TRY(dop_cuda_is_capturing(stream, &capturing, error));
  if (capturing) {
    return DOP_FAIL(error, DOP_ERROR_DEVICE, "cannot wait for a stream that is being captured");
  }
  dop_index_record found;
  DOP_TRY(dop_cuda_transfer(stream, &found, record, sizeof found, error));
  DOP_TRY_CUDA(cudaStreamSynchronize(as_stream(stream)), error);
  if (found.run == 0) return DOP_OK;
  DOP_TRY_CUDA(cudaMemsetAsync(record, 0, sizeof found, as_stream(stream)), error);
  DOP_TRY_CUDA(cudaStreamSynchronize(as_stream(stream)), error);
  if (!found.schema) {
    return DOP_FAIL(error, DOP_ERROR_DEVICE,
                    "a graph on another stream is still reporting an error");
  }
  dop_error cause;
  dop_error_bad_index(&cause, found.schema, found.input,
                      static_cast<int64_t>(~found.inverted_position), found.value, found.lowest,
                      found.limit);
  return dop_error_from_op(error, found.schema->name, DOP_ERROR_INDEX, &cause);
}

dop_status dop_cuda_seal(void *stream, dop_index_report report, dop_error *error) {
  seal_record<<<1, 1, 0, as_stream(stream)>>>(report);
  return dop_cuda_status(cudaGetLastError(), error);
}
