/* Every path of the CUDA loops, so that tests can tell which ran. Plain C. */
#ifndef DOP_LOOPS_CUDA_KERNELS_H
#define DOP_LOOPS_CUDA_KERNELS_H

#define DOP_CUDA_KERNELS(X) \
  X(narrow_index)           \
  X(wide_index)             \
  X(check_index)            \
  X(move_elements)          \
  X(move_rows)              \
  X(move_in_strips)         \
  X(gather_lanes)           \
  X(fill_lanes)             \
  X(claim_table)            \
  X(claim_in_passes)        \
  X(claim_hashed)           \
  X(fold_atomically)        \
  X(lane_buckets)           \
  X(partition_buckets)      \
  X(warp_buckets)           \
  X(group_in_blocks)        \
  X(sort_keys)              \
  X(sort_wide_keys)         \
  X(list_runs)              \
  X(list_bags)              \
  X(fold_scalars)           \
  X(fold_vectors)           \
  X(fold_weighted)          \
  X(write_groups)           \
  X(copy_few_pieces)        \
  X(copy_many_pieces)       \
  X(copy_shifted)           \
  X(copy_columns)           \
  X(transpose)              \
  X(interleave)             \
  X(test_scalars)           \
  X(test_vectors)           \
  X(choose_scalars)         \
  X(choose_vectors)         \
  X(wide_elementwise)

#define DOP_CUDA_KERNEL_CONSTANT(name) DOP_CUDA_##name,
typedef enum dop_cuda_kernel { DOP_CUDA_KERNELS(DOP_CUDA_KERNEL_CONSTANT) } dop_cuda_kernel;

#endif
