/* Operands at any address, and strides in bytes that are no multiple of the element. */
#include <declops/op.h>
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"
#include "support/tracker.h"
#include "support/transfer.h"

enum { GAP = 0x5a };

/* An operand moved into memory of its own exact size. */
typedef struct packed {
  array bytes; /* where its elements begin, as an array of u8 */
  size_t width;
  size_t shift;
  size_t size;
  unsigned char *memory;
} packed;

/* As a field of packed records, as their rows, or only shifted. */
static packed pack_oddly(const array *a, draw *d) {
  packed p = {.bytes = *a, .width = width_of(a->dtype), .shift = (size_t)draw_between(d, 0, 7)};
  const int64_t padding = draw_between(d, 0, 3);
  const bool by_rows = can_go_far(a) && one_in(d, 2);
  p.bytes.dtype = DOP_U8;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    p.bytes.strides[axis] *= (int64_t)p.width + (by_rows ? 0 : padding);
  }
  if (by_rows) p.bytes.strides[0] += padding;
  p.size = p.shift + span_bytes(&p.bytes) + p.width - 1;
  p.memory = memset(allocate_zeroed(1, p.size + !p.size), GAP, p.size);
  return p;
}

static void put_elements(const packed *p, unsigned char *memory, const unsigned char *elements) {
  for (int64_t i = 0, count = element_count(&p->bytes); i < count; i++) {
    memcpy(memory + p->shift + byte_of(&p->bytes, i), elements + i * p->width, p->width);
  }
}

static bool holds_only(const packed *p, const unsigned char *elements) {
  unsigned char *right = memset(allocate_zeroed(1, p->size + 1), GAP, p->size);
  put_elements(p, right, elements);
  const bool same = memcmp(right, p->memory, p->size) == 0;
  free(right);
  return same;
}

static bool runs_when_packed(stage *s, draw *d) {
  const call *c = s->call;
  packed *operands = allocate_zeroed(operand_count(c), sizeof *operands);
  for (int i = 0; i < operand_count(c); i++) {
    const array *a = &c->operands[i];
    const packed *p = &operands[home_of(c, i)];
    if (home_of(c, i) == i) operands[i] = pack_oddly(a, d);
    dop_tensor tensor = tensor_of(&p->bytes);
    tensor.dtype = a->dtype;
    tensor.data = element_count(a) > 0 ? p->memory + p->shift + byte_of(&p->bytes, 0) : NULL;
    if (i >= c->input_count) {
      dop_context_set_byte_strided_output(s->context, i - c->input_count, &tensor);
      continue;
    }
    unsigned char *elements = pack_elements(a, a->span);
    put_elements(p, p->memory, elements);
    free(elements);
    dop_context_set_byte_strided_input(s->context, i, &tensor);
  }
  dop_error error;
  dop_queue_set_threads(s->rig->queue, NULL, (int32_t)draw_between(d, 1, 3));
  const dop_status status = launch(s, ONE_SHOT, &error);
  bool right = status == c->error.status || complain(s, "it gave %s", dop_status_name(status));
  for (int i = c->input_count; right && status == DOP_OK && i < operand_count(c); i++) {
    right = holds_only(&operands[home_of(c, i)], c->operands[i].result) ||
            complain(s, "operand %d, or a byte between its elements, is wrong", i);
  }
  for (int i = 0; i < operand_count(c); i++) free(operands[i].memory);
  free(operands);
  return right;
}

START_TEST(every_op_runs_on_packed_records) { check_samples(_i, 12, 40000, runs_when_packed); }
END_TEST

START_TEST(a_pull_and_a_push_in_place_do_not_copy_the_table) {
  enum { ROWS = 500000, RECORD = 1 + 2 * sizeof(double) };
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  scene *push = open_scene(CPU, engine, "push_rows",
                           "f64[1,2] i64[2]={499999,499999} f64[2,2]={1,2,3,4} reduce=add -> @0");
  scene *pull = open_guest_scene(push, "pull_rows", "f64[1,2] i64[1]={499999} -> f64[1,2]={4,6}");
  unsigned char *fields = allocate_zeroed(ROWS, RECORD);
  const dop_tensor table = {fields, CPU, 2, DOP_F64, (int64_t[]){ROWS, 2}, (int64_t[]){RECORD, 8},
                            1};
  dop_context_set_byte_strided_input(push->stage.context, 0, &table);
  dop_context_set_byte_strided_output(push->stage.context, 0, &table);
  dop_context_set_byte_strided_input(pull->stage.context, 0, &table);
  ASSERT_RUNS(push, ONE_SHOT);
  ASSERT_RUNS(pull, ONE_SHOT);
  ck_assert_int_eq(memory.large_requests, 0);
  free(fields);
  close_scene(pull);
  close_scene(push);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(whole_elements_share_a_plan_and_partial_ones_may_not_overlap) {
  scene *s = open_scene(device_of(_i), NULL, "copy", "f32[1,3]={1,2,3} -> f32[1,3]={1,2,3}");
  ASSERT_RUNS(s, ONE_SHOT);
  dop_tensor out = staged_tensor(&s->stage, 1);
  out.strides = (int64_t[]){13, 4};
  dop_context_set_byte_strided_output(s->stage.context, 0, &out);
  ASSERT_RUNS(s, ONE_SHOT);
  ck_assert_uint_eq(cache_stats(s->rig.engine, DOP_CACHE_PLANS).misses, 1);
  reload(&s->stage, &s->call);
  out.strides = (int64_t[]){0, 3};
  dop_context_set_byte_strided_output(s->stage.context, 0, &out);
  if (is_cuda(&s->rig)) {
    ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "as a GPU needs");
  } else {
    ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_OVERLAP, "itself");
  }
  close_scene(s);
}
END_TEST

static dop_status infer_scalar(dop_node *node, dop_error *error) {
  return dop_node_add_output(node, DOP_F32, 0, NULL, error);
}

static dop_status take_first(const dop_launch *launch, dop_error *error) {
  (void)error;
  *(float *)launch->outputs[0] = *(const float *)launch->inputs[0];
  return DOP_OK;
}

START_TEST(a_users_op_gets_only_aligned_operands) {
  const dop_operand_schema x = {.name = "x"};
  const dop_operand_schema out = {.name = "out"};
  const dop_schema schema = {sizeof schema, "first", NULL, &x, &out, NULL, 1, 1, 0, 0};
  const dop_op op = {sizeof op, &schema, .infer = infer_scalar, .cpu_kernel = take_first};
  dop_engine *engine;
  dop_error error;
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &op, &error));
  scene *s = open_scene(CPU, engine, "first", "f32[2]/[2]={7,8} -> f32[]={7}");
  dop_tensor tensor = staged_tensor(&s->stage, 0);
  tensor.byte_offset = 1;
  dop_context_set_input(s->stage.context, 0, &tensor);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "not aligned");
  tensor.byte_offset = 0;
  tensor.strides = &(int64_t){5};
  dop_context_set_byte_strided_input(s->stage.context, 0, &tensor);
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_ARGUMENT, "not aligned");
  tensor.strides = &(int64_t){8};
  dop_context_set_byte_strided_input(s->stage.context, 0, &tensor);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
  dop_engine_destroy(engine);
}
END_TEST

void add_unaligned_tests(void) {
  add_op_test(every_op_runs_on_packed_records, ON_CPU);
  add_test(a_pull_and_a_push_in_place_do_not_copy_the_table);
  add_device_test(whole_elements_share_a_plan_and_partial_ones_may_not_overlap, ON_BOTH);
  add_test(a_users_op_gets_only_aligned_operands);
}
