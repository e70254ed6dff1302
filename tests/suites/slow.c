/* Every op on more than 2^31 elements.
 *
 * The reference runs each of a record's `giants`, a small call. Its axes of extent PERIOD are then
 * stretched, and their data repeated, in such a way that the result repeats too. Where a stretched
 * index meets an unstretched table, repeating it changes nothing: the last write wins, or bytes
 * wrap, as the number of repeats is 1 more than a multiple of 256. */
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/cuda.h"
#include "support/harness.h"

enum { PERIOD = 1009, CHUNK_BYTES = 1 << 24, MOST_OPERANDS = 5 };
#define MANY ((INT64_C(1) << 31) + 1000)

typedef struct giant {
  rig rig;
  dop_plan *plan;
  int input_count;
  int count;
  array layouts[MOST_OPERANDS];
  void *data[MOST_OPERANDS];
  unsigned char *owned[MOST_OPERANDS];
} giant;

static size_t available_bytes(const rig *r) {
  if (is_cuda(r)) return cuda_free_bytes();
  FILE *info = fopen("/proc/meminfo", "r");
  size_t kilobytes = 0;
  for (char line[100]; info && fgets(line, sizeof line, info);) {
    if (strncmp(line, "MemAvailable:", 13) == 0) kilobytes = strtoull(line + 13, NULL, 10);
  }
  if (info) fclose(info);
  return kilobytes * 1024;
}

/* Plans the call on the giant's layouts and allocates them, unless they do not fit. */
static bool raise_giant(giant *g, const call *c) {
  dop_context *context;
  dop_error error;
  size_t bytes = 0;
  g->input_count = c->input_count;
  ASSERT_OK(dop_context_create(g->rig.engine, c->op, &context, &error));
  apply_attributes(c, context);
  for (int i = 0; i < g->count; i++) {
    dop_tensor tensor = tensor_of(&g->layouts[i]);
    tensor.device = g->rig.device;
    if (i < c->input_count) dop_context_set_input(context, i, &tensor);
    if (i >= c->input_count) dop_context_set_output(context, i - c->input_count, &tensor);
    if (i < c->input_count || c->in_place == NOT_IN_PLACE) bytes += span_bytes(&g->layouts[i]);
  }
  ASSERT_OK(dop_context_prepare(context, &g->plan, &error));
  dop_context_destroy(context);
  bytes += dop_plan_workspace_bytes(g->plan);
  if (bytes > available_bytes(&g->rig) / 10 * 9 ||
      bytes / 1000000000 >= (size_t)settings.most_gigabytes) {
    printf("left out, as it needs %.1f GB\n", (double)bytes / 1e9);
    return false;
  }
  for (int i = 0; i < g->count; i++) {
    if (i < c->input_count || c->in_place == NOT_IN_PLACE)
      g->owned[i] = rig_allocate(&g->rig, span_bytes(&g->layouts[i]));
    g->data[i] = g->owned[i] ? g->owned[i] : g->data[c->in_place];
    if (i >= c->input_count && g->owned[i])
      rig_fill(&g->rig, g->owned[i], 0xa5, span_bytes(&g->layouts[i]));
  }
  g->rig.workspace.memory = rig_allocate(&g->rig, dop_plan_workspace_bytes(g->plan));
  return true;
}

static dop_status run_giant(giant *g, dop_error *error) {
  const dop_status status = dop_plan_run(
      g->plan, g->rig.queue, (const void *const *)g->data, g->input_count, g->data + g->input_count,
      g->count - g->input_count, g->rig.workspace.memory, dop_plan_workspace_bytes(g->plan), error);
  return status == DOP_OK ? dop_queue_sync(g->rig.queue, error) : status;
}

static void fell_giant(giant *g) {
  for (int i = 0; i < g->count; i++) rig_free(&g->rig, g->owned[i]);
  dop_plan_destroy(g->plan);
  close_rig(&g->rig);
}

static void repeat(rig *r, unsigned char *to, size_t bytes, const unsigned char *pattern,
                   size_t period) {
  rig_copy(r, to, pattern, period);
  for (size_t done = period; done < bytes; done *= 2)
    rig_copy(r, to + done, to, done < bytes - done ? done : bytes - done);
}

/* The first byte of an operand, from `begin` on, that is not the repeated pattern's; else `end`. */
static size_t first_difference(giant *g, int operand, size_t begin, size_t end, const void *pattern,
                               size_t period) {
  const size_t chunk = (CHUNK_BYTES / period + 1) * period;
  unsigned char *right = allocate_zeroed(2, chunk);
  unsigned char *got = right + chunk;
  for (size_t at = 0; at < chunk; at += period) memcpy(right + at, pattern, period);
  for (; begin < end; begin += chunk) {
    const size_t bytes = chunk < end - begin ? chunk : end - begin;
    rig_copy(&g->rig, got, (char *)g->data[operand] + begin, bytes);
    rig_wait(&g->rig);
    if (memcmp(got, right, bytes) == 0) continue;
    for (end = begin; got[end - begin] == right[end - begin];) end++;
  }
  free(right);
  return end;
}

