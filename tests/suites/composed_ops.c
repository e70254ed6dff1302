/* What a user's op may keep and call: other ops, its own state, and offset tables. */
#include <declops/op.h>
#include <string.h>

#include "suites/suites.h"
#include "support/harness.h"
#include "support/tracker.h"

enum { ROWS = 1 << 16, GROUPS = 1 << 10 };

typedef struct host {
  dop_engine *engine;
  dop_context *inner; /* what the kernel runs by name */
  int states;         /* alive */
} host;

static dop_status infer_nothing(dop_node *node, dop_error *error) {
  return dop_node_add_output(node, DOP_U8, 1, &(int64_t){0}, error);
}

/* Takes a workspace, and a table with an offset for each of its input's elements. */
static dop_status take_table(dop_node *node, dop_error *error) {
  const dop_tad_pack *pack;
  const int64_t *offsets;
  node->workspace_bytes = 256;
  node->state = node->user_data;
  ((host *)node->state)->states++;
  const dop_status status = dop_node_tad_pack(node, &node->inputs[0], NULL, 0, &pack, error);
  return status == DOP_OK ? dop_tad_pack_offsets(pack, node->device, &offsets, error) : status;
}

static void destroy_state(void *state) { ((host *)state)->states--; }

static dop_status run_inner(const dop_launch *launch, dop_error *error) {
  return dop_context_run(((host *)launch->node->state)->inner, launch->queue, error);
}

static dop_context *open_outer(host *h) {
  const dop_operand_schema operand = {.name = "x"};
  const dop_schema schema = {sizeof schema, "outer", "", &operand, &operand, NULL, 1, 1, 0, 0};
  const dop_op op = {.struct_size = sizeof op,
                     .schema = &schema,
                     .infer = infer_nothing,
                     .prepare = take_table,
                     .cpu_kernel = run_inner,
                     .user_data = h,
                     .destroy_state = destroy_state};
  dop_context *context;
  dop_error error;
  ASSERT_OK(dop_engine_register_op(h->engine, &op, &error));
  ASSERT_OK(dop_context_create(h->engine, "outer", &context, &error));
  dop_context_set_output(context, 0, &(dop_tensor){NULL, CPU, 1, DOP_U8, &(int64_t){0}, NULL, 0});
  return context;
}

static dop_tensor vector(int32_t *data, const int64_t *length) {
  return (dop_tensor){data, CPU, 1, DOP_I32, length, NULL, 0};
}

START_TEST(an_inner_call_cannot_take_the_outer_workspace) {
  static int32_t index[ROWS], order[ROWS], offsets[GROUPS + 1];
  const dop_tensor tensors[] = {vector(index, &(int64_t){ROWS}), vector(order, &(int64_t){ROWS}),
                                vector(offsets, &(int64_t){GROUPS + 1})};
  host h = {0};
  dop_queue *queue;
  dop_context *grouping, *copying;
  dop_plan *plan;
  dop_error error;
  ASSERT_OK(dop_engine_create(NULL, &h.engine, &error));
  ASSERT_OK(dop_queue_create(h.engine, CPU, NULL, &queue, &error));
  ASSERT_OK(dop_context_create(h.engine, "group_index", &grouping, &error));
  ASSERT_OK(dop_context_create(h.engine, "copy", &copying, &error));
  dop_context *outer = open_outer(&h);
  dop_context_set_input(outer, 0, &tensors[2]);
  dop_context_set_int(grouping, "size", GROUPS);
  dop_context_set_input(grouping, 0, &tensors[0]);
  dop_context_set_output(grouping, 0, &tensors[1]);
  dop_context_set_output(grouping, 1, &tensors[2]);
  ASSERT_OK(dop_context_prepare(grouping, &plan, &error));
  ck_assert_uint_gt(dop_plan_workspace_bytes(plan), 0);
  h.inner = grouping;
  ASSERT_STATUS(dop_context_run(outer, queue, &error), DOP_ERROR_ARGUMENT);
  ASSERT_MENTIONS("scratch");
  ASSERT_OK(dop_context_run(grouping, queue, &error));
  ck_assert_int_eq(offsets[GROUPS], ROWS);

  /* One that needs no workspace is welcome. */
  dop_context_set_input(copying, 0, &tensors[1]);
  dop_context_set_output(copying, 0, &tensors[0]);
  h.inner = copying;
  ASSERT_OK(dop_context_run(outer, queue, &error));
  ck_assert_int_eq(index[ROWS - 1], ROWS - 1);
  dop_plan_destroy(plan);
  dop_context_destroy(outer);
  dop_context_destroy(copying);
  dop_context_destroy(grouping);
  dop_queue_destroy(queue);
  dop_engine_destroy(h.engine);
}
END_TEST

START_TEST(cached_plans_answer_for_their_tables_and_free_their_state) {
  enum { CACHE_BYTES = 2 << 20, SHAPES = 64 };
  tracker memory = {0};
  host h = {.engine =
                tracked_engine(&memory, (dop_engine_options){.tad_cache_bytes = CACHE_BYTES,
                                                             .plan_cache_bytes = CACHE_BYTES})};
  dop_context *outer = open_outer(&h);
  dop_error error;
  for (int64_t length = ROWS; length < ROWS + SHAPES; length++) {
    const dop_tensor x = vector(NULL, &length);
    dop_plan *plan;
    dop_context_set_input(outer, 0, &x);
    ASSERT_OK(dop_context_prepare(outer, &plan, &error));
    dop_plan_destroy(plan);
    ck_assert_int_lt(memory.host_bytes, (int64_t)2 * CACHE_BYTES);
  }
  ck_assert_int_gt(h.states, 0);
  dop_context_destroy(outer);
  dop_engine_destroy(h.engine);
  ck_assert_int_eq(h.states, 0);
  ck_assert_int_eq(memory.live_blocks, 0);
}
END_TEST

void add_composed_ops_tests(void) {
  add_test(an_inner_call_cannot_take_the_outer_workspace);
  add_test(cached_plans_answer_for_their_tables_and_free_their_state);
}
