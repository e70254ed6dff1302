#include "loops/cpu/index/group.h"

#include <stdlib.h>

#define TOGETHER 8

static int32_t bit_length(int64_t value) {
  return value > 0 ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

static int64_t common_stride(int64_t divisor, const dop_dims *dims) {
  for (int32_t d = 0; d < dims->rank; d++) {
    divisor = dop_gcd(divisor, dop_abs(dims->dim[d].stride[DOP_TABLE]));
  }
  return divisor;
}

static void divide_strides(dop_dims *dims, int64_t divisor) {
  for (int32_t d = 0; d < dims->rank; d++) dims->dim[d].stride[DOP_TABLE] /= divisor;
}

dop_bucketing dop_bucketing_of(const dop_indexing *indexing) {
  const dop_dims *lanes = &indexing->lanes;
  const dop_dims *slots = &indexing->slots;
  const int64_t entries = lanes->count * indexing->walk.count;
  const int64_t key_stride = dop_max(common_stride(common_stride(0, lanes), slots), 1);
  const int64_t top =
      (dop_offset_span(lanes, DOP_TABLE) + dop_offset_span(slots, DOP_TABLE)) / key_stride;
  const int32_t bucket_bits = dop_min(bit_length(entries), DOP_CPU_BUCKET_BITS);
  const int32_t shift = dop_max(bit_length(top) - bucket_bits, 0);
  return (dop_bucketing){entries, slots->count > 0 ? top + 1 : 0, key_stride, shift,
                         (int32_t)(top >> shift) + 1};
}

/* The counts come first. */
typedef struct scratch_layout {
  size_t records_at;
  size_t spare_at;
  size_t bytes;
} scratch_layout;

static scratch_layout lay_out(const dop_bucketing *by, int64_t chunks, bool sorts) {
  scratch_layout layout = {0};
  dop_workspace_add(&layout.bytes, chunks * (by->buckets + 1), sizeof(int64_t));
  layout.records_at = dop_workspace_add(&layout.bytes, by->entries, sizeof(dop_record));
  /* Buckets of one key need no sorting, but see place_chunk. */
  const int64_t spares =
      sorts && by->shift > 0 ? by->entries : dop_min(by->entries, DOP_CPU_GROUP_GRAIN);
  layout.spare_at = dop_workspace_add(&layout.bytes, spares, sizeof(dop_record));
  return layout;
}

size_t dop_grouping_bytes(const dop_bucketing *bucketing, int64_t chunks, bool sorts) {
  return lay_out(bucketing, chunks, sorts).bytes;
}

void dop_grouping_prepare(dop_grouping *grouping, const dop_indexing *indexing) {
  dop_dims *dims = &grouping->dims;
  dop_dims *slots = &grouping->slots;
  grouping->by = dop_bucketing_of(indexing);
  *dims = indexing->lanes;
  dop_dims_add_all(dims, &indexing->walk);
  *slots = indexing->slots;
  divide_strides(dims, grouping->by.key_stride);
  divide_strides(slots, grouping->by.key_stride);
  const int64_t key_bias =
      -dop_lowest_offset(dims, DOP_TABLE) - dop_lowest_offset(slots, DOP_TABLE);
  grouping->resolver = (dop_resolver){&indexing->rule, slots, key_bias};
  grouping->table_bias = key_bias * grouping->by.key_stride;
  grouping->values_bias = -dop_lowest_offset(dims, DOP_VALUES);
}

typedef struct dealing {
  const dop_grouping *grouping;
  const char *index;
  const char *values;
  int64_t carried_bytes;
  int64_t chunks;
  int64_t *counts;      /* for each chunk and bucket; then where its next record goes */
  dop_record *records;  /* NULL while counting */
  const int64_t *begin; /* of each bucket */
} dealing;

/* Gives each of up to DOP_CPU_BATCH digits the next place of its kind, in place, or only counts.
 * Digits are loaded several at a time: a CPU that does not guess at aliasing holds each load until
 * earlier stores have their addresses. */
DOP_INLINE void take_places(int64_t *next, int64_t *digits, int64_t count, bool counting) {
  int64_t i = 0;
  for (; i + TOGETHER <= count; i += TOGETHER) {
    int64_t digit[TOGETHER];
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) digit[k] = digits[i + k];
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) {
      const int64_t place = next[digit[k]]++;
      if (!counting) digits[i + k] = place;
    }
  }
  for (; i < count; i++) digits[i] = next[digits[i]]++;
}

