/* Group by index: a stable, parallel sort of the entries by the place that they name.
 *
 * Chunks of entries are counted, then dealt into buckets by the top bits of their key. Each bucket
 * is then sorted on its own, within a core's cache.
 *
 * Counting and dealing both read the index, which another thread may change in between. Dealing
 * then stops short of any place outside the scratch, and the entries are read once more, into
 * records that are sorted where they lie. */
#ifndef DOP_LOOPS_CPU_INDEX_GROUP_H
#define DOP_LOOPS_CPU_INDEX_GROUP_H

#include "loops/cpu/index/resolve.h"

#define DOP_MAX_BUCKETS ((1 << DOP_CPU_BUCKET_BITS) + 1)

/* The entry's place is key * key_stride - table_bias in the table. Its payload is its VALUES
 * offset plus values_bias, or the value itself. Neither a key nor an offset is negative. */
typedef struct dop_record {
  int64_t key;
  int64_t payload;
} dop_record;

/* How the entries of an indexing fall into buckets. */
typedef struct dop_bucketing {
  int64_t entries;
  int64_t keys;
  int64_t key_stride;
  int32_t shift;   /* a key's bucket is key >> shift */
  int32_t buckets; /* skipped entries go to one more, after these, with a negative key */
} dop_bucketing;

dop_bucketing dop_bucketing_of(const dop_indexing *indexing);

/* The scratch for dealing in this many chunks and, if it `sorts`, for sorting the buckets. */
size_t dop_grouping_bytes(const dop_bucketing *bucketing, int64_t chunks, bool sorts);

typedef struct dop_grouping {
  dop_bucketing by;
  int64_t table_bias;
  int64_t values_bias;
  dop_resolver resolver;
  dop_dims slots;
  dop_dims dims; /* the lanes, then the walk */
} dop_grouping;

/* `indexing` must outlive the grouping. Its row is not looked at. */
void dop_grouping_prepare(dop_grouping *grouping, const dop_indexing *indexing);

typedef struct dop_groups {
  const dop_grouping *grouping;
  dop_record *records;
  dop_record *spare;
  int64_t begin[DOP_MAX_BUCKETS + 1]; /* of each bucket */
} dop_groups;

/* Deals the entries into buckets, each in the entries' order. With `carried_bytes`, 1, 2, 4 or 8,
 * the payload is that much of `values`. False on a bad index. */
bool dop_deal_entries(dop_groups *groups, const dop_grouping *grouping, int64_t chunks,
                      const dop_queue *queue, char *scratch, const char *index, const char *values,
                      int64_t carried_bytes);

/* Calls `take` for each bucket but that of the skipped entries, on the queue's threads. */
void dop_for_buckets(const dop_groups *groups, const dop_queue *queue,
                     void (*take)(const void *data, const dop_groups *groups, int32_t bucket),
                     const void *data);

void dop_sort_bucket(const dop_groups *groups, int32_t bucket);

#endif
