/* Kinds of input that have broken other libraries, on every op that they reach. The single calls
 * of that sort are in tests/ops, and in far.c, misuse.c and graphs.c. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"

START_TEST(counts_of_65537_are_right_to_the_last_element) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  ck_assert_msg(op->oversized && op->oversized[0].call, "%s has no oversized call", op->op);
  for (int i = 0; op->oversized[i].call; i++) {
    sample what = parse_sample(op->op, op->oversized[i].call, i);
    fill_plainly(&what.draw, &what.call, op->oversized[i].index_limit);
    op->reference(&what.call);
    check_both_ways(&tally, &r, &what);
    free_call(&what.call);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

START_TEST(thousands_of_pieces_go_there_and_back) {
  static const char *const ops[] = {"stack", "concat", "unstack", "split"};
  static const int counts[] = {5000, 65537};
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  for (int turn = 0; turn < LENGTH(ops) * LENGTH(counts); turn++) {
    const int count = counts[turn / LENGTH(ops)];
    const char *op = ops[turn % LENGTH(ops)];
    const bool joins = turn % LENGTH(ops) < 2;
    const array whole = dense_array(DOP_I32, turn % 2 ? EXTENTS(count) : EXTENTS(count, 1));
    sample what = {find_record(op), "one element each", turn, new_call(op), {0}};
    call *c = &what.call;
    int64_t *sizes = allocate_zeroed(count, sizeof *sizes);
    unsigned char *cut = joins ? NULL : add_input(c, whole)->span;
    for (int i = 0; i < count; i++) {
      const array piece = dense_array(DOP_I32, EXTENTS(1));
      store_bits(DOP_I32, joins ? add_input(c, piece)->span : add_output(c, piece)->result, i);
      sizes[i] = 1;
    }
    unsigned char *values = joins ? add_output(c, whole)->result : cut;
    for (int i = 0; i < count; i++) store_bits(DOP_I32, values + 4 * i, i);
    if (strcmp(op, "split") == 0) set_list(c, "sizes", sizes, count);
    check_both_ways(&tally, &r, &what);
    free(sizes);
    free_call(c);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

/* Each is a scatter into slot 1, with its known result, that the test rewrites for other ops and
 * for wide rows. */
static const char *const chains[] = {
    "f32[2] i64[3]={1} f32[3]={5,6,7} reduce=none -> @0={0,7}",
    "f32[2] i64[3]={1} f32[3]={16777216,1,-16777216} reduce=add -> @0={0,0}",
    "f32[2] i64[30000]={1} f32[30000]={16777216,1,-16777216} reduce=add -> @0={0,0}",
    "f64[2] i64[3]={1} f64[3]={0x1p53,1,-0x1p53} reduce=add -> @0={0,0}",
    "bf16[2] i64[300]={1} bf16[300]={1} reduce=add -> @0={0,300}",
    "f16[2] i64[4096]={1} f16[4096]={1} reduce=add -> @0={0,4096}",
    "i32[2] i64[20000]={1} i32[20000]={1} reduce=add -> @0={0,20000}",
    "bf16[2] i64[600]={1} bf16[600]={1,0} reduce=mean include_self=false -> @0={0,0.5}",
    "f32[2] i64[2]={1} f32[2]={-7,-2} reduce=max include_self=false -> @0={0,-2}",
    "i8[2] i64[2]={1} i8[2]={7,2} reduce=min include_self=false -> @0={0,2}",
    "f32[2] i64[3]={1} f32[3]={#ffc12345,1,2} reduce=max include_self=false -> @0={0,#7fc00000}",
    "f32[2] i64[3]={1} f32[3]={1,#7f800001,2} reduce=max include_self=false -> @0={0,#7fc00000}",
    "f32[2] i64[3]={1} f32[3]={2,1,#ffffffff} reduce=max include_self=false -> @0={0,#7fc00000}",
    "f16[2] i64[3]={1} f16[3]={2,#fd55,1} reduce=min include_self=false -> @0={0,#7e00}",
    "bf16[2] i64[2]={1} bf16[2]={inf,-inf} reduce=add -> @0={0,#7fc0}",
};

static void widen(unsigned char *rows, const unsigned char *column, const array *of,
                  int64_t length) {
  const size_t width = width_of(of->dtype);
  for (int64_t i = 0; i < element_count(of) * length; i++)
    memcpy(rows + i * width, column + i / length * width, width);
}

static void add_widened(call *c, const array *column, int64_t length) {
  const array *rows =
      add_input(c, dense_array(column->dtype, EXTENTS(column->shape.at[0], length)));
  widen(rows->span, column->span, column, length);
}

/* The same terms as the second of two bags. */
static void add_bag_operands(call *c, const call *chain, int64_t length) {
  const int64_t count = element_count(&chain->operands[2]);
  add_widened(c, &chain->operands[2], length);
  int64_t *index = (int64_t *)add_input(c, chain->operands[1])->span;
  for (int64_t i = 0; i < count; i++) index[i] = i;
  ((int64_t *)add_input(c, parse_array("i64[3]"))->span)[2] = count;
  add_output(c, dense_array(chain->operands[0].dtype, EXTENTS(2, length)));
}

