/* Every threshold and block size of the CPU loops. None of them changes a result. */
#ifndef DOP_LOOPS_CPU_TUNING_H
#define DOP_LOOPS_CPU_TUNING_H

#define DOP_CPU_LINE_BYTES 64

/* ---- Threads ---- */

/* A grain of work. Less than two stay on the calling thread, and a task has at least half of one.
 */
#define DOP_CPU_TASK_BYTES (64 * 1024)
/* The same for a transpose, and for a copy of long runs. */
#define DOP_CPU_TRANSPOSE_TASK_BYTES (32 * 1024)
#define DOP_CPU_LONG_RUN_TASK_BYTES (128 * 1024)
/* What one index costs on top of its row, counted as bytes moved. */
#define DOP_CPU_ENTRY_BYTES 8
/* A grain of indices to check. */
#define DOP_CPU_CHECK_GRAIN 16384
/* Work of this many grains for each thread is cut finer, to even out their speeds. */
#define DOP_CPU_BALANCED_GRAINS 48
#define DOP_CPU_TASKS_PER_THREAD 8
/* Shares of more items than this begin at whole cache lines. */
#define DOP_CPU_ALIGNED_SHARE 1024
/* A workspace has room for at most this many tasks at a time. */
#define DOP_CPU_MAX_WORKERS 64

/* ---- Memory ---- */

/* A workspace of up to this size is taken from the stack instead. */
#define DOP_CPU_STACK_BYTES 4096
/* An output of this size is written past the caches, if its runs are long enough. */
#define DOP_CPU_STREAM_BYTES (12 * 1024 * 1024)
#define DOP_CPU_STREAM_RUN_BYTES 256
/* Rows that are read by index often repeat, which leaves more of the caches to their output. */
#define DOP_CPU_STREAM_READ_BYTES (16 * 1024 * 1024)
/* Pooled rows of this size are streamed if they and the rows read are together that large. */
#define DOP_CPU_STREAM_SEGMENT_BYTES 128
/* What is expected to stay in one core's own cache, and in the first level of it. */
#define DOP_CPU_CACHE_BYTES (256 * 1024)
#define DOP_CPU_NEAREST_CACHE_BYTES (32 * 1024)
/* Rows are prefetched about this far ahead, by their first bytes. */
#define DOP_CPU_AHEAD_BYTES 2048
#define DOP_CPU_AHEAD_ROWS 64
#define DOP_CPU_AHEAD_SHORT_ROWS 32
#define DOP_CPU_PREFETCH_BYTES 512
/* A row to be folded in is prefetched whole up to this size. More would push out what is in use. */
#define DOP_CPU_PREFETCH_TERM_BYTES 16384
/* Memory that is read in order is prefetched this far ahead, as the hardware stops at each page. */
#define DOP_CPU_AHEAD_STREAM_BYTES 2048
/* An index and its values, which are read in order, are prefetched this many entries ahead. */
#define DOP_CPU_AHEAD_ENTRIES 256
/* An operand of this size comes from memory, which a thread reads in so many places at once. */
#define DOP_CPU_UNCACHED_BYTES (24 * 1024 * 1024)
#define DOP_CPU_STREAMS 4
/* Where the order does not matter, a run is read so if each place has this much. */
#define DOP_CPU_STREAM_PART_BYTES (32 * 1024)
/* Elements are prefetched one by one from a table of this size, which is "far". */
#define DOP_CPU_FAR_BYTES (2 * 1024 * 1024)
/* A lane with an entry for every this many bytes is prefetched whole, during the lane before. */
#define DOP_CPU_SWEEP_BYTES 16

/* ---- Indexing ---- */

/* Indices are resolved into a buffer this many at a time. */
#define DOP_CPU_BATCH 256
/* A walk of fewer steps makes a poor inner loop. */
#define DOP_CPU_SHORT_WALK 4
/* The narrowest tile of adjacent lanes. */
#define DOP_CPU_LANE_TILE_BYTES 512
/* With too few lanes for the threads, each takes its own share of the table and picks out its
 * entries, if a row has this size, and a row for each of them that size: less in a far table. */
