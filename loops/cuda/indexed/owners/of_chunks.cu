// The second launch of a reduce by the owners of chunks.
#include "loops/cuda/index/chunk_owner.cuh"
#include "loops/cuda/indexed/owners/tiles.cuh"

namespace dop {
namespace {

__global__ void __launch_bounds__(DOP_CHUNK_THREADS, 2)
    fold_owned_chunks(const __grid_constant__ split_index split,
                      const __grid_constant__ owned_rows rows) {
  extern __shared__ uint4 shared_vectors[];
  char *shared = reinterpret_cast<char *>(shared_vectors);
  chunk_owner owned;
  await_previous_kernel();
  if (owned.group(split, shared))
    tile_fold<chunk_owner>{owned, rows, shared, 0, rows.row_bytes}.run();
}

}  // namespace

dop_status owned_write::allow_chunk_owners(const dop_gpu_limits &limits, dop_error *error) const {
  return allow_shared_memory(fold_owned_chunks, limits, error);
}

dop_status owned_write::run_chunk_owners(const dop_launch *launch, const owned_rows &bound,
                                         control *head, dop_error *error) const {
  note(launch, DOP_CUDA_fold_chunks_by_owners);
  DOP_TRY(chunks.split(launch, head, error));
  return start(launch, error, fold_owned_chunks, chunks.owner_blocks(), chunks.in(launch, head),
               bound);
}

}  // namespace dop
