/* Sharing an engine and its plans among threads, a host's pool, and fork. It runs under
 * ThreadSanitizer. Check's assertions stay on the main thread. */
#include <declops/op.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suites/suites.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"

enum { THREADS = 8, SAMPLES = 68, PACK_SHAPES = 12 };

typedef struct commons {
  dop_engine *engine;
  dop_device device;
  sample samples[SAMPLES];
  dop_plan *plans[SAMPLES];
} commons;

typedef struct worker {
  const commons *shared;
  pthread_t thread;
  draw draw;
  char complaint[1500];
} worker;

static bool pack_is_right(dop_engine *engine, int64_t rows) {
  const array matrix = dense_array(DOP_F32, EXTENTS(rows, 3));
  const dop_tensor tensor = tensor_of(&matrix);
  const dop_tad_pack *pack;
  const int64_t *offsets;
  if (dop_tad_pack_acquire(engine, &tensor, DOP_ORDER_C, &(int64_t){1}, 1, &pack, NULL) != DOP_OK)
    return false;
  const bool is_right = dop_tad_pack_offsets(pack, CPU, &offsets, NULL) == DOP_OK &&
                        offsets[rows - 1] == 3 * (rows - 1);
  dop_tad_pack_release(pack);
  return is_right;
}

static bool runs_on_shared_plan(stage *s, dop_plan *shared) {
  if (prepare(s, NULL) != DOP_OK) return complain(s, "prepare failed");
  dop_plan *own = s->plan;
  s->plan = shared;
  give_workspace(s); /* it may have been planned for another number of threads */
  const bool passed = launch_and_judge(s, BY_PLAN);
  s->plan = own;
  return passed;
}

static void *work(void *data) {
  worker *w = data;
  dop_engine *engine = w->shared->engine;
  rig r = open_rig(w->shared->device, engine);
  const int64_t rounds = larger(SAMPLES, (is_cuda(&r) ? 1 : 4) * SAMPLES * settings.percent / 100);
  for (int64_t round = 0; round < rounds && !*w->complaint; round++) {
    /* The threads keep near each other, so that they meet on one entry. */
    const int64_t i = (round + draw_below(&w->draw, 2)) % SAMPLES;
    stage s = open_stage(&r, &w->shared->samples[i].call);
    bool passed = one_in(&w->draw, 2) ? launch_and_judge(&s, ONE_SHOT)
                                      : runs_on_shared_plan(&s, w->shared->plans[i]);
    for (int k = 0; passed && k < 20; k++) {
      passed = pack_is_right(engine, draw_between(&w->draw, 1, PACK_SHAPES)) ||
               complain(&s, "a pack is wrong");
    }
    const dop_cache_stats stats = cache_stats(engine, (dop_cache_kind)(round % 2));
    if (stats.bytes > stats.limit_bytes) passed = complain(&s, "a cache is over its limit");
    dop_engine_set_threads(engine, (int32_t)draw_between(&w->draw, 1, 7));
    if (!passed) snprintf(w->complaint, sizeof w->complaint, "%s: %s", s.call->op, s.complaint);
    close_stage(&s);
  }
  close_rig(&r);
  return NULL;
}

START_TEST(eight_threads_share_plans_and_tiny_caches) {
  commons *shared = allocate_zeroed(1, sizeof *shared);
  rig r = open_rig(device_of(_i), NULL);
  tracker memory = {.supplier = r.porter};
  shared->device = r.device;
  shared->engine = tracked_engine(&memory, (dop_engine_options){.tad_cache_bytes = 4096,
                                                                .plan_cache_bytes = 65536,
                                                                .thread_pool = pthread_pool});
  use_engine(&r, shared->engine);
  for (int i = 0; i < SAMPLES; i++) {
    shared->samples[i] = make_sample(records[i % record_count], i,
                                     (sample_options){60000, .allows_bad_indices = true});
    stage s = open_stage(&r, &shared->samples[i].call);
    dop_error error;
    ASSERT_OK(dop_context_prepare(s.context, &shared->plans[i], &error));
    close_stage(&s);
  }
  worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (worker){.shared = shared, .draw = {.state = scramble(settings.seed + i)}};
    require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) ? DOP_ERROR_MEMORY : DOP_OK,
            NULL);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
  for (int i = 0; i < THREADS; i++) ck_assert_str_eq(workers[i].complaint, "");
  ck_assert_uint_gt(cache_stats(shared->engine, DOP_CACHE_TAD_PACKS).evictions, 100);
  ck_assert_uint_gt(cache_stats(shared->engine, DOP_CACHE_PLANS).evictions, 10);
  dop_engine_destroy(shared->engine);
  for (int i = 0; i < SAMPLES; i++) {
    dop_plan_destroy(shared->plans[i]);
    free_call(&shared->samples[i].call);
  }
  close_rig(&r);
  free(shared);
  ck_assert_int_eq(memory.live_blocks, 0);
}
END_TEST

