#include "loops/cuda/indexed/owners/index_owner.cuh"
#include "loops/cuda/indexed/owners/tiles.cuh"

namespace dop {
namespace {

struct owner_job {
  alignas(16) dop_pattern fill;
  uint32_t *guard;
  dop_owner_sizes sizes;
  divisor<uint32_t> strips;
  owned_rows rows;
  hash_reader reader;
};

// A fill stores at every entry, and an assignment moves each segment's last.
template <class Unit, bool Filling>
__device__ void store_rows(const owner_job &job, const index_owner &owned, uint32_t first_byte,
                           uint32_t strip_bytes) {
  constexpr int batch = Filling ? 1 : 4;
  const owned_rows &rows = job.rows;
  const uint32_t units =
      (Filling ? owned.term_count : owned.segment_count) * rows.strip_units.value;
  const Unit *pattern = reinterpret_cast<const Unit *>(&job.fill);
#pragma unroll 1
  for (uint32_t first = threadIdx.x; first < units; first += blockDim.x * batch) {
    Unit value[batch];
    char *target[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++) {
      uint32_t row = first + i * blockDim.x;
      if (row >= units) break;
      const uint32_t byte = rows.strip_units.split(row) * sizeof(Unit);
      if (byte >= strip_bytes) continue;
      const offsets<3> column = rows.column_at(first_byte + byte);
      const uint32_t term = Filling ? row : owned.firsts[row + 1] - 1;
      value[i] = Filling ? pattern[byte % sizeof(dop_pattern) / sizeof(Unit)]
                         : *reinterpret_cast<const Unit *>(rows.values_of(owned.entry_of(term)) +
                                                           column.of[DOP_VALUES]);
      target[i] = rows.target_of(owned.hash_of(term)) + column.of[DOP_TABLE];
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (target[i]) *reinterpret_cast<Unit *>(target[i]) = value[i];
    }
  }
}

template <dop_cuda_access Access>
__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    write_owned(const __grid_constant__ owner_job job) {
  extern __shared__ uint4 shared_vectors[];
  char *shared = reinterpret_cast<char *>(shared_vectors);
  const owned_rows &rows = job.rows;
  uint32_t owner = blockIdx.x;
  const uint32_t first_byte = job.strips.split(owner) * rows.tiles.strip_bytes;
  const uint32_t strip_bytes = min(rows.tiles.strip_bytes, rows.row_bytes - first_byte);
  index_owner owned(job.sizes, shared);
  await_previous_kernel();
  const bool good = owned.collect(job.reader, owner);
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.guard = !good;
  if (!good) return job.reader.report_bad(0, job.reader.count);
  if (owned.term_count == 0) return;
  if constexpr (Access != DOP_CUDA_FILL) {
    owned.group(
        {reinterpret_cast<uint32_t *>(shared + job.sizes.counters_at), job.sizes.counter_bits},
        rows.hashing.low_bits);
  }
  if constexpr (Access == DOP_CUDA_REDUCE) {
    tile_fold<index_owner>{owned, rows, shared, first_byte, strip_bytes}.run();
  } else {
    with_unit(rows.unit_bytes, [&](auto unit) {
      store_rows<typename decltype(unit)::type, Access == DOP_CUDA_FILL>(job, owned, first_byte,
                                                                         strip_bytes);
    });
  }
}

auto kernel_for(dop_cuda_access access) {
  return access == DOP_CUDA_REDUCE   ? write_owned<DOP_CUDA_REDUCE>
         : access == DOP_CUDA_ASSIGN ? write_owned<DOP_CUDA_ASSIGN>
                                     : write_owned<DOP_CUDA_FILL>;
}

}  // namespace

dop_status owned_write::plan(dop_node *node, const dop_cuda_request &request,
                             const dop_pattern &value, const keying &keyed,
                             const dop_cuda_route &route, const dop_gpu_limits &limits,
                             dop_error *error) {
  const dop_indexing &indexing = *request.indexing;
  const int width = dop_width(indexing.dtype);
  in_chunks = route.kind == DOP_ROUTE_owners_of_chunks;
  access = request.access;
  fill = value;
  dop_dims runs = indexing.row;
  const int64_t run_bytes =
      dop_dims_take_run(&runs, DOP_TABLE, access == DOP_CUDA_FILL ? DOP_TABLE : DOP_VALUES, width);
  rows = {};
  rows.reduction = request.reduction;
  rows.tiles = route.tiles;
  rows.row_bytes = static_cast<uint32_t>(indexing.row.count * width);
  rows.hashing = key_scrambler::of(route.split);
  rows.values_of_entry = space<narrow, 1>::of(only_operand(keyed.entry_dims, DOP_VALUES));
  rows.table_of_key = space<narrow, 1>::of(keyed.table_dims);
  rows.run_bytes = divisor<uint32_t>::of(run_bytes);
  rows.runs = space<narrow, 3>::of(runs);
  strides =
      alignment_of(runs, DOP_VALUES, alignment_of(runs, DOP_TABLE, keyed.strides)).with(run_bytes);
  if (in_chunks) {
    DOP_TRY(chunks.plan(node, indexing.rule, keyed, route, limits, error));
    return allow_chunk_owners(limits, error);
  }
  reader = keyed.hashes(indexing.rule, rows.hashing);
  sizes = route.owners;
  size = {int64_t{sizes.strips} << route.split.owner_bits, route.threads, route.shared_bytes};
  return allow_shared_memory(kernel_for(access), limits, error);
}

dop_status owned_write::run(const dop_launch *launch, control *head, dop_error *error) const {
  owned_rows bound = rows;
  bound.table = output_of(launch);
  bound.values = access == DOP_CUDA_FILL ? nullptr : input_of(launch, DOP_VALUES_INPUT);
  bound.unit_bytes = strides.with(bound.values).with(bound.table).widest();
  bound.strip_units = divisor<uint32_t>::of(rows.tiles.strip_bytes / bound.unit_bytes);
  if (in_chunks) return run_chunk_owners(launch, bound, head, error);
  owner_job job{fill, &head->guard, sizes, divisor<uint32_t>::of(sizes.strips), bound, reader};
  job.reader.entries.bind(launch, nullptr);
  note(launch, access == DOP_CUDA_FILL     ? DOP_CUDA_fill_by_owners
               : access == DOP_CUDA_ASSIGN ? DOP_CUDA_assign_by_owners
                                           : DOP_CUDA_fold_by_owners);
  return start(launch, error, kernel_for(access), size, job);
}

}  // namespace dop
