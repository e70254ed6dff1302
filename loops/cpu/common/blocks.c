#include "loops/cpu/common/blocks.h"

#include <stdatomic.h>

const dop_dim dop_unit_dim = {.extent = 1};

int64_t dop_lowest_offset(const dop_dims *dims, int operand) {
  int64_t lowest = 0;
  for (int32_t d = 0; d < dims->rank && dims->count > 0; d++) {
    lowest += dop_min(dims->dim[d].stride[operand], 0) * (dims->dim[d].extent - 1);
  }
  return lowest;
}

int64_t dop_offset_span(const dop_dims *dims, int operand) {
  int64_t span = 0;
  for (int32_t d = 0; d < dims->rank && dims->count > 0; d++) {
    span += dop_abs(dims->dim[d].stride[operand]) * (dims->dim[d].extent - 1);
  }
  return span;
}

static void advance(dop_block *block, const dop_dim *dim, int64_t steps) {
  for (int s = 0; s < DOP_DIM_STRIDES; s++) block->at[s] += steps * dim->stride[s];
}

bool dop_visit_tile(const dop_visit *visit, int64_t first_strip, int64_t strips,
                    int64_t first_column, int64_t columns) {
  const dop_dim *strip_dim = dop_inner_dim(visit->dim, visit->rank, 1);
  const dop_dim *column_dim = dop_inner_dim(visit->dim, visit->rank, 0);
  dop_block block = {{0}, 0, columns, strip_dim->stride, column_dim->stride};
  int64_t position[DOP_MAX_RANK + 2];
  const int32_t last = visit->rank - 2;
  advance(&block, column_dim, first_column);
  if (last <= 0) {
    advance(&block, strip_dim, first_strip);
    block.strips = strips;
    return visit->loop(visit->data, &block);
  }
  for (int32_t d = last; d >= 0; d--) {
    position[d] = first_strip % visit->dim[d].extent;
    first_strip /= visit->dim[d].extent;
    advance(&block, &visit->dim[d], position[d]);
  }
  for (;;) {
    block.strips = dop_min(strips, strip_dim->extent - position[last]);
    if (!visit->loop(visit->data, &block)) return false;
    strips -= block.strips;
    if (strips == 0) return true;
    for (int32_t d = last; d > 0; d--) {
      advance(&block, &visit->dim[d], -position[d]);
      position[d] = 0;
      if (position[d - 1] + 1 < visit->dim[d - 1].extent) {
        position[d - 1]++;
        advance(&block, &visit->dim[d - 1], 1);
        break;
      }
    }
  }
}

bool dop_visit_blocks(const dop_visit *visit, int32_t dim, dop_block *block) {
  const dop_dim *outer = &visit->dim[dim];
  for (int64_t i = 0; i < outer->extent; i++, advance(block, outer, 1)) {
    if (!(dim + 3 < visit->rank ? dop_visit_blocks(visit, dim + 1, block)
                                : visit->loop(visit->data, block)))
      return false;
  }
  advance(block, outer, -outer->extent);
  return true;
}

bool dop_visit_range(const dop_visit *visit, int64_t begin, int64_t end) {
  const int64_t width = dop_inner_dim(visit->dim, visit->rank, 0)->extent;
  while (begin < end) {
    const int64_t column = begin % width;
    const int64_t columns = dop_min(width - column, end - begin);
    const int64_t strips = columns == width ? (end - begin) / width : 1;
    if (!dop_visit_tile(visit, begin / width, strips, column, columns)) return false;
    begin += strips * columns;
  }
  return true;
}

int64_t dop_task_count(const dop_queue *queue, int64_t count, int64_t grain) {
  if (count < 2 * grain) return 1;
  const int64_t threads = dop_threads_for(queue, count / grain);
  /* Short work goes one task to a thread, which finds its share in its cache at the next call. Once
   * any is woken, another costs little, so a task may have half a grain. */
  if (threads == 1 || count / grain < threads * DOP_CPU_BALANCED_GRAINS) {
    return dop_min(count / dop_ceil_div(grain, 2), threads);
  }
  return threads * DOP_CPU_TASKS_PER_THREAD;
}

typedef struct checked_tasks {
  bool (*task)(const void *data, int64_t i);
  const void *data;
  atomic_bool failed;
} checked_tasks;

static void run_checked(void *data, int64_t i) {
  checked_tasks *tasks = data;
  if (!tasks->task(tasks->data, i)) atomic_store(&tasks->failed, true);
}

bool dop_run_tasks(const dop_queue *queue, int64_t count, bool (*task)(const void *data, int64_t i),
                   const void *data) {
  if (count == 1) return task(data, 0);
  checked_tasks tasks = {task, data, false};
  dop_parallel_tasks(queue, count, run_checked, &tasks);
  return !atomic_load(&tasks.failed);
}

typedef struct shared_visit {
  const dop_visit *visit;
  int64_t count;
  int64_t tasks;
} shared_visit;

/* Tasks begin at whole vectors, and so at whole cache lines of a dense output. */
static int64_t share_begin(const shared_visit *shared, int64_t task) {
  const int64_t begin = dop_part_begin(shared->count, shared->tasks, task);
  const bool roomy = task < shared->tasks && shared->count / shared->tasks > DOP_CPU_ALIGNED_SHARE;
  return roomy ? begin - begin % DOP_CPU_LINE_BYTES : begin;
}

static bool visit_share(const void *data, int64_t task) {
  const shared_visit *shared = data;
  return dop_visit_range(shared->visit, share_begin(shared, task), share_begin(shared, task + 1));
}

bool dop_visit_in_parallel(const dop_queue *queue, const dop_visit *visit, int64_t count,
                           int64_t grain) {
  const shared_visit shared = {visit, count, dop_task_count(queue, count, grain)};
  return dop_run_tasks(queue, shared.tasks, visit_share, &shared);
}
