#include "ops/context.h"

#include "ops/signature.h"

/* A reset keeps up to this much for the next call, which is often like the last. */
#define MOST_IDLE_BYTES ((size_t)1 << 20)

static void start_words(dop_words *words) {
  words->words = words->inline_words;
  words->count = 0;
  words->capacity = DOP_INLINE_WORDS;
}

static void start_operands(dop_operands *operands) {
  operands->data = operands->inline_data;
  operands->spans = operands->inline_spans;
  operands->capacity = DOP_INLINE_OPERANDS;
}

static void start_memory(dop_context *context) {
  context->has_grown = false;
  context->plan = NULL;
  context->inferred = NULL;
  start_operands(&context->inputs);
  start_operands(&context->outputs);
  start_words(&context->pool);
  start_words(&context->signature);
}

static void free_unless_inline(dop_runtime *runtime, void *memory, const void *inline_memory) {
  if (memory != inline_memory) dop_free(runtime, memory);
}

static void free_memory(dop_context *context) {
  dop_runtime *runtime = context->engine->runtime;
  dop_plan_destroy(context->plan);
  dop_node_destroy(context->inferred);
  free_unless_inline(runtime, context->inputs.data, context->inputs.inline_data);
  free_unless_inline(runtime, context->outputs.data, context->outputs.inline_data);
  free_unless_inline(runtime, context->pool.words, context->pool.inline_words);
  free_unless_inline(runtime, context->signature.words, context->signature.inline_words);
}

static size_t held_bytes(const dop_context *context) {
  const size_t operands = (size_t)context->inputs.capacity + (size_t)context->outputs.capacity;
  return sizeof *context + operands * (sizeof(void *) + sizeof(dop_span)) +
         (context->pool.capacity + context->signature.capacity) * sizeof(int64_t) +
         (context->plan ? context->plan->entry.bytes : 0) +
         (context->inferred ? context->inferred->arena.bytes : 0);
}

static void forget_call(dop_context *context) {
  context->given = context->spanned = context->refused = 0;
  context->inputs.count = context->inputs.spanned = context->inputs.wanted = 0;
  context->outputs.count = context->outputs.spanned = context->outputs.wanted = 0;
  context->pool.count = 0;
  context->kept.status = DOP_OK;
}

dop_status dop_context_create(dop_engine *engine, const char *op, dop_context **context,
                              dop_error *error) {
  DOP_REQUIRE(context, error);
  *context = NULL;
  DOP_REQUIRE(engine, error);
  const dop_registered_op *found = NULL;
  DOP_TRY(dop_registry_find(&engine->registry, op, &found, error));
  dop_context *made = dop_allocate(engine->runtime, sizeof *made, error);
  if (!made) return DOP_ERROR_MEMORY;
  dop_engine_retain(engine);
  made->engine = engine;
  made->op = found;
  start_memory(made);
  forget_call(made);
  *context = made;
  return DOP_OK;
}

static __attribute__((noinline)) void give_back_if_large(dop_context *context) {
  context->has_grown = false;
  if (held_bytes(context) <= MOST_IDLE_BYTES) return;
  free_memory(context);
  start_memory(context);
}

void dop_context_reset(dop_context *context) {
  if (!context) return;
  forget_call(context);
  if (DOP_UNLIKELY(context->has_grown)) give_back_if_large(context);
}

void dop_context_destroy(dop_context *context) {
  if (!context) return;
  dop_engine *engine = context->engine;
  free_memory(context);
  dop_free(engine->runtime, context);
  dop_engine_destroy(engine);
}

DOP_INLINE int64_t *append_span(int64_t *end, const dop_context *context, dop_span span) {
  const int64_t *words = context->pool.words + span.start;
  for (uint32_t i = 0; i < span.count; i++) end[i] = words[i];
  return end + span.count;
}

static __attribute__((cold)) dop_status refuse_unset(const dop_context *context, bool outputs,
                                                     int32_t position, dop_error *error) {
  const dop_operand_list list = dop_operands_of(&context->op->schema, outputs);
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s %d (%s) is not set", list.noun, position,
                  dop_operand_name(list, position).chars);
}

DOP_INLINE bool is_set(const dop_operands *operands, int32_t position) {
  return position < operands->count && operands->spans[position].count > 0;
}

DOP_INLINE dop_status append_operands(int64_t **end, const dop_context *context, bool outputs,
                                      dop_error *error) {
  const dop_operands *operands = outputs ? &context->outputs : &context->inputs;
  *(*end)++ = operands->count;
  for (int32_t i = 0; i < operands->count || i < operands->wanted; i++) {
    if (DOP_UNLIKELY(!is_set(operands, i))) return refuse_unset(context, outputs, i, error);
    *end = append_span(*end, context, operands->spans[i]);
  }
  return DOP_OK;
}

/* Inference reads no output, but one that was refused blocks it too. */
static dop_status check_refused_outputs(const dop_context *context, dop_error *error) {
  for (int32_t i = 0; i < context->outputs.wanted; i++) {
    if (!is_set(&context->outputs, i)) return refuse_unset(context, true, i, error);
  }
  return DOP_OK;
}

