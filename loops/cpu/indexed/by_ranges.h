/* Shares one lane among threads. Each owns some ranges of the slots, scans the whole index, and
 * takes its own entries in order. */
#ifndef DOP_LOOPS_CPU_INDEXED_BY_RANGES_H
#define DOP_LOOPS_CPU_INDEXED_BY_RANGES_H

#include "loops/cpu/indexed/ranges.h"

/* With a `backup`, each saves its part of the table there first. False on a bad index. */
bool dop_run_by_ranges(const dop_pass *pass, const dop_row_loops *rows, const dop_ranges *ranges,
                       dop_queue *queue, const dop_entries *entries, const dop_backup *backup);

#endif
