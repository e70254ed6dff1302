/* Capturing every op in a CUDA graph, and replaying it on new data. */
#include <string.h>

#include "suites/suites.h"
#include "support/cuda.h"
#include "support/internals.h"
#include "support/report.h"

enum { CASES_PER_KIND = 4, REPLAYS = 3, MOST_ELEMENTS = 200000 };

/* Afterwards the graph is all that is left: no context and no plan. */
static bool capture(stage *s, calling way, void **graph) {
  dop_error error = {0};
  bool allocates = false;
  if (way == BY_PLAN && prepare(s, &error) != DOP_OK)
    return complain(s, "prepare failed: %s", error.message);
  if (!cuda_begin_capture(s->rig->stream)) return complain(s, "the capture did not begin");
  const dop_status status = launch(s, way, &error);
  *graph = cuda_end_capture(s->rig->stream, &allocates);
  unbind(s);
  if (status != DOP_OK) return complain(s, "it failed under capture: %s", error.message);
  if (!*graph) return complain(s, "it broke the capture");
  if (way == BY_PLAN && allocates) return complain(s, "the plan's run allocates");
  return is_untouched(s);
}

static bool replay(stage *s, void *graph) {
  dop_error error;
  if (!cuda_replay(graph, s->rig->stream)) return complain(s, "the graph did not launch");
  return judge(s, DOP_OK, &error);
}

/* The sample with other data, but with the scalar that was captured. */
static sample vary(const sample *captured, uint64_t variant) {
  sample next = make_sample(captured->record, captured->number,
                            (sample_options){MOST_ELEMENTS, true, .variant = variant});
  for (int i = 0; i < next.call.attribute_count; i++) {
    if (strcmp(next.call.attributes[i].name, "scalar") != 0) continue;
    next.call.attributes[i] = captured->call.attributes[i];
    next.record->reference(&next.call);
  }
  return next;
}

