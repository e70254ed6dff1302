/* Contexts and plans: setters, kept errors, inference and reuse. */
#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "suites/suites.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"

static const char *const skipping_gather =
    "i32[3]={1,2,3} i64[2]={2,5} index_mode=skip fill=9 -> i32[2]={3,9}";

START_TEST(the_first_setter_error_is_kept_and_no_run_goes_without_the_value) {
  scene *s = open_scene(CPU, NULL, "gather", skipping_gather);
  dop_context *context = s->stage.context;
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  dop_context_set_float(context, "axis", 0.5);
  dop_context_set_string(context, "index_mode", "wrap");
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_TYPE, "axis");
  dop_context_set_string(context, "index_mode", "wrap");
  ASSERT_REFUSED(s, BY_PLAN, DOP_ERROR_VALUE, "wrap");
  dop_context_set_input(context, 0, NULL);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "NULL");
  dop_context_set_uint(context, "axis", UINT64_MAX);
  ASSERT_STATUS(dop_context_infer(context, &outputs, &count, &error), DOP_ERROR_VALUE);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "axis must be set again");
  dop_context_set_int(context, "axis", 0);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "index_mode must be set again");
  dop_context_set_string(context, "index_mode", "skip");
  dop_context_set_input(context, 0, NULL);
  ASSERT_STATUS(dop_context_run(context, s->rig.queue, &error), DOP_ERROR_ARGUMENT);
  ASSERT_STATUS(dop_context_run(context, s->rig.queue, &error), DOP_ERROR_ARGUMENT);
  ASSERT_MENTIONS("input 0 (x) is not set");
  const dop_tensor x = staged_tensor(&s->stage, 0);
  dop_context_set_input(context, 0, &x);
  ASSERT_RUNS(s, ONE_SHOT);
  /* Nor does a plan that the context has run already hide one. */
  dop_context_set_ints(context, "axis", &(int64_t){0}, 1);
  ASSERT_STATUS(dop_context_run(context, s->rig.queue, &error), DOP_ERROR_TYPE);
  close_scene(s);
}
END_TEST

START_TEST(what_the_op_does_not_have_blocks_the_context_until_a_reset) {
  scene *s = open_scene(CPU, NULL, "scatter", "i32[1]={5} i64[1] i32[1]={2} reduce=add -> @0={7}");
  dop_context *context = s->stage.context;
  const dop_tensor dest = staged_tensor(&s->stage, 0);
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  static const struct {
    dop_status status;
    const char *word;
  } refusals[] = {{DOP_ERROR_NOT_FOUND, "\"reduction\"; the nearest is \"reduce\""},
                  {DOP_ERROR_ARGUMENT, "name is NULL"},
                  {DOP_ERROR_ARGUMENT, "no input 3"},
                  {DOP_ERROR_ARGUMENT, "no output -1"}};
  for (int i = 0; i < 2 * LENGTH(refusals); i++) {
    const int which = i / 2;
    /* Every other time, it comes behind a refusal that is then mended. */
    if (i % 2) dop_context_set_string(context, "reduce", "plus");
    if (which < 2) dop_context_set_string(context, which ? NULL : "reduction", "add");
    if (which == 2) dop_context_set_input(context, 3, &dest);
    if (which == 3) dop_context_set_output(context, -1, &dest);
    if (i % 2) ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_VALUE, "plus");
    for (int turn = 0; turn < 4; turn++) {
      describe_call(&s->stage);
      ASSERT_REFUSED(s, (calling)(turn % 2), refusals[which].status, refusals[which].word);
    }
    ASSERT_STATUS(dop_context_infer(context, &outputs, &count, &error), refusals[which].status);
    ASSERT_MENTIONS("must be reset");
    dop_context_reset(context);
    describe_call(&s->stage);
  }
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

START_TEST(each_refused_operand_blocks_the_context_until_it_is_set) {
  scene *s = open_scene(CPU, NULL, "stack", "u8[]={1} u8[]={2} u8[]={3} -> u8[3]={1,2,3}");
  dop_context *context = s->stage.context;
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  dop_context_reset(context);
  for (int i = 0; i < 4; i++) set_operand(&s->stage, i, NULL);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "tensors[0] is NULL");
  for (int i = 0; i < 4; i++) {
    ASSERT_REFUSED(s, BY_PLAN, DOP_ERROR_ARGUMENT, "is not set");
    ASSERT_STATUS(dop_context_infer(context, &outputs, &count, &error), DOP_ERROR_ARGUMENT);
    const dop_tensor tensor = staged_tensor(&s->stage, i);
    set_operand(&s->stage, i, &tensor);
  }
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