static int stretched_axis(const array *a) {
  for (int axis = 0; axis < a->shape.rank; axis++) {
    if (a->shape.at[axis] == PERIOD) return axis;
  }
  return -1;
}

static void stretch(giant *g, call *c) {
  int64_t largest = 1;
  for (const array *a = c->operands; a < c->operands + g->count; a++) {
    if (stretched_axis(a) >= 0) largest = larger(largest, element_count(a));
  }
  const bool pools_many = strcmp(c->op, "pool_rows") == 0 && stretched_axis(&c->operands[1]) == 0;
  if (pools_many) largest *= c->operands[0].shape.at[1];
  const int64_t repeats = (MANY / largest / 256 + 1) * 256 + 1;
  for (int i = 0; i < g->count; i++) {
    g->layouts[i] = c->operands[i];
    if (stretched_axis(&c->operands[i]) >= 0)
      g->layouts[i].shape.at[stretched_axis(&c->operands[i])] *= repeats;
  }
  if (pools_many) ((int64_t *)c->operands[2].span)[1] *= repeats;
}

static void assert_last_index_is_checked(giant *g, int64_t limit) {
  const array *index = &g->layouts[1];
  const size_t width = width_of(index->dtype);
  dop_error error;
  rig_copy(&g->rig, (char *)g->data[1] + span_bytes(index) - width, &limit, width);
  ASSERT_STATUS(run_giant(g, &error), DOP_ERROR_INDEX);
  ck_assert_int_eq(error.position, element_count(index) - 1);
}

static bool run_stretched(dop_device device, const char *op, const char *text,
                          int64_t index_limit) {
  call c = parse_call(op, text);
  giant g = {.rig = open_rig(device, NULL), .count = operand_count(&c)};
  dop_error error;
  fill_plainly(&(draw){.state = settings.seed}, &c, index_limit);
  find_record(op)->reference(&c);
  stretch(&g, &c);
  printf("%s: %s %s\n", device_name(device), op, text);
  const bool fits = raise_giant(&g, &c);
  for (int i = 0; fits && i < c.input_count; i++) {
    repeat(&g.rig, g.data[i], span_bytes(&g.layouts[i]), c.operands[i].span,
           span_bytes(&c.operands[i]));
  }
  if (fits) ASSERT_OK(run_giant(&g, &error));
  for (int i = c.input_count; fits && i < g.count; i++) {
    const size_t bytes = span_bytes(&g.layouts[i]);
    ck_assert_uint_eq(
        first_difference(&g, i, 0, bytes, c.operands[i].result, span_bytes(&c.operands[i])), bytes);
  }
  if (fits && index_limit > 0 && g.layouts[1].strides[0] > 0)
    assert_last_index_is_checked(&g, index_limit);
  fell_giant(&g);
  free_call(&c);
  return fits;
}

/* group_index's results do not repeat, so it has two cases of its own. */
static bool group_into_many(dop_device device) {
  static const int32_t index[] = {INT32_MAX, 5, INT32_MAX};
  static const int32_t order[] = {1, 0, 2};
  call c = parse_call("group_index", "i32[3]");
  set_value(&c, "size", int_value(MANY));
  giant g = {.rig = open_rig(device, NULL),
             .count = 3,
             .layouts = {c.operands[0], c.operands[0], dense_array(DOP_I32, EXTENTS(MANY + 1))}};
  printf("%s: group_index into 2^31 groups\n", device_name(device));
  const bool fits = raise_giant(&g, &c);
  if (fits) {
    const size_t steps[] = {0, 6 * sizeof(int32_t), (size_t)4 << 31, span_bytes(&g.layouts[2])};
    const int32_t offsets[] = {0, 1, 3};
    dop_error error;
    rig_copy(&g.rig, g.data[0], index, sizeof index);
    ASSERT_OK(run_giant(&g, &error));
    ck_assert_uint_eq(first_difference(&g, 1, 0, sizeof order, order, sizeof order), sizeof order);
    for (int i = 0; i < 3; i++)
      ck_assert_uint_eq(first_difference(&g, 2, steps[i], steps[i + 1], &offsets[i], 4),
                        steps[i + 1]);
  }
  fell_giant(&g);
  free_call(&c);
  return fits;
}

static bool group_many(dop_device device) {
  enum { CHUNK = CHUNK_BYTES / 8 };
  call c = parse_call("group_index", "i64[1]/[0]={1} size=2");
  giant g = {
      .rig = open_rig(device, NULL),
      .count = 3,
      .layouts = {c.operands[0], dense_array(DOP_I64, EXTENTS(MANY)), parse_array("i64[3]")}};
  g.layouts[0].shape.at[0] = MANY;
  printf("%s: group_index of 2^31 indices\n", device_name(device));
  const bool fits = raise_giant(&g, &c);
  if (fits) {
    const int64_t offsets[] = {0, 0, MANY};
    int64_t *order = allocate_zeroed(CHUNK, sizeof *order);
    int64_t wrong = 0;
    dop_error error;
    rig_copy(&g.rig, g.data[0], c.operands[0].span, sizeof(int64_t));
    ASSERT_OK(run_giant(&g, &error));
    for (int64_t done = 0; done < MANY; done += CHUNK) {
      const int64_t count = smaller(CHUNK, MANY - done);
      rig_copy(&g.rig, order, (int64_t *)g.data[1] + done, (size_t)count * sizeof *order);
      rig_wait(&g.rig);
      for (int64_t i = 0; i < count; i++) wrong += order[i] != done + i;
    }
    free(order);
    ck_assert_int_eq(wrong, 0);
    ck_assert_uint_eq(first_difference(&g, 2, 0, sizeof offsets, offsets, sizeof offsets),
                      sizeof offsets);
  }
  fell_giant(&g);
  free_call(&c);
  return fits;
}

