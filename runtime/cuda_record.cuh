// All of a queue's record. Users' kernels know only its first part.
#ifndef DOP_RUNTIME_CUDA_RECORD_CUH
#define DOP_RUNTIME_CUDA_RECORD_CUH

#include <declops/device.cuh>

struct dop_queue_record : dop_index_record {
  unsigned long long large_value;  // of a u64 index that was reported as INT64_MAX; else 0
};

#endif