#define DOP_CPU_OWNED_ROW_BYTES 32
#define DOP_CPU_OWNERS_BYTES 512
#define DOP_CPU_FAR_OWNERS_BYTES 256
/* A share is about this many pieces of the table, or more if those would be over a page. */
#define DOP_CPU_OWNED_PIECES 256
/* So many indices are looked at to tell whether all of them ascend. */
#define DOP_CPU_LEAST_SAMPLES 32
#define DOP_CPU_SAMPLES_PER_OWNER 4
/* If they do not, so many for each owner are, of a lane with this many entries for each. */
#define DOP_CPU_SCATTERED_SAMPLES 64
#define DOP_CPU_ENTRIES_PER_SAMPLE 16
/* Narrower rows have up to this many owners, if they are this much work and each owner has this
 * much of the table. Single elements need this size, and a far table. */
#define DOP_CPU_NARROW_OWNERS 4
#define DOP_CPU_SIFTED_GRAINS 8
#define DOP_CPU_RANGE_BYTES (32 * 1024)
#define DOP_CPU_SIFTED_ELEMENT_BYTES 4
/* An owner lists up to this many entries at a time. */
#define DOP_CPU_SIFTED 1280
/* Ranges take turns with rows of this size for each thread, and up to this size. */
#define DOP_CPU_TURN_ROW_BYTES 128
#define DOP_CPU_TURN_BYTES 2048
/* A lane of this many steps is worth a loop that needs no list. */
#define DOP_CPU_PLAIN_STEPS 32
/* Rows of these sizes are folded in by such a loop. */
#define DOP_CPU_LEAST_SHORT_ROW_BYTES 8
#define DOP_CPU_SHORT_ROW_BYTES 64
/* Rows of this size are grouped to be reduced into a far table, which is then visited once. */
#define DOP_CPU_SORTED_ROW_BYTES 512
/* A thread takes at least this much of a row, when rows are cut. */
#define DOP_CPU_RUN_PART_BYTES 8192
/* Entries are grouped if there are this many, and this many threads for each lane. Single elements
 * need twice the threads unless the table is far, and four times if it is in the nearest cache. */
#define DOP_CPU_PARTITION_ENTRIES 32768
#define DOP_CPU_PARTITION_THREADS 6
/* Rows below this size are then only dealt into buckets, and longer ones sorted. */
#define DOP_CPU_SPREAD_ROW_BYTES 256
/* A bucket's rows are listed this many at a time. */
#define DOP_CPU_BUCKET_PAIRS 1024
/* Beyond this many, the time saved is not worth the workspace. */
#define DOP_CPU_PARTITION_MOST_ENTRIES (32 * 1024 * 1024)
/* The threads' own tables of totals take at most this much for each index. */
#define DOP_CPU_PARTIAL_BYTES 2
/* Sums that need accumulators are tallied in a table if their rows have fewer elements. */
#define DOP_CPU_TALLY_ROW 8
/* A tile of lanes is packed if each has a step for every this many slots. */
#define DOP_CPU_PACKED_SLOTS 2
/* The stand-ins for a table may take this much for each entry, and so much more up to a limit. */
#define DOP_CPU_STAGED_ENTRY_BYTES 32
#define DOP_CPU_SPARE_ENTRY_BYTES 256
#define DOP_CPU_SPARE_BYTES (3 * 1024 * 1024)
/* An index of this size, and this many times the table's, is not checked first: the table is
 * saved instead, and put back after a bad index. */
#define DOP_CPU_BACKUP_INDEX_BYTES (256 * 1024)
#define DOP_CPU_BACKUP_RATIO 4

/* ---- Grouping ---- */

