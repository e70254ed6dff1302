/* An index, and offsets, that another stream refills during a call, on every route of a GPU. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/cuda.h"
#include "support/internals.h"
#include "support/scene.h"

typedef struct refilled_call {
  const char *route;
  const char *op;
  const char *call;
  int64_t index_limit;
} refilled_call;

#define ELEMENTS "f32[5000] i64[90000] f32[90000]"
#define LANES "f32[128,600] i64[128,700] f32[128,700] axis=1"
static const refilled_call calls[] = {
    {"direct", "pull_rows", "f32[5000,6] i32[90000] -> f32[90000,6]", 5000},
    {"direct", "gather_nd", "f32[70,70] i64[90000,2] -> f32[90000]", 70},
    {"staged", "gather", "f32[128,600] i64[128,700] axis=1 -> f32[128,700]", 600},
    {"staged", "scatter_fill", "f32[128,600] i64[128,700] axis=1 value=1 -> @0", 600},
    {"direct", "scatter_fill", "f32[5000] i64[90000] value=1 -> @0", 5000},
    {"unordered", "scatter", "u32[5000] i64[90000] u32[90000] reduce=add -> @0", 5000},
    {"few", "push_rows", "f16[5000,800] i64[250] f16[250,800] -> @0", 5000},
    {"owners", "push_rows", "f16[5000,8] i64[16000] f16[16000,8] reduce=add -> @0", 5000},
    {"owners", "push_rows", "f16[5000,8] i64[16000] f16[16000,8] -> @0", 5000},
    {"buckets_of_lanes", "scatter", LANES " reduce=mean -> @0", 600},
    {"buckets_of_keys", "scatter_add", ELEMENTS " -> @0", 5000},
    {"last_writer", "scatter", ELEMENTS " -> @0", 5000},
    {"last_writer", "scatter", "u8[990000] i64[90000] u8[90000] -> @0", 990000},
    {"last_writer", "scatter", "u8[33,600] i32[33,5000] u8[33,5000] axis=1 -> @0", 600},
    {"sorted_in_chunks", "scatter_add", ELEMENTS " index_mode=padded -> @0", 5000},
    {"owners_of_chunks", "scatter_add", ELEMENTS " -> @0", 5000},
    {"owners_of_chunks", "scatter", ELEMENTS " -> @0", 5000},
    {"owners_of_chunks", "push_rows", "f32[5000,4] i64[90000] f32[90000,4] reduce=add -> @0", 5000},
    {"sorted_in_chunks", "scatter_add", "f32[1990000] i64[90000] f32[90000] -> @0", 1990000},
    {"unordered", "scatter", ELEMENTS " reduce=min include_self=false -> @0", 5000},
    {"sorted", "scatter_add", ELEMENTS " -> @0", 5000},
    {NULL, "group_index", "i64[90000] size=5000 -> i64[90000] i64[5001]", 5000},
    {NULL, "pool_rows", "f32[5000,8] i64[90000] i64[3001] f32[90000] -> f32[3000,8]", 5000},
    {NULL, "segment_reduce", "f32[90000,8] i64[3001] -> f32[3000,8]", 0},
    {NULL, "segment_reduce", "f32[5000,8] i64[301] i64[90000] reduce=logsumexp -> f32[300,8]",
     5000},
    {NULL, "pool_matches",
     "f32[5000,8] i64[90000] i64[3001] f32[3000,8] f32[5000,8] -> f32[3000,8]", 5000},
    {NULL, "segment_arg", "f32[5000,8] i32[3001] i32[90000] -> f32[3000,8] i64[3000,8]", 5000},
    {NULL, "segment_arg", "f32[5000,8] i32[9] i32[90000] -> f32[8,8] i64[8,8]", 5000},
    {NULL, "segment_reduce", "f32[5000,3] i64[9] i64[90000] reduce=logsumexp -> f32[8,3]", 5000},
    {NULL, "pool_rows", "f32[5000,2] i64[30000] i64[70001] -> f32[70000,2]", 5000},
    {NULL, "segment_softmax", "f32[90000,4] i64[90000] size=5000 -> f32[90000,4]", 5000},
    {NULL, "dot_rows", "f32[5000,8] i64[90000] f32[5000,8] i32[90000] -> f32[90000]", 5000}};

/* Good indices that crowd the last slots, and good offsets that differ. `wild` ones are neither. */
static unsigned char *other_version(const array *a, int64_t index_limit, bool wild) {
  unsigned char *bytes = allocate_zeroed(element_count(a), width_of(a->dtype));
  for (int64_t k = 0; k < element_count(a); k++) {
    int64_t value = index_limit > 0 ? index_limit - 1 - k % 7 : k;
    if (wild && k % 1000 == 999) value = k % 2000 == 999 ? 1 << 30 : -50000;
    store_bits(a->dtype, bytes + k * width_of(a->dtype), (uint64_t)value);
  }
  return bytes;
}

