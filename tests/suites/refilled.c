/* An index, and offsets, that another thread refills during a call. The result may be any mix of
 * old and new, but nothing outside the operands is touched, and any error makes sense. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "samples/crowds.h"
#include "suites/suites.h"
#include "support/internals.h"
#include "support/scene.h"

typedef struct refilled_call {
  const char *path;
  const char *op;
  const char *call;
  int64_t index_limit;
} refilled_call;

static const refilled_call calls[] = {
    {"read_elements", "gather", "f32[5000] i64[40000] -> f32[40000]", 5000},
    {"read_rows", "pull_rows", "f32[5000,6] i32[40000] -> f32[40000,6]", 5000},
    {"listed_elements", "gather_nd", "f32[70,70] i64[40000,2] -> f32[40000]", 70},
    {"packed_tiles", "gather", "f32[512,256] i32[512,256] -> f32[512,256]", 512},
    {"backup", "scatter_add", "f32[1000] i64[40000] f32[40000] index_mode=signed -> @0", 1000},
    {"write_elements", "scatter_fill", "f32[90000] i32[20000] value=1 -> @0", 90000},
    {"owners", "push_rows", "f32[5000,24] i32[8000] f32[8000,24] reduce=add -> @0", 5000},
    {"fold_short_rows", "push_rows", "f32[30000,3] i64[9000] f32[9000,3] reduce=add -> @0", 30000},
    {"ranges", "push_rows", "f32[5000,3] i32[40000] f32[40000,3] reduce=add -> @0", 5000},
    {"ranges", "scatter_add", "f32[90000] i64[40000] f32[40000] -> @0", 90000},
    {"sifted_ranges", "push_rows", "f32[30000,3] i64[30720] f32[30720,3] reduce=add -> @0", 30000},
    {"sifted_ranges", "push_rows", "f32[5000,24] i32[9000] f32[9000,24] -> @0", 5000},
    {"sifted_ranges", "scatter", "f32[600000] i64[44000] f32[44000] -> @0", 600000},
    {"partials", "scatter", "f32[90] i32[40000] f32[40000] reduce=max -> @0", 90},
    {"partitioned", "scatter_add", "f32[600000] i64[40000] f32[40000] -> @0", 600000},
    {"partitioned_rows", "push_rows", "f32[5000,3] i64[40000] f32[40000,3] reduce=add -> @0", 5000},
    {"tally", "scatter_add", "f16[5000] i64[40000] f16[40000] -> @0", 5000},
    {"tally", "scatter", "f32[60000] i64[20000] f32[20000] reduce=mean -> @0", 60000},
    {"grouped", "push_rows", "f16[5000,8] i64[40000] f16[40000,8] reduce=add -> @0", 5000},
    {"grouped", "push_rows",
     "f32[200,8] i32[40000] f32[40000,8] reduce=mean index_mode=padded -> @0", 200},
    {"group_index", "group_index", "i64[40000] size=5000 -> i64[40000] i64[5001]", 5000},
    {"pool", "pool_rows", "f32[5000,8] i64[40000] i64[3001] -> f32[3000,8]", 5000},
    {"pool_weighted", "pool_rows", "f32[5000,8] i32[40000] i32[3001] f32[40000] -> f32[3000,8]",
     5000},
    {"pool", "segment_reduce", "f32[40000,8] i64[3001] -> f32[3000,8]", 0},
    {"pool", "segment_reduce", "f32[5000,8] i64[3001] i64[40000] reduce=max -> f32[3000,8]", 5000},
    {"matches", "pool_matches",
     "f32[5000,9] i64[40000] i64[3001] f32[3000,9] f32[5000,9] -> f32[3000,9]", 5000},
    {"extremes", "segment_arg", "f32[5000,9] i32[3001] i32[40000] -> f32[3000,9] i64[3000,9]",
     5000},
    {"shared_bag", "segment_arg", "f32[5000,4] i32[3] i32[40000] -> f32[2,4] i64[2,4]", 5000},
    {"shared_bag", "segment_reduce", "f32[5000,4] i64[3] i64[40000] reduce=max -> f32[2,4]", 5000},
    {"pool_heads", "pool_rows", "f32[5000,2,8] i32[9000] i32[3001] f32[9000,2] -> f32[3000,2,8]",
     5000},
    {"softmax_ungrouped", "segment_softmax", "f32[40000,4] i64[40000] size=5000 -> f32[40000,4]",
     5000},
    {"chains_by_vectors", "dot_rows", "f32[5000,6] i64[40000] f32[5000,6] i32[40000] -> f32[40000]",
     5000}};

static bool aims_at(const refilled_call *aim, const char *path) {
  return strcmp(aim->path, path) == 0;
}

/* Two versions of each input that holds indices or offsets. */
typedef struct refiller {
  const stage *stage;
  unsigned char *other[4];
  int turn;
  atomic_bool stop;
} refiller;

