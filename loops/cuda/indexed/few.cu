#include "loops/cuda/indexed/few.cuh"

#include "loops/cuda/common/fill.cuh"

namespace dop {
namespace {

struct few_job {
  fill_units fill;
  char *table;
  const char *values;  // null for a fill
  uint32_t *guard;
  divisor<uint32_t> run_units;
  divisor<uint32_t> steps;
  slot_reader<narrow> reader;
};

// Called by a whole block, and ends at a barrier. Returns whether no entry is bad.
__device__ bool resolve_all(const entry_reader<narrow> &entries, int32_t *slots) {
  constexpr int batch = DOP_CUDA_FEW_RUNS / block_threads;
  uint32_t item[batch];
  entry found[batch];
  const int real = take_items(0U, entries.places.total, item);
  const unsigned bad = entries.read(item, found);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (i < real) slots[item[i]] = static_cast<int32_t>(found[i].slot);
  }
  if (!__syncthreads_or(bad)) return true;
  entries.report_all(bad, 0, entries.places.total);
  return false;
}

// Whether a later step of the run's walk has its slot.
__device__ bool is_overwritten(const int32_t *slots, uint32_t run, divisor<uint32_t> steps) {
  uint32_t walk = run;
  const uint32_t end = run - steps.split(walk) + steps.value;
  bool found = false;
#pragma unroll 8
  for (uint32_t later = run + 1; later < end; later++) found |= slots[later] == slots[run];
  return found;
}

template <class Unit>
__global__ void __launch_bounds__(block_threads) write_few(const __grid_constant__ few_job job) {
  __shared__ int32_t slots[DOP_CUDA_FEW_RUNS];
  const entry_reader<narrow> &entries = job.reader.entries;
  uint32_t run = blockIdx.x * block_threads + threadIdx.x;
  const uint32_t column = job.run_units.split(run);
  const bool has_unit = run < entries.places.total;
  const offsets<DOP_DIM_STRIDES> at = entries.places.locate(run);
  Unit value = job.fill.at<Unit>(column);
  await_previous_kernel();
  if (has_unit && job.values)
    value = reinterpret_cast<const Unit *>(job.values + at.of[DOP_VALUES])[column];
  const bool is_good = resolve_all(entries, slots);
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.guard = !is_good;
  if (!is_good || !has_unit || slots[run] < 0) return;
  if (job.values && is_overwritten(slots, run, job.steps)) return;
  char *row = job.table + at.of[DOP_TABLE] + job.reader.slots.offset(slots[run]);
  reinterpret_cast<Unit *>(row)[column] = value;
}

}  // namespace

void few_writes::plan(const dop_cuda_request &request, const dop_pattern &value) {
  const dop_indexing &indexing = *request.indexing;
  dop_dims runs;
  fill = value;
  assigns = request.access == DOP_CUDA_ASSIGN;
  run_bytes = dop_list_runs(&indexing, assigns, &runs);
  strides = alignment_of(runs, DOP_VALUES,
                         alignment_of(runs, DOP_TABLE, alignment_of(indexing.slots, DOP_TABLE)))
                .with(run_bytes);
  steps = divisor<uint32_t>::of(indexing.walk.count);
  reader = slot_reader<narrow>::of(runs, indexing);
  reader.entries.read_once = false;
}

dop_status few_writes::run(const dop_launch *launch, uint32_t *guard, dop_error *error) const {
  char *table = output_of(launch);
  const char *values = assigns ? input_of(launch, DOP_VALUES_INPUT) : nullptr;
  const int unit_bytes = strides.with(values).with(table).widest();
  const int64_t run_units = run_bytes / unit_bytes;
  few_job job{{fill}, table, values, guard, divisor<uint32_t>::of(run_units), steps, reader};
  job.reader.entries.bind(launch, nullptr);
  note(launch, DOP_CUDA_write_few);
  const grid size{dop_ceil_div(reader.entries.places.total * run_units, block_threads)};
  return with_unit(unit_bytes, [&](auto unit) {
    return start(launch, error, write_few<typename decltype(unit)::type>, size, job);
  });
}

}  // namespace dop
