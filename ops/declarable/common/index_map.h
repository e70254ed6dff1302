/* How an index addresses a table. There are three ways, and each serves a read and a write. The
 * table is input 0 and the index input 1. */
#ifndef DOP_OPS_DECLARABLE_COMMON_INDEX_MAP_H
#define DOP_OPS_DECLARABLE_COMMON_INDEX_MAP_H

#include "loops/indexing.h"
#include "ops/declarable/common/declare.h"
#include "ops/widened_indices.h"

/* Each operand's axes fall into groups, which correspond in order:
 *   table: slot, lane and row axes;  index: lane, walk and tuple axes;  values: lane, walk, row. */
typedef struct dop_index_map {
  dop_axes table_slots;
  dop_axes index_lanes;
  dop_axes values_row; /* the values' other axes match the index's, one for one */
  bool tuples;         /* the index's last axis holds one number for each slot axis */
  dop_shape values;
} dop_index_map;

/* Each validates the shapes and attributes that it reads. */
typedef dop_status dop_index_mapper(const dop_node *node, dop_index_map *map, dop_error *error);
/* An index for each element, along `axis`. */
dop_index_mapper dop_map_elements;
/* An index for each slice on `axis`, or for each TAD `along` some axes. */
dop_index_mapper dop_map_rows;
/* A tuple of indices for each slice, within `batch_dims` if the op has that. */
dop_index_mapper dop_map_tuples;

/* Plans from the operands' TAD packs. With no `values`, one serves all entries: strides are 0. */
dop_status dop_plan_indexing(dop_node *node, const dop_index_map *map, const dop_tensor *table,
                             const dop_tensor *values, dop_indexing *indexing, dop_error *error);

/* Of depth 1. */
dop_index_rule dop_index_rule_of(const dop_node *node, const dop_tensor *index, int64_t extent);

extern const dop_dtype dop_index_dtypes[];
extern const char *const dop_index_mode_names[];

#define DOP_INDEX_OPERAND(operand_name, operand_doc)                          \
  {                                                                           \
    .name = (operand_name), .doc = (operand_doc), .dtypes = dop_index_dtypes, \
    .flags = DOP_OPERAND_INDICES                                              \
  }

#define DOP_INDEX_MODE_ATTRIBUTE                                                  \
  {                                                                               \
    .name = "index_mode", .doc = "What becomes of an index outside [0, n).",      \
    .type = DOP_VALUE_STRING, .choices = dop_index_mode_names, .default_value = { \
      .type = DOP_VALUE_STRING,                                                   \
      .string = "strict"                                                          \
    }                                                                             \
  }

#define DOP_AXIS_ATTRIBUTE DOP_INT_ATTRIBUTE("axis", "The axis that is indexed.")

#define DOP_ALONG_ATTRIBUTE                                                                  \
  {                                                                                          \
    .name = "along", .type = DOP_VALUE_INTS,                                                 \
    .doc = "In place of axis: the axes that a row spans. The index then numbers those TADs." \
  }

#endif
