#include "loops/cpu/indexed/direct.h"

#include "loops/cpu/copy/runs.h"
#include "loops/cpu/indexed/by_ranges.h"
#include "loops/cpu/indexed/widening.h"

enum { LINE_BITS = 6, PAGE_BITS = 12 };

/* A task has a share of the items, a part of every run, and the places of one owner. */
typedef struct direct_tasks {
  const dop_pass *pass;
  const dop_entries *entries;
  dop_row_loops rows;
  int64_t width; /* of a tile */
  int64_t items; /* tiles, or entries if the pass is not by lane */
  int64_t shares;
  int64_t part_bytes;
  int64_t owners;
  int32_t owner_shift; /* places within 2^owner_shift bytes have one owner */
} direct_tasks;

/* The offsets whose hash is one of `count` from `first` on. */
typedef struct owned_places {
  int32_t shift;
  uint64_t first;
  uint64_t count;
} owned_places;

/* For two owners or more. */
static owned_places places_of(const direct_tasks *tasks, int64_t owner) {
  const uint64_t each = UINT64_MAX / tasks->owners;
  const uint64_t first = owner * each;
  return (owned_places){tasks->owner_shift, first, owner + 1 < tasks->owners ? each : -first};
}

/* Places are scrambled, so that the owners' loads are even however the busy ones are spread. */
DOP_INLINE bool owns(owned_places owned, int64_t offset) {
  return (uint64_t)(offset >> owned.shift) * 0x9e3779b97f4a7c15U - owned.first < owned.count;
}

/* One task's entries, which are resolved a batch at a time. */
typedef struct listing {
  const direct_tasks *tasks;
  owned_places owned;
  dop_entries entries; /* its table is moved back by the resolver's bias */
  int64_t *count;      /* of pairs that wait */
  dop_row_pair *pairs;
} listing;

static bool take_elements(const void *data, const dop_block *batch, const int64_t *offsets) {
  const listing *list = data;
  dop_entries entries = list->entries;
  entries.index = (const char *)offsets;
  int64_t own[DOP_CPU_BATCH];
  if (list->tasks->owners > 1) {
    for (int64_t i = 0; i < batch->strips * batch->columns; i++) {
      own[i] = owns(list->owned, offsets[i]) ? offsets[i] : DOP_SLOT_SKIPPED;
    }
    entries.index = (const char *)own;
  }
  const int64_t strip_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = batch->columns * 8, [DOP_VALUES] = batch->strip_step[DOP_VALUES]};
  const int64_t column_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = 8, [DOP_VALUES] = batch->column_step[DOP_VALUES]};
  const dop_block block = {{[DOP_VALUES] = batch->at[DOP_VALUES]},
                           batch->strips,
                           batch->columns,
                           strip_step,
                           column_step};
  return list->tasks->pass->offset_loop(&entries, &block);
}

/* A bit for each of up to 64 offsets that is this task's. */
static uint64_t owned_bits(const listing *list, const int64_t *offsets, int64_t count) {
  const owned_places owned = list->owned;
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (int64_t i = count - 1; i >= 0; i--) bits = 2 * bits + owns(owned, offsets[i]);
  return bits;
}

static void list_pairs(const listing *list, const int64_t *offsets, int64_t count, int64_t values,
                       int64_t step) {
  dop_row_pair *pair = list->pairs + *list->count;
  if (list->tasks->owners == 1) {
    for (int64_t i = 0; i < count; i++) *pair++ = (dop_row_pair){offsets[i], values + i * step};
  } else {
    for (int64_t first = 0; first < count; first += 64) {
      uint64_t bits = owned_bits(list, offsets + first, dop_min(count - first, 64));
      for (; bits; bits &= bits - 1) {
        const int64_t i = first + __builtin_ctzll(bits);
        *pair++ = (dop_row_pair){offsets[i], values + i * step};
      }
    }
  }
  *list->count = pair - list->pairs;
}

static void flush_pairs(const listing *list) {
  list->tasks->rows.listed_rows(&list->entries, list->pairs, *list->count);
  *list->count = 0;
}

