/* A node's operands: read from its signature or inferred, checked against the schema, and each
 * described by a shapeInfo. */
#ifndef DOP_OPS_NODE_OPERANDS_H
#define DOP_OPS_NODE_OPERANDS_H

#include "ops/node.h"

/* These go on in the signature. The first also sets the node's device. */
dop_status dop_node_read_inputs(dop_owned_node *owned, dop_error *error);
/* Takes the inferred outputs if the signature has none. */
dop_status dop_node_read_outputs(dop_owned_node *owned, dop_error *error);

#endif
