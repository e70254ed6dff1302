#include "loops/cpu/indexed/ranges.h"

#include <stdlib.h>

static bool writes_one_lane(const dop_pass *pass) {
  return pass->kind != DOP_PASS_READ && pass->by_lookup && pass->lookup.slot_stride > 0 &&
         pass->dims.rank == 1 && pass->steps == pass->dims.count && pass->steps <= INT32_MAX &&
         pass->lookup.extent <= INT32_MAX;
}

/* Evenly spaced indices, `each` for a range. */
typedef struct sampling {
  const char *index;
  int64_t step;
  int64_t each;
  int64_t count;
} sampling;

static sampling sampling_of(const dop_pass *pass, const char *index, int64_t each, int64_t ranges) {
  const int64_t count = each * ranges;
  return (sampling){index, pass->dims.dim[0].stride[DOP_INDEX] * (pass->steps / count), each,
                    count};
}

/* Negative unless it is a plain slot. */
static int64_t sample_at(const dop_pass *pass, const sampling *samples, int64_t i) {
  const int64_t slot = dop_load_index(samples->index + i * samples->step, pass->lookup.width);
  return slot < pass->lookup.extent ? slot : -1;
}

static bool cut_ascending(const dop_pass *pass, const char *index, int64_t count,
                          dop_ranges *ranges) {
  const sampling samples = sampling_of(
      pass, index, dop_max(DOP_CPU_LEAST_SAMPLES / count, DOP_CPU_SAMPLES_PER_OWNER), count);
  if (pass->steps < samples.count) return false;
  int64_t last = -1;
  int64_t repeats = 0;
  for (int64_t i = 0; i < samples.count; i++) {
    const int64_t slot = sample_at(pass, &samples, i);
    if (slot < dop_max(last, 0)) return false;
    /* A slot with half of a range's share would leave the other threads waiting. */
    repeats = slot == last ? repeats + 1 : 0;
    if (2 * repeats >= samples.each) return false;
    if (i % samples.each == 0) ranges->begin[i / samples.each] = i > 0 ? slot : 0;
    last = slot;
  }
  ranges->begin[count] = pass->lookup.extent;
  ranges->count = count;
  ranges->ascend = true;
  return true;
}

/* Equal ranges, which stay the same from call to call, and so in their owners' caches. False if the
 * samples crowd one by more than chance would. */
static bool cut_evenly(const dop_pass *pass, const sampling *samples, dop_ranges *ranges) {
  const int64_t slots = dop_ceil_div(pass->lookup.extent, ranges->count);
  int32_t counts[DOP_CPU_MAX_WORKERS] = {0};
  for (int64_t i = 0; i < samples->count; i++) {
    const int64_t slot = sample_at(pass, samples, i);
    if (slot < 0 || ++counts[slot / slots] > samples->each + samples->each / 4) return false;
  }
  for (int64_t r = 0; r <= ranges->count; r++) {
    ranges->begin[r] = dop_min(r * slots, pass->lookup.extent);
  }
  return true;
}

static int compare_slots(const void *first, const void *second) {
  return *(const int32_t *)first - *(const int32_t *)second;
}

static bool cut_by_rank(const dop_pass *pass, const sampling *samples, dop_ranges *ranges) {
  int32_t slots[DOP_CPU_SCATTERED_SAMPLES * DOP_CPU_NARROW_OWNERS];
  for (int64_t i = 0; i < samples->count; i++) {
    const int64_t slot = sample_at(pass, samples, i);
    if (slot < 0) return false;
    slots[i] = (int32_t)slot;
  }
  qsort(slots, samples->count, sizeof *slots, compare_slots);
  ranges->begin[0] = 0;
  for (int64_t r = 1; r < ranges->count; r++) {
    const int32_t *cut = slots + r * samples->each;
    if (cut[-samples->each / 2] == *cut) return false; /* a hot slot, as in cut_ascending */
    ranges->begin[r] = *cut;
  }
  ranges->begin[ranges->count] = pass->lookup.extent;
  return true;
}

/* A cache line that two threads both write costs more than all the rest of a narrow row. So each
 * range begins at a line, if some slot does. False if a range is so small that its ends matter. */
