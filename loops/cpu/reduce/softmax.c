#include "loops/cpu/reduce/softmax.h"

#include "loops/cpu/reduce/fold.h"

/* A bag's terms are copied out a tile at a time. exp then runs in whole vectors, however few the
 * columns, and a bag that fits one tile is read, and weighed, only once. */
enum { TILE_ELEMENTS = 1024, TILE_TERMS = 256, LANES = 8 };

/* In the type that the dtype is computed in. */
typedef union numbers {
  float single[TILE_ELEMENTS + LANES];
  double wide[TILE_ELEMENTS + LANES];
} numbers;

typedef struct tile {
  int64_t count; /* of terms, without those that are skipped */
  int64_t rows[TILE_TERMS];
  numbers terms;
  numbers weights;
} tile;

typedef struct totals {
  union {
    float single[DOP_STRIP_COLUMNS];
    double wide[DOP_STRIP_COLUMNS];
  } peak;
  double sum[DOP_STRIP_COLUMNS];
} totals;

DOP_INLINE void store_at(char *row, int64_t c, double value, dop_dtype dtype) {
  dop_store_bits(row + c * dop_width(dtype), dop_round_f64(value, dtype, false), dop_width(dtype));
}

DOP_INLINE double number_at(const numbers *n, int64_t i, dop_dtype dtype) {
  return dtype == DOP_F64 ? n->wide[i] : n->single[i];
}

DOP_INLINE double peak_at(const totals *found, int64_t c, dop_dtype dtype) {
  return dtype == DOP_F64 ? found->peak.wide[c] : found->peak.single[c];
}

DOP_INLINE int64_t tile_terms(int64_t columns) {
  return dop_min(TILE_ELEMENTS / columns, TILE_TERMS);
}

DOP_INLINE bool fill_tile(const dop_strip *strip, int64_t first, bool will_write, tile *restrict t,
                          int64_t columns, dop_dtype dtype) {
  const int32_t width = dop_width(dtype);
  const dop_strip_index index = dop_index_of(strip);
  const dop_strip_rows x = dop_x_of(strip, columns * width);
  const dop_strip_rows out = dop_out_of(strip, x.bytes);
  const int64_t end = dop_min(first + tile_terms(columns), strip->last);
  int64_t count = 0;
  for (int64_t i = first; i < end; i++) {
    dop_prefetch_term(&index, &x, i);
    if (will_write) dop_prefetch_term(&index, &out, i);
    const int64_t row = dop_term_row(&index, i);
    if (row == DOP_SLOT_BAD) return false;
    if (row < 0) continue;
    const char *terms = dop_strip_row(&x, row);
    if (dop_is_half(dtype)) {
      for (int64_t c = 0; c < columns; c++) {
        t->terms.single[count * columns + c] =
            (float)dop_real_of(dop_load_bits(terms + c * width, width), dtype);
      }
    } else {
      memcpy((char *)&t->terms + count * x.bytes, terms, (size_t)x.bytes);
    }
    t->rows[count++] = row;
  }
  t->count = count;
  return true;
}

DOP_INLINE void raise_peaks(totals *restrict found, const tile *restrict t, int64_t columns,
                            dop_dtype dtype) {
  for (int64_t at = 0; at < t->count * columns; at += columns) {
    DOP_IN_LANES
    for (int64_t c = 0; c < columns; c++) {
      if (dtype == DOP_F64) {
        found->peak.wide[c] = DOP_PEAK(found->peak.wide[c], t->terms.wide[at + c]);
      } else {
        found->peak.single[c] = DOP_PEAK(found->peak.single[c], t->terms.single[at + c]);
      }
    }
  }
}

DOP_INLINE void weigh(tile *restrict t, const totals *restrict found, int64_t columns,
                      dop_dtype dtype) {
  const int64_t count = t->count * columns;
  for (int64_t at = 0; at < count; at += columns) {
    DOP_IN_LANES
    for (int64_t c = 0; c < columns; c++) {
      if (dtype == DOP_F64) {
        t->weights.wide[at + c] = t->terms.wide[at + c] - found->peak.wide[c];
      } else {
        t->weights.single[at + c] = t->terms.single[at + c] - found->peak.single[c];
      }
    }
  }
  const int64_t padded = (count + LANES - 1) / LANES * LANES;
  if (padded > count) {
    const size_t width = dtype == DOP_F64 ? sizeof(double) : sizeof(float);
    memset((char *)&t->weights + count * width, 0, LANES * width);
  }
  /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): the steps above set all of these */
  for (int64_t i = 0; i < padded; i++) {
    if (dtype == DOP_F64) {
      t->weights.wide[i] = dop_exp_f64(t->weights.wide[i]);
    } else {
      t->weights.single[i] = dop_exp_f32(t->weights.single[i]);
    }
  }
  /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
}

