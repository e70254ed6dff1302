#include "ops/attribute.h"
#include "ops/context.h"
#include "ops/signature.h"

dop_status dop_words_grow(dop_context *context, dop_words *words, size_t count, dop_error *error) {
  dop_runtime *runtime = context->engine->runtime;
  context->has_grown = true;
  const size_t capacity = 2 * words->count + count;
  if (capacity > UINT32_MAX) return DOP_FAIL(error, DOP_ERROR_MEMORY, "the call is too large");
  int64_t *grown = dop_allocate(runtime, capacity * sizeof *grown, error);
  if (!grown) return DOP_ERROR_MEMORY;
  memcpy(grown, words->words, words->count * sizeof *grown);
  if (words->words != words->inline_words) dop_free(runtime, words->words);
  words->words = grown;
  words->capacity = capacity;
  return DOP_OK;
}

/* Gives a span `count` words. One that has to move doubles, which bounds what it leaves behind. */
DOP_INLINE dop_status resize_span(dop_context *context, dop_span *span, size_t count,
                                  dop_error *error) {
  dop_words *pool = &context->pool;
  if (count > span->capacity) {
    const size_t capacity = count + span->capacity;
    if (pool->count + capacity > pool->capacity) {
      DOP_TRY(dop_words_grow(context, pool, capacity, error));
    }
    *span = (dop_span){(uint32_t)pool->count, 0, (uint32_t)capacity};
    pool->count += capacity;
  }
  span->count = (uint32_t)count;
  return DOP_OK;
}

static dop_error *place_for_error(dop_context *context) {
  return context->kept.status == DOP_OK ? &context->kept : NULL;
}

/* No setter can make up for this one, so the context is blocked until it is reset. */
static void refuse_until_reset(dop_context *context, const dop_error *error) {
  if (place_for_error(context)) context->kept = *error;
  if (!(context->refused & DOP_UNMENDABLE)) context->unmendable = *error;
  context->refused |= DOP_UNMENDABLE;
}

static __attribute__((noinline)) void refuse_name(dop_context *context, const char *name) {
  dop_error error;
  dop_attribute_not_found(&context->op->schema, name, &error);
  refuse_until_reset(context, &error);
}

static dop_status store_attribute(dop_context *context, int32_t position, dop_value *value,
                                  dop_error *error) {
  const dop_attribute_schema *attribute = &context->op->schema.attributes[position];
  context->refused |= (uint64_t)1 << position;
  DOP_TRY(dop_attribute_convert(attribute, value, error));
  dop_span *span = &context->attributes[position];
  if (!(context->spanned >> position & 1)) *span = (dop_span){0};
  context->spanned |= (uint64_t)1 << position;
  DOP_TRY(resize_span(context, span, dop_attribute_words(attribute, value), error));
  dop_write_attribute(context->pool.words + span->start, span->count, attribute, value);
  context->given |= (uint64_t)1 << position;
  context->refused &= ~((uint64_t)1 << position);
  return DOP_OK;
}

static void set_attribute(dop_context *context, const char *name, dop_value *value) {
  if (!context) return;
  const int32_t position = dop_attribute_position(&context->op->schema, name);
  if (position < 0) {
    refuse_name(context, name);
  } else {
    store_attribute(context, position, value, place_for_error(context));
  }
}

void dop_context_set_bool(dop_context *context, const char *name, int value) {
  set_attribute(context, name, &(dop_value){.type = DOP_VALUE_BOOL, .integer = value != 0});
}

void dop_context_set_int(dop_context *context, const char *name, int64_t value) {
  set_attribute(context, name, &(dop_value){.type = DOP_VALUE_INT, .integer = value});
}

void dop_context_set_uint(dop_context *context, const char *name, uint64_t value) {
  if (value <= INT64_MAX) {
    dop_context_set_int(context, name, (int64_t)value);
  } else {
    set_attribute(context, name, &(dop_value){.type = DOP_VALUE_UINT, .unsigned_integer = value});
  }
}

void dop_context_set_float(dop_context *context, const char *name, double value) {
  set_attribute(context, name, &(dop_value){.type = DOP_VALUE_FLOAT, .real = value});
}

