#include "loops/cpu/reduce/softmax_steps.h"

#include "loops/cpu/reduce/fold.h"

DOP_INLINE double number_at(const void *numbers, int64_t i, dop_dtype dtype) {
  return dtype == DOP_F64 ? ((const double *)numbers)[i] : ((const float *)numbers)[i];
}

/* Runs the body with Number as the type that the dtype is computed in. */
#define WITH_NUMBER(dtype, ...)                                              \
  DOP_DISPATCH_DTYPE_OR(DOP_WIDE_FLOAT_TYPES, dop_total_type(dtype), Number, \
                        __builtin_unreachable(), __VA_ARGS__)

DOP_INLINE void store_at(char *row, int64_t c, double value, dop_dtype dtype) {
  dop_store_bits(row + c * dop_width(dtype), dop_round_f64(value, dtype, false), dop_width(dtype));
}

DOP_INLINE float either_f32(uint32_t mask, float if_set, float if_clear) {
  return dop_f32_from_bits((dop_f32_bits(if_set) & mask) | (dop_f32_bits(if_clear) & ~mask));
}

DOP_INLINE double either_f64(uint64_t mask, double if_set, double if_clear) {
  return dop_f64_from_bits((dop_f64_bits(if_set) & mask) | (dop_f64_bits(if_clear) & ~mask));
}

DOP_INLINE void open_totals(dop_softmax_totals *totals, int64_t cells, dop_dtype dtype) {
  memset(totals->sum, 0, (size_t)cells * sizeof *totals->sum);
  WITH_NUMBER(dtype, for (int64_t i = 0; i < cells; i++)((Number *)&totals->peak)[i] = -INFINITY);
}

DOP_INLINE void fill_tile(const dop_strip *strip, const dop_term_list *list, char *tile,
                          dop_strip_form form) {
  const int32_t width = dop_width(form.dtype);
  const dop_strip_rows x = strip->rows[DOP_BAG_X];
  const int64_t ahead = dop_terms_ahead(form.columns * dop_width(form.dtype));
  for (int64_t i = 0, count = list->count; i < count; i++) {
    dop_prefetch_strip_row(x, list->row[i + ahead], form);
    const char *terms = dop_strip_row(x, list->row[i]);
    WITH_NUMBER(form.dtype, {
      Number *copies = (Number *)tile + i * form.columns;
      DOP_FOR_EACH_COLUMN(c, form) {
        copies[c] = (Number)dop_real_of(dop_load_bits(terms + c * width, width), form.dtype);
      }
    });
  }
}

/* The first bag may have been begun. Masks stand for branches, which would be guessed wrong. */
DOP_INLINE void raise_peaks(const dop_term_list *list, const char *tile, dop_softmax_totals *totals,
                            dop_strip_form form) {
  WITH_NUMBER(form.dtype, {
    Number *peaks = (Number *)&totals->peak;
    Number own[DOP_CPU_STRIP_COLUMNS];
    DOP_FOR_EACH_COLUMN(c, form) own[c] = peaks[c];
    for (int64_t i = 0, count = list->count, before = 0; i < count; i++) {
      const Number *terms = (const Number *)tile + i * form.columns;
      const int64_t place = list->place[i];
      const uint64_t opens = -(uint64_t)(place != before);
      before = place;
      DOP_FOR_EACH_COLUMN(c, form) {
        const Number held = form.dtype == DOP_F64
                                ? (Number)either_f64(opens, -INFINITY, own[c])
                                : (Number)either_f32(opens, -INFINITY, (float)own[c]);
        peaks[place * form.columns + c] = own[c] = DOP_PEAK(held, terms[c]);
      }
    }
  });
}

DOP_INLINE void subtract_peaks(const dop_term_list *list, char *tile,
                               const dop_softmax_totals *totals, dop_strip_form form) {
  WITH_NUMBER(form.dtype, {
    for (int64_t i = 0, count = list->count; i < count; i++) {
      Number *terms = (Number *)tile + i * form.columns;
      const Number *peak = (const Number *)&totals->peak + list->place[i] * form.columns;
      DOP_FOR_EACH_COLUMN(c, form) terms[c] -= peak[c];
    }
  });
}

DOP_INLINE void take_exponentials(void *tile, int64_t count, dop_dtype dtype) {
  if (dtype == DOP_F64) {
    for (double *x = tile, *end = x + count; x < end; x++) *x = dop_exp_f64(*x);
  } else {
    for (float *x = tile, *end = x + count; x < end; x++) *x = dop_exp_f32(*x);
  }
}

DOP_FOR_EACH_TARGET(void, take_exponentials, (void *tile, int64_t count, dop_dtype dtype),
                    (tile, count, dtype))

DOP_INLINE void add_weights(const dop_term_list *list, const char *tile, dop_softmax_totals *totals,
                            dop_strip_form form) {
  double own[DOP_CPU_STRIP_COLUMNS];
  DOP_FOR_EACH_COLUMN(c, form) own[c] = totals->sum[c];
  for (int64_t i = 0, count = list->count, before = 0; i < count; i++) {
    const int64_t place = list->place[i];
    const uint64_t opens = -(uint64_t)(place != before);
    before = place;
    DOP_FOR_EACH_COLUMN(c, form) {
      own[c] = either_f64(opens, 0, own[c]) + number_at(tile, i * form.columns + c, form.dtype);
      totals->sum[place * form.columns + c] = own[c];
    }
  }
}