static __attribute__((cold)) dop_status repeat_refusal(const dop_context *context,
                                                       dop_error *error) {
  if (context->refused & DOP_UNMENDABLE) {
    const bool is_name = context->unmendable.status == DOP_ERROR_NOT_FOUND;
    return DOP_FAIL(error, is_name ? DOP_ERROR_NOT_FOUND : DOP_ERROR_ARGUMENT,
                    "the context must be reset, as a setter failed: %s",
                    context->unmendable.message);
  }
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s must be set again, as setting it failed",
                  context->op->schema.attributes[__builtin_ctzll(context->refused)].name);
}

static dop_status join_spans(dop_context *context, bool with_outputs, dop_key *key,
                             dop_error *error) {
  enum { FIXED_WORDS = 5 };
  if (DOP_UNLIKELY(context->refused)) return repeat_refusal(context, error);
  dop_words *signature = &context->signature;
  const size_t most_words = context->pool.count + FIXED_WORDS;
  if (most_words > signature->capacity)
    DOP_TRY(dop_words_grow(context, signature, most_words, error));
  int64_t *end = signature->words;
  *end++ = (int64_t)(uintptr_t)context->op;
  *end++ = (int64_t)context->given;
  for (uint32_t left = (uint32_t)context->given; left; left &= left - 1) {
    end = append_span(end, context, context->attributes[__builtin_ctz(left)]);
  }
  if (DOP_UNLIKELY(context->given & DOP_LIMIT_IS_GIVEN)) *end++ = (int64_t)context->workspace_limit;
  DOP_TRY(append_operands(&end, context, false, error));
  DOP_TRY(with_outputs ? append_operands(&end, context, true, error)
                       : check_refused_outputs(context, error));
  *key = (dop_key){signature->words, (size_t)(end - signature->words)};
  return DOP_OK;
}

/* Returns and clears what is in `kept`. */
static dop_status hand_over_error(dop_context *context, dop_status status, dop_error *error) {
  dop_error_from_op(error, context->op->schema.name, status, &context->kept);
  context->kept.status = DOP_OK;
  return status;
}

static dop_status make_signature(dop_context *context, bool with_outputs, dop_key *key,
                                 dop_error *error) {
  DOP_REQUIRE(context, error);
  dop_status status = context->kept.status;
  if (status == DOP_OK) status = join_spans(context, with_outputs, key, &context->kept);
  return status == DOP_OK ? DOP_OK : hand_over_error(context, status, error);
}

dop_status dop_context_infer(dop_context *context, const dop_tensor **outputs,
                             int32_t *output_count, dop_error *error) {
  DOP_REQUIRE(outputs, error);
  DOP_REQUIRE(output_count, error);
  *outputs = NULL;
  *output_count = 0;
  dop_key key;
  DOP_TRY(make_signature(context, false, &key, error));
  if (!context->inferred || !dop_keys_equal(context->inferred->signature, key)) {
    dop_node_destroy(context->inferred);
    context->inferred = NULL;
    context->has_grown = true;
    const dop_status status =
        dop_node_infer(context->engine, context->op, key, &context->inferred, &context->kept);
    if (status != DOP_OK) return hand_over_error(context, status, error);
    context->kept.status = DOP_OK;
  }
  *outputs = context->inferred->inferred;
  *output_count = context->inferred->inferred_count;
  return DOP_OK;
}

const int64_t *dop_context_inferred_shape_info(const dop_context *context, int32_t position) {
  const dop_owned_node *node = context ? context->inferred : NULL;
  const bool exists = node && position >= 0 && position < node->inferred_count;
  return exists ? dop_shape_info_of(&node->inferred[position]) : NULL;
}

static dop_status update_plan(dop_context *context, dop_error *error) {
  dop_key key;
  DOP_TRY(make_signature(context, true, &key, error));
  if (context->plan && dop_keys_equal(context->plan->entry.key, key)) return DOP_OK;
  dop_plan_destroy(context->plan);
  context->has_grown = true;
  return dop_plan_acquire(context->engine, context->op, key, &context->plan, error);
}

dop_status dop_context_prepare(dop_context *context, dop_plan **plan, dop_error *error) {
  DOP_REQUIRE(plan, error);
  *plan = NULL;
  DOP_TRY(update_plan(context, error));
  dop_cache_entry_retain(&context->plan->entry);
  *plan = context->plan;
  return DOP_OK;
}

dop_status dop_context_run(dop_context *context, dop_queue *queue, dop_error *error) {
  DOP_TRY(update_plan(context, error));
  const dop_node *node = &context->plan->owned->node;
  if (context->outputs.count != node->output_count) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s: output 0 (%s) is not set", node->schema->name,
                    node->schema->outputs[0].name);
  }
  return dop_plan_run_once(context->plan, queue, (const void *const *)context->inputs.data,
                           context->outputs.data, error);
}
