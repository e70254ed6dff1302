#include "ops/schema.h"

#include "ops/attribute.h"
#include "ops/names.h"
#include "shape/dtype.h"

typedef struct copier {
  dop_arena *arena;
  dop_error *error;
} copier;

static dop_status malformed(const copier *c, const char *name, const char *problem) {
  return DOP_FAIL(c->error, DOP_ERROR_ARGUMENT, "in the op's schema, \"%.80s\" %s",
                  name ? name : "", problem);
}

static dop_status copy_string(const copier *c, const char **string) {
  const char *given = *string ? *string : "";
  *string = dop_arena_copy(c->arena, given, strlen(given) + 1, 1, c->error);
  return *string ? DOP_OK : DOP_ERROR_MEMORY;
}

static dop_status copy_name_and_doc(const copier *c, const char **name, const char **doc) {
  if (!dop_is_valid_name(*name)) {
    return malformed(c, *name, "is not a C identifier of 1 to 63 bytes");
  }
  DOP_TRY(copy_string(c, name));
  return copy_string(c, doc);
}

static dop_status check_list(const copier *c, const char *name, const void *items, int32_t count) {
  if (count >= 0 && count <= DOP_MOST_DECLARED && (items || count == 0)) return DOP_OK;
  return malformed(c, name, "must list 0 to 32 items");
}

static dop_status copy_dtypes(const copier *c, dop_operand_schema *operand) {
  if (!operand->dtypes) return DOP_OK;
  size_t count = 0;
  for (; operand->dtypes[count]; count++) {
    if (!dop_dtype_lookup(operand->dtypes[count])) {
      return malformed(c, operand->name, "allows an unknown dtype, or its list lacks the final 0");
    }
  }
  operand->dtypes =
      dop_arena_copy(c->arena, operand->dtypes, count + 1, sizeof(dop_dtype), c->error);
  return operand->dtypes ? DOP_OK : DOP_ERROR_MEMORY;
}

static dop_status check_operand(const copier *c, const dop_schema *schema, bool outputs,
                                int32_t position) {
  const dop_operand_list list = dop_operands_of(schema, outputs);
  const dop_operand_schema *operand = &list.declared[position];
  const uint32_t known = DOP_OPERAND_OPTIONAL | DOP_OPERAND_VARIADIC |
                         (outputs ? DOP_OPERAND_RESHAPABLE : DOP_OPERAND_INDICES);
  if (operand->flags & ~known || operand->reserved) {
    return malformed(c, operand->name, "has a flag or field that it cannot have");
  }
  if (operand->flags & DOP_OPERAND_VARIADIC && position != list.count - 1) {
    return malformed(c, operand->name, "is variadic, but not the last");
  }
  if ((uint64_t)operand->in_place_inputs >> (outputs ? schema->input_count : 0) != 0) {
    return malformed(c, operand->name, "has in_place_inputs that do not exist");
  }
  for (int32_t earlier = 0; earlier < position; earlier++) {
    if (strcmp(list.declared[earlier].name, operand->name) == 0) {
      return malformed(c, operand->name, "is repeated");
    }
  }
  return DOP_OK;
}

static dop_status copy_operands(const copier *c, dop_schema *schema, bool outputs) {
  const dop_operand_list list = dop_operands_of(schema, outputs);
  DOP_TRY(check_list(c, outputs ? "outputs" : "inputs", list.declared, list.count));
  dop_operand_schema *copies =
      dop_arena_copy(c->arena, list.declared, (size_t)list.count, sizeof *copies, c->error);
  if (!copies) return DOP_ERROR_MEMORY;
  *(outputs ? &schema->outputs : &schema->inputs) = copies;
  for (int32_t i = 0; i < list.count; i++) {
    DOP_TRY(copy_name_and_doc(c, &copies[i].name, &copies[i].doc));
    DOP_TRY(check_operand(c, schema, outputs, i));
    DOP_TRY(copy_dtypes(c, &copies[i]));
  }
  return DOP_OK;
}

