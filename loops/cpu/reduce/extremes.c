#include "loops/cpu/reduce/extremes.h"

#include "loops/cpu/reduce/fold.h"
#include "loops/ranking.h"

/* Keys and terms have the width of the elements, or 32 bits, so that a vector holds many. */
typedef union cells {
  int32_t narrow[DOP_CPU_BAG_CELLS];
  int64_t wide[DOP_CPU_BAG_CELLS];
} cells;

/* Masks stand for branches, which would often be guessed wrong. */
DOP_INLINE void hold_contests(const dop_strip *strip, const dop_term_list *list,
                              cells *restrict winners, dop_strip_form form) {
  const int32_t width = dop_width(form.dtype);
  const dop_strip_rows x = strip->rows[DOP_BAG_X];
  const dop_ranking ranking = dop_ranking_of(form.dtype, strip->choice);
  const int64_t ahead = dop_terms_ahead(form.columns * dop_width(form.dtype));
  DOP_DISPATCH_DTYPE_OR(DOP_INDEX_TYPES, width == 8 ? DOP_I64 : DOP_I32, Number, break, {
    Number best[DOP_CPU_STRIP_COLUMNS];
    Number winner[DOP_CPU_STRIP_COLUMNS];
    DOP_FOR_EACH_COLUMN(c, form) best[c] = winner[c] = 0;
    for (int64_t i = 0, count = list->count, before = -1; i < count; i++) {
      dop_prefetch_strip_row(x, list->row[i + ahead], form);
      const char *terms = dop_strip_row(x, list->row[i]);
      const int64_t place = list->place[i];
      const Number opens = -(Number)(place != before);
      const Number ceiling = (Number)(width == 8 ? INT64_MAX : INT32_MAX) ^ opens;
      before = place;
      DOP_FOR_EACH_COLUMN(c, form) {
        const uint64_t bits = dop_load_bits(terms + c * width, width);
        const Number key = (Number)(width == 8 ? dop_wide_key(bits, width, ranking)
                                               : dop_narrow_key(bits, width, ranking));
        const Number held = best[c] < ceiling ? best[c] : ceiling;
        const Number claim = (Number)i & (opens | -(Number)(key > held));
        best[c] = key > held ? key : held;
        winner[c] = claim > winner[c] ? claim : winner[c];
        ((Number *)winners)[place * form.columns + c] = winner[c];
      }
    }
  });
}

/* A number that rises with the bag, then with the key, and then for an earlier term. */
DOP_INLINE uint64_t rank_term(const char *term, uint64_t place, uint64_t i, int32_t width,
                              dop_ranking ranking) {
  const int32_t key = dop_narrow_key(dop_load_bits(term, width), width, ranking);
  return place << 48 | (uint64_t)(uint32_t)(key ^ INT32_MIN) << 16 | (UINT16_MAX - i);
}

/* One column has no lanes to fill, so its terms are ranked in vectors instead, if they are a run.
 * The contests are then one running maximum. */
DOP_INLINE void hold_ranked_contests(const dop_strip *strip, const dop_term_list *list,
                                     cells *restrict winners, dop_dtype dtype) {
  const dop_strip_rows x = strip->rows[DOP_BAG_X];
  const int32_t width = dop_width(dtype);
  const dop_ranking ranking = dop_ranking_of(dtype, strip->choice);
  const int64_t count = list->count;
  uint64_t ranks[DOP_CPU_LISTED_TERMS];
  if (!strip->bags.index && x.stride == width && count > 0) {
    const char *run = dop_strip_row(x, list->row[0]);
    for (int64_t i = 0; i < count; i++) {
      ranks[i] = rank_term(run + i * width, list->place[i], i, width, ranking);
    }
  } else {
    for (int64_t i = 0; i < count; i++) {
      dop_prefetch(x.first, dop_strip_offset(x, list->row[i + DOP_CPU_AHEAD_SHORT_ROWS]));
      ranks[i] = rank_term(dop_strip_row(x, list->row[i]), list->place[i], i, width, ranking);
    }
  }
  uint64_t best = 0;
  for (int64_t i = 0; i < count; i++) {
    best = ranks[i] > best ? ranks[i] : best;
    winners->narrow[list->place[i]] = (uint16_t)~best;
  }
}

