#include "ops/attribute.h"

#include <inttypes.h>

#include "ops/names.h"

int32_t dop_attribute_position(const dop_schema *schema, const char *name) {
  for (int32_t i = 0; name && i < schema->attribute_count; i++) {
    const char *candidate = schema->attributes[i].name;
    if (candidate[0] == name[0] && strcmp(candidate, name) == 0) return i;
  }
  return -1;
}

dop_status dop_attribute_not_found(const dop_schema *schema, const char *name, dop_error *error) {
  DOP_REQUIRE(name, error);
  dop_nearest nearest = {.wanted = name};
  for (int32_t i = 0; i < schema->attribute_count; i++) {
    dop_nearest_consider(&nearest, schema->attributes[i].name);
  }
  if (!nearest.name) {
    return DOP_FAIL(error, DOP_ERROR_NOT_FOUND, "no attribute \"%.80s\"; the op has none", name);
  }
  return DOP_FAIL(error, DOP_ERROR_NOT_FOUND, "no attribute \"%.80s\"; the nearest is \"%s\"", name,
                  nearest.name);
}

static dop_status choose(const dop_attribute_schema *attribute, dop_value *value,
                         dop_error *error) {
  const char *const *choices = attribute->choices;
  for (int64_t i = 0; choices[i]; i++) {
    if (choices[i][0] == value->string[0] && strcmp(choices[i], value->string) == 0) {
      value->string = choices[i];
      value->integer = i;
      return DOP_OK;
    }
  }
  dop_text allowed = {""};
  for (int64_t i = 0; choices[i]; i++) dop_text_append(&allowed, "%s%s", i ? ", " : "", choices[i]);
  return DOP_FAIL(error, DOP_ERROR_VALUE, "%s is \"%.80s\"; allowed are %s", attribute->name,
                  value->string, allowed.chars);
}

static dop_status check_contents(const dop_attribute_schema *attribute, dop_value *value,
                                 dop_error *error) {
  if (value->type == DOP_VALUE_BOOL && value->integer != 0 && value->integer != 1) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "%s is %" PRId64 "; allowed are 0 and 1",
                    attribute->name, value->integer);
  }
  if (value->type == DOP_VALUE_STRING) {
    if (!value->string) return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s is NULL", attribute->name);
    if (attribute->choices) return choose(attribute, value, error);
  }
  if (dop_is_list(value->type)) {
    if (value->count < 0 || value->count > DOP_MAX_OPERANDS) {
      return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s has %" PRId64 " values; 0 to %d are allowed",
                      attribute->name, value->count, DOP_MAX_OPERANDS);
    }
    if (value->count > 0 && !value->ints) {
      return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s is NULL", attribute->name);
    }
  }
  return DOP_OK;
}

dop_status dop_attribute_convert(const dop_attribute_schema *attribute, dop_value *value,
                                 dop_error *error) {
  static const char *const type_names[] = {
      "nothing",          "a bool",   "an integer",         "an integer", "a float",
      "a complex number", "a string", "a list of integers", "a number",   "a list of floats"};
  const dop_value_type wanted = attribute->type;
  const dop_value_type given = value->type;
  if (wanted == DOP_VALUE_SCALAR && given >= DOP_VALUE_BOOL && given <= DOP_VALUE_COMPLEX) {
    if (given == DOP_VALUE_BOOL) value->type = DOP_VALUE_INT;
    return DOP_OK;
  }
  if (wanted == DOP_VALUE_INT && given == DOP_VALUE_UINT) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "%s is %" PRIu64 ", which i64 cannot hold",
                    attribute->name, value->unsigned_integer);
  }
  if (wanted == DOP_VALUE_FLOATS && given == DOP_VALUE_INTS)
    return check_contents(attribute, value, error);
  if (wanted == DOP_VALUE_FLOAT && (given == DOP_VALUE_INT || given == DOP_VALUE_UINT)) {
    *value = (dop_value){.real = (double)value->integer + (double)value->unsigned_integer};
  } else if (wanted != given && !(wanted == DOP_VALUE_BOOL && given == DOP_VALUE_INT)) {
    return DOP_FAIL(error, DOP_ERROR_TYPE, "%s must be %s, not %s", attribute->name,
                    type_names[wanted], type_names[given]);
  }
  value->type = wanted;
  return check_contents(attribute, value, error);
}