/* Nor do those of nonzero. */
static bool list_among_many(dop_device device) {
  static const int64_t positions[] = {7, MANY - 1, -1};
  static const int64_t count = 2;
  call c = parse_call("nonzero", "u8[1] size=3 -> i64[3] i64[]");
  giant g = {.rig = open_rig(device, NULL),
             .count = 3,
             .layouts = {dense_array(DOP_U8, EXTENTS(MANY)), c.operands[1], c.operands[2]}};
  printf("%s: nonzero of 2^31 elements\n", device_name(device));
  const bool fits = raise_giant(&g, &c);
  if (fits) {
    dop_error error;
    rig_fill(&g.rig, g.data[0], 0, MANY);
    for (int i = 0; i < count; i++) rig_fill(&g.rig, (char *)g.data[0] + positions[i], 1, 1);
    ASSERT_OK(run_giant(&g, &error));
    ck_assert_uint_eq(first_difference(&g, 1, 0, sizeof positions, positions, sizeof positions),
                      sizeof positions);
    ck_assert_uint_eq(first_difference(&g, 2, 0, sizeof count, &count, sizeof count), sizeof count);
  }
  fell_giant(&g);
  free_call(&c);
  return fits;
}

/* Every f32 in a segment with a 0, so that exp meets every argument that it can. */
START_TEST(every_f32_has_one_softmax_on_both_devices) {
  enum { COLUMNS = 1 << 24, BYTES = 2 * COLUMNS * sizeof(float) };
  call c = parse_call("segment_softmax", "f32[1] i32[2] size=1");
  const array rows = dense_array(DOP_F32, EXTENTS(2, COLUMNS));
  giant host = {.rig = open_rig(CPU, NULL), .count = 3, .layouts = {rows, c.operands[1], rows}};
  giant gpu = {.rig = open_rig(CUDA, NULL), .count = 3, .layouts = {rows, c.operands[1], rows}};
  ck_assert(raise_giant(&host, &c) && raise_giant(&gpu, &c));
  uint32_t *x = memset(host.data[0], 0, BYTES);
  void *got = allocate_zeroed(1, BYTES);
  rig_fill(&host.rig, host.data[1], 0, 2 * sizeof(int32_t));
  rig_fill(&gpu.rig, gpu.data[1], 0, 2 * sizeof(int32_t));
  for (uint64_t first = 0; first <= UINT32_MAX; first += COLUMNS) {
    dop_error error;
    for (uint32_t i = 0; i < COLUMNS; i++) x[i] = (uint32_t)first + i;
    rig_copy(&gpu.rig, gpu.data[0], x, BYTES);
    ASSERT_OK(run_giant(&host, &error));
    ASSERT_OK(run_giant(&gpu, &error));
    rig_copy(&gpu.rig, got, gpu.data[2], BYTES);
    rig_wait(&gpu.rig);
    ck_assert_msg(memcmp(got, host.data[2], BYTES) == 0, "they differ from %" PRIx64 " on", first);
  }
  free(got);
  fell_giant(&host);
  fell_giant(&gpu);
  free_call(&c);
}
END_TEST

static bool is_softmax_on_gpu(dop_device device, const record *op) {
  return device.type == DOP_DEVICE_CUDA && op == &segment_softmax_record;
}

START_TEST(over_two_billion_elements) {
  const char *op = record_of(_i)->op;
  const dop_device device = device_of(_i);
  int cases = 0;
  int ran = 0;
#ifdef M_MMAP_MAX
  mallopt(M_MMAP_MAX, 1024); /* here freed memory must go back */
#endif
  if (strcmp(op, "group_index") == 0) {
    cases = 2;
    ran = group_into_many(device);
    ran += group_many(device);
  }
  if (strcmp(op, "nonzero") == 0) {
    cases = 1;
    ran = list_among_many(device);
  }
  for (const plain_call *small = record_of(_i)->giants; small && small->call; small++) {
    cases++;
    ran += run_stretched(device, op, small->call, small->index_limit);
  }
  ck_assert_msg(cases > 0, "%s has no large case", op);
  if (ran < cases) skip_test("a case needs more memory than there is");
}
END_TEST

void add_slow_tests(void) {
  add_op_test(over_two_billion_elements, ON_BOTH);
  add_op_test_where(every_f32_has_one_softmax_on_both_devices, is_softmax_on_gpu);
}
