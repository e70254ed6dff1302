#include "loops/cpu/index/terms.h"

/* Places are written so many at a time, which is once for most bags. */
enum { PLACES_AT_ONCE = 16 };

/* On entry, `place` is set for every term, skipped or not. */
DOP_INLINE bool list_by_index(const dop_bags *bags, int64_t first, int64_t count,
                              dop_term_list *list, int32_t width) {
  const dop_bagging *form = bags->form;
  const int64_t step = form->index_stride;
  const int64_t extent = form->rule.extent[0];
  const char *index = bags->index;
  int64_t kept = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t row = dop_load_index(index + (first + i) * step, width);
    if (DOP_UNLIKELY((uint64_t)row >= (uint64_t)extent)) {
      row = dop_resolve_index(row, extent, form->rule.mode);
      if (row == DOP_SLOT_BAD) return false;
      if (row == DOP_SLOT_SKIPPED) continue;
    }
    list->row[kept] = row;
    list->place[kept++] = list->place[i];
  }
  list->count = kept;
  const int64_t last = form->index_count - 1;
  for (int64_t i = 0; i < DOP_CPU_AHEAD_SHORT_ROWS; i++) {
    list->row[kept + i] = dop_load_index(index + dop_min(first + count + i, last) * step, width);
  }
  return true;
}

static bool list_rows(const dop_bags *bags, int64_t first, int64_t count, dop_term_list *list) {
  list->count = count;
  if (count == 0) return true;
  if (bags->index) {
    return bags->form->rule.width == 8 ? list_by_index(bags, first, count, list, 8)
                                       : list_by_index(bags, first, count, list, 4);
  }
  for (int64_t i = 0; i < count + DOP_CPU_AHEAD_SHORT_ROWS; i++) list->row[i] = first + i;
  return true;
}

bool dop_list_bags(const dop_bags *bags, dop_bag_walk *walk, dop_term_list *list) {
  /* Copies, which no store to the list can change. */
  const dop_bagging form = {.offsets_stride = bags->form->offsets_stride,
                            .rule.width = bags->form->rule.width};
  const dop_bags own = {&form, NULL, bags->offsets};
  dop_bag_walk at = *walk;
  const int64_t begin = at.first;
  int64_t listed = 0;
  uint16_t places[DOP_CPU_LISTED_TERMS + PLACES_AT_ONCE];
  for (; at.bag < at.end && listed < at.most_bags; at.bag++) {
    const int64_t last = dop_bag_end(&own, at.bag, at.first, at.limit);
    if (last - begin > at.most_terms && (at.first > begin || last - begin > DOP_CPU_LISTED_TERMS)) {
      break;
    }
    /* The next bag overwrites what is spare. */
    list->bag[listed] = at.bag;
    int64_t i = at.first - begin;
    do {
      for (int k = 0; k < PLACES_AT_ONCE; k++) places[i + k] = (uint16_t)listed;
      i += PLACES_AT_ONCE;
    } while (i < last - begin);
    listed += at.lists_empty_bags | (last > at.first);
    at.first = last;
  }
  *walk = at;
  memcpy(list->place, places, (size_t)(at.first - begin) * sizeof *places);
  list->bag_count = listed;
  return list_rows(bags, begin, at.first - begin, list);
}

bool dop_list_stretch(const dop_bags *bags, dop_stretch stretch, dop_term_list *list) {
  list->bag_count = 1;
  list->bag[0] = stretch.bag;
  memset(list->place, 0, sizeof list->place);
  return list_rows(bags, stretch.first, stretch.last - stretch.first, list);
}
