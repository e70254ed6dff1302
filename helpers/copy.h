/* Plain copies: stack, unstack, concat, split and copy. */
#ifndef DOP_HELPERS_COPY_H
#define DOP_HELPERS_COPY_H

#include "helpers/helper.h"
#include "loops/copying.h"

typedef dop_copying dop_copy_args;

DOP_DECLARE_HELPER(copy)

#endif
