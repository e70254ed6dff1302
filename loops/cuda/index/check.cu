#include "loops/cuda/index/check.cuh"

namespace dop {
namespace {

// A kernel, since the next can be set up while that runs, and cannot during a memset.
__global__ void zero_control(control *head) {
  await_previous_kernel();
#if __CUDA_ARCH__ >= 900
  // No larger kernel does this, as the next one's first blocks would crowd the idle
  // multiprocessors.
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  *head = {};
}

}  // namespace

dop_status clear_control(const dop_launch *launch, control *head, dop_error *error) {
  return start(launch, error, zero_control, {1, 1}, head);
}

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

dop_status index_check::run(const dop_launch *launch, control *head, dop_error *error) const {
  note(launch, DOP_CUDA_check_index);
  if (head) DOP_TRY(clear_control(launch, head, error));
  return scan(launch, entries, head ? &head->guard : nullptr, no_sink{}, error);
}

}  // namespace dop
