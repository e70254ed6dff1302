#include "loops/cuda/common/atomics.cuh"
#include "loops/cuda/indexed/last_writer.cuh"

namespace dop {
namespace {

// Both arrays hold a number plus one, so that zero is empty.
struct claims : no_sink {
  static constexpr bool needs_cache = true;

  key_rule keys;
  uint32_t *winners;
  unsigned long long *owners;  // null unless hashed
  uint64_t cells;
  uint64_t first_key;  // this pass takes the keys from here, as many as `pass_keys`
  uint64_t pass_keys;

  // Turns each wanted key into its cell. The batch probes together, as each probe is a round trip.
  __device__ void find_cells(uint64_t (&cell)[scan_batch], unsigned wanted) const {
    unsigned long long mark[scan_batch];
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      const uint64_t hash = cell[i] * 0x9e3779b97f4a7c15ULL;
      mark[i] = cell[i] + 1;
      cell[i] = __umul64hi((hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL, cells);
    }
    while (wanted) {
      unsigned long long owner[scan_batch];
#pragma unroll
      for (int i = 0; i < scan_batch; i++) {
        owner[i] = wanted >> i & 1 ? atomicCAS(&owners[cell[i]], 0, mark[i]) : 0;
      }
#pragma unroll
      for (int i = 0; i < scan_batch; i++) {
        if (owner[i] == 0 || owner[i] == mark[i]) {
          wanted &= ~(1U << i);
        } else {
          cell[i] = cell[i] + 1 < cells ? cell[i] + 1 : 0;
        }
      }
    }
  }

  template <class Count>
  __device__ void take(const Count (&item)[scan_batch], const entry (&found)[scan_batch],
                       int real) const {
    uint64_t cell[scan_batch];
    unsigned wanted = 0;
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      cell[i] = keys.of(found[i]);
      wanted |= (i < real && found[i].slot >= 0 && cell[i] - first_key < pass_keys) << i;
    }
    if (owners) find_cells(cell, wanted);
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      if (wanted >> i & 1) post_max(&winners[cell[i]], static_cast<uint32_t>(item[i]) + 1);
    }
  }
};

// A block reads all of one lane's entries, and takes the claims on one range of its slots.
constexpr int range_threads = 1024;

__global__ void __launch_bounds__(range_threads)
    claim_range(uint32_t steps, uint32_t slots, divisor<uint32_t> ranges, uint32_t *winners,
                const __grid_constant__ hash_reader keys) {
  constexpr int batch = 8;
  extern __shared__ uint32_t cells[];
  uint32_t lane = blockIdx.x;
  const uint32_t range = ranges.split(lane);
  const uint32_t range_slots = (slots + ranges.value - 1) / ranges.value;
  const uint32_t first_slot = min(range * range_slots, slots);
  const uint32_t own_slots = min(range_slots, slots - first_slot);
  const uint32_t first_key = lane * slots + first_slot;
  const uint32_t end = (lane + 1) * steps;
  for (uint32_t i = threadIdx.x; i < own_slots; i += range_threads) cells[i] = 0;
  __syncthreads();
  await_previous_kernel();
  bool bad = false;
#pragma unroll 1
  for (uint32_t first = end - steps + threadIdx.x; first < end; first += range_threads * batch) {
    uint32_t item[batch];
    uint32_t key[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) item[i] = min(first + i * range_threads, end - 1);
    bad |= keys.read(item, key);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (key[i] - first_key < own_slots) atomicMax(&cells[key[i] - first_key], item[i] + 1);
    }
  }
  if (__syncthreads_or(bad)) return keys.report_bad(end - steps, end);
  for (uint32_t i = threadIdx.x; i < own_slots; i += range_threads)
    winners[first_key + i] = cells[i];
}

struct winning_moves {
  using count = uint64_t;

  space<wide, 3> places;
  space<wide, 1> values_of_entry;
  space<wide, 1> table_of_key;
  const uint32_t *winners;
  const unsigned long long *owners;
  const uint32_t *guard;
  char *table;
  const char *values;

  __device__ count total() const { return places.total; }
  __device__ bool cancelled() const { return *guard; }
  __device__ void report_all(unsigned, count, count) const {}

