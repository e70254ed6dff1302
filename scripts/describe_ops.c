/* Prints the registry.
 *
 *   describe_ops reference    as docs/ops.md
 *   describe_ops promises     as abi/ops.txt: one line for each thing that a caller may rely on,
 *                             so that an addition adds lines, and only a break takes one away */
#include <declops/dispatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {
    [DOP_VALUE_BOOL] = "bool",   [DOP_VALUE_INT] = "int",         [DOP_VALUE_UINT] = "uint",
    [DOP_VALUE_FLOAT] = "float", [DOP_VALUE_COMPLEX] = "complex", [DOP_VALUE_STRING] = "string",
    [DOP_VALUE_INTS] = "ints",   [DOP_VALUE_SCALAR] = "scalar",   [DOP_VALUE_FLOATS] = "floats"};

static const dop_dtype all_dtypes[] = DOP_DTYPES_OF(DOP_ALL_TYPES);

static void print_default(const dop_attribute_schema *attribute) {
  const dop_value *value = &attribute->default_value;
  switch (value->type) {
    case DOP_VALUE_BOOL: printf("%s", value->integer ? "true" : "false"); break;
    case DOP_VALUE_INT: printf("%" PRId64, value->integer); break;
    case DOP_VALUE_UINT: printf("%" PRIu64, value->unsigned_integer); break;
    case DOP_VALUE_FLOAT: printf("%.15g", value->real); break;
    case DOP_VALUE_COMPLEX: printf("%.15g%+.15gi", value->real, value->imaginary); break;
    case DOP_VALUE_STRING: printf("\"%s\"", value->string); break;
    case DOP_VALUE_INTS:
      putchar('[');
      for (int64_t i = 0; i < value->count; i++)
        printf("%s%" PRId64, i ? ", " : "", value->ints[i]);
      putchar(']');
      break;
    case DOP_VALUE_FLOATS:
      putchar('[');
      for (int64_t i = 0; i < value->count; i++) printf("%s%.15g", i ? ", " : "", value->floats[i]);
      putchar(']');
      break;
    default: printf(attribute->flags & DOP_ATTRIBUTE_REQUIRED ? "required" : "unset");
  }
}

/* ---- Promises ------------------------------------------------------------------------------ */

static void promise_operands(const char *op, const char *role, const dop_operand_schema *operands,
                             int32_t count) {
  int32_t required = 0;
  for (int32_t i = 0; i < count; i++) {
    const dop_operand_schema *operand = &operands[i];
    required += !(operand->flags & DOP_OPERAND_OPTIONAL);
    printf("%s %s %d is named %s\n", op, role, i, operand->name);
    if (operand->flags & DOP_OPERAND_VARIADIC) printf("%s %s %d repeats\n", op, role, i);
    if (operand->flags & DOP_OPERAND_INDICES) printf("%s %s %d holds indices\n", op, role, i);
    for (const dop_dtype *d = operand->dtypes ? operand->dtypes : all_dtypes; *d; d++) {
      printf("%s %s %d takes %s\n", op, role, i, dop_dtype_name(*d));
    }
    for (int input = 0; input < 32; input++) {
      if (operand->in_place_inputs >> input & 1) {
        printf("%s %s %d may be input %d\n", op, role, i, input);
      }
    }
  }
  printf("%s needs %d %ss\n", op, required, role);
}

static void promise(const dop_schema *op) {
  promise_operands(op->name, "input", op->inputs, op->input_count);
  promise_operands(op->name, "output", op->outputs, op->output_count);
  int32_t required = 0;
  for (int32_t i = 0; i < op->attribute_count; i++) {
    const dop_attribute_schema *attribute = &op->attributes[i];
    required += (attribute->flags & DOP_ATTRIBUTE_REQUIRED) != 0;
    printf("%s attribute %s: %s, ", op->name, attribute->name, type_names[attribute->type]);
    print_default(attribute);
    putchar('\n');
    for (const char *const *choice = attribute->choices; choice && *choice; choice++) {
      printf("%s attribute %s takes %s\n", op->name, attribute->name, *choice);
    }
  }
  printf("%s needs %d attributes\n", op->name, required);
}

