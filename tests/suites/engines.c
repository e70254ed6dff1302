/* The engine: its registry, its schemas, its options and the lifetimes of its handles. */
#include <string.h>

#include "suites/suites.h"
#include "support/pool.h"
#include "support/scene.h"
#include "support/tracker.h"

START_TEST(names_are_given_for_versions_statuses_and_dtypes) {
  char version[32];
  snprintf(version, sizeof version, "%d.%d.%d", DOP_VERSION_MAJOR, DOP_VERSION_MINOR,
           DOP_VERSION_PATCH);
  ck_assert_str_eq(dop_version(), version);
  ck_assert_str_eq(dop_status_name(DOP_ERROR_OVERLAP), "overlap");
  for (int status = DOP_OK; status <= DOP_ERROR_UNSUPPORTED; status++) {
    ck_assert_str_ne(dop_status_name((dop_status)status),
                     dop_status_name((dop_status)(status + 1)));
  }
  ck_assert_str_eq(dop_dtype_name(DOP_F8_E4M3FN), "f8_e4m3fn");
  ck_assert_ptr_null(dop_dtype_name(DOP_F32 + (1 << 16)));
  ck_assert_uint_eq(dop_dtype_size(0), 0);
}
END_TEST

static void spell_operands(FILE *to, const dop_operand_schema *operands, int count) {
  for (int i = 0; i < count; i++) {
    ck_assert_str_ne(operands[i].doc, "");
    fprintf(to, "%s%s%s%s ", operands[i].name, operands[i].flags & DOP_OPERAND_OPTIONAL ? "?" : "",
            operands[i].flags & DOP_OPERAND_VARIADIC ? "..." : "",
            operands[i].in_place_inputs ? "@" : "");
  }
}

static void spell_schema(FILE *to, const dop_schema *schema) {
  fprintf(to, "%s: ", schema->name);
  spell_operands(to, schema->inputs, schema->input_count);
  for (const dop_attribute_schema *a = schema->attributes;
       a < schema->attributes + schema->attribute_count; a++) {
    const dop_value *fallback = &a->default_value;
    ck_assert_str_ne(a->doc, "");
    fprintf(to, "%s=%s", a->name, a->flags & DOP_ATTRIBUTE_REQUIRED ? "!" : "");
    if (fallback->type == DOP_VALUE_STRING) {
      fputs(fallback->string, to);
    } else if (fallback->type != DOP_VALUE_NONE) {
      fprintf(to, "%g", (double)exact_scalar(fallback));
    }
    fputc(' ', to);
  }
  fputs("-> ", to);
  spell_operands(to, schema->outputs, schema->output_count);
}

START_TEST(schemas_describe_the_ops) {
  /* "!" is required, "?" optional, and "@" may be in place. */
  static const char *const spellings[] = {
      "gather: x index axis=0 index_mode=strict fill=0 -> out ",
      ("scatter: dest index src axis=0 reduce=none include_self=1 index_mode=strict relaxed=0 -> "
       "out@ "),
      "scatter_add: dest index src axis=0 include_self=1 index_mode=strict relaxed=0 -> out@ ",
      "scatter_fill: dest index value=! axis=0 index_mode=strict relaxed=0 -> out@ ",
      "pull_rows: x index axis=0 along= index_mode=strict fill=0 out_along= -> out ",
      ("push_rows: dest index src axis=0 along= reduce=none include_self=1 index_mode=strict "
       "relaxed=0 -> out@ "),
      "stack: tensors... axis=0 -> out ",
      "unstack: x axis=0 -> outputs... ",
      "scalar_bool: x scalar? op=! scalar= along= eps=1e-05 -> out ",
      "gather_nd: x index batch_dims=0 index_mode=strict fill=0 -> out ",
      "scatter_nd: dest index src reduce=none include_self=1 index_mode=strict relaxed=0 -> out@ ",
      "concat: tensors... axis=0 -> out ",
      "split: x axis=0 sizes=! -> outputs... ",
      "copy: x -> out ",
      "where: condition a b -> out@ ",
      "group_index: index size=! index_mode=strict -> order offsets ",
      "pool_rows: x index offsets weights? reduce=add index_mode=strict -> out ",
      "pool_matches: x index offsets keys values? index_mode=strict -> out ",
      "segment_reduce: x offsets order? reduce=add index_mode=strict -> out ",
      "segment_arg: x offsets order? reduce=max index_mode=strict -> values rows ",
      "segment_softmax: x index offsets? order? size=! log=0 index_mode=strict -> out ",
      "dot_rows: a a_index b b_index index_mode=strict -> out ",
      "cast: x dtype=! saturate=0 -> out ",
      "nonzero: x size= -> positions count "};
  rig r = open_rig(CPU, NULL);
  for (int i = 0; i < LENGTH(spellings); i++) {
    const dop_schema *schema;
    dop_error error;
    char spelling[200] = "";
    memcpy(spelling, spellings[i], strcspn(spellings[i], ":"));
    ASSERT_OK(dop_engine_find_op(r.engine, spelling, &schema, &error));
    FILE *to = fmemopen(spelling, sizeof spelling - 1, "w");
    spell_schema(to, schema);
    fclose(to);
    ck_assert_str_eq(spelling, spellings[i]);
  }
  for (int i = 0; i < record_count; i++) {
    const dop_schema *schema = dop_engine_op_at(r.engine, i);
    const dop_schema *found;
    dop_error error;
    ASSERT_OK(dop_engine_find_op(r.engine, schema->name, &found, &error));
    ck_assert(found == schema && *schema->doc && (schema->device_types & ON_CPU));
    ck_assert(dop_device_count(DOP_DEVICE_CUDA) == 0 || (schema->device_types & ON_CUDA));
  }
  ck_assert_ptr_null(dop_engine_op_at(r.engine, -1));
  close_rig(&r);
}
END_TEST

