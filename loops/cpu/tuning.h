/* Every threshold and block size of the CPU loops. None of them changes a result. */
#ifndef DOP_LOOPS_CPU_TUNING_H
#define DOP_LOOPS_CPU_TUNING_H

#define DOP_CPU_LINE_BYTES 64

/* ---- Threads ---- */

/* The least that a task moves. Work of less than twice this stays on the calling thread. */
#define DOP_CPU_TASK_BYTES (64 * 1024)
/* What one index costs on top of its row, counted as bytes moved. */
#define DOP_CPU_ENTRY_BYTES 8
/* The fewest indices that a task checks. */
#define DOP_CPU_CHECK_GRAIN 16384
/* Spare tasks even out threads that run at different speeds. */
#define DOP_CPU_TASKS_PER_THREAD 8
/* A workspace has room for at most this many tasks at a time. */
#define DOP_CPU_MAX_WORKERS 64

/* ---- Memory ---- */

/* A workspace of up to this size is taken from the stack instead. */
#define DOP_CPU_STACK_BYTES 4096
/* An output of this size is written past the caches, if its runs are long enough. */
#define DOP_CPU_STREAM_BYTES (8 * 1024 * 1024)
#define DOP_CPU_STREAM_RUN_BYTES 256
/* What is expected to stay in one core's own cache. */
#define DOP_CPU_CACHE_BYTES (256 * 1024)
/* Rows are prefetched about this far ahead, by their first bytes. */
#define DOP_CPU_AHEAD_BYTES 4096
#define DOP_CPU_AHEAD_ROWS 32
#define DOP_CPU_PREFETCH_BYTES 512

/* ---- Indexing ---- */

/* Indices are resolved into a buffer this many at a time. */
#define DOP_CPU_BATCH 256
/* A walk of fewer steps makes a poor inner loop. */
#define DOP_CPU_SHORT_WALK 4
/* The narrowest tile of adjacent lanes. */
#define DOP_CPU_LANE_TILE_BYTES 256
/* With too few lanes for the threads, rows of this size are grouped by destination, */
#define DOP_CPU_GROUP_ROW_BYTES 128
/* and narrower ones from this many threads on. */
#define DOP_CPU_PARTITION_THREADS 4
/* The least that is worth grouping for the threads' sake, in bytes moved. */
#define DOP_CPU_GROUP_BYTES (512 * 1024)
/* Sums that need accumulators are tallied in a table if their rows have fewer elements. */
#define DOP_CPU_TALLY_ROW 8
/* The cells that a tally may have beyond two for each index. */
#define DOP_CPU_SPARE_CELLS (192 * 1024)

/* ---- Grouping ---- */

/* The fewest entries that a task sorts. */
#define DOP_CPU_GROUP_GRAIN 4096
#define DOP_CPU_BUCKET_BITS 8
#define DOP_CPU_DIGIT_BITS 11
/* A bucket of up to this many records is sorted by insertion. */
#define DOP_CPU_INSERTION_RECORDS 16
/* Threads share a long bag by cutting its row into parts of at least this size. */
#define DOP_CPU_ROW_PART_BYTES 128
/* The accumulators that a fold holds at a time. */
#define DOP_CPU_TOTAL_BYTES 8192

/* ---- Copies ---- */

/* Pieces that alternate in runs shorter than this are copied together, a band at a time. */
#define DOP_CPU_BAND_RUN_BYTES 1024
#define DOP_CPU_BAND_BYTES (64 * 1024)
#define DOP_CPU_BAND_RUNS 8
/* A transpose passes through a buffer of this size. */
#define DOP_CPU_TILE_BYTES 16384
#define DOP_CPU_TILE_SIDE_BYTES 256
#define DOP_CPU_WEAVE_BYTES 4096
/* Fewer elements than this are not worth a tile. */
#define DOP_CPU_TRANSPOSE_ELEMENTS 64

#endif
