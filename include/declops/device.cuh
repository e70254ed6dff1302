// Reporting a bad index from a CUDA kernel.
//
//   __global__ void lookup(dop_index_report report, ...) {
//     if (id < 0 || id >= rows) return dop_report_bad_index(report, 1, i, id, 0, rows);
//   }
//   lookup<<<blocks, threads, 0, (cudaStream_t)launch->stream>>>(launch->report, ...);
//
// The queue keeps the lowest position of the first run that reports, until its next sync.
#ifndef DECLOPS_DEVICE_CUH
#define DECLOPS_DEVICE_CUH

#include <declops/op.h>

// A queue's record, in mapped host memory. All zero means no error. Only this header and the
// library touch it.
struct dop_index_record {
  unsigned long long run;
  unsigned long long inverted_position;  // so that zero loses to any position
  long long value;
  long long lowest;
  long long limit;
  const dop_schema *schema;
  int input;
  int lock;
};

// The arguments are those of dop_error. Any number of threads may call it.
inline __device__ __noinline__ void dop_report_bad_index(dop_index_report report, int32_t input,
                                                         int64_t position, int64_t value,
                                                         int64_t lowest, int64_t limit) {
  dop_index_record *record = static_cast<dop_index_record *>(report.record);
  volatile dop_index_record *shared = record;
  const unsigned long long mine = ~static_cast<unsigned long long>(position);
  unsigned long long owner = shared->run;
  if (owner == 0) owner = atomicCAS(&record->run, 0, report.run);
  if (owner != 0 && owner != report.run) return;
  if (shared->inverted_position >= mine) return;
  if (atomicMax(&record->inverted_position, mine) >= mine) return;
  // The details take several words, so the leader writes them under a lock, unless it is overtaken.
  bool written = false;
  while (!written && shared->inverted_position == mine) {
    if (atomicCAS(&record->lock, 0, 1) != 0) continue;
    __threadfence();
    if (shared->inverted_position == mine) {
      shared->value = value;
      shared->lowest = lowest;
      shared->limit = limit;
      shared->schema = report.schema;
      shared->input = input;
    }
    __threadfence();
    atomicExch(&record->lock, 0);
    written = true;
  }
}

#endif
