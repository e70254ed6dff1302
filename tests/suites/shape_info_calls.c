/* Running ops from buffers and their shapeInfo, and pulling rows into an output's own TADs. */
#include <declops/shape_info.h>
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"

typedef int64_t shape_info[DOP_SHAPE_INFO_MAX_WORDS];

static void write_info(const array *a, int64_t *words) {
  const dop_tensor tensor = tensor_of(a);
  dop_error error;
  ASSERT_OK(
      dop_shape_info_write(&tensor, DOP_ORDER_AUTO, words, DOP_SHAPE_INFO_MAX_WORDS, NULL, &error));
}

static bool accessors_describe(const int64_t *info, const array *a) {
  bool right = dop_shape_info_rank(info) == a->shape.rank &&
               dop_shape_info_dtype(info) == a->dtype &&
               dop_shape_info_length(info) == element_count(a) &&
               memcmp(dop_shape_info_shape(info), a->shape.at, a->shape.rank * sizeof *info) == 0;
  for (int64_t i = 0; right && i < smaller(element_count(a), 100); i++) {
    right = dop_shape_info_offset(info, i) * (int64_t)width_of(a->dtype) ==
            (int64_t)byte_of(a, i) - (int64_t)byte_of(a, 0);
  }
  return right;
}

static bool runs_in_one_call(stage *s, draw *d) {
  (void)d;
  const call *c = s->call;
  shape_info *infos = allocate_zeroed(operand_count(c) + c->output_count, sizeof *infos);
  shape_info *inferred = infos + operand_count(c);
  dop_array *arrays = allocate_zeroed(operand_count(c), sizeof *arrays);
  dop_attribute attributes[MAX_ATTRIBUTES];
  bool right = true;
  for (int i = 0; i < operand_count(c); i++) {
    write_info(&c->operands[i], infos[i]);
    arrays[i] = (dop_array){s->data[i], infos[i]};
    right = right && (accessors_describe(infos[i], &c->operands[i]) ||
                      complain(s, "operand %d is misread", i));
  }
  for (int i = 0; i < c->attribute_count; i++) {
    attributes[i] = (dop_attribute){c->attributes[i].name, c->attributes[i].value};
    attributes[i].value.string = c->attributes[i].word;
  }
  const dop_call whole = {sizeof whole,
                          c->op,
                          arrays,
                          arrays + c->input_count,
                          attributes,
                          c->input_count,
                          c->output_count,
                          c->attribute_count,
                          0};
  dop_error error = {0};
  int32_t count = -1;
  dop_engine_infer(s->rig->engine, &whole, inferred, c->output_count, &count, &error);
  right =
      right && (count == c->output_count || complain(s, "%d outputs: %s", count, error.message));
  for (int i = 0; right && i < count; i++) {
    const array dense = dense_array(output_of(c, i)->dtype, output_of(c, i)->shape);
    right =
        accessors_describe(inferred[i], &dense) || complain(s, "output %d is inferred wrongly", i);
  }
  right = right && judge(s, dop_engine_run(s->rig->engine, s->rig->queue, &whole, &error), &error);
  free(arrays);
  free(infos);
  return right;
}

START_TEST(every_op_runs_and_infers_in_one_call) { check_samples(_i, 2, 2000, runs_in_one_call); }
END_TEST

