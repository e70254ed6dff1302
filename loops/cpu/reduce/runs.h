/* The ordered reduce for rows of one element that need no index: each bag is a run of x. */
#ifndef DOP_LOOPS_CPU_REDUCE_RUNS_H
#define DOP_LOOPS_CPU_REDUCE_RUNS_H

#include "loops/cpu/index/bags.h"
#include "loops/reduction.h"

/* The bags [begin, end), whose offsets were checked. The reduction is a sum, a mean or an extreme.
 */
void dop_reduce_runs(const dop_bags *bags, const dop_reduction *reduction, const char *x, char *out,
                     int64_t begin, int64_t end);

/* One run, which is not empty. */
void dop_reduce_run(const dop_reduction *reduction, const char *x, int64_t step, int64_t count,
                    char *out);

#endif
