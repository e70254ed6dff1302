#include "loops/cpu/indexed/ranges.h"

bool dop_find_ranges(const dop_pass *pass, const char *index, int64_t owners, dop_ranges *ranges) {
  const dop_lookup *lookup = &pass->lookup;
  const int64_t each = dop_max(DOP_CPU_LEAST_SAMPLES / owners, DOP_CPU_SAMPLES_PER_OWNER);
  const int64_t samples = each * owners;
  if (pass->kind == DOP_PASS_READ || !pass->by_lookup || lookup->slot_stride <= 0 ||
      pass->dims.rank != 1 || pass->steps != pass->dims.count || pass->steps < samples) {
    return false;
  }
  const int64_t step = pass->dims.dim[0].stride[DOP_INDEX] * (pass->steps / samples);
  int64_t last = -1;
  int64_t repeats = 0;
  for (int64_t i = 0; i < samples; i++) {
    const int64_t slot = dop_load_index(index + i * step, lookup->width);
    if (slot < dop_max(last, 0) || slot >= lookup->extent) return false;
    /* A slot with half of an owner's share would leave the others waiting. */
    repeats = slot == last ? repeats + 1 : 0;
    if (2 * repeats >= each) return false;
    if (i % each == 0) ranges->begin[i / each] = i > 0 ? slot : 0;
    last = slot;
  }
  ranges->begin[owners] = lookup->extent;
  return true;
}

dop_ownership dop_ownership_of(const dop_pass *pass, const dop_cpu_loops *loops, const char *index,
                               const dop_block *block, const dop_ranges *ranges, int64_t owner) {
  const int32_t width = pass->lookup.width;
  const int64_t first = dop_load_index(index + block->at[DOP_INDEX], width);
  if (first < 0 || first >= pass->lookup.extent) return DOP_OWNS_SOME;
  /* The slots below the owner's, its own, and those above. */
  const int64_t edges[] = {0, ranges->begin[owner], ranges->begin[owner + 1], pass->lookup.extent};
  const int side = (first >= edges[1]) + (first >= edges[2]);
  const int64_t highest = dop_min(edges[side + 1] - 1, width == 8 ? INT64_MAX : INT32_MAX);
  const dop_bounds bounds = {index, edges[side], highest - edges[side]};
  if (!loops->check[width == 8](&bounds, block)) return DOP_OWNS_SOME;
  return side == 1 ? DOP_OWNS_ALL : DOP_OWNS_NONE;
}
