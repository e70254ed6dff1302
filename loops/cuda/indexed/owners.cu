#include "loops/cuda/common/fill.cuh"
#include "loops/cuda/indexed/owners/segments.cuh"

namespace dop {
namespace {

struct owner_job {
  fill_units fill;
  uint32_t *guard;
  uint32_t owned_hashes;
  dop_owner_sizes sizes;
  divisor<uint32_t> strips;
  divisor<uint32_t> owners;
  line_check other_groups;
  owned_rows rows;
  hash_reader reader;
};

// Each key gets the row of its last entry, or the fill.
template <class Unit>
struct storing {
  static constexpr bool ranks = false;

  static __device__ void write(const owner_job &job, const key_table &keys, uint32_t strip_begin) {
    constexpr int batch = 4;
    const owned_rows &rows = job.rows;
    const team movers(rows, rows.units, strip_begin);
    const uint32_t count = keys.found.cells;
    const Unit fill = job.fill.at<Unit>(movers.byte / sizeof(Unit));
#pragma unroll 1
    for (uint32_t first = movers.row; first < count; first += batch * movers.count) {
      uint32_t entry[batch];
      uint32_t key[batch];
      int64_t at[batch];
      Unit value[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t cell = keys.used_cells()[min(first + i * movers.count, count - 1)];
        entry[i] = keys.marks()[cell];
        key[i] = keys.hashes()[cell] * spreading_inverse;
      }
      rows.values_of_entry.offset_each(entry, at);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const bool reads = rows.values && first + i * movers.count < count;
        value[i] = reads ? load_number<false, Unit>(movers.values + at[i]) : fill;
      }
      rows.table_of_key.offset_each(key, at);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (first + i * movers.count < count)
          *reinterpret_cast<Unit *>(movers.table + at[i]) = value[i];
      }
    }
  }
};

template <class Fold>
struct folding {
  static constexpr bool ranks = true;

  static __device__ void write(const owner_job &job, const key_table &keys, uint32_t strip_begin) {
    keys.list_segments();
    owned_segments<Fold>{keys, job.rows, strip_begin}.fold();
  }
};

template <class Writing>
__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    write_owned(const __grid_constant__ owner_job job) {
  extern __shared__ uint4 shared[];
  __shared__ key_table::tallies found;
  const hash_reader &reader = job.reader;
  uint32_t group = blockIdx.x;
  const uint32_t strip_begin = job.strips.split(group) * job.rows.strip_bytes;
  const uint32_t owner = job.owners.split(group);
  const uint32_t first_entry = group * job.sizes.group_entries;
  key_table keys{job.sizes,
                 reinterpret_cast<char *>(shared),
                 found,
                 {first_entry, min(first_entry + job.sizes.group_entries, reader.count)},
                 0};
  uint32_t first_hash = owner * job.owned_hashes;
  uint32_t left = min(job.owned_hashes, no_hash - first_hash);
  keys.clear();
  await_previous_kernel();
  bool met_bad =
      job.other_groups.finds_bad(reader.entries.index, reader.entries.rule.width, reader.count);
  // One round takes all the block's hashes, unless so many keys have them that the table overflows.
#pragma unroll 1
  for (uint32_t span = left;;) {
    met_bad |= keys.pick(reader, first_hash, span);
    keys.enter_picked<Writing::ranks>();
    const bool bad = __syncthreads_or(met_bad);
    if (blockIdx.x == 0 && threadIdx.x == 0) *job.guard = bad;
    if (bad) return reader.report_bad(0, reader.count);
    if (found.overflowed) {
      span /= 2;
    } else {
      Writing::write(job, keys, strip_begin);
      if (left == span) return;
      first_hash += span;
      left -= span;
      // So that a few crowded hashes do not leave the rest to be taken a few at a time.
      span = span < left / 2 ? 2 * span : left;
    }
    __syncthreads();
    keys.clear();
  }
}

