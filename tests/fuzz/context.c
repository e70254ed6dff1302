/* Makes sequences of context calls with arbitrary ops, attributes, shapes and strides, while
 * allocations fail now and then. A call that is small enough really runs, twice: by name on one
 * thread, and by plan on a pool that takes its tasks backwards. Both must leave the same bytes, and
 * a call that fails must leave them as they were. */
#include <string.h>

#include "operands.h"

enum {
  MAX_INPUTS = 70,
  MAX_OUTPUTS = 70,
  MAX_STEPS = 12,
  MAX_TRIES = 200,
  MAX_ALLOCATION = 32 << 20
};

typedef struct caller {
  choices *c;
  dop_engine *engine;
  dop_queue *serial, *pooled;
  const dop_schema *schema;
  dop_context *context;
  int32_t allocations_to_failure; /* 0: none fails */
  bool may_be_relaxed;
  int64_t pool[EXTENT_POOL];
  /* The inputs, then the outputs. Each count only grows until a reset, as the context's does. */
  operand operands[MAX_INPUTS + MAX_OUTPUTS];
  int32_t input_count, output_count;
  int32_t host[MAX_OUTPUTS]; /* the input in whose block each output lies, or -1 */
} caller;

static dop_error error;

static dop_status checked(dop_status status) {
  if (status != DOP_OK) {
    REQUIRE(error.status == status);
    REQUIRE(error.message[0] && memchr(error.message, 0, sizeof error.message));
  }
  return status;
}

/* ---- The engine's hooks -------------------------------------------------------------------- */

static void *allocate_exactly(size_t bytes, size_t alignment) {
  void *memory = NULL;
  REQUIRE(posix_memalign(&memory, alignment < 8 ? 8 : alignment, bytes) == 0);
  return memory;
}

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

/* ---- Attributes ---------------------------------------------------------------------------- */

static int64_t choose_integer(caller *k) {
  const int32_t kind = choose_below(k->c, 16);
  return kind < 12   ? (kind + 2) % 4 - 2
         : kind < 13 ? choose_below(k->c, 72) - 36
         : kind < 15 ? k->pool[choose_below(k->c, EXTENT_POOL)]
                     : choose_wild(k->c);
}

static double choose_real(caller *k) {
  const uint64_t bits = choose_bytes(k->c, 8);
  double real = 0;
  memcpy(&real, &bits, sizeof real);
  return one_in(k->c, 2) ? real : (double)choose_integer(k) / 2;
}

static void set_string(caller *k, const dop_attribute_schema *attribute, const char *name) {
  int32_t count = 0;
  while (attribute->choices && attribute->choices[count]) count++;
  char noise[700] = {0};
  const bool is_noise = count == 0 || one_in(k->c, 64);
  if (is_noise) {
    const int byte = choose_below(k->c, 256);
    memset(noise, byte, (size_t)choose_below(k->c, sizeof noise));
  }
  dop_context_set_string(k->context, name,
                         is_noise ? noise : attribute->choices[choose_below(k->c, count)]);
}

static void set_ints(caller *k, const char *name) {
  int64_t values[MAX_OUTPUTS];
  const int32_t count = choose_below(k->c, one_in(k->c, 16) ? MAX_OUTPUTS : 4);
  uint64_t rest = (uint64_t)k->pool[choose_below(k->c, EXTENT_POOL)];
  const bool are_pieces = one_in(k->c, 2); /* of one extent */
  for (int32_t i = 0; i < count; i++) {
    values[i] = !are_pieces ? choose_integer(k) : i == count - 1 ? (int64_t)rest : one_in(k->c, 2);
    rest -= (uint64_t)values[i];
  }
  dop_context_set_ints(k->context, name, values, one_in(k->c, 64) ? -1 : count);
}

static void set_attribute(caller *k, const dop_attribute_schema *attribute) {
  choices *c = k->c;
  const char *name = one_in(c, 128) ? attribute->name + 1 : attribute->name;
  int32_t type = one_in(c, 64) ? 1 + choose_below(c, DOP_VALUE_SCALAR) : (int32_t)attribute->type;
  if (type == DOP_VALUE_SCALAR) type = one_in(c, 2) ? 1 + choose_below(c, 5) : DOP_VALUE_INT;
  k->may_be_relaxed |= strcmp(name, "relaxed") == 0;
  switch (type) {
    case DOP_VALUE_BOOL: dop_context_set_bool(k->context, name, choose_below(c, 3)); break;
    case DOP_VALUE_INT: dop_context_set_int(k->context, name, choose_integer(k)); break;
    case DOP_VALUE_UINT: dop_context_set_uint(k->context, name, (uint64_t)choose_integer(k)); break;
    case DOP_VALUE_FLOAT: dop_context_set_float(k->context, name, choose_real(k)); break;
    case DOP_VALUE_COMPLEX: {
      const double real = choose_real(k);
      dop_context_set_complex(k->context, name, real, choose_real(k));
      break;
    }
    case DOP_VALUE_STRING: set_string(k, attribute, name); break;
    default: set_ints(k, name);
  }
}

