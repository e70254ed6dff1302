/* A small graph executor. It compiles a graph once, with no data: shapes, plans and one arena. Then
 * it runs it on new data with no allocation, on a GPU as one captured CUDA graph.
 *
 * The graph is a round of message passing, with a user's op in the middle:
 *
 *   messages = leaky_relu(pull_rows(features, senders))
 *   updated  = push_rows(features, receivers, messages, reduce="add")
 *   active   = scalar_bool(updated, op="gt", scalar=0) */
#include <declops/op.h>
#include <stdbool.h>
#include <string.h>

#include "cuda_graph.h"
#include "must.h"

/* ---- The graph ----------------------------------------------------------------------------- */

enum { POINTS = 500, WIDTH = 24, EDGES = 6000 };
enum { FEATURES, SENDERS, RECEIVERS, PULLED, MESSAGES, UPDATED, ACTIVE, VALUE_COUNT };
enum { NODE_COUNT = 4, MAX_INPUTS = 3 };
#define SLOPE 0.1f

typedef struct node {
  const char *op;
  int32_t input_count;
  int inputs[MAX_INPUTS];
  int output;
  struct {
    const char *name, *value;
  } string;
  struct {
    const char *name;
    double value;
  } number;
} node;

static const node nodes[NODE_COUNT] = {
    {"pull_rows", 2, {FEATURES, SENDERS}, .output = PULLED},
    {"leaky_relu", 1, {PULLED}, MESSAGES, .number = {"slope", SLOPE}},
    {"push_rows", 3, {FEATURES, RECEIVERS, MESSAGES}, UPDATED, .string = {"reduce", "add"}},
    {"scalar_bool", 1, {UPDATED}, ACTIVE, .string = {"op", "gt"}, .number = {"scalar", 0}},
};

/* ---- The executor -------------------------------------------------------------------------- */

typedef struct executor {
  dop_plan *plans[NODE_COUNT];
  size_t offsets[VALUE_COUNT], sizes[VALUE_COUNT];
  size_t workspace_offset, workspace_bytes;
  char *arena;
  dop_queue *queue;
  void *stream, *graph; /* on a GPU */
} executor;

static size_t bytes_of(const dop_tensor *tensor) {
  size_t bytes = dop_dtype_size(tensor->dtype);
  for (int32_t axis = 0; axis < tensor->rank; axis++) bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

static void compile(executor *e, dop_engine *engine, dop_device device) {
  const int64_t table[] = {POINTS, WIDTH}, edges[] = {EDGES};
  dop_tensor values[VALUE_COUNT] = {
      [FEATURES] = {.device = device, .rank = 2, .dtype = DOP_F32, .shape = table},
      [SENDERS] = {.device = device, .rank = 1, .dtype = DOP_I32, .shape = edges},
      [RECEIVERS] = {.device = device, .rank = 1, .dtype = DOP_I32, .shape = edges},
  };

  /* An inferred shape belongs to its context, so all are kept until the arena is laid out. */
  dop_context *contexts[NODE_COUNT];
  for (int i = 0; i < NODE_COUNT; i++) {
    const node *n = &nodes[i];
    MUST(dop_context_create(engine, n->op, &contexts[i], &error));
    dop_context *context = contexts[i];
    if (n->string.name) dop_context_set_string(context, n->string.name, n->string.value);
    if (n->number.name) dop_context_set_float(context, n->number.name, n->number.value);
    for (int32_t k = 0; k < n->input_count; k++) {
      dop_context_set_input(context, k, &values[n->inputs[k]]);
    }
    MUST(dop_context_prepare(context, &e->plans[i], &error));

    const dop_tensor *outputs = NULL;
    int32_t output_count = 0;
    MUST(dop_context_infer(context, &outputs, &output_count, &error));
    values[n->output] = outputs[0];

    /* The nodes run one after another, so they share one workspace. */
    const size_t workspace = dop_plan_workspace_bytes(e->plans[i]);
    if (workspace > e->workspace_bytes) e->workspace_bytes = workspace;
  }

  const size_t alignment = DOP_WORKSPACE_ALIGNMENT;
  size_t end = 0;
  for (int v = 0; v < VALUE_COUNT; v++) {
    e->offsets[v] = end;
    e->sizes[v] = bytes_of(&values[v]);
    end += (e->sizes[v] + alignment - 1) / alignment * alignment;
  }
  e->workspace_offset = end;
  for (int i = 0; i < NODE_COUNT; i++) dop_context_destroy(contexts[i]);

  void *arena = NULL;
  MUST(dop_device_allocate(engine, device, end + e->workspace_bytes, &arena, &error));
  e->arena = arena;
}

static dop_status run_plans(const executor *e, dop_error *error) {
  dop_status status = DOP_OK;
  for (int i = 0; i < NODE_COUNT && status == DOP_OK; i++) {
    const node *n = &nodes[i];
    const void *inputs[MAX_INPUTS];
    for (int32_t k = 0; k < n->input_count; k++) inputs[k] = e->arena + e->offsets[n->inputs[k]];
    void *output = e->arena + e->offsets[n->output];
    status = dop_plan_run(e->plans[i], e->queue, inputs, n->input_count, &output, 1,
                          e->arena + e->workspace_offset, e->workspace_bytes, error);
  }
  return status;
}

static executor executor_create(dop_engine *engine, dop_device device) {
  executor e = {0};
  compile(&e, engine, device);
#ifdef WITH_CUDA
  if (device.type == DOP_DEVICE_CUDA) {
    e.stream = stream_create();
    /* The queue comes before the capture, and outlives the graph, whose replays report to it. */
    MUST(dop_queue_create(engine, device, e.stream, &e.queue, &error));
    capture_begin(e.stream);
    MUST(run_plans(&e, &error));
    e.graph = capture_end(e.stream);
    return e;
  }
#endif
  MUST(dop_queue_create(engine, device, NULL, &e.queue, &error));
  return e;
}

static dop_status executor_run(const executor *e, dop_error *error) {
#ifdef WITH_CUDA
  if (e->graph) {
    graph_replay(e->graph, e->stream);
    return dop_queue_sync(e->queue, error);
  }
#endif
  return run_plans(e, error);
}

static void executor_write(const executor *e, int value, const void *from) {
  MUST(dop_queue_copy(e->queue, e->arena + e->offsets[value], from, e->sizes[value], &error));
}

static void executor_read(const executor *e, int value, void *to) {
  MUST(dop_queue_copy(e->queue, to, e->arena + e->offsets[value], e->sizes[value], &error));
  MUST(dop_queue_sync(e->queue, &error));
}

static void executor_destroy(executor *e, dop_engine *engine, dop_device device) {
#ifdef WITH_CUDA
  if (e->graph) graph_destroy(e->graph);
  if (e->stream) stream_destroy(e->stream);
#endif
  dop_queue_destroy(e->queue);
  dop_device_free(engine, device, e->arena);
  for (int i = 0; i < NODE_COUNT; i++) dop_plan_destroy(e->plans[i]);
}

/* ---- Checking it --------------------------------------------------------------------------- */

static float features[POINTS][WIDTH];
static int32_t senders[EDGES], receivers[EDGES];

static void expect(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "expected %s\n", what);
  exit(EXIT_FAILURE);
}