auto kernel_for(dop_cuda_access access, const dop_reduction &reduction, int unit_bytes) {
  if (access == DOP_CUDA_REDUCE) {
    return with_owned_fold(reduction,
                           [](auto chosen) { return write_owned<folding<decltype(chosen)>>; });
  }
  return with_unit(unit_bytes,
                   [](auto unit) { return write_owned<storing<typename decltype(unit)::type>>; });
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
  key_count = static_cast<uint32_t>(keyed.key_count);
  dop_dims runs = indexing.row;
  const int64_t run_bytes =
      dop_dims_take_run(&runs, DOP_TABLE, access == DOP_CUDA_FILL ? DOP_TABLE : DOP_VALUES, width);
  rows = {};
  rows.reduction = request.reduction;
  rows.row_bytes = static_cast<uint32_t>(indexing.row.count * width);
  rows.strip_bytes = in_chunks ? rows.row_bytes : route.owners.strip_bytes;
  rows.elements = strip_cut::of(rows.strip_bytes, width);
  rows.values_of_entry = space<terse, 1>::of(only_operand(keyed.entry_dims, DOP_VALUES));
  rows.table_of_key = space<terse, 1>::of(keyed.table_dims);
  rows.run_bytes = divisor<uint32_t>::of(run_bytes);
  rows.runs = space<terse, 3>::of(runs);
  strides =
      alignment_of(runs, DOP_VALUES, alignment_of(runs, DOP_TABLE, keyed.strides)).with(run_bytes);
  folds_vectors = access == DOP_CUDA_REDUCE && with_fold(rows.reduction, [](auto chosen) {
                    return has_vectors<decltype(chosen)>;
                  });
  if (in_chunks) {
    DOP_TRY(chunks.plan(node, indexing.rule, keyed, route, limits, error));
    return allow_chunk_owners(limits, error);
  }
  reader = keyed.hashes(indexing.rule, spreading_factor);
  sizes = route.owners;
  other_groups = line_check::of(sizes.groups > 1 ? dop_inner_stride(&indexing.walk, DOP_INDEX) : 0,
                                indexing.rule);
  size = {int64_t{sizes.strips} * sizes.count * sizes.groups, route.threads, route.shared_bytes};
  // The unit is known only with the addresses.
  for (int bytes = strides.widest(); bytes >= dop_alignment(indexing.dtype); bytes /= 2) {
    DOP_TRY(allow_shared_memory(kernel_for(access, rows.reduction, bytes), limits, error));
  }
  return DOP_OK;
}

dop_status owned_write::run(const dop_launch *launch, control *head, dop_error *error) const {
  owned_rows bound = rows;
  bound.table = output_of(launch);
  bound.values = access == DOP_CUDA_FILL ? nullptr : input_of(launch, DOP_VALUES_INPUT);
  const int unit_bytes = strides.with(bound.values).with(bound.table).widest();
  bound.units = strip_cut::of(rows.strip_bytes, unit_bytes);
  bound.columns = folds_vectors && unit_bytes == 16 ? bound.units : bound.elements;
  if (in_chunks) return run_chunk_owners(launch, bound, head, error);
  owner_job job{{fill},
                &head->guard,
                static_cast<uint32_t>(dop_ceil_div(no_hash, sizes.count)),
                sizes,
                divisor<uint32_t>::of(sizes.strips),
                divisor<uint32_t>::of(sizes.count),
                other_groups,
                bound,
                reader};
  job.reader.entries.bind(launch, nullptr);
  note(launch, access == DOP_CUDA_FILL     ? DOP_CUDA_fill_by_owners
               : access == DOP_CUDA_ASSIGN ? DOP_CUDA_assign_by_owners
                                           : DOP_CUDA_fold_by_owners);
  return start(launch, error, kernel_for(access, rows.reduction, unit_bytes), size, job);
}

}  // namespace dop
