/* The min or max of each column of a bag, and the row that holds it. */
#ifndef DOP_LOOPS_CPU_REDUCE_EXTREMES_H
#define DOP_LOOPS_CPU_REDUCE_EXTREMES_H

#include "loops/cpu/reduce/strips.h"

dop_strip_job dop_extremes_job(dop_node *node, const dop_bagging *form, bool seeks_min);

#endif