START_TEST(a_misspelt_or_foreign_op_gets_the_right_name) {
  static const char *const names[][2] = {{"gahter", "\"gather\""},
                                         {"scater_add", "\"scatter_add\""},
                                         {"pullRows", "use pull_rows with along and out_along"},
                                         {"scatter_upd", "use push_rows"},
                                         {"scatter_max", "use push_rows with reduce = \"max\""},
                                         {"ScatterAdd", "use push_rows with reduce = \"add\""},
                                         {"scatter_nd_sub", "use scatter_nd with reduce = \"sub\""},
                                         {"select", "use where"},
                                         {"split_v", "use split with sizes"},
                                         {"unstak", "\"unstack\""}};
  rig r = open_rig(CPU, NULL);
  dop_context *context;
  const dop_schema *schema;
  dop_error error;
  for (int i = 0; i < LENGTH(names); i++) {
    ASSERT_STATUS(dop_context_create(r.engine, names[i][0], &context, &error), DOP_ERROR_NOT_FOUND);
    ASSERT_MENTIONS(names[i][0]);
    ASSERT_MENTIONS(names[i][1]);
    ck_assert_ptr_null(context);
  }
  static char endless[100000];
  memset(endless, 'x', sizeof endless - 1);
  ASSERT_STATUS(dop_engine_find_op(r.engine, endless, &schema, &error), DOP_ERROR_NOT_FOUND);
  ck_assert_ptr_nonnull(memchr(error.message, '\0', sizeof error.message));
  ck_assert_int_eq(dop_engine_find_op(r.engine, "", &schema, NULL), DOP_ERROR_NOT_FOUND);
  close_rig(&r);
}
END_TEST

START_TEST(bad_arguments_are_errors_and_null_handles_are_ignored) {
  scene *s = open_scene(CPU, NULL, "copy", "u8[1] -> u8[1]");
  dop_engine *engine = s->rig.engine;
  dop_context *context = s->stage.context;
  dop_context *no_context;
  dop_queue *no_queue;
  dop_plan *no_plan;
  dop_tensor tensor = staged_tensor(&s->stage, 0);
  const dop_tensor *outputs;
  const dop_tad_pack *no_pack;
  const int64_t *no_offsets;
  void *no_memory;
  dop_cache_stats stats = {.struct_size = sizeof stats};
  const dop_status statuses[] = {
      dop_engine_create(NULL, NULL, NULL),
      dop_engine_find_op(engine, "copy", NULL, NULL),
      dop_engine_load_ops(engine, NULL, NULL),
      dop_engine_cache_stats(engine, DOP_CACHE_PLANS, NULL, NULL),
      dop_context_create(NULL, "copy", &no_context, NULL),
      dop_context_create(engine, NULL, &no_context, NULL),
      dop_queue_create(NULL, CPU, NULL, &no_queue, NULL),
      dop_queue_sync(NULL, NULL),
      dop_queue_copy(NULL, &tensor, &tensor, 1, NULL),
      dop_queue_create(engine, CPU, &tensor /* no stream is allowed */, &no_queue, NULL),
      dop_engine_cache_stats(engine, (dop_cache_kind)2, &stats, NULL),
      dop_device_allocate(NULL, CPU, 1, &no_memory, NULL),
      dop_context_infer(context, &outputs, NULL, NULL),
      dop_tad_pack_acquire(engine, NULL, DOP_ORDER_C, NULL, 0, &no_pack, NULL),
      dop_tad_pack_acquire(engine, &tensor, DOP_ORDER_C, NULL, 1, &no_pack, NULL),
      dop_tad_pack_offsets(NULL, CPU, &no_offsets, NULL),
      dop_context_run(NULL, s->rig.queue, NULL),
      dop_context_run(context, NULL, NULL),
      dop_context_prepare(NULL, &no_plan, NULL),
      dop_context_prepare(context, NULL, NULL),
      dop_plan_run(NULL, s->rig.queue, NULL, 0, NULL, 0, NULL, 0, NULL),
      dop_shape_info_read(NULL, 4, &tensor, NULL, NULL),
      dop_shape_info_write(NULL, DOP_ORDER_C, NULL, 0, NULL, NULL)};
  for (int i = 0; i < LENGTH(statuses); i++)
    ck_assert_msg(statuses[i] == DOP_ERROR_ARGUMENT, "call %d gave %s", i,
                  dop_status_name(statuses[i]));
  dop_engine_destroy(NULL);
  dop_queue_destroy(NULL);
  dop_context_destroy(NULL);
  dop_plan_destroy(NULL);
  dop_tad_pack_release(NULL);
  dop_device_free(engine, CPU, NULL);
  dop_context_reset(NULL);
  dop_context_set_int(NULL, "axis", 0);
  dop_context_set_input(NULL, 0, &tensor);
  dop_context_set_int(context, "axis", 0);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_NOT_FOUND, "has none");
  dop_context_reset(context);
  describe_call(&s->stage);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