/* ---- The reference ------------------------------------------------------------------------- */

/* Escapes what Markdown would take for a table's border, a tag or emphasis, outside `code`. */
static void print_text(const char *text) {
  int in_code = 0;
  for (; text && *text; text++) {
    in_code ^= *text == '`';
    if (*text == '|' || (!in_code && strchr("<*", *text))) putchar('\\');
    putchar(*text);
  }
}

static void print_dtypes(const dop_dtype *dtypes) {
  for (const dop_dtype *d = dtypes; *d; d++) {
    printf("%s%s", d == dtypes ? "" : ", ", dop_dtype_name(*d));
  }
}

static void print_operand(const dop_schema *op, const char *role,
                          const dop_operand_schema *operand) {
  printf("| %s%s", operand->flags & DOP_OPERAND_OPTIONAL ? "optional " : "", role);
  for (int32_t i = 0; i < op->input_count; i++) {
    if (operand->in_place_inputs >> i & 1) printf(", or `%s` in place", op->inputs[i].name);
  }
  printf(" | `%s%s` | ", operand->name, operand->flags & DOP_OPERAND_VARIADIC ? "..." : "");
  if (operand->dtypes) {
    print_dtypes(operand->dtypes);
  } else {
    printf("any");
  }
  printf(" | ");
  print_text(operand->doc);
  puts(" |");
}

static void print_attribute(const dop_attribute_schema *attribute) {
  printf("| `%s` | %s | ", attribute->name, type_names[attribute->type]);
  print_default(attribute);
  printf(" | ");
  print_text(attribute->doc);
  for (const char *const *choice = attribute->choices; choice && *choice; choice++) {
    printf("%s`%s`%s", choice == attribute->choices ? " One of " : ", ", *choice,
           choice[1] ? "" : ".");
  }
  puts(" |");
}

static void print_op(const dop_schema *op) {
  printf("\n## %s\n\n", op->name);
  print_text(op->doc);
  puts("\n\n| operand | name | dtypes | meaning |\n| --- | --- | --- | --- |");
  for (int32_t i = 0; i < op->input_count; i++) print_operand(op, "input", &op->inputs[i]);
  for (int32_t i = 0; i < op->output_count; i++) print_operand(op, "output", &op->outputs[i]);
  if (op->attribute_count == 0) return;
  puts("\n| attribute | type | default | meaning |\n| --- | --- | --- | --- |");
  for (int32_t i = 0; i < op->attribute_count; i++) print_attribute(&op->attributes[i]);
}

static void print_introduction(const dop_engine *engine) {
  puts("# Ops\n\n<!-- Written from the registry by `./dev refresh docs`. Do not edit. -->\n");
  const dop_schema *op = NULL;
  for (int32_t i = 0; (op = dop_engine_op_at(engine, i)); i++) {
    printf("%s[%s](#%s)", i ? " · " : "", op->name, op->name);
  }
  printf(
      "\n\nEach op has a CPU and a CUDA kernel. Inputs and outputs go by position, in the order "
      "listed,\n"
      "and attributes by name. A name that ends in `...` stands for several tensors. \"any\" dtype "
      "is one of\n");
  print_dtypes(all_dtypes);
  puts(".");
}

int main(int argc, char **argv) {
  const int reference = argc == 2 && !strcmp(argv[1], "reference");
  if (!reference && (argc != 2 || strcmp(argv[1], "promises") != 0)) {
    fputs("usage: describe_ops reference|promises\n", stderr);
    return 2;
  }
  dop_engine *engine = NULL;
  dop_error error;
  if (dop_engine_create(NULL, &engine, &error) != DOP_OK) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  if (reference) print_introduction(engine);
  const dop_schema *op = NULL;
  for (int32_t i = 0; (op = dop_engine_op_at(engine, i)); i++) (reference ? print_op : promise)(op);
  dop_engine_destroy(engine);
  return 0;
}