void dop_context_set_complex(dop_context *context, const char *name, double real,
                             double imaginary) {
  set_attribute(context, name,
                &(dop_value){.type = DOP_VALUE_COMPLEX, .real = real, .imaginary = imaginary});
}

void dop_context_set_string(dop_context *context, const char *name, const char *value) {
  set_attribute(context, name, &(dop_value){.type = DOP_VALUE_STRING, .string = value});
}

void dop_context_set_ints(dop_context *context, const char *name, const int64_t *values,
                          int64_t count) {
  set_attribute(context, name,
                &(dop_value){.type = DOP_VALUE_INTS, .ints = values, .count = count});
}

void dop_context_set_floats(dop_context *context, const char *name, const double *values,
                            int64_t count) {
  set_attribute(context, name,
                &(dop_value){.type = DOP_VALUE_FLOATS, .floats = values, .count = count});
}

void dop_context_unset_attribute(dop_context *context, const char *name) {
  if (!context) return;
  const int32_t position = dop_attribute_position(&context->op->schema, name);
  if (position < 0) {
    refuse_name(context, name);
  } else {
    context->given &= ~((uint64_t)1 << position);
    context->refused &= ~((uint64_t)1 << position);
  }
}

void dop_context_set_value(dop_context *context, const char *name, const dop_value *value) {
  switch (value ? value->type : DOP_VALUE_SCALAR) {
    case DOP_VALUE_NONE: dop_context_unset_attribute(context, name); break;
    case DOP_VALUE_BOOL: dop_context_set_bool(context, name, value->integer != 0); break;
    case DOP_VALUE_INT: dop_context_set_int(context, name, value->integer); break;
    case DOP_VALUE_UINT: dop_context_set_uint(context, name, value->unsigned_integer); break;
    case DOP_VALUE_FLOAT: dop_context_set_float(context, name, value->real); break;
    case DOP_VALUE_COMPLEX:
      dop_context_set_complex(context, name, value->real, value->imaginary);
      break;
    case DOP_VALUE_STRING: dop_context_set_string(context, name, value->string); break;
    case DOP_VALUE_INTS: dop_context_set_ints(context, name, value->ints, value->count); break;
    case DOP_VALUE_FLOATS:
      dop_context_set_floats(context, name, value->floats, value->count);
      break;
    /* No attribute takes this, so it is refused as any value of the wrong type is. */
    default: set_attribute(context, name, &(dop_value){.type = DOP_VALUE_NONE});
  }
}

void dop_context_set_workspace_limit(dop_context *context, size_t bytes) {
  if (!context) return;
  context->workspace_limit = bytes;
  context->given &= ~DOP_LIMIT_IS_GIVEN;
  if (bytes != SIZE_MAX) context->given |= DOP_LIMIT_IS_GIVEN;
}

DOP_INLINE bool has_position(dop_operand_list list, int32_t position) {
  return (uint32_t)position < (uint32_t)list.count ||
         (position >= 0 && position < dop_most_operands(list));
}

static dop_status grow_operands(dop_context *context, dop_operands *operands, int32_t count,
                                dop_error *error) {
  dop_runtime *runtime = context->engine->runtime;
  context->has_grown = true;
  const size_t capacity = (size_t)dop_max(count, 2 * (int64_t)operands->capacity);
  void **data = dop_allocate(runtime, capacity * (sizeof(void *) + sizeof(dop_span)), error);
  if (!data) return DOP_ERROR_MEMORY;
  dop_span *spans = (dop_span *)(data + capacity);
  memcpy(data, operands->data, (size_t)operands->count * sizeof(void *));
  memcpy(spans, operands->spans, (size_t)operands->spanned * sizeof *spans);
  if (operands->data != operands->inline_data) dop_free(runtime, operands->data);
  operands->data = data;
  operands->spans = spans;
  operands->capacity = (int32_t)capacity;
  return DOP_OK;
}

static __attribute__((noinline)) dop_status refuse_operand(dop_operand_list list, int32_t position,
                                                           const dop_tensor *tensor,
                                                           dop_error *error) {
  if (!has_position(list, position)) return DOP_ERROR_ARGUMENT;
  const dop_text name = dop_operand_name(list, position);
  if (!tensor) return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s is NULL", name.chars);
  int64_t strides[DOP_MAX_RANK];
  return dop_tensor_check(tensor, name.chars, strides, error);
}