static int32_t random_below(uint32_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (int32_t)((state >> 33) % limit);
}

static void write_new_inputs(const executor *e) {
  for (int p = 0; p < POINTS; p++) {
    for (int w = 0; w < WIDTH; w++) features[p][w] = (float)(random_below(2001) - 1200) / 7;
  }
  for (int i = 0; i < EDGES; i++) {
    senders[i] = random_below(POINTS);
    receivers[i] = random_below(POINTS);
  }
  executor_write(e, FEATURES, features);
  executor_write(e, SENDERS, senders);
  executor_write(e, RECEIVERS, receivers);
}

/* The result must equal the plain loop exactly, though each sum has about a dozen terms. */
static void check_outputs(const executor *e) {
  static float expected[POINTS][WIDTH], updated[POINTS][WIDTH];
  static bool active[POINTS][WIDTH];
  memcpy(expected, features, sizeof expected);
  for (int i = 0; i < EDGES; i++) {
    for (int w = 0; w < WIDTH; w++) {
      const float x = features[senders[i]][w];
      expected[receivers[i]][w] += x > 0 ? x : SLOPE * x;
    }
  }
  executor_read(e, UPDATED, updated);
  executor_read(e, ACTIVE, active);
  for (int p = 0; p < POINTS; p++) {
    for (int w = 0; w < WIDTH; w++) {
      expect(updated[p][w] == expected[p][w], "the sums of the plain loop");
      expect(active[p][w] == (expected[p][w] > 0), "the mask of the plain loop");
    }
  }
}

static void try_device(dop_engine *engine, dop_device device, const char *name) {
  executor e = executor_create(engine, device);
  printf("%s: an arena of %zu bytes of values and %zu of workspace\n", name, e.workspace_offset,
         e.workspace_bytes);

  write_new_inputs(&e);
  receivers[17] = POINTS;
  executor_write(&e, RECEIVERS, receivers);
  dop_error bad_index;
  expect(executor_run(&e, &bad_index) == DOP_ERROR_INDEX && bad_index.position == 17,
         "a bad index at position 17");
  printf("%s: a bad index is an ordinary error: %s\n", name, bad_index.message);

  const int rounds = 3;
  for (int round = 0; round < rounds; round++) {
    write_new_inputs(&e);
    MUST(executor_run(&e, &error));
    check_outputs(&e);
  }
  printf("%s: %d %s on new data equal the plain loop\n", name, rounds,
         e.graph ? "replays of one capture" : "runs");
  executor_destroy(&e, engine, device);
}

int main(void) {
  dop_engine *engine = NULL;
  MUST(dop_engine_create(NULL, &engine, &error));
  MUST(dop_register_ops(engine, &error)); /* leaky_relu.c */
  try_device(engine, (dop_device){DOP_DEVICE_CPU, 0}, "cpu");
  if (dop_device_count(DOP_DEVICE_CUDA) > 0) {
    try_device(engine, (dop_device){DOP_DEVICE_CUDA, 0}, "cuda:0");
  } else {
    puts("cuda: skipped: there is no GPU, or this build has no CUDA");
  }
  dop_engine_destroy(engine);
  return EXIT_SUCCESS;
}
