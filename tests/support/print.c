/* Calls and elements as text, for the report of a failure. */
#include <inttypes.h>

#include "support/call.h"

static void print_list(FILE *to, const char *brackets, const int64_t *ints, int64_t count) {
  enum { MOST = DOP_MAX_RANK };
  fputc(brackets[0], to);
  for (int64_t i = 0; i < smaller(count, MOST); i++)
    fprintf(to, "%s%" PRId64, i ? "," : "", ints[i]);
  fprintf(to, "%s%c", count > MOST ? ",..." : "", brackets[1]);
}

static void print_attribute(FILE *to, const attribute *a) {
  const dop_value *v = &a->value;
  fprintf(to, " %s=", a->name);
  switch (v->type) {
    case DOP_VALUE_BOOL: fputs(v->integer ? "true" : "false", to); break;
    case DOP_VALUE_INT: fprintf(to, "%" PRId64, v->integer); break;
    case DOP_VALUE_UINT: fprintf(to, "%" PRIu64, v->unsigned_integer); break;
    case DOP_VALUE_FLOAT: fprintf(to, "%#.17g", v->real); break;
    case DOP_VALUE_COMPLEX: fprintf(to, "%.17g%+.17gi", v->real, v->imaginary); break;
    case DOP_VALUE_INTS: print_list(to, "()", v->ints, v->count); break;
    default: fputs(a->word, to); break;
  }
}

void print_element(FILE *to, dop_dtype dtype, const unsigned char *element) {
  if (dtype == DOP_I32 || dtype == DOP_I64) {
    fprintf(to, "%" PRId64, (int64_t)load_integer(dtype, element));
    return;
  }
  fputs("0x", to);
  for (size_t i = width_of(dtype); i > 0; i--) fprintf(to, "%02x", element[i - 1]);
  if (is_float(dtype)) fprintf(to, "(%.9g)", load_float(dtype, element));
}

static void print_operand(FILE *to, const call *c, int i) {
  enum { MOST_VALUES = 8 };
  const array *a = &c->operands[i];
  const bool is_input = i < c->input_count;
  fprintf(to, "  %s %d: %s", is_input ? "input" : "output", is_input ? i : i - c->input_count,
          dop_dtype_name(a->dtype));
  print_list(to, "[]", a->shape.at, a->shape.rank);
  fputc('/', to);
  print_list(to, "[]", a->strides, a->shape.rank);
  fprintf(to, " at %zu mod 256", (a->shift + byte_of(a, 0)) % 256);
  if (!is_input && c->in_place != NOT_IN_PLACE) fprintf(to, ", in place of input %d", c->in_place);
  for (int64_t k = 0; is_input && k < smaller(element_count(a), MOST_VALUES); k++) {
    fputs(k ? " " : ", starting ", to);
    print_element(to, a->dtype, a->span + byte_of(a, k));
  }
  fputc('\n', to);
}

void print_call(FILE *to, const call *c) {
  enum { FIRST = 5, LAST = 2 };
  fprintf(to, "  %s", c->op);
  for (int i = 0; i < c->attribute_count; i++) print_attribute(to, &c->attributes[i]);
  fputc('\n', to);
  for (int i = 0; i < operand_count(c); i++) {
    if (i < FIRST || i >= operand_count(c) - LAST) print_operand(to, c, i);
  }
}
