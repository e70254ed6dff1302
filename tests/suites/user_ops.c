/* Registering a user's op. */
#include <declops/op.h>
#include <string.h>

#include "suites/suites.h"
#include "support/scene.h"
#include "support/tracker.h"

/* An op whose output is empty and whose kernel only keeps notes. */
typedef struct notes {
  int runs;
  int destroyed;
  int live_states;
  char colour[16];
  int64_t colour_number;
  char label[32];
  int64_t last_size;
} notes;

typedef struct probe {
  char name[80];
  char green[8];
  const char *colours[3];
  int64_t sizes[2];
  dop_operand_schema inputs[2];
  dop_operand_schema output;
  dop_attribute_schema attributes[4];
  dop_schema schema;
  dop_op op;
} probe;

static dop_status infer_nothing(dop_node *node, dop_error *error) {
  return dop_node_add_output(node, DOP_U8, 1, &(int64_t){0}, error);
}

static dop_status take_notes(const dop_launch *launch, dop_error *error) {
  notes *seen = launch->node->user_data;
  const dop_value *colour = dop_node_attribute(launch->node, "colour");
  if (dop_node_attribute(launch->node, "flavour"))
    return dop_error_set(error, DOP_ERROR_VALUE, "a stray attribute");
  if (dop_node_attribute(launch->node, "fail")->integer)
    return dop_error_set(error, DOP_ERROR_VALUE, "as asked, %d times", 3);
  snprintf(seen->colour, sizeof seen->colour, "%s", colour->string);
  seen->colour_number = colour->integer;
  const dop_value *sizes = dop_node_attribute(launch->node, "sizes");
  seen->last_size = sizes->ints[sizes->count - 1];
  snprintf(seen->label, sizeof seen->label, "%s",
           dop_node_attribute(launch->node, "label")->string);
  seen->runs++;
  return DOP_OK;
}

static void note_destruction(void *user_data) { ((notes *)user_data)->destroyed++; }

static void describe_probe(probe *p, notes *seen) {
  *p = (probe){
      .name = "probe",
      .green = "green",
      .colours = {"red", p->green, NULL},
      .sizes = {4, 5},
      .inputs = {{.name = "x", .doc = "Anything."}, {.name = "y", .flags = DOP_OPERAND_OPTIONAL}},
      .output = {.name = "out", .doc = "Nothing."}};
  p->attributes[0] =
      (dop_attribute_schema){.name = "colour",
                             .doc = "A choice.",
                             .type = DOP_VALUE_STRING,
                             .default_value = {.type = DOP_VALUE_STRING, .string = p->green},
                             .choices = p->colours};
  p->attributes[1] = (dop_attribute_schema){.name = "fail",
                                            .doc = "Whether to.",
                                            .type = DOP_VALUE_BOOL,
                                            .default_value = {.type = DOP_VALUE_BOOL}};
  p->attributes[2] =
      (dop_attribute_schema){.name = "label",
                             .type = DOP_VALUE_STRING,
                             .default_value = {.type = DOP_VALUE_STRING, .string = "none"}};
  p->attributes[3] = (dop_attribute_schema){
      .name = "sizes",
      .type = DOP_VALUE_INTS,
      .default_value = {.type = DOP_VALUE_INTS, .ints = p->sizes, .count = 2}};
  p->schema = (dop_schema){
      sizeof p->schema, p->name, "Takes notes.", p->inputs, &p->output, p->attributes, 2, 1, 4, 0};
  p->op = (dop_op){.struct_size = sizeof p->op,
                   .schema = &p->schema,
                   .infer = infer_nothing,
                   .cpu_kernel = take_notes,
                   .user_data = seen,
                   .destroy_user_data = note_destruction};
}

START_TEST(registration_copies_the_schema_and_owns_the_user_data) {
  notes seen = {0};
  probe p;
  dop_engine *engine;
  const dop_schema *schema;
  dop_error error;
  describe_probe(&p, &seen);
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &p.op, &error));
  ASSERT_STATUS(dop_engine_register_op(engine, &p.op, &error), DOP_ERROR_EXISTS);
  memset(&p, 0x77, sizeof p);
  ASSERT_OK(dop_engine_find_op(engine, "probe", &schema, &error));
  ck_assert_str_eq(schema->attributes[0].choices[1], "green");
  ck_assert_uint_eq(schema->device_types, 1 << DOP_DEVICE_CPU);

  scene *s = open_scene(CPU, engine, "probe", "f32[0] -> u8[0]");
  dop_engine_destroy(engine);
  ASSERT_RUNS(s, ONE_SHOT);
  ck_assert_str_eq(seen.colour, "green");
  ck_assert_int_eq(seen.colour_number, 1);
  ck_assert_int_eq(seen.last_size, 5);
  /* A string with no choices is part of the plan's key, to its last letter. */
  static const char *const labels[] = {"", "8 letter", "8 letters", "8 lettery"};
  for (int i = 0; i < LENGTH(labels); i++) {
    dop_context_set_string(s->stage.context, "label", labels[i]);
    ASSERT_RUNS(s, ONE_SHOT);
    ck_assert_str_eq(seen.label, labels[i]);
  }
  dop_context_set_string(s->stage.context, "label", NULL);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "label");
  dop_context_set_ints(s->stage.context, "sizes", NULL, 1);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "sizes");
  dop_context_reset(s->stage.context);
  describe_call(&s->stage);
  dop_context_set_string(s->stage.context, "colour", "red");
  ASSERT_RUNS(s, BY_PLAN);
  ck_assert_str_eq(seen.colour, "red");
  dop_context_set_bool(s->stage.context, "fail", 1);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_VALUE, "as asked, 3 times");
  ck_assert(seen.runs == 2 + LENGTH(labels) && seen.destroyed == 0);
  close_scene(s);
  ck_assert_int_eq(seen.destroyed, 1);
}
END_TEST

