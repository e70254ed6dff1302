#include "loops/cuda/common/spoil.cuh"

namespace dop {
namespace {

template <class Unit>
__global__ void __launch_bounds__(block_threads)
    spoil_output(const __grid_constant__ space<wide, 1> units, char *output, bool of_bools,
                 const uint32_t *guard) {
  await_previous_kernel();
  if (!*guard) return;
  for (uint64_t item = uint64_t{blockIdx.x} * block_threads + threadIdx.x; item < units.total;
       item += uint64_t{gridDim.x} * block_threads) {
    *reinterpret_cast<Unit *>(output + units.offset(item)) = spoiled_unit<Unit>(of_bools);
  }
}

}  // namespace

void spoiler::plan(dop_dims runs, int64_t run_bytes, dop_dtype dtype,
                   const dop_gpu_limits &limits) {
  unit_bytes = dop_alignment(dtype);
  of_bools = dtype == DOP_BOOL;
  dop_dims_add(&runs, {run_bytes / unit_bytes, {unit_bytes}});
  units = space<wide, 1>::of(runs);
  blocks = dop_min(dop_ceil_div(runs.count, 16 * block_threads), limits.multiprocessors);
}

void spoiler::plan(const dop_copying &whole, const dop_gpu_limits &limits) {
  if (whole.bytes == 0) return;
  const dop_copy_layout &layout = *whole.pieces[0].layout;
  dop_dims runs;
  dop_dims_init(&runs);
  for (int d = 0; d < layout.rank; d++) {
    dop_dims_add(&runs, {layout.dim[d].extent, {layout.dim[d].stride[DOP_TO]}});
  }
  plan(runs, layout.run_bytes, whole.dtype, limits);
}

dop_status spoiler::run(const dop_launch *launch, const uint32_t *guard, dop_error *error) const {
  if (blocks == 0) return DOP_OK;
  return with_unit<8>(unit_bytes, [&](auto unit) {
    return start(launch, error, spoil_output<typename decltype(unit)::type>, {blocks}, units,
                 output_of(launch), of_bools, guard);
  });
}

}  // namespace dop
