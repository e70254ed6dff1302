/* Makes sequences of context calls with arbitrary ops, attributes, shapes and strides, while
 * allocations fail now and then. */
#include "caller.h"

enum { STEPS = 8, MAX_TRIES = 100 };

/* ---- The engine's hooks -------------------------------------------------------------------- */

static void *allocate(void *user_data, dop_device device, size_t bytes, size_t alignment) {
  caller *k = user_data;
  if (k->allocations_to_failure > 0 && --k->allocations_to_failure == 0) return NULL;
  if (device.type != DOP_DEVICE_CPU || bytes > MAX_ALLOCATION) return NULL;
  return allocate_exactly(bytes, alignment);
}

static void release(void *user_data, dop_device device, void *memory) {
  (void)user_data, (void)device;
  free(memory);
}

static void run_backwards(void *user_data, int64_t count, void (*task)(void *, int64_t),
                          void *task_data) {
  (void)user_data;
  while (count-- > 0) task(task_data, count);
}

/* ---- Sequences ----------------------------------------------------------------------------- */

static void change_input(caller *k, int32_t position) {
  const int32_t last = k->schema->input_count - 1;
  choose_input(k->c, &k->schema->inputs[position < last ? position : last], k->pool, k->operands,
               position);
}

static void describe_any_call(caller *k) {
  const dop_schema *schema = k->schema;
  dop_context_reset(k->context);
  k->may_be_relaxed = false;
  k->output_count = 0;
  k->input_count = schema->input_count;
  const uint32_t flags = schema->inputs[schema->input_count - 1].flags;
  if (flags & DOP_OPERAND_OPTIONAL) k->input_count -= one_in(k->c, 2);
  if (flags & DOP_OPERAND_VARIADIC) k->input_count += choose_below(k->c, one_in(k->c, 8) ? 68 : 4);
  if (one_in(k->c, 64)) k->input_count = 1 + choose_below(k->c, 5);
  choose_extents(k->c, k->pool);
  for (int32_t i = 0; i < k->input_count; i++) change_input(k, i);
  for (int32_t i = 0; i < schema->attribute_count; i++) {
    const dop_attribute_schema *attribute = &schema->attributes[i];
    const bool is_usual = attribute->flags & DOP_ATTRIBUTE_REQUIRED || attribute->choices;
    if (is_usual != one_in(k->c, is_usual ? 16 : 4)) set_attribute(k, attribute);
  }
}

/* Most calls that are made at random are refused, so try until one is not. */
static void describe_call(caller *k) {
  const dop_tensor *inferred = NULL;
  int32_t count = 0;
  for (int i = 0; i < MAX_TRIES; i++) {
    describe_any_call(k);
    set_operands(k, k->input_count);
    if (checked(k, dop_context_infer(k->context, &inferred, &count, &k->error)) == DOP_OK) return;
  }
}

static void start_op(caller *k) {
  int32_t op_count = 1;
  while (dop_engine_op_at(k->engine, op_count)) op_count++;
  k->schema = dop_engine_op_at(k->engine, choose_below(k->c, op_count));
  dop_context_destroy(k->context);
  if (checked(k, dop_context_create(k->engine, k->schema->name, &k->context, &k->error)) ==
      DOP_OK) {
    describe_call(k);
  }
}

/* An operand far past the others leaves a gap, which no call may accept. */
static void misplace_operand(caller *k) {
  const int32_t position = (int32_t)choose_wild(k->c);
  if (position >= 0 && position <= MAX_INPUTS + MAX_OUTPUTS) return;
  const dop_tensor tensor = tensor_of(k->operands);
  (one_in(k->c, 2) ? dop_context_set_input : dop_context_set_output)(k->context, position, &tensor);
  dop_plan *plan = NULL;
  REQUIRE(checked(k, dop_context_prepare(k->context, &plan, &k->error)) != DOP_OK);
  describe_call(k);
}

static void step(caller *k) {
  if (one_in(k->c, 16)) k->allocations_to_failure = 1 + choose_below(k->c, 12);
  const int32_t kind = k->context ? choose_below(k->c, 32) : 0;
  if (kind < 6) {
    start_op(k);
  } else if (kind < 10) {
    describe_call(k);
  } else if (kind < 22) {
    change_input(k, choose_below(k->c, k->input_count));
  } else if (kind == 22 && k->schema->attribute_count > 0) {
    dop_context_unset_attribute(
        k->context, k->schema->attributes[choose_below(k->c, k->schema->attribute_count)].name);
  } else if (kind == 23) {
    dop_context_unset_outputs(k->context, 0);
    k->output_count = 0;
    dop_context_set_workspace_limit(k->context,
                                    one_in(k->c, 2) ? SIZE_MAX : (size_t)choose_below(k->c, 65536));
  } else if (kind < 30 && k->schema->attribute_count > 0) {
    set_attribute(k, &k->schema->attributes[choose_below(k->c, k->schema->attribute_count)]);
  } else if (kind == 30) {
    dop_queue_trim(k->serial);
  } else if (kind == 31) {
    misplace_operand(k);
  }
  if (k->context) try_call(k);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static caller k;
  choices c = {data, data + size, 0};
  k = (caller){.c = &c};
  const size_t cache_bytes = one_in(&c, 2) ? 4096 : 0;
  const dop_engine_options options = {.struct_size = sizeof options,
                                      .tad_cache_bytes = cache_bytes,
                                      .plan_cache_bytes = cache_bytes,
                                      .allocator = {allocate, release, &k},
                                      .threads = 1};
  const dop_device cpu = {DOP_DEVICE_CPU, 0};
  REQUIRE(dop_engine_create(&options, &k.engine, &k.error) == DOP_OK);
  REQUIRE(dop_queue_create(k.engine, cpu, NULL, &k.serial, &k.error) == DOP_OK);
  REQUIRE(dop_queue_create(k.engine, cpu, NULL, &k.pooled, &k.error) == DOP_OK);
  dop_queue_set_threads(k.pooled, &(dop_thread_pool){run_backwards, NULL},
                        2 + choose_below(&c, 70));

  /* Also past the end of the input: libFuzzer's work for each one costs as much as several steps.
   */
  for (int i = 0; i < STEPS; i++) step(&k);

  dop_engine_destroy(k.engine);
  dop_queue_destroy(k.serial);
  dop_context_destroy(k.context);
  dop_queue_destroy(k.pooled);
  k = (caller){0}; /* so that LeakSanitizer finds no pointer here */
  return 0;
}