DOP_INLINE void add_weights(totals *restrict found, const tile *restrict t, int64_t columns,
                            dop_dtype dtype) {
  for (int64_t at = 0; at < t->count * columns; at += columns) {
    for (int64_t c = 0; c < columns; c++) found->sum[c] += number_at(&t->weights, at + c, dtype);
  }
}

/* `factors` has each column's scale, or for a log its shift and then its base. */
DOP_INLINE void write_tile(const dop_strip *strip, const tile *restrict t,
                           const double *restrict factors, int64_t columns, bool logs,
                           dop_dtype dtype) {
  const dop_strip_rows out = dop_out_of(strip, 0);
  for (int64_t i = 0; i < t->count; i++) {
    char *restrict results = dop_strip_row(&out, t->rows[i]);
    DOP_IN_LANES
    for (int64_t c = 0; c < columns; c++) {
      const double own = number_at(logs ? &t->terms : &t->weights, i * columns + c, dtype);
      store_at(results, c, logs ? own - factors[columns + c] - factors[c] : own * factors[c],
               dtype);
    }
  }
}

DOP_INLINE bool write_terms(const dop_strip *strip, tile *t, const totals *found, int64_t columns,
                            bool logs, dop_dtype dtype) {
  double factors[2 * DOP_STRIP_COLUMNS];
  for (int64_t c = 0; c < columns; c++) {
    const double peak = peak_at(found, c, dtype);
    factors[c] =
        logs ? dop_log_softmax_shift(peak, found->sum[c]) : dop_softmax_scale(peak, found->sum[c]);
    if (logs) factors[columns + c] = dop_log_softmax_base(peak);
  }
  for (int64_t first = strip->first; first < strip->last; first += tile_terms(columns)) {
    if (strip->last - strip->first > tile_terms(columns)) {
      if (!fill_tile(strip, first, true, t, columns, dtype)) return false;
      if (!logs) weigh(t, found, columns, dtype);
    }
    write_tile(strip, t, factors, columns, logs, dtype);
  }
  return true;
}

DOP_INLINE bool normalise(const dop_strip *strip, int64_t columns, dop_dtype dtype) {
  const bool has_terms_out = strip->choice != DOP_LOGSUMEXP;
  const bool fits = strip->last - strip->first <= tile_terms(columns);
  if (has_terms_out && strip->first >= strip->last) return true;
  tile t;
  totals found;
  t.count = 0;
  for (int64_t c = 0; c < columns; c++) {
    found.sum[c] = 0;
    if (dtype == DOP_F64) {
      found.peak.wide[c] = -INFINITY;
    } else {
      found.peak.single[c] = -INFINITY;
    }
  }
  for (int64_t first = strip->first; first < strip->last; first += tile_terms(columns)) {
    if (!fill_tile(strip, first, fits && has_terms_out, &t, columns, dtype)) return false;
    raise_peaks(&found, &t, columns, dtype);
  }
  for (int64_t first = strip->first; first < strip->last; first += tile_terms(columns)) {
    if (!fits && !fill_tile(strip, first, false, &t, columns, dtype)) return false;
    weigh(&t, &found, columns, dtype);
    add_weights(&found, &t, columns, dtype);
  }
  if (strip->choice == DOP_SOFTMAX) return write_terms(strip, &t, &found, columns, false, dtype);
  if (strip->choice == DOP_LOG_SOFTMAX) return write_terms(strip, &t, &found, columns, true, dtype);
  const dop_strip_rows out = dop_out_of(strip, 0);
  for (int64_t c = 0; c < columns; c++) {
    store_at(dop_strip_row(&out, strip->bag), c,
             dop_logsumexp(peak_at(&found, c, dtype), found.sum[c]), dtype);
  }
  return true;
}

DOP_INLINE bool softmax_strip(const dop_strip *shared) {
  const dop_strip strip = *shared;
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, strip.bags.form->dtype, T, break,
                        return DOP_BY_COLUMNS(normalise, &strip, T_dtype));
  return true;
}

DOP_FOR_EACH_TARGET(bool, softmax_strip, (const dop_strip *strip), (strip))

dop_column_loop *dop_softmax_loop_for(const dop_queue *queue) {
  return DOP_TARGET_FOR(queue, softmax_strip);
}
