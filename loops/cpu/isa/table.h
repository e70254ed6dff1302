/* Compiles every inner loop for one instruction set, as the table DOP_LOOPS. */
#ifndef DOP_LOOPS_CPU_ISA_TABLE_H
#define DOP_LOOPS_CPU_ISA_TABLE_H

#include "loops/cpu/isa/bags.h"
#include "loops/cpu/isa/bounds.h"
#include "loops/cpu/isa/elementwise.h"
#include "loops/cpu/isa/entries.h"
#include "loops/cpu/isa/moves.h"

#define NARROW_WIDTHS(X) X(1) X(2) X(4) X(8)
#define WIDTHS(X) NARROW_WIDTHS(X) X(16)
#define SIZES(X) WIDTHS(X) X(0)
#define FLOAT_SUMS(X) X(F16, ADD) X(BF16, ADD) X(F32, ADD) X(F64, ADD)
/* Those whose total fits in the element. */
#define DIRECT_FOLDS(X)                                                                  \
  DOP_INTEGER_FOLDS_OF(X, U8)                                                            \
  DOP_INTEGER_FOLDS_OF(X, U16) DOP_INTEGER_FOLDS_OF(X, U32) DOP_INTEGER_FOLDS_OF(X, U64) \
      X(F16, MAX) X(BF16, MAX) DOP_FLOAT_FOLDS_OF(X, F32) DOP_FLOAT_FOLDS_OF(X, F64)
/* Those that need a total apart from it, or a count. */
#define TALLIED_FOLDS(X) FLOAT_SUMS(X) X(F16, MUL) X(F16, DIV) X(BF16, MUL) X(BF16, DIV)

#define BLOCK_LOOP(name, body, constant) \
  static bool name(const void *data, const dop_block *block) { return body(data, block, constant); }
#define ENTRY_LOOP(name, ...) BLOCK_LOOP(name, walk_entries, ((entry_form){__VA_ARGS__}))
#define BAG_LOOP(name, ...)                                      \
  static bool name(const dop_terms *terms, const dop_bag *bag) { \
    return fold_bag(terms, bag, (bag_form){__VA_ARGS__});        \
  }

#define DEFINE_MOVES(size)                             \
  ENTRY_LOOP(read_##size##_i32, READ, size, 4, 0, 0)   \
  ENTRY_LOOP(read_##size##_i64, READ, size, 8, 0, 0)   \
  ENTRY_LOOP(write_##size##_i32, WRITE, size, 4, 0, 0) \
  ENTRY_LOOP(write_##size##_i64, WRITE, size, 8, 0, 0) \
  BLOCK_LOOP(copy_##size, copy_runs, size)
#define DEFINE_FOLDS(type, fold)                                                     \
  ENTRY_LOOP(fold_##type##_##fold##_i32, FOLD, dop_width(DOP_##type), 4, DOP_##type, \
             DOP_FOLD_##fold)                                                        \
  ENTRY_LOOP(fold_##type##_##fold##_i64, FOLD, dop_width(DOP_##type), 8, DOP_##type, \
             DOP_FOLD_##fold)                                                        \
  ENTRY_LOOP(fold_##type##_##fold##_rows, FOLD, 0, 0, DOP_##type, DOP_FOLD_##fold)
#define DEFINE_TALLY(type, fold) \
  ENTRY_LOOP(tally_##type##_##fold, TALLY, dop_width(DOP_##type), 0, DOP_##type, DOP_FOLD_##fold)
#define DEFINE_BAG(type, fold) BAG_LOOP(bag_##type##_##fold, DOP_##type, DOP_FOLD_##fold, false)
#define DEFINE_WEIGH(type, fold) BAG_LOOP(weigh_##type, DOP_##type, DOP_FOLD_##fold, true)
#define DEFINE_TEST(width) BLOCK_LOOP(test_##width, test_block, width)
#define DEFINE_CHOOSE(width) BLOCK_LOOP(choose_##width, choose_block, width)
#define DEFINE_TRANSPOSE(width)                                                         \
  static void transpose_##width(char *const *to, const char *const *from, int64_t rows, \
                                int64_t columns) {                                      \
    transpose(to, from, rows, columns, width);                                          \
  }

BLOCK_LOOP(check_i32, check_bounds, 4)
BLOCK_LOOP(check_i64, check_bounds, 8)
ENTRY_LOOP(fill_rows, FILL, 0, 0, 0, 0)
SIZES(DEFINE_MOVES)
DIRECT_FOLDS(DEFINE_FOLDS)
TALLIED_FOLDS(DEFINE_TALLY)
DOP_FOLDS(DEFINE_BAG)
FLOAT_SUMS(DEFINE_WEIGH)
NARROW_WIDTHS(DEFINE_TRANSPOSE)
NARROW_WIDTHS(DEFINE_TEST)
WIDTHS(DEFINE_CHOOSE)

#define LIST_READ(size) {read_##size##_i32, read_##size##_i64},
#define LIST_WRITE(size) {write_##size##_i32, write_##size##_i64},
#define LIST_COPY(size) copy_##size,
#define LIST_ELEMENTS(type, fold) \
  [DOP_FOLD_##type##_##fold] = {fold_##type##_##fold##_i32, fold_##type##_##fold##_i64},
#define LIST_ROWS(type, fold) [DOP_FOLD_##type##_##fold] = fold_##type##_##fold##_rows,
#define LIST_TALLY(type, fold) [DOP_FOLD_##type##_##fold] = tally_##type##_##fold,
#define LIST_BAG(type, fold) bag_##type##_##fold,
#define LIST_WEIGH(type, fold) [DOP_FOLD_##type##_##fold] = weigh_##type,
#define LIST_TRANSPOSE(width) transpose_##width,
#define LIST_TEST(width) test_##width,
#define LIST_CHOOSE(width) choose_##width,

const dop_cpu_loops DOP_LOOPS = {
    .check = {check_i32, check_i64},
    .read = {SIZES(LIST_READ)},
    .write = {SIZES(LIST_WRITE)},
    .fill_rows = fill_rows,
    .fold_elements = {DIRECT_FOLDS(LIST_ELEMENTS)},
    .fold_rows = {DIRECT_FOLDS(LIST_ROWS)},
    .tally = {TALLIED_FOLDS(LIST_TALLY)},
    .assign_bag = assign_bag,
    .fold_bag = {DOP_FOLDS(LIST_BAG)},
    .weigh_bag = {FLOAT_SUMS(LIST_WEIGH)},
    .copy = {SIZES(LIST_COPY)},
    .transpose = {NARROW_WIDTHS(LIST_TRANSPOSE)},
    .stream_lines = stream_lines,
    .weave = weave_planes,
    .test = {NARROW_WIDTHS(LIST_TEST)},
    .choose = {WIDTHS(LIST_CHOOSE)},
};

#endif
