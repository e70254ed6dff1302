/* Turns a scalar attribute into an element of a dtype. */
#ifndef DOP_SHAPE_SCALAR_H
#define DOP_SHAPE_SCALAR_H

#include "shape/dtype.h"

/* The bits of a real scalar, rounded once, to nearest even, to a float dtype or to one part of a
 * complex one. What is too large becomes infinity, or NaN in a dtype that has none. */
uint64_t dop_scalar_round(const dop_value *scalar, dop_dtype dtype);

/* For a value to be stored: an error, naming the attribute, if the dtype cannot hold it. */
dop_status dop_scalar_store(const dop_value *scalar, const char *name, dop_dtype dtype,
                            dop_pattern *pattern, dop_error *error);

#endif
