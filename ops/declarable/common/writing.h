/* The steps of an op that writes by index, given its way of indexing and its reduction. */
#ifndef DOP_OPS_DECLARABLE_COMMON_WRITING_H
#define DOP_OPS_DECLARABLE_COMMON_WRITING_H

#include "helpers/scatter.h"
#include "ops/declarable/common/index_map.h"

/* A dop_reduce is the place of its own name. */
extern const char *const dop_reduce_names[];

#define DOP_DEST_OPERAND(allowed)                                                                  \
  {                                                                                                \
    .name = "dest",                                                                                \
    .doc =                                                                                         \
        "The values to start from. For add, it may be f32 under an f16 or bf16 src, or f64 under " \
        "f32.",                                                                                    \
    .dtypes = (allowed)                                                                            \
  }

#define DOP_WRITTEN_OPERAND(allowed)                                                            \
  {                                                                                             \
    .name = "out", .doc = "dest with the updates; it may be dest itself.", .dtypes = (allowed), \
    .in_place_inputs = 1                                                                        \
  }

#define DOP_REDUCE_ATTRIBUTE                                                               \
  {                                                                                        \
    .name = "reduce", .doc = "How an update combines with what is there, in index order.", \
    .type = DOP_VALUE_STRING, .choices = dop_reduce_names, .default_value = {              \
      .type = DOP_VALUE_STRING,                                                            \
      .string = "none"                                                                     \
    }                                                                                      \
  }

#define DOP_INCLUDE_SELF_ATTRIBUTE                                                      \
  {                                                                                     \
    .name = "include_self", .doc = "Whether dest's value is a reduction's first term.", \
    .type = DOP_VALUE_BOOL, .default_value = {                                          \
      .type = DOP_VALUE_BOOL,                                                           \
      .integer = 1                                                                      \
    }                                                                                   \
  }

#define DOP_RELAXED_ATTRIBUTE                                                              \
  {                                                                                        \
    .name = "relaxed", .type = DOP_VALUE_BOOL, .default_value.type = DOP_VALUE_BOOL,       \
    .doc = "Gives up order, exact rounding and the unchanged dest on an error, for speed." \
  }

/* What the `reduce` attribute means, whichever of dop_reduce_names it is. */
dop_reduce dop_reduce_attribute(const dop_node *node);

/* An error unless input 0's dtype has the reduction. */
dop_status dop_check_reduce(const dop_node *node, dop_reduce reduce, dop_error *error);

/* An op with no src input fills with its `value` attribute. */
dop_status dop_validate_write(const dop_node *node, dop_index_mapper *mapper, dop_reduce reduce,
                              dop_error *error);
dop_status dop_prepare_write(dop_node *node, dop_index_mapper *mapper, dop_reduce reduce,
                             dop_error *error);

#endif
