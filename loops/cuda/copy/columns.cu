#include "loops/cuda/copy/runs.cuh"

namespace dop {
namespace {

constexpr int most_pieces = 32;
constexpr int batch = 8;

struct column_job {
  int64_t rows;
  divisor<uint32_t> columns;
  uint32_t rows_at_once;
  uint32_t first_column[most_pieces + 1];
  struct {
    const char *from;
    char *to;
    int64_t from_stride;
    int64_t to_stride;
  } pieces[most_pieces];
};

template <class Unit>
__global__ void __launch_bounds__(block_threads)
    copy_columns(const __grid_constant__ column_job job) {
  await_previous_kernel();
  uint32_t own_row = threadIdx.x;
  const uint32_t column = job.columns.split(own_row);
  if (own_row >= job.rows_at_once) return;
  int number = 0;
  while (job.first_column[number + 1] <= column) number++;
  const auto piece = job.pieces[number];
  const int64_t row = int64_t{blockIdx.x} * job.rows_at_once * batch + own_row;
  const int64_t within = (column - job.first_column[number]) * sizeof(Unit);
  const char *from = piece.from + row * piece.from_stride + within;
  char *to = piece.to + row * piece.to_stride + within;
  Unit value[batch];
#pragma unroll
  for (int i = 0; i < batch; i++) {
    const uint32_t further = i * job.rows_at_once;
    if (row + further < job.rows)
      value[i] = __ldg(reinterpret_cast<const Unit *>(from + further * piece.from_stride));
  }
#pragma unroll
  for (int i = 0; i < batch; i++) {
    const uint32_t further = i * job.rows_at_once;
    if (row + further < job.rows)
      *reinterpret_cast<Unit *>(to + further * piece.to_stride) = value[i];
  }
}

}  // namespace

bool columns_suit(const dop_copying &copying) {
  if (copying.piece_count < 2 || copying.piece_count > most_pieces) return false;
  const int whole = copying.splitting ? DOP_FROM : DOP_TO;
  const int64_t rows = copying.pieces[0].layout->runs;
  const int64_t row_bytes = copying.bytes / dop_max(rows, 1);
  for (int32_t i = 0; i < copying.piece_count; i++) {
    const dop_copy_layout &layout = *copying.pieces[i].layout;
    if (layout.rank != 1 || layout.runs != rows || layout.dim[0].stride[whole] != row_bytes)
      return false;
  }
  // However the operands turn out to be aligned, a row must fit in a block.
  return rows > 0 && row_bytes <= DOP_CUDA_COLUMN_ROW_ELEMENTS * dop_alignment(copying.dtype);
}

dop_status copy_by_columns(const dop_launch *launch, const dop_copying &copying, dop_error *error) {
  static_assert(DOP_CUDA_COLUMN_ROW_ELEMENTS <= block_threads);
  column_job job{};
  alignment all{};
  for (int32_t i = 0; i < copying.piece_count; i++) {
    const dop_copy_layout &layout = *copying.pieces[i].layout;
    const auto &piece =
        job.pieces[i] = {dop_piece_from(&copying, launch, i), dop_piece_to(&copying, launch, i),
                         layout.dim[0].stride[DOP_FROM], layout.dim[0].stride[DOP_TO]};
    all = all.with(piece.from)
              .with(piece.to)
              .with(piece.from_stride)
              .with(piece.to_stride)
              .with(layout.run_bytes);
  }
  for (int32_t i = 0; i < copying.piece_count; i++) {
    job.first_column[i + 1] =
        job.first_column[i] + copying.pieces[i].layout->run_bytes / all.widest();
  }
  job.rows = copying.pieces[0].layout->runs;
  job.columns = divisor<uint32_t>::of(job.first_column[copying.piece_count]);
  job.rows_at_once = block_threads / job.columns.value;
  note(launch, DOP_CUDA_copy_columns);
  return with_unit(all.widest(), [&](auto unit) {
    return start(launch, error, copy_columns<typename decltype(unit)::type>,
                 {dop_ceil_div(job.rows, job.rows_at_once * batch)}, job);
  });
}

}  // namespace dop
