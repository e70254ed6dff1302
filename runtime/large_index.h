/* The error for a u64 index above the i64 range, which the loops saw as INT64_MAX. */
#ifndef DOP_RUNTIME_LARGE_INDEX_H
#define DOP_RUNTIME_LARGE_INDEX_H

#include "runtime/base.h"

DOP_BEGIN_C

/* Puts the true value in the message of a bad index, if the error's own stands for it. */
void dop_name_large_index(dop_error *error, uint64_t value);

DOP_END_C

#endif
