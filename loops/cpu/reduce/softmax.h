/* The softmax, its log or the logsumexp of each column of a bag. */
#ifndef DOP_LOOPS_CPU_REDUCE_SOFTMAX_H
#define DOP_LOOPS_CPU_REDUCE_SOFTMAX_H

#include "loops/cpu/reduce/strips.h"
#include "loops/softmax.h"

dop_strip_job dop_softmax_job(dop_node *node, const dop_bagging *form, dop_softmax_kind kind);

#endif