START_TEST(a_malformed_buffer_is_refused_until_it_is_set_again) {
  scene *s = open_scene(CPU, NULL, "copy", "f32[]={7} -> f32[]={7}");
  dop_context *context = s->stage.context;
  const int64_t short_form[] = {0, 8192, 1, 99};
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  dop_context_set_input_buffer(context, 0, s->stage.data[0], CPU, &(int64_t){33});
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_FORMAT, "input 0: shapeInfo has rank 33");
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "is not set");
  dop_context_set_input_buffer(context, 0, s->stage.data[0], CPU, short_form);
  dop_context_set_output_buffer(context, 0, s->stage.data[1], CPU, NULL);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "output 0: shape_info is NULL");
  dop_context_set_output_buffer(context, 0, s->stage.data[1], CPU,
                                (int64_t[]){0, 8192 | DOP_SHAPE_INFO_BYTE_STRIDES, 1, 99});
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_FORMAT, "unknown flags");
  dop_context_set_output_buffer(context, 0, s->stage.data[1], CPU, short_form);
  ASSERT_RUNS(s, ONE_SHOT);

  ck_assert_ptr_null(dop_context_inferred_shape_info(context, 0));
  ASSERT_OK(dop_context_infer(context, &outputs, &count, &error));
  const int64_t long_form[] = {0, 0, 1, 8192, 1, 99};
  ck_assert_mem_eq(dop_context_inferred_shape_info(context, 0), long_form, sizeof long_form);
  ck_assert_ptr_null(dop_context_inferred_shape_info(context, 1));
  ck_assert(accessors_describe(short_form, &s->call.operands[0]));
  ck_assert_int_eq(dop_shape_info_length((int64_t[]){0, 8192 | DOP_SHAPE_INFO_EMPTY, 1, 99}), 0);

  dop_call whole = {sizeof whole, "copy", .input_count = 1};
  ASSERT_STATUS(dop_engine_run(s->rig.engine, s->rig.queue, &whole, &error), DOP_ERROR_ARGUMENT);
  ASSERT_MENTIONS("inputs are NULL");
  whole.inputs = &(dop_array){NULL, short_form};
  ASSERT_OK(dop_engine_infer(s->rig.engine, &whole, NULL, 0, &count, &error));
  ck_assert_int_eq(count, 1);
  close_scene(s);
}
END_TEST

START_TEST(a_tensor_and_its_shape_info_share_their_packs) {
  scene *s = open_scene(CPU, NULL, "unstack", "f32[1,3]={1,2,3} -> f32[3]={1,2,3}");
  const int64_t hinted[] = {2, 1, 3, 3, 1, 8192 | 1 << 25, 0, 99};
  const dop_tad_pack *pack;
  dop_error error;
  ASSERT_RUNS(s, ONE_SHOT);
  ASSERT_OK(
      dop_tad_pack_acquire_for_shape_info(s->rig.engine, hinted, &(int64_t){-1}, 1, &pack, &error));
  const dop_cache_stats stats = cache_stats(s->rig.engine, DOP_CACHE_TAD_PACKS);
  ck_assert(stats.entries == 1 && stats.hits == 1 && pack->shape[0] == 3);
  dop_tad_pack_release(pack);
  close_scene(s);
}
END_TEST

START_TEST(rows_go_into_the_tads_of_the_output) {
  static const struct {
    const char *call;
    const char *inferred;
  } cases[] = {
      {"i32[2,3]={1,2,3,4,5,6} i64[3]={2,0,2} along=(0) out_along=(0) -> i32[2,3]={3,1,3,6,4,6}",
       "i32[2,3]"},
      {"i32[3,2]={1,2,3,4,5,6} i64[3]={2,0,2} out_along=(-2) -> i32[2,3]={5,1,5,6,2,6}",
       "i32[2,3]"},
      {"i32[2,2,2]={1,2,3,4,5,6,7,8} i64[1]={1} along=(0,2) out_along=(1) -> i32[1,4]={3,4,7,8}",
       "i32[1,4]"},
      {"i32[2,4]={1,2,3,4,5,6,7,8} i64[2]={1,0} out_along=(0,2) -> i32[2,2,2]={5,6,1,2,7,8,3,4}",
       "i32[1,2,4]"},
      {"i32[3,1]={1,2,3} i64[4]={2,0,1,9} index_mode=skip fill=7 out_along=(2) -> "
       "i32[2,2,1]/[1,2,9]={3,1,2,7}",
       "i32[1,4,1]"},
      {"i32[3]={1,2,3} i64[2,2]={2,0,1,1} out_along=() -> i32[4]={3,1,2,2}", "i32[2,2]"},
      {"i32[3,0] i64[2] out_along=(0) -> i32[0,2]", "i32[0,2]"},
  };
  for (int i = 0; i < LENGTH(cases); i++) {
    scene *s = open_scene(device_of(_i), NULL, "pull_rows", cases[i].call);
    const array right = parse_array(cases[i].inferred);
    const dop_tensor *outputs;
    int32_t count;
    dop_error error;
    ASSERT_OK(dop_context_infer(s->stage.context, &outputs, &count, &error));
    ck_assert_msg(accessors_describe(dop_context_inferred_shape_info(s->stage.context, 0), &right),
                  "case %d", i);
    ASSERT_RUNS(s, ONE_SHOT);
    close_scene(s);
  }
}
END_TEST