START_TEST(a_reset_gives_back_large_memory_and_keeps_small) {
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  const dop_tensor piece = {.device = CPU, .rank = 1, .dtype = DOP_F32, .shape = &(int64_t){4}};
  dop_context *context;
  dop_error error;
  ASSERT_OK(dop_context_create(engine, "stack", &context, &error));
  const int64_t idle_bytes = memory.host_bytes;
  static const int32_t counts[] = {500, 500, 200000};
  for (int turn = 0; turn < LENGTH(counts); turn++) {
    const int64_t requests = memory.requests;
    const dop_tensor *outputs;
    int32_t count;
    dop_plan *plan;
    for (int32_t i = 0; i < counts[turn]; i++) dop_context_set_input(context, i, &piece);
    ASSERT_OK(dop_context_infer(context, &outputs, &count, &error));
    ck_assert_int_eq(outputs[0].shape[0], counts[turn]);
    ASSERT_OK(dop_context_prepare(context, &plan, &error));
    dop_plan_destroy(plan);
    dop_context_reset(context);
    dop_engine_clear_caches(engine);
    if (turn == 1) ck_assert_int_eq(memory.requests, requests);
  }
  ck_assert_int_eq(memory.host_bytes, idle_bytes);
  dop_context_destroy(context);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(values_serve_where_they_fit) {
  scene *close = open_scene(CPU, NULL, "scalar_bool",
                            "i32[2]={3,4} op=close scalar=true eps=2 -> bool[2]={1,0}");
  scene *add = open_guest_scene(close, "scatter_add",
                                "i32[1]={5} i64[1] i32[1]={2} include_self=0 -> @0={2}");
  ASSERT_RUNS(close, ONE_SHOT);
  dop_context_set_uint(close->stage.context, "scalar", 1);
  ASSERT_RUNS(close, ONE_SHOT);
  dop_context_set_int(add->stage.context, "relaxed", 2);
  ASSERT_REFUSED(add, ONE_SHOT, DOP_ERROR_VALUE, "relaxed");
  dop_context_set_float(add->stage.context, "relaxed", 1);
  ASSERT_REFUSED(add, ONE_SHOT, DOP_ERROR_TYPE, "relaxed");
  dop_context_set_int(add->stage.context, "relaxed", 1);
  ASSERT_RUNS(add, ONE_SHOT);
  close_scene(add);
  close_scene(close);
}
END_TEST

START_TEST(reset_forgets_everything) {
  scene *s = open_scene(CPU, NULL, "gather", skipping_gather);
  dop_context_set_int(s->stage.context, "nonsense", 1);
  dop_context_reset(s->stage.context);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "input 0");
  const dop_tensor tensors[] = {staged_tensor(&s->stage, 0), staged_tensor(&s->stage, 1),
                                staged_tensor(&s->stage, 2)};
  set_operand(&s->stage, 1, &tensors[1]);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "input 0");
  set_operand(&s->stage, 0, &tensors[0]);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "output 0");
  set_operand(&s->stage, 2, &tensors[2]);
  note_bad_index(&s->call, 1, 1, 5, 0, 3);
  reload(&s->stage, &s->call);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

START_TEST(success_leaves_the_error_alone) {
  scene *s = open_scene(CPU, NULL, "gather", skipping_gather);
  dop_error error = {.status = DOP_ERROR_FORMAT, .message = "old"};
  for (calling way = ONE_SHOT; way <= BY_PLAN; way++)
    ck_assert_int_eq(launch(&s->stage, way, &error), DOP_OK);
  ck_assert_int_eq(error.status, DOP_ERROR_FORMAT);
  ck_assert_str_eq(error.message, "old");
  close_scene(s);
}
END_TEST

START_TEST(inference_needs_no_data_and_no_gpu) {
  rig r = open_rig(CPU, NULL);
  dop_context *context;
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  int64_t shape[] = {INT64_C(1) << 40, 5};
  int64_t sizes[] = {2, 0, 3};
  ASSERT_OK(dop_context_create(r.engine, "split", &context, &error));
  dop_context_set_input(
      context, 0,
      &(dop_tensor){.device = {DOP_DEVICE_CUDA, 7}, .rank = 2, .dtype = DOP_BF16, .shape = shape});
  dop_context_set_ints(context, "sizes", sizes, LENGTH(sizes));
  dop_context_set_int(context, "axis", -1);
  /* The setters have made copies. */
  memset(shape, 0xff, sizeof shape);
  memset(sizes, 0xff, sizeof sizes);
  ASSERT_OK(dop_context_infer(context, &outputs, &count, &error));
  ck_assert_int_eq(count, 3);
  const dop_tensor *last = &outputs[2];
  ck_assert(last->shape[0] == INT64_C(1) << 40 && last->shape[1] == 3 && last->strides[0] == 3);
  ck_assert(last->dtype == DOP_BF16 && last->device.type == DOP_DEVICE_CUDA &&
            last->device.id == 7);
  dop_context_destroy(context);
  close_rig(&r);
}
END_TEST

