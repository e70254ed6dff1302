#include "loops/cpu/reduce/softmax.h"

#include "loops/cpu/reduce/softmax_steps.h"

_Static_assert(DOP_CPU_TERM_CELLS >= 8 * DOP_CPU_LISTED_TERMS, "a full list has strips of 8");

/* Each term is read, and weighed, once. */
static void take_list(const dop_strip *strip, const dop_term_list *list) {
  const int steps = DOP_OPEN_TOTALS | DOP_RAISE_PEAKS | DOP_WEIGH_TERMS | DOP_ADD_WEIGHTS |
                    DOP_CLOSE_TOTALS | (strip->choice == DOP_LOGSUMEXP ? 0 : DOP_WRITE_TERMS);
  dop_softmax_totals totals;
  _Alignas(DOP_CPU_LINE_BYTES) double tile[DOP_CPU_TERM_CELLS];
  dop_take_softmax_steps(strip, list, steps, &totals, tile);
}

/* ---- A long bag takes a pass for its peaks, one for its sums, and one for its results. ---- */

typedef struct pass {
  const dop_strip *strip;
  dop_stretch terms;
  int64_t parts;
  dop_softmax_totals *totals;
  /* For threads that share the sums: what this round weighs, and what the one before did. */
  char *weights;
  const char *earlier;
  int64_t earlier_terms;
} pass;

static int64_t term_bytes(const dop_strip *strip) {
  return strip->columns * dop_weight_bytes(strip->bags.form->dtype);
}

/* The weights go to `kept`, if that is given. Zeros stand for skipped terms, and add nothing. */
static bool take_stretch(const dop_strip *strip, dop_stretch left, int steps,
                         dop_softmax_totals *totals, char *kept) {
  const int64_t most = dop_min(DOP_CPU_TERM_CELLS / strip->columns, DOP_CPU_LISTED_TERMS);
  const int64_t bytes = term_bytes(strip);
  dop_term_list list;
  _Alignas(DOP_CPU_LINE_BYTES) double tile[DOP_CPU_TERM_CELLS];
  while (left.first < left.last) {
    const dop_stretch next = dop_take_terms(&left, most);
    if (!dop_list_stretch(&strip->bags, next, &list)) return false;
    dop_take_softmax_steps(strip, &list, steps, totals, kept ? (void *)kept : tile);
    if (!kept) continue;
    memset(kept + list.count * bytes, 0, (size_t)((next.last - next.first - list.count) * bytes));
    kept += (next.last - next.first) * bytes;
  }
  return true;
}

/* A step that takes no term. */
static void take_step(const dop_strip *strip, int64_t bag, int step, dop_softmax_totals *totals) {
  dop_term_list list;
  dop_list_stretch(&strip->bags, (dop_stretch){bag, 0, 0}, &list);
  dop_take_softmax_steps(strip, &list, step, totals, NULL);
}

static bool find_part_peaks(const void *data, int64_t part) {
  const pass *p = data;
  dop_softmax_totals own;
  take_step(p->strip, p->terms.bag, DOP_OPEN_TOTALS, &own);
  const bool good =
      take_stretch(p->strip, dop_part_of(p->terms, p->parts, part), DOP_RAISE_PEAKS, &own, NULL);
  memcpy(p->strip->scratch + part * term_bytes(p->strip), &own.peak, term_bytes(p->strip));
  return good;
}

static bool find_peaks(const pass *p) {
  const dop_strip *strip = p->strip;
  if (p->parts == 1) return take_stretch(strip, p->terms, DOP_RAISE_PEAKS, p->totals, NULL);
  if (!dop_run_tasks(strip->queue, p->parts, find_part_peaks, p)) return false;
  for (int64_t i = 0; i < p->parts * strip->columns; i++) {
    if (strip->bags.form->dtype == DOP_F64) {
      double *peak = &p->totals->peak.wide[i % strip->columns];
      *peak = DOP_PEAK(*peak, ((const double *)strip->scratch)[i]);
    } else {
      float *peak = &p->totals->peak.single[i % strip->columns];
      *peak = DOP_PEAK(*peak, ((const float *)strip->scratch)[i]);
    }
  }
  return true;
}

/* The first task adds the weights of the round before, in order, while the others weigh. */
static bool add_or_weigh(const void *data, int64_t task) {
  const pass *p = data;
  if (task == 0) {
    dop_add_weights(p->strip, p->earlier, p->earlier_terms, p->totals->sum);
    return true;
  }
  const dop_stretch part = dop_part_of(p->terms, p->parts, task - 1);
  char *kept = p->weights + (part.first - p->terms.first) * term_bytes(p->strip);
  return take_stretch(p->strip, part, DOP_WEIGH_TERMS, p->totals, kept);
}

/* Half of the scratch. It also holds the peaks of the parts, which are fewer than the terms. */
static int64_t round_bytes(const dop_bagging *form) {
  const int64_t row =
      dop_min(form->row.count, DOP_CPU_STRIP_COLUMNS) * dop_weight_bytes(form->dtype);
  return dop_min(dop_min(form->index_count, DOP_CPU_ROUND_BYTES) * row, DOP_CPU_ROUND_BYTES);
}

static bool find_sums(const pass *p) {
  const dop_strip *strip = p->strip;
  if (p->parts == 1) {
    return take_stretch(strip, p->terms, DOP_WEIGH_TERMS | DOP_ADD_WEIGHTS, p->totals, NULL);
  }
  const int64_t bytes = round_bytes(strip->bags.form);
  pass round = *p;
  /* Smaller parts even out the work beside the one task that adds. */
  round.parts *= 4;
  dop_stretch left = p->terms;
  for (int64_t half = 0; left.first < left.last; half ^= 1) {
    round.terms = dop_take_terms(&left, bytes / term_bytes(strip));
    round.weights = strip->scratch + half * bytes;
    if (!dop_run_tasks(strip->queue, round.parts + 1, add_or_weigh, &round)) return false;
    round.earlier = round.weights;
    round.earlier_terms = round.terms.last - round.terms.first;
  }
  return add_or_weigh(&round, 0);
}

static bool write_part(const void *data, int64_t part) {
  const pass *p = data;
  const int steps = DOP_WRITE_TERMS | (p->strip->choice == DOP_SOFTMAX ? DOP_WEIGH_TERMS : 0);
  return take_stretch(p->strip, dop_part_of(p->terms, p->parts, part), steps, p->totals, NULL);
}

static bool take_long_bag(const dop_strip *strip, dop_stretch bag, int64_t parts) {
  dop_softmax_totals totals;
  const pass whole = {.strip = strip, .terms = bag, .parts = parts, .totals = &totals};
  take_step(strip, bag.bag, DOP_OPEN_TOTALS, &totals);
  if (!find_peaks(&whole) || !find_sums(&whole)) return false;
  take_step(strip, bag.bag, DOP_CLOSE_TOTALS, &totals);
  return strip->choice == DOP_LOGSUMEXP || dop_run_tasks(strip->queue, parts, write_part, &whole);
}

dop_strip_job dop_softmax_job(dop_node *node, const dop_bagging *form, dop_softmax_kind kind) {
  static const dop_strip_loops of_terms = {take_list, take_long_bag, DOP_CPU_TERM_CELLS, false};
  static const dop_strip_loops of_bags = {take_list, take_long_bag, DOP_CPU_TERM_CELLS, true};
  return (dop_strip_job){
      .loops = kind == DOP_LOGSUMEXP ? &of_bags : &of_terms,
      .choice = (int)kind,
      .scratch = dop_reserve_strip_scratch(node, form, 2 * (size_t)round_bytes(form))};
}
