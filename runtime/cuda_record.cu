// A queue's record of its first bad index. It lies in host memory, so that a wait needs no copy to
// learn that all went well. Kernels touch it only when they meet a bad index.
#include <cstdio>

#include "runtime/cuda_calls.cuh"
#include "runtime/cuda_record.cuh"
#include "runtime/large_index.h"

namespace {

constexpr unsigned long long sealed_run = ~0ULL;

__global__ void seal_record(volatile dop_index_record *record) {
  if (record->run != 0) record->run = sealed_run;
}

}  // namespace

dop_status dop_cuda_make_record(int32_t device, void **record, void **event, dop_error *error) {
  return dop::outside_capture(device, error, [&] {
    const cudaError_t result = cudaHostAlloc(record, sizeof(dop_queue_record), cudaHostAllocMapped);
    if (result != cudaSuccess) return result;
    memset(*record, 0, sizeof(dop_queue_record));
    return cudaEventCreateWithFlags(reinterpret_cast<cudaEvent_t *>(event), cudaEventDisableTiming);
  });
}

void dop_cuda_free_record(int32_t device, void *record, void *event) {
  dop::outside_capture(device, nullptr, [&] {
    if (event) cudaEventDestroy(static_cast<cudaEvent_t>(event));
    return cudaFreeHost(record);
  });
}

bool dop_cuda_has_report(const void *record) {
  return static_cast<const volatile dop_index_record *>(record)->run != 0;
}

dop_status dop_cuda_take_report(void *record, dop_error *error) {
  if (!dop_cuda_has_report(record)) return DOP_OK;
  const dop_queue_record found = *static_cast<dop_queue_record *>(record);
  if (!found.schema || found.lock) {
    return DOP_FAIL(error, DOP_ERROR_DEVICE,
                    "a graph on another stream is still reporting an error");
  }
  memset(record, 0, sizeof found);
  dop_error cause;
  if (found.lowest <= found.value && found.value < found.limit) {
    dop_error_bad_index(&cause, found.schema, found.input, -1, found.limit, found.lowest,
                        found.limit);
    snprintf(cause.message, sizeof cause.message,
             "the index changed during the call, and for a time held a value out of range");
  } else {
    dop_error_bad_index(&cause, found.schema, found.input,
                        static_cast<int64_t>(~found.inverted_position), found.value, found.lowest,
                        found.limit);
    dop_name_large_index(&cause, found.large_value);
  }
  return dop_error_from_op(error, found.schema->name, DOP_ERROR_INDEX, &cause);
}

dop_status dop_cuda_seal(void *stream, void *record, dop_error *error) {
  void *arguments[] = {&record};
  return dop_cuda_status(cudaLaunchKernel(seal_record, 1, 1, arguments, 0, dop::as_stream(stream)),
                         error);
}