static void refill(refiller *r) {
  const bool other = r->turn++ % 2 == 0;
  for (int i = 0; i < LENGTH(r->other); i++) {
    if (!r->other[i]) continue;
    const array *a = &r->stage->call->operands[i];
    /* By whole elements: memcpy may leave one half written for a moment. */
    const unsigned char *from = other ? r->other[i] : a->span;
    for (int64_t k = 0, count = element_count(a); k < count; k++) {
      if (a->dtype == DOP_I64)
        ((volatile int64_t *)r->stage->spans[i])[k] = ((const int64_t *)from)[k];
      if (a->dtype == DOP_I32)
        ((volatile int32_t *)r->stage->spans[i])[k] = ((const int32_t *)from)[k];
    }
  }
}

static void *keep_refilling(void *data) {
  refiller *r = data;
  while (!r->stop) refill(r);
  return NULL;
}

/* A pool that refills between any two phases of a call, and between any two tasks: every time. */
static void refill_and_run(void *user_data, int64_t count, void (*task)(void *task_data, int64_t i),
                           void *task_data) {
  for (int64_t i = 0; i < count; i++) {
    if (user_data) refill(user_data);
    task(task_data, i);
  }
  if (user_data && count % 2 == 0) refill(user_data); /* so that the next phase sees the other */
}

/* Which of the other version's inputs has some values far out of range. */
typedef enum wildness { TAME, WILD_INDEX, WILD_OFFSETS, WILDNESSES } wildness;

/* The other version crowds the last slots, so that counts differ. */
static void draw_other_version(refiller *r, int64_t limit, wildness wild) {
  const call *c = r->stage->call;
  draw d = {.state = settings.seed};
  for (int i = 0; i < c->input_count; i++) {
    const array *a = &c->operands[i];
    if (!is_signed(a->dtype)) continue;
    const bool is_index = terms_under_offsets(c, i) < 0;
    r->other[i] = pack_elements(a, a->span);
    for (int64_t k = 0, count = element_count(a); k < count; k++) {
      int64_t value = is_index ? limit - 1 - draw_below(&d, limit / 2) : k;
      if (wild == (is_index ? WILD_INDEX : WILD_OFFSETS) && k % 1000 == 999)
        value = k % 2000 == 999 ? 1 << 30 : limit + 50000;
      store_bits(a->dtype, r->other[i] + k * width_of(a->dtype), (uint64_t)value);
    }
  }
}

static void check_error(const stage *s, dop_status status, const dop_error *error) {
  ck_assert_msg(status == DOP_ERROR_INDEX, "%s: %s", s->call->op, error->message);
  ck_assert_msg(error->value < error->lowest || error->value >= error->limit, "%s", error->message);
  ck_assert_int_lt(error->position, element_count(&s->call->operands[error->input]));
  ck_assert(error->position >= 0 || strstr(error->message, "changed during the call"));
}

/* No sum of the terms is as large as the poison in the workspace and the outputs. */
static int64_t count_wrong_outputs(const stage *s) {
  const array *out = output_of(s->call, 0);
  const unsigned char *data = s->spans[s->call->input_count];
  const int64_t count = element_count(out);
  bool *seen = allocate_zeroed(count, sizeof *seen);
  int64_t wrong = 0;
  for (int64_t k = 0; k < count; k++, data += width_of(out->dtype)) {
    if (is_float(out->dtype)) {
      wrong += !(fabs(load_float(out->dtype, data)) < 30000);
      continue;
    }
    const uint64_t position = load_integer(out->dtype, data);
    wrong += position >= (uint64_t)count || seen[position];
    seen[position % (uint64_t)count] = true;
  }
  free(seen);
  return wrong;
}

static void restore_operands(stage *s, bool indices_too) {
  for (int i = 0; i < operand_count(s->call); i++) {
    const array *a = &s->call->operands[i];
    if (i >= s->call->input_count) {
      if (s->call->in_place == NOT_IN_PLACE) memset(s->spans[i], 0x7b, span_bytes(a));
    } else if (indices_too || !is_signed(a->dtype)) {
      memcpy(s->spans[i], a->span, span_bytes(a));
    }
  }
}

