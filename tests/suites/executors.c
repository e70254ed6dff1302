/* What the author of an executor needs: sources, optional outputs, unsetting, and a cap on
 * workspace. */
#include <declops/shape_info.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"

/* `constant` has no input. It gives its attribute `values` and, if that is wanted, their count. */
static dop_status infer_constant(dop_node *node, dop_error *error) {
  const dop_status status =
      dop_node_add_output(node, DOP_F64, 1, &node->attributes[0].count, error);
  if (status != DOP_OK || node->attributes[0].count == 0) return status;
  return dop_node_add_output(node, DOP_I64, 0, NULL, error);
}

static dop_status prepare_constant(dop_node *node, dop_error *error) {
  if (dop_node_input_shape_info(node, 0) || dop_node_output_shape_info(node, node->output_count) ||
      dop_shape_info_strides(dop_node_output_shape_info(node, 0)) != node->outputs[0].strides) {
    return dop_error_set(error, DOP_ERROR_VALUE, "the shapeInfo does not describe the operands");
  }
  node->workspace_bytes = node->workspace_limit < 1000 ? 100 : 1000;
  return DOP_OK;
}

static dop_status write_constant(const dop_launch *launch, dop_error *error) {
  const dop_value *values = &launch->node->attributes[0];
  const dop_status status = dop_queue_copy(launch->queue, launch->outputs[0], values->floats,
                                           (size_t)values->count * sizeof(double), error);
  if (status != DOP_OK || launch->node->output_count == 1) return status;
  return dop_queue_copy(launch->queue, launch->outputs[1], &values->count, sizeof(int64_t), error);
}

static scene *open_constant(dop_device device, const char *text) {
  const dop_operand_schema outputs[] = {{.name = "out"},
                                        {.name = "count", .flags = DOP_OPERAND_OPTIONAL}};
  const dop_attribute_schema values = {
      .name = "values",
      .type = DOP_VALUE_FLOATS,
      .default_value = {DOP_VALUE_FLOATS, .floats = (double[]){0.5, -1}, .count = 2}};
  const dop_schema schema = {sizeof schema, "constant", NULL, NULL, outputs, &values, 0, 2, 1, 0};
  const dop_op op = {sizeof op,
                     &schema,
                     .infer = infer_constant,
                     .prepare = prepare_constant,
                     .cpu_kernel = write_constant,
                     .cuda_kernel = write_constant};
  dop_engine *engine;
  dop_error error;
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &op, &error));
  scene *s = open_scene(device, engine, "constant", text);
  s->rig.owns_engine = true;
  return s;
}

START_TEST(an_op_may_have_no_input_an_optional_output_and_a_list_of_floats) {
  static const char *const calls[] = {"-> f64[2]={0.5,-1} i64[]={2}", "-> f64[2]={0.5,-1}",
                                      "values=(3,4,5) -> f64[3]={3,4,5} i64[]={3}",
                                      "values=() -> f64[0]"};
  for (int i = 0; i < 2 * LENGTH(calls); i++) {
    scene *s = open_constant(device_of(_i), calls[i / 2]);
    ASSERT_RUNS(s, (calling)(i % 2));
    close_scene(s);
  }
  scene *s = open_constant(device_of(_i), "values=() -> f64[0] i64[]");
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "2 outputs are set, and the call has 1");
  close_scene(s);
}
END_TEST

START_TEST(a_list_of_floats_is_copied_and_unsetting_brings_back_the_default) {
  scene *s = open_constant(CPU, "-> f64[2]={0.5,-1}");
  scene *other = open_guest_scene(s, "constant", "-> f64[2]={0.1,-0.0}");
  double values[] = {0.1, -0.0};
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  dop_context_set_floats(other->stage.context, "values", values, 2);
  dop_context_set_floats(s->stage.context, "values", values, 1);
  memset(values, 0, sizeof values);
  ASSERT_RUNS(other, ONE_SHOT);
  ASSERT_OK(dop_context_infer(s->stage.context, &outputs, &count, &error));
  ck_assert(count == 2 && outputs[0].shape[0] == 1 && outputs[0].device.type == DOP_DEVICE_CPU);
  dop_context_set_float(s->stage.context, "values", 1);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_TYPE, "a list of floats");
  dop_context_unset_attribute(s->stage.context, "values");
  ASSERT_RUNS(s, ONE_SHOT);
  reload(&s->stage, &s->call);
  dop_context_set_value(s->stage.context, "values", NULL);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_TYPE, "values");
  dop_context_set_value(s->stage.context, "values", &(dop_value){0});
  ASSERT_RUNS(s, ONE_SHOT);
  reload(&s->stage, &s->call);
  dop_context_unset_attribute(s->stage.context, "value");
  for (int turn = 0; turn < 2; turn++)
    ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_NOT_FOUND, "\"values\"");
  close_scene(other);
  close_scene(s);
}
END_TEST

