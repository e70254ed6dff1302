/* Samples in which one operand's offsets pass 2^31 or 2^32, through a huge first stride. */
#include <inttypes.h>

#include "suites/suites.h"
#include "support/internals.h"
#include "support/ledger.h"
#include "support/report.h"

enum { CASES_PER_KIND = 8, MOST_ELEMENTS = 100000 };

/* Its far_stride is 0 if no operand will do. */
static placement draw_far_placement(sample *what) {
  const int64_t most_bytes = INT64_C(1) << 34;
  draw *d = &what->draw;
  const int count = operand_count(&what->call);
  const int64_t first = draw_below(d, count);
  for (int i = 0; i < count; i++) {
    const int operand = (int)((first + i) % count);
    const array *a = &what->call.operands[operand];
    if (!can_go_far(a)) continue;
    const int64_t reach =
        smaller(INT64_C(1) << draw_between(d, 31, 32), most_bytes / (int64_t)width_of(a->dtype));
    const int64_t steps = a->shape.at[0] - 1;
    /* A multiple of 16 keeps the wide accesses in play. */
    const int64_t stride = ((reach + steps - 1) / steps + 15) / 16 * 16 + one_in(d, 4);
    return (placement){
        .far_stride = one_in(d, 4) ? -stride : stride, .far_operand = operand, .poison = 0xff};
  }
  return (placement){0};
}

static void conclude_or_skip(const report *tally, bool had_room) {
  if (had_room || tally->failures > 0) {
    conclude(tally);
  } else {
    skip_test("the device has no room for 17 GiB of addresses");
  }
}

START_TEST(far_offsets_match_the_reference) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  const int set_count = instruction_set_count(&r);
  report tally = {0};
  bool has_room = !is_cuda(&r) || rig_expanse(&r, (size_t)17 << 30);
  for (int64_t number = 0; has_room && number < case_count(CASES_PER_KIND * kind_count(op));
       number++) {
    if (!is_sample_selected("far", r.device, op, number)) continue;
    sample what =
        make_sample(op, number, (sample_options){MOST_ELEMENTS, .allows_bad_indices = true});
    const placement where = draw_far_placement(&what);
    const int set = (int)draw_below(&what.draw, set_count);
    if (where.far_stride != 0) {
      stage s = open_stage(&r, &what.call);
      has_room = place(&s, where);
      if (has_room) {
        begin_run(&what, &s, "operand %d has the first stride %" PRId64 ", %s", where.far_operand,
                  where.far_stride, instruction_set_name(set));
        set_instruction_set(r.queue, set);
        if (end_run(&tally, launch_and_judge(&s, (calling)(number % 2))))
          enter_paths("far", &what, &s);
      }
      close_stage(&s);
    }
    free_call(&what.call);
  }
  close_rig(&r);
  conclude_or_skip(&tally, has_room);
}
END_TEST

/* A table of ROWS elements at a far stride lies where one of over 2^32 dense elements would, if
 * the indices are multiplied by that stride. */
enum { ROWS = 65, SPACING = (1 << 26) + 1 };

static bool run_on_vast_table(report *tally, rig *r, sample *what) {
  call *c = &what->call;
  int64_t *index = (int64_t *)c->operands[1].span;
  const int64_t count = element_count(&c->operands[1]);
  for (int64_t i = 0; i < count; i++) index[i] = i % 3 ? draw_below(&what->draw, ROWS) : ROWS - 1;
  what->record->reference(c);
  for (int64_t i = 0; i < count; i++) index[i] *= SPACING;
  stage s = open_stage(r, c);
  const bool has_room = place(&s, (placement){.far_stride = SPACING});
  if (has_room) {
    dop_tensor table = staged_tensor(&s, 0);
    const int64_t extent = (ROWS - INT64_C(1)) * SPACING + 1;
    table.shape = &extent;
    set_operand(&s, 0, &table);
    if (c->in_place == 0) set_operand(&s, c->input_count, &table);
    begin_run(what, &s, "input 0 stretched to %" PRId64 " elements", extent);
    if (end_run(tally, launch_and_judge(&s, ONE_SHOT))) enter_paths("vast", what, &s);
  }
  close_stage(&s);
  return has_room;
}

START_TEST(tables_of_over_four_billion_rows) {
  static const char *const calls[][2] = {
      {"gather", "f16[65]={1,2,3,4,5,6,7} i64[3000] -> f16[3000]"},
      {"pull_rows", "u8[65]={1,2,3,4,5,6,7} i64[30,100] -> u8[30,100]"},
      {"gather_nd", "f16[65]={1,2,3,4,5,6,7} i64[3000,1] -> f16[3000]"},
      {"scatter", "u8[65] i64[3000] u8[3000]={1,2,3,4,5,6,7} -> @0"},
      {"scatter", "i8[65] i64[3000] i8[3000]={1,2,3,4,5,6,7} reduce=sub -> @0"},
      {"scatter_add", "f16[65] i64[30000] f16[30000]={0.1,-2.7,3,0.004,5.5} -> @0"},
      {"scatter_fill", "u8[65] i64[40] value=7 -> @0"},
      {"push_rows", "bf16[65] i64[300] bf16[300]={0.1,-2.7,3,0.004,5.5} reduce=mean -> @0"},
      {"scatter_nd",
       "f16[65] i64[3000,1] f16[3000]={0.1,-2.7,3,0.004,5.5} reduce=max include_self=false -> @0"},
      {"pool_rows", "f16[65]={1,2,3,4,5,6,7} i64[3000] i64[3]={0,5,3000} -> f16[2]"}};
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  bool has_room = true;
  for (int i = 0; i < LENGTH(calls) && has_room; i++) {
    sample what = parse_sample(calls[i][0], calls[i][1], i);
    has_room = run_on_vast_table(&tally, &r, &what);
    free_call(&what.call);
  }
  close_rig(&r);
  conclude_or_skip(&tally, has_room);
}
END_TEST

void add_far_tests(void) {
  add_op_test(far_offsets_match_the_reference, ON_BOTH);
  add_device_test(tables_of_over_four_billion_rows, ON_BOTH);
}
