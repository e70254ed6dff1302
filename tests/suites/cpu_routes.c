/* The CPU's choice of route, by itself: no engine, no operands and no threads. */
#include <stdlib.h>

#include "loops/cpu/route.h"
#include "suites/suites.h"
#include "support/harness.h"

/* A write of [entries, row] into [slots, row]. The index is of i64, one for each row or,
 * `by_element`, one for each element. */
typedef struct write_shape {
  dop_dtype dtype;
  dop_reduce reduce;
  int64_t slots;
  int64_t entries;
  int64_t row;
  bool by_element;
} write_shape;

static dop_cpu_route route_for(write_shape shape, dop_cpu_limits limits) {
  const int64_t width = dop_width(shape.dtype);
  const int64_t row_bytes = shape.row * width;
  const int64_t each = shape.by_element ? shape.row : 1;
  dop_indexing indexing = {.dtype = shape.dtype,
                           .rule = {.width = 8, .depth = 1, .extent = {shape.slots}}};
  dop_dims_init(&indexing.lanes);
  dop_dims_init(&indexing.walk);
  dop_dims_init(&indexing.row);
  dop_dims_init(&indexing.slots);
  dop_dims_add(shape.by_element ? &indexing.lanes : &indexing.row,
               (dop_dim){shape.row, {width, 8 * shape.by_element, width, shape.by_element}});
  dop_dims_add(&indexing.walk, (dop_dim){shape.entries, {0, 8 * each, row_bytes, each}});
  dop_dims_add(&indexing.slots, (dop_dim){shape.slots, {row_bytes}});

  dop_reduction reducing = {0};
  dop_pass_kind kind = DOP_PASS_WRITE;
  if (shape.reduce != DOP_REDUCE_NONE) {
    reducing = dop_reduction_of(shape.dtype, shape.reduce, true);
    kind = dop_pass_kind_for(&reducing);
  }
  dop_pass pass = {0};
  dop_pass_prepare(&pass, &indexing, kind, &reducing);
  const dop_cpu_work work = {.indexing = &indexing,
                             .pass = &pass,
                             .indices = shape.entries * each,
                             .dense_bytes = shape.slots * row_bytes,
                             .keeps_table = true};
  return dop_choose_cpu_route(&work, limits);
}

static dop_cpu_limits limits_of(int32_t threads, size_t workspace_bytes) {
  return (dop_cpu_limits){threads, workspace_bytes, .in_place = true};
}

START_TEST(each_call_takes_its_route) {
  enum { MB = 1 << 20 };
  static const write_shape histogram = {DOP_F32, DOP_REDUCE_ADD, 1000, 10000000, 1, false};
  static const write_shape counts = {DOP_I32, DOP_REDUCE_ADD, 4096, 10000000, 1, false};
  static const write_shape columns = {DOP_F32, DOP_REDUCE_ADD, 10, 131072, 256, true};
  static const write_shape wide_rows = {DOP_F32, DOP_REDUCE_ADD, 100000, 65536, 256, false};
  static const write_shape half_rows = {DOP_F16, DOP_REDUCE_ADD, 5000, 1000000, 64, false};
  static const write_shape means = {DOP_F32, DOP_REDUCE_MEAN, 5000, 1000000, 1, false};
  static const write_shape strips = {DOP_F32, DOP_REDUCE_NONE, 2048, 2048, 1024, true};
  const struct {
    write_shape shape;
    int32_t threads;
    size_t limit;
    const char *route;
    size_t most_bytes;
  } cases[] = {{histogram, 1, SIZE_MAX, "direct", 0},
               {histogram, 23, SIZE_MAX, "direct", 0},
               {histogram, 24, SIZE_MAX, "buckets", 161000000},
               {histogram, 24, MB, "direct", 0},
               {counts, 1, SIZE_MAX, "direct", 16384},
               {counts, 1, 0, "direct", 0},
               {counts, 8, SIZE_MAX, "unordered", 8 * 16384},
               {counts, 8, 40000, "unordered", 2 * 16384},
               {columns, 16, SIZE_MAX, "direct", 10240},
               {wide_rows, 1, SIZE_MAX, "sorted", 3 * MB},
               {wide_rows, 1, MB, "direct", 0},
               {half_rows, 4, SIZE_MAX, "sorted", 33000000},
               {half_rows, 4, MB, "staged", MB},
               {means, 4, SIZE_MAX, "staged", 81000},
               {strips, 4, SIZE_MAX, "staged", 4 * MB},
               {strips, 4, MB, "staged", MB},
               {strips, 4, MB / 2, "direct", 0}};
  for (int i = 0; i < LENGTH(cases); i++) {
    const dop_cpu_route chosen =
        route_for(cases[i].shape, limits_of(cases[i].threads, cases[i].limit));
    const char *name = dop_cpu_route_name(chosen.kind);
    ck_assert_msg(
        strcmp(name, cases[i].route) == 0 && chosen.workspace_bytes <= cases[i].most_bytes,
        "case %d is %s, with %zu bytes", i, name, chosen.workspace_bytes);
  }
}
END_TEST

