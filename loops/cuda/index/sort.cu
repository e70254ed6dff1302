#include "loops/cuda/index/sort.cuh"

// A namespace of our own, so that a host's other version of CUB cannot be linked in its place.
#define CUB_WRAPPED_NAMESPACE dop_private
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

namespace dop {

dop_status pair_sort::run(const void *keys, void *sorted_keys, const void *payloads,
                          void *sorted_payloads, void *scratch, size_t *scratch_bytes,
                          cudaStream_t stream, dop_error *error) const {
  // CUB keeps its first answer to this for good, even a failure to load the kernels on a full GPU.
  int ptx_version = 0;
  if (!scratch) DOP_TRY_CUDA(dop_private::cub::PtxVersionUncached(ptx_version), error);
  const auto sort = [&](auto key, auto payload) {
    using Key = decltype(key);
    using Payload = decltype(payload);
    return dop_private::cub::DeviceRadixSort::SortPairs(
        scratch, *scratch_bytes, static_cast<const Key *>(keys), static_cast<Key *>(sorted_keys),
        static_cast<const Payload *>(payloads), static_cast<Payload *>(sorted_payloads), count,
        first_bit, end_bit, stream);
  };
  return dop_cuda_status(key_bytes == 8       ? sort(uint64_t{}, uint32_t{})
                         : payload_bytes == 8 ? sort(uint32_t{}, uint64_t{})
                                              : sort(uint32_t{}, uint32_t{}),
                         error);
}

}  // namespace dop
