/* What the library allocates, and how it bears being refused. */
#include <inttypes.h>
#include <string.h>

#include "suites/suites.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"

/* With more than 64 operands, even a plan's run may grow the queue's host scratch. */
static bool needs_host_scratch(const stage *s) { return operand_count(s->call) > 64; }

/* On the context that there is, if any, so that a second try meets what the first one left. */
static dop_status describe_and_launch(stage *s, calling way, dop_error *error) {
  const dop_tensor *outputs;
  int32_t count;
  dop_status status = DOP_OK;
  if (s->context) {
    describe_call(s);
  } else {
    status = bind_call(s, error);
  }
  if (status == DOP_OK && way == BY_PLAN)
    status = dop_context_infer(s->context, &outputs, &count, error);
  return status == DOP_OK ? launch(s, way, error) : status;
}

static bool survives_refusal(stage *s, tracker *memory, calling way, bool *was_refused) {
  dop_error error = {0};
  unbind(s);
  dop_status status = describe_and_launch(s, way, &error);
  *was_refused = stop_refusing(memory);
  /* A cache may do without growing, but then the result must be right. */
  if (*was_refused && status == DOP_ERROR_MEMORY) {
    if (error.status != status || (s->plan && !needs_host_scratch(s)))
      return complain(s, "the failure was not recorded, or left a plan");
    if (!is_untouched(s)) return false;
    status = describe_and_launch(s, way, &error);
  }
  return judge(s, status, &error);
}

static void refuse_each_allocation(report *tally, rig *r, const sample *what, calling way) {
  bool was_refused = true;
  for (int64_t granted = 0; was_refused; granted++) {
    tracker memory = {.supplier = r->porter};
    dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
    use_engine(r, engine);
    stage s = open_stage(r, &what->call);
    begin_run(what, &s, "%s, refusing allocation %" PRId64, calling_name(way), granted);
    refuse_after(&memory, granted);
    const bool passed = end_run(tally, survives_refusal(&s, &memory, way, &was_refused));
    close_stage(&s);
    use_engine(r, NULL);
    dop_engine_destroy(engine);
    ck_assert_msg(memory.live_blocks == 0,
                  "case %" PRId64 " leaks when allocation %" PRId64 " fails", what->number,
                  granted);
    if (!passed) return;
    ck_assert_msg(was_refused || granted > 0, "nothing was allocated");
  }
}

