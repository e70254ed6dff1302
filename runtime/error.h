/* Filling error records. Nothing here allocates, and every `error` may be NULL. */
#ifndef DOP_RUNTIME_ERROR_H
#define DOP_RUNTIME_ERROR_H

#include "runtime/base.h"

DOP_BEGIN_C

/* Declared again, so that the compiler moves every failure out of the way of a run that works. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
__attribute__((cold)) dop_status dop_error_set(dop_error *error, dop_status status,
                                               const char *format, ...);

/* As dop_error_set, in a form that lets the compiler and the analyser see the status. */
#define DOP_FAIL(error, status, ...) (dop_error_set(error, status, __VA_ARGS__), status)

#define DOP_REQUIRE(pointer, error)                                       \
  do {                                                                    \
    if (DOP_UNLIKELY(!(pointer)))                                         \
      return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s is NULL", #pointer); \
  } while (0)

/* A bounded piece of a message. What does not fit is cut. */
typedef struct dop_text {
  char chars[200];
} dop_text;

void dop_text_append(dop_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* "[2, 3]" */
dop_text dop_text_of_ints(const int64_t *values, int64_t count);

/* Passes on, under the op's name, what failed with `status` and may have filled `cause`. */
__attribute__((cold)) dop_status dop_error_from_op(dop_error *error, const char *op,
                                                   dop_status status, const dop_error *cause);

dop_status dop_error_bad_index(dop_error *error, const dop_schema *schema, int32_t input,
                               int64_t position, int64_t value, int64_t lowest, int64_t limit);

/* Copies a caller's struct that starts with struct_size. Fields that the caller's version lacks
 * become zero; fields that ours lacks must be zero. */
dop_status dop_read_sized_struct(void *ours, size_t our_size, const void *theirs, const char *name,
                                 dop_error *error);

DOP_END_C

#endif
