/* Faults that any op's caller can make: each spoils one thing in a good sample. */
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"

/* Runs with one operand replaced, which must be refused, and then puts the call back. */
static bool refuses_operand(stage *s, int operand, dop_tensor tensor, dop_status status,
                            const char *word) {
  set_operand(s, operand, &tensor);
  if (!is_refused(s, ONE_SHOT, status, word)) {
    char cause[sizeof s->complaint];
    memcpy(cause, s->complaint, sizeof cause);
    return complain(s, "with operand %d spoilt: %.1000s", operand, cause);
  }
  return bind_call(s, NULL) == DOP_OK;
}

static bool refuses_bad_addresses(stage *s, int operand) {
  const dop_tensor good = staged_tensor(s, operand);
  if (!good.data) return true;
  dop_tensor null = good;
  dop_tensor misaligned = good;
  null.data = NULL;
  /* In place, a shifted operand would overlap too, and either fault could be named. */
  if (is_cuda(s->rig) && s->call->in_place == NOT_IN_PLACE)
    misaligned.byte_offset = alignment_of(good.dtype) / 2;
  return refuses_operand(s, operand, null, DOP_ERROR_ARGUMENT, "NULL") &&
         (misaligned.byte_offset == 0 ||
          refuses_operand(s, operand, misaligned, DOP_ERROR_ARGUMENT, "aligned"));
}

static bool refuses_bad_descriptions(stage *s, int operand) {
  const dop_tensor good = staged_tensor(s, operand);
  dop_tensor spoilt[] = {good, good, good, good};
  spoilt[0].dtype = DOP_DTYPE(2, 24);
  spoilt[1].rank = DOP_MAX_RANK + 1;
  spoilt[2].rank = -1;
  spoilt[3].rank = 1;
  spoilt[3].shape = &(int64_t){-1};
  spoilt[3].strides = NULL;
  return refuses_operand(s, operand, spoilt[0], DOP_ERROR_TYPE, "dtype") &&
         refuses_operand(s, operand, spoilt[1], DOP_ERROR_SHAPE, "33") &&
         refuses_operand(s, operand, spoilt[2], DOP_ERROR_SHAPE, "-1") &&
         refuses_operand(s, operand, spoilt[3], DOP_ERROR_SHAPE, "negative");
}

static bool refuses_bad_outputs(stage *s, int operand) {
  const dop_tensor good = staged_tensor(s, operand);
  array layout = s->call->operands[operand];
  dop_tensor spoilt = good;
  spoilt.dtype = good.dtype == DOP_U8 ? DOP_I8 : DOP_U8;
  if (!refuses_operand(s, operand, spoilt, DOP_ERROR_TYPE, dop_dtype_name(spoilt.dtype)))
    return false;
  spoilt = good;
  spoilt.shape = layout.shape.at;
  spoilt.strides = layout.strides;
  for (int axis = 0; axis < good.rank; axis++) {
    layout = s->call->operands[operand];
    layout.strides[axis] = 0;
    if (good.data && good.shape[axis] > 1 &&
        !refuses_operand(s, operand, spoilt, DOP_ERROR_OVERLAP, "itself"))
      return false;
    layout.shape.at[axis]++;
    if (!refuses_operand(s, operand, spoilt, DOP_ERROR_SHAPE, "shape")) return false;
  }
  return true;
}

/* Starts the output on another operand's first element. */
static bool refuses_overlap(stage *s, int output, int other) {
  const call *c = s->call;
  dop_tensor moved = staged_tensor(s, output);
  const dop_tensor target = staged_tensor(s, other);
  if (other == output || !moved.data || !target.data ||
      (uintptr_t)target.data % alignment_of(moved.dtype))
    return true;
  const dop_schema *schema;
  dop_engine_find_op(s->rig->engine, c->op, &schema, NULL);
  const bool may_be_in_place =
      other < smaller(c->input_count, 32) && (schema->outputs[0].in_place_inputs >> other & 1);
  if (may_be_in_place) return true;
  moved.data = target.data;
  return refuses_operand(s, output, moved, DOP_ERROR_OVERLAP, "overlap");
}

