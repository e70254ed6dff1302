/* where. Inputs: condition, a, b. The output may be exactly a or b. */
#ifndef DOP_HELPERS_WHERE_H
#define DOP_HELPERS_WHERE_H

#include "helpers/helper.h"
#include "loops/elementwise.h"

typedef dop_choosing dop_where_args;

DOP_DECLARE_HELPER(where)

#endif
