/* Which element each index names. */
#include <stdlib.h>

#include "reference/reference.h"

const char *const index_mode_names[] = {"strict", "signed", "padded", "clamp", "skip", NULL};

index_mode index_mode_of(const call *c) {
  return (index_mode)get_choice(c, "index_mode", index_mode_names);
}

void note_bad_index(call *c, int input, int64_t position, int64_t value, int64_t lowest,
                    int64_t limit) {
  if (c->error.status != DOP_OK) return;
  c->error = (dop_error){DOP_ERROR_INDEX, input, position, value, lowest, limit, ""};
}

int64_t resolve_index(call *c, index_mode mode, int input, int64_t position, int64_t value,
                      int64_t n) {
  if (value >= 0 && value < n) return value;
  if (mode == SIGNED && value < 0 && value >= -n) return value + n;
  if (mode == CLAMP && n > 0) return value < 0 ? 0 : n - 1;
  if (mode == SKIP || (mode == PADDED && value < 0)) return SKIPPED;
  note_bad_index(c, input, position, value, mode == SIGNED ? -n : 0, n);
  return SKIPPED;
}

/* Input 1, whose last axis runs over `depth` extents of input 0 from `first_axis`, as row-major
 * positions among those extents. */
static int64_t *resolve_tuples(call *c, const extents *limits, int first_axis, int depth) {
  const index_mode mode = index_mode_of(c);
  const int64_t count = element_count(&c->operands[1]) / depth;
  int64_t *values = pack_integers(&c->operands[1]);
  for (int64_t tuple = 0; tuple < count; tuple++) {
    int64_t flat = 0;
    for (int k = 0; k < depth; k++) {
      const int64_t n = limits->at[first_axis + k];
      const int64_t position = tuple * depth + k;
      const int64_t part = resolve_index(c, mode, 1, position, values[position], n);
      flat = flat == SKIPPED || part == SKIPPED ? SKIPPED : flat * n + part;
    }
    values[tuple] = flat;
  }
  return values;
}

int64_t *element_targets(call *c) {
  const extents *table = &c->operands[0].shape;
  const array *index = &c->operands[1];
  const int axis = get_axis(c, table->rank);
  const int64_t count = element_count(index);
  int64_t *targets = resolve_tuples(c, table, axis, 1);
  int64_t at[DOP_MAX_RANK] = {0};
  for (int64_t i = 0; i < count; i++, advance(at, &index->shape)) {
    if (targets[i] == SKIPPED) continue;
    int64_t flat = 0;
    for (int d = 0; d < table->rank; d++)
      flat = flat * table->at[d] + (d == axis ? targets[i] : at[d]);
    targets[i] = flat;
  }
  return targets;
}

void spanned_axes(const call *c, bool spanned[DOP_MAX_RANK]) {
  const dop_value *along = get_value(c, "along");
  const int rank = c->operands[0].shape.rank;
  for (int axis = 0; axis < DOP_MAX_RANK; axis++) spanned[axis] = false;
  for (int64_t i = 0; along && i < along->count; i++) {
    spanned[along->ints[i] < 0 ? along->ints[i] + rank : along->ints[i]] = true;
  }
}

/* The position in `table` of the `ordinal`-th combination of the axes whose flag is `wanted`. */
static int64_t position_over(const extents *table, const bool *flags, bool wanted,
                             int64_t ordinal) {
  int64_t position = 0;
  int64_t stride = 1;
  for (int axis = table->rank - 1; axis >= 0; stride *= table->at[axis--]) {
    if (flags[axis] != wanted || table->at[axis] == 0) continue;
    position += ordinal % table->at[axis] * stride;
    ordinal /= table->at[axis];
  }
  return position;
}

static int64_t *tad_targets(call *c) {
  const extents *table = &c->operands[0].shape;
  bool spanned[DOP_MAX_RANK];
  spanned_axes(c, spanned);
  int64_t tads = 1;
  int64_t length = 1;
  for (int axis = 0; axis < table->rank; axis++)
    *(spanned[axis] ? &length : &tads) *= table->at[axis];
  const int64_t count = element_count(&c->operands[1]);
  int64_t *picks = resolve_tuples(c, &EXTENTS(tads), 0, 1);
  int64_t *within = allocate_zeroed(length, sizeof *within);
  for (int64_t k = 0; k < length; k++) within[k] = position_over(table, spanned, true, k);
  int64_t *targets = allocate_zeroed(count * length, sizeof *targets);
  for (int64_t i = 0; i < count; i++) {
    const int64_t start = position_over(table, spanned, false, picks[i]);
    for (int64_t k = 0; k < length; k++) {
      targets[i * length + k] = picks[i] == SKIPPED ? SKIPPED : start + within[k];
    }
  }
  free(within);
  free(picks);
  return targets;
}

/* Input 0 as [outer, n, inner], of which `depth` axes from `axis` make n. The picks are shared by
 * every outer position, or else each has its own. */
static int64_t *slab_targets(call *c, int axis, int depth, bool shared) {
  const extents *table = &c->operands[0].shape;
  const int64_t outer = product(table, 0, axis);
  const int64_t n = product(table, axis, axis + depth);
  const int64_t inner = product(table, axis + depth, table->rank);
  const int64_t count = element_count(&c->operands[1]) / depth / (shared ? 1 : larger(outer, 1));
  int64_t *picks = resolve_tuples(c, table, axis, depth);
  int64_t *targets = allocate_zeroed(outer * count * inner, sizeof *targets);
  int64_t *next = targets;
  for (int64_t o = 0; o < outer; o++) {
    for (int64_t i = 0; i < count; i++) {
      const int64_t pick = picks[shared ? i : o * count + i];
      for (int64_t k = 0; k < inner; k++) {
        *next++ = pick == SKIPPED ? SKIPPED : (o * n + pick) * inner + k;
      }
    }
  }
  free(picks);
  return targets;
}

int64_t *row_targets(call *c) {
  if (get_value(c, "along")) return tad_targets(c);
  return slab_targets(c, get_axis(c, c->operands[0].shape.rank), 1, true);
}

int64_t *tuple_targets(call *c) {
  const extents *index = &c->operands[1].shape;
  return slab_targets(c, (int)get_int(c, "batch_dims", 0), (int)index->at[index->rank - 1], false);
}
