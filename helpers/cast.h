/* cast. Input: x. Output: x in another dtype. */
#ifndef DOP_HELPERS_CAST_H
#define DOP_HELPERS_CAST_H

#include "helpers/helper.h"
#include "loops/casting.h"

typedef dop_casting dop_cast_args;

DOP_DECLARE_HELPER(cast)

#endif
