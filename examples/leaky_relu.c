/* The op's declaration and CPU kernel. A program may link this file and call dop_register_ops, or
 * build it as a shared library for dop_engine_load_ops. */
#include "leaky_relu.h"

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  return dop_node_add_output(node, x->dtype, x->rank, x->shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  leaky_relu_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return error->status;
  const int64_t *x = dop_node_input_shape_info(node, 0);
  *state = (leaky_relu_state){.count = dop_shape_info_length(x),
                              .slope = dop_node_attribute(node, "slope")->real,
                              .x = dop_shape_info_by_value(x),
                              .out = dop_shape_info_by_value(dop_node_output_shape_info(node, 0))};
  return DOP_OK;
}

static void run_range(void *data, int64_t begin, int64_t end) {
  const dop_launch *launch = data;
  const leaky_relu_state *state = launch->node->state;
  /* The schema has refused any other dtype. */
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, launch->node->inputs[0].dtype, T, return, {
    const T *x = launch->inputs[0];
    T *out = launch->outputs[0];
    for (int64_t i = begin; i < end; i++) {
      const T_value value = DOP_LOAD(T, x + offset_in(&state->x, i));
      DOP_STORE(T, out + offset_in(&state->out, i),
                value > 0 ? value : (T_value)state->slope * value);
    }
  });
}

static dop_status leaky_relu_cpu(const dop_launch *launch, dop_error *error) {
  (void)error;
  const leaky_relu_state *state = launch->node->state;
  dop_launch_parallel_for(launch, state->count, 1 << 15, run_range, (void *)launch);
  return DOP_OK;
}

dop_status dop_register_ops(dop_engine *engine, dop_error *error) {
  const dop_dtype floats[] = DOP_DTYPES_OF(DOP_FLOAT_TYPES);
  const dop_operand_schema x = {.name = "x", .dtypes = floats};
  const dop_operand_schema out = {.name = "out", .dtypes = floats, .in_place_inputs = 1 << 0};
  const dop_attribute_schema slope = {.name = "slope",
                                      .doc = "The factor of negative elements.",
                                      .type = DOP_VALUE_FLOAT,
                                      .default_value = {.type = DOP_VALUE_FLOAT, .real = 0.01}};
  const dop_schema schema = {.struct_size = sizeof schema,
                             .name = "leaky_relu",
                             .doc = "Scales the negative elements of x.",
                             .inputs = &x,
                             .input_count = 1,
                             .outputs = &out,
                             .output_count = 1,
                             .attributes = &slope,
                             .attribute_count = 1};
  dop_op op = {.struct_size = sizeof op,
               .schema = &schema,
               .infer = infer,
               .prepare = prepare,
               .cpu_kernel = leaky_relu_cpu};
#ifdef WITH_CUDA
  op.cuda_kernel = leaky_relu_cuda;
#endif
  return dop_engine_register_op(engine, &op, error);
}
