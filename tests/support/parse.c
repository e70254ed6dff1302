/* The notation in which tests write small calls. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/call.h"

_Noreturn static void refuse(const char *text) {
  fprintf(stderr, "a test's call cannot be read at \"%s\"\n", text);
  abort();
}

/* Reads from an opening bracket to just past the closing one. */
static extents parse_list(const char **text) {
  extents list = {0};
  char *rest = (char *)*text + 1;
  while (*rest != ']' && *rest != ')') {
    if (list.rank == DOP_MAX_RANK) refuse(*text);
    list.at[list.rank++] = strtoll(rest, &rest, 10);
    if (*rest == ',') rest++;
  }
  *text = rest + 1;
  return list;
}

/* Of type NONE, reading nothing, if it is no number. */
static dop_value parse_number(const char **text) {
  char *real_end;
  char *integer_end;
  dop_value value = float_value(strtod(*text, &real_end));
  const uint64_t bits = strtoull(*text, &integer_end, 10);
  if (real_end == *text || isalpha((unsigned char)*real_end)) return (dop_value){0};
  if (*real_end == '+' || *real_end == '-') {
    value.type = DOP_VALUE_COMPLEX;
    value.imaginary = strtod(real_end, &real_end);
    real_end++;
  } else if (integer_end == real_end) {
    value = int_value((int64_t)bits);
    if (**text != '-' && bits > INT64_MAX) {
      value = (dop_value){.type = DOP_VALUE_UINT, .unsigned_integer = bits};
    }
  }
  *text = real_end;
  return value;
}

array parse_array(const char *text) {
  const size_t length = strcspn(text, "[");
  for (int i = 0; i < ALL_DTYPES; i++) {
    const char *name = dop_dtype_name(every_dtype[i]);
    if (strlen(name) != length || strncmp(name, text, length) != 0) continue;
    text += length;
    const extents shape = parse_list(&text);
    if (*text != '/') return dense_array(every_dtype[i], shape);
    text++;
    array a = {.dtype = every_dtype[i], .shape = shape};
    memcpy(a.strides, parse_list(&text).at, sizeof a.strides);
    return a;
  }
  refuse(text);
}

/* "#7e01" gives an element's bits. */
static void parse_values(const char *first, const array *a, unsigned char *packed) {
  const char *text = first;
  for (int64_t i = 0; i < element_count(a); i++) {
    unsigned char *element = packed + (size_t)i * width_of(a->dtype);
    if (*text == '#') {
      store_bits(a->dtype, element, strtoull(text + 1, (char **)&text, 16));
    } else {
      const dop_value value = parse_number(&text);
      if (value.type == DOP_VALUE_NONE) refuse(text);
      store_scalar(a->dtype, element, &value);
    }
    text = *text == ',' ? text + 1 : first;
  }
}

static void parse_operand(call *c, const char *word, bool is_output) {
  const char *values = memchr(word, '{', strcspn(word, " "));
  if (*word == '@') {
    add_output_in_place(c, word[1] - '0');
  } else if (is_output) {
    add_output(c, parse_array(word));
  } else {
    add_input(c, parse_array(word));
  }
  const array *a = &c->operands[operand_count(c) - 1];
  if (!values) return;
  unsigned char *packed = is_output ? a->result : pack_elements(a, a->span);
  parse_values(values + 1, a, packed);
  if (is_output) return;
  unpack_elements(a, a->span, packed);
  free(packed);
}

static void parse_attribute(call *c, const char *word) {
  char name[MAX_WORD];
  char spelling[MAX_WORD];
  if (sscanf(word, "%31[^=]=%31s", name, spelling) != 2) refuse(word);
  const char *text = word + strlen(name) + 1;
  const dop_value number = parse_number(&text);
  if (number.type != DOP_VALUE_NONE) {
    set_value(c, name, number);
  } else if (*text == '(') {
    const extents list = parse_list(&text);
    set_list(c, name, list.at, list.rank);
  } else if (strcmp(spelling, "true") == 0 || strcmp(spelling, "false") == 0) {
    set_flag(c, name, spelling[0] == 't');
  } else {
    set_word(c, name, spelling);
  }
}

call parse_call(const char *op, const char *text) {
  call c = new_call(op);
  bool past_arrow = false;
  for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
    if (*text == '-') {
      past_arrow = true;
    } else if (*text == '@' || text[strcspn(text, "[=")] == '[') {
      parse_operand(&c, text, past_arrow);
    } else {
      parse_attribute(&c, text);
    }
    text += strcspn(text, " ");
  }
  return c;
}
