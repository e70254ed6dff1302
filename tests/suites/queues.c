/* Devices, queues, and the order in which bad indices come back. */
#include <pthread.h>
#include <string.h>

#include "suites/suites.h"
#include "support/cuda.h"
#include "support/scene.h"

START_TEST(a_queue_works_on_after_a_bad_index) {
  scene *bad = open_scene(device_of(_i), NULL, "gather", "i32[3]={1,2,3} i64[2]={0,3} -> i32[2]");
  scene *good = open_guest_scene(bad, "gather", "i32[3]={1,2,3} i64[1]={2} -> i32[1]={3}");
  gather_record.reference(&bad->call);
  reload(&bad->stage, &bad->call);
  for (calling way = ONE_SHOT; way <= BY_PLAN; way++) {
    ASSERT_RUNS(bad, way);
    ASSERT_RUNS(good, way);
  }
  close_scene(good);
  close_scene(bad);
}
END_TEST

START_TEST(the_first_error_is_kept_and_later_ops_run) {
  scene *first = open_scene(CUDA, NULL, "pull_rows", "f32[3,2] i64[4]={0,0,0,7} -> f32[4,2]");
  scene *second = open_guest_scene(first, "scatter_add", "f32[5] i64[2]={9,0} f32[2]={1} -> @0");
  scene *good =
      open_guest_scene(first, "scatter_add", "f32[2] i64[3]={1,0,1} f32[3]={1,2,3} -> @0={2,4}");
  dop_queue *other;
  dop_error error;
  ASSERT_OK(dop_queue_create(first->rig.engine, CUDA, first->rig.stream, &other, &error));
  ASSERT_OK(launch(&first->stage, ONE_SHOT, &error));
  ASSERT_OK(launch(&second->stage, ONE_SHOT, &error));
  ASSERT_OK(launch(&good->stage, BY_PLAN, &error));
  ASSERT_OK(dop_queue_sync(other, &error));
  ASSERT_STATUS(dop_queue_sync(first->rig.queue, &error), DOP_ERROR_INDEX);
  ck_assert_int_eq(error.position, 3);
  ck_assert_int_eq(error.value, 7);
  ASSERT_MENTIONS("pull_rows");
  ASSERT_STAGE(&second->stage, is_untouched(&second->stage));
  ASSERT_STAGE(&good->stage, judge(&good->stage, DOP_OK, &error));
  /* An error that nobody collects goes with its queue. */
  ASSERT_OK(dop_context_run(second->stage.context, other, &error));
  dop_queue_destroy(other);
  ASSERT_OK(dop_queue_sync(first->rig.queue, &error));
  close_scene(good);
  close_scene(second);
  close_scene(first);
}
END_TEST

/* One that trips would end this process's context. The Python tests have that, in a child. */
START_TEST(a_halt_lets_good_runs_and_collected_errors_pass) {
  scene *bad = open_scene(device_of(_i), NULL, "gather", "i32[3]={1,2,3} i64[2]={0,3} -> i32[2]");
  scene *good = open_guest_scene(bad, "gather", "i32[3]={1,2,3} i64[1]={2} -> i32[1]={3}");
  dop_queue *queue = bad->rig.queue;
  dop_error error;
  gather_record.reference(&bad->call);
  reload(&bad->stage, &bad->call);
  ASSERT_RUNS(bad, ONE_SHOT);
  ASSERT_OK(dop_queue_halt_on_bad_index(queue, &error));
  ASSERT_OK(launch(&good->stage, ONE_SHOT, &error));
  ASSERT_OK(dop_queue_halt_on_bad_index(queue, &error));
  ASSERT_OK(dop_queue_sync(queue, &error));
  ASSERT_STAGE(&good->stage, judge(&good->stage, DOP_OK, &error));
  ASSERT_STATUS(dop_queue_halt_on_bad_index(NULL, &error), DOP_ERROR_ARGUMENT);
  close_scene(good);
  close_scene(bad);
}
END_TEST

/* A check that waited for the held stream would never return. */
START_TEST(a_check_waits_only_for_what_can_fail) {
  scene *bad = open_scene(CUDA, NULL, "gather", "i32[3] i64[2]={0,3} -> i32[2]");
  scene *safe = open_guest_scene(bad, "gather", "i32[3] i64[2]={0,3} index_mode=clamp -> i32[2]");
  dop_queue *queue = bad->rig.queue;
  dop_error error;
  ASSERT_OK(launch(&bad->stage, ONE_SHOT, &error));
  ASSERT_STATUS(dop_queue_check(queue, &error), DOP_ERROR_INDEX);
  ck_assert_int_eq(error.value, 3);

  atomic_bool release = false;
  ASSERT_OK(launch(&bad->stage, ONE_SHOT, &error));
  ASSERT_OK(dop_queue_mark(queue, &error));
  cuda_hold_stream(bad->rig.stream, &release);
  ASSERT_OK(launch(&safe->stage, ONE_SHOT, &error));
  ASSERT_STATUS(dop_queue_check(queue, &error), DOP_ERROR_INDEX);
  ASSERT_OK(launch(&safe->stage, ONE_SHOT, &error));
  ASSERT_OK(dop_queue_check(queue, &error));
  release = true;

  ASSERT_OK(dop_queue_mark(queue, &error));
  ASSERT_OK(launch(&bad->stage, ONE_SHOT, &error));
  ASSERT_STATUS(dop_queue_check(queue, &error), DOP_ERROR_INDEX);
  close_scene(safe);
  close_scene(bad);
}
END_TEST