START_TEST(each_allocation_of_a_call_may_fail) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  report tally = {0};
  /* Every kind, whatever the percentage: the sanitizers' run is the one that sees most here. */
  for (int64_t number = 0; number < larger(case_count(kind_count(op)), kind_count(op)); number++) {
    if (!is_case_selected(number)) continue;
    sample what = make_sample(op, number, (sample_options){10000, .allows_bad_indices = false});
    for (calling way = ONE_SHOT; way <= BY_PLAN; way++)
      refuse_each_allocation(&tally, &r, &what, way);
    free_call(&what.call);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

/* A call may fail only for want of memory, and must then leave its handle NULL and work next time.
 */
#define RETRY(handle, expression)                                         \
  do {                                                                    \
    if ((expression) == DOP_OK) break;                                    \
    ck_assert_msg(error.status == DOP_ERROR_MEMORY, "%s", error.message); \
    ck_assert_ptr_null(handle);                                           \
    failures++;                                                           \
    ASSERT_OK(expression);                                                \
  } while (0)

START_TEST(each_allocation_of_a_handle_may_fail) {
  rig r = open_rig(device_of(_i), NULL);
  const array matrix = parse_array("f32[40,3]");
  const dop_tensor tensor = tensor_of(&matrix);
  int failures = 0;
  for (int64_t granted = 0, was_refused = true; was_refused; granted++) {
    tracker memory = {.supplier = r.porter};
    const dop_engine_options options = tracked_options(&memory, (dop_engine_options){0});
    dop_engine *engine;
    dop_queue *queue;
    dop_context *context;
    const dop_tad_pack *pack;
    const int64_t *offsets;
    void *data;
    dop_error error;
    refuse_after(&memory, granted);
    RETRY(engine, dop_engine_create(&options, &engine, &error));
    RETRY(queue, dop_queue_create(engine, r.device, r.stream, &queue, &error));
    RETRY(context, dop_context_create(engine, "gather", &context, &error));
    RETRY(pack,
          dop_tad_pack_acquire(engine, &tensor, DOP_ORDER_C, &(int64_t){1}, 1, &pack, &error));
    RETRY(offsets, dop_tad_pack_offsets(pack, r.device, &offsets, &error));
    RETRY(data, dop_device_allocate(engine, r.device, 100, &data, &error));
    was_refused = stop_refusing(&memory);
    dop_device_free(engine, r.device, data);
    dop_tad_pack_release(pack);
    dop_context_destroy(context);
    dop_queue_destroy(queue);
    dop_engine_destroy(engine);
    ck_assert_msg(memory.live_blocks == 0, "it leaks when allocation %" PRId64 " fails", granted);
  }
  ck_assert_int_ge(failures, 6);
  close_rig(&r);
}
END_TEST

static bool runs_without_allocating(stage *s, calling way, const tracker *memory) {
  reload(s, s->call);
  /* These have leave to allocate the first time. */
  if ((way == ONE_SHOT || needs_host_scratch(s)) && !launch_and_judge(s, way)) return false;
  dop_error error;
  if (way == BY_PLAN && !s->plan && prepare(s, &error) != DOP_OK)
    return complain(s, "%s", error.message);
  reload(s, s->call);
  const int64_t requests = memory->requests;
  if (!launch_and_judge(s, way)) return false;
  return memory->requests == requests || complain(s, "the run allocated");
}

START_TEST(a_plan_and_a_repeated_call_allocate_nothing) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  tracker memory = {.supplier = r.porter};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  use_engine(&r, engine);
  report tally = {0};
  for (int64_t number = 0; number < case_count(2 * kind_count(op)); number++) {
    if (!is_case_selected(number)) continue;
    sample what = make_sample(op, number, (sample_options){60000, .allows_bad_indices = true});
    stage s = open_stage(&r, &what.call);
    dop_queue_trim(r.queue);
    begin_run(&what, &s, "by plan, then one-shot");
    end_run(&tally, runs_without_allocating(&s, BY_PLAN, &memory) &&
                        runs_without_allocating(&s, ONE_SHOT, &memory));
    close_stage(&s);
    free_call(&what.call);
  }
  use_engine(&r, NULL);
  dop_engine_destroy(engine);
  close_rig(&r);
  ck_assert_int_eq(memory.live_blocks, 0);
  conclude(&tally);
}
END_TEST

START_TEST(a_million_new_shapes_hold_memory_flat) {
  enum { CACHE_BYTES = 1 << 20, SLACK_BYTES = 1 << 19 };
  rig r = open_rig(device_of(_i), NULL);
  tracker memory = {.supplier = r.porter};
  dop_engine *engine = tracked_engine(
      &memory,
      (dop_engine_options){.tad_cache_bytes = CACHE_BYTES, .plan_cache_bytes = CACHE_BYTES});
  scene *s = open_scene(r.device, engine, "pull_rows",
                        "f32[1,2]={1,2} i64[1] along=(1) -> f32[1,2]={1,2}");
  const int64_t calls = larger(1000000 * settings.percent / 100, 20000);
  const int64_t at_start = memory.host_bytes;
  const int64_t device_requests = memory.device_requests;
  int64_t peak = 0;
  for (int64_t rows = 1; rows <= calls; rows++) {
    dop_tensor table = staged_tensor(&s->stage, 0);
    table.shape = (const int64_t[]){rows, 2};
    table.strides = (const int64_t[]){0, 1};
    set_operand(&s->stage, 0, &table);
    dop_error error;
    require(dop_context_run(s->stage.context, s->rig.queue, &error), &error);
    peak = larger(peak, memory.host_bytes);
  }
  ASSERT_RUNS(s, ONE_SHOT);
  ck_assert_int_le(peak - at_start, 2 * CACHE_BYTES + SLACK_BYTES);
  /* The workspace is the same for every shape, so the queue's scratch grows once at most. */
  ck_assert_int_le(memory.device_requests, device_requests + 1);
  const dop_cache_stats plans = cache_stats(engine, DOP_CACHE_PLANS);
  ck_assert_uint_eq(plans.misses, calls);
  ck_assert_uint_eq(plans.evictions + plans.entries, calls);
  ck_assert_uint_le(plans.bytes, CACHE_BYTES);
  close_scene(s);
  dop_engine_destroy(engine);
  close_rig(&r);
  ck_assert_int_eq(memory.live_blocks, 0);
}
END_TEST

