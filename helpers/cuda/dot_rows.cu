#include "helpers/dot_rows.h"
#include "loops/casting.h"
#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/index/check.cuh"

using namespace dop;

namespace {

struct dot_job {
  dop_dot_side side[2];
  const char *table[2];
  const char *index[2];
  dop_index_mode mode;
  int64_t entries;
  int64_t terms;
  char *out;
  int64_t out_stride;
  divisor<uint64_t> head_count;
  space<wide, 3> heads;
  control *head;
  dop_index_report report;

  // Reports a bad index, and returns whether both name a row.
  __device__ bool find_rows(int64_t entry, int64_t (&slot)[2]) const {
    int64_t value[2];
#pragma unroll
    for (int s = 0; s < 2; s++) {
      value[s] = dop_load_index(index[s] + entry * side[s].index_stride, side[s].index_width);
    }
#pragma unroll
    for (int s = 0; s < 2; s++) {
      const int64_t rows = side[s].rows;
      slot[s] = dop_resolve_index(value[s], rows, mode);
      if (slot[s] != DOP_SLOT_BAD) continue;
      head->guard = 1;
      dop_report_bad_index(report, 2 * s + 1, entry, value[s], dop_lowest_index(rows, mode), rows);
      return false;
    }
    return slot[0] >= 0 && slot[1] >= 0;
  }
};

struct dot_state {
  dot_job job;  // without addresses
  dop_dtype dtype;
  alignment strides;  // of both tables; 1 if their terms do not come in packs
  reserved<control> head;
  spoiler output;
};

constexpr int dot_threads = 128;
constexpr int tile_terms = 32;

// A warp takes 32 sums. Neighbouring threads read neighbouring terms, and leave their products in
// shared memory, where each thread then adds those of its own sum, in order.
template <dop_dtype Dtype, int Length>
__global__ void __launch_bounds__(dot_threads) dot_pairs(const __grid_constant__ dot_job job) {
  await_previous_kernel();
  using value = typename dop_types_of<Dtype>::value;
  using stored = unit<sizeof(typename dop_types_of<Dtype>::stored)>;
  using terms = pack<stored, Length>;
  __shared__ value products[dot_threads][tile_terms + 1];
  __shared__ const char *rows[dot_threads][2];

  const uint32_t lane = threadIdx.x % 32;
  uint64_t entry = uint64_t{blockIdx.x} * dot_threads + threadIdx.x;
  const offsets<3> at = job.heads.locate(job.head_count.split(entry));
  const bool has_entry = entry < static_cast<uint64_t>(job.entries);
  const bool real = has_entry && job.heads.total > 0;
  auto *out = reinterpret_cast<stored *>(job.out + entry * job.out_stride + at.of[DOP_DOT_OUT]);
  int64_t slot[2] = {};
  const bool taken = has_entry && job.find_rows(static_cast<int64_t>(entry), slot) && real;
#pragma unroll
  for (int s = 0; s < 2; s++) {
    rows[threadIdx.x][s] =
        taken ? job.table[s] + slot[s] * job.side[s].row_stride + at.of[s] : nullptr;
  }

  // So many threads read for one sum, and each of them reads for as many sums.
  const int shift = dop_bits_for(dop_max(dop_min(job.terms, tile_terms) / Length, 1));
  const uint32_t readers = 1U << shift;
  const uint32_t own_term = (lane & (readers - 1)) * Length;
  const uint32_t first_sum = threadIdx.x - lane + (lane >> shift);
  constexpr int batch = 4;
  value sum = 0;
  for (int64_t first = 0; first < job.terms; first += tile_terms) {
    const int count = static_cast<int>(dop_min(job.terms - first, tile_terms));
    __syncwarp();
    for (uint32_t turn = 0; turn < readers && own_term < count; turn += batch) {
      terms factor[batch][2] = {};
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const char *const *pair = rows[first_sum + (min(turn + i, readers - 1) << 5 >> shift)];
        if (turn + i >= readers || !pair[0]) continue;
#pragma unroll
        for (int s = 0; s < 2; s++) {
          factor[i][s] = terms::load(pair[s] + (first + own_term) * job.side[s].term_stride);
        }
      }
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (turn + i >= readers) break;
        value *product = products[first_sum + ((turn + i) << 5 >> shift)] + own_term;
#pragma unroll
        for (int k = 0; k < Length; k++) {
          product[k] = static_cast<value>(dop_real_of(factor[i][0].get(k), Dtype)) *
                       static_cast<value>(dop_real_of(factor[i][1].get(k), Dtype));
        }
      }
    }
    __syncwarp();
#pragma unroll 8
    for (int k = 0; k < count; k++) sum += products[threadIdx.x][k];
  }
  if (real) *out = static_cast<stored>(dop_round_f64(sum, Dtype, false));
}

}  // namespace

dop_status dop_cuda_dot_rows_prepare(dop_node *node, const dop_dot_rows_args *args,
                                     dop_error *error) {
  auto *state = make_state<dot_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const int width = dop_width(args->dtype);
  dot_job &job = state->job;
  job.mode = args->mode;
  job.entries = args->entries;
  job.terms = args->terms;
  job.out_stride = args->out_stride;
  job.head_count = divisor<uint64_t>::of(dop_max(args->heads.count, 1));
  job.heads = space<wide, 3>::of(args->heads);
  state->dtype = args->dtype;
  for (int s = 0; s < 2; s++) {
    const dop_dot_side &side = job.side[s] = args->side[s];
    state->strides = alignment_of(args->heads, s, state->strides)
                         .with(side.row_stride)
                         .with(side.term_stride == width ? args->terms * width : 1);
  }
  state->head.reserve(node, 1);
  dop_dims sums = only_operand(args->heads, DOP_DOT_OUT);
  dop_dims_add(&sums, {args->entries, {args->out_stride}});
  state->output.plan(sums, width, args->dtype, dop_cuda_limits(node->device.id));
  return DOP_OK;
}

dop_status dop_cuda_dot_rows(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<dot_state>(launch);
  dot_job job = state.job;
  for (int s = 0; s < 2; s++) {
    job.table[s] = input_of(launch, 2 * s);
    job.index[s] = input_of(launch, 2 * s + 1);
  }
  job.out = output_of(launch);
  job.head = state.head.in(launch);
  job.report = launch->report;
  dop_queue_note_route(launch->queue, "tiles");
  DOP_TRY(clear_control(launch, job.head, error));
  const int widest = state.strides.with(job.table[0]).with(job.table[1]).widest();
  // With no heads it only checks.
  const grid size{
      dop_ceil_div(job.entries * static_cast<int64_t>(job.head_count.value), dot_threads),
      dot_threads};
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, state.dtype, T, error, {
    const bool in_packs = widest >= per_pack<T> * static_cast<int>(sizeof(T));
    DOP_TRY(start(launch, error, in_packs ? dot_pairs<T_dtype, per_pack<T>> : dot_pairs<T_dtype, 1>,
                  size, job));
  });
  return state.output.run(launch, &job.head->guard, error);
}
