/* scalar_bool. Inputs: x and, optionally, its scalars. Output: the results. */
#ifndef DOP_HELPERS_SCALAR_BOOL_H
#define DOP_HELPERS_SCALAR_BOOL_H

#include "helpers/helper.h"
#include "loops/elementwise.h"

typedef dop_testing dop_scalar_bool_args;

DOP_DECLARE_HELPER(scalar_bool)

#endif
