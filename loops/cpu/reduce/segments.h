/* The ordered reduce over whole rows, for segments of terms that are listed already. */
#ifndef DOP_LOOPS_CPU_REDUCE_SEGMENTS_H
#define DOP_LOOPS_CPU_REDUCE_SEGMENTS_H

#include "loops/cpu/common/isa.h"

/* A row as contiguous runs, and which of their strides is whose. */
typedef struct dop_segment_row {
  int out, rows, weights;
  int64_t run_bytes;
  int64_t bytes;
  dop_dims runs;
} dop_segment_row;

/* Without weights, `weights` names a stride that is always 0. */
void dop_segment_row_prepare(dop_segment_row *row, const dop_dims *dims, int32_t width, int out,
                             int rows, int weights);

/* Makes one run of a row's short heads, where only their weights keep them apart. */
void dop_join_heads(dop_segment_row *row, dop_terms *terms);

/* Sets how many terms go in a batch, and how far ahead they and the results are prefetched. */
void dop_pace_terms(dop_terms *terms, const dop_segment_row *row);
/* Adds a second prefetch to that pace, if it helps this CPU to draw from so many rows. */
void dop_pace_far_terms(dop_terms *terms, const dop_segment_row *row, int64_t source_rows,
                        dop_queue *queue);

/* The most parts that a row is worth cutting into, for threads to share one long segment. */
static inline int64_t dop_most_row_parts(const dop_segment_row *row) {
  return dop_max(row->bytes / DOP_CPU_ROW_PART_BYTES, 1);
}

/* How many tasks this many rows are worth, where a long row may be cut. */
static inline int64_t dop_row_task_count(const dop_queue *queue, const dop_segment_row *row,
                                         int64_t rows) {
  const int64_t pieces = dop_max(row->bytes / DOP_CPU_TASK_BYTES, 1);
  /* An index of stride 0 can name more bytes than there are. */
  return dop_task_count(queue, dop_min(rows, INT64_MAX / pieces) * pieces,
                        dop_grain(row->bytes + DOP_CPU_ENTRY_BYTES));
}

/* Takes `loop` over one part of the segments' rows. Their pointers are those of whole rows, and
 * their `bytes` is not looked at. */
bool dop_reduce_segments(const dop_segment_row *row, dop_segment_loop *loop, const dop_terms *terms,
                         const dop_segments *segments, int64_t part, int64_t parts);

#endif
