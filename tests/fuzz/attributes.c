/* Attributes for the context fuzzer. */
#include "caller.h"

static int64_t choose_integer(caller *k) {
  const int32_t kind = choose_below(k->c, 16);
  return kind < 12   ? (kind + 2) % 4 - 2
         : kind < 13 ? choose_below(k->c, 72) - 36
         : kind < 15 ? k->pool[choose_below(k->c, EXTENT_POOL)]
                     : choose_wild(k->c);
}

static double choose_real(caller *k) {
  const uint64_t bits = choose_bytes(k->c, 8);
  double real = 0;
  memcpy(&real, &bits, sizeof real);
  return one_in(k->c, 2) ? real : (double)choose_integer(k) / 2;
}

static void set_string(caller *k, const dop_attribute_schema *attribute, const char *name) {
  int32_t count = 0;
  while (attribute->choices && attribute->choices[count]) count++;
  char noise[700] = {0};
  const bool is_noise = count == 0 || one_in(k->c, 64);
  if (is_noise) {
    const int byte = choose_below(k->c, 256);
    memset(noise, byte, (size_t)choose_below(k->c, sizeof noise));
  }
  dop_context_set_string(k->context, name,
                         is_noise ? noise : attribute->choices[choose_below(k->c, count)]);
}

static void set_ints(caller *k, const char *name) {
  int64_t values[MAX_OUTPUTS];
  const int32_t count = choose_below(k->c, one_in(k->c, 16) ? MAX_OUTPUTS : 4);
  uint64_t rest = (uint64_t)k->pool[choose_below(k->c, EXTENT_POOL)];
  const bool are_pieces = one_in(k->c, 2); /* of one extent */
  for (int32_t i = 0; i < count; i++) {
    values[i] = !are_pieces ? choose_integer(k) : i == count - 1 ? (int64_t)rest : one_in(k->c, 2);
    rest -= (uint64_t)values[i];
  }
  dop_context_set_ints(k->context, name, values, one_in(k->c, 64) ? -1 : count);
}

void set_attribute(caller *k, const dop_attribute_schema *attribute) {
  choices *c = k->c;
  const char *name = one_in(c, 128) ? attribute->name + 1 : attribute->name;
  int32_t type = one_in(c, 64) ? 1 + choose_below(c, DOP_VALUE_SCALAR) : (int32_t)attribute->type;
  if (type == DOP_VALUE_SCALAR) type = one_in(c, 2) ? 1 + choose_below(c, 5) : DOP_VALUE_INT;
  k->may_be_relaxed |= strcmp(name, "relaxed") == 0;
  switch (type) {
    case DOP_VALUE_BOOL: dop_context_set_bool(k->context, name, choose_below(c, 3)); break;
    case DOP_VALUE_INT: dop_context_set_int(k->context, name, choose_integer(k)); break;
    case DOP_VALUE_UINT: dop_context_set_uint(k->context, name, (uint64_t)choose_integer(k)); break;
    case DOP_VALUE_FLOAT: dop_context_set_float(k->context, name, choose_real(k)); break;
    case DOP_VALUE_COMPLEX: {
      const double real = choose_real(k);
      dop_context_set_complex(k->context, name, real, choose_real(k));
      break;
    }
    case DOP_VALUE_STRING: set_string(k, attribute, name); break;
    default: set_ints(k, name);
  }
}
