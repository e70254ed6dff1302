/* One call of an op, with its data and the outcome that it should have. */
#ifndef TESTS_SUPPORT_CALL_H
#define TESTS_SUPPORT_CALL_H

#include <stdio.h>

#include "support/array.h"

enum { NOT_IN_PLACE = -1, MAX_ATTRIBUTES = 8, MAX_WORD = 32 };

typedef struct attribute {
  char name[MAX_WORD];
  char word[MAX_WORD]; /* a string's value */
  dop_value value;     /* owns its ints */
} attribute;

typedef struct call {
  const char *op;
  attribute attributes[MAX_ATTRIBUTES];
  int attribute_count;
  array *operands; /* the inputs, then the outputs */
  int input_count;
  int output_count;
  int capacity;
  int in_place;           /* the input that the output is */
  int64_t index_elements; /* as the bound on workspace counts them */
  dop_error error;        /* the bad index that it should report, if any */
} call;

call new_call(const char *op);
void free_call(call *c);

/* A call from words such as "f32[3]={1,2,3} i64[2]={2,0} axis=0 -> f32[2]={3,1}". Values, which
 * repeat if they are few and are 0 if absent, are an input's data or an output's result. Strides
 * follow the shape, as in "f32[3,2]/[1,0]", and "@0" puts the output in place of input 0.
 * Attributes are written 3, 2.5, 1+2i, true, add or (0,1). */
call parse_call(const char *op, const char *text);
/* One operand in the same notation, without values. */
array parse_array(const char *text);

/* Inputs come first. They get zeroed memory. The pointer lasts until the next operand is added. */
array *add_input(call *c, array layout);
array *add_output(call *c, array layout);
void add_output_in_place(call *c, int input);
static inline array *output_of(const call *c, int i) { return &c->operands[c->input_count + i]; }
static inline int operand_count(const call *c) { return c->input_count + c->output_count; }

static inline dop_value int_value(int64_t integer) {
  return (dop_value){.type = DOP_VALUE_INT, .integer = integer};
}
static inline dop_value float_value(double real) {
  return (dop_value){.type = DOP_VALUE_FLOAT, .real = real};
}
void set_value(call *c, const char *name, dop_value value);
void set_flag(call *c, const char *name, bool flag);
void set_word(call *c, const char *name, const char *word);
void set_list(call *c, const char *name, const int64_t *ints, int64_t count);

/* NULL if it is not set. */
const dop_value *get_value(const call *c, const char *name);
int64_t get_int(const call *c, const char *name, int64_t fallback);
/* The position of a string's value among `choices`, which end with NULL; 0 if it is not set. */
int get_choice(const call *c, const char *name, const char *const *choices);
/* The attribute "axis", counted from the front. */
int get_axis(const call *c, int rank);

void apply_attributes(const call *c, dop_context *context);
/* A CPU tensor that points into `a`, with no data. */
dop_tensor tensor_of(const array *a);

void print_call(FILE *to, const call *c);
void print_element(FILE *to, dop_dtype dtype, const unsigned char *element);

/* Every dtype: the floats, the other numbers, then those that can only be moved. */
enum { FLOAT_DTYPES = 4, NUMBER_DTYPES = 13, ALL_DTYPES = 17 };
extern const dop_dtype every_dtype[ALL_DTYPES];

#endif
