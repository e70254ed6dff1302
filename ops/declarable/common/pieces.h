/* Planning copies between a whole and its pieces. */
#ifndef DOP_OPS_DECLARABLE_COMMON_PIECES_H
#define DOP_OPS_DECLARABLE_COMMON_PIECES_H

#include "helpers/copy.h"
#include "ops/declarable/common/declare.h"

/* Input 0 to output 0. */
dop_status dop_plan_whole_copy(dop_node *node, dop_copying *copying, dop_error *error);

/* Prepares the copy helper. The pieces lie one after another on the whole's `axis`: each is one
 * position on it if it lacks that axis, and otherwise as many as its extent. */
dop_status dop_prepare_pieces(dop_node *node, bool splitting, dop_error *error);

/* For an op that makes `count` outputs. */
dop_status dop_check_piece_count(int64_t count, dop_error *error);

#endif
