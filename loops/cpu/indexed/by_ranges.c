#include "loops/cpu/indexed/by_ranges.h"

#include "loops/cpu/index/sieve.h"

typedef struct range_tasks {
  const dop_pass *pass;
  const dop_row_loops *rows;
  const dop_ranges *ranges;
  const dop_queue *queue;
  const dop_entries *entries;
  const dop_backup *backup;
  const int64_t *step; /* of each operand, along the lane */
  bool far;            /* a range is prefetched */
  bool carries;        /* the sieve keeps the values themselves */
  int64_t wanted;      /* entries of a range that are taken together */
} range_tasks;

typedef struct range_scan {
  dop_sieve sieve;
  int64_t next;
  dop_sifted kept;
} range_scan;

/* ---- Finding a range's entries ---- */

typedef enum ownership { OWNS_NONE, OWNS_SOME, OWNS_ALL } ownership;

static dop_block batch_at(const range_tasks *tasks, int64_t first) {
  const int64_t *step = tasks->step;
  return (dop_block){
      {[DOP_INDEX] = first * step[DOP_INDEX], [DOP_VALUES] = first * step[DOP_VALUES]},
      1,
      dop_min(tasks->pass->steps - first, DOP_CPU_BATCH),
      step,
      step};
}

/* With any index that is not a plain slot, it is SOME. */
static ownership ownership_of(const range_tasks *tasks, const dop_sieve *sieve,
                              const dop_block *batch) {
  const dop_lookup *lookup = sieve->lookup;
  const int64_t first = dop_load_index(sieve->index + batch->at[DOP_INDEX], lookup->width);
  if (first < 0 || first >= lookup->extent) return OWNS_SOME;
  /* The slots below the range, its own, and those above. */
  const int64_t edges[] = {0, sieve->first_slot, sieve->first_slot + sieve->slots, lookup->extent};
  const int side = (first >= edges[1]) + (first >= edges[2]);
  const dop_bounds bounds = {sieve->index, edges[side], edges[side + 1] - 1 - edges[side]};
  if (!dop_loops_for(tasks->queue)->check[lookup->width == 8](&bounds, batch)) return OWNS_SOME;
  return side == 1 ? OWNS_ALL : OWNS_NONE;
}

/* Elements and short rows that are all a range's own need no list. How many it took, or -1 on a bad
 * index. */
static int64_t take_unlisted(const range_tasks *tasks, const dop_block *batch) {
  if (tasks->rows->short_rows) return tasks->rows->short_rows(tasks->entries, batch);
  return tasks->pass->element_loop(tasks->entries, batch) ? batch->columns : -1;
}

/* Goes on until there are enough entries to take. False on a bad index. */
static bool scan_range(const range_tasks *tasks, range_scan *scan) {
  const bool needs_list = !tasks->pass->element_loop && !tasks->rows->short_rows;
  scan->kept.count = 0;
  while (scan->next < tasks->pass->steps && scan->kept.count < tasks->wanted) {
    const dop_block batch = batch_at(tasks, scan->next);
    const int64_t end = scan->next + batch.columns;
    const ownership owned =
        tasks->ranges->ascend ? ownership_of(tasks, &scan->sieve, &batch) : OWNS_SOME;
    int64_t taken = owned == OWNS_NONE ? batch.columns : 0;
    if (owned == OWNS_ALL && !needs_list) {
      if (scan->kept.count > 0) return true; /* which come first */
      taken = take_unlisted(tasks, &batch);
    }
    if (taken < 0) return false;
    if (taken < batch.columns &&
        !dop_sift(&scan->sieve, tasks->queue, scan->next + taken, end, &scan->kept)) {
      return false;
    }
    scan->next = end;
  }
  return true;
}

/* ---- Taking them ---- */

DOP_INLINE void pack_values(char *packed, const char *values, int64_t step, const dop_sifted *kept,
                            int32_t size) {
  for (int64_t i = 0; i < kept->count; i++) {
    memcpy(packed + i * size, values + kept->tags[i] * step, size);
  }
}

static __attribute__((noinline)) void take_elements(const range_tasks *tasks,
                                                    const dop_sifted *kept) {
  const dop_pass *pass = tasks->pass;
  dop_lookup lookup = pass->lookup;
  lookup.width = sizeof *kept->slots;
  dop_entries entries = *tasks->entries;
  entries.lookup = &lookup;
  entries.index = (const char *)kept->slots;
  int64_t step[DOP_DIM_STRIDES] = {[DOP_INDEX] = sizeof *kept->slots};
  _Alignas(DOP_CPU_LINE_BYTES) char packed[DOP_CPU_SIFTED * sizeof(dop_pattern)];
  if (tasks->step[DOP_VALUES] != 0) {
    step[DOP_VALUES] = dop_value_bytes(pass);
    entries.values = tasks->carries ? (char *)kept->tags : packed;
    if (!tasks->carries) {
      DOP_DISPATCH_WIDTH_OR(
          DOP_ALL_WIDTHS, step[DOP_VALUES], W, __builtin_unreachable(),
          pack_values(packed, tasks->entries->values, tasks->step[DOP_VALUES], kept, W));
    }
  }
  pass->slot_loop(&entries, &(dop_block){{0}, 1, kept->count, step, step});
}

