/* Checking a value against an attribute's schema. */
#ifndef DOP_OPS_ATTRIBUTE_H
#define DOP_OPS_ATTRIBUTE_H

#include "runtime/error.h"

static inline bool dop_is_list(dop_value_type type) {
  return type == DOP_VALUE_INTS || type == DOP_VALUE_FLOATS;
}

/* The attribute's place in the schema, or -1. */
int32_t dop_attribute_position(const dop_schema *schema, const char *name);
dop_status dop_attribute_not_found(const dop_schema *schema, const char *name, dop_error *error);

/* Brings a value, whose unused fields are zero, to the attribute's type. A choice gets its number,
 * and the schema's own string. Integers that serve as a list of floats stay as they are. */
dop_status dop_attribute_convert(const dop_attribute_schema *attribute, dop_value *value,
                                 dop_error *error);

#endif
