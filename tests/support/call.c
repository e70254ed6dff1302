#include "support/call.h"

#include <stdlib.h>
#include <string.h>

const dop_dtype every_dtype[ALL_DTYPES] = {
    DOP_F32, DOP_F16,       DOP_BF16,    DOP_F64,       DOP_BOOL,      DOP_I8,
    DOP_I16, DOP_I32,       DOP_I64,     DOP_U8,        DOP_U16,       DOP_U32,
    DOP_U64, DOP_F8_E4M3FN, DOP_F8_E5M2, DOP_COMPLEX64, DOP_COMPLEX128};

call new_call(const char *op) { return (call){.op = op, .in_place = NOT_IN_PLACE}; }

void free_call(call *c) {
  for (int i = 0; i < operand_count(c); i++) {
    free(c->operands[i].span);
    free(c->operands[i].result);
  }
  for (int i = 0; i < c->attribute_count; i++) free((void *)c->attributes[i].value.ints);
  free(c->operands);
  *c = new_call(c->op);
}

static array *add_operand(call *c, array layout) {
  const int count = operand_count(c);
  if (count == c->capacity) {
    c->capacity = 2 * count + 6;
    array *operands = allocate_zeroed(c->capacity, sizeof *operands);
    if (count > 0) memcpy(operands, c->operands, (size_t)count * sizeof *operands);
    free(c->operands);
    c->operands = operands;
  }
  layout.span = layout.result = NULL;
  c->operands[count] = layout;
  return &c->operands[count];
}

array *add_input(call *c, array layout) {
  array *a = add_operand(c, layout);
  a->span = allocate_zeroed(1, span_bytes(a));
  c->input_count++;
  return a;
}

array *add_output(call *c, array layout) {
  array *a = add_operand(c, layout);
  a->result = allocate_zeroed(element_count(a), width_of(a->dtype));
  c->output_count++;
  return a;
}

void add_output_in_place(call *c, int input) {
  add_output(c, c->operands[input]);
  c->in_place = input;
}

static const attribute *find_attribute(const call *c, const char *name) {
  for (int i = 0; i < c->attribute_count; i++) {
    if (strcmp(c->attributes[i].name, name) == 0) return &c->attributes[i];
  }
  return NULL;
}

void set_value(call *c, const char *name, dop_value value) {
  attribute *added = &c->attributes[c->attribute_count++];
  snprintf(added->name, sizeof added->name, "%s", name);
  added->value = value;
}

void set_flag(call *c, const char *name, bool flag) {
  set_value(c, name, (dop_value){.type = DOP_VALUE_BOOL, .integer = flag});
}

void set_word(call *c, const char *name, const char *word) {
  snprintf(c->attributes[c->attribute_count].word, MAX_WORD, "%s", word);
  set_value(c, name, (dop_value){.type = DOP_VALUE_STRING});
}

void set_list(call *c, const char *name, const int64_t *ints, int64_t count) {
  int64_t *copy = allocate_zeroed(count, sizeof *copy);
  for (int64_t i = 0; i < count; i++) copy[i] = ints[i];
  set_value(c, name, (dop_value){.type = DOP_VALUE_INTS, .ints = copy, .count = count});
}

const dop_value *get_value(const call *c, const char *name) {
  const attribute *found = find_attribute(c, name);
  return found ? &found->value : NULL;
}

int64_t get_int(const call *c, const char *name, int64_t fallback) {
  const dop_value *value = get_value(c, name);
  return value ? value->integer : fallback;
}

int get_choice(const call *c, const char *name, const char *const *choices) {
  const attribute *found = find_attribute(c, name);
  for (int i = 0; found && choices[i]; i++) {
    if (strcmp(choices[i], found->word) == 0) return i;
  }
  return 0;
}

int get_axis(const call *c, int rank) {
  const int axis = (int)get_int(c, "axis", 0);
  return axis < 0 ? axis + rank : axis;
}

void apply_attributes(const call *c, dop_context *context) {
  for (int i = 0; i < c->attribute_count; i++) {
    const char *name = c->attributes[i].name;
    const dop_value *v = &c->attributes[i].value;
    switch (v->type) {
      case DOP_VALUE_BOOL: dop_context_set_bool(context, name, (int)v->integer); break;
      case DOP_VALUE_INT: dop_context_set_int(context, name, v->integer); break;
      case DOP_VALUE_UINT: dop_context_set_uint(context, name, v->unsigned_integer); break;
      case DOP_VALUE_FLOAT: dop_context_set_float(context, name, v->real); break;
      case DOP_VALUE_COMPLEX: dop_context_set_complex(context, name, v->real, v->imaginary); break;
      case DOP_VALUE_INTS: dop_context_set_ints(context, name, v->ints, v->count); break;
      default: dop_context_set_string(context, name, c->attributes[i].word); break;
    }
  }
}

dop_tensor tensor_of(const array *a) {
  return (dop_tensor){.device = {DOP_DEVICE_CPU, 0},
                      .rank = a->shape.rank,
                      .dtype = a->dtype,
                      .shape = a->shape.at,
                      .strides = a->strides};
}