/* A grain of entries to sort. */
#define DOP_CPU_GROUP_GRAIN 4096
#define DOP_CPU_BUCKET_BITS 8
#define DOP_CPU_DIGIT_BITS 11
/* A bucket of up to this many records is sorted by insertion. */
#define DOP_CPU_INSERTION_RECORDS 16
/* Threads share a long segment by cutting its row into parts of at least this size. */
#define DOP_CPU_ROW_PART_BYTES 128
/* The most of a row that is reduced at a time. */
#define DOP_CPU_SEGMENT_BYTES 8192
/* Heads that have a weight each are reduced as one run, if they are whole vectors of this size
 * and shorter than that. */
#define DOP_CPU_LEAST_HEAD_BYTES 32
#define DOP_CPU_LONG_HEAD_BYTES 512
/* The most shares that segments are cut into. */
#define DOP_CPU_MOST_SHARES 1024
/* Segments are listed this many at a time. */
#define DOP_CPU_SEGMENTS 128
/* A segment's terms go in batches of about this size. */
#define DOP_CPU_BATCH_BYTES 16384
#define DOP_CPU_LEAST_BATCH_TERMS 4
#define DOP_CPU_BATCH_TERMS 32
/* A bag's own rows, such as its keys, are prefetched this many bags ahead. */
#define DOP_CPU_AHEAD_BAGS 2
/* Terms from this size up to DOP_CPU_PREFETCH_BYTES are prefetched twice, from so large a source.
 */
#define DOP_CPU_TWICE_ROW_BYTES 128
#define DOP_CPU_TWICE_SOURCE_BYTES (12 * 1024 * 1024)

/* ---- Strips: arg-max, softmax and logsumexp ---- */

/* Bags are listed whole, up to this many terms at a time. A longer one takes several passes. */
#define DOP_CPU_LISTED_TERMS 256
/* The widest strip, and the least that a thread takes of a row that is cut. */
#define DOP_CPU_STRIP_COLUMNS 128
#define DOP_CPU_PART_COLUMNS 64
/* The most bags, and the most terms of a softmax, times the columns of a strip. */
#define DOP_CPU_BAG_CELLS 512
#define DOP_CPU_TERM_CELLS 2048
/* What one element costs, counted as bytes moved. */
#define DOP_CPU_STRIP_ELEMENT_BYTES 16
/* A bag can count as heavy if a strip of it has this many elements. */
#define DOP_CPU_HEAVY_BAG_ELEMENTS 32768
/* Threads weigh this much of one at a time, while one adds the weights before those. */
#define DOP_CPU_ROUND_BYTES (512 * 1024)

/* ---- Dot products and conversions ---- */

/* The sums of dot_rows are listed this many at a time. */
#define DOP_CPU_LISTED_CHAINS 256
/* Their terms are prefetched about this far ahead. */
#define DOP_CPU_AHEAD_CHAIN_BYTES 4096
/* A cast takes this many elements to their carrier, and then on from it. */
#define DOP_CPU_CAST_CHUNK 256

/* ---- Copies ---- */

/* The places of up to this many elements are listed in the plan. */
#define DOP_CPU_LISTED_RUNS 32
/* Pieces that alternate in runs shorter than this are copied together, a band at a time. */
#define DOP_CPU_BAND_RUN_BYTES 1024
#define DOP_CPU_BAND_BYTES (64 * 1024)
#define DOP_CPU_BAND_RUNS 8
/* A tile of a transpose is this many of the destination's lines, and this much of each. */
#define DOP_CPU_TILE_LINES 64
#define DOP_CPU_TILE_LINE_BYTES 512
/* A weave has up to this many channels, or any number that come to less than 16 bytes. */
#define DOP_CPU_WEAVE_WAYS 4
/* A tile of a weave. */
#define DOP_CPU_WEAVE_BYTES 4096
/* Fewer elements than this are not worth a tile. */
#define DOP_CPU_TRANSPOSE_ELEMENTS 64

#endif