DOP_INLINE void find_typed_winners(const dop_strip *strip, const dop_term_list *list,
                                   cells *winners, dop_strip_form form) {
  for (int64_t b = 0, count = list->bag_count; b < count; b++) {
    if (dop_width(form.dtype) == 8) {
      winners->wide[b * form.columns] = -1;
    } else {
      winners->narrow[b * form.columns] = -1;
    }
  }
  if (form.lanes == 1 && dop_width(form.dtype) < 8) {
    hold_ranked_contests(strip, list, winners, form.dtype);
  } else {
    hold_contests(strip, list, winners, form);
  }
}

/* Each cell gets its winner's number in the list, and the first of an empty bag -1. */
DOP_INLINE void find_winners(const dop_strip *strip, const dop_term_list *list, cells *winner) {
  DOP_DISPATCH_DTYPE_OR(
      DOP_NUMERIC_TYPES, strip->bags.form->dtype, T, __builtin_unreachable(),
      DOP_BY_COLUMNS(find_typed_winners, strip->columns, T_dtype, strip, list, winner));
}

DOP_FOR_EACH_TARGET(void, find_winners,
                    (const dop_strip *strip, const dop_term_list *list, cells *winner),
                    (strip, list, winner))

DOP_INLINE int64_t winner_at(const cells *winner, int64_t cell, int32_t width) {
  return width == 8 ? winner->wide[cell] : winner->narrow[cell];
}

DOP_INLINE uint64_t element_at(dop_strip_rows x, int64_t row, int64_t column, int32_t width) {
  return dop_load_bits(dop_strip_row(x, row) + column * width, width);
}

DOP_INLINE void store_result(const dop_strip *strip, int64_t bag, int64_t column, int64_t row,
                             uint64_t bits, int32_t width, bool is_bool) {
  dop_store_bits(dop_strip_row(strip->rows[DOP_BAG_OUT], bag) + column * width,
                 width == 1 && is_bool ? bits != 0 : bits, width);
  dop_store_bits(dop_strip_row(strip->rows[DOP_BAG_EXTRA], bag) + column * strip->extra_step,
                 (uint64_t)row, 8);
}

/* The memory would idle while winners are stored, and then the contests would wait for it. */
typedef struct lookahead {
  const int64_t *row; /* of a term of the next list */
  const int64_t *end;
  int64_t byte;
  int64_t bags; /* from one that is stored to one whose results are fetched */
} lookahead;

DOP_INLINE void fetch_ahead(const dop_strip *strip, lookahead *ahead, int64_t bag, int64_t column,
                            int32_t width) {
  const dop_strip_rows x = strip->rows[DOP_BAG_X];
  const dop_strip_rows values = strip->rows[DOP_BAG_OUT];
  const dop_strip_rows rows = strip->rows[DOP_BAG_EXTRA];
  const int64_t later = bag + ahead->bags;
  dop_prefetch(values.first, dop_strip_offset(values, later) + column * width);
  dop_prefetch(rows.first, dop_strip_offset(rows, later) + column * strip->extra_step);
  if (ahead->row == ahead->end) return;
  const int64_t last = strip->columns * width - 1;
  dop_prefetch_for_later(x.first, dop_strip_offset(x, *ahead->row) + dop_min(ahead->byte, last));
  ahead->row += ahead->byte >= last;
  ahead->byte = ahead->byte >= last ? 0 : ahead->byte + DOP_CPU_LINE_BYTES;
}

DOP_INLINE void store_winners(const dop_strip *shared, const dop_term_list *list,
                              const cells *winner, int64_t lanes, int32_t width) {
  const dop_strip strip = *shared;
  const bool is_bool = strip.bags.form->dtype == DOP_BOOL;
  const int64_t columns = lanes > 1 ? strip.columns : 1;
  const int64_t *next_rows = list->row + list->count;
  lookahead ahead = {next_rows + dop_terms_ahead(columns * width),
                     next_rows + DOP_CPU_AHEAD_SHORT_ROWS, 0, DOP_CPU_STRIP_COLUMNS / columns};
  for (int64_t b = 0, count = list->bag_count; b < count; b++) {
    const int64_t bag = list->bag[b];
    if (winner_at(winner, b * columns, width) < 0) {
      for (int64_t c = 0; c < columns; c++) store_result(&strip, bag, c, -1, 0, width, false);
      continue;
    }
    for (int64_t first = 0; first < columns; first += lanes) {
      if (lanes > 1) fetch_ahead(&strip, &ahead, bag, first, width);
      for (int64_t c = first; c < first + lanes; c++) {
        const int64_t row = list->row[winner_at(winner, b * columns + c, width)];
        store_result(&strip, bag, c, row, element_at(strip.rows[DOP_BAG_X], row, c, width), width,
                     is_bool);
      }
    }
  }
}

