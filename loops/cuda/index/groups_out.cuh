// The two outputs of group_index.
#ifndef DOP_LOOPS_CUDA_INDEX_GROUPS_OUT_CUH
#define DOP_LOOPS_CUDA_INDEX_GROUPS_OUT_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

__device__ inline void store_number(void *address, int bytes, uint64_t number) {
  if (bytes == 4) {
    *static_cast<uint32_t *>(address) = static_cast<uint32_t>(number);
  } else {
    *static_cast<uint64_t *>(address) = number;
  }
}

struct groups_out {
  char *order;
  char *offsets;
  int64_t order_stride;
  int64_t offsets_stride;
  int width;
  int64_t entry_count;
  int64_t key_count;

  __device__ void put_entry(int64_t place, uint64_t entry) const {
    store_number(order + place * order_stride, width, entry);
  }
  __device__ void put_offset(int64_t key, uint64_t place) const {
    store_number(offsets + key * offsets_stride, width, place);
  }
};

}  // namespace dop

#endif