/* Here the sanitizer sees the kernels' own tasks. */
static bool runs_on_a_pool(stage *s, draw *d) {
  dop_queue_set_threads(s->rig->queue, &pthread_pool, (int32_t)draw_between(d, 2, THREADS));
  return launch_and_judge(s, ONE_SHOT);
}

START_TEST(a_kernels_tasks_keep_apart) { check_samples(_i, 6, 200000, runs_on_a_pool); }
END_TEST

static void count_and_run(void *user_data, int64_t count, void (*task)(void *task_data, int64_t i),
                          void *task_data) {
  *(int *)user_data = (int)larger(*(int *)user_data, count);
  pthread_pool.run(NULL, count, task, task_data);
}

static const char *const large_pull = "u8[2,4096]={1} i32[1000]={1,0} -> u8[1000,4096]={1}";

static atomic_int threads_seen;

static void note_thread(void *data, int64_t begin, int64_t end) {
  static _Thread_local bool seen;
  (void)data, (void)begin, (void)end;
  if (!seen) threads_seen++;
  seen = true;
}

static dop_status infer_nothing(dop_node *node, dop_error *error) {
  (void)node, (void)error;
  return DOP_OK;
}

static dop_status note_threads(const dop_launch *launch, dop_error *error) {
  (void)error;
  for (int i = 0; i < 10; i++) {
    dop_launch_parallel_for(launch, i % 2 ? THREADS - 1 : 4 * THREADS, 1, note_thread, NULL);
  }
  return DOP_OK;
}

/* libgomp ends the threads that a smaller team leaves out, and must then start new ones. */
START_TEST(small_work_ends_no_thread) {
  const dop_operand_schema input = {.name = "x"};
  const dop_schema schema = {
      .struct_size = sizeof schema, .name = "note_threads", .inputs = &input, .input_count = 1};
  const dop_op op = {.struct_size = sizeof op,
                     .schema = &schema,
                     .infer = infer_nothing,
                     .cpu_kernel = note_threads};
  rig r = open_rig(CPU, NULL);
  dop_context *context = NULL;
  dop_error error;
  dop_queue_set_threads(r.queue, NULL, THREADS);
  ASSERT_OK(dop_engine_register_op(r.engine, &op, &error));
  ASSERT_OK(dop_context_create(r.engine, schema.name, &context, &error));
  dop_context_set_input(context, 0, &(dop_tensor){.data = &r, .device = CPU, .dtype = DOP_U8});
  ASSERT_OK(dop_context_run(context, r.queue, &error));
  ck_assert_int_ge(threads_seen, 1);
  ck_assert_int_le(threads_seen, THREADS);
  dop_context_destroy(context);
  close_rig(&r);
}
END_TEST

START_TEST(a_hosts_pool_gets_the_large_work) {
  int engine_tasks = 0;
  int queue_tasks = 0;
  tracker memory = {0};
  dop_engine *engine = tracked_engine(
      &memory, (dop_engine_options){.thread_pool = {count_and_run, &engine_tasks}, .threads = 4});
  scene *large = open_scene(CPU, engine, "pull_rows", large_pull);
  scene *small = open_guest_scene(large, "pull_rows", "u8[2,4]={1} i32[4] -> u8[4,4]={1}");
  ASSERT_RUNS(small, ONE_SHOT);
  dop_queue_set_threads(large->rig.queue, NULL, 1);
  ASSERT_RUNS(large, ONE_SHOT);
  dop_queue_set_threads(large->rig.queue, &(dop_thread_pool){count_and_run, &queue_tasks}, 0);
  ASSERT_RUNS(large, ONE_SHOT);
  ck_assert(engine_tasks == 0 && queue_tasks == 4);
  dop_queue_set_threads(large->rig.queue, NULL, 0);
  ASSERT_RUNS(large, ONE_SHOT);
  ck_assert_int_eq(engine_tasks, 4);
  close_scene(small);
  close_scene(large);
  dop_engine_destroy(engine);
}
END_TEST

