/* Checking and copying an op's schema, and reading it by operand position. */
#ifndef DOP_OPS_SCHEMA_H
#define DOP_OPS_SCHEMA_H

#include "runtime/arena.h"
#include "runtime/error.h"

/* Of declared inputs, of outputs and of attributes, so that a 32-bit mask covers them. */
#define DOP_MOST_DECLARED 32

/* Makes a checked copy that points only into the arena. */
dop_status dop_schema_copy(dop_schema *copy, const dop_schema *given, dop_arena *arena,
                           dop_error *error);

/* A schema's inputs or its outputs. */
typedef struct dop_operand_list {
  const dop_operand_schema *declared;
  int32_t count;
  const char *noun;
} dop_operand_list;

static inline dop_operand_list dop_operands_of(const dop_schema *schema, bool outputs) {
  return outputs ? (dop_operand_list){schema->outputs, schema->output_count, "output"}
                 : (dop_operand_list){schema->inputs, schema->input_count, "input"};
}

static inline bool dop_is_variadic(dop_operand_list list) {
  return list.count > 0 && list.declared[list.count - 1].flags & DOP_OPERAND_VARIADIC;
}

static inline int32_t dop_most_operands(dop_operand_list list) {
  return dop_is_variadic(list) ? DOP_MAX_OPERANDS : list.count;
}

/* Whether `count` operands leave out only what may be. */
static inline bool dop_are_enough(dop_operand_list list, int32_t count) {
  return count >= list.count || list.declared[count].flags & DOP_OPERAND_OPTIONAL;
}

/* For a position below dop_most_operands. */
static inline const dop_operand_schema *dop_operand_at(dop_operand_list list, int32_t position) {
  return &list.declared[dop_min(position, list.count - 1)];
}

/* "index", or "tensors[3]" */
dop_text dop_operand_name(dop_operand_list list, int32_t position);

#endif
