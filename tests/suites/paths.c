/* Runs the calls of aims/, which take branches that random samples seldom do. Each must run the
 * path that it names, so that a change of tuning cannot turn it aside unnoticed. Each runs again
 * with a bad index at its end. */
#include <stdlib.h>
#include <string.h>

#include "aims/aims.h"
#include "samples/crowds.h"
#include "suites/suites.h"
#include "support/internals.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/scene.h"

static const aim_list *lists_for(dop_device device) {
  return device.type == DOP_DEVICE_CUDA ? cuda_aims : cpu_aims;
}

/* NULL if the call has none. */
static const array *offsets_of(const call *c) {
  for (int i = 0; i < c->input_count; i++) {
    if (terms_under_offsets(c, i) >= 0) return &c->operands[i];
  }
  return NULL;
}

/* Anything if the call has none. */
static const array *index_of(const call *c) {
  if (c->input_count == 1) return &c->operands[0];
  return &c->operands[offsets_of(c) == &c->operands[1] ? 2 : 1];
}

static void fill(draw *d, const call *c, const aimed_call *aim) {
  const array *index = index_of(c);
  const array *offsets = offsets_of(c);
  unsigned char *written =
      aim->filling == OFFSETS_AS_WRITTEN && offsets ? pack_elements(offsets, offsets->span) : NULL;
  if (aim->filling != AS_WRITTEN) fill_plainly(d, c, aim->index_limit);
  if (written) memcpy(offsets->span, written, span_bytes(offsets));
  free(written);
  if (aim->filling == POWERS && offsets) {
    bag_by_powers(offsets, terms_under_offsets(c, (int)(offsets - c->operands)));
  }
  if (aim->filling == POWERS && !offsets) crowd_by_powers(d, index, aim->index_limit);
  if (aim->filling == GRID_EDGES) steer_sums_to_grid_edges(d, &c->operands[0]);
  if (aim->filling == SWINGS) swing_sums(d, &c->operands[0]);
  if (aim->filling == LATE_NAN) put_nan_after_infinity(&c->operands[0]);
  if (aim->filling == PHASES) crowd_in_phases(d, index, aim->index_limit);
  if (aim->filling == ONE_HASH) crowd_one_hash(index, aim->index_limit);
  if (aim->filling == IN_ORDER || aim->filling == STRAYS)
    crowd_in_order(d, index, aim->index_limit);
  if (aim->filling == SPREAD || aim->filling == SPREAD_STRAYS)
    spread_evenly(index, aim->index_limit);
  if (aim->filling == SPREAD_LOW) spread_evenly(index, aim->index_limit / 4);
  if (aim->filling == STRAYS || aim->filling == SPREAD_STRAYS) {
    add_strays(d, index, index_mode_of(c) == STRICT ? 0 : -aim->index_limit, aim->index_limit);
  }
  if (index_mode_of(c) == SKIP) skip_stretches(index);
}

/* A GPU runs it both ways. The CPU runs it on each instruction set. */
static void check_call(report *tally, rig *r, const sample *what, const char *path, int sets) {
  stage s = open_stage(r, &what->call);
  for (int turn = 0; turn < (is_cuda(r) ? 2 : sets); turn++) {
    const calling way = (calling)((what->number + turn) % 2);
    if (!is_cuda(r)) set_instruction_set(r->queue, turn);
    place(&s, (placement){.separate = turn == 1, .poison = 0xff});
    begin_run(what, &s, "%s, %s", calling_name(way),
              is_cuda(r) ? "CUDA" : instruction_set_name(turn));
    bool passed = launch_and_judge(&s, way);
    const bool avoids = path && *path == '!';
    if (passed && path &&
        has_path(s.paths, (dop_device_type)r->device.type, path + avoids) == avoids)
      passed =
          complain(&s, avoids ? "it now reaches %s" : "it no longer reaches %s", path + avoids);
    end_run(tally, passed);
  }
  close_stage(&s);
}

static void check_aim(report *tally, rig *r, sample *what, const aimed_call *aim, int sets) {
  /* A GPU's checker would take minutes over more. */
  enum { MOST_CHECKED_ENTRIES = 1 << 20 };
  const array *index = index_of(&what->call);
  if (settings.per_path > 0 && element_count(index) > MOST_CHECKED_ENTRIES) return;
  fill(&(draw){.state = settings.seed}, &what->call, aim);
  what->record->reference(&what->call);
  /* A lesser GPU has other thresholds. */
  const bool is_lesser = is_cuda(r) && settings.gpu_shared_kb > 0;
  check_call(tally, r, what, is_lesser ? NULL : aim->path, sets);
  if (aim->index_limit == 0 || index_mode_of(&what->call) != STRICT) return;
  unsigned char *last = index->span + byte_of(index, element_count(index) - 1);
  store_bits(index->dtype, last, (uint64_t)aim->index_limit);
  what->record->reference(&what->call);
  check_call(tally, r, what, NULL, sets);
}

START_TEST(aimed_calls_reach_their_paths) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  const int sets = instruction_set_count(&r);
  prefetch_twice_from_large_sources(r.queue);
  report tally = {0};
  int number = 0;
  for (const aim_list *list = lists_for(r.device); list->aims; list++) {
    take_route(&r, list->gpu_route);
    dop_engine_set_threads(r.engine, list->threads);
    dop_queue_set_threads(r.queue, &pthread_pool, 0);
    for (const aimed_call *aim = list->aims; aim->op; aim++, number++) {
      if (!is_case_selected(number) || strcmp(aim->op, op->op) != 0) continue;
      sample what = parse_sample(aim->op, aim->call, number);
      check_aim(&tally, &r, &what, aim, sets);
      free_call(&what.call);
    }
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

static bool is_aimed_at(dop_device device, const record *op) {
  for (const aim_list *list = lists_for(device); list->aims; list++) {
    for (const aimed_call *aim = list->aims; aim->op; aim++) {
      if (strcmp(aim->op, op->op) == 0) return true;
    }
  }
  return false;
}

/* An f32 total would stop at 2^24. */
START_TEST(the_mean_of_twenty_million_ones_is_one) {
  static const char *const calls[][2] = {
      {"scatter", "f32[1]={1} i32[20000000]/[0] f32[20000000]/[0]={1} reduce=mean -> @0={1}"},
      {"pool_rows", ("f32[1,2]={1} i32[20000000]/[0] i32[2]={0,20000000} reduce=mean -> "
                     "f32[1,2]={1}")}};
  if (settings.per_path > 0) {
    skip_test("a GPU's checker would take minutes");
    return;
  }
  for (int i = 0; i < LENGTH(calls); i++) {
    scene *s = open_scene(device_of(_i), NULL, calls[i][0], calls[i][1]);
    ASSERT_RUNS(s, ONE_SHOT);
    close_scene(s);
  }
}
END_TEST

void add_paths_tests(void) {
  add_op_test_where(aimed_calls_reach_their_paths, is_aimed_at);
  add_device_test(the_mean_of_twenty_million_ones_is_one, ON_BOTH);
}
