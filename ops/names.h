/* Finding the real name nearest to a misspelt one. */
#ifndef DOP_OPS_NAMES_H
#define DOP_OPS_NAMES_H

#include "runtime/base.h"

#define DOP_LONGEST_NAME 63

/* Starts as {wanted}. */
typedef struct dop_nearest {
  const char *wanted;
  const char *name;
  size_t distance;
} dop_nearest;

void dop_nearest_consider(dop_nearest *nearest, const char *name);
bool dop_is_valid_name(const char *name);

#endif
