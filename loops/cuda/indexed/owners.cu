#include "loops/cuda/indexed/owners/tiles.cuh"

namespace dop {
namespace {

// A fill stores at every entry, and an assignment moves each segment's last.
template <class Unit>
__device__ void store_rows(const owned_entries &owned) {
  constexpr int batch = 4;
  const owner_job &job = owned.job;
  const bool filling = job.shape.access == DOP_CUDA_FILL;
  const uint32_t units = (filling ? owned.term_count : owned.segment_count) * job.strip_units.value;
  const Unit *pattern = reinterpret_cast<const Unit *>(&job.shape.fill);
  for (uint32_t first = threadIdx.x; first < units; first += owner_threads * batch) {
    Unit value[batch];
    char *target[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = first + i * owner_threads;
      if (row >= units) break;
      const uint32_t byte = job.strip_units.split(row) * sizeof(Unit);
      if (byte >= owned.strip_bytes) continue;
      const offsets<3> column = owned.column_at(byte);
      const uint32_t term = filling ? row : owned.firsts[row + 1] - 1;
      target[i] = owned.target_of(term) + column.of[DOP_TABLE];
      value[i] =
          filling ? pattern[byte % sizeof(dop_pattern) / sizeof(Unit)]
                  : *reinterpret_cast<const Unit *>(owned.values_of(term) + column.of[DOP_VALUES]);
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (target[i]) *reinterpret_cast<Unit *>(target[i]) = value[i];
    }
  }
}

// The entries were read once already, and one that was bad then is reported even if it has changed.
template <class Form>
__device__ __noinline__ void report_bad_entries(const entry_reader<Form> &reader) {
  using count = typename Form::count;
  bool any_bad = false;
  for (count i = threadIdx.x; i < reader.places.total; i += owner_threads) {
    entry found[1];
    if (!reader.read({i}, found)) continue;
    reader.report_bad(i);
    any_bad = true;
  }
  if (!__syncthreads_or(any_bad) && threadIdx.x == 0) reader.report_bad(0);
}

template <class Form, bool Reducing>
__global__ void __launch_bounds__(owner_threads)
    write_owned(const __grid_constant__ entry_reader<Form> reader,
                const __grid_constant__ owner_job job) {
  extern __shared__ uint4 shared_vectors[];
  char *shared = reinterpret_cast<char *>(shared_vectors);
  owned_entries owned(job, shared);
  await_previous_kernel();
  const bool good = owned.collect(reader);
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.guard = !good;
  if (!good) return report_bad_entries(reader);
  if (owned.term_count == 0) return;
  if (job.shape.access != DOP_CUDA_FILL) {
    owned.sort(reinterpret_cast<uint32_t *>(shared + job.shape.sizes.stages_at));
  }
  if constexpr (Reducing) {
    tile_fold(owned, shared).run();
  } else {
    if (job.shape.access == DOP_CUDA_ASSIGN) {
      owned.find_segments([](term_bound, uint32_t) {});
      __syncthreads();
    }
    with_unit(job.unit_bytes, [&](auto unit) { store_rows<typename decltype(unit)::type>(owned); });
  }
}

template <class Form>
auto kernel_for(const entry_reader<Form> &, dop_cuda_access access) {
  return access == DOP_CUDA_REDUCE ? write_owned<Form, true> : write_owned<Form, false>;
}

}  // namespace

dop_status owned_write::plan(const dop_cuda_request &request, const dop_pattern &fill,
                             const keying &keyed, const dop_cuda_route &route,
                             const dop_gpu_limits &limits, dop_error *error) {
  const int width = dop_width(request.indexing->dtype);
  const bool filling = request.access == DOP_CUDA_FILL;
  dop_dims runs = request.indexing->row;
  const int64_t row_bytes = runs.count * width;
  const int64_t run_bytes =
      dop_dims_take_run(&runs, DOP_TABLE, filling ? DOP_TABLE : DOP_VALUES, width);
  shape = {fill,
           request.access,
           request.reduction,
           route.owners,
           {route.split},
           static_cast<uint32_t>(route.shared_bytes - route.owners.stages_at) / 4,
           static_cast<uint32_t>(row_bytes),
           divisor<uint32_t>::of(route.owners.strips),
           divisor<uint32_t>::of(run_bytes),
           space<narrow, 3>::of(runs)};
  strides =
      alignment_of(runs, DOP_VALUES, alignment_of(runs, DOP_TABLE, keyed.strides)).with(run_bytes);
  size = {int64_t{route.owners.strips} << route.split.owner_bits, route.threads,
          route.shared_bytes};
  return keyed.entries.visit([&](const auto &reader) {
    return allow_shared_memory(kernel_for(reader, shape.access), limits, error);
  });
}

dop_status owned_write::run(const dop_launch *launch, const keying &keyed, uint32_t *guard,
                            dop_error *error) const {
  const bool filling = shape.access == DOP_CUDA_FILL;
  const char *values = filling ? nullptr : input_of(launch, DOP_VALUES_INPUT);
  const int unit_bytes = strides.with(values).with(output_of(launch)).widest();
  const owner_job job{shape,
                      unit_bytes,
                      divisor<uint32_t>::of(shape.sizes.strip_bytes / unit_bytes),
                      keyed.keys,
                      guard,
                      output_of(launch),
                      values,
                      keyed.values_of_entry,
                      keyed.table_of_key};
  note(launch, filling                           ? DOP_CUDA_fill_by_owners
               : shape.access == DOP_CUDA_ASSIGN ? DOP_CUDA_assign_by_owners
                                                 : DOP_CUDA_fold_by_owners);
  return keyed.entries.visit([&](auto reader) {
    reader.bind(launch, nullptr);
    reader.read_once = false;
    return start(launch, error, kernel_for(reader, shape.access), size, reader, job);
  });
}

}  // namespace dop
