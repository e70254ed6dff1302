#include "ops/libnd4j_names.h"

#include <ctype.h>

#include "runtime/base.h"

static const struct {
  const char *theirs;
  const char *ours;
} names[] = {
    {"scatter_upd", "push_rows"},
    {"scatter_update", "push_rows, with a reduce if it has an operation"},
    {"scatter_add", "push_rows with reduce = \"add\""},
    {"scatter_sub", "push_rows with reduce = \"sub\""},
    {"scatter_mul", "push_rows with reduce = \"mul\""},
    {"scatter_div", "push_rows with reduce = \"div\""},
    {"scatter_min", "push_rows with reduce = \"min\""},
    {"scatter_max", "push_rows with reduce = \"max\""},
    {"scatter_nd_update", "scatter_nd"},
    {"scatter_nd_add", "scatter_nd with reduce = \"add\""},
    {"scatter_nd_sub", "scatter_nd with reduce = \"sub\""},
    {"pullRows", "pull_rows with along and out_along"},
    {"embedding_lookup", "pull_rows"},
    {"select", "where"},
    {"where_np", "where, for its form with three inputs"},
    {"split_v", "split with sizes"},
    {"parallel_stack", "stack"},
    {"pack", "stack"},
    {"unpack", "unstack"},
    {"assign", "copy, from a view of the output's shape"},
    {"identity", "copy"},
    {"match_condition_transform", "scalar_bool with op and scalar"},
    {"unsorted_segment_sum",
     "push_rows into zeros, with reduce = \"add\" and include_self = false"},
    {"unsorted_segment_mean",
     "push_rows into zeros, with reduce = \"mean\" and include_self = false"},
    {"unsorted_segment_prod", "push_rows with reduce = \"mul\" and include_self = false"},
    {"unsorted_segment_min", "push_rows with reduce = \"min\" and include_self = false"},
    {"unsorted_segment_max", "push_rows with reduce = \"max\" and include_self = false"},
};

/* libnd4j also knows scatter_add as ScatterAdd. */
static bool is_spelt_alike(const char *a, const char *b) {
  for (;; a++, b++) {
    a += *a == '_';
    b += *b == '_';
    if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
    if (!*a) return true;
  }
}

const char *dop_in_place_of_libnd4j(const char *name) {
  for (int32_t i = 0; i < DOP_COUNT_OF(names); i++) {
    if (is_spelt_alike(names[i].theirs, name)) return names[i].ours;
  }
  return NULL;
}