/* A row of each range in turn. */
static __attribute__((noinline)) void take_rows(const range_tasks *tasks, const range_scan *scans,
                                                int64_t total) {
  const int64_t ways = tasks->ranges->each;
  const int64_t stride = tasks->pass->lookup.slot_stride;
  const int64_t step = tasks->step[DOP_VALUES];
  dop_row_pair pairs[DOP_CPU_SIFTED];
  dop_row_pair *pair = pairs;
  for (int64_t i = 0; ways == 1 && i < total; i++) {
    *pair++ = (dop_row_pair){scans->kept.slots[i] * stride, scans->kept.tags[i] * step};
  }
  for (int64_t i = 0; pair < pairs + total; i++) {
    for (const range_scan *scan = scans; scan < scans + ways; scan++) {
      if (i >= scan->kept.count) continue;
      *pair++ = (dop_row_pair){scan->kept.slots[i] * stride, scan->kept.tags[i] * step};
    }
  }
  tasks->rows->listed_rows(tasks->entries, pairs, total);
}

/* The last range's part runs on to the end. */
static void save_ranges(const range_tasks *tasks, int64_t first, int64_t count) {
  const dop_ranges *ranges = tasks->ranges;
  const int64_t stride = tasks->pass->lookup.slot_stride;
  const int64_t bytes = tasks->backup->bytes;
  const int64_t begin = dop_min(ranges->begin[first] * stride, bytes);
  const int64_t end =
      first + count < ranges->count ? dop_min(ranges->begin[first + count] * stride, bytes) : bytes;
  memcpy(tasks->backup->saved + begin, tasks->entries->table + begin, end - begin);
}

static bool take_ranges(const void *data, int64_t task) {
  const range_tasks *tasks = data;
  const dop_entries *entries = tasks->entries;
  const int64_t ways = tasks->ranges->each;
  if (tasks->backup) save_ranges(tasks, task * ways, ways);
  range_scan scans[DOP_CPU_STREAMS];
  for (int64_t w = 0; w < ways; w++) {
    const int64_t *begin = tasks->ranges->begin + task * ways + w;
    scans[w].next = 0;
    scans[w].sieve = (dop_sieve){entries->lookup,
                                 entries->index,
                                 tasks->step[DOP_INDEX],
                                 tasks->carries ? entries->values : NULL,
                                 begin[0],
                                 begin[1] - begin[0]};
  }
  bool good = true;
  for (;;) {
    int64_t total = 0;
    for (int64_t w = 0; good && w < ways; w++) {
      good = scan_range(tasks, &scans[w]);
      total += scans[w].kept.count;
    }
    if (!good || total == 0) break;
    if (tasks->pass->element_loop) {
      take_elements(tasks, &scans->kept);
    } else if (tasks->rows->sifted_rows) {
      tasks->rows->sifted_rows(entries, &scans->kept, tasks->step[DOP_VALUES], tasks->far);
    } else {
      take_rows(tasks, scans, total);
    }
  }
  if (entries->access->stream) dop_end_streaming();
  return good;
}

_Static_assert(DOP_CPU_TURN_ROW_BYTES > DOP_CPU_SHORT_ROW_BYTES, "only listed rows take turns");
_Static_assert(DOP_CPU_SIFTED / DOP_CPU_STREAMS > DOP_CPU_BATCH, "each range has room for a batch");

bool dop_run_by_ranges(const dop_pass *pass, const dop_row_loops *rows, const dop_ranges *ranges,
                       dop_queue *queue, const dop_entries *entries, const dop_backup *backup) {
  const int64_t *step = pass->dims.dim[0].stride;
  const bool far = pass->lane_span / ranges->count > DOP_CPU_CACHE_BYTES;
  const int64_t wanted = DOP_CPU_SIFTED / ranges->each - DOP_CPU_BATCH;
  const bool carries = pass->element_loop && dop_value_bytes(pass) == 4 && step[DOP_VALUES] == 4;
  const range_tasks tasks = {pass,   rows, ranges, queue,   entries,
                             backup, step, far,    carries, wanted};
  dop_queue_note_path(queue, ranges->ascend ? DOP_CPU_PATH_ranges : DOP_CPU_PATH_sifted_ranges);
  if (ranges->each > 1) dop_queue_note_path(queue, DOP_CPU_PATH_ranges_in_turns);
  return dop_run_tasks(queue, ranges->count / ranges->each, take_ranges, &tasks);
}
