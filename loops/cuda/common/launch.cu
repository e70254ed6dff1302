#include "loops/cuda/common/launch.cuh"

namespace dop {

dop_status start_untyped(const dop_launch *launch, dop_error *error, const void *kernel, grid size,
                         void **arguments) {
  if (size.blocks == 0) return DOP_OK;
  if (size.blocks > INT32_MAX) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "the call is too large for one CUDA grid");
  }
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(size.blocks)),
                                  dim3(size.threads),
                                  static_cast<size_t>(size.shared_bytes),
                                  stream_of(launch),
                                  &overlap,
                                  launch->queue->gpu.overlaps_kernels};
  return dop_cuda_status(cudaLaunchKernelExC(&config, kernel, arguments), error);
}

}  // namespace dop