static bool keep_apart(const dop_pass *pass, const char *table, dop_ranges *ranges) {
  const int64_t stride = pass->lookup.slot_stride;
  for (int64_t r = 0; r < ranges->count; r++) {
    const int64_t slots = ranges->begin[r + 1] - ranges->begin[r];
    if (slots * stride < DOP_CPU_RANGE_BYTES) return false;
    for (int64_t s = 0; r > 0 && s < dop_min(slots, DOP_CPU_LINE_BYTES); s++) {
      if (((uintptr_t)table + (ranges->begin[r] + s) * stride) % DOP_CPU_LINE_BYTES != 0) continue;
      ranges->begin[r] += s;
      break;
    }
  }
  return true;
}

/* The sieve takes about as long as an element that is in the cache, and longer if it is small. */
static bool sieve_pays(const dop_pass *pass) {
  if (pass->steps < DOP_CPU_SIFTED_GRAINS * pass->grain) return false;
  return !pass->element_loop || (pass->lane_span > DOP_CPU_FAR_BYTES &&
                                 dop_value_bytes(pass) >= DOP_CPU_SIFTED_ELEMENT_BYTES);
}

static bool cut_scattered(const dop_pass *pass, const dop_entries *entries, int64_t threads,
                          dop_ranges *ranges) {
  const bool narrow = !dop_rows_outweigh_a_scan(pass, threads);
  if (narrow && !sieve_pays(pass)) return false;
  ranges->count = narrow ? dop_min(threads, DOP_CPU_NARROW_OWNERS) : threads;
  ranges->ascend = false;
  const sampling samples =
      sampling_of(pass, entries->index, DOP_CPU_SCATTERED_SAMPLES, ranges->count);
  if (pass->steps < DOP_CPU_ENTRIES_PER_SAMPLE * samples.count) return false;
  if (!narrow) return cut_evenly(pass, &samples, ranges);
  return (cut_evenly(pass, &samples, ranges) || cut_by_rank(pass, &samples, ranges)) &&
         keep_apart(pass, entries->table, ranges);
}

/* Memory serves several places at once faster than one, if they take short turns. */
static bool turns_pay(const dop_pass *pass, const dop_queue *queue, int64_t threads) {
  const int64_t run = pass->access.run_bytes;
  const int64_t ranges = threads * DOP_CPU_STREAMS;
  const bool uncached =
      pass->steps >= DOP_CPU_UNCACHED_BYTES / run || queue->tuning == DOP_TWICE_FROM_ANY;
  return pass->kind == DOP_PASS_FOLD && uncached && run >= DOP_CPU_TURN_ROW_BYTES * threads &&
         run <= DOP_CPU_TURN_BYTES && ranges <= DOP_CPU_MAX_WORKERS;
}

bool dop_index_ascends(const dop_pass *pass, const char *index, int64_t threads) {
  dop_ranges ranges;
  return writes_one_lane(pass) &&
         cut_ascending(pass, index, dop_min(threads, DOP_CPU_MAX_WORKERS), &ranges);
}

bool dop_rows_outweigh_a_scan(const dop_pass *pass, int64_t threads) {
  const int64_t run = pass->access.run_bytes;
  const int64_t least =
      pass->lane_span > DOP_CPU_FAR_BYTES ? DOP_CPU_FAR_OWNERS_BYTES : DOP_CPU_OWNERS_BYTES;
  return run >= DOP_CPU_OWNED_ROW_BYTES && run >= dop_ceil_div(least, threads);
}

bool dop_find_ranges(const dop_pass *pass, const dop_queue *queue, const dop_entries *entries,
                     int64_t threads, dop_ranges *ranges) {
  if (!writes_one_lane(pass)) return false;
  threads = dop_min(threads, DOP_CPU_MAX_WORKERS);
  ranges->each = DOP_CPU_STREAMS;
  if (turns_pay(pass, queue, threads) &&
      cut_ascending(pass, entries->index, threads * ranges->each, ranges)) {
    return true;
  }
  ranges->each = 1;
  return threads > 1 && (cut_ascending(pass, entries->index, threads, ranges) ||
                         cut_scattered(pass, entries, threads, ranges));
}