static void run_while_refilled(scene *s, int operand, int64_t index_limit, bool wild) {
  const int runs = settings.per_path > 0 ? 3 : 200;
  const array *a = &s->call.operands[operand];
  const size_t bytes = span_bytes(a);
  rig other = open_rig(CUDA, NULL);
  unsigned char *versions = rig_allocate(&other, 2 * bytes);
  unsigned char *second = other_version(a, index_limit, wild);
  rig_copy(&other, versions, a->span, bytes);
  rig_copy(&other, versions + bytes, second, bytes);
  rig_wait(&other);
  rig_wait(&s->rig);
  for (int run = 0; run < runs; run++) {
    dop_error error;
    for (int i = 0; i < 3; i++) {
      rig_copy(&other, s->stage.spans[operand], versions + (run + i) % 2 * bytes, bytes);
      if (i == 0) ASSERT_OK(launch(&s->stage, BY_PLAN, &error));
    }
    if (run % 8 != 7 && run != runs - 1) continue;
    const dop_status status = dop_queue_sync(s->rig.queue, &error);
    if (status == DOP_OK) continue;
    /* A mix of good indices is good, but a mix of good offsets may be out of order. */
    ck_assert_msg(status == DOP_ERROR_INDEX && (wild || index_limit == 0), "%s", error.message);
    ck_assert_msg(error.value < error.lowest || error.value >= error.limit, "%s", error.message);
    ck_assert(error.position >= 0 || strstr(error.message, "changed during the call"));
  }
  rig_wait(&other);
  free(second);
  rig_free(&other, versions);
  close_rig(&other);
}

START_TEST(a_refilled_index_touches_only_the_operands) {
  for (const refilled_call *aim = calls; aim < calls + LENGTH(calls); aim++) {
    if (strcmp(aim->op, record_of(_i)->op) != 0) continue;
    scene *s = open_scene(CUDA, NULL, aim->op, aim->call);
    const call *c = &s->call;
    fill_plainly(&(draw){.state = settings.seed}, c, aim->index_limit);
    record_of(_i)->reference(&s->call);
    reload(&s->stage, c);
    dop_error error;
    take_route(&s->rig, aim->route);
    place(&s->stage, (placement){.separate = settings.per_path > 0, .poison = 0x7b});
    ASSERT_OK(prepare(&s->stage, &error));
    for (int i = 0; i < c->input_count; i++) {
      if (!is_signed(c->operands[i].dtype)) continue;
      const int64_t index_limit = terms_under_offsets(c, i) < 0 ? aim->index_limit : 0;
      for (int wild = 0; wild < 2; wild++) run_while_refilled(s, i, index_limit, wild);
      rig_copy(&s->rig, s->stage.spans[i], c->operands[i].span, span_bytes(&c->operands[i]));
    }
    /* The guards are as they were placed, so a quiet run's judge finds what the others did. */
    rig_copy(&s->rig, s->stage.spans[0], c->operands[0].span, span_bytes(&c->operands[0]));
    ASSERT_RUNS(s, BY_PLAN);
    close_scene(s);
  }
}
END_TEST

static bool has_calls(dop_device device, const record *op) {
  for (int i = 0; i < LENGTH(calls); i++) {
    if (device.type == DOP_DEVICE_CUDA && strcmp(calls[i].op, op->op) == 0) return true;
  }
  return false;
}

void add_cuda_refilled_tests(void) {
  add_op_test_where(a_refilled_index_touches_only_the_operands, has_calls);
}
