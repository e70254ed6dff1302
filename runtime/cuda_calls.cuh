// Calling the CUDA runtime.
#ifndef DOP_RUNTIME_CUDA_CALLS_CUH
#define DOP_RUNTIME_CUDA_CALLS_CUH

#include "runtime/cuda.h"
#include "runtime/error.h"

// Turns a CUDA result into ours. After a failure it clears the thread's last error.
dop_status dop_cuda_status(cudaError_t result, dop_error *error);
#define DOP_TRY_CUDA(call, error) DOP_TRY(dop_cuda_status(call, error))

// Lets a kernel have so much dynamic shared memory on the current device.
dop_status dop_cuda_allow_shared_memory(const void *kernel, int bytes, dop_error *error);

namespace dop {

inline cudaStream_t as_stream(void *stream) { return static_cast<cudaStream_t>(stream); }

// Runs `work` on a device, with calls allowed that a capture on some stream would forbid.
template <typename Work>
dop_status outside_capture(int32_t device, dop_error *error, Work work) {
  bool switched = false;
  DOP_TRY(dop_cuda_enter(device, &switched, error));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaError_t result = cudaThreadExchangeStreamCaptureMode(&mode);
  if (result == cudaSuccess) {
    result = work();
    cudaThreadExchangeStreamCaptureMode(&mode);
  }
  const dop_status status = dop_cuda_status(result, error);
  dop_cuda_leave(switched);
  return status;
}

}  // namespace dop

#endif