START_TEST(a_context_goes_between_three_operands_and_two_in_bounded_memory) {
  static const char *const calls[][3] = {
      {"split", "u8[3]={1,2,3} sizes=(1,1,1) -> u8[1]={1} u8[1]={2} u8[1]={3}",
       "u8[3]={1,2,3} sizes=(1,2) -> u8[1]={1} u8[2]={2,3}"},
      {"stack", "u8[1]={1} u8[1]={2} u8[1]={3} axis=1 -> u8[1,3]={1,2,3}",
       "u8[1]={1} u8[1]={2} -> u8[2,1]={1,2}"}};
  for (int i = 0; i < LENGTH(calls); i++) {
    tracker memory = {0};
    dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
    scene *three = open_scene(CPU, engine, calls[i][0], calls[i][1]);
    scene *two = open_guest_scene(three, calls[i][0], calls[i][2]);
    unbind(&two->stage);
    dop_context *context = two->stage.context = three->stage.context;
    int64_t requests = 0;
    for (int turn = 0; turn < 100; turn++) {
      if (turn == 2) requests = memory.requests;
      describe_call(&three->stage);
      ASSERT_RUNS(three, ONE_SHOT);
      dop_context_unset_attribute(context, "axis");
      dop_context_unset_inputs(context, two->call.input_count);
      dop_context_unset_outputs(context, two->call.output_count);
      describe_call(&two->stage);
      ASSERT_RUNS(two, ONE_SHOT);
    }
    ck_assert_int_eq(memory.requests, requests);
    /* What was unset does not come back when a later operand is set. */
    dop_error error;
    const dop_tensor first = staged_tensor(&two->stage, 0);
    (i ? dop_context_set_input : dop_context_set_output)(context, 3, &first);
    ASSERT_STATUS(dop_context_run(context, two->rig.queue, &error), DOP_ERROR_ARGUMENT);
    ASSERT_MENTIONS("[2]) is not set");
    two->stage.context = NULL;
    close_scene(two);
    close_scene(three);
    dop_engine_destroy(engine);
  }
}
END_TEST

START_TEST(a_plan_is_made_for_its_limit_on_workspace_or_refused) {
  scene *s = open_constant(CPU, "-> f64[2]={0.5,-1}");
  static const size_t limits[][2] = {
      {SIZE_MAX, 1000}, {999, 100}, {1000, 1000}, {100, 100}, {SIZE_MAX, 1000}};
  dop_plan *plan;
  dop_error error;
  for (int i = 0; i < LENGTH(limits); i++) {
    dop_context_set_workspace_limit(s->stage.context, limits[i][0]);
    ASSERT_OK(dop_context_prepare(s->stage.context, &plan, &error));
    ck_assert_uint_eq(dop_plan_workspace_bytes(plan), limits[i][1]);
    dop_plan_destroy(plan);
  }
  dop_context_set_workspace_limit(s->stage.context, 99);
  for (calling way = ONE_SHOT; way <= BY_PLAN; way++)
    ASSERT_REFUSED(s, way, DOP_ERROR_UNSUPPORTED, "needs 100");
  dop_context_reset(s->stage.context);
  describe_call(&s->stage);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

static bool runs_in_less_or_says_so(stage *s, draw *d) {
  dop_error error;
  if (prepare(s, &error) != DOP_OK) return complain(s, "%s", error.message);
  const size_t limit = one_in(d, 3) ? 0 : s->workspace_bytes / 2;
  dop_plan_destroy(s->plan);
  dop_context_set_workspace_limit(s->context, limit);
  if (prepare(s, &error) != DOP_OK) return is_refused(s, ONE_SHOT, DOP_ERROR_UNSUPPORTED, "limit");
  if (s->workspace_bytes > limit) return complain(s, "it takes %zu bytes", s->workspace_bytes);
  return launch_and_judge(s, (calling)one_in(d, 2));
}

START_TEST(a_limit_on_workspace_changes_no_result) {
  check_samples(_i, 3, 100000, runs_in_less_or_says_so);
}
END_TEST

START_TEST(every_batch_fits_the_workspace_of_the_largest) {
  /* The first input is the table, and the first axis of the others is the batch. */
  static const char *const calls[][2] = {
      {"scatter", "f32[10,256] i64[1,256] f32[1,256] reduce=add"},
      {"scatter", "f16[1000] i64[1] f16[1] reduce=add"},
      {"scatter", "i32[1000] i32[1] i32[1] reduce=max"},
      {"scatter", "f32[100000] i64[1] f32[1]"},
      {"push_rows", "f32[50000,128] i64[1] f32[1,128] reduce=add"},
      {"push_rows", "bf16[5000,4] i64[1] bf16[1,4] reduce=mean"},
      {"gather", "f32[4096,1024] i64[1,1024]"}};
  rig r = open_rig(device_of(_i), NULL);
  for (int i = 0; i < LENGTH(calls); i++) {
    call c = parse_call(calls[i][0], calls[i][1]);
    dop_context *context;
    dop_error error;
    ASSERT_OK(dop_context_create(r.engine, c.op, &context, &error));
    apply_attributes(&c, context);
    for (int64_t largest = 1 << 18, batch = largest; batch > 0; batch = batch * 2 / 3) {
      for (int k = 0; k < c.input_count; k++) {
        array layout = c.operands[k];
        if (k > 0) layout.shape.at[0] = batch;
        dop_tensor tensor = tensor_of(&layout);
        tensor.device = r.device;
        dop_context_set_input(context, k, &tensor);
      }
      dop_plan *plan;
      ck_assert_msg(dop_context_prepare(context, &plan, &error) == DOP_OK, "%s, batch %d: %s",
                    calls[i][1], (int)batch, error.message);
      if (batch == largest)
        dop_context_set_workspace_limit(context, dop_plan_workspace_bytes(plan));
      dop_plan_destroy(plan);
    }
    dop_context_destroy(context);
    free_call(&c);
  }
  close_rig(&r);
}
END_TEST

void add_executors_tests(void) {
  add_device_test(an_op_may_have_no_input_an_optional_output_and_a_list_of_floats, ON_BOTH);
  add_test(a_list_of_floats_is_copied_and_unsetting_brings_back_the_default);
  add_test(a_context_goes_between_three_operands_and_two_in_bounded_memory);
  add_test(a_plan_is_made_for_its_limit_on_workspace_or_refused);
  add_op_test(a_limit_on_workspace_changes_no_result, ON_BOTH);
  add_device_test(every_batch_fits_the_workspace_of_the_largest, ON_BOTH);
}
