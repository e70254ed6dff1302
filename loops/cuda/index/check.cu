#include "loops/cuda/index/resolve.cuh"

namespace dop {

void index_check::plan(const dop_indexing &indexing) {
  dop_dims dims;
  dop_dims_init(&dims);
  for (const dop_dims *part : {&indexing.lanes, &indexing.walk}) {
    for (int d = 0; d < part->rank; d++) {
      dop_dim dim = part->dim[d];
      dim.stride[DOP_TABLE] = dim.stride[DOP_VALUES] = 0;
      // A repeated index is first bad at its first place.
      if (dim.stride[DOP_INDEX] != 0 || dim.extent == 0) dop_dims_add(&dims, dim);
    }
  }
  dop_dims_sort(&dims, DOP_INDEX);
  dop_dims_merge(&dims);
  entries.plan(dims, indexing.rule);
}

dop_status index_check::run(const dop_launch *launch, uint32_t *guard, dop_error *error) const {
  note(launch, DOP_CUDA_check_index);
  if (guard) DOP_TRY(clear(launch, guard, sizeof *guard, error));
  return scan(launch, entries, guard, no_sink{}, error);
}

}  // namespace dop
