#include "loops/cpu/indexed/sorted.h"

void dop_sorted_prepare(dop_sorted *sorted, const dop_indexing *indexing) {
  dop_grouping_prepare(&sorted->grouping, indexing);
  dop_segment_row_prepare(&sorted->row, &indexing->row, dop_width(indexing->dtype), DOP_TABLE,
                          DOP_VALUES, DOP_INDEX);
}

typedef struct sorted_tasks {
  const dop_sorted *sorted;
  const dop_record *records;
  int64_t count;
  int64_t shares;     /* of the records */
  int64_t wide_parts; /* of every row, when there are too few records to share */
  int64_t threads;
  char *table;
  const char *values;
  dop_segment_loop *loop;
  dop_terms terms;
  dop_row_loop *lone_loop; /* for segments of one term; NULL if they go with the rest */
  dop_access lone_access;
} sorted_tasks;

/* The first record whose key is above `key`. */
static int64_t first_above(const sorted_tasks *tasks, int64_t key) {
  int64_t low = 0;
  for (int64_t high = tasks->count; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (tasks->records[middle].key > key) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static int64_t share_begin(const sorted_tasks *tasks, int64_t share) {
  return dop_part_begin(tasks->count, tasks->shares, share);
}

static dop_segment segment_of(const sorted_tasks *tasks, int64_t first, int64_t last) {
  return (dop_segment){tasks->records[first].key * tasks->sorted->grouping.by.key_stride, first,
                       last};
}

static void take_segments(const sorted_tasks *tasks, const dop_segment *list, int64_t count,
                          int64_t part, int64_t parts) {
  const dop_segments segments = {
      .out = tasks->table, .rows = tasks->values, .segment = list, .count = count};
  dop_reduce_segments(&tasks->sorted->row, tasks->loop, &tasks->terms, &segments, part, parts);
}

static void take_lone_terms(const sorted_tasks *tasks, const dop_row_pair *pairs, int64_t count) {
  const dop_entries entries = {NULL, &tasks->lone_access, tasks->table, NULL,
                               (char *)tasks->values};
  tasks->lone_loop(&entries, pairs, count);
}

/* A segment in which shares begin is theirs together, each with a part of the row. That spreads a
 * hot key over the threads. Returns the segment's end. */
static int64_t take_shared_segment(const sorted_tasks *tasks, int64_t share, int64_t wide_part) {
  const int64_t key = tasks->records[share_begin(tasks, share)].key;
  const int64_t first = first_above(tasks, key - 1);
  const int64_t last = first_above(tasks, key);
  int64_t before = 0;
  int64_t sharers = 1;
  while (before < share && share_begin(tasks, share - before - 1) >= first) before++;
  while (share_begin(tasks, share + sharers) < last) sharers++;
  const int64_t most = dop_max(dop_most_row_parts(&tasks->sorted->row) / tasks->wide_parts, 1);
  const int64_t parts = dop_min(dop_min(before + sharers, tasks->threads), most);
  if (before < parts) {
    const dop_segment segment = segment_of(tasks, first, last);
    take_segments(tasks, &segment, 1, wide_part * parts + before, tasks->wide_parts * parts);
  }
  return last;
}

static bool take_share(const void *data, int64_t task) {
  const sorted_tasks *tasks = data;
  const dop_record *records = tasks->records;
  const int64_t share = task % tasks->shares;
  const int64_t wide_part = task / tasks->shares;
  const int64_t end = share_begin(tasks, share + 1);
  const int64_t next_share_key = end < tasks->count ? records[end].key : -1;
  int64_t first = tasks->shares > 1 ? take_shared_segment(tasks, share, wide_part) : 0;
  dop_segment list[DOP_CPU_SEGMENTS];
  dop_row_pair lone[DOP_CPU_SEGMENTS];
  int64_t count = 0;
  int64_t lone_count = 0;
  while (first < end && records[first].key != next_share_key) {
    int64_t last = first + 1;
    while (last < end && records[last].key == records[first].key) last++;
    const dop_segment segment = segment_of(tasks, first, last);
    if (tasks->lone_loop && last == first + 1) {
      lone[lone_count++] = (dop_row_pair){segment.place, records[first].payload};
    } else {
      list[count++] = segment;
    }
    first = last;
    if (count == DOP_CPU_SEGMENTS) take_segments(tasks, list, count, wide_part, tasks->wide_parts);
    if (lone_count == DOP_CPU_SEGMENTS) take_lone_terms(tasks, lone, lone_count);
    count %= DOP_CPU_SEGMENTS;
    lone_count %= DOP_CPU_SEGMENTS;
  }
  if (count > 0) take_segments(tasks, list, count, wide_part, tasks->wide_parts);
  if (lone_count > 0) take_lone_terms(tasks, lone, lone_count);
  return true;
}

static void sort_bucket(const void *data, const dop_groups *groups, int32_t bucket) {
  (void)data;
  dop_sort_bucket(groups, bucket);
}

bool dop_run_sorted(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                    const dop_entries *entries, const dop_reduction *reduction) {
  const dop_grouping *grouping = &sorted->grouping;
  const dop_segment_row *row = &sorted->row;
  dop_queue_note_path(queue, DOP_CPU_PATH_grouped);
  dop_groups groups;
  if (!dop_deal_entries(&groups, grouping, chunks, queue, scratch, entries->index, NULL, 0))
    return false;
  dop_for_buckets(&groups, queue, sort_bucket, NULL);
  const int64_t count = groups.begin[grouping->by.buckets];
  if (count == 0) return true;

  const int64_t wanted = dop_row_task_count(queue, row, count);
  const int64_t shares = dop_min(wanted, count);
  sorted_tasks tasks = {.sorted = sorted,
                        .records = groups.records,
                        .count = count,
                        .shares = shares,
                        .wide_parts = dop_ceil_div(wanted, shares),
                        .threads = wanted > 1 ? dop_parallel_threads(queue) : 1,
                        .table = entries->table - grouping->table_bias,
                        .values = entries->values - grouping->values_bias,
                        .terms = {.lookup = &dop_offset_lookup,
                                  .reduction = reduction,
                                  .index = (const char *)&groups.records->payload,
                                  .index_step = sizeof(dop_record),
                                  .limit = count}};
  tasks.loop = dop_segment_loop_for(queue, &tasks.terms);
  dop_pace_terms(&tasks.terms, row);
  dop_pace_far_terms(&tasks.terms, row, count, queue);
  /* A lone term is added straight to its row, with no totals to open and close. Both rows are
   * anywhere in memory, so they are prefetched further ahead than usual. */
  if (reduction->include_self && !reduction->mean && row->runs.rank == 0 && tasks.wide_parts == 1) {
    tasks.lone_loop = dop_loops_for(queue)->fold_rows[dop_fold_number(reduction)];
    tasks.lone_access = (dop_access){
        .run_bytes = row->bytes, .ahead = 2 * dop_rows_ahead(row->bytes), .reduction = *reduction};
  }
  if (tasks.lone_loop) dop_queue_note_path(queue, DOP_CPU_PATH_lone_terms);
  return dop_run_tasks(queue, shares * tasks.wide_parts, take_share, &tasks);
}