static void list_winners(const dop_strip *strip, const dop_term_list *list, cells *winner) {
  dop_find_later_pages(strip, list, DOP_BAG_X);
  DOP_TARGET_FOR(strip->queue, find_winners)(strip, list, winner);
}

static void take_list(const dop_strip *strip, const dop_term_list *list) {
  cells winner;
  list_winners(strip, list, &winner);
  DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, dop_width(strip->bags.form->dtype), W, break,
                        strip->columns == 1 ? store_winners(strip, list, &winner, 1, W)
                                            : store_winners(strip, list, &winner, 4, W));
}

/* ---- A long bag: each list's winner, and then each part's, challenges those before it. ---- */

typedef struct leader {
  int64_t row; /* -1 for none */
  int64_t key;
} leader;

static void challenge(leader *held, leader later) {
  if (later.row >= 0 && (held->row < 0 || later.key > held->key)) *held = later;
}

typedef struct long_contest {
  const dop_strip *strip;
  dop_stretch bag;
  int64_t parts;
  leader *leaders; /* of each part and column */
} long_contest;

static bool find_leaders(const void *data, int64_t part) {
  const long_contest *contest = data;
  const dop_strip *strip = contest->strip;
  const int32_t width = dop_width(strip->bags.form->dtype);
  const dop_ranking ranking = dop_ranking_of(strip->bags.form->dtype, strip->choice);
  leader leaders[DOP_CPU_STRIP_COLUMNS];
  for (int64_t c = 0; c < strip->columns; c++) leaders[c] = (leader){-1, 0};
  dop_term_list list;
  cells winner;
  for (dop_stretch left = dop_part_of(contest->bag, contest->parts, part);
       left.first < left.last;) {
    if (!dop_list_stretch(&strip->bags, dop_take_terms(&left, DOP_CPU_LISTED_TERMS), &list)) {
      return false;
    }
    list_winners(strip, &list, &winner);
    for (int64_t c = 0; list.count > 0 && c < strip->columns; c++) {
      const int64_t row = list.row[winner_at(&winner, c, width)];
      const uint64_t bits = element_at(strip->rows[DOP_BAG_X], row, c, width);
      challenge(&leaders[c], (leader){row, dop_wide_key(bits, width, ranking)});
    }
  }
  memcpy(contest->leaders + part * strip->columns, leaders, strip->columns * sizeof *leaders);
  return true;
}

static bool take_long_bag(const dop_strip *strip, dop_stretch bag, int64_t parts) {
  const dop_dtype dtype = strip->bags.form->dtype;
  leader own[DOP_CPU_STRIP_COLUMNS];
  const long_contest contest = {strip, bag, parts, parts > 1 ? (leader *)strip->scratch : own};
  if (!dop_run_tasks(strip->queue, parts, find_leaders, &contest)) return false;
  for (int64_t c = 0; c < strip->columns; c++) {
    leader best = {-1, 0};
    for (int64_t p = 0; p < parts; p++) challenge(&best, contest.leaders[p * strip->columns + c]);
    const uint64_t bits =
        best.row < 0 ? 0 : element_at(strip->rows[DOP_BAG_X], best.row, c, dop_width(dtype));
    store_result(strip, bag.bag, c, best.row, bits, dop_width(dtype), dtype == DOP_BOOL);
  }
  return true;
}

dop_strip_job dop_extremes_job(dop_node *node, const dop_bagging *form, bool seeks_min) {
  static const dop_strip_loops loops = {take_list, take_long_bag, INT64_MAX, true};
  const size_t leaders = DOP_CPU_MAX_WORKERS * dop_min(form->row.count, DOP_CPU_STRIP_COLUMNS);
  return (dop_strip_job){
      .loops = &loops,
      .choice = seeks_min,
      .scratch = dop_reserve_strip_scratch(node, form, leaders * sizeof(leader))};
}
