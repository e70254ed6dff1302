/* Every distinct path through the CPU loops. A run notes its paths on the queue, for the tests. */
#ifndef DOP_LOOPS_CPU_PATHS_H
#define DOP_LOOPS_CPU_PATHS_H

#include "runtime/queue.h"

/* docs/cpu.md says which layouts take which. */
#define DOP_CPU_PATHS(X) \
  X(check_indices)       \
  X(listed_elements)     \
  X(read_elements)       \
  X(read_rows)           \
  X(write_elements)      \
  X(write_rows)          \
  X(fill_rows)           \
  X(fold_elements)       \
  X(fold_rows)           \
  X(fold_short_rows)     \
  X(widen_elements)      \
  X(widen_rows)          \
  X(lane_tiles)          \
  X(packed_tiles)        \
  X(backup)              \
  X(partials)            \
  X(tally)               \
  X(partitioned)         \
  X(partitioned_rows)    \
  X(owners)              \
  X(ranges)              \
  X(ranges_in_turns)     \
  X(sifted_ranges)       \
  X(grouped)             \
  X(lone_terms)          \
  X(group_index)         \
  X(pool)                \
  X(pool_weighted)       \
  X(pool_heads)          \
  X(pool_runs)           \
  X(prefetch_twice)      \
  X(matches)             \
  X(extremes)            \
  X(logsumexp)           \
  X(softmax_grouped)     \
  X(softmax_ungrouped)   \
  X(strips_of_cut_rows)  \
  X(heavy_bag)           \
  X(shared_bag)          \
  X(chains_by_vectors)   \
  X(chains_by_elements)  \
  X(cast_dense)          \
  X(cast_strided)        \
  X(mark_dense)          \
  X(mark_strided)        \
  X(copy_listed)         \
  X(copy_elements)       \
  X(copy_runs)           \
  X(copy_bands)          \
  X(transpose)           \
  X(weave)               \
  X(stream)              \
  X(test_dense)          \
  X(test_strided)        \
  X(test_columns)        \
  X(choose_dense)        \
  X(choose_strided)

#define DOP_CPU_PATH_CONSTANT(name) DOP_CPU_PATH_##name,
typedef enum dop_cpu_path { DOP_CPU_PATHS(DOP_CPU_PATH_CONSTANT) DOP_CPU_PATH_COUNT } dop_cpu_path;
#undef DOP_CPU_PATH_CONSTANT

/* A queue's tuning: from which sources rows are prefetched a second time. Tests vary it, so as to
 * reach that path whoever made the CPU. FROM_ANY also lets ranges take turns at any size. */
typedef enum dop_twice {
  DOP_TWICE_AS_SUITS_THE_CPU,
  DOP_TWICE_NEVER,
  DOP_TWICE_FROM_LARGE,
  DOP_TWICE_FROM_ANY
} dop_twice;

#endif
