#include "loops/cuda/index/sort.cuh"

namespace {

// CUB takes the thread's last CUDA error for its own, and clears it. Linked statically, that may be
// an error of the host program's, which must neither fail the sort nor be lost.
thread_local cudaError_t hosts_error;

cudaError_t own_last_error() {
  const cudaError_t last = cudaPeekAtLastError();
  return last == hosts_error ? cudaSuccess : last;
}

}  // namespace

#define cudaGetLastError own_last_error
#define cudaPeekAtLastError own_last_error
#include <cub/device/device_radix_sort.cuh>
#undef cudaGetLastError
#undef cudaPeekAtLastError

namespace dop {

dop_status pair_sort::run(const void *keys, void *sorted_keys, const void *payloads,
                          void *sorted_payloads, void *scratch, size_t *scratch_bytes,
                          cudaStream_t stream, dop_error *error) const {
  hosts_error = cudaPeekAtLastError();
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
