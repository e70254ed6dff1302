/* The strided copy: each piece by runs or by a transpose, or all of them together. */
#ifndef DOP_LOOPS_CPU_COPY_RUNS_H
#define DOP_LOOPS_CPU_COPY_RUNS_H

#include "loops/copying.h"
#include "loops/cpu/copy/transpose.h"

/* One or more pieces, as a number of items that may be copied in any order. */
typedef struct dop_copy_job {
  const dop_copy_layout *layout;
  const dop_transposition *transposition; /* NULL if its items are runs, or parts of runs */
  int64_t run_parts;
  int64_t items;
  int64_t bytes_before; /* in the jobs before it */
  int size_class;
  dop_stream stream;
} dop_copy_job;

typedef struct dop_listed_run {
  int64_t from;
  int64_t to;
} dop_listed_run;

typedef struct dop_copier {
  const dop_copying *copying;
  uint64_t paths;
  int64_t grain;        /* in bytes */
  int64_t bands;        /* 0 unless the jobs go forward together */
  int32_t listed_bytes; /* of a listed run; else 0 */
  int32_t job_count;
  dop_copy_job *jobs;     /* one for each piece, or one for all */
  dop_listed_run *listed; /* instead, each run of a lone piece of a few elements */
} dop_copier;

/* `copying` must outlive the copier. */
dop_status dop_copier_prepare(dop_copier *copier, const dop_copying *copying, dop_node *node,
                              dop_error *error);
/* Whether it does so for any piece. */
bool dop_copier_transposes(const dop_copier *copier);
void dop_copier_run(const dop_copier *copier, const dop_launch *launch);

/* Contiguous bytes, on the queue's threads. */
void dop_copy_bytes(const dop_queue *queue, void *to, const void *from, int64_t bytes);

#endif