typedef struct pest {
  dop_engine *engine;
  atomic_bool stop;
} pest;

/* Holds the caches' locks much of the time. It allocates nothing, since a sanitizer's allocator may
 * not survive a fork in mid-call. */
static void *pester(void *data) {
  pest *p = data;
  while (!p->stop) {
    cache_stats(p->engine, DOP_CACHE_PLANS);
    cache_stats(p->engine, DOP_CACHE_TAD_PACKS);
  }
  return NULL;
}

static bool child_can_work(scene *s) {
  alarm((unsigned)smaller(settings.patience, 60));
  dop_engine_set_threads(s->rig.engine, 4);
  return dop_engine_threads(s->rig.engine) == 1 && pack_is_right(s->rig.engine, 5) &&
         place(&s->stage, (placement){0}) && launch_and_judge(&s->stage, ONE_SHOT);
}

START_TEST(a_forked_child_runs_serially_with_usable_locks) {
  enum { FORKS = 8 };
  scene *s = open_scene(CPU, NULL, "pull_rows", large_pull);
  dop_engine_set_threads(s->rig.engine, 4);
  const int32_t threads = dop_engine_threads(s->rig.engine);
  pest p = {s->rig.engine, false};
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, NULL, pester, &p), 0);
  bool passed = launch_and_judge(&s->stage, ONE_SHOT);
  for (int i = 0; i < FORKS && passed; i++) {
    const pid_t child = fork();
    if (child == 0) _exit(child_can_work(s) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    passed = child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }
  p.stop = true;
  pthread_join(thread, NULL);
  ck_assert(passed);
  ck_assert_int_eq(dop_engine_threads(s->rig.engine), threads);
  close_scene(s);
}
END_TEST

/* The pools run their tasks on the calling thread: a sanitizer may not start one after a fork. */
static void count_and_run_here(void *user_data, int64_t count,
                               void (*task)(void *task_data, int64_t i), void *task_data) {
  *(int *)user_data += (int)count;
  for (int64_t i = 0; i < count; i++) task(task_data, i);
}

static bool child_uses_only_its_own_pools(scene *inherited, const int *inherited_tasks) {
  int engine_tasks = 0;
  int queue_tasks = 0;
  tracker memory = {0};
  dop_engine *engine = tracked_engine(
      &memory,
      (dop_engine_options){.thread_pool = {count_and_run_here, &engine_tasks}, .threads = 4});
  scene *own = open_scene(CPU, engine, "pull_rows", large_pull);
  if (!launch_and_judge(&own->stage, ONE_SHOT) || !launch_and_judge(&inherited->stage, ONE_SHOT))
    return false;
  dop_queue_set_threads(inherited->rig.queue, &(dop_thread_pool){count_and_run_here, &queue_tasks},
                        3);
  return launch_and_judge(&inherited->stage, ONE_SHOT) && dop_engine_threads(engine) == 4 &&
         engine_tasks == 4 && queue_tasks == 3 && *inherited_tasks == 0;
}

START_TEST(a_pool_that_is_lent_after_a_fork_is_used) {
  int tasks = 0;
  scene *s = open_scene(CPU, NULL, "pull_rows", large_pull);
  dop_queue_set_threads(s->rig.queue, &(dop_thread_pool){count_and_run_here, &tasks}, 4);
  const pid_t child = fork();
  if (child == 0) _exit(child_uses_only_its_own_pools(s, &tasks) ? EXIT_SUCCESS : EXIT_FAILURE);
  int status = -1;
  ck_assert(child > 0 && waitpid(child, &status, 0) == child);
  ck_assert_int_eq(status, 0);
  close_scene(s);
}
END_TEST

void add_threads_tests(void) {
  add_test(a_pool_that_is_lent_after_a_fork_is_used);
  add_device_test(eight_threads_share_plans_and_tiny_caches, ON_BOTH);
  add_op_test(a_kernels_tasks_keep_apart, ON_CPU);
  add_test(small_work_ends_no_thread);
  add_test(a_hosts_pool_gets_the_large_work);
  add_test(a_forked_child_runs_serially_with_usable_locks);
}
