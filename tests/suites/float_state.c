/* The host's rounding, traps and flags are left as they were, in every thread. */
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"

/* Only the launch is watched: the judge has its own arithmetic. */
static bool runs_with_every_trap_on(stage *s, draw *d) {
  dop_error error = {0};
  const int raised = one_in(d, 2) ? 0 : FE_UNDERFLOW;
  dop_queue_set_threads(s->rig->queue, NULL, 2);
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(raised);
  const int before = fetestexcept(FE_ALL_EXCEPT);
  if (one_in(d, 2)) feenableexcept(FE_ALL_EXCEPT & ~before);
  const int traps = fegetexcept();
  const dop_status status = launch(s, ONE_SHOT, &error);
  const bool kept = fetestexcept(FE_ALL_EXCEPT) == before && fegetexcept() == traps;
  fedisableexcept(FE_ALL_EXCEPT);
  return kept ? judge(s, status, &error) : complain(s, "the flags or the traps have changed");
}

START_TEST(no_op_traps_or_raises_a_flag) { check_samples(_i, 4, 60000, runs_with_every_trap_on); }
END_TEST

START_TEST(the_padding_of_a_vector_does_not_trap) {
  scene *s = open_scene(CPU, NULL, "push_rows",
                        "f32[1,3]={2,4,6} i64[1] f32[1,3]={2} reduce=div -> @0={1,2,3}");
  dop_error error = {0};
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INVALID);
  const dop_status status = launch(&s->stage, ONE_SHOT, &error);
  fedisableexcept(FE_ALL_EXCEPT);
  ASSERT_STAGE(&s->stage, judge(&s->stage, status, &error));
  close_scene(s);
}
END_TEST

static bool rounds_down(void) {
  volatile float one = 1;
  volatile float tiny = 1e-20F;
  return one - tiny < 1;
}

typedef struct outcome {
  dop_status status;
  int own_mode; /* the threads that round as the host has asked */
  int threads;
} outcome;

static void note_mode_and_run(void *user_data, int64_t count,
                              void (*task)(void *task_data, int64_t i), void *task_data) {
  outcome *seen = user_data;
  seen->threads++;
  seen->own_mode += rounds_down();
  for (int64_t i = 0; i < count; i++) task(task_data, i);
}

static const char *const large_copy = "u8[4000000] -> u8[4000000]";

/* A pool may start its threads when it is first called. */
START_TEST(a_pool_is_called_in_the_hosts_mode) {
  scene *s = open_scene(CPU, NULL, "copy", large_copy);
  outcome seen = {0};
  dop_queue_set_threads(s->rig.queue, &(dop_thread_pool){note_mode_and_run, &seen}, 4);
  fesetround(FE_DOWNWARD);
  seen.status = launch(&s->stage, ONE_SHOT, NULL);
  fesetround(FE_TONEAREST);
  ck_assert(seen.status == DOP_OK && seen.threads > 0 && seen.own_mode == seen.threads);
  close_scene(s);
}
END_TEST

#ifdef _OPENMP
/* On a new thread, which has no team yet. */
static void *copy_and_then_use_openmp(void *data) {
  outcome *seen = data;
  scene *s = open_scene(CPU, NULL, "copy", large_copy);
  dop_queue_set_threads(s->rig.queue, NULL, 4);
  fesetround(FE_DOWNWARD);
  seen->status = launch(&s->stage, ONE_SHOT, NULL);
  int own_mode = 0;
#pragma omp parallel for schedule(static, 1) num_threads(4) reduction(+ : own_mode)
  for (int i = 0; i < 4; i++) own_mode += rounds_down();
  seen->own_mode = own_mode;
  close_scene(s);
  return NULL;
}

START_TEST(openmps_threads_are_born_in_the_hosts_mode) {
  outcome seen = {0};
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, NULL, copy_and_then_use_openmp, &seen), 0);
  pthread_join(thread, NULL);
  ck_assert_int_eq(seen.status, DOP_OK);
  ck_assert_int_eq(seen.own_mode, 4);
}
END_TEST
#endif

void add_float_state_tests(void) {
  add_op_test(no_op_traps_or_raises_a_flag, ON_CPU);
  add_test(the_padding_of_a_vector_does_not_trap);
  add_test(a_pool_is_called_in_the_hosts_mode);
#ifdef _OPENMP
  add_test(openmps_threads_are_born_in_the_hosts_mode);
#endif
}
