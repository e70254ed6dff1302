/* The softmax, its log or the logsumexp of each column of a strip. */
#ifndef DOP_LOOPS_CPU_REDUCE_SOFTMAX_H
#define DOP_LOOPS_CPU_REDUCE_SOFTMAX_H

#include "loops/cpu/reduce/strips.h"
#include "loops/softmax.h"

/* Its choice is a dop_softmax_kind. */
dop_column_loop *dop_softmax_loop_for(const dop_queue *queue);

#endif