static void run_while_refilled(scene *s, const refilled_call *aim, bool by_thread, wildness wild) {
  stage *staged = &s->stage;
  refiller r = {.stage = staged};
  draw_other_version(&r, aim->index_limit, wild);
  /* More threads would group the entries instead. */
  const int32_t threads = aims_at(aim, "backup") || aims_at(aim, "sifted_ranges") ? 3 : 8;
  dop_engine_set_threads(s->rig.engine, threads);
  dop_queue_set_threads(s->rig.queue, &(dop_thread_pool){refill_and_run, by_thread ? NULL : &r},
                        threads);
  pthread_t thread;
  if (by_thread) ck_assert_int_eq(pthread_create(&thread, NULL, keep_refilling, &r), 0);
  enum { RUNS = 12 };
  dop_status statuses[RUNS];
  dop_error errors[RUNS];
  int64_t wrong = 0;
  for (int i = 0; i < RUNS; i++) {
    restore_operands(staged, false);
    if (staged->workspace) memset(staged->workspace, 0x7b, staged->workspace_bytes);
    if (!by_thread) {
      r.turn = i;
      refill(&r);
    }
    statuses[i] = launch(staged, BY_PLAN, &errors[i]);
    if (statuses[i] == DOP_OK) wrong += count_wrong_outputs(staged);
  }
  r.stop = true;
  if (by_thread) pthread_join(thread, NULL);
  ck_assert_msg(wrong == 0, "%s: %d elements are no mix of old and new", aim->call, (int)wrong);
  for (int i = 0; i < RUNS; i++) {
    /* A mix of good indices is good, but a mix of good offsets may be out of order. */
    if (statuses[i] == DOP_OK) continue;
    check_error(staged, statuses[i], &errors[i]);
    ck_assert_msg(wild == WILD_INDEX || terms_under_offsets(&s->call, errors[i].input) >= 0, "%s",
                  errors[i].message);
  }
  for (int i = 0; i < LENGTH(r.other); i++) free(r.other[i]);

  /* The guards are as they were placed, so judging a quiet run finds what the others did to them.
   */
  dop_queue_set_threads(s->rig.queue, &(dop_thread_pool){refill_and_run, NULL}, threads);
  restore_operands(staged, true);
  ASSERT_RUNS(s, BY_PLAN);
  ck_assert_msg(has_path(staged->paths, DOP_DEVICE_CPU, aim->path), "%s no longer reaches %s",
                aim->call, aim->path);
}

START_TEST(a_refilled_index_touches_only_the_operands) {
  for (const refilled_call *aim = calls; aim < calls + LENGTH(calls); aim++) {
    if (strcmp(aim->op, record_of(_i)->op) != 0) continue;
    scene *s = open_scene(CPU, NULL, aim->op, aim->call);
    fill_plainly(&(draw){.state = settings.seed}, &s->call, aim->index_limit);
    if (aims_at(aim, "sifted_ranges")) spread_evenly(&s->call.operands[1], aim->index_limit);
    if (aims_at(aim, "ranges")) {
      crowd_in_order(&(draw){.state = settings.seed}, &s->call.operands[1], aim->index_limit);
    }
    record_of(_i)->reference(&s->call);
    reload(&s->stage, &s->call);
    const bool has_offsets = terms_under_offsets(&s->call, 1) >= 0 ||
                             (s->call.input_count > 2 && terms_under_offsets(&s->call, 2) >= 0);
    const int kinds = has_offsets ? WILDNESSES : WILD_OFFSETS;
    for (int turn = 0; turn < 4 * kinds; turn++) {
      place(&s->stage, (placement){.separate = turn / 2 % 2, .poison = 0x7b});
      run_while_refilled(s, aim, turn % 2, (wildness)(turn / 4));
    }
    close_scene(s);
  }
}
END_TEST

static bool has_calls(dop_device device, const record *op) {
  for (int i = 0; i < LENGTH(calls); i++) {
    if (device.type == DOP_DEVICE_CPU && strcmp(calls[i].op, op->op) == 0) return true;
  }
  return false;
}

void add_refilled_tests(void) {
  add_op_test_where(a_refilled_index_touches_only_the_operands, has_calls);
}
