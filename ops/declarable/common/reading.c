#include "ops/declarable/common/reading.h"

#include "shape/scalar.h"

static dop_status read_fill(const dop_node *node, dop_pattern *fill, dop_error *error) {
  const dop_value *value = dop_node_attribute(node, "fill");
  *fill = (dop_pattern){0};
  if (!value->is_given) return DOP_OK;
  return dop_scalar_store(value, "fill", node->inputs[0].dtype, fill, error);
}

dop_status dop_infer_read(dop_node *node, dop_index_mapper *mapper, dop_error *error) {
  dop_index_map map;
  dop_pattern fill;
  DOP_TRY(mapper(node, &map, error));
  DOP_TRY(read_fill(node, &fill, error));
  return dop_node_add_output(node, node->inputs[0].dtype, map.values.rank, map.values.extent,
                             error);
}

dop_status dop_prepare_read(dop_node *node, dop_index_mapper *mapper, dop_error *error) {
  dop_index_map map;
  dop_gather_args args;
  DOP_TRY(mapper(node, &map, error));
  DOP_TRY(read_fill(node, &args.fill, error));
  DOP_TRY(
      dop_plan_indexing(node, &map, &node->inputs[0], &node->outputs[0], &args.indexing, error));
  return DOP_PREPARE_HELPER(gather, node, &args, error);
}