START_TEST(a_plan_needs_no_data_or_outputs_and_outlives_changes) {
  scene *s = open_scene(device_of(_i), NULL, "gather", skipping_gather);
  dop_context *context = s->stage.context;
  dop_error error;
  dop_context_reset(context);
  apply_attributes(&s->call, context);
  for (int i = 0; i < s->call.input_count; i++) {
    dop_tensor bare = staged_tensor(&s->stage, i);
    bare.data = NULL;
    bare.byte_offset = 1;
    dop_context_set_input(context, i, &bare);
  }
  ASSERT_OK(prepare(&s->stage, &error));
  dop_context_set_int(context, "fill", 100);
  dop_context_reset(context);
  ASSERT_RUNS(s, BY_PLAN);
  close_scene(s);
}
END_TEST

/* Each differs from the one before in one thing, which a cached plan must not miss. */
START_TEST(a_changed_context_gets_a_new_plan) {
  static const char *const calls[] = {
      "f32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=0 fill=0.0 -> f32[2,2]",
      "f32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=0 fill=-0.0 -> f32[2,2]",
      "f32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=0 fill=-9223372036854775808 -> "
      "f32[2,2]",
      "f32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=0 fill=9223372036854775808 -> "
      "f32[2,2]",
      "f32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=1 fill=7 -> f32[2,2]",
      "i32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=skip axis=1 fill=7 -> i32[2,2]",
      "i32[2,2]={1,2,3,4} i64[2,2]={1,0,5,1} index_mode=clamp axis=1 fill=7 -> i32[2,2]",
      "i32[2,2]={1,2,3,4} i32[2,2]={1,0,5,1} index_mode=clamp axis=1 fill=7 -> i32[2,2]",
      "i32[2,2]/[1,2]={1,2,3,4} i32[2,2]={1,0,5,1} index_mode=clamp axis=1 fill=7 -> i32[2,2]",
      "i32[2,2]/[1,2]={1,2,3,4} i32[2,2]={1,0,5,1} index_mode=clamp axis=1 fill=7 -> "
      "i32[2,2]/[1,2]",
      "i32[2,3]/[1,2]={1,2,3,4} i32[2,2]={1,0,5,1} index_mode=clamp axis=1 fill=7 -> "
      "i32[2,2]/[1,2]"};
  rig r = open_rig(device_of(_i), NULL);
  dop_context *context;
  dop_error error;
  ASSERT_OK(dop_context_create(r.engine, "gather", &context, &error));
  for (int turn = 0; turn < 2 * LENGTH(calls); turn++) {
    call c = parse_call("gather", calls[turn % LENGTH(calls)]);
    gather_record.reference(&c);
    stage s = open_stage(&r, &c);
    unbind(&s);
    s.context = context;
    describe_call(&s);
    ck_assert_msg(launch_and_judge(&s, ONE_SHOT), "turn %d: %s", turn, s.complaint);
    s.context = NULL;
    close_stage(&s);
    free_call(&c);
  }
  const dop_cache_stats stats = cache_stats(r.engine, DOP_CACHE_PLANS);
  ck_assert(stats.misses == LENGTH(calls) && stats.hits == LENGTH(calls));
  dop_context_destroy(context);
  close_rig(&r);
}
END_TEST

/* A host may round upward, or flush subnormals as programs built with fast-math do. */
static bool ignores_the_float_mode(stage *s, draw *d) {
  dop_error error = {0};
  fenv_t usual;
  dop_queue_set_threads(s->rig->queue, &pthread_pool, (int32_t)draw_between(d, 1, 4));
  fegetenv(&usual);
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  enum { FLUSH_RESULTS_AND_OPERANDS = 0x8040 };
  _mm_setcsr(_mm_getcsr() | FLUSH_RESULTS_AND_OPERANDS);
#endif
  const dop_status status = launch(s, (calling)one_in(d, 2), &error);
  volatile float one = 1;
  volatile float sum = one + 0x1p-30F;
  fesetenv(&usual);
  return sum > 1 ? judge(s, status, &error) : complain(s, "the caller's rounding was not restored");
}

START_TEST(the_callers_float_mode_changes_nothing) {
  check_samples(_i, 8, 60000, ignores_the_float_mode);
}
END_TEST

void add_contexts_tests(void) {
  add_test(the_first_setter_error_is_kept_and_no_run_goes_without_the_value);
  add_test(what_the_op_does_not_have_blocks_the_context_until_a_reset);
  add_test(each_refused_operand_blocks_the_context_until_it_is_set);
  add_test(a_reset_gives_back_large_memory_and_keeps_small);
  add_test(values_serve_where_they_fit);
  add_test(reset_forgets_everything);
  add_test(success_leaves_the_error_alone);
  add_test(inference_needs_no_data_and_no_gpu);
  add_device_test(a_plan_needs_no_data_or_outputs_and_outlives_changes, ON_BOTH);
  add_device_test(a_changed_context_gets_a_new_plan, ON_BOTH);
  add_op_test(the_callers_float_mode_changes_nothing, ON_CPU);
}
