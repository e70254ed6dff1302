/* Each record's examples and refusals, and that no op lacks a record. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"

START_TEST(every_op_has_a_record) {
  rig r = open_rig(CPU, NULL);
  int count = 0;
  for (const dop_schema *schema; (schema = dop_engine_op_at(r.engine, count)); count++) {
    ck_assert_msg(find_record(schema->name), "%s has no file in tests/ops", schema->name);
  }
  ck_assert_int_eq(count, record_count);
  close_rig(&r);
}
END_TEST

START_TEST(the_reference_gives_the_examples) {
  const record *r = record_of(_i);
  ck_assert_ptr_nonnull(r->examples[0]);
  for (const char *const *example = r->examples; *example; example++) {
    call known = parse_call(r->op, *example);
    call computed = parse_call(r->op, *example);
    for (int i = 0; i < known.output_count; i++) {
      const array *out = output_of(&computed, i);
      memset(out->result, 0x55, (size_t)element_count(out) * width_of(out->dtype));
    }
    r->reference(&computed);
    ck_assert_msg(computed.error.status == DOP_OK, "a bad index in %s", *example);
    for (int i = 0; i < known.output_count; i++) {
      const array *out = output_of(&known, i);
      const size_t bytes = (size_t)element_count(out) * width_of(out->dtype);
      ck_assert_msg(memcmp(out->result, output_of(&computed, i)->result, bytes) == 0,
                    "it differs on %s", *example);
    }
    free_call(&known);
    free_call(&computed);
  }
}
END_TEST

START_TEST(the_library_gives_the_examples) {
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  const record *op = record_of(_i);
  dop_engine_set_threads(r.engine, 8);
  for (int i = 0; op->examples[i]; i++) {
    sample example = parse_sample(op->op, op->examples[i], i);
    check_both_ways(&tally, &r, &example);
    for (int k = 0; k < operand_count(&example.call); k++) {
      example.call.operands[k].shift = alignment_of(example.call.operands[k].dtype);
    }
    check_both_ways(&tally, &r, &example);
    free_call(&example.call);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

START_TEST(bad_calls_are_refused) {
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  const record *op = record_of(_i);
  for (int i = 0; op->refusals[i].call; i++) {
    sample bad = parse_sample(op->op, op->refusals[i].call, i);
    for (calling way = ONE_SHOT; way <= BY_PLAN; way++) {
      stage s = open_stage(&r, &bad.call);
      begin_run(&bad, &s, "%s", calling_name(way));
      end_run(&tally, is_refused(&s, way, op->refusals[i].status, op->refusals[i].word));
      close_stage(&s);
    }
    free_call(&bad.call);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

void add_records_tests(void) {
  add_test(every_op_has_a_record);
  add_op_test(the_reference_gives_the_examples, ON_CPU);
  add_op_test(the_library_gives_the_examples, ON_BOTH);
  add_op_test(bad_calls_are_refused, ON_BOTH);
}
