/* Every path of the CUDA loops, so that tests can tell which ran. Plain C. */
#ifndef DOP_LOOPS_CUDA_PATHS_H
#define DOP_LOOPS_CUDA_PATHS_H

#define DOP_CUDA_PATHS(X)    \
  X(narrow_index)            \
  X(wide_index)              \
  X(check_index)             \
  X(move_elements)           \
  X(move_rows)               \
  X(move_in_strips)          \
  X(gather_lanes)            \
  X(fill_lanes)              \
  X(claim_table)             \
  X(claim_in_passes)         \
  X(claim_in_shared)         \
  X(claim_hashed)            \
  X(fold_atomically)         \
  X(lane_buckets)            \
  X(partition_buckets)       \
  X(warp_buckets)            \
  X(fill_by_owners)          \
  X(assign_by_owners)        \
  X(fold_by_owners)          \
  X(fold_chunks_by_owners)   \
  X(group_in_chunks)         \
  X(sort_keys)               \
  X(sort_wide_keys)          \
  X(list_segments)           \
  X(list_bags)               \
  X(fold_scalars)            \
  X(fold_vectors)            \
  X(fold_weighted)           \
  X(team_columns)            \
  X(team_packs)              \
  X(write_groups)            \
  X(copy_few_pieces)         \
  X(copy_many_pieces)        \
  X(copy_shifted)            \
  X(copy_columns)            \
  X(transpose)               \
  X(interleave)              \
  X(test_scalars)            \
  X(test_vectors)            \
  X(choose_scalars)          \
  X(choose_vectors)          \
  X(wide_elementwise)        \
  X(move_units)              \
  X(sort_in_chunks)          \
  X(assign_chunks_by_owners) \
  X(swap_scalars)            \
  X(swap_vectors)            \
  X(order_in_chunks)         \
  X(cached_bands)            \
  X(sparse_bags)             \
  X(cut_bags)                \
  X(write_few)               \
  X(softmax_in_order)

#define DOP_CUDA_PATH_CONSTANT(name) DOP_CUDA_##name,
typedef enum dop_cuda_path { DOP_CUDA_PATHS(DOP_CUDA_PATH_CONSTANT) } dop_cuda_path;

#endif
