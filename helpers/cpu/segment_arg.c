#include "helpers/segment_arg.h"

#include "loops/cpu/reduce/fold.h"
#include "loops/cpu/reduce/strips.h"
#include "loops/ranking.h"

dop_status dop_cpu_segment_arg_prepare(dop_node *node, const dop_segment_arg_args *args,
                                       dop_error *error) {
  dop_segment_arg_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

DOP_INLINE void store_winners(const dop_strip *strip, const int64_t *winner, int64_t columns,
                              dop_dtype dtype) {
  const int32_t width = dop_width(dtype);
  const dop_strip_rows x = dop_x_of(strip, 0);
  const dop_strip_rows out = dop_out_of(strip, 0);
  char *values = dop_strip_row(&out, strip->bag);
  char *rows = (char *)strip->launch->outputs[1] + strip->at[DOP_BAG_EXTRA] +
               strip->bag * strip->bags.form->extra_stride;
  for (int64_t c = 0; c < columns; c++) {
    const uint64_t bits =
        winner[c] < 0 ? 0 : dop_load_bits(dop_strip_row(&x, winner[c]) + c * width, width);
    dop_store_bits(values + c * width, dtype == DOP_BOOL ? bits != 0 : bits, width);
    dop_store_bits(rows + c * strip->extra_step, (uint64_t)winner[c], 8);
  }
}

DOP_INLINE bool find_extremes(const dop_strip *strip, int64_t columns, dop_dtype dtype) {
  const int32_t width = dop_width(dtype);
  const dop_strip_index index = dop_index_of(strip);
  const dop_strip_rows x = dop_x_of(strip, columns * width);
  int64_t best[DOP_STRIP_COLUMNS];
  int64_t winner[DOP_STRIP_COLUMNS];
  for (int64_t c = 0; c < columns; c++) {
    best[c] = INT64_MIN;
    winner[c] = -1;
  }
  for (int64_t i = strip->first; i < strip->last; i++) {
    dop_prefetch_term(&index, &x, i);
    const int64_t row = dop_term_row(&index, i);
    if (row == DOP_SLOT_BAD) return false;
    if (row < 0) continue;
    const char *terms = dop_strip_row(&x, row);
    DOP_IN_LANES
    for (int64_t c = 0; c < columns; c++) {
      const int64_t key =
          dop_rank_key(dop_load_bits(terms + c * width, width), dtype, strip->choice);
      /* A mask, since a branch here would often be guessed wrong. */
      const int64_t wins = -(int64_t)((key > best[c]) | (winner[c] < 0));
      winner[c] ^= (winner[c] ^ row) & wins;
      best[c] ^= (best[c] ^ key) & wins;
    }
  }
  store_winners(strip, winner, columns, dtype);
  return true;
}

DOP_INLINE bool arg_strip(const dop_strip *shared) {
  const dop_strip strip = *shared;
  DOP_DISPATCH_DTYPE_OR(DOP_NUMERIC_TYPES, strip.bags.form->dtype, T, break,
                        return DOP_BY_COLUMNS(find_extremes, &strip, T_dtype));
  return true;
}

DOP_FOR_EACH_TARGET(bool, arg_strip, (const dop_strip *strip), (strip))

dop_status dop_cpu_segment_arg(const dop_launch *launch, dop_error *error) {
  const dop_segment_arg_args *args = launch->node->state;
  return dop_run_strips(&args->bagging, launch, DOP_TARGET_FOR(launch->queue, arg_strip),
                        args->seeks_min, error);
}
