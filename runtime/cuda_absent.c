/* A build without CUDA has no GPU, so no queue or plan reaches the calls that need one. */
#include "runtime/cuda.h"
#include "runtime/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

static const char *const reason = "declops was built without CUDA";

static dop_status absent(dop_error *error) {
  return DOP_FAIL(error, DOP_ERROR_DEVICE, "%s", reason);
}

int32_t dop_cuda_device_count(const char **why) {
  *why = reason;
  return 0;
}

dop_gpu_limits dop_cuda_limits(int32_t device) { return (dop_gpu_limits){0}; }

size_t dop_cuda_memory_bytes(int32_t device) { return 0; }

bool dop_cuda_overlaps_kernels(int32_t device) { return false; }

void dop_cuda_cap_limits(dop_gpu_limits most) {}

dop_status dop_cuda_enter(int32_t device, bool *switched, dop_error *error) {
  return absent(error);
}

void dop_cuda_leave(bool switched) {}

void dop_cuda_wait(int32_t device) {}

dop_status dop_cuda_capture_of(void *stream, dop_capture *capture, dop_error *error) {
  return absent(error);
}

dop_status dop_cuda_sync_stream(void *stream, dop_error *error) { return absent(error); }

dop_status dop_cuda_sync_device(dop_error *error) { return absent(error); }

dop_status dop_cuda_record_event(void *event, void *stream, dop_error *error) {
  return absent(error);
}

dop_status dop_cuda_sync_event(void *event, dop_error *error) { return absent(error); }

dop_status dop_cuda_allocate(int32_t device, size_t bytes, void **memory, dop_error *error) {
  return absent(error);
}

dop_status dop_cuda_initialise(int32_t device, void *to, const void *from, size_t bytes,
                               dop_error *error) {
  return absent(error);
}

dop_status dop_cuda_allocate_for_graph(int32_t device, void *stream, size_t bytes, void **memory,
                                       dop_error *error) {
  return absent(error);
}

void dop_cuda_free(int32_t device, void *memory) {}

void dop_cuda_free_orphans(void) {}

dop_status dop_cuda_allocate_on_stream(void *stream, size_t bytes, void **memory,
                                       dop_error *error) {
  return absent(error);
}

void dop_cuda_free_on_stream(void *stream, void *memory) {}

dop_status dop_cuda_transfer(void *stream, void *to, const void *from, size_t bytes,
                             dop_error *error) {
  return absent(error);
}

dop_status dop_cuda_make_record(int32_t device, void **record, void **event, dop_error *error) {
  return absent(error);
}

void dop_cuda_free_record(int32_t device, void *record, void *event) {}

bool dop_cuda_has_report(const void *record) { return false; }

dop_status dop_cuda_take_report(void *record, dop_error *error) { return absent(error); }

dop_status dop_cuda_seal(void *stream, void *record, dop_error *error) { return absent(error); }

dop_status dop_cuda_halt_on_report(void *stream, void *record, const dop_schema *last_op,
                                   dop_error *error) {
  return absent(error);
}

void dop_cuda_begin_range(const char *op) {}

void dop_cuda_end_range(void) {}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
