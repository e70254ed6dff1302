/* Cuts dimensions into blocks of strips and columns, which is what the loops take. */
#ifndef DOP_LOOPS_CPU_COMMON_BLOCKS_H
#define DOP_LOOPS_CPU_COMMON_BLOCKS_H

#include "loops/cpu/tuning.h"
#include "runtime/parallel.h"
#include "shape/dims.h"

/* The columns run along the innermost dimension. A block is never empty. */
typedef struct dop_block {
  int64_t at[DOP_DIM_STRIDES]; /* each operand's offset */
  int64_t strips;
  int64_t columns;
  const int64_t *strip_step;
  const int64_t *column_step;
} dop_block;

DOP_INLINE void dop_block_offsets(const dop_block *block, int64_t strip, int64_t column,
                                  int64_t *at) {
  for (int s = 0; s < DOP_DIM_STRIDES; s++) {
    at[s] = block->at[s] + strip * block->strip_step[s] + column * block->column_step[s];
  }
}

/* Returns false on a bad index, which ends the visit. */
typedef bool dop_block_loop(const void *data, const dop_block *block);

extern const dop_dim dop_unit_dim;

/* The dimension that lies `outward` places from the innermost, or one of extent 1. */
static inline const dop_dim *dop_inner_dim(const dop_dim *dim, int32_t rank, int32_t outward) {
  return outward < rank ? &dim[rank - 1 - outward] : &dop_unit_dim;
}

static inline const dop_dim *dop_columns_of(const dop_dims *dims) {
  return dop_inner_dim(dims->dim, dims->rank, 0);
}

/* The lowest offset that an operand reaches, which is 0 or less, and how far above it the highest
 * one lies. */
int64_t dop_lowest_offset(const dop_dims *dims, int operand);
int64_t dop_offset_span(const dop_dims *dims, int operand);

/* A loop, its data, and the dimensions to take it over in row-major order. */
typedef struct dop_visit {
  const dop_dim *dim;
  int32_t rank;
  dop_block_loop *loop;
  const void *data;
} dop_visit;

/* Strips are numbered over all the dimensions but the innermost. */
bool dop_visit_tile(const dop_visit *visit, int64_t first_strip, int64_t strips,
                    int64_t first_column, int64_t columns);
bool dop_visit_range(const dop_visit *visit, int64_t begin, int64_t end);
bool dop_visit_in_parallel(const dop_queue *queue, const dop_visit *visit, int64_t count,
                           int64_t grain);

/* Takes `block` over all of the outer dimensions from `dim` on. */
bool dop_visit_blocks(const dop_visit *visit, int32_t dim, dop_block *block);

/* All `count` positions, on the calling thread. */
DOP_INLINE bool dop_visit_whole(const dop_visit *visit, int64_t count) {
  if (count == 0) return true;

  const dop_dim *strips = dop_inner_dim(visit->dim, visit->rank, 1);
  const dop_dim *columns = dop_inner_dim(visit->dim, visit->rank, 0);

  dop_block block = {{0}, strips->extent, columns->extent, strips->stride, columns->stride};
  return visit->rank > 2 ? dop_visit_blocks(visit, 0, &block) : visit->loop(visit->data, &block);
}

/* The same in any order, on the queue's threads if there are at least twice `grain`. */
DOP_INLINE bool dop_visit_all(const dop_queue *queue, const dop_visit *visit, int64_t count,
                              int64_t grain) {
  return count < 2 * grain ? dop_visit_whole(visit, count)
                           : dop_visit_in_parallel(queue, visit, count, grain);
}

/* How many items of this size make a grain. */
static inline int64_t dop_grain(int64_t item_bytes) {
  return dop_ceil_div(DOP_CPU_TASK_BYTES, dop_max(item_bytes, 1));
}

/* How many tasks to cut `count` items into. */
int64_t dop_task_count(const dop_queue *queue, int64_t count, int64_t grain);

/* As dop_parallel_tasks, for tasks that may meet a bad index. False if any returned false. */
bool dop_run_tasks(const dop_queue *queue, int64_t count, bool (*task)(const void *data, int64_t i),
                   const void *data);

#endif