static bool refuses_spoilt_operands(stage *s, draw *d) {
  const call *c = s->call;
  const int any = (int)draw_below(d, operand_count(c));
  const int output = c->input_count + (int)draw_below(d, c->output_count);
  if (!refuses_bad_addresses(s, any) || !refuses_bad_descriptions(s, any)) return false;
  if (c->output_count > 0 && !(refuses_bad_outputs(s, output) && refuses_overlap(s, output, any)))
    return false;
  return launch_and_judge(s, ONE_SHOT);
}

START_TEST(spoilt_operands_are_refused) { check_samples(_i, 4, 2000, refuses_spoilt_operands); }
END_TEST

static bool refuses_spoilt_runs(stage *s, draw *d) {
  dop_error error;
  if (prepare(s, &error) != DOP_OK) return complain(s, "%s", error.message);
  const stage good = *s;
  if (s->workspace_bytes > 0) {
    s->workspace_bytes--;
    if (!is_refused(s, BY_PLAN, DOP_ERROR_ARGUMENT, "workspace")) return false;
    *s = good;
    s->workspace += 16;
    if (!is_refused(s, BY_PLAN, DOP_ERROR_ARGUMENT, "aligned")) return false;
    *s = good;
  }
  const array *first = &s->call->operands[0];
  if (span_bytes(first) > 0 && s->workspace_bytes > first->shift) {
    s->workspace = s->spans[0] - first->shift;
    if (!is_refused(s, BY_PLAN, DOP_ERROR_OVERLAP, "workspace")) return false;
    *s = good;
  }
  const int inputs = s->call->input_count;
  for (int side = 0; side < 2; side++) {
    const dop_status status = dop_plan_run(
        s->plan, s->rig->queue, (const void *const *)s->data, inputs - side, s->data + inputs,
        s->call->output_count - !side, s->workspace, s->workspace_bytes, &error);
    if (status != DOP_ERROR_ARGUMENT)
      return complain(s, "too few operands gave %s", dop_status_name(status));
  }
  if (dop_plan_run(s->plan, s->rig->queue, NULL, inputs, s->data + inputs, s->call->output_count,
                   s->workspace, s->workspace_bytes, &error) != DOP_ERROR_ARGUMENT)
    return complain(s, "a NULL array of inputs was not refused as an argument");
  void **pointer = &s->data[draw_below(d, operand_count(s->call))];
  void *const kept = *pointer;
  *pointer = NULL;
  if (kept && !is_refused(s, BY_PLAN, DOP_ERROR_ARGUMENT, "NULL")) return false;
  *pointer = kept;
  return launch_and_judge(s, BY_PLAN);
}

START_TEST(spoilt_runs_of_a_plan_are_refused) { check_samples(_i, 2, 20000, refuses_spoilt_runs); }
END_TEST

START_TEST(views_of_no_real_memory_are_refused) {
  scene *s = open_scene(device_of(_i), NULL, "copy", "u8[2] -> u8[2]");
  dop_tensor x = staged_tensor(&s->stage, 0);
  x.strides = &(int64_t){-(INT64_C(1) << 60)};
  ASSERT_STAGE(&s->stage, refuses_operand(&s->stage, 0, x, DOP_ERROR_ARGUMENT, "end of memory"));
  x.shape = NULL;
  ASSERT_STAGE(&s->stage, refuses_operand(&s->stage, 0, x, DOP_ERROR_ARGUMENT, "no shape"));
  close_scene(s);
}
END_TEST

static void set_bare_input(dop_context *context, int position, const char *text) {
  const array layout = parse_array(text);
  const dop_tensor tensor = tensor_of(&layout);
  dop_context_set_input(context, position, &tensor);
}

