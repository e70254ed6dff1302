/* Proves, in bounded work, that views share no byte. What it cannot prove counts as overlap.
 * Every layout here is a described tensor. */
#ifndef DOP_SHAPE_OVERLAP_H
#define DOP_SHAPE_OVERLAP_H

#include "shape/shape_info.h"

/* The bytes [low, high) around element [0, ..., 0] that a layout reaches; equal if it is empty. */
typedef struct dop_reach {
  int64_t low;
  int64_t high;
} dop_reach;

dop_reach dop_reach_of(const dop_tensor *layout);

DOP_INLINE bool dop_ranges_touch(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes) {
  return (a < b + b_bytes) & (b < a + a_bytes);
}

bool dop_may_overlap_itself(const dop_tensor *layout);
/* For non-empty layouts, each with the address of its lowest byte. */
bool dop_may_overlap(const dop_tensor *a, uintptr_t a_low, const dop_tensor *b, uintptr_t b_low);

#endif
