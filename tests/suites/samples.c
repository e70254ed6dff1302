/* Every op against its reference, on random samples, in every way of running it. */
#include <inttypes.h>
#include <string.h>

#include "suites/suites.h"
#include "support/internals.h"
#include "support/ledger.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/transfer.h"

/* One turn of every kind through every size, twice. */
enum { CASES_PER_KIND = 46 };
enum { NUMBERS_PER_SIZE = 1000000 };

static bool infers_the_outputs(stage *s) {
  const call *c = s->call;
  const dop_tensor *outputs;
  int32_t count;
  dop_error error;
  if (dop_context_infer(s->context, &outputs, &count, &error) != DOP_OK)
    return complain(s, "infer failed: %s", error.message);
  if (count != c->output_count) return complain(s, "infer gives %d outputs", count);
  for (int i = 0; i < count; i++) {
    const dop_tensor *got = &outputs[i];
    const array right = dense_array(output_of(c, i)->dtype, output_of(c, i)->shape);
    bool same = got->dtype == right.dtype && got->rank == right.shape.rank && !got->data &&
                got->device.type == s->rig->device.type;
    for (int axis = 0; same && axis < got->rank; axis++) {
      const bool stride_matters = element_count(&right) > 0 && right.shape.at[axis] > 1;
      same = got->shape[axis] == right.shape.at[axis] &&
             (!stride_matters || got->strides[axis] == right.strides[axis]);
    }
    if (!same) return complain(s, "infer describes output %d wrongly", i);
  }
  return true;
}

/* For the indices of a call in which they are not all i32, or all i64. */
static int64_t widened_bytes(const stage *s) {
  const call *c = s->call;
  const dop_schema *schema;
  dop_error error;
  ASSERT_OK(dop_engine_find_op(s->rig->engine, c->op, &schema, &error));
  bool all_i32 = true;
  bool all_i64 = true;
  int64_t count = 0;
  for (int i = 0; i < smaller(c->input_count, schema->input_count); i++) {
    if (!(schema->inputs[i].flags & DOP_OPERAND_INDICES)) continue;
    all_i32 &= c->operands[i].dtype == DOP_I32;
    all_i64 &= c->operands[i].dtype == DOP_I64;
    count += smaller(element_count(&c->operands[i]), (int64_t)span_bytes(&c->operands[i]));
  }
  return all_i32 || all_i64 ? 0 : 8 * count;
}

static bool keeps_the_workspace_bound(stage *s) {
  const int64_t bound =
      48 * s->call->index_elements + widened_bytes(s) + 64 * operand_count(s->call) + (4 << 20);
  if (!s->plan || (int64_t)s->workspace_bytes <= bound) return true;
  return complain(s, "its workspace is %zu bytes, over the bound of %" PRId64, s->workspace_bytes,
                  bound);
}

typedef struct turn {
  int threads;
  bool uses_pool;
  int set;
  calling way;
  placement placement;
  const char *gpu_route;
} turn;

static bool run_turn(report *tally, const sample *what, stage *s, turn t) {
  const char *way = calling_name(t.way);
  const char *room = t.placement.separate ? "separate allocations" : "guarded";
  if (is_cuda(s->rig)) {
    begin_run(what, s, "%s, %s, workspace of 0x%02x, route %s", way, room, t.placement.poison,
              t.gpu_route ? t.gpu_route : "of its choice");
    take_route(s->rig, t.gpu_route);
  } else {
    begin_run(what, s, "%s, %s, workspace of 0x%02x, %d threads of %s, %s", way, room,
              t.placement.poison, t.threads, t.uses_pool ? "a host's pool" : "OpenMP",
              instruction_set_name(t.set));
    /* The pool's turn has a plan that was made for another count. */
    if (!t.uses_pool) dop_engine_set_threads(s->rig->engine, t.threads);
    dop_queue_set_threads(s->rig->queue, t.uses_pool ? &pthread_pool : NULL, t.threads);
    set_instruction_set(s->rig->queue, t.set);
  }
  place(s, t.placement);
  const bool passed =
      launch_and_judge(s, t.way) && keeps_the_workspace_bound(s) && infers_the_outputs(s);
  if (passed) enter_paths("samples", what, s);
  return end_run(tally, passed);
}

