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
