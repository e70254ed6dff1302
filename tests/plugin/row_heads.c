#include "row_heads.h"

#include <declops/dispatch.h>

static dop_status validate(const dop_node *node, dop_error *error) {
  if (node->inputs[0].rank == 2 && node->inputs[0].shape[1] > 0 && node->inputs[1].rank == 1)
    return DOP_OK;
  return dop_error_set(error, DOP_ERROR_SHAPE, "wants a matrix and a vector");
}

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_node_add_output(node, DOP_F32, 1, node->inputs[1].shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  if (node->inputs[1].strides[0] != 1 || node->outputs[0].strides[0] != 1) {
    return dop_error_set(error, DOP_ERROR_UNSUPPORTED, "wants dense vectors");
  }
  row_heads *state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  const int64_t axis = 1;
  const dop_tad_pack *rows;
  const dop_status status = dop_node_tad_pack(node, &node->inputs[0], &axis, 1, &rows, error);
  if (status != DOP_OK) return status;
  state->rows = rows->count;
  state->count = node->inputs[1].shape[0];
  state->scale = (float)dop_node_attribute(node, "scale")->real;
  node->state = state;
  node->workspace_bytes = (size_t)state->count * sizeof(int64_t);
  return dop_tad_pack_offsets(rows, node->device, &state->row_offsets, error);
}

static void look_up(void *data, int64_t begin, int64_t end) {
  const dop_launch *launch = data;
  const row_heads *state = launch->node->state;
  const float *table = launch->inputs[0];
  const int64_t *rows = launch->workspace;
  float *out = launch->outputs[0];
  for (int64_t i = begin; i < end; i++) out[i] = state->scale * table[state->row_offsets[rows[i]]];
}

static dop_status run_on_cpu(const dop_launch *launch, dop_error *error) {
  const row_heads *state = launch->node->state;
  const int64_t *index = launch->inputs[1];
  int64_t *rows = launch->workspace;
  for (int64_t i = 0; i < state->count; i++) {
    rows[i] = DOP_LOAD_INDEX(int64_t, index + i);
    if (rows[i] < 0 || rows[i] >= state->rows)
      return dop_launch_bad_index(launch, 1, i, rows[i], 0, state->rows, error);
  }
  dop_launch_parallel_for(launch, state->count, 100, look_up, (void *)launch);
  return DOP_OK;
}

dop_status dop_register_ops(dop_engine *engine, dop_error *error) {
  const dop_dtype floats[] = {DOP_F32, 0};
  const dop_dtype integers[] = {DOP_I64, 0};
  const dop_operand_schema inputs[] = {
      {.name = "table", .doc = "A matrix.", .dtypes = floats},
      {.name = "index", .doc = "Row numbers.", .dtypes = integers, .flags = DOP_OPERAND_INDICES}};
  const dop_operand_schema output = {.name = "out", .doc = "The scaled heads.", .dtypes = floats};
  const dop_attribute_schema scale = {.name = "scale",
                                      .doc = "A factor.",
                                      .type = DOP_VALUE_FLOAT,
                                      .default_value = {.type = DOP_VALUE_FLOAT, .real = 1}};
  dop_schema schema = {.struct_size = sizeof schema,
                       .name = "row_heads",
                       .doc = "The first element of chosen rows.",
                       .inputs = inputs,
                       .input_count = 2,
                       .outputs = &output,
                       .output_count = 1,
                       .attributes = &scale,
                       .attribute_count = 1};
  dop_op op = {.struct_size = sizeof op,
               .schema = &schema,
               .validate = validate,
               .infer = infer,
               .prepare = prepare,
               .cpu_kernel = run_on_cpu};
#ifdef ROW_HEADS_HAS_CUDA
  op.cuda_kernel = row_heads_on_cuda;
#endif
  const dop_status status = dop_engine_register_op(engine, &op, error);
  /* A second op, so that a load can fail half way. */
  schema.name = "row_heads_again";
  return status == DOP_OK ? dop_engine_register_op(engine, &op, error) : status;
}
