/* What the choice of a route and its loops both need to know of a layout. Plain C. */
#ifndef DOP_LOOPS_CUDA_COMMON_LAYOUT_H
#define DOP_LOOPS_CUDA_COMMON_LAYOUT_H

#include "loops/cuda/tuning.h"
#include "loops/indexing.h"

/* The bits needed to number `count` things. */
DOP_INLINE int dop_bits_for(uint64_t count) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll((long long)(count - 1));
#else
  return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
#endif
}

/* Whether 32-bit coordinates and strides serve. */
static inline bool dop_fits_narrow(const dop_dims *dims) {
  bool fits = dims->rank <= DOP_CUDA_NARROW_RANK && dims->count <= INT32_MAX;
  for (int d = 0; d < dims->rank; d++) {
    for (int o = 0; o < DOP_DIM_STRIDES; o++) fits &= dop_abs(dims->dim[d].stride[o]) <= INT32_MAX;
  }
  return fits;
}

static inline int64_t dop_inner_stride(const dop_dims *dims, int operand) {
  return dims->rank > 0 ? dims->dim[dims->rank - 1].stride[operand] : 0;
}

/* How many lanes lie outside `inner` in this operand's memory. */
static inline int dop_lanes_outside(const dop_dims *lanes, const dop_dims *inner, int operand) {
  const int64_t step = dop_abs(dop_inner_stride(inner, operand));
  int outside = 0;
  while (outside < lanes->rank && dop_abs(lanes->dim[outside].stride[operand]) > step) outside++;
  return outside;
}

/* Every lane of single elements, each with its walk innermost. */
static inline void dop_list_lanes(const dop_indexing *indexing, dop_dims *dims) {
  *dims = indexing->row;
  dop_dims_add_all(dims, &indexing->lanes);
  dop_dims_add_all(dims, &indexing->walk);
  dop_dims_merge(dims);
}

/* The same with runs in place of elements: the parts of a row that lie together in the table, and
 * in the values if there are any. Returns the bytes of a run. */
static inline int64_t dop_list_runs(const dop_indexing *indexing, bool has_values, dop_dims *dims) {
  dop_indexing of_runs = *indexing;
  const int64_t run_bytes = dop_dims_take_run(
      &of_runs.row, DOP_TABLE, has_values ? DOP_VALUES : DOP_TABLE, dop_width(indexing->dtype));
  dop_list_lanes(&of_runs, dims);
  return run_bytes;
}

static inline int64_t dop_entry_count(const dop_indexing *indexing) {
  return indexing->lanes.count * indexing->walk.count;
}

static inline int64_t dop_row_bytes(const dop_indexing *indexing) {
  return indexing->row.count * dop_width(indexing->dtype);
}

/* A key numbers a destination: a slot in a lane. */
static inline int64_t dop_key_count(const dop_indexing *indexing) {
  return indexing->lanes.count * indexing->slots.count;
}

/* Whether work for each key costs little beside that for each entry. */
static inline bool dop_is_dense(const dop_indexing *indexing) {
  return dop_key_count(indexing) <= DOP_CUDA_BUCKET_SPARSITY * dop_entry_count(indexing);
}

/* Whether some value of an index would be an error. */
static inline bool dop_index_can_be_bad(const dop_index_rule *rule) {
  bool has_empty_range = false;
  for (int32_t c = 0; c < rule->depth; c++) has_empty_range |= rule->extent[c] == 0;
  return rule->mode == DOP_INDEX_CLAMP ? has_empty_range : rule->mode != DOP_INDEX_SKIP;
}

#endif