DOP_INLINE void close_totals(const dop_strip *strip, const dop_term_list *list,
                             dop_softmax_totals *totals, dop_dtype dtype) {
  const int64_t columns = strip->columns;
  const int64_t cells = list->bag_count * columns;
  double *sum = totals->sum;
  if (strip->choice == DOP_SOFTMAX) {
    for (int64_t i = 0; i < cells; i++) {
      sum[i] = dop_softmax_scale(number_at(&totals->peak, i, dtype), sum[i]);
    }
  } else if (strip->choice == DOP_LOG_SOFTMAX) {
    for (int64_t i = 0; i < cells; i++) {
      const double peak = number_at(&totals->peak, i, dtype);
      sum[i] = dop_log_softmax_shift(peak, sum[i]);
      WITH_NUMBER(dtype, ((Number *)&totals->peak)[i] = (Number)dop_log_softmax_base(peak));
    }
  } else {
    for (int64_t b = 0, i = 0; b < list->bag_count; b++) {
      char *results = dop_strip_row(strip->rows[DOP_BAG_OUT], list->bag[b]);
      for (int64_t c = 0; c < columns; c++, i++) {
        store_at(results, c, dop_logsumexp(number_at(&totals->peak, i, dtype), sum[i]), dtype);
      }
    }
  }
}

/* The tile holds the weights, or for a log the terms. */
DOP_INLINE void write_terms(const dop_strip *strip, const dop_term_list *list, const char *tile,
                            const dop_softmax_totals *totals, bool logs, dop_strip_form form) {
  const dop_strip_rows out = strip->rows[DOP_BAG_OUT];
  const int64_t ahead = dop_terms_ahead(form.columns * dop_width(form.dtype));
  for (int64_t i = 0, count = list->count; i < count; i++) {
    dop_prefetch_strip_row(out, list->row[i + ahead], form);
    char *results = dop_strip_row(out, list->row[i]);
    const int64_t at = list->place[i] * form.columns;
    DOP_FOR_EACH_COLUMN(c, form) {
      const double own = number_at(tile, i * form.columns + c, form.dtype);
      const double factor = totals->sum[at + c];
      store_at(results, c,
               logs ? own - number_at(&totals->peak, at + c, form.dtype) - factor : own * factor,
               form.dtype);
    }
  }
}

DOP_INLINE void take_steps(const dop_strip *strip, const dop_term_list *list, int steps,
                           dop_softmax_totals *totals, char *tile, dop_strip_form form) {
  const bool logs = strip->choice == DOP_LOG_SOFTMAX;
  if (steps & DOP_OPEN_TOTALS) open_totals(totals, list->bag_count * form.columns, form.dtype);
  if (steps & (DOP_RAISE_PEAKS | DOP_WEIGH_TERMS)) fill_tile(strip, list, tile, form);
  if (steps & DOP_RAISE_PEAKS) raise_peaks(list, tile, totals, form);
  if (steps & DOP_WEIGH_TERMS) {
    subtract_peaks(list, tile, totals, form);
    DOP_TARGET_FOR(strip->queue, take_exponentials)(tile, list->count * form.columns, form.dtype);
  }
  if (steps & DOP_ADD_WEIGHTS) add_weights(list, tile, totals, form);
  if (steps & DOP_CLOSE_TOTALS) close_totals(strip, list, totals, form.dtype);
  if (!(steps & DOP_WRITE_TERMS)) return;
  if (logs) {
    fill_tile(strip, list, tile, form);
    write_terms(strip, list, tile, totals, true, form);
  } else {
    write_terms(strip, list, tile, totals, false, form);
  }
}

DOP_INLINE void take_typed_steps(const dop_strip *strip, const dop_term_list *list, int steps,
                                 dop_softmax_totals *totals, void *tile) {
  DOP_DISPATCH_DTYPE_OR(
      DOP_FLOAT_TYPES, strip->bags.form->dtype, T, break,
      DOP_BY_COLUMNS(take_steps, strip->columns, T_dtype, strip, list, steps, totals, tile));
}

DOP_FOR_EACH_TARGET(void, take_typed_steps,
                    (const dop_strip *strip, const dop_term_list *list, int steps,
                     dop_softmax_totals *totals, void *tile),
                    (strip, list, steps, totals, tile))

void dop_take_softmax_steps(const dop_strip *strip, const dop_term_list *list, int steps,
                            dop_softmax_totals *totals, void *tile) {
  DOP_TARGET_FOR(strip->queue, take_typed_steps)(strip, list, steps, totals, tile);
}

/* The sums of a narrow strip stay in registers. */
DOP_INLINE void add_in_order(const void *tile, int64_t terms, double *sum, dop_strip_form form) {
  double own[DOP_CPU_STRIP_COLUMNS];
  DOP_FOR_EACH_COLUMN(c, form) own[c] = sum[c];
  for (int64_t i = 0; i < terms; i++) {
    DOP_FOR_EACH_COLUMN(c, form) own[c] += number_at(tile, i * form.columns + c, form.dtype);
  }
  DOP_FOR_EACH_COLUMN(c, form) sum[c] = own[c];
}

DOP_INLINE void add_typed(const dop_strip *strip, const void *tile, int64_t terms, double *sum) {
  WITH_NUMBER(strip->bags.form->dtype,
              DOP_BY_COLUMNS(add_in_order, strip->columns, Number_dtype, tile, terms, sum));
}

DOP_FOR_EACH_TARGET(void, add_typed,
                    (const dop_strip *strip, const void *tile, int64_t terms, double *sum),
                    (strip, tile, terms, sum))

void dop_add_weights(const dop_strip *strip, const void *tile, int64_t terms, double *sum) {
  DOP_TARGET_FOR(strip->queue, add_typed)(strip, tile, terms, sum);
}
