#include "helpers/large_index.h"
#include "loops/cuda/common/launch.cuh"
#include "runtime/cuda_record.cuh"

using namespace dop;

namespace {

__global__ void note_large_index(const __grid_constant__ dop_given_index index, const char *data,
                                 dop_index_report report) {
  await_previous_kernel();
  volatile dop_queue_record *record = static_cast<dop_queue_record *>(report.record);
  if (record->run != report.run || record->input != index.input) return;
  record->large_value = dop_u64_at(&index, data, static_cast<int64_t>(~record->inverted_position));
}

}  // namespace

dop_status dop_cuda_note_large_index(const dop_launch *launch, const dop_given_index *index,
                                     dop_error *error) {
  return start(launch, error, note_large_index, {1, 1}, *index, input_of(launch, index->input),
               launch->report);
}