START_TEST(a_bad_read_gives_nan_and_the_rest_their_values) {
  static const char *const calls[][2] = {
      {"gather", "f32[3]={1,2,3} i64[3]={2,9,0} -> f32[3]={3,#ffffffff,1}"},
      {"pull_rows", ("f16[2,3]={1,2,3,4,5,6} i32[3]={1,2,-1} index_mode=padded fill=7 -> "
                     "f16[3,3]={4,5,6,#ffff,#ffff,#ffff,7,7,7}")}};
  for (int i = 0; i < LENGTH(calls); i++) {
    scene *s = open_scene(CUDA, NULL, calls[i][0], calls[i][1]);
    dop_error error;
    ASSERT_OK(launch(&s->stage, ONE_SHOT, &error));
    ASSERT_STATUS(dop_queue_sync(s->rig.queue, &error), DOP_ERROR_INDEX);
    ASSERT_STAGE(&s->stage, judge(&s->stage, DOP_OK, &error));
    close_scene(s);
  }
}
END_TEST

START_TEST(the_hosts_last_cuda_error_stays_its_own) {
  /* One asks for more shared memory, and one goes through CUB. */
  static const char *const calls[] = {
      "i32[30000]={1,0} size=2 -> i32[30000] i32[3]",
      "i32[30000]={1,0} size=2 index_mode=skip -> i32[30000] i32[3]"};
  for (int i = 0; i < LENGTH(calls); i++) {
    scene *s = open_scene(CUDA, NULL, "group_index", calls[i]);
    find_record("group_index")->reference(&s->call);
    reload(&s->stage, &s->call);
    dop_error error;
    cuda_fail_harmlessly();
    ASSERT_OK(launch(&s->stage, ONE_SHOT, &error));
    ck_assert_msg(cuda_take_last_error(), "%s cleared it", calls[i]);
    ASSERT_STAGE(&s->stage, judge(&s->stage, DOP_OK, &error));
    close_scene(s);
  }
}
END_TEST

typedef struct visit {
  dop_device device;
  dop_status status;
  bool left_a_context;
} visit;

static void *visit_device(void *data) {
  visit *v = data;
  dop_engine *engine = NULL;
  dop_queue *queue = NULL;
  v->status = dop_engine_create(NULL, &engine, NULL);
  if (v->status == DOP_OK) v->status = dop_queue_create(engine, v->device, NULL, &queue, NULL);
  if (v->status == DOP_OK) v->status = dop_queue_sync(queue, NULL);
  dop_queue_destroy(queue);
  dop_engine_destroy(engine);
  v->left_a_context = cuda_thread_has_context();
  return NULL;
}

START_TEST(a_new_thread_opens_gpu_0_only_to_use_it) {
  for (int32_t id = 0; id < dop_device_count(DOP_DEVICE_CUDA); id++) {
    visit v = {.device = {DOP_DEVICE_CUDA, id}};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, visit_device, &v), 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(v.status, DOP_OK);
    ck_assert_int_eq(v.left_a_context, id == 0);
  }
}
END_TEST

START_TEST(scratch_is_counted_and_released) {
  scene *s = open_scene(device_of(_i), NULL, "group_index",
                        "i32[300000]={1,0} size=200000 -> i32[300000] i32[200001]");
  find_record("group_index")->reference(&s->call);
  for (int turn = 0; turn < 2; turn++) {
    reload(&s->stage, &s->call);
    ASSERT_RUNS(s, ONE_SHOT);
    ck_assert_uint_gt(dop_queue_scratch_bytes(s->rig.queue), 0);
    dop_queue_release_scratch(s->rig.queue);
    ck_assert_uint_eq(dop_queue_scratch_bytes(s->rig.queue), 0);
  }
  close_scene(s);
}
END_TEST

START_TEST(the_default_stream_serves_too) {
  scene *s = open_scene(CUDA, NULL, "scatter_add",
                        "f32[2] i64[30000]={1,0} f32[30000]={1,2} -> @0={30000,15000}");
  dop_queue *queue;
  dop_error error;
  rig_wait(&s->rig);
  ASSERT_OK(dop_queue_create(s->rig.engine, CUDA, NULL, &queue, &error));
  ASSERT_OK(dop_context_run(s->stage.context, queue, &error));
  ASSERT_OK(dop_queue_sync(queue, &error));
  ASSERT_STAGE(&s->stage, judge(&s->stage, DOP_OK, &error));
  dop_queue_destroy(queue);
  close_scene(s);
}
END_TEST

