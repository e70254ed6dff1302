#include "loops/cuda/common/launch.cuh"

namespace dop {

dop_status start_untyped(const dop_launch *launch, dop_error *error, const void *kernel, grid size,
                         void **arguments) {
  if (size.blocks == 0) return DOP_OK;
  if (size.blocks > INT32_MAX) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "the call is too large for one CUDA grid");
  }
  dop_gpu_queue &gpu = launch->queue->gpu;
  const bool overlaps = gpu.overlaps_kernels && gpu.overlap_pays;
  gpu.overlap_pays = true;
  const dim3 blocks(static_cast<unsigned>(size.blocks));
  const dim3 threads(size.threads);
  const size_t shared_bytes = size.shared_bytes;
  if (!overlaps) {
    return dop_cuda_status(
        cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream_of(launch)),
        error);
  }
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, shared_bytes, stream_of(launch), &overlap, 1};
  return dop_cuda_status(cudaLaunchKernelExC(&config, kernel, arguments), error);
}

}  // namespace dop
