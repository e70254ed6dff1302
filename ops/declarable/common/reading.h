/* The steps of an op that reads by index, given its way of indexing. */
#ifndef DOP_OPS_DECLARABLE_COMMON_READING_H
#define DOP_OPS_DECLARABLE_COMMON_READING_H

#include "helpers/gather.h"
#include "ops/declarable/common/index_map.h"

#define DOP_FILL_ATTRIBUTE                                                          \
  {                                                                                 \
    .name = "fill", .doc = "What a skipped index reads.", .type = DOP_VALUE_SCALAR, \
    .default_value.type = DOP_VALUE_INT                                             \
  }

/* Validates too, since the shapes that it checks are those that it infers from. */
dop_status dop_infer_read(dop_node *node, dop_index_mapper *mapper, dop_error *error);
dop_status dop_prepare_read(dop_node *node, dop_index_mapper *mapper, dop_error *error);

/* The same for rows that go into the output's TADs along the axes of a list attribute. */
dop_status dop_infer_read_into_tads(dop_node *node, const dop_value *along, dop_error *error);
dop_status dop_prepare_read_into_tads(dop_node *node, const dop_value *along, dop_error *error);

#endif
