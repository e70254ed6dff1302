#include "loops/cpu/index/resolve.h"

const dop_lookup dop_offset_lookup = {DOP_INDEX_SKIP, 8, INT64_MAX, 1};

/* The offset of a strip's first lane, and the steps from lane to lane and from slot to slot. */
typedef struct placing {
  int64_t lane;
  int64_t lane_step;
  int64_t stride;
} placing;

/* In one pass, if every index is a plain slot. Else false. */
DOP_INLINE bool resolve_plain(const dop_index_rule *rule, const char *index, int64_t step,
                              int64_t count, placing place, int64_t *restrict offsets,
                              int32_t width, int32_t depth) {
  const int64_t component_stride = rule->component_stride;
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i++) {
    int64_t slot = 0;
    dop_prefetch(index, (i + DOP_CPU_BATCH) * step);
    for (int32_t c = 0; c < depth; c++) {
      const int64_t part = dop_load_index(index + i * step + c * component_stride, width);
      if (DOP_UNLIKELY((uint64_t)part >= (uint64_t)rule->extent[c])) return false;
      slot = slot * rule->extent[c] + part;
    }
    offsets[i] = place.lane + i * place.lane_step + slot * place.stride;
  }
  return true;
}

DOP_INLINE bool resolve_plain_by_depth(const dop_index_rule *rule, const char *index, int64_t step,
                                       int64_t count, placing place, int64_t *offsets,
                                       int32_t width) {
  switch (rule->depth) {
    case 1: return resolve_plain(rule, index, step, count, place, offsets, width, 1);
    case 2: return resolve_plain(rule, index, step, count, place, offsets, width, 2);
    default: return resolve_plain(rule, index, step, count, place, offsets, width, rule->depth);
  }
}

static bool resolve_strip(const dop_resolver *resolver, const char *index, const dop_block *batch,
                          int64_t strip, int64_t *offsets) {
  const int64_t count = batch->columns;
  const int64_t step = batch->column_step[DOP_INDEX];
  index += batch->at[DOP_INDEX] + strip * batch->strip_step[DOP_INDEX];
  const dop_index_rule *rule = resolver->rule;
  const placing place = {
      resolver->bias + batch->at[DOP_TABLE] + strip * batch->strip_step[DOP_TABLE],
      batch->column_step[DOP_TABLE], dop_columns_of(resolver->slots)->stride[DOP_TABLE]};
  const bool scattered = resolver->slots->rank > 1;
  if (!scattered &&
      (rule->width == 8 ? resolve_plain_by_depth(rule, index, step, count, place, offsets, 8)
                        : resolve_plain_by_depth(rule, index, step, count, place, offsets, 4))) {
    return true;
  }
  for (int64_t i = 0; i < count; i++) {
    int32_t bad = 0;
    const int64_t slot = dop_resolve_entry(rule, index + i * step, &bad);
    if (slot == DOP_SLOT_BAD) return false;
    offsets[i] = slot == DOP_SLOT_SKIPPED ? slot
                                          : place.lane + i * place.lane_step +
                                                dop_dims_offset(resolver->slots, DOP_TABLE, slot);
  }
  return true;
}

bool dop_resolve_block(const dop_resolver *resolver, const char *index, const dop_block *block,
                       dop_batch_loop *loop, const void *data) {
  int64_t offsets[DOP_CPU_BATCH];
  const int64_t most_strips = block->strips == 1 ? 1 : dop_max(DOP_CPU_BATCH / block->columns, 1);
  dop_block batch = *block;
  for (int64_t r = 0; r < block->strips; r += most_strips) {
    for (int64_t c = 0; c < block->columns; c += DOP_CPU_BATCH) {
      batch.strips = dop_min(most_strips, block->strips - r);
      batch.columns = dop_min(DOP_CPU_BATCH, block->columns - c);
      dop_block_offsets(block, r, c, batch.at);
      for (int64_t strip = 0; strip < batch.strips; strip++) {
        if (!resolve_strip(resolver, index, &batch, strip, offsets + strip * batch.columns))
          return false;
      }
      if (loop && !loop(data, &batch, offsets)) return false;
    }
  }
  return true;
}

bool dop_take_plain_first(const dop_block *block, dop_plain_loop *plain, dop_block_loop *listed,
                          const void *data) {
  dop_block rest = {{0}, 1, 0, block->strip_step, block->column_step};
  for (int64_t r = 0; r < block->strips; r++) {
    for (int64_t c = 0; c < block->columns; c += rest.columns) {
      dop_block_offsets(block, r, c, rest.at);
      rest.columns = block->columns - c;
      c += plain(data, &rest);
      if (c == block->columns) break;
      dop_block_offsets(block, r, c, rest.at);
      rest.columns = dop_min(block->columns - c, DOP_CPU_BATCH);
      if (!listed(data, &rest)) return false;
    }
  }
  return true;
}