START_TEST(operands_and_queue_share_one_device) {
  scene *s = open_scene(device_of(_i), NULL, "gather", "i32[3] i64[1] -> i32[1]");
  const dop_device elsewhere = is_cuda(&s->rig) ? CPU : CUDA;
  dop_error error;
  for (int operand = 0; operand < operand_count(&s->call); operand++) {
    dop_tensor moved = staged_tensor(&s->stage, operand);
    moved.device = elsewhere;
    ASSERT_OK(bind_call(&s->stage, &error));
    set_operand(&s->stage, operand, &moved);
    ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_DEVICE, "cuda");
  }
  ASSERT_OK(bind_call(&s->stage, &error));
  ASSERT_STATUS(dop_context_run(s->stage.context, s->rig.porter_queue, &error), DOP_ERROR_ARGUMENT);
  ASSERT_MENTIONS("engine");
  if (is_cuda(&s->rig)) {
    dop_queue *on_cpu;
    ASSERT_OK(dop_queue_create(s->rig.engine, CPU, NULL, &on_cpu, &error));
    ASSERT_STATUS(dop_context_run(s->stage.context, on_cpu, &error), DOP_ERROR_DEVICE);
    dop_queue_destroy(on_cpu);
  }
  close_scene(s);
}
END_TEST

START_TEST(pinned_and_managed_memory_count_as_their_devices) {
  enum { DLPACK_PINNED = 3, DLPACK_MANAGED = 13 };
  scene *s = open_scene(device_of(_i), NULL, "copy", "u8[1]={7} -> u8[1]={7}");
  dop_tensor x = staged_tensor(&s->stage, 0);
  x.device.type = is_cuda(&s->rig) ? DLPACK_MANAGED : DLPACK_PINNED;
  set_operand(&s->stage, 0, &x);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

START_TEST(absent_devices_are_errors) {
  rig r = open_rig(CPU, NULL);
  const dop_device absent[] = {
      {DOP_DEVICE_CUDA, dop_device_count(DOP_DEVICE_CUDA)}, {DOP_DEVICE_CUDA, -1}, {99, 0}};
  dop_error error;
  ck_assert_int_eq(dop_device_count(DOP_DEVICE_CPU), 1);
  for (int i = 0; i < LENGTH(absent); i++) {
    dop_queue *queue = r.queue;
    void *memory = &r;
    ASSERT_STATUS(dop_queue_create(r.engine, absent[i], NULL, &queue, &error), DOP_ERROR_DEVICE);
    ASSERT_STATUS(dop_device_allocate(r.engine, absent[i], 8, &memory, &error), DOP_ERROR_DEVICE);
    ck_assert(!queue && !memory);
    ck_assert_uint_eq(dop_device_memory_bytes(absent[i]), 0);
  }
  close_rig(&r);
}
END_TEST

START_TEST(device_memory_is_aligned_and_copies_both_ways) {
  static const char sent[] = "there and back";
  char received[sizeof sent] = "";
  rig r = open_rig(device_of(_i), NULL);
  void *memory[2];
  dop_error error;
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(dop_device_allocate(r.engine, r.device, sizeof sent, &memory[i], &error));
    ck_assert_uint_eq((uintptr_t)memory[i] % DOP_WORKSPACE_ALIGNMENT, 0);
  }
  ASSERT_OK(dop_queue_copy(r.queue, memory[0], sent, sizeof sent, &error));
  ASSERT_OK(dop_queue_copy(r.queue, memory[1], memory[0], sizeof sent, &error));
  ASSERT_OK(dop_queue_copy(r.queue, received, memory[1], sizeof sent, &error));
  ASSERT_OK(dop_queue_copy(r.queue, NULL, NULL, 0, &error));
  ASSERT_STATUS(dop_queue_copy(r.queue, NULL, sent, 1, &error), DOP_ERROR_ARGUMENT);
  ASSERT_OK(dop_queue_sync_device(r.queue, &error));
  ck_assert_str_eq(received, sent);
  ck_assert_int_eq(dop_device_memory_bytes(r.device) >= 1 << 30, is_cuda(&r));
  for (int i = 0; i < 2; i++) dop_device_free(r.engine, r.device, memory[i]);
  close_rig(&r);
}
END_TEST

void add_queues_tests(void) {
  add_device_test(a_queue_works_on_after_a_bad_index, ON_BOTH);
  add_device_test(the_first_error_is_kept_and_later_ops_run, ON_CUDA);
  add_device_test(a_halt_lets_good_runs_and_collected_errors_pass, ON_BOTH);
  add_device_test(a_check_waits_only_for_what_can_fail, ON_CUDA);
  add_device_test(a_bad_read_gives_nan_and_the_rest_their_values, ON_CUDA);
  add_device_test(the_hosts_last_cuda_error_stays_its_own, ON_CUDA);
  add_device_test(a_new_thread_opens_gpu_0_only_to_use_it, ON_CUDA);
  add_device_test(scratch_is_counted_and_released, ON_BOTH);
  add_device_test(the_default_stream_serves_too, ON_CUDA);
  add_device_test(operands_and_queue_share_one_device, ON_BOTH);
  add_device_test(pinned_and_managed_memory_count_as_their_devices, ON_BOTH);
  add_test(absent_devices_are_errors);
  add_device_test(device_memory_is_aligned_and_copies_both_ways, ON_BOTH);
}