static void put_records(dop_record *to, const dop_record *from, const int64_t *places,
                        int64_t count) {
  int64_t i = 0;
  for (; i + TOGETHER <= count; i += TOGETHER) {
    int64_t place[TOGETHER];
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) place[k] = places[i + k];
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) {
      to[place[k]] = from[i + k];
      dop_prefetch((const char *)to, place[k] * sizeof *to + DOP_CPU_LINE_BYTES);
    }
  }
  for (; i < count; i++) to[places[i]] = from[i];
}

static void find_buckets(const dop_grouping *grouping, const int64_t *keys, int64_t count,
                         int64_t *buckets) {
  const int32_t shift = grouping->by.shift;
  const uint64_t skipped = grouping->by.buckets;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t bucket = (uint64_t)(keys[i] >> shift);
    buckets[i] = (int64_t)(bucket < skipped ? bucket : skipped);
  }
}

static bool count_batch(const void *data, const dop_block *batch, const int64_t *keys) {
  const dealing *deal = data;
  int64_t buckets[DOP_CPU_BATCH];
  find_buckets(deal->grouping, keys, batch->strips * batch->columns, buckets);
  take_places(deal->counts, buckets, batch->strips * batch->columns, true);
  return true;
}

DOP_INLINE void make_records(dop_record *record, const dealing *deal, const dop_block *batch,
                             const int64_t *keys, int64_t carried_bytes) {
  const int64_t bias = deal->grouping->values_bias;
  const int64_t columns = batch->columns;
  const int64_t step = batch->column_step[DOP_VALUES];
  const char *values = deal->values;
  for (int64_t r = 0; r < batch->strips; r++) {
    const int64_t strip = batch->at[DOP_VALUES] + r * batch->strip_step[DOP_VALUES];
    for (int64_t c = 0; c < columns; c++) {
      int64_t payload = carried_bytes ? 0 : strip + c * step + bias;
      if (carried_bytes) memcpy(&payload, values + strip + c * step, carried_bytes);
      *record++ = (dop_record){*keys++, payload};
    }
  }
}

static bool place_batch(const void *data, const dop_block *batch, const int64_t *keys) {
  const dealing *deal = data;
  const int64_t count = batch->strips * batch->columns;
  dop_record records[DOP_CPU_BATCH];
  DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, deal->carried_bytes, W,
                        make_records(records, deal, batch, keys, 0),
                        make_records(records, deal, batch, keys, W));
  int64_t places[DOP_CPU_BATCH];
  find_buckets(deal->grouping, keys, count, places);
  take_places(deal->counts, places, count, false);
  put_records(deal->records, records, places, count);
  return true;
}

/* Counts or places the first entries of a strip, with no lists between, and stops short of any
 * index that is not a plain slot. Returns how many it took. */
