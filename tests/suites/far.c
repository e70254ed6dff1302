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

START_TEST(far_offsets_match_the_reference) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  const int set_count = is_cuda(&r) ? 1 : instruction_set(r.queue) + 1;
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
        if (end_run(&tally, launch_and_judge(&s, (route)(number % 2))))
          enter_kernels("far", &what, &s);
      }
      close_stage(&s);
    }
    free_call(&what.call);
  }
  close_rig(&r);
  if (has_room || tally.failures > 0) {
    conclude(&tally);
  } else {
    skip_test("the device has no room for 17 GiB of addresses");
  }
}
END_TEST

void add_far_tests(void) { add_op_test(far_offsets_match_the_reference, ON_BOTH); }
