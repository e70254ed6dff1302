#include "loops/cuda/indexed/direct.cuh"

namespace dop {
namespace {

template <class Form>
struct indexed_moves {
  using count = typename Form::count;

  slot_reader<Form> reader;
  char *table;
  char *values;
  dop_cuda_access access;
  const uint32_t *guard;

  __device__ count total() const { return reader.entries.places.total; }
  __device__ bool cancelled() const { return guard && *guard; }
  __device__ void report_all(unsigned bad, count first, count end) const {
    reader.entries.report_all(bad, first, end);
  }

  template <int Batch>
  __device__ unsigned resolve(const count (&item)[Batch], move (&moves)[Batch]) const {
    entry found[Batch];
    count slot[Batch];
    int64_t slot_at[Batch];
    const unsigned bad = reader.entries.read(item, found);
#pragma unroll
    for (int i = 0; i < Batch; i++) slot[i] = static_cast<count>(found[i].slot);
    reader.slots.offset_each(slot, slot_at);
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      char *in_table = found[i].slot >= 0 ? table + found[i].table + slot_at[i] : nullptr;
      char *in_values = access == DOP_CUDA_FILL ? nullptr : values + found[i].values;
      moves[i] = access == DOP_CUDA_READ ? move{in_table, in_values} : move{in_values, in_table};
    }
    return bad;
  }
};

// Picking from far-apart slots, column by column, touches the whole table again and again. A strip
// of columns stays in the L2 cache while the walk goes over it. Returns 0 if that would not help.
int64_t strip_columns(const dop_indexing &indexing, const dop_dim &columns, int64_t run_bytes) {
  constexpr int64_t least_strip_bytes = 128;
  const int64_t slots = indexing.slots.count;
  if (dop_abs(columns.stride[DOP_TABLE]) != run_bytes || slots == 0 ||
      indexing.walk.count < slots / 4) {
    return 0;
  }
  const int64_t fitting = DOP_CUDA_STRIP_BYTES / slots;
  if (fitting < least_strip_bytes / 4) return 0;
  const int64_t strip = dop_max(fitting / least_strip_bytes, 1) * least_strip_bytes / run_bytes;
  return columns.extent >= 2 * strip ? strip : 0;
}

dop_dim scaled(dop_dim dim, int64_t extent, int64_t factor) {
  dim.extent = extent;
  for (int64_t &stride : dim.stride) stride *= factor;
  return dim;
}

}  // namespace

dop_dims all_dims(const dop_indexing &indexing, const dop_dims &row, dop_cuda_access access) {
  dop_dims dims = indexing.lanes;
  dop_dims_add_all(&dims, &indexing.walk);
  dop_dims_add_all(&dims, &row);
  // A fill has no values to follow, so it borrows their place to sort by the table.
  for (int d = 0; d < dims.rank && access == DOP_CUDA_FILL; d++) {
    const int64_t stride = dims.dim[d].stride[DOP_TABLE];
    dims.dim[d].stride[DOP_VALUES] = stride ? stride : innermost(indexing.slots).stride[DOP_TABLE];
  }
  dop_dims_sort(&dims, DOP_VALUES);
  for (int d = 0; d < dims.rank && access == DOP_CUDA_FILL; d++) dims.dim[d].stride[DOP_VALUES] = 0;
  dop_dims_merge(&dims);
  return dims;
}

void direct_move::plan(const dop_indexing &indexing, dop_cuda_access chosen,
                       const dop_pattern &fill, const dop_gpu_limits &limits) {
  access = chosen;
  dop_dims row = indexing.row;
  const int64_t run_bytes = dop_dims_take_run(
      &row, DOP_TABLE, access == DOP_CUDA_FILL ? DOP_TABLE : DOP_VALUES, dop_width(indexing.dtype));
  dop_dims dims = all_dims(indexing, row, access);
  const alignment strides = alignment_of(
      dims, DOP_VALUES, alignment_of(dims, DOP_TABLE, alignment_of(indexing.slots, DOP_TABLE)));
  moves = {fill,
           run_bytes,
           strides.with(run_bytes),
           1,
           limits.multiprocessors,
           access != DOP_CUDA_READ,
           indexing.dtype == DOP_BOOL};

  const dop_dim columns = innermost(dims);
  const int64_t strip = strip_columns(indexing, columns, run_bytes);
  part_count = 1;
  parts[0].origin = {};
  in_strips = strip > 0;
  if (!in_strips) return parts[0].slots.plan(dims, indexing);
  const int64_t strips = columns.extent / strip;
  dop_dims_remove(&dims, dims.rank - 1);
  dop_dims whole;
  dop_dims_init(&whole);
  dop_dims_add(&whole, scaled(columns, strips, strip));
  dop_dims_add_all(&whole, &dims);
  dop_dims_add(&whole, scaled(columns, strip, 1));
  parts[0].slots.plan(whole, indexing);
  if (columns.extent % strip == 0) return;
  dop_dims_add(&dims, scaled(columns, columns.extent % strip, 1));
  parts[part_count].slots.plan(dims, indexing);
  parts[part_count++].origin = scaled(columns, 1, strips * strip);
}

dop_status direct_move::run(const dop_launch *launch, const uint32_t *guard,
                            dop_error *error) const {
  const bool reading = access == DOP_CUDA_READ;
  char *table = reading ? const_cast<char *>(input_of(launch, 0)) : output_of(launch);
  char *values = reading ? output_of(launch) : nullptr;
  if (access == DOP_CUDA_ASSIGN) values = const_cast<char *>(input_of(launch, DOP_VALUES_INPUT));
  if (in_strips) note(launch, DOP_CUDA_move_in_strips);
  for (int p = 0; p < part_count; p++) {
    const int64_t *origin = parts[p].origin.stride;
    DOP_TRY(parts[p].slots.visit([&](const auto &reader) {
      using Form = typename decltype(reader.entries)::form;
      indexed_moves<Form> source{reader, table + origin[DOP_TABLE], values + origin[DOP_VALUES],
                                 access, guard};
      source.reader.entries.bind(launch, nullptr);
      source.reader.entries.read_once &= !reading;
      source.reader.entries.index += origin[DOP_INDEX];
      source.reader.entries.first_position = origin[DOP_POSITION];
      return moves.run(launch, source, reader.entries.places.total, table, values, error);
    }));
  }
  return DOP_OK;
}

}  // namespace dop
