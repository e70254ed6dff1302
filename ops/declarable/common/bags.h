/* The steps of an op on bags of the rows of input 0. An input that was left out counts as none. */
#ifndef DOP_OPS_DECLARABLE_COMMON_BAGS_H
#define DOP_OPS_DECLARABLE_COMMON_BAGS_H

#include "loops/bagging.h"
#include "loops/reduction.h"
#include "ops/declarable/common/index_map.h"

/* The inputs of segment_reduce and segment_arg. */
enum { DOP_SEGMENT_OFFSETS = 1, DOP_SEGMENT_ORDER };

#define DOP_SEGMENT_INPUTS                                                                  \
  {                                                                                         \
    {.name = "x", .doc = "Its first axis numbers the rows.", .dtypes = dop_numeric_dtypes}, \
        DOP_INDEX_OPERAND("offsets", "Segment b is rows offsets[b] to offsets[b + 1]."),    \
        DOP_OPTIONAL_INDEX("order", "The row to take at each place.")                       \
  }

#define DOP_OPTIONAL_INDEX(operand_name, operand_doc)                         \
  {                                                                           \
    .name = (operand_name), .doc = (operand_doc), .dtypes = dop_index_dtypes, \
    .flags = DOP_OPERAND_INDICES | DOP_OPERAND_OPTIONAL                       \
  }

dop_status dop_check_bags(const dop_node *node, int32_t index_input, int32_t offsets_input,
                          dop_error *error);
/* Adds an output that has a row for each bag. */
dop_status dop_add_bag_output(dop_node *node, int32_t offsets_input, dop_dtype dtype,
                              dop_error *error);
/* `extra` may be NULL, and may lack the last axes of a row. */
dop_status dop_plan_bags(dop_node *node, int32_t index_input, int32_t offsets_input,
                         const dop_tensor *extra, dop_bagging *bagging, dop_error *error);
/* `values` may be NULL too, and else has x's shape. */
dop_status dop_plan_bags_with_values(dop_node *node, int32_t index_input, int32_t offsets_input,
                                     const dop_tensor *extra, const dop_tensor *values,
                                     dop_bagging *bagging, dop_error *error);
dop_reduction dop_bag_reduction(const dop_node *node, dop_reduce reduce);

/* For an op that makes its bags from an index, which it takes as flat. */
#define DOP_GROUP_COUNT_ATTRIBUTE(attribute_doc) \
  { .name = "size", .doc = (attribute_doc), .type = DOP_VALUE_INT, .flags = DOP_ATTRIBUTE_REQUIRED }
dop_status dop_check_group_count(const dop_node *node, dop_error *error);
void dop_plan_grouping(const dop_node *node, const dop_tensor *index, dop_indexing *indexing);

#endif