enum { MEGABYTE = 1 << 20 };

static const char *const histogram = "f32[20000] i32[2000000]/[0] f32[2000000]/[0] -> @0";

/* Runs a call by name with so much memory to spare, and gives the scratch that it took. */
static size_t scratch_taken(const char *op, const char *text, int32_t threads,
                            int64_t spare_bytes) {
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){.threads = 16});
  scene *s = open_scene(CPU, engine, op, text);
  dop_queue_set_threads(s->rig.queue, &pthread_pool, threads);
  memory.most_host_bytes = memory.host_bytes + spare_bytes;
  ASSERT_RUNS(s, ONE_SHOT);
  const size_t bytes = dop_queue_scratch_bytes(s->rig.queue);
  close_scene(s);
  dop_engine_destroy(engine);
  return bytes;
}

START_TEST(a_call_by_name_takes_what_its_route_needs) {
  ck_assert_uint_eq(scratch_taken("scatter_add", histogram, 1, 100 * MEGABYTE), 0);
  const size_t dealt = scratch_taken("scatter_add", histogram, 16, 100 * MEGABYTE);
  ck_assert(dealt >= 32000000 && dealt < 33000000);
}
END_TEST

START_TEST(a_call_short_of_memory_takes_a_leaner_route) {
  ck_assert_uint_eq(scratch_taken("scatter_add", histogram, 16, MEGABYTE), 0);
}
END_TEST

START_TEST(a_plan_asks_for_what_the_engines_threads_can_use) {
  scene *s = open_scene(CPU, NULL, "scatter_add", histogram);
  dop_queue_set_threads(s->rig.queue, &pthread_pool, 16);
  for (int32_t threads = 16; threads > 0; threads -= 15) {
    dop_engine_set_threads(s->rig.engine, threads);
    place(&s->stage, (placement){0});
    ASSERT_RUNS(s, BY_PLAN);
    ck_assert_uint_eq(s->stage.workspace_bytes / 1000000, threads > 1 ? 32 : 0);
    ck_assert_uint_eq(dop_queue_scratch_bytes(s->rig.queue), 0);
  }
  close_scene(s);
}
END_TEST

START_TEST(scratch_that_cannot_grow_with_room_to_spare_grows_exactly) {
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){.threads = 1});
  scene *first = open_scene(CPU, engine, "group_index", "i32[200000] size=1 -> i32[200000] i32[2]");
  scene *second =
      open_guest_scene(first, "group_index", "i32[210000] size=1 -> i32[210000] i32[2]");
  dop_error error;
  ASSERT_OK(launch(&first->stage, ONE_SHOT, &error));
  const size_t before = dop_queue_scratch_bytes(first->rig.queue);
  memory.most_host_bytes = memory.host_bytes + (int64_t)before / 8;
  ASSERT_OK(launch(&second->stage, ONE_SHOT, &error));
  ck_assert_uint_gt(dop_queue_scratch_bytes(first->rig.queue), before);
  close_scene(second);
  close_scene(first);
  dop_engine_destroy(engine);
}
END_TEST

void add_memory_tests(void) {
  add_test(a_call_by_name_takes_what_its_route_needs);
  add_test(a_call_short_of_memory_takes_a_leaner_route);
  add_test(a_plan_asks_for_what_the_engines_threads_can_use);
  add_test(scratch_that_cannot_grow_with_room_to_spare_grows_exactly);
  add_op_test(each_allocation_of_a_call_may_fail, ON_BOTH);
  add_device_test(each_allocation_of_a_handle_may_fail, ON_BOTH);
  add_op_test(a_plan_and_a_repeated_call_allocate_nothing, ON_BOTH);
  add_device_test(a_million_new_shapes_hold_memory_flat, ON_BOTH);
}
