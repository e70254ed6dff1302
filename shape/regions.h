/* The overlap test for many views at once, in about the time that it takes to sort them. */
#ifndef DOP_SHAPE_REGIONS_H
#define DOP_SHAPE_REGIONS_H

#include "shape/overlap.h"

/* A non-empty operand at its address. */
typedef struct dop_region {
  const dop_tensor *layout;
  uintptr_t low;
  int32_t operand;
  uint32_t may_equal; /* bit i: it may have the address of operand i, whose layout it shares */
  bool written;
  uintptr_t start; /* the test's own */
  uintptr_t end;
} dop_region;

/* Whether two regions, of which one at least is written, must be refused. */
bool dop_regions_clash(const dop_region *a, const dop_region *b);

/* Looks for two regions that clash, and gives their operands. It reorders the array. */
bool dop_find_clash(dop_region *regions, size_t count, int32_t operands[2]);

#endif