START_TEST(absurd_sizes_are_refused_before_any_large_allocation) {
  /* Each operand is given strides, since its dense ones may overflow. */
#define HUGE "4611686018427387904"
#define ROOT "4294967296"
  static const struct {
    const char *op;
    const char *attributes;
    const char *inputs[3];
  } absurd[] = {
      {"copy", "", {"u8[" ROOT "," ROOT "]/[0,0]"}},
      {"copy", "", {"f64[" HUGE "]/[1]"}},
      {"copy", "", {"u8[3]/[" HUGE "]"}},
      {"copy", "", {"u8[2]/[-9223372036854775808]"}},
      {"copy", "", {"u8[2,2,2]/[" HUGE "," HUGE "," HUGE "]"}},
      {"pull_rows", "", {"u8[1," ROOT "]/[0,0]", "i32[" ROOT "]/[0]"}},
      {"gather_nd", "", {"u8[1," ROOT "]/[0,0]", "i32[" ROOT ",1]/[0,0]"}},
      {"where", "", {"bool[" ROOT ",1]/[0,0]", "u8[" ROOT "]/[0]", "u8[]"}},
      {"concat", "", {"u8[0," HUGE "]/[0,0]", "u8[1," HUGE "]/[0,0]"}},
      {"concat", "axis=1", {"u8[0," HUGE "]/[0,0]", "u8[0," HUGE "]/[0,0]"}},
      {"unstack", "", {"u8[1048576]/[0]"}},
      {"unstack", "", {"u8[" ROOT ",0]/[0,0]"}},
      {"group_index", "size=9223372036854775807", {"i64[1]"}},
      {"group_index", "size=" HUGE, {"i64[1]"}},
      {"group_index", "size=1", {"i32[" ROOT "]/[0]"}},
  };
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  for (int i = 0; i < LENGTH(absurd); i++) {
    call c = parse_call(absurd[i].op, absurd[i].attributes);
    dop_context *context;
    dop_plan *plan;
    dop_error error;
    ASSERT_OK(dop_context_create(engine, c.op, &context, &error));
    apply_attributes(&c, context);
    for (int k = 0; k < 3 && absurd[i].inputs[k]; k++)
      set_bare_input(context, k, absurd[i].inputs[k]);
    const dop_status status = dop_context_prepare(context, &plan, &error);
    ck_assert_msg(
        status == DOP_ERROR_SHAPE || status == DOP_ERROR_VALUE || status == DOP_ERROR_TYPE,
        "case %d gave %s: %s", i, dop_status_name(status), error.message);
    dop_context_destroy(context);
    free_call(&c);
  }
  ck_assert_int_eq(memory.large_requests, 0);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(absurd_counts_are_refused_before_any_large_allocation) {
  static const int32_t positions[] = {-1, DOP_MAX_OPERANDS, INT32_MAX, INT32_MIN};
  static const int64_t counts[] = {-1, INT64_C(1) << 21, INT64_C(1) << 61, INT64_MAX};
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  scene *joined = open_scene(CPU, engine, "stack", "u8[1]={7} -> u8[1,1]={7}");
  scene *cut = open_guest_scene(joined, "split", "u8[1]={7} sizes=(1) -> u8[1]={7}");
  const dop_tensor tensor = staged_tensor(&joined->stage, 0);
  for (int i = 0; i < LENGTH(positions); i++) {
    dop_context_set_input(joined->stage.context, positions[i], &tensor);
    ASSERT_REFUSED(joined, ONE_SHOT, DOP_ERROR_ARGUMENT, "input");
    dop_context_set_output(cut->stage.context, positions[i], &tensor);
    ASSERT_REFUSED(cut, ONE_SHOT, DOP_ERROR_ARGUMENT, "output");
    dop_context_set_ints(cut->stage.context, "sizes", tensor.shape, counts[i]);
    ASSERT_REFUSED(cut, ONE_SHOT, DOP_ERROR_ARGUMENT, "sizes");
    dop_context_reset(joined->stage.context);
    dop_context_reset(cut->stage.context);
  }
  describe_call(&joined->stage);
  ASSERT_RUNS(joined, ONE_SHOT);
  describe_call(&cut->stage);
  ASSERT_RUNS(cut, ONE_SHOT);
  ck_assert_int_eq(memory.large_requests, 0);
  close_scene(cut);
  close_scene(joined);
  dop_engine_destroy(engine);
}
END_TEST

void add_misuse_tests(void) {
  add_op_test(spoilt_operands_are_refused, ON_BOTH);
  add_op_test(spoilt_runs_of_a_plan_are_refused, ON_BOTH);
  add_device_test(views_of_no_real_memory_are_refused, ON_BOTH);
  add_test(absurd_sizes_are_refused_before_any_large_allocation);
  add_test(absurd_counts_are_refused_before_any_large_allocation);
}
