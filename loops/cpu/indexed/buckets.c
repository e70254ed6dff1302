#include "loops/cpu/indexed/buckets.h"

typedef struct bucket_loops {
  const dop_entries *entries;
  dop_block_loop *first_loop;
  dop_block_loop *loop;
} bucket_loops;

static void write_bucket(const void *data, const dop_groups *groups, int32_t bucket) {
  static const int64_t key_step[DOP_DIM_STRIDES] = {[DOP_INDEX] = sizeof(dop_record)};
  static const int64_t record_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = sizeof(dop_record), [DOP_VALUES] = sizeof(dop_record)};
  const bucket_loops *loops = data;
  const dop_grouping *grouping = groups->grouping;
  dop_record *records = groups->records + groups->begin[bucket];
  const dop_lookup lookup = {DOP_INDEX_STRICT, 8, grouping->by.keys, grouping->by.key_stride};
  const dop_access *access = loops->entries->access;
  dop_entries entries = {&lookup, access, loops->entries->table - grouping->table_bias,
                         (const char *)&records->key, (char *)&access->fill};
  dop_block block = {{0}, 1, groups->begin[bucket + 1] - groups->begin[bucket], key_step, key_step};
  if (block.columns == 0) return;
  if (loops->first_loop) loops->first_loop(&entries, &block);
  entries.values = (char *)&records->payload;
  block.column_step = record_step;
  loops->loop(&entries, &block);
}

bool dop_run_buckets(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                     const dop_entries *entries, dop_block_loop *first_loop, dop_block_loop *loop) {
  dop_queue_note_path(queue, DOP_CPU_PATH_partitioned);
  dop_groups groups;
  if (!dop_deal_entries(&groups, &sorted->grouping, chunks, queue, scratch, entries->index,
                        entries->values, sorted->row.bytes)) {
    return false;
  }
  const bucket_loops loops = {entries, first_loop, loop};
  dop_for_buckets(&groups, queue, write_bucket, &loops);
  return true;
}

typedef struct row_loops {
  const dop_sorted *sorted;
  const dop_entries *entries;
  dop_row_loop *first_loop;
  dop_row_loop *loop;
} row_loops;

static void take_records(const row_loops *loops, dop_row_loop *loop, const dop_record *records,
                         int64_t count) {
  const dop_grouping *grouping = &loops->sorted->grouping;
  const dop_entries entries = {NULL, loops->entries->access,
                               loops->entries->table - grouping->table_bias, NULL,
                               loops->entries->values - grouping->values_bias};
  dop_row_pair pairs[DOP_CPU_BUCKET_PAIRS];
  for (int64_t first = 0; first < count; first += DOP_CPU_BUCKET_PAIRS) {
    const int64_t batch = dop_min(count - first, DOP_CPU_BUCKET_PAIRS);
    for (int64_t i = 0; i < batch; i++) {
      pairs[i] = (dop_row_pair){records[first + i].key * grouping->by.key_stride,
                                records[first + i].payload};
    }
    loop(&entries, pairs, batch);
  }
}

static void fold_bucket(const void *data, const dop_groups *groups, int32_t bucket) {
  const row_loops *loops = data;
  const dop_record *records = groups->records + groups->begin[bucket];
  const int64_t count = groups->begin[bucket + 1] - groups->begin[bucket];
  if (loops->first_loop) take_records(loops, loops->first_loop, records, count);
  take_records(loops, loops->loop, records, count);
}

bool dop_run_row_buckets(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                         const dop_entries *entries) {
  dop_queue_note_path(queue, DOP_CPU_PATH_partitioned_rows);
  dop_groups groups;
  if (!dop_deal_entries(&groups, &sorted->grouping, chunks, queue, scratch, entries->index, NULL,
                        0))
    return false;
  const dop_cpu_loops *table = dop_loops_for(queue);
  const dop_reduction *reduction = &entries->access->reduction;
  const row_loops loops = {sorted, entries, reduction->include_self ? NULL : table->fill_rows,
                           table->fold_rows[dop_fold_number(reduction)]};
  dop_for_buckets(&groups, queue, fold_bucket, &loops);
  return true;
}