/* ---- Running ------------------------------------------------------------------------------- */

static int32_t operand_count(const caller *k) { return k->input_count + k->output_count; }

static operand *operand_at(caller *k, int32_t i) {
  return &k->operands[i < k->input_count ? i : MAX_INPUTS + i - k->input_count];
}

static bool owns_block(const caller *k, int32_t i) {
  return i < k->input_count || k->host[i - k->input_count] < 0;
}

static void set_operands(caller *k, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const dop_tensor tensor = tensor_of(operand_at(k, i));
    if (i < k->input_count) {
      dop_context_set_input(k->context, i, &tensor);
    } else {
      dop_context_set_output(k->context, i - k->input_count, &tensor);
    }
  }
}

/* Gives every operand memory, and returns the bytes of all the blocks. */
static size_t back_operands(caller *k) {
  size_t total = 0;
  for (int32_t i = 0; i < operand_count(k); i++) {
    operand *o = operand_at(k, i);
    if (!owns_block(k, i)) {
      const operand *host = operand_at(k, k->host[i - k->input_count]);
      if (o->block_bytes <= host->block_bytes) {
        o->block = host->block;
        if (one_in(k->c, 2)) o->origin += host->block_bytes - o->block_bytes;
        continue;
      }
      k->host[i - k->input_count] = -1;
    }
    /* ASan sees a byte past the end at any alignment, and a byte before the start at this one. */
    const size_t skew = one_in(k->c, 4) ? dop_dtype_size(o->dtype) >> one_in(k->c, 16) : 0;
    if (o->block_bytes > 0) {
      o->origin += skew;
      o->block_bytes += skew;
      o->block = allocate_exactly(o->block_bytes, 8);
      memset(o->block, 0, o->block_bytes);
    }
    fill_operand(k->c, k->pool, o);
    total += o->block_bytes;
  }
  return total;
}

typedef enum direction { SAVE, RESTORE } direction;

static void copy_blocks(caller *k, uint8_t *image, direction way) {
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    if (!owns_block(k, i) || !o->block) continue;
    memcpy(way == SAVE ? image : o->block, way == SAVE ? o->block : image, o->block_bytes);
    image += o->block_bytes;
  }
}

/* An input changes only under an output, and nothing does in a failed call, except that a bad
 * index leaves a separate output, or a relaxed one, unspecified. */
static void check_untouched(caller *k, const uint8_t *before, dop_status status) {
  const bool is_bad_index = status == DOP_ERROR_INDEX;
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    if (!owns_block(k, i) || !o->block) continue;
    bool may_change = i >= k->input_count && (status == DOP_OK || is_bad_index);
    for (int32_t j = 0; j < k->output_count; j++) {
      const operand *output = operand_at(k, k->input_count + j);
      const bool is_in_place = i == 0 && k->schema->outputs->in_place_inputs & 1 &&
                               output->origin == o->origin && !k->may_be_relaxed;
      may_change |= k->host[j] == i && (status == DOP_OK || (is_bad_index && !is_in_place));
    }
    REQUIRE(may_change || memcmp(before, o->block, o->block_bytes) == 0);
    before += o->block_bytes;
  }
}

static dop_status run_by_plan(caller *k, const dop_plan *plan) {
  void *data[MAX_INPUTS + MAX_OUTPUTS];
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    data[i] = o->block ? o->block + o->origin : NULL;
  }
  const size_t bytes = dop_plan_workspace_bytes(plan);
  void *workspace = bytes ? allocate_exactly(bytes, DOP_WORKSPACE_ALIGNMENT) : NULL;
  const dop_status status =
      checked(dop_plan_run(plan, k->pooled, (const void *const *)data, k->input_count,
                           data + k->input_count, k->output_count, workspace, bytes, &error));
  free(workspace);
  return status;
}