START_TEST(options_are_checked_and_obeyed) {
  dop_engine_options options = {.plan_cache_bytes = 12345, .threads = 5};
  dop_engine *engine;
  dop_error error;
  ASSERT_STATUS(dop_engine_create(&options, &engine, &error), DOP_ERROR_ARGUMENT);
  ASSERT_MENTIONS("struct_size");
  tracker memory = {0};
  dop_engine_options lopsided = tracked_options(&memory, options);
  lopsided.allocator.release = NULL;
  ASSERT_STATUS(dop_engine_create(&lopsided, &engine, &error), DOP_ERROR_ARGUMENT);
  options.thread_pool = pthread_pool;
  engine = tracked_engine(&memory, options);
  ck_assert_uint_eq(cache_stats(engine, DOP_CACHE_PLANS).limit_bytes, 12345);
  ck_assert_int_eq(dop_engine_threads(engine), 5);
  dop_engine_set_threads(engine, 3);
  ck_assert_int_eq(dop_engine_threads(engine), 3);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(structs_of_other_versions_are_read) {
  struct {
    dop_engine_options known;
    int64_t later;
  } options = {
      .known = {.struct_size = sizeof options, .tad_cache_bytes = 111, .plan_cache_bytes = 222},
      .later = 1};
  dop_engine *engine;
  dop_error error;
  ASSERT_STATUS(dop_engine_create(&options.known, &engine, &error), DOP_ERROR_UNSUPPORTED);
  options.later = 0;
  ASSERT_OK(dop_engine_create(&options.known, &engine, &error));
  ck_assert_uint_eq(cache_stats(engine, DOP_CACHE_PLANS).limit_bytes, 222);
  dop_engine_destroy(engine);

  /* What lies past a shorter struct is neither read nor written. */
  options.known.struct_size = offsetof(dop_engine_options, plan_cache_bytes);
  ASSERT_OK(dop_engine_create(&options.known, &engine, &error));
  ck_assert_uint_eq(cache_stats(engine, DOP_CACHE_TAD_PACKS).limit_bytes, 111);
  ck_assert_uint_eq(cache_stats(engine, DOP_CACHE_PLANS).limit_bytes, 16 << 20);
  dop_cache_stats stats = {offsetof(dop_cache_stats, misses), .hits = 7, .misses = 7};
  ASSERT_OK(dop_engine_cache_stats(engine, DOP_CACHE_PLANS, &stats, &error));
  ck_assert(stats.hits == 0 && stats.misses == 7);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(handles_may_be_destroyed_in_any_order) {
  enum { ENGINE, QUEUE, CONTEXT, PLAN, HANDLES, ORDERS = 24 };
  for (int order = 0; order < ORDERS; order++) {
    tracker memory = {0};
    dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
    scene *s =
        open_scene(CPU, engine, "pull_rows", "u8[2,2]={1,2,3,4} i64[1]={1} -> u8[1,2]={3,4}");
    ASSERT_RUNS(s, BY_PLAN);
    int left[HANDLES] = {ENGINE, QUEUE, CONTEXT, PLAN};
    for (int count = HANDLES, digits = order; count > 0; digits /= count--) {
      const int handle = left[digits % count];
      left[digits % count] = left[count - 1];
      if (handle == ENGINE) dop_engine_destroy(engine);
      if (handle == QUEUE) use_engine(&s->rig, NULL);
      if (handle == CONTEXT) {
        dop_context_destroy(s->stage.context);
        s->stage.context = NULL;
      }
      if (handle == PLAN) {
        dop_plan_destroy(s->stage.plan);
        s->stage.plan = NULL;
      }
      if (s->rig.queue && s->stage.context) ASSERT_RUNS(s, ONE_SHOT);
      if (s->rig.queue && s->stage.plan) ASSERT_RUNS(s, BY_PLAN);
    }
    ck_assert_int_eq(memory.live_blocks, 0);
    close_scene(s);
  }
}
END_TEST

void add_engines_tests(void) {
  add_test(names_are_given_for_versions_statuses_and_dtypes);
  add_test(schemas_describe_the_ops);
  add_test(a_misspelt_or_foreign_op_gets_the_right_name);
  add_test(bad_arguments_are_errors_and_null_handles_are_ignored);
  add_test(options_are_checked_and_obeyed);
  add_test(structs_of_other_versions_are_read);
  add_test(handles_may_be_destroyed_in_any_order);
}