static bool take_rows(const void *data, const dop_block *batch, const int64_t *offsets) {
  const listing *list = data;
  for (int64_t r = 0; r < batch->strips; r++) {
    list_pairs(list, offsets + r * batch->columns, batch->columns,
               batch->at[DOP_VALUES] + r * batch->strip_step[DOP_VALUES],
               batch->column_step[DOP_VALUES]);
  }
  if (*list->count >= DOP_CPU_BATCH) flush_pairs(list);
  return true;
}

static bool list_block(const void *data, const dop_block *block) {
  const listing *list = data;
  return dop_resolve_block(&list->tasks->pass->resolver, list->entries.index, block,
                           list->tasks->rows.listed_rows ? take_rows : take_elements, list);
}

static int64_t take_short_rows(const void *data, const dop_block *strip) {
  const listing *list = data;
  if (*list->count > 0) flush_pairs(list);
  return list->tasks->rows.short_rows(list->tasks->entries, strip);
}

/* For entries that are all this task's. */
static bool take_own_block(const void *data, const dop_block *block) {
  const listing *list = data;
  const direct_tasks *tasks = list->tasks;
  return tasks->rows.short_rows ? dop_take_plain_first(block, take_short_rows, list_block, list)
                                : list_block(list, block);
}

static bool visit_share(const direct_tasks *tasks, int64_t share, dop_block_loop *loop,
                        const void *data) {
  const dop_pass *pass = tasks->pass;
  const dop_visit visit = {pass->dims.dim, pass->dims.rank, loop, data};
  if (tasks->shares == 1 && tasks->width == pass->across) {
    return dop_visit_whole(&visit, pass->dims.count);
  }
  const int64_t begin = dop_part_begin(tasks->items, tasks->shares, share);
  const int64_t end = dop_part_begin(tasks->items, tasks->shares, share + 1);
  if (tasks->width == pass->across) {
    const int64_t item = pass->by_lane ? pass->steps * pass->across : 1;
    return dop_visit_range(&visit, begin * item, end * item);
  }
  for (int64_t t = begin; t < end; t++) {
    if (!dop_visit_lane_tile(pass, dop_tile_at(pass, tasks->width, t), loop, data)) return false;
  }
  return true;
}

static bool take_listed(const direct_tasks *tasks, int64_t share, int64_t owner, int64_t at) {
  const dop_pass *pass = tasks->pass;
  dop_row_pair pairs[2 * DOP_CPU_BATCH];
  int64_t count = 0;
  dop_access access = pass->access;
  access.run_bytes = dop_min(tasks->part_bytes, access.run_bytes - at);
  const int64_t values_at = pass->kind == DOP_PASS_FILL ? 0 : dop_widens(pass) ? at / 2 : at;
  const listing list = {
      tasks,
      tasks->owners > 1 ? places_of(tasks, owner) : (owned_places){0},
      {&dop_offset_lookup, &access, tasks->entries->table + at - pass->resolver.bias,
       tasks->entries->index, tasks->entries->values + values_at},
      &count,
      pairs};
  const bool good =
      visit_share(tasks, share, tasks->owners > 1 ? list_block : take_own_block, &list);
  if (count > 0) flush_pairs(&list);
  if (access.stream) dop_end_streaming();
  return good;
}

static bool take_task(const void *data, int64_t task) {
  const direct_tasks *tasks = data;
  if (tasks->pass->element_loop && !tasks->pass->listed) {
    return visit_share(tasks, task, tasks->pass->element_loop, tasks->entries);
  }
  if (task == 0) return take_listed(tasks, 0, 0, 0); /* spares a small call the divisions */
  const int64_t rest = task / tasks->shares;
  return take_listed(tasks, task % tasks->shares, rest % tasks->owners,
                     rest / tasks->owners * tasks->part_bytes);
}

static dop_row_loops row_loops_of(const dop_pass *pass, const dop_queue *queue) {
  const dop_cpu_loops *loops = dop_loops_for(queue);
  if (pass->element_loop) return (dop_row_loops){0};
  if (dop_widens(pass)) return (dop_row_loops){.listed_rows = dop_widening_row_loop(queue)};
  if (pass->kind == DOP_PASS_READ) return (dop_row_loops){.listed_rows = loops->read_rows};
  if (pass->kind == DOP_PASS_WRITE) return (dop_row_loops){.listed_rows = loops->write_rows};
  if (pass->kind == DOP_PASS_FILL) return (dop_row_loops){.listed_rows = loops->fill_rows};
  const int fold = dop_fold_number(&pass->access.reduction);
  const int64_t run = pass->access.run_bytes;
  const bool is_short = pass->by_lookup && pass->across == 1 &&
                        dop_columns_of(&pass->dims)->extent >= DOP_CPU_PLAIN_STEPS &&
                        run >= DOP_CPU_LEAST_SHORT_ROW_BYTES && run <= DOP_CPU_SHORT_ROW_BYTES;
  return (dop_row_loops){loops->fold_rows[fold], is_short ? loops->fold_short_rows[fold] : NULL,
                         is_short ? loops->fold_sifted_rows[fold] : NULL};
}

