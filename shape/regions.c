/* Regions are sorted by address range, and only a cluster of ranges that touch is looked into.
 * Column slices of one array all touch, so a crowded cluster is folded: sorted again by address
 * modulo the length of a row, which pulls them apart; and so on for smaller strides. */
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
  return (uintptr_t)(dop_abs(dop_byte_stride(layout, d)));
}

/* The bytes that a region spans without its dimensions of stride `limit` and up. */
static uintptr_t span_below(const dop_tensor *layout, uintptr_t limit) {
  uintptr_t span = (uintptr_t)dop_width(layout->dtype);
  for (int32_t d = 0; d < layout->rank; d++) {
    const uintptr_t stride = byte_stride(layout, d);
    if (stride < limit) span += stride * (uintptr_t)(layout->shape[d] - 1);
  }
  return span;
}

static uintptr_t largest_stride_below(const dop_region *regions, size_t count, uintptr_t limit) {
  uintptr_t largest = 0;
  for (size_t i = 0; i < count; i++) {
    for (int32_t d = 0; d < regions[i].layout->rank; d++) {
      const uintptr_t stride = byte_stride(regions[i].layout, d);
      if (stride < limit && stride > largest) largest = stride;
    }
  }
  return largest;
}

/* Ranges without their strides from `least_stride` up, which `period` divides, modulo that. */
typedef struct fold {
  uintptr_t base;
  uintptr_t least_stride;
  uintptr_t period;
} fold;

static dop_region folded(dop_region region, fold f) {
  region.start = (region.start - f.base) % f.period;
  region.end = region.start + span_below(region.layout, f.least_stride);
  return region;
}

/* Looks for the longest period that pulls a sorted cluster apart, and that few ranges wrap. */
static bool find_fold(const dop_region *regions, size_t count, uintptr_t limit, fold *f) {
  *f = (fold){regions[0].start, limit, 0};
  for (int tries = 0; tries < DOP_MAX_RANK; tries++) {
    f->least_stride = largest_stride_below(regions, count, f->least_stride);
    if (f->least_stride == 0) return false;
    f->period = (uintptr_t)dop_gcd((int64_t)f->least_stride, (int64_t)f->period);
    size_t wrapping = 0;
    bool pulls_apart = false;
    for (size_t i = 0; i < count; i++) {
      const uintptr_t end = folded(regions[i], *f).end;
      wrapping += end > f->period;
      pulls_apart |= end < f->period;
    }
    if (pulls_apart && wrapping <= PAIRS_PER_REGION) return true;
  }
  return false;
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

static bool find_in_pair(sweep *s, const dop_region *a, const dop_region *b) {
  s->operands[0] = a->operand;
  s->operands[1] = b->operand;
  return (a->written || b->written) && dop_regions_clash(a, b);
}

static bool find_by_pairs(sweep *s, const dop_region *regions, size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = i + 1; j < count && regions[j].start < regions[i].end; j++) {
      if (find_in_pair(s, &regions[i], &regions[j]) || s->pairs_left-- <= 0) return true;
    }
  }
  return false;
}

static bool find_in(sweep *s, dop_region *regions, size_t count, uintptr_t limit, int depth);

/* A range that wraps is compared with all the others, and then set aside. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool find_in_fold(sweep *s, dop_region *regions, size_t count, fold f, int depth) {
  for (size_t i = count; i-- > 0;) {
    const dop_region own = regions[i] = folded(regions[i], f);
    if (own.end <= f.period) continue;
    regions[i] = regions[--count];
    for (size_t other = 0; other < count; other++) {
      if (find_in_pair(s, &own, &regions[other])) return true;
    }
  }
  return find_in(s, regions, count, f.least_stride, depth + 1);
}

/* The ranges leave out strides from `limit` up. */
/* NOLINTNEXTLINE(misc-no-recursion): each level has a smaller stride, and there are 32 at most */
static bool find_in(sweep *s, dop_region *regions, size_t count, uintptr_t limit, int depth) {
  sort_by_start(regions, count);
  for (size_t size = 0; count > 0; regions += size, count -= size) {
    uintptr_t end = regions[0].end;
    bool written = regions[0].written;
    for (size = 1; size < count && regions[size].start < end; size++) {
      if (regions[size].end > end) end = regions[size].end;
      written |= regions[size].written;
    }
    if (!written) continue;
    fold f;
    const bool folds =
        depth < DOP_MAX_RANK && is_crowded(regions, size) && find_fold(regions, size, limit, &f);
    if (folds ? find_in_fold(s, regions, size, f, depth) : find_by_pairs(s, regions, size)) {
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
