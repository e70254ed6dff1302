#include "loops/cpu/index/terms.h"

/* On entry, `place` is set for the first term of each bag, and is 0 for the others. */
DOP_INLINE bool list_by_index(const dop_bags *bags, int64_t first, int64_t count,
                              dop_term_list *list, int32_t width) {
  const dop_bagging *form = bags->form;
  const int64_t step = form->index_stride;
  const int64_t extent = form->rule.extent[0];
  const char *index = bags->index;
  int64_t kept = 0;
  int64_t place = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t row = dop_load_index(index + (first + i) * step, width);
    place = dop_max(place, list->place[i]);
    if (DOP_UNLIKELY((uint64_t)row >= (uint64_t)extent)) {
      row = dop_resolve_index(row, extent, form->rule.mode);
      if (row == DOP_SLOT_BAD) return false;
      if (row == DOP_SLOT_SKIPPED) continue;
    }
    list->row[kept] = row;
    list->place[kept++] = (uint16_t)place;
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
  for (int64_t i = 0, place = 0; i < count; i++) {
    place = dop_max(place, list->place[i]);
    list->place[i] = (uint16_t)place;
  }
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
  memset(list->place, 0, sizeof list->place);
  for (; at.bag < at.end && listed < at.most_bags; at.bag++) {
    const int64_t last = dop_bag_end(&own, at.bag, at.first, at.limit);
    if (last - begin > at.most_terms && (at.first > begin || last - begin > DOP_CPU_LISTED_TERMS)) {
      break;
    }
    /* An empty bag is overwritten by the next, in `place` always. */
    list->bag[listed] = at.bag;
    list->place[at.first - begin] = (uint16_t)listed;
    listed += at.lists_empty_bags | (last > at.first);
    at.first = last;
  }
  *walk = at;
  list->bag_count = listed;
  return list_rows(bags, begin, at.first - begin, list);
}

bool dop_list_stretch(const dop_bags *bags, dop_stretch stretch, dop_term_list *list) {
  list->bag_count = 1;
  list->bag[0] = stretch.bag;
  memset(list->place, 0, sizeof list->place);
  return list_rows(bags, stretch.first, stretch.last - stretch.first, list);
}