START_TEST(an_op_needs_a_kernel_for_the_device) {
  notes seen = {0};
  probe p;
  dop_engine *engine;
  dop_error error;
  describe_probe(&p, &seen);
  if (device_of(_i).type == DOP_DEVICE_CPU) {
    p.op.cuda_kernel = take_notes;
    p.op.cpu_kernel = NULL;
  }
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &p.op, &error));
  scene *s = open_scene(device_of(_i), engine, "probe", "f32[1] -> u8[0]");
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_UNSUPPORTED, "kernel");
  close_scene(s);
  dop_engine_destroy(engine);
}
END_TEST

/* Callbacks that break their contract. */
static dop_status infer_too_few(dop_node *node, dop_error *error) {
  (void)node, (void)error;
  return DOP_OK;
}

static dop_status infer_too_many(dop_node *node, dop_error *error) {
  const dop_status status = infer_nothing(node, error);
  return status == DOP_OK ? infer_nothing(node, error) : status;
}

static dop_status fail_in_silence(dop_node *node, dop_error *error) {
  (void)node, (void)error;
  return DOP_ERROR_SHAPE;
}

static dop_status want_all_memory(dop_node *node, dop_error *error) {
  (void)error;
  node->workspace_bytes = SIZE_MAX;
  return DOP_OK;
}

static dop_status allocate_all_memory(dop_node *node, dop_error *error) {
  return dop_node_allocate(node, SIZE_MAX, error) ? DOP_OK : DOP_ERROR_MEMORY;
}

START_TEST(faulty_callbacks_give_errors) {
  static const struct {
    dop_status (*infer)(dop_node *, dop_error *);
    dop_status (*prepare)(dop_node *, dop_error *);
    dop_status status;
    const char *word;
  } faults[] = {{infer_too_few, NULL, DOP_ERROR_ARGUMENT, "0 outputs"},
                {infer_too_many, NULL, DOP_ERROR_ARGUMENT, "at most 1"},
                {infer_nothing, infer_nothing, DOP_ERROR_ARGUMENT, "only infer"},
                {fail_in_silence, NULL, DOP_ERROR_SHAPE, "failed"},
                {infer_nothing, want_all_memory, DOP_ERROR_MEMORY, "workspace"},
                {infer_nothing, allocate_all_memory, DOP_ERROR_MEMORY, "allocate"}};
  for (int i = 0; i < LENGTH(faults); i++) {
    notes seen = {0};
    probe p;
    dop_engine *engine;
    dop_error error;
    describe_probe(&p, &seen);
    p.op.infer = faults[i].infer;
    p.op.prepare = faults[i].prepare;
    ASSERT_OK(dop_engine_create(NULL, &engine, &error));
    ASSERT_OK(dop_engine_register_op(engine, &p.op, &error));
    scene *s = open_scene(CPU, engine, "probe", "f32[1] -> u8[0]");
    for (calling way = ONE_SHOT; way <= BY_PLAN; way++)
      ASSERT_REFUSED(s, way, faults[i].status, faults[i].word);
    close_scene(s);
    dop_engine_destroy(engine);
  }
}
END_TEST

enum { STATE_BYTES = 1 << 20 };

/* The state is the count of those alive. It stands for a megabyte. */
static dop_status hold_a_megabyte(dop_node *node, dop_error *error) {
  (void)error;
  node->state = &((notes *)node->user_data)->live_states;
  node->state_bytes = STATE_BYTES;
  ++*(int *)node->state;
  return DOP_OK;
}

static void drop_state(void *state) { --*(int *)state; }