/* The CPU takes operands at any address. */
static void misalign(draw *d, const call *c) {
  for (int i = 0; i < operand_count(c); i++) {
    array *a = &c->operands[i];
    if (home_of(c, i) != i) {
      a->shift = c->operands[c->in_place].shift;
    } else if (!one_in(d, 4)) {
      a->shift = (size_t)draw_below(d, 256);
    }
  }
}

/* A capped workspace can send a write down any route that is able to take it. */
static const char *draw_gpu_route(draw *d, const call *c) {
  static const char *const fills[] = {"direct", "staged", "owners"};
  static const char *const assignments[] = {"last_writer", "buckets_of_lanes", "owners_of_chunks",
                                            "owners"};
  static const char *const reductions[] = {
      "sorted_in_chunks", "sorted",           "buckets_of_keys", "buckets_of_lanes",
      "buckets_of_lanes", "owners_of_chunks", "owners"};
  if (c->input_count < 3) return DRAW_FROM(d, fills);
  /* Left to itself, only a large minimum or maximum takes atomics, and few samples are such. */
  const bool is_extreme = reduction_of(c) == MIN || reduction_of(c) == MAX;
  const bool is_wide_float = c->operands[0].dtype == DOP_F32 || c->operands[0].dtype == DOP_F64;
  if (is_extreme && is_wide_float && !one_in(d, 4)) return "unordered";
  return reduction_of(c) != ASSIGN ? DRAW_FROM(d, reductions) : DRAW_FROM(d, assignments);
}

static void run_sample(report *tally, sample *what, rig *r, int set_count) {
  static const int poisons[] = {0x00, 0xff, 0x7f, 0xa5, 0x01, 0x80};
  draw *d = &what->draw;
  const int threads[] = {1, 2, 7, one_in(d, 8) ? 100 : (int)draw_between(d, 3, 16)};
  const int turns = is_cuda(r) ? 2 : LENGTH(threads);
  const int64_t first_set = draw_below(d, set_count);
  const int64_t first_way = draw_below(d, 2);
  /* An allocation costs a GPU too long, unless a sanitizer is there to make use of it. */
  const int64_t separate_turn = is_cuda(r) && settings.per_path == 0 ? -1 : draw_below(d, turns);
  if (!is_cuda(r) && one_in(d, 4)) misalign(d, &what->call);
  stage s = open_stage(r, &what->call);
  for (int i = 0; i < turns; i++) {
    const turn t = {.threads = threads[i],
                    .uses_pool = i == LENGTH(threads) - 1,
                    .set = (int)((first_set + i) % set_count),
                    .way = (calling)((first_way + (i + 1) / 2) % 2),
                    .placement = {.separate = i == separate_turn, .poison = DRAW_FROM(d, poisons)},
                    .gpu_route = is_cuda(r) && i > 0 ? draw_gpu_route(d, &what->call) : NULL};
    if (!run_turn(tally, what, &s, t)) break;
  }
  close_stage(&s);
}

START_TEST(samples_match_the_reference) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  const int set_count = instruction_set_count(&r);
  /* A GPU has paths that only larger samples take. */
  const int kinds = kind_count(op);
  const int64_t usual[SAMPLE_SIZES] = {CASES_PER_KIND * kinds, (is_cuda(&r) ? 16 : 0) * kinds,
                                       is_cuda(&r) ? kinds : 1};
  report tally = {0};
  for (sample_size size = ANY_SIZE; size < SAMPLE_SIZES; size++) {
    /* Sizes are numbered apart, so that a number means the same whatever the percentage. */
    const int64_t first =
        size * NUMBERS_PER_SIZE + (size == LARGE ? (int64_t)(settings.seed % 1000) : 0);
    const int64_t count =
        settings.only_case < 0 ? usual[size] * settings.percent / 100 : NUMBERS_PER_SIZE;
    for (int64_t number = first; number < first + count; number++) {
      if (!is_sample_selected("samples", r.device, op, number)) continue;
      sample what = make_sample(op, number, (sample_options){INT64_MAX, true, .size = size});
      set_prefetch_twice(r.queue, number / kinds % 2 == 0);
      run_sample(&tally, &what, &r, set_count);
      free_call(&what.call);
    }
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

void add_samples_tests(void) { add_op_test(samples_match_the_reference, ON_BOTH); }