DOP_INLINE int64_t deal_plain(const dealing *deal, const dop_block *strip, bool counting,
                              int32_t index_width, int64_t carried_bytes) {
  const dop_grouping *grouping = deal->grouping;
  const uint64_t extent = grouping->resolver.rule->extent[0];
  const int64_t lane = grouping->resolver.bias + strip->at[DOP_TABLE];
  const int64_t stride = dop_columns_of(&grouping->slots)->stride[DOP_TABLE];
  const int32_t shift = grouping->by.shift;
  const int64_t index_step = strip->column_step[DOP_INDEX];
  const int64_t values_step = strip->column_step[DOP_VALUES];
  const int64_t count = strip->columns;
  const char *index = deal->index + strip->at[DOP_INDEX];
  const char *values = deal->values;
  const int64_t first_value = strip->at[DOP_VALUES] + (carried_bytes ? 0 : grouping->values_bias);
  int64_t *next = deal->counts;
  dop_record *records = deal->records;
  int64_t i = 0;
  for (; i + TOGETHER <= count; i += TOGETHER) {
    int64_t keys[TOGETHER];
    int64_t places[TOGETHER];
    dop_prefetch(index, (i + DOP_CPU_AHEAD_ENTRIES) * index_step);
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) {
      const int64_t slot = dop_load_index(index + (i + k) * index_step, index_width);
      if (DOP_UNLIKELY((uint64_t)slot >= extent)) return i;
      keys[k] = lane + slot * stride;
    }
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) places[k] = next[keys[k] >> shift]++;
    if (counting) continue;
    if (carried_bytes)
      dop_prefetch(values, first_value + (i + DOP_CPU_AHEAD_ENTRIES) * values_step);
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) {
      const int64_t at = first_value + (i + k) * values_step;
      int64_t payload = carried_bytes ? 0 : at;
      if (carried_bytes) memcpy(&payload, values + at, carried_bytes);
      records[places[k]] = (dop_record){keys[k], payload};
      dop_prefetch((const char *)records, places[k] * sizeof *records + DOP_CPU_LINE_BYTES);
    }
  }
  return i;
}

DOP_INLINE int64_t deal_plain_by_payload(const dealing *deal, const dop_block *strip,
                                         int32_t index_width) {
  if (!deal->records) return deal_plain(deal, strip, true, index_width, 0);
  DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, deal->carried_bytes, W, break,
                        return deal_plain(deal, strip, false, index_width, W));
  return deal_plain(deal, strip, false, index_width, 0);
}

static int64_t deal_strip(const void *data, const dop_block *strip) {
  const dealing *deal = data;
  return deal->grouping->resolver.rule->width == 8 ? deal_plain_by_payload(deal, strip, 8)
                                                   : deal_plain_by_payload(deal, strip, 4);
}

static bool deal_listed(const void *data, const dop_block *block) {
  const dealing *deal = data;
  return dop_resolve_block(&deal->grouping->resolver, deal->index, block,
                           deal->records ? place_batch : count_batch, deal);
}

static bool deal_block(const void *data, const dop_block *block) {
  const dop_resolver *resolver = &((const dealing *)data)->grouping->resolver;
  const bool plain = resolver->rule->depth == 1 && resolver->slots->rank <= 1 &&
                     block->column_step[DOP_TABLE] == 0 && block->columns >= DOP_CPU_PLAIN_STEPS;
  return plain ? dop_take_plain_first(block, deal_strip, deal_listed, data)
               : deal_listed(data, block);
}

/* A chunk's part of each bucket ends where the next one's begins. An index that has changed since
 * it was counted overruns one, by at most a grain before that is seen: the records have that much
 * room after them. */
static bool place_chunk(const dop_visit *visit, int64_t begin, int64_t end, const int64_t *next,
                        const int64_t *ends, int32_t buckets) {
  for (; begin < end; begin += DOP_CPU_GROUP_GRAIN) {
    if (!dop_visit_range(visit, begin, dop_min(begin + DOP_CPU_GROUP_GRAIN, end))) return false;
    int64_t room = 0; /* negative if any is */
    for (int32_t b = 0; b <= buckets; b++) room |= ends[b] - next[b];
    if (room < 0) return false;
  }
  return true;
}

static bool deal_chunk(const void *data, int64_t chunk) {
  dealing deal = *(const dealing *)data;
  const dop_dims *dims = &deal.grouping->dims;
  const int32_t buckets = deal.grouping->by.buckets;
  const size_t counts_bytes = (buckets + 1) * sizeof(int64_t);
  int64_t *shared = deal.counts + chunk * (buckets + 1);
  int64_t own[DOP_MAX_BUCKETS]; /* neighbouring chunks' counts share cache lines */
  deal.counts = deal.records ? memcpy(own, shared, counts_bytes) : memset(own, 0, counts_bytes);
  const dop_visit visit = {dims->dim, dims->rank, deal_block, &deal};
  const int64_t begin = dop_part_begin(dims->count, deal.chunks, chunk);
  const int64_t end = dop_part_begin(dims->count, deal.chunks, chunk + 1);
  if (deal.records) {
    const int64_t *ends = chunk + 1 < deal.chunks ? shared + buckets + 1 : deal.begin + 1;
    return place_chunk(&visit, begin, end, own, ends, buckets);
  }
  const bool good = dop_visit_range(&visit, begin, end);
  memcpy(shared, own, counts_bytes);
  return good;
}