START_TEST(a_table_is_saved_only_in_place_and_merged_only_without_a_nan) {
  const write_shape maxima = {DOP_F32, DOP_REDUCE_MAX, 4096, 10000000, 1, false};
  ck_assert_uint_eq(route_for(maxima, limits_of(1, SIZE_MAX)).workspace_bytes, 16384);
  ck_assert_uint_eq(route_for(maxima, (dop_cpu_limits){.threads = 1, .workspace_bytes = SIZE_MAX})
                        .workspace_bytes,
                    0);
  dop_cpu_limits limits = limits_of(8, SIZE_MAX);
  ck_assert_int_eq(route_for(maxima, limits).kind, DOP_CPU_UNORDERED);
  limits.table_has_nan = true;
  ck_assert_int_eq(route_for(maxima, limits).kind, DOP_CPU_DIRECT);
}
END_TEST

START_TEST(an_index_that_ascends_is_sorted_only_for_a_wider_total) {
  dop_cpu_limits limits = limits_of(16, SIZE_MAX);
  limits.index_ascends = true;
  write_shape rows = {DOP_F32, DOP_REDUCE_ADD, 100000, 65536, 256, false};
  ck_assert_int_eq(route_for(rows, limits).kind, DOP_CPU_DIRECT);
  rows.dtype = DOP_BF16;
  ck_assert_int_eq(route_for(rows, limits).kind, DOP_CPU_SORTED);
}
END_TEST

/* What the router and the docs count on. */
START_TEST(any_smaller_batch_fits_the_workspace_of_a_larger_on_any_threads) {
  static const dop_dtype dtypes[] = {DOP_F16, DOP_F32, DOP_F64};
  static const dop_reduce reduces[] = {DOP_REDUCE_NONE, DOP_REDUCE_ADD, DOP_REDUCE_MAX,
                                       DOP_REDUCE_MEAN};
  draw d = {.state = settings.seed};
  for (int64_t number = 0; number < case_count(20000); number++) {
    write_shape shape = {.dtype = DRAW_FROM(&d, dtypes)};
    shape.reduce = DRAW_FROM(&d, reduces);
    shape.slots = draw_extent(&d, 1, 10000000);
    shape.entries = draw_extent(&d, 1, 10000000);
    shape.row = draw_extent(&d, 1, 2000);
    shape.by_element = one_in(&d, 3);
    const int32_t threads = (int32_t)draw_extent(&d, 1, 200);
    const dop_cpu_route planned = route_for(shape, limits_of(threads, SIZE_MAX));
    const int64_t indices = shape.entries * (shape.by_element ? shape.row : 1);
    ck_assert_msg(
        planned.workers <= threads && (int64_t)planned.workspace_bytes <= 48 * indices + (4 << 20),
        "case %d asks for too much", (int)number);
    if (one_in(&d, 2)) shape.entries = draw_extent(&d, 1, shape.entries);
    const dop_cpu_route run =
        route_for(shape, limits_of((int32_t)draw_extent(&d, 1, 200), planned.workspace_bytes));
    ck_assert_msg(run.workspace_bytes <= planned.workspace_bytes,
                  "case %d needs %zu bytes, over %zu", (int)number, run.workspace_bytes,
                  planned.workspace_bytes);
  }
}
END_TEST

void add_cpu_routes_tests(void) {
  add_test(each_call_takes_its_route);
  add_test(a_table_is_saved_only_in_place_and_merged_only_without_a_nan);
  add_test(an_index_that_ascends_is_sorted_only_for_a_wider_total);
  add_test(any_smaller_batch_fits_the_workspace_of_a_larger_on_any_threads);
}
