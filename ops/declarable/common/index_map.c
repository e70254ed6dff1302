#include "ops/declarable/common/index_map.h"

const dop_dtype dop_index_dtypes[] = DOP_DTYPES_OF(DOP_INTEGER_TYPES);
const char *const dop_index_mode_names[] = DOP_INDEX_MODE_CHOICES;

static dop_status map_elements(const dop_node *node, dop_index_map *map, dop_error *error) {
  const dop_tensor *table = &node->inputs[0];
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_rank(node, DOP_INDEX_INPUT, table->rank, table->rank, error));
  DOP_TRY(dop_check_axis(node, table->rank, error));
  const int32_t axis = dop_axis(node, table->rank);
  for (int32_t d = 0; d < table->rank; d++) {
    if (d == axis || index->shape[d] <= table->shape[d]) continue;
    return DOP_FAIL(
        error, DOP_ERROR_SHAPE,
        "index has shape %s, larger on axis %d than %s, which has %s; it may be so only "
        "on axis %d",
        dop_shape_text(index).chars, d, dop_input_name(node, 0).chars, dop_shape_text(table).chars,
        axis);
  }
  const dop_axes slots = dop_axis_range(axis, 1);
  *map = (dop_index_map){.table_slots = slots, .index_lanes = ~slots};
  dop_shape_append(&map->values, index, DOP_ALL_AXES);
  return DOP_OK;
}

/* libnd4j's gather and scatter_add, and TensorFlow's gather, take whole rows. */
static dop_status suggest_rows(const dop_node *node, dop_error *error) {
  const char *op = node->schema->name;
  const char *rows = strcmp(op, "gather") == 0        ? "pull_rows"
                     : strcmp(op, "scatter_add") == 0 ? "push_rows with reduce = \"add\""
                                                      : "push_rows";
  return DOP_FAIL(error, DOP_ERROR_SHAPE,
                  "%s. %s has an index for each element; for whole rows, use %s", error->message,
                  op, rows);
}

dop_status dop_map_elements(const dop_node *node, dop_index_map *map, dop_error *error) {
  const dop_status status = map_elements(node, map, error);
  if (status != DOP_OK) {
    return status == DOP_ERROR_SHAPE && node->inputs[0].rank > 0 ? suggest_rows(node, error)
                                                                 : status;
  }
  if (node->input_count <= DOP_VALUES_INPUT ||
      node->inputs[DOP_VALUES_INPUT].rank <= map->values.rank)
    return DOP_OK;
  dop_check_shape(node, DOP_VALUES_INPUT, map->values.rank, map->values.extent, error);
  return suggest_rows(node, error);
}

/* The values are the table's `before` axes, the index's own, then the table's `after` axes. */
static dop_status shape_values(const dop_node *node, dop_index_map *map, dop_axes before,
                               dop_axes index_axes, dop_axes after, dop_error *error) {
  dop_shape *values = &map->values;
  dop_shape_append(values, &node->inputs[0], before);
  const int32_t first = values->rank;
  dop_shape_append(values, &node->inputs[DOP_INDEX_INPUT], index_axes);
  map->values_row = ~dop_axis_range(first, values->rank - first);
  dop_shape_append(values, &node->inputs[0], after);
  if (values->rank <= DOP_MAX_RANK) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_SHAPE, "the indexed values would have rank %d; %d is the most",
                  values->rank, DOP_MAX_RANK);
}

dop_status dop_map_rows(const dop_node *node, dop_index_map *map, dop_error *error) {
  const int32_t rank = node->inputs[0].rank;
  const dop_value *along = dop_node_attribute(node, "along");
  dop_axes before = 0;
  dop_axes after = 0;
  if (along->is_given) {
    if (dop_node_attribute(node, "axis")->is_given) {
      return DOP_FAIL(error, DOP_ERROR_VALUE, "axis and along are both given; one is allowed");
    }
    DOP_TRY(dop_resolve_axes(along->ints, along->count, rank, &after, error));
  } else {
    DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
    DOP_TRY(dop_check_axis(node, rank, error));
    before = dop_axis_range(0, dop_axis(node, rank));
    after = ~dop_axis_range(0, dop_axis(node, rank) + 1);
  }
  *map = (dop_index_map){.table_slots = ~(before | after)};
  return shape_values(node, map, before, DOP_ALL_AXES, after, error);
}

