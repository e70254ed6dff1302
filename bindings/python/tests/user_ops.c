/* A user's library for test_registry.py. Its ops report what reached them, as f64 values. */
#include <declops/op.h>
#include <math.h>
#include <string.h>

enum { ECHOED = 7 };

static dop_status infer(dop_node *node, dop_error *error) {
  const int64_t extent = ECHOED;
  return dop_node_add_output(node, DOP_F64, 1, &extent, error);
}

static dop_status echo(const dop_launch *launch, dop_error *error) {
  const dop_node *node = launch->node;
  const dop_value *attributes = node->attributes;
  if (attributes[0].real < 0) return dop_error_set(error, DOP_ERROR_UNSUPPORTED, "negative lambda");
  const double echoed[ECHOED] = {
      node->input_count,           attributes[0].real,
      (double)attributes[1].count, (double)strlen(attributes[2].string),
      attributes[3].imaginary,     (double)attributes[4].integer,
      attributes[5].real,
  };
  double *out = launch->outputs[0];
  for (int i = 0; i < ECHOED; i++) out[i * node->outputs[0].strides[0]] = echoed[i];
  return DOP_OK;
}

static const int64_t default_steps[] = {4};
static const dop_operand_schema inputs[] = {
    {.name = "first", .doc = "Any array."},
    {.name = "others", .flags = DOP_OPERAND_VARIADIC},
};
static const dop_operand_schema output = {.name = "out"};
static const dop_attribute_schema attributes[] = {
    {.name = "lambda", .type = DOP_VALUE_FLOAT, .flags = DOP_ATTRIBUTE_REQUIRED},
    {.name = "steps",
     .type = DOP_VALUE_INTS,
     .default_value = {.type = DOP_VALUE_INTS, .ints = default_steps, .count = 1}},
    {.name = "label",
     .type = DOP_VALUE_STRING,
     .default_value = {.type = DOP_VALUE_STRING, .string = "caf\xc3\xa9"}},
    {.name = "value",
     .type = DOP_VALUE_SCALAR,
     .default_value = {.type = DOP_VALUE_COMPLEX, .real = 1, .imaginary = 2}},
    {.name = "check", .type = DOP_VALUE_BOOL, .default_value = {.type = DOP_VALUE_BOOL}},
    {.name = "limit",
     .type = DOP_VALUE_FLOAT,
     .default_value = {.type = DOP_VALUE_FLOAT, .real = INFINITY}},
};

static dop_status register_as(const char *name, dop_engine *engine, dop_error *error) {
  const dop_schema schema = {.struct_size = sizeof schema,
                             .name = name,
                             .doc = "Reports its arguments.",
                             .inputs = inputs,
                             .input_count = sizeof inputs / sizeof *inputs,
                             .outputs = &output,
                             .output_count = 1,
                             .attributes = attributes,
                             .attribute_count = sizeof attributes / sizeof *attributes};
  const dop_op op = {
      .struct_size = sizeof op, .schema = &schema, .infer = infer, .cpu_kernel = echo};
  return dop_engine_register_op(engine, &op, error);
}

/* An op with no input, whose second output is optional: the listed floats, and their number. */
static dop_status infer_listed(dop_node *node, dop_error *error) {
  const dop_status status =
      dop_node_add_output(node, DOP_F64, 1, &node->attributes[0].count, error);
  return status == DOP_OK ? dop_node_add_output(node, DOP_I64, 0, NULL, error) : status;
}

static dop_status listed(const dop_launch *launch, dop_error *error) {
  (void)error;
  const dop_node *node = launch->node;
  const dop_value *values = &node->attributes[0];
  double *out = launch->outputs[0];
  for (int64_t i = 0; i < values->count; i++)
    out[i * node->outputs[0].strides[0]] = values->floats[i];
  if (node->output_count > 1) *(int64_t *)launch->outputs[1] = values->count;
  return DOP_OK;
}

static dop_status register_listed(dop_engine *engine, dop_error *error) {
  static const double halves[] = {0.5, 1.5};
  static const dop_attribute_schema values = {
      .name = "values",
      .type = DOP_VALUE_FLOATS,
      .default_value = {.type = DOP_VALUE_FLOATS, .floats = halves, .count = 2}};
  static const dop_operand_schema outputs[] = {{.name = "out"},
                                               {.name = "count", .flags = DOP_OPERAND_OPTIONAL}};
  const dop_schema schema = {.struct_size = sizeof schema,
                             .name = "listed",
                             .outputs = outputs,
                             .output_count = 2,
                             .attributes = &values,
                             .attribute_count = 1};
  const dop_op op = {
      .struct_size = sizeof op, .schema = &schema, .infer = infer_listed, .cpu_kernel = listed};
  return dop_engine_register_op(engine, &op, error);
}

dop_status dop_register_ops(dop_engine *engine, dop_error *error) {
  dop_status status = register_as("echo", engine, error);
  if (status == DOP_OK) status = register_as("devices", engine, error);
  return status == DOP_OK ? register_listed(engine, error) : status;
}