static bool list_batch(const void *data, const dop_block *batch, const int64_t *keys) {
  const dealing *deal = data;
  int64_t *listed = deal->counts;
  for (int64_t i = 0; i < batch->strips * batch->columns; i++, ++*listed) {
    deal->records[*listed] = (dop_record){keys[i], *listed};
  }
  return true;
}

static bool list_block(const void *data, const dop_block *block) {
  const dealing *deal = data;
  return dop_resolve_block(&deal->grouping->resolver, deal->index, block, list_batch, deal);
}

/* By key, with the skipped entries last, and then by payload. */
static int compare_records(const void *first, const void *second) {
  const dop_record *a = first;
  const dop_record *b = second;
  if (a->key != b->key) return (uint64_t)a->key < (uint64_t)b->key ? -1 : 1;
  return (a->payload > b->payload) - (a->payload < b->payload);
}

/* Slow, but it reads each index once. */
static __attribute__((cold)) bool deal_changing_entries(dop_groups *groups, dealing deal) {
  const dop_grouping *grouping = deal.grouping;
  const dop_dims *dims = &grouping->dims;
  int64_t listed = 0;
  deal.counts = &listed;
  const dop_visit visit = {dims->dim, dims->rank, list_block, &deal};
  if (!dop_visit_whole(&visit, dims->count)) return false;
  qsort(deal.records, dims->count, sizeof *deal.records, compare_records);
  memset(groups->begin, 0, sizeof groups->begin);
  for (dop_record *record = deal.records; record < deal.records + dims->count; record++) {
    const int64_t at = dop_dims_offset(dims, DOP_VALUES, record->payload);
    record->payload = deal.carried_bytes ? 0 : at + grouping->values_bias;
    if (deal.carried_bytes) memcpy(&record->payload, deal.values + at, deal.carried_bytes);
    groups
        ->begin[1 + (record->key < 0 ? grouping->by.buckets : record->key >> grouping->by.shift)]++;
  }
  for (int32_t b = 0; b <= grouping->by.buckets; b++) groups->begin[b + 1] += groups->begin[b];
  return true;
}

bool dop_deal_entries(dop_groups *groups, const dop_grouping *grouping, int64_t chunks,
                      const dop_queue *queue, char *scratch, const char *index, const char *values,
                      int64_t carried_bytes) {
  const scratch_layout layout = lay_out(&grouping->by, chunks, false);
  dealing deal = {grouping,           index, values,       carried_bytes, chunks,
                  (int64_t *)scratch, NULL,  groups->begin};
  if (!dop_run_tasks(queue, chunks, deal_chunk, &deal)) return false;
  int64_t total = 0;
  for (int32_t bucket = 0; bucket <= grouping->by.buckets; bucket++) {
    groups->begin[bucket] = total;
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
      int64_t *count = &deal.counts[chunk * (grouping->by.buckets + 1) + bucket];
      const int64_t before = total;
      total += *count;
      *count = before;
    }
  }
  groups->begin[grouping->by.buckets + 1] = total;
  groups->grouping = grouping;
  groups->records = deal.records = (dop_record *)(scratch + layout.records_at);
  groups->spare = (dop_record *)(scratch + layout.spare_at);
  return dop_run_tasks(queue, chunks, deal_chunk, &deal) || deal_changing_entries(groups, deal);
}

typedef struct bucket_tasks {
  const dop_groups *groups;
  void (*take)(const void *data, const dop_groups *groups, int32_t bucket);
  const void *data;
  int64_t count;
} bucket_tasks;

