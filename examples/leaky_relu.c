/* The op's declaration and CPU kernel. A program may link this file and call dop_register_ops, or
 * build it as a shared library for dop_engine_load_ops. */
#include "leaky_relu.h"

#include <stdbool.h>

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  return dop_node_add_output(node, x->dtype, x->rank, x->shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0], *out = &node->outputs[0];
  int64_t count = 1;
  bool is_contiguous = true;
  for (int32_t axis = x->rank - 1; axis >= 0; count *= x->shape[axis--]) {
    is_contiguous &=
        x->shape[axis] == 1 || (x->strides[axis] == count && out->strides[axis] == count);
  }
  /* An empty tensor's strides mean nothing. */
  if (count > 0 && !is_contiguous) {
    return dop_error_set(error, DOP_ERROR_UNSUPPORTED, "x and out must be C-contiguous");
  }
  leaky_relu_state *state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return error->status;
  *state = (leaky_relu_state){count, (float)dop_node_attribute(node, "slope")->real};
  node->state = state;
  return DOP_OK;
}

static void run_range(void *data, int64_t begin, int64_t end) {
  const dop_launch *launch = data;
  const leaky_relu_state *state = launch->node->state;
  const float *x = launch->inputs[0];
  float *out = launch->outputs[0];
  for (int64_t i = begin; i < end; i++) out[i] = x[i] > 0 ? x[i] : state->slope * x[i];
}

static dop_status leaky_relu_cpu(const dop_launch *launch, dop_error *error) {
  (void)error;
  const leaky_relu_state *state = launch->node->state;
  dop_launch_parallel_for(launch, state->count, 1 << 15, run_range, (void *)launch);
  return DOP_OK;
}

dop_status dop_register_ops(dop_engine *engine, dop_error *error) {
  const dop_dtype f32[] = {DOP_F32, 0};
  const dop_operand_schema x = {.name = "x", .dtypes = f32};
  const dop_operand_schema out = {.name = "out", .dtypes = f32, .in_place_inputs = 1 << 0};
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