START_TEST(graphs_replay_on_new_data) {
  const record *op = record_of(_i);
  rig r = open_rig(CUDA, NULL);
  report tally = {0};
  for (int64_t number = 0; number < case_count(CASES_PER_KIND * kind_count(op)); number++) {
    if (!is_case_selected(number)) continue;
    sample captured =
        make_sample(op, number, (sample_options){MOST_ELEMENTS, .allows_bad_indices = false});
    const calling way = (calling)((number / kind_count(op) + number % kind_count(op)) % 2);
    stage s = open_stage(&r, &captured.call);
    void *graph = NULL;
    begin_run(&captured, &s, "capturing, %s", calling_name(way));
    bool passed = end_run(&tally, capture(&s, way, &graph));
    for (int variant = 1; passed && variant <= REPLAYS; variant++) {
      sample next = vary(&captured, (uint64_t)variant);
      reload(&s, &next.call);
      begin_run(&next, &s, "replay %d, captured %s", variant, calling_name(way));
      passed = end_run(&tally, replay(&s, graph));
      s.call = &captured.call;
      free_call(&next.call);
    }
    cuda_destroy_graph(graph);
    close_stage(&s);
    free_call(&captured.call);
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

static call stack_of_600(int first_value) {
  call c = new_call("stack");
  for (int i = 0; i < 600; i++)
    store_bits(DOP_I32, add_input(&c, parse_array("i32[1]"))->span, first_value + i);
  add_output(&c, parse_array("i32[600,1]"));
  stack_record.reference(&c);
  return c;
}

START_TEST(a_captured_stack_keeps_its_own_pointers) {
  call calls[] = {stack_of_600(0), stack_of_600(1000), stack_of_600(2000)};
  rig r = open_rig(CUDA, NULL);
  stage captured = open_stage(&r, &calls[0]);
  void *graph = NULL;
  ASSERT_STAGE(&captured, capture(&captured, ONE_SHOT, &graph));
  /* The same shapes, so the same cached plan, on the same queue but at other addresses. */
  rig elsewhere = r;
  elsewhere.arena = (block){0};
  stage other = open_stage(&elsewhere, &calls[1]);
  ASSERT_STAGE(&other, launch_and_judge(&other, ONE_SHOT));
  close_stage(&other);
  dop_queue_trim(r.queue);
  reload(&captured, &calls[2]);
  ASSERT_STAGE(&captured, replay(&captured, graph));
  cuda_destroy_graph(graph);
  close_stage(&captured);
  rig_free(&elsewhere, elsewhere.arena.memory);
  close_rig(&r);
  for (int i = 0; i < LENGTH(calls); i++) free_call(&calls[i]);
}
END_TEST

START_TEST(the_first_replay_to_meet_a_bad_index_is_reported) {
  call late = parse_call("scatter_add", "f32[3] i64[4]={0,1,2,7} f32[4]={1} -> @0");
  call early = parse_call("scatter_add", "f32[3] i64[4]={9,1,2,0} f32[4]={1} -> @0");
  rig r = open_rig(CUDA, NULL);
  stage s = open_stage(&r, &late);
  void *graph = NULL;
  void *other_stream = cuda_create_stream();
  dop_error error;
  ASSERT_STAGE(&s, capture(&s, ONE_SHOT, &graph));
  ck_assert(cuda_replay(graph, r.stream));
  reload(&s, &early);
  ck_assert(cuda_replay(graph, r.stream));
  ASSERT_STATUS(dop_queue_sync(r.queue, &error), DOP_ERROR_INDEX);
  ck_assert_int_eq(error.value, 7);
  ASSERT_OK(dop_queue_sync(r.queue, &error));
  ck_assert(cuda_replay(graph, other_stream));
  ASSERT_STATUS(dop_queue_sync_device(r.queue, &error), DOP_ERROR_INDEX);
  ck_assert_int_eq(error.value, 9);
  ASSERT_STAGE(&s, is_untouched(&s));
  cuda_destroy_graph(graph);
  cuda_destroy_stream(other_stream);
  close_stage(&s);
  close_rig(&r);
  free_call(&late);
  free_call(&early);
}
END_TEST

/* A graph's scratch is freed when the graph goes, so later graphs get the same addresses. */
START_TEST(a_gpu_with_no_memory_pools_captures_too) {
  enum { GRAPHS = 40 };
  call c = parse_call("scatter_add", "f32[9000] i32[200000]/[0] f32[200000]/[0]={1} -> @0");
  find_record(c.op)->reference(&c);
  rig r = open_rig(CUDA, NULL);
  dop_engine *engine;
  dop_error error;
  steer_gpu(NULL, false);
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  use_engine(&r, engine);
  stage s = open_stage(&r, &c);
  ASSERT_STAGE(&s, launch_and_judge(&s, ONE_SHOT));
  const void *blocks[GRAPHS];
  int reused = 0;
  for (int i = 0; i < GRAPHS; i++) {
    void *graph = NULL;
    place(&s, (placement){0});
    ASSERT_STAGE(&s, capture(&s, ONE_SHOT, &graph));
    blocks[i] = graph_scratch_of(r.queue);
    ck_assert_ptr_nonnull(blocks[i]);
    for (int earlier = 0; earlier < i; earlier++) reused += blocks[earlier] == blocks[i];
    if (i % 16 == 0) ASSERT_STAGE(&s, replay(&s, graph));
    cuda_destroy_graph(graph);
  }
  ck_assert_int_ge(reused, GRAPHS / 4);
  close_stage(&s);
  close_rig(&r);
  dop_engine_destroy(engine);
  free_call(&c);
}
END_TEST

void add_graphs_tests(void) {
  add_op_test(graphs_replay_on_new_data, ON_CUDA);
  add_device_test(a_gpu_with_no_memory_pools_captures_too, ON_CUDA);
  add_device_test(a_captured_stack_keeps_its_own_pointers, ON_CUDA);
  add_device_test(the_first_replay_to_meet_a_bad_index_is_reported, ON_CUDA);
}