static dop_status copy_choices(const copier *c, dop_attribute_schema *attribute) {
  if (!attribute->choices) return DOP_OK;
  if (attribute->type != DOP_VALUE_STRING) {
    return malformed(c, attribute->name, "has choices, but is not a string");
  }
  size_t count = 0;
  while (attribute->choices[count]) count++;
  const char **choices =
      dop_arena_copy(c->arena, attribute->choices, count + 1, sizeof(const char *), c->error);
  if (!choices) return DOP_ERROR_MEMORY;
  attribute->choices = choices;
  for (size_t i = 0; i < count; i++) DOP_TRY(copy_string(c, &choices[i]));
  return DOP_OK;
}

static dop_status copy_default(const copier *c, dop_attribute_schema *attribute) {
  dop_value *value = &attribute->default_value;
  value->is_given = 0;
  if (value->type == DOP_VALUE_NONE) {
    *value = (dop_value){0};
    return DOP_OK;
  }
  if (attribute->flags & DOP_ATTRIBUTE_REQUIRED) {
    return malformed(c, attribute->name, "is required, and has a default");
  }
  if ((uint32_t)value->type > DOP_VALUE_FLOATS || value->type == DOP_VALUE_SCALAR ||
      (dop_is_list(value->type) && value->type != attribute->type) ||
      dop_attribute_convert(attribute, value, NULL) != DOP_OK) {
    return malformed(c, attribute->name, "has a default that it would refuse");
  }
  if (value->type == DOP_VALUE_STRING) return copy_string(c, &value->string);
  if (!dop_is_list(value->type)) return DOP_OK;
  value->ints =
      dop_arena_copy(c->arena, value->ints, (size_t)value->count, sizeof(int64_t), c->error);
  return value->ints ? DOP_OK : DOP_ERROR_MEMORY;
}

static dop_status copy_attributes(const copier *c, dop_schema *schema) {
  DOP_TRY(check_list(c, "attributes", schema->attributes, schema->attribute_count));
  dop_attribute_schema *copies = dop_arena_copy(
      c->arena, schema->attributes, (size_t)schema->attribute_count, sizeof *copies, c->error);
  if (!copies) return DOP_ERROR_MEMORY;
  schema->attributes = copies;
  for (int32_t i = 0; i < schema->attribute_count; i++) {
    dop_attribute_schema *attribute = &copies[i];
    DOP_TRY(copy_name_and_doc(c, &attribute->name, &attribute->doc));
    if (dop_attribute_position(schema, attribute->name) != i) {
      return malformed(c, attribute->name, "is repeated");
    }
    const dop_value_type type = attribute->type;
    if (type == DOP_VALUE_NONE || type == DOP_VALUE_UINT || type == DOP_VALUE_COMPLEX ||
        (uint32_t)type > DOP_VALUE_FLOATS) {
      return malformed(c, attribute->name,
                       "must be a BOOL, INT, FLOAT, STRING, INTS, FLOATS or SCALAR");
    }
    if (attribute->flags & ~DOP_ATTRIBUTE_REQUIRED || attribute->reserved) {
      return malformed(c, attribute->name, "has a flag or field that it cannot have");
    }
    DOP_TRY(copy_choices(c, attribute));
    DOP_TRY(copy_default(c, attribute));
  }
  return DOP_OK;
}

dop_status dop_schema_copy(dop_schema *copy, const dop_schema *given, dop_arena *arena,
                           dop_error *error) {
  const copier c = {arena, error};
  DOP_TRY(dop_read_sized_struct(copy, sizeof *copy, given, "dop_schema", error));
  DOP_TRY(copy_name_and_doc(&c, &copy->name, &copy->doc));
  DOP_TRY(copy_operands(&c, copy, false));
  DOP_TRY(copy_operands(&c, copy, true));
  return copy_attributes(&c, copy);
}

dop_text dop_operand_name(dop_operand_list list, int32_t position) {
  const dop_operand_schema *operand = dop_operand_at(list, position);
  dop_text text = {""};
  dop_text_append(&text, "%s", operand->name);
  if (operand->flags & DOP_OPERAND_VARIADIC) {
    dop_text_append(&text, "[%d]", position - (list.count - 1));
  }
  return text;
}
