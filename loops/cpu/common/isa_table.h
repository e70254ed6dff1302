/* Compiles every inner loop for one instruction set, as the table DOP_LOOPS. */
#ifndef DOP_LOOPS_CPU_COMMON_ISA_TABLE_H
#define DOP_LOOPS_CPU_COMMON_ISA_TABLE_H

#include "loops/cpu/copy/move_loops.h"
#include "loops/cpu/elementwise/predicate.h"
#include "loops/cpu/elementwise/where.h"
#include "loops/cpu/index/check_loops.h"
#include "loops/cpu/indexed/row_loops.h"
#include "loops/cpu/indexed/short_row_loops.h"
#include "loops/cpu/reduce/match_loops.h"
#include "loops/cpu/reduce/segment_loops.h"

#define BLOCK_LOOP(name, body, constant) \
  static bool name(const void *data, const dop_block *block) { return body(data, block, constant); }
#define ROW_LOOP(name, ...)                                                                \
  static void name(const dop_entries *entries, const dop_row_pair *pairs, int64_t count) { \
    take_rows(entries, pairs, count, (row_form){__VA_ARGS__});                             \
  }
#define SEGMENT_LOOP(name, type, fold, kind)                                                   \
  static bool name(const dop_terms *terms, const dop_segments *segments) {                     \
    totals kept[KEPT_TOTALS(kind)];                                                            \
    return reduce_segments(terms, segments, kept, (segment_form){type, fold, kind, 0, false}); \
  }

#define DEFINE_COPY(size, unused) BLOCK_LOOP(copy_##size, copy_runs, size)
#define DEFINE_ROWS(type, fold) ROW_LOOP(rows_##type##_##fold, FOLD, DOP_##type, DOP_FOLD_##fold)
#define DEFINE_SHORT_ROWS(type, fold)                                                             \
  static int64_t short_rows_##type##_##fold(const dop_entries *entries, const dop_block *strip) { \
    return fold_strip(entries, strip, (row_form){FOLD, DOP_##type, DOP_FOLD_##fold});             \
  }
#define DEFINE_SIFTED_ROWS(type, fold)                                                             \
  static void sifted_rows_##type##_##fold(const dop_entries *entries, const dop_sifted *sifted,    \
                                          int64_t values_step, bool far) {                         \
    fold_sifted(entries, sifted, values_step, far, (row_form){FOLD, DOP_##type, DOP_FOLD_##fold}); \
  }
#define DEFINE_SEGMENT(type, fold) \
  SEGMENT_LOOP(segment_##type##_##fold, DOP_##type, DOP_FOLD_##fold, PLAIN)
#define DEFINE_WEIGH(type, fold) SEGMENT_LOOP(weigh_##type, DOP_##type, DOP_FOLD_##fold, WEIGHTED)
#define DEFINE_MEAN(type, fold) SEGMENT_LOOP(mean_##type, DOP_##type, DOP_FOLD_##fold, MEAN)
#define DEFINE_MATCH(type, fold)                                                            \
  static void match_##type(const dop_strip *strip, const dop_term_list *list, char *kept) { \
    match_strip(strip, list, kept, DOP_##type);                                             \
  }
#define DEFINE_TEST(width, unused) BLOCK_LOOP(test_##width, test_block, width)
#define DEFINE_CHOOSE(width, unused) BLOCK_LOOP(choose_##width, choose_block, width)
#define DEFINE_TRANSPOSE(width, unused)                                                 \
  static void transpose_##width(char *const *to, const char *const *from, int64_t rows, \
                                int64_t columns, bool far) {                            \
    transpose(to, from, rows, columns, far, width);                                     \
  }

BLOCK_LOOP(check_i32, check_bounds, 4)
BLOCK_LOOP(check_i64, check_bounds, 8)
BLOCK_LOOP(copy_any, copy_runs, 0)
ROW_LOOP(read_rows, READ, DOP_U8, 0)
ROW_LOOP(write_rows, WRITE, DOP_U8, 0)
ROW_LOOP(fill_rows, FILL, DOP_U8, 0)
DOP_ALL_WIDTHS(DEFINE_COPY, ~)
DOP_ROW_FOLDS(DEFINE_ROWS)
DOP_COMMON_FOLDS(DEFINE_SHORT_ROWS)
DOP_COMMON_FOLDS(DEFINE_SIFTED_ROWS)
DOP_FOLDS(DEFINE_SEGMENT)
DOP_FLOAT_SUMS(DEFINE_WEIGH)
DOP_FLOAT_SUMS(DEFINE_MEAN)
DOP_FLOAT_SUMS(DEFINE_MATCH)
SEGMENT_LOOP(weigh_f32_heads, DOP_F32, DOP_FOLD_ADD, BY_HEAD)
SEGMENT_LOOP(weigh_f64_heads, DOP_F64, DOP_FOLD_ADD, BY_HEAD)
DOP_NUMERIC_WIDTHS(DEFINE_TRANSPOSE, ~)
DOP_NUMERIC_WIDTHS(DEFINE_TEST, ~)
DOP_ALL_WIDTHS(DEFINE_CHOOSE, ~)

#define LIST_COPY(size, unused) copy_##size,
#define LIST_ROWS(type, fold) [DOP_FOLD_##type##_##fold] = rows_##type##_##fold,
#define LIST_SHORT_ROWS(type, fold) [DOP_FOLD_##type##_##fold] = short_rows_##type##_##fold,
#define LIST_SIFTED_ROWS(type, fold) [DOP_FOLD_##type##_##fold] = sifted_rows_##type##_##fold,
#define LIST_SEGMENT(type, fold) segment_##type##_##fold,
#define LIST_WEIGH(type, fold) [DOP_FOLD_##type##_##fold] = weigh_##type,
#define LIST_MEAN(type, fold) [DOP_FOLD_##type##_##fold] = mean_##type,
#define LIST_MATCH(type, fold) [DOP_FOLD_##type##_##fold] = match_##type,
#define LIST_TRANSPOSE(width, unused) transpose_##width,
#define LIST_TEST(width, unused) test_##width,
#define LIST_CHOOSE(width, unused) choose_##width,

const dop_cpu_loops DOP_LOOPS = {
    .check = {check_i32, check_i64},
    .read_rows = read_rows,
    .write_rows = write_rows,
    .fill_rows = fill_rows,
    .fold_rows = {DOP_ROW_FOLDS(LIST_ROWS)},
    .fold_short_rows = {DOP_COMMON_FOLDS(LIST_SHORT_ROWS)},
    .fold_sifted_rows = {DOP_COMMON_FOLDS(LIST_SIFTED_ROWS)},
    .reduce_segments = {DOP_FOLDS(LIST_SEGMENT)},
    .weigh_segments = {DOP_FLOAT_SUMS(LIST_WEIGH)},
    .mean_segments = {DOP_FLOAT_SUMS(LIST_MEAN)},
    .match_strips = {DOP_FLOAT_SUMS(LIST_MATCH)},
    .weigh_heads = {weigh_f32_heads, weigh_f64_heads},
    .copy = {DOP_ALL_WIDTHS(LIST_COPY, ~) copy_any},
    .transpose = {DOP_NUMERIC_WIDTHS(LIST_TRANSPOSE, ~)},
    .stream_lines = stream_lines,
    .weave = weave_planes,
    .test = {DOP_NUMERIC_WIDTHS(LIST_TEST, ~)},
    .choose = {DOP_ALL_WIDTHS(LIST_CHOOSE, ~)},
};

#endif