  template <int Batch>
  __device__ unsigned resolve(const count (&item)[Batch], move (&moves)[Batch]) const {
    offsets<3> at[Batch];
    uint32_t winner[Batch];
    uint64_t key[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      at[i] = places.locate(item[i]);
      winner[i] = __ldg(winners + at[i].of[DOP_INDEX]);
      key[i] = owners ? __ldg(owners + at[i].of[DOP_INDEX]) - 1 : at[i].of[DOP_INDEX];
    }
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      moves[i] = {};
      if (winner[i] == 0) continue;
      moves[i] = {values + at[i].of[DOP_VALUES] + values_of_entry.offset(winner[i] - 1),
                  table + at[i].of[DOP_TABLE] + table_of_key.offset(key[i])};
    }
    return 0;
  }
};

}  // namespace

dop_status last_writer::plan(dop_node *node, const dop_indexing &indexing, const keying &keyed,
                             const dop_cuda_route &route, const dop_gpu_limits &limits,
                             dop_error *error) {
  sizes = route.claims;
  const int64_t cells = sizes.cells;
  winners.reserve(node, cells);
  owners.reserve(node, sizes.place == DOP_CLAIM_HASHED ? cells : 0);

  dop_dims row = indexing.row;
  const int64_t run_bytes =
      dop_dims_take_run(&row, DOP_TABLE, DOP_VALUES, dop_width(indexing.dtype));
  const int64_t slot_stride = dop_abs(innermost(indexing.slots).stride[DOP_TABLE]);
  dop_dims dims;
  dop_dims_init(&dims);
  int d = 0;
  while (d < row.rank && dop_abs(row.dim[d].stride[DOP_TABLE]) > slot_stride) {
    dop_dims_add(&dims, row.dim[d++]);
  }
  dop_dims_add(&dims, {cells, {0, 1}});
  while (d < row.rank) dop_dims_add(&dims, row.dim[d++]);
  places = space<wide, 3>::of(dims);
  const alignment strides =
      alignment_of(row, DOP_VALUES, alignment_of(row, DOP_TABLE, keyed.strides));
  moves = {{},
           run_bytes,
           strides.with(run_bytes),
           dop_ceil_div(cells, keyed.entry_count),
           limits.multiprocessors,
           false,
           false};
  if (sizes.place != DOP_CLAIM_IN_SHARED) return DOP_OK;
  steps = static_cast<uint32_t>(indexing.walk.count);
  slots = static_cast<uint32_t>(indexing.slots.count);
  range_blocks = {indexing.lanes.count * sizes.parts, route.threads, route.shared_bytes};
  lane_keys = keyed.hashes(indexing.rule);
  return allow_shared_memory(claim_range, limits, error);
}

dop_status last_writer::claim(const dop_launch *launch, const keying &keyed, control *head,
                              dop_error *error) const {
  const bool hashed = sizes.place == DOP_CLAIM_HASHED;
  note(launch, hashed ? DOP_CUDA_claim_hashed : DOP_CUDA_claim_table);
  claims sink{{},
              keyed.keys,
              winners.in(launch),
              hashed ? owners.in(launch) : nullptr,
              static_cast<uint64_t>(sizes.cells),
              0,
              static_cast<uint64_t>(dop_ceil_div(keyed.key_count, sizes.parts))};
  DOP_TRY_CUDA(cudaMemsetAsync(head, 0, launch->node->workspace_bytes, stream_of(launch)), error);
  if (sizes.parts > 1) note(launch, DOP_CUDA_claim_in_passes);
  for (int64_t pass = 0; pass < sizes.parts; pass++, sink.first_key += sink.pass_keys) {
    DOP_TRY(scan(launch, keyed.entries, &head->guard, sink, error));
  }
  return DOP_OK;
}

dop_status last_writer::claim_in_shared(const dop_launch *launch, control *head,
                                        dop_error *error) const {
  note(launch, DOP_CUDA_claim_in_shared);
  DOP_TRY(clear_control(launch, head, error));
  hash_reader keys = lane_keys;
  keys.entries.bind(launch, &head->guard);
  return start(launch, error, claim_range, range_blocks, steps, slots,
               divisor<uint32_t>::of(sizes.parts), winners.in(launch), keys);
}

dop_status last_writer::run(const dop_launch *launch, const keying &keyed, control *head,
                            dop_error *error) const {
  DOP_TRY(sizes.place == DOP_CLAIM_IN_SHARED ? claim_in_shared(launch, head, error)
                                             : claim(launch, keyed, head, error));
  const winning_moves source{places,
                             keyed.values_of_entry,
                             keyed.table_of_key,
                             winners.in(launch),
                             sizes.place == DOP_CLAIM_HASHED ? owners.in(launch) : nullptr,
                             &head->guard,
                             output_of(launch),
                             input_of(launch, DOP_VALUES_INPUT)};
  return moves.run(launch, source, places.total, source.values, source.table, error);
}

}  // namespace dop
