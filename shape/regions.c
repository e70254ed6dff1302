/* Regions are sorted by address range, and only a cluster of ranges that touch is looked into.
 * Column slices of one array all touch, so a crowded cluster is sorted again by address modulo its
 * largest stride, which pulls them apart; and so on for smaller strides. */
#include "shape/regions.h"

#define PAIRS_PER_REGION 8
#define MOST_PAIRS ((int64_t)1 << 22)

typedef struct sweep {
  int64_t pairs_left;
  int32_t *operands;
} sweep;

static bool is_in_place(const dop_region *output, const dop_region *input) {
  return input->operand < 32 && (output->may_equal >> input->operand & 1) &&
         output->low == input->low;
}

bool dop_regions_clash(const dop_region *a, const dop_region *b) {
  if (is_in_place(a, b) || is_in_place(b, a)) return false;
  return dop_may_overlap(a->layout, a->low, b->layout, b->low);
}

static void sift_down(dop_region *heap, size_t parent, size_t count) {
  const dop_region moved = heap[parent];
  for (size_t child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
    if (child + 1 < count && heap[child + 1].start > heap[child].start) child++;
    if (heap[child].start <= moved.start) break;
    heap[parent] = heap[child];
    parent = child;
  }
  heap[parent] = moved;
}

/* A heapsort, since qsort may allocate. */
static void sort_by_start(dop_region *regions, size_t count) {
  size_t in_order = 1;
  while (in_order < count && regions[in_order - 1].start <= regions[in_order].start) in_order++;
  if (in_order >= count) return;
  for (size_t parent = count / 2; parent-- > 0;) sift_down(regions, parent, count);
  for (size_t last = count - 1; last > 0; last--) {
    const dop_region largest = regions[0];
    regions[0] = regions[last];
    regions[last] = largest;
    sift_down(regions, 0, last);
  }
}

static uintptr_t byte_stride(const dop_tensor *layout, int32_t d) {
  if (layout->shape[d] == 1) return 0;
  return (uintptr_t)(dop_abs(layout->strides[d]) * dop_width(layout->dtype));
}

/* The bytes that a region spans without its dimensions of stride `period` and up. */
static uintptr_t span_below(const dop_tensor *layout, uintptr_t period) {
  uintptr_t span = (uintptr_t)dop_width(layout->dtype);
  for (int32_t d = 0; d < layout->rank; d++) {
    const uintptr_t stride = byte_stride(layout, d);
    if (stride < period) span += stride * (uintptr_t)(layout->shape[d] - 1);
  }
  return span;
}

static uintptr_t largest_stride_below(const dop_region *regions, size_t count, uintptr_t period) {
  uintptr_t largest = 0;
  for (size_t i = 0; i < count; i++) {
    for (int32_t d = 0; d < regions[i].layout->rank; d++) {
      const uintptr_t stride = byte_stride(regions[i].layout, d);
      if (stride < period && stride > largest) largest = stride;
    }
  }
  return largest;
}

/* Takes a sorted cluster's ranges modulo `period`. False, with nothing changed, if one would wrap.
 */
static bool fold_ranges(dop_region *regions, size_t count, uintptr_t period) {
  const uintptr_t base = regions[0].start;
  for (size_t i = 0; i < count; i++) {
    if ((regions[i].start - base) % period + span_below(regions[i].layout, period) > period) {
      return false;
    }
  }
  for (size_t i = 0; i < count; i++) {
    regions[i].start = (regions[i].start - base) % period;
    regions[i].end = regions[i].start + span_below(regions[i].layout, period);
  }
  return true;
}

/* Whether so many ranges of a sorted cluster touch that it should be folded. */
static bool is_crowded(const dop_region *regions, size_t count) {
  size_t pairs = 0;
  for (size_t i = 0; i < count; i++) {
    for (size_t j = i + 1; j < count && regions[j].start < regions[i].end; j++) {
      if (++pairs > PAIRS_PER_REGION * count) return true;
    }
  }
  return false;
}

static bool find_by_pairs(sweep *s, const dop_region *regions, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const dop_region *a = &regions[i];
    for (size_t j = i + 1; j < count && regions[j].start < a->end; j++) {
      const dop_region *b = &regions[j];
      if (s->pairs_left-- <= 0 || ((a->written || b->written) && dop_regions_clash(a, b))) {
        s->operands[0] = a->operand;
        s->operands[1] = b->operand;
        return true;
      }
    }
  }
  return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a smaller stride, and there are 32 at most */
static bool find_in(sweep *s, dop_region *regions, size_t count, uintptr_t period, int depth) {
  sort_by_start(regions, count);
  for (size_t size = 0; count > 0; regions += size, count -= size) {
    uintptr_t end = regions[0].end;
    bool written = regions[0].written;
    for (size = 1; size < count && regions[size].start < end; size++) {
      if (regions[size].end > end) end = regions[size].end;
      written |= regions[size].written;
    }
    if (!written) continue;
    const bool worth_folding = depth < DOP_MAX_RANK && is_crowded(regions, size);
    const uintptr_t next = worth_folding ? largest_stride_below(regions, size, period) : 0;
    if (next > 0 && fold_ranges(regions, size, next) ? find_in(s, regions, size, next, depth + 1)
                                                     : find_by_pairs(s, regions, size)) {
      return true;
    }
  }
  return false;
}

bool dop_find_clash(dop_region *regions, size_t count, int32_t operands[2]) {
  for (size_t i = 0; i < count; i++) {
    regions[i].start = regions[i].low;
    regions[i].end = regions[i].low + span_below(regions[i].layout, UINTPTR_MAX);
  }
  sweep s = {MOST_PAIRS + PAIRS_PER_REGION * (int64_t)count, operands};
  return find_in(&s, regions, count, UINTPTR_MAX, 0);
}