/* Tasks have about as many records each. */
static int32_t first_bucket(const bucket_tasks *tasks, int64_t task) {
  const int32_t buckets = tasks->groups->grouping->by.buckets;
  const int64_t *begin = tasks->groups->begin;
  if (task == tasks->count) return buckets;
  const int64_t record = dop_part_begin(begin[buckets], tasks->count, task);
  int32_t bucket = 0;
  while (begin[bucket] < record) bucket++;
  return bucket;
}

static bool take_buckets(const void *data, int64_t task) {
  const bucket_tasks *tasks = data;
  const int32_t end = first_bucket(tasks, task + 1);
  for (int32_t bucket = first_bucket(tasks, task); bucket < end; bucket++) {
    tasks->take(tasks->data, tasks->groups, bucket);
  }
  return true;
}

void dop_for_buckets(const dop_groups *groups, const dop_queue *queue,
                     void (*take)(const void *data, const dop_groups *groups, int32_t bucket),
                     const void *data) {
  const dop_grouping *grouping = groups->grouping;
  const int64_t wanted = dop_task_count(queue, grouping->dims.count, DOP_CPU_GROUP_GRAIN);
  const bucket_tasks tasks = {groups, take, data, dop_min(wanted, grouping->by.buckets)};
  dop_run_tasks(queue, tasks.count, take_buckets, &tasks);
}

static void sort_by_insertion(dop_record *records, int64_t count) {
  for (int64_t next = 1; next < count; next++) {
    const dop_record moved = records[next];
    int64_t i = next;
    for (; i > 0 && records[i - 1].key > moved.key; i--) records[i] = records[i - 1];
    records[i] = moved;
  }
}

/* Ids often come in order. Those that do not are found out within a few records. */
static bool is_in_order(const dop_record *records, int64_t count) {
  int64_t i = 1;
  while (i < count && records[i - 1].key <= records[i].key) i++;
  return i >= count;
}

/* Counts the records' digits or, given `to`, moves each record to its digit's next place. */
DOP_INLINE void pass_over(dop_record *to, const dop_record *from, int64_t count, int64_t *next,
                          int32_t shift, int64_t mask) {
  int64_t places[DOP_CPU_BATCH];
  for (int64_t first = 0; first < count; first += DOP_CPU_BATCH) {
    const int64_t batch = dop_min(count - first, DOP_CPU_BATCH);
    for (int64_t i = 0; i < batch; i++) places[i] = from[first + i].key >> shift & mask;
    take_places(next, places, batch, !to);
    if (to) put_records(to, from + first, places, batch);
  }
}

static __attribute__((nonnull)) void sort_by_digit(dop_record *to, const dop_record *from,
                                                   int64_t count, int32_t shift, int32_t bits) {
  int64_t next[1 << DOP_CPU_DIGIT_BITS];
  const int64_t mask = ((int64_t)1 << bits) - 1;
  memset(next, 0, sizeof next[0] << bits);
  pass_over(NULL, from, count, next, shift, mask);
  for (int64_t digit = 0, total = 0; digit <= mask; digit++) {
    total += next[digit];
    next[digit] = total - next[digit];
  }
  pass_over(to, from, count, next, shift, mask);
}

void dop_sort_bucket(const dop_groups *groups, int32_t bucket) {
  const int32_t bits = groups->grouping->by.shift;
  const int64_t count = groups->begin[bucket + 1] - groups->begin[bucket];
  dop_record *records = groups->records + groups->begin[bucket];
  if (bits == 0 || is_in_order(records, count)) return;
  if (count <= DOP_CPU_INSERTION_RECORDS) {
    sort_by_insertion(records, count);
    return;
  }
  const int64_t passes = dop_ceil_div(bits, dop_min(bit_length(count) + 1, DOP_CPU_DIGIT_BITS));
  const int32_t digit_bits = (int32_t)dop_ceil_div(bits, passes);
  dop_record *from = records;
  dop_record *to = groups->spare + groups->begin[bucket];
  for (int32_t shift = 0; shift < bits; shift += digit_bits) {
    sort_by_digit(to, from, count, shift, digit_bits);
    dop_record *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != records) memcpy(records, from, count * sizeof *records);
}