dop_status dop_map_tuples(const dop_node *node, dop_index_map *map, dop_error *error) {
  const dop_tensor *table = &node->inputs[0];
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_rank(node, DOP_INDEX_INPUT, 1, DOP_MAX_RANK, error));
  const dop_value *batch_dims = dop_node_attribute(node, "batch_dims");
  const int64_t batch = batch_dims ? batch_dims->integer : 0;
  const int64_t limit = dop_min(table->rank, index->rank);
  if (batch < 0 || batch >= limit) {
    return DOP_FAIL(error, DOP_ERROR_VALUE,
                    "batch_dims is %" PRId64 "; allowed are 0 to %" PRId64 ", below both ranks",
                    batch, limit - 1);
  }
  if (memcmp(table->shape, index->shape, (size_t)batch * sizeof(int64_t)) != 0) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE,
                    "index has shape %s and x has %s; their first %" PRId64
                    " extents must be equal",
                    dop_shape_text(index).chars, dop_shape_text(table).chars, batch);
  }
  const int64_t depth = index->shape[index->rank - 1];
  if (depth < 1 || depth > table->rank - batch) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE,
                    "index has shape %s; for %s of shape %s its last extent must be 1 to %" PRId64,
                    dop_shape_text(index).chars, dop_input_name(node, 0).chars,
                    dop_shape_text(table).chars, table->rank - batch);
  }
  const dop_axes lanes = dop_axis_range(0, (int32_t)batch);
  *map = (dop_index_map){.table_slots = dop_axis_range((int32_t)batch, (int32_t)depth),
                         .index_lanes = lanes,
                         .tuples = true};
  return shape_values(node, map, 0, dop_axis_range(0, index->rank - 1), ~(lanes | map->table_slots),
                      error);
}

dop_index_rule dop_index_rule_of(const dop_node *node, const dop_tensor *index, int64_t extent) {
  return (dop_index_rule){.mode = (dop_index_mode)dop_int_attribute(node, "index_mode"),
                          .width = dop_width(index->dtype),
                          .depth = 1,
                          .extent = {extent}};
}

/* The table's TADs over the slot axes give the slots. Their remaining axes are lanes and row. */
static void plan_slots(const dop_node *node, const dop_index_map *map, const dop_tad_pack *pack,
                       int64_t table_unit, dop_indexing *indexing) {
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  dop_dims_init(&indexing->slots);
  for (int32_t d = 0; d < pack->rank; d++) {
    dop_dims_add(&indexing->slots, (dop_dim){pack->shape[d], {pack->strides[d] * table_unit}});
  }
  dop_dims_merge(&indexing->slots);
  dop_index_rule *rule = &indexing->rule;
  *rule = dop_index_rule_of(node, index, indexing->slots.count);
  if (!map->tuples) return;
  rule->depth = pack->rank;
  rule->component_stride = dop_byte_stride(index, index->rank - 1);
  memcpy(rule->extent, pack->shape, (size_t)pack->rank * sizeof(int64_t));
}

dop_status dop_plan_indexing(dop_node *node, const dop_index_map *map, const dop_tensor *table,
                             const dop_tensor *values, dop_indexing *indexing, dop_error *error) {
  DOP_TRY(dop_widen_indices(node, error));
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  static const int64_t zeros[DOP_MAX_RANK];
  const dop_tensor one_value = {
      .rank = map->values.rank, .dtype = DOP_U8, .shape = map->values.extent, .strides = zeros};
  const dop_tad_pack *slots = NULL;
  const dop_tad_pack *rows = NULL;
  DOP_TRY(dop_pack_along(node, table, map->table_slots, &slots, error));
  DOP_TRY(dop_pack_along(node, values ? values : &one_value, map->values_row, &rows, error));
  indexing->dtype = table->dtype;
  const int64_t table_unit = dop_stride_unit(table);
  const int64_t values_unit = values ? dop_stride_unit(values) : 0;
  plan_slots(node, map, slots, table_unit, indexing);

  /* Where there are lanes and a row, the lanes come first. */
  const int64_t *table_stride = slots->remaining_strides;
  int64_t positions[DOP_MAX_RANK];
  dop_contiguous_strides(index->rank, index->shape, positions);
  dop_dims_init(&indexing->lanes);
  dop_dims_init(&indexing->walk);
  dop_dims_init(&indexing->row);
  for (int32_t d = 0; d < rows->remaining_rank; d++) {
    const bool lane = map->index_lanes >> d & 1;
    dop_dim dim = {index->shape[d],
                   {[DOP_TABLE] = lane ? *table_stride++ * table_unit : 0,
                    [DOP_INDEX] = dop_byte_stride(index, d),
                    [DOP_VALUES] = rows->remaining_strides[d] * values_unit,
                    [DOP_POSITION] = positions[d]}};
    /* An index that is expanded across lanes makes them a row. */
    const bool row = lane && dim.stride[DOP_INDEX] == 0 && dim.extent > 0;
    if (row) dim.stride[DOP_POSITION] = 0;
    dop_dims_add(row ? &indexing->row : lane ? &indexing->lanes : &indexing->walk, dim);
  }
  for (int32_t d = 0; d < rows->rank; d++) {
    dop_dims_add(&indexing->row, (dop_dim){rows->shape[d],
                                           {[DOP_TABLE] = table_stride[d] * table_unit,
                                            [DOP_VALUES] = rows->strides[d] * values_unit}});
  }
  dop_dims_sort(&indexing->lanes, DOP_INDEX);
  dop_dims_sort(&indexing->row, table == &node->outputs[0] ? DOP_TABLE : DOP_VALUES);
  dop_dims_merge(&indexing->lanes);
  dop_dims_merge(&indexing->walk);
  dop_dims_merge(&indexing->row);
  return DOP_OK;
}
