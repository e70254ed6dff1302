// CUB's stable radix sort, which is instantiated in sort.cu alone.
#ifndef DOP_LOOPS_CUDA_INDEX_SORT_CUH
#define DOP_LOOPS_CUDA_INDEX_SORT_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

// Keys and payloads take 4 or 8 bytes, but not both 8.
struct pair_sort {
  uint32_t count;
  int key_bytes;
  int payload_bytes;
  int first_bit;
  int end_bit;

  // With no scratch, it only sets *scratch_bytes.
  dop_status run(const void *keys, void *sorted_keys, const void *payloads, void *sorted_payloads,
                 void *scratch, size_t *scratch_bytes, cudaStream_t stream, dop_error *error) const;
};

}  // namespace dop

#endif
