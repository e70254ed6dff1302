#include <declops/dispatch.h>

#include <cmath>
#include <declops/device.cuh>

#include "row_heads.h"

static __global__ void look_up(dop_index_report report, row_heads state, const float *table,
                               const int64_t *index, float *out) {
  const int64_t i = blockIdx.x * static_cast<int64_t>(blockDim.x) + threadIdx.x;
  if (i >= state.count) return;
  const int64_t row = DOP_LOAD_INDEX(int64_t, index + i);
  const bool is_bad = row < 0 || row >= state.rows;
  if (is_bad) dop_report_bad_index(report, 1, i, row, 0, state.rows);
  out[i] = is_bad ? NAN : state.scale * table[state.row_offsets[row]];
}

dop_status row_heads_on_cuda(const dop_launch *launch, dop_error *error) {
  constexpr int threads = 128;
  const row_heads &state = *static_cast<const row_heads *>(launch->node->state);
  look_up<<<state.count / threads + 1, threads, 0, static_cast<cudaStream_t>(launch->stream)>>>(
      launch->report, state, static_cast<const float *>(launch->inputs[0]),
      static_cast<const int64_t *>(launch->inputs[1]), static_cast<float *>(launch->outputs[0]));
  const cudaError_t result = cudaGetLastError();
  if (result == cudaSuccess) return DOP_OK;
  return dop_error_set(error, DOP_ERROR_DEVICE, "%s", cudaGetErrorString(result));
}