static call rewrite_chain(const char *op, const call *chain, int64_t length) {
  call c = new_call(op);
  const array *index = &chain->operands[1];
  if (strcmp(op, "scatter_add") != 0) set_word(&c, "reduce", reduction_names[reduction_of(chain)]);
  if (strcmp(op, "pool_rows") == 0) {
    add_bag_operands(&c, chain, length);
  } else {
    set_flag(&c, "include_self", get_int(chain, "include_self", true));
    add_widened(&c, &chain->operands[0], length);
    if (strcmp(op, "push_rows") == 0) {
      widen(add_input(&c, *index)->span, index->span, index, 1);
    } else {
      add_widened(&c, index, strcmp(op, "scatter_nd") == 0 ? 1 : length);
    }
    add_widened(&c, &chain->operands[2], length);
    add_output_in_place(&c, 0);
  }
  widen(output_of(&c, 0)->result, output_of(chain, 0)->result, output_of(chain, 0), length);
  return c;
}

START_TEST(chains_into_one_slot_keep_their_order) {
  static const char *const ops[] = {"scatter", "scatter_add", "push_rows", "scatter_nd",
                                    "pool_rows"};
  static const int64_t lengths[] = {1, 9, 64, 4099};
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  dop_engine_set_threads(r.engine, 8);
  for (int i = 0; i < LENGTH(chains); i++) {
    call chain = parse_call("scatter", chains[i]);
    for (int turn = 0; turn < LENGTH(ops) * LENGTH(lengths); turn++) {
      const char *op = ops[turn % LENGTH(ops)];
      const int64_t length = lengths[turn / LENGTH(ops)];
      if (strcmp(op, "scatter_add") == 0 && reduction_of(&chain) != ADD) continue;
      if (strcmp(op, "pool_rows") == 0 && reduction_of(&chain) == ASSIGN) continue;
      if (length * element_count(&chain.operands[1]) > 300000) continue;
      sample what = {find_record(op), chains[i], i, rewrite_chain(op, &chain, length), {0}};
      check_both_ways(&tally, &r, &what);
      free_call(&what.call);
    }
    free_call(&chain);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

static bool takes_an_index(const dop_engine *engine, const char *op) {
  const dop_schema *schema = NULL;
  dop_error error;
  uint32_t flags = 0;
  ASSERT_OK(dop_engine_find_op(engine, op, &schema, &error));
  for (int i = 0; i < schema->input_count; i++) flags |= schema->inputs[i].flags;
  return (flags & DOP_OPERAND_INDICES) != 0;
}

START_TEST(bad_indices_are_named_even_where_nothing_moves) {
  const record *op = record_of(_i);
  const bad_index_call *bad = op->bad_indices;
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  ck_assert_msg(takes_an_index(r.engine, op->op) == (bad != NULL),
                "%s must have bad_indices if and only if it takes an index", op->op);
  for (int i = 0; bad && bad[i].call; i++) {
    sample what = parse_sample(op->op, bad[i].call, i);
    op->reference(&what.call);
    ck_assert_msg(memcmp(&what.call.error, &bad[i].error, offsetof(dop_error, message)) == 0,
                  "the reference differs on %s", bad[i].call);
    check_both_ways(&tally, &r, &what);
    free_call(&what.call);
  }
  close_rig(&r);
  if (bad) conclude(&tally);
}
END_TEST

/* The bytes of so many rows overflow, which UBSan would report. */
START_TEST(a_bag_may_name_more_bytes_than_there_are) {
  const int64_t count = INT64_C(1) << 58;
  const int64_t offsets[] = {0, count};
  const int64_t bad_row = 1;
  const int64_t row[] = {1, 1 << 22};
  char *memory = allocate_zeroed(2, (size_t)row[1]);
  const dop_tensor operands[] = {{memory, CPU, 2, DOP_U8, row, NULL, 0},
                                 {(void *)&bad_row, CPU, 1, DOP_I64, &count, &(int64_t){0}, 0},
                                 {(void *)offsets, CPU, 1, DOP_I64, &(int64_t){2}, NULL, 0},
                                 {memory + row[1], CPU, 2, DOP_U8, row, NULL, 0}};
  rig r = open_rig(CPU, NULL);
  dop_context *context = NULL;
  dop_error error;
  ASSERT_OK(dop_context_create(r.engine, "pool_rows", &context, &error));
  for (int i = 0; i < 3; i++) dop_context_set_input(context, i, &operands[i]);
  dop_context_set_output(context, 0, &operands[3]);
  ck_assert_int_eq(dop_context_run(context, r.queue, &error), DOP_ERROR_INDEX);
  ck_assert(error.position == 0 && error.value == bad_row);
  dop_context_destroy(context);
  close_rig(&r);
  free(memory);
}
END_TEST

void add_breaking_tests(void) {
  add_op_test(counts_of_65537_are_right_to_the_last_element, ON_BOTH);
  add_device_test(thousands_of_pieces_go_there_and_back, ON_BOTH);
  add_device_test(chains_into_one_slot_keep_their_order, ON_BOTH);
  add_op_test(bad_indices_are_named_even_where_nothing_moves, ON_BOTH);
  add_test(a_bag_may_name_more_bytes_than_there_are);
}