/* Finds work for the threads that the items leave idle: parts of runs, then owners. */
static void spread(direct_tasks *tasks, int64_t threads) {
  const dop_pass *pass = tasks->pass;
  const int64_t run = pass->access.run_bytes;
  const int64_t parts = dop_min(pass->run_parts, dop_ceil_div(threads, tasks->shares));
  if (parts > 1) tasks->part_bytes = dop_round_up(dop_ceil_div(run, parts), DOP_CPU_LINE_BYTES);
  const int64_t owners = threads / (tasks->shares * parts);
  if (pass->kind == DOP_PASS_READ || owners < 2 || !dop_rows_outweigh_a_scan(pass, owners)) return;
  tasks->owners = owners;
  /* Up to a page, so that a thread's part of the table takes fewer address translations. */
  while (tasks->owner_shift < PAGE_BITS &&
         pass->lane_span >> tasks->owner_shift > DOP_CPU_OWNED_PIECES * owners) {
    tasks->owner_shift++;
  }
}

/* A table that one thread is about to write is best left in that thread's cache. */
static void save_table(const dop_backup *backup, const dop_queue *queue, const char *table,
                       int64_t tasks) {
  if (!backup) return;
  if (tasks == 1 && backup->bytes <= DOP_CPU_FAR_BYTES) {
    memcpy(backup->saved, table, backup->bytes);
  } else {
    dop_copy_bytes(queue, backup->saved, table, backup->bytes);
  }
}

bool dop_run_direct_in_tasks(const dop_pass *pass, dop_queue *queue, const dop_entries *entries,
                             const dop_backup *backup) {
  const int64_t run = pass->access.run_bytes;
  const int64_t work = pass->dims.count * dop_max(run / DOP_CPU_TASK_BYTES, 1);
  direct_tasks tasks = {.pass = pass,
                        .entries = entries,
                        .rows = row_loops_of(pass, queue),
                        .width = pass->across,
                        .items = pass->dims.count,
                        .shares = 1,
                        .part_bytes = run,
                        .owners = 1,
                        .owner_shift = LINE_BITS};
  if (pass->listed && pass->element_loop) dop_queue_note_path(queue, DOP_CPU_PATH_listed_elements);
  if (tasks.rows.short_rows) dop_queue_note_path(queue, DOP_CPU_PATH_fold_short_rows);
  if (work < 2 * pass->grain) {
    save_table(backup, queue, entries->table, 1);
    return take_task(&tasks, 0);
  }

  const int64_t wanted = dop_task_count(queue, work, pass->grain);
  const int64_t threads = dop_min(wanted, dop_parallel_threads(queue));
  if (pass->by_lane) {
    tasks.width = dop_tile_width(pass, pass->tile, threads);
    tasks.items = dop_tile_count(pass, tasks.width);
  }
  tasks.shares = dop_min(wanted, tasks.items);
  if (pass->access.stream) dop_queue_note_path(queue, DOP_CPU_PATH_stream);
  dop_ranges ranges;
  if (pass->run_parts == 1 && dop_find_ranges(pass, queue, entries, threads, &ranges)) {
    return dop_run_by_ranges(pass, &tasks.rows, &ranges, queue, entries, backup);
  }
  if (tasks.shares < threads) spread(&tasks, threads);
  if (tasks.owners > 1) dop_queue_note_path(queue, DOP_CPU_PATH_owners);
  if (tasks.width < pass->across) dop_queue_note_path(queue, DOP_CPU_PATH_lane_tiles);
  const int64_t count = tasks.shares * tasks.owners * dop_ceil_div(run, tasks.part_bytes);
  save_table(backup, queue, entries->table, count);
  return dop_run_tasks(queue, count, take_task, &tasks);
}