static void run_both_ways(caller *k, const dop_plan *plan) {
  const size_t bytes = back_operands(k);
  uint8_t *before = calloc(3, bytes + 1);
  REQUIRE(before);
  uint8_t *by_name = before + bytes, *by_plan = by_name + bytes;
  copy_blocks(k, before, SAVE);

  set_operands(k, operand_count(k));
  const dop_status first = checked(dop_context_run(k->context, k->serial, &error));
  const dop_error first_error = error;
  check_untouched(k, before, first);
  copy_blocks(k, by_name, SAVE);

  copy_blocks(k, before, RESTORE);
  const dop_status second = run_by_plan(k, plan);
  check_untouched(k, before, second);
  copy_blocks(k, by_plan, SAVE);

  if (first != DOP_ERROR_MEMORY && second != DOP_ERROR_MEMORY) {
    REQUIRE(first == second);
    REQUIRE(first != DOP_ERROR_INDEX || strcmp(first_error.message, error.message) == 0);
    REQUIRE(first != DOP_OK || k->may_be_relaxed || memcmp(by_name, by_plan, bytes) == 0);
  }
  free(before);
  for (int32_t i = 0; i < operand_count(k); i++) {
    if (owns_block(k, i)) free(operand_at(k, i)->block);
    operand_at(k, i)->block = NULL;
  }
}

/* Infers, chooses outputs to match, prepares, and runs if it can. */
static void call(caller *k) {
  set_operands(k, k->input_count);
  const dop_tensor *inferred = NULL;
  int32_t count = 0;
  if (checked(dop_context_infer(k->context, &inferred, &count, &error)) != DOP_OK) return;
  for (int32_t i = 0; i < count && i < MAX_OUTPUTS; i++) {
    operand *output = &k->operands[MAX_INPUTS + i];
    choose_output(k->c, &inferred[i], output);
    const bool in_place = k->schema->outputs->in_place_inputs && one_in(k->c, 2);
    k->host[i] = one_in(k->c, 16) ? choose_below(k->c, k->input_count) : in_place ? 0 : -1;
    if (in_place) *output = k->operands[k->host[i]];
    if (i == k->output_count) k->output_count++;
  }

  set_operands(k, operand_count(k));
  dop_plan *plan = NULL;
  if (checked(dop_context_prepare(k->context, &plan, &error)) != DOP_OK) {
    REQUIRE(!plan);
    return;
  }
  bool is_small = dop_plan_workspace_bytes(plan) <= MAX_ALLOCATION;
  for (int32_t i = 0; i < operand_count(k); i++) is_small &= measure_operand(operand_at(k, i));
  if (is_small) run_both_ways(k, plan);
  dop_plan_destroy(plan);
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
    if (checked(dop_context_infer(k->context, &inferred, &count, &error)) == DOP_OK) return;
  }
}

static void start_op(caller *k) {
  int32_t op_count = 1;
  while (dop_engine_op_at(k->engine, op_count)) op_count++;
  k->schema = dop_engine_op_at(k->engine, choose_below(k->c, op_count));
  dop_context_destroy(k->context);
  if (checked(dop_context_create(k->engine, k->schema->name, &k->context, &error)) == DOP_OK) {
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
  REQUIRE(checked(dop_context_prepare(k->context, &plan, &error)) != DOP_OK);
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
  } else if (kind < 30 && k->schema->attribute_count > 0) {
    set_attribute(k, &k->schema->attributes[choose_below(k->c, k->schema->attribute_count)]);
  } else if (kind == 30) {
    dop_queue_trim(k->serial);
  } else if (kind == 31) {
    misplace_operand(k);
  }
  if (k->context) call(k);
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
  REQUIRE(dop_engine_create(&options, &k.engine, &error) == DOP_OK);
  REQUIRE(dop_queue_create(k.engine, cpu, NULL, &k.serial, &error) == DOP_OK);
  REQUIRE(dop_queue_create(k.engine, cpu, NULL, &k.pooled, &error) == DOP_OK);
  dop_queue_set_threads(k.pooled, &(dop_thread_pool){run_backwards, NULL},
                        2 + choose_below(&c, 70));

  for (int i = 0; i < MAX_STEPS && (i < 3 || c.next < c.end); i++) step(&k);

  dop_engine_destroy(k.engine);
  dop_queue_destroy(k.serial);
  dop_context_destroy(k.context);
  dop_queue_destroy(k.pooled);
  k = (caller){0}; /* so that LeakSanitizer finds no pointer here */
  return 0;
}