START_TEST(declared_states_stay_within_the_plan_cache_until_it_is_cleared) {
  notes seen = {0};
  probe p;
  dop_engine *engine;
  dop_context *context;
  dop_plan *plan = NULL;
  dop_error error;
  describe_probe(&p, &seen);
  p.op.prepare = hold_a_megabyte;
  p.op.destroy_state = drop_state;
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &p.op, &error));
  ASSERT_OK(dop_context_create(engine, "probe", &context, &error));
  for (int64_t length = 0; length < 1000; length++) {
    dop_plan_destroy(plan);
    dop_context_set_input(context, 0, &(dop_tensor){NULL, CPU, 1, DOP_U8, &length, NULL, 0});
    ASSERT_OK(dop_context_prepare(context, &plan, &error));
  }
  const dop_cache_stats stats = cache_stats(engine, DOP_CACHE_PLANS);
  ck_assert_int_eq(seen.live_states, stats.limit_bytes / STATE_BYTES - 1);
  ck_assert_uint_gt(stats.bytes, (uint64_t)seen.live_states * STATE_BYTES);
  dop_context_reset(context);
  dop_engine_clear_caches(engine);
  ck_assert_uint_eq(cache_stats(engine, DOP_CACHE_PLANS).bytes, 0);
  ck_assert_int_eq(seen.live_states, 1);
  dop_plan_destroy(plan);
  ck_assert_int_eq(seen.live_states, 0);
  dop_context_destroy(context);
  dop_engine_destroy(engine);
}
END_TEST

/* False past the last way to spoil it. */
static bool spoil(probe *p, int way) {
  static const dop_dtype unknown_dtypes[] = {DOP_DTYPE(2, 24), 0};
  switch (way) {
    case 0: p->op.struct_size = 0; break;
    case 1: p->schema.struct_size = 8; break;
    case 2: p->op.schema = NULL; break;
    case 3: p->op.infer = NULL; break;
    case 4: p->op.cpu_kernel = NULL; break;
    case 5: p->schema.name = NULL; break;
    case 6: p->schema.name = "two words"; break;
    case 7: p->schema.name = "9lives"; break;
    case 8: memset(p->name, 'n', 64); break;
    case 9: p->schema.input_count = -1; break;
    case 10: p->schema.input_count = 33; break;
    case 11: p->schema.attribute_count = -1; break;
    case 12: p->schema.attributes = NULL; break;
    case 13: p->attributes[1].name = "colour"; break;
    case 14: p->attributes[0].default_value.string = "blue"; break;
    case 15: p->attributes[1].type = (dop_value_type)77; break;
    case 16: p->output.in_place_inputs = 4; break;
    case 17: p->schema.name = "gather"; break;
    case 18: p->inputs[1].name = "x"; break;
    case 19: p->inputs[0].flags = DOP_OPERAND_VARIADIC; break;
    case 20: p->inputs[0].flags = DOP_OPERAND_RESHAPABLE; break;
    case 21: p->inputs[0].dtypes = unknown_dtypes; break;
    case 22: p->output.flags = DOP_OPERAND_INDICES; break;
    case 23: p->output.reserved = p; break;
    case 24: p->attributes[1].choices = p->colours; break;
    case 25: p->attributes[1].flags = DOP_ATTRIBUTE_REQUIRED; break;
    case 26: p->attributes[1].reserved = p; break;
    case 27: p->op.flags = 2; break;
    case 28: p->attributes[3].type = DOP_VALUE_FLOATS; break;
    default: return false;
  }
  return true;
}

START_TEST(malformed_ops_are_refused_and_leave_nothing) {
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  const int64_t blocks = memory.live_blocks;
  notes seen = {0};
  probe p;
  for (int way = 0; describe_probe(&p, &seen), spoil(&p, way); way++) {
    dop_error error = {0};
    ck_assert_msg(dop_engine_register_op(engine, &p.op, &error) != DOP_OK, "way %d was accepted",
                  way);
    ck_assert_str_ne(error.message, "");
    ck_assert_int_eq(memory.live_blocks, blocks);
  }
  for (int64_t granted = 0;; granted++) {
    refuse_after(&memory, granted);
    const dop_status status = dop_engine_register_op(engine, &p.op, NULL);
    if (!stop_refusing(&memory)) break;
    ck_assert_int_eq(status, DOP_ERROR_MEMORY);
    ck_assert_ptr_null(dop_engine_op_at(engine, record_count));
  }
  ck_assert_ptr_nonnull(dop_engine_op_at(engine, record_count));
  ck_assert_int_eq(seen.destroyed, 0);
  dop_engine_destroy(engine);
  ck_assert_int_eq(seen.destroyed, 1);
  ck_assert_int_eq(memory.live_blocks, 0);
}
END_TEST

void add_user_ops_tests(void) {
  add_test(registration_copies_the_schema_and_owns_the_user_data);
  add_device_test(an_op_needs_a_kernel_for_the_device, ON_BOTH);
  add_test(faulty_callbacks_give_errors);
  add_test(declared_states_stay_within_the_plan_cache_until_it_is_cleared);
  add_test(malformed_ops_are_refused_and_leave_nothing);
}
