/* A test's own strided array, in host memory. */
#ifndef TESTS_SUPPORT_ARRAY_H
#define TESTS_SUPPORT_ARRAY_H

#include "reference/numbers.h"

#define LENGTH(items) ((int)(sizeof(items) / sizeof((items)[0])))

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* Zeroed, and never NULL: a test that runs out of memory ends the program. */
void *allocate_zeroed(int64_t count, size_t size);

typedef struct extents {
  int rank;
  int64_t at[DOP_MAX_RANK];
} extents;

#define EXTENTS(...) ((extents){LENGTH(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* The product of the extents in [begin, end). */
int64_t product(const extents *shape, int begin, int end);
void append_extents(extents *to, const extents *from, int begin, int end);
/* Moves to the next coordinates in row-major order. */
void advance(int64_t *coordinates, const extents *shape);

typedef struct array {
  dop_dtype dtype;
  extents shape;
  int64_t strides[DOP_MAX_RANK];
  size_t shift;          /* of its lowest byte from a multiple of 256 */
  unsigned char *span;   /* an input's bytes, from its lowest to its highest */
  unsigned char *result; /* what an output should hold, packed in row-major order */
} array;

/* C-contiguous, with no memory. */
array dense_array(dop_dtype dtype, extents shape);
int64_t element_count(const array *a);
size_t span_bytes(const array *a);
/* Where the element at a row-major position lies in the span. */
size_t byte_of(const array *a, int64_t position);

/* Between a span laid out as `a` and packed row-major elements. Packing allocates. */
unsigned char *pack_elements(const array *a, const unsigned char *span);
void unpack_elements(const array *a, unsigned char *span, const unsigned char *packed);
/* An integer input's elements in row-major order, none above INT64_MAX. It allocates. */
int64_t *pack_integers(const array *a);

#endif