/* A position that the op does not have leaves `error` to leave_unset. */
DOP_INLINE dop_status store_operand(dop_context *context, bool output, int32_t position,
                                    const dop_tensor *tensor, bool byte_strides, dop_error *error) {
  const dop_schema *schema = &context->op->schema;
  if (!tensor || tensor->rank < 0 || tensor->rank > DOP_MAX_RANK ||
      (tensor->rank > 0 && !tensor->shape)) {
    return refuse_operand(dop_operands_of(schema, output), position, tensor, error);
  }
  dop_operands *operands = output ? &context->outputs : &context->inputs;
  if ((uint32_t)position >= (uint32_t)operands->spanned) {
    if (!has_position(dop_operands_of(schema, output), position)) return DOP_ERROR_ARGUMENT;
    if (position >= operands->capacity)
      DOP_TRY(grow_operands(context, operands, position + 1, error));
    for (int32_t i = operands->spanned; DOP_UNLIKELY(i < position); i++)
      operands->spans[i] = (dop_span){0};
    operands->spans[position] = (dop_span){0};
    operands->spanned = position + 1;
  }
  dop_span *span = &operands->spans[position];
  DOP_TRY(resize_span(context, span, dop_operand_words(tensor->rank), error));
  int64_t *words = context->pool.words + span->start;
  dop_write_operand(words, tensor);
  if (byte_strides) dop_settle_byte_strides(words, tensor);
  if (position >= operands->count) operands->count = position + 1;
  /* An offset from NULL stays NULL, so that the run refuses it. */
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): the offset is unchecked, and may wrap */
  operands->data[position] =
      (void *)((uintptr_t)tensor->data + (tensor->data ? tensor->byte_offset : 0));
  return DOP_OK;
}

/* A run must not go ahead without the operand, or with the one that it was to replace. */
static __attribute__((noinline)) void leave_unset(dop_context *context, bool output,
                                                  int32_t position) {
  const dop_operand_list list = dop_operands_of(&context->op->schema, output);
  if (!has_position(list, position)) {
    dop_error error;
    dop_error_set(&error, DOP_ERROR_ARGUMENT, "there is no %s %d: the op has at most %d", list.noun,
                  position, dop_most_operands(list));
    refuse_until_reset(context, &error);
    return;
  }
  dop_operands *operands = output ? &context->outputs : &context->inputs;
  if (position < operands->count) operands->spans[position].count = 0;
  operands->wanted = (int32_t)dop_max(operands->wanted, position + 1);
}

DOP_INLINE void set_operand(dop_context *context, bool output, int32_t position,
                            const dop_tensor *tensor, bool byte_strides) {
  if (context && store_operand(context, output, position, tensor, byte_strides,
                               place_for_error(context)) != DOP_OK) {
    leave_unset(context, output, position);
  }
}

void dop_context_set_input(dop_context *context, int32_t position, const dop_tensor *tensor) {
  set_operand(context, false, position, tensor, false);
}

void dop_context_set_output(dop_context *context, int32_t position, const dop_tensor *tensor) {
  set_operand(context, true, position, tensor, false);
}

void dop_context_set_byte_strided_input(dop_context *context, int32_t position,
                                        const dop_tensor *tensor) {
  set_operand(context, false, position, tensor, true);
}

void dop_context_set_byte_strided_output(dop_context *context, int32_t position,
                                         const dop_tensor *tensor) {
  set_operand(context, true, position, tensor, true);
}

static void unset_operands(dop_context *context, bool outputs, int32_t first) {
  if (!context) return;
  if (first < 0) {
    leave_unset(context, outputs, first);
    return;
  }
  dop_operands *operands = outputs ? &context->outputs : &context->inputs;
  while (operands->count > first) operands->spans[--operands->count].count = 0;
  operands->wanted = (int32_t)dop_min(operands->wanted, first);
}

void dop_context_unset_inputs(dop_context *context, int32_t first) {
  unset_operands(context, false, first);
}

void dop_context_unset_outputs(dop_context *context, int32_t first) {
  unset_operands(context, true, first);
}
