/* The one form to which every op that reads or writes by index is reduced:
 *
 *   for lane in lanes:            lanes never touch each other's elements
 *     for step in walk:           in this order, which decides among duplicates
 *       slot = resolve(index[lane, step])
 *       for element in row:       the index does not vary here
 *         table[lane, slot, element] <-> values[lane, step, element]
 *
 * The table is x or dest; the values are a read's output or a write's src. A (lane, step) pair is
 * an entry. An empty row leaves only the indices to check. */
#ifndef DOP_LOOPS_INDEXING_H
#define DOP_LOOPS_INDEXING_H

#include "shape/dims.h"
#include "shape/dtype.h"

/* Every op has its index as this input, group_index aside. */
#define DOP_INDEX_INPUT 1
/* And a write, its values. */
#define DOP_VALUES_INPUT 2

/* The strides of a dop_indexing. POSITION counts elements of the index, row-major, for errors. */
enum { DOP_TABLE, DOP_INDEX, DOP_VALUES, DOP_POSITION };

/* An entry is `depth` numbers, more than one only in the _nd ops. Each is resolved against its
 * extent, and together, row-major, they number a slot. Component c has the entry's position + c. */
typedef struct dop_index_rule {
  dop_index_mode mode;
  int32_t width; /* 4 or 8 */
  int32_t depth;
  int64_t component_stride; /* bytes */
  int64_t extent[DOP_MAX_RANK];
} dop_index_rule;

typedef struct dop_indexing {
  dop_dtype dtype;
  dop_index_rule rule;
  dop_dims lanes; /* merged, and sorted by the index's stride */
  dop_dims walk;  /* merged; TABLE strides are 0 */
  dop_dims row;   /* merged, and sorted by the output's stride; INDEX and POSITION strides are 0 */
  dop_dims slots; /* merged; only TABLE strides. Its rank is above 1 only for scattered TADs */
} dop_indexing;

/* On the host it may lie at any address, and is read exactly once: another thread may refill it, so
 * the compiler must not read it again after it has been bounded. */
DOP_INLINE int64_t dop_load_index(const void *address, int32_t width) {
#ifdef __CUDACC__
  return width == 8 ? *(const int64_t *)address : *(const int32_t *)address;
#else
  typedef int64_t any_i64 __attribute__((aligned(1)));
  typedef int32_t any_i32 __attribute__((aligned(1)));
  int64_t value = width == 8 ? *(const any_i64 *)address : *(const any_i32 *)address;
  __asm__("" : "+r"(value)); /* hides where it came from, for less than a volatile read costs */
  return value;
#endif
}

/* As dop_resolve_index, for a whole entry. On DOP_SLOT_BAD, *bad is the first bad component. */
DOP_INLINE int64_t dop_resolve_entry(const dop_index_rule *rule, const char *entry, int32_t *bad) {
  int64_t slot = 0;
  bool skipped = false;
  for (int32_t c = 0; c < rule->depth; c++) {
    const int64_t value = dop_load_index(entry + c * rule->component_stride, rule->width);
    const int64_t part = dop_resolve_index(value, rule->extent[c], rule->mode);
    if (part == DOP_SLOT_BAD) {
      *bad = c;
      return DOP_SLOT_BAD;
    }
    skipped |= part == DOP_SLOT_SKIPPED;
    slot = slot * rule->extent[c] + dop_max(part, 0);
  }
  return skipped ? DOP_SLOT_SKIPPED : slot;
}

#endif