/* Cuts `count` into up to three extents, and appends them. */
static void append_factors(draw *d, extents *shape, int64_t count) {
  for (int cuts = (int)draw_below(d, 3); cuts > 0; cuts--) {
    int64_t factor = draw_between(d, 1, 6);
    while (count % factor != 0) factor--;
    shape->at[shape->rank++] = factor;
    count /= factor;
  }
  shape->at[shape->rank++] = count;
}

/* A pull with no out_along is the same pull into TADs that trail. This one has them cut up anew,
 * and shuffled among the other axes. */
START_TEST(any_output_with_tads_of_the_same_length_serves) {
  rig r = open_rig(device_of(_i), NULL);
  draw d = {.state = settings.seed};
  for (int64_t number = 0; number < case_count(300); number++) {
    const int64_t entries = 6 * draw_between(&d, 1, 20), length = 12 * draw_between(&d, 1, 4);
    extents table = EXTENTS(5), ids = {0}, walk = {0}, row = {0};
    append_factors(&d, &table, length);
    append_factors(&d, &ids, entries);
    append_factors(&d, &walk, entries);
    append_factors(&d, &row, length);
    call c = new_call("pull_rows");
    int16_t *x = (int16_t *)add_input(&c, dense_array(DOP_I16, table))->span;
    int32_t *index = (int32_t *)add_input(&c, dense_array(DOP_I32, ids))->span;
    for (int64_t i = 0; i < 5 * length; i++) x[i] = (int16_t)i;
    for (int64_t i = 0; i < entries; i++) index[i] = (int32_t)draw_below(&d, 5);

    /* `order` walks a dense [entries, length] array in the output's row-major order. */
    array order = {.dtype = DOP_U8};
    int64_t along[3];
    for (int w = 0, k = 0; w < walk.rank || k < row.rank; order.shape.rank++) {
      const int axis = order.shape.rank;
      const bool is_row = w == walk.rank || (k < row.rank && one_in(&d, 2));
      if (is_row) along[k] = axis;
      order.shape.at[axis] = is_row ? row.at[k++] : walk.at[w++];
      order.strides[axis] =
          is_row ? product(&row, k, row.rank) : product(&walk, w, walk.rank) * length;
    }
    set_list(&c, "out_along", along, row.rank);
    int16_t *out =
        (int16_t *)add_output(&c, draw_layout(&d, DOP_I16, order.shape, WRITABLE))->result;
    for (int64_t i = 0; i < entries * length; i++) {
      const int64_t at = (int64_t)byte_of(&order, i);
      out[i] = x[index[at / length] * length + at % length];
    }
    stage s = open_stage(&r, &c);
    ck_assert_msg(launch_and_judge(&s, (calling)(number % 2)), "case %d: %s", (int)number,
                  s.complaint);
    close_stage(&s);
    free_call(&c);
  }
  close_rig(&r);
}
END_TEST

void add_shape_info_calls_tests(void) {
  add_op_test(every_op_runs_and_infers_in_one_call, ON_BOTH);
  add_test(a_malformed_buffer_is_refused_until_it_is_set_again);
  add_test(a_tensor_and_its_shape_info_share_their_packs);
  add_device_test(rows_go_into_the_tads_of_the_output, ON_BOTH);
  add_device_test(any_output_with_tads_of_the_same_length_serves, ON_BOTH);
}
