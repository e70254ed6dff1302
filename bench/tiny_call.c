/* The cost of a tiny call from C: a gather on a 4x4 f32 tensor, by name and by plan. Then the
 * cost of planning: the first call of a stack of many inputs.
 *
 *   tiny_call [cpu|cuda]
 *
 * On CUDA a batch of calls ends with a sync, so the time is that of the launches or of the kernels,
 * whichever is longer. */
#include <declops/op.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIDE = 4, COUNT = SIDE * SIDE, BATCHES = 31, PIECES = 2000, LONGEST_PIECE = 256 };

typedef struct operands {
  int64_t index[COUNT];
  float x[COUNT];
  float out[COUNT];
} operands;

typedef struct call {
  dop_engine *engine;
  dop_queue *queue;
  dop_tensor x, index, out;
  dop_context *context;
  dop_plan *plan;
  void *workspace;
  size_t workspace_bytes;
} call;

static dop_error error;

static void must(dop_status status) {
  if (status == DOP_OK) return;
  fprintf(stderr, "tiny_call: %s\n", error.message);
  exit(EXIT_FAILURE);
}

static void describe(const call *c, dop_context *context) {
  dop_context_set_int(context, "axis", 1);
  dop_context_set_input(context, 0, &c->x);
  dop_context_set_input(context, 1, &c->index);
  dop_context_set_output(context, 0, &c->out);
}

static void by_name(const call *c) {
  dop_context *context = NULL;
  must(dop_context_create(c->engine, "gather", &context, &error));
  describe(c, context);
  must(dop_context_run(context, c->queue, &error));
  dop_context_destroy(context);
}

static void by_kept_context(const call *c) {
  describe(c, c->context);
  must(dop_context_run(c->context, c->queue, &error));
}

static void by_plan(const call *c) {
  const void *inputs[] = {c->x.data, c->index.data};
  must(dop_plan_run(c->plan, c->queue, inputs, 2, &c->out.data, 1, c->workspace, c->workspace_bytes,
                    &error));
}

static double nanoseconds_since(struct timespec start) {
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static double nanoseconds_a_call(const call *c, void (*form)(const call *), int calls) {
  struct timespec start;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < calls; i++) form(c);
  must(dop_queue_sync(c->queue, &error));
  return nanoseconds_since(start) / calls;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Checks the result of one call, and then times many. */
static void measure(const call *c, operands *on_device, const char *name,
                    void (*form)(const call *)) {
  operands host = {0};
  for (int i = 0; i < COUNT; i++) {
    host.x[i] = (float)(i + 1);
    host.index[i] = (3 * i + i / SIDE) % SIDE;
  }
  must(dop_queue_copy(c->queue, on_device, &host, sizeof host, &error));
  form(c);
  must(dop_queue_copy(c->queue, host.out, on_device->out, sizeof host.out, &error));
  must(dop_queue_sync(c->queue, &error));
  for (int i = 0; i < COUNT; i++) {
    if (host.out[i] != host.x[i - i % SIDE + host.index[i]]) {
      must(dop_error_set(&error, DOP_ERROR_VALUE, "a wrong result %s", name));
    }
  }

  const int calls = c->x.device.type == DOP_DEVICE_CPU ? 20000 : 1000;
  double times[BATCHES];
  for (int i = 0; i < BATCHES; i++) times[i] = nanoseconds_a_call(c, form, calls);
  qsort(times, BATCHES, sizeof *times, compare_times);
  printf("  %-32s %8.1f ns   (best %.1f)\n", name, times[BATCHES / 2], times[0]);
}

/* Each call has pieces of a new length, so that no cache holds its plan. */
static void measure_first_stack(const call *c) {
  const dop_device device = c->x.device;
  const size_t bytes = (size_t)PIECES * LONGEST_PIECE;
  void *memory = NULL;
  must(dop_device_allocate(c->engine, device, 2 * bytes, &memory, &error));
  double times[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    const int64_t shape[] = {PIECES, LONGEST_PIECE - i};
    dop_context *context = NULL;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    must(dop_context_create(c->engine, "stack", &context, &error));
    for (int32_t k = 0; k < PIECES; k++) {
      const dop_tensor piece = {
          memory, device, 1, DOP_U8, shape + 1, NULL, (size_t)k * LONGEST_PIECE};
      dop_context_set_input(context, k, &piece);
    }
    dop_context_set_output(context, 0,
                           &(dop_tensor){memory, device, 2, DOP_U8, shape, NULL, bytes});
    must(dop_context_run(context, c->queue, &error));
    must(dop_queue_sync(c->queue, &error));
    dop_context_destroy(context);
    times[i] = nanoseconds_since(start);
  }
  dop_device_free(c->engine, device, memory);
  qsort(times, BATCHES, sizeof *times, compare_times);
  printf("The first call of a stack of %d inputs: %.1f us   (best %.1f)\n", PIECES,
         times[BATCHES / 2] / 1e3, times[0] / 1e3);
}

static void measure_device(dop_engine *engine, dop_device device, const char *name) {
  void *memory = NULL;
  must(dop_device_allocate(engine, device, sizeof(operands), &memory, &error));
  operands *on_device = memory;
  const int64_t shape[] = {SIDE, SIDE};
  call c = {.engine = engine,
            .x = {on_device->x, device, 2, DOP_F32, shape, NULL, 0},
            .index = {on_device->index, device, 2, DOP_I64, shape, NULL, 0},
            .out = {on_device->out, device, 2, DOP_F32, shape, NULL, 0}};
  must(dop_queue_create(engine, device, NULL, &c.queue, &error));
  must(dop_context_create(engine, "gather", &c.context, &error));
  describe(&c, c.context);
  must(dop_context_prepare(c.context, &c.plan, &error));
  c.workspace_bytes = dop_plan_workspace_bytes(c.plan);
  must(dop_device_allocate(engine, device, c.workspace_bytes, &c.workspace, &error));

  printf("A 4x4 gather from C on %s, median of %d batches:\n", name, BATCHES);
  measure(&c, on_device, "by name, in a new context", by_name);
  measure(&c, on_device, "by name, in a kept context", by_kept_context);
  measure(&c, on_device, "by plan", by_plan);
  measure_first_stack(&c);

  dop_plan_destroy(c.plan);
  dop_context_destroy(c.context);
  dop_queue_destroy(c.queue);
  dop_device_free(engine, device, c.workspace);
  dop_device_free(engine, device, memory);
}

int main(int argc, char **argv) {
  const int cpu = argc == 1 || !strcmp(argv[1], "cpu");
  const int cuda = argc == 1 ? dop_device_count(DOP_DEVICE_CUDA) > 0 : !strcmp(argv[1], "cuda");
  if (argc > 2 || !(cpu || cuda)) {
    fputs("usage: tiny_call [cpu|cuda]\n", stderr);
    return 2;
  }
  dop_engine *engine = NULL;
  must(dop_engine_create(NULL, &engine, &error));
  if (cpu) measure_device(engine, (dop_device){DOP_DEVICE_CPU, 0}, "cpu");
  if (cuda) measure_device(engine, (dop_device){DOP_DEVICE_CUDA, 0}, "cuda:0");
  dop_engine_destroy(engine);
  return EXIT_SUCCESS;
}
