/* Where one CUDA path gives way to another. None of these changes a result. Plain C. */
#ifndef DOP_LOOPS_CUDA_TUNING_H
#define DOP_LOOPS_CUDA_TUNING_H

/* 32-bit coordinates serve up to this merged rank, below 2^31 items and strides of 2^31 bytes. */
#define DOP_CUDA_NARROW_RANK 4

/* A read walks strips of columns when all of them would take more of the L2 cache than this. */
#define DOP_CUDA_STRIP_BYTES (4 << 20)

/* A lane is staged in shared memory if there are this many, it is this long, and it has at most
 * this many bytes for each step of the walk. */
#define DOP_CUDA_STAGED_MIN_LANES 128
#define DOP_CUDA_STAGED_LANE_MIN_BYTES 2048
#define DOP_CUDA_STAGED_LANE_MAX_BYTES (100 << 10)
#define DOP_CUDA_STAGED_FILL_MAX_SLOTS (360 << 10)
#define DOP_CUDA_STAGED_READ_SPARSITY 16
#define DOP_CUDA_STAGED_FILL_SPARSITY 128

/* A table of all destinations is used up to this many of them for each entry. */
#define DOP_CUDA_CLAIM_TABLE_SPARSITY 10
#define DOP_CUDA_BUCKET_SPARSITY 16

/* The last writers are found in up to this many passes, each over so much of that table. */
#define DOP_CUDA_CLAIM_MOST_PASSES 4
#define DOP_CUDA_CLAIM_PASS_BYTES (12 << 20)

/* Lanes go to shared memory if there are this many, or if none is longer than this. */
#define DOP_CUDA_BUCKET_MIN_LANES 64
#define DOP_CUDA_BUCKET_SHORT_WALK 4096

/* Lanes this long, and this much work, go there even when no order is asked for. */
#define DOP_CUDA_UNORDERED_BUCKET_WALK 256
#define DOP_CUDA_UNORDERED_BUCKET_ELEMENTS (2 << 20)

/* A warp takes a bucket alone if each multiprocessor can then be given this many, and a lane has
 * enough slots that few entries of a warp share one. */
#define DOP_CUDA_BUCKET_WARPS 8
#define DOP_CUDA_BUCKET_WARP_SLOTS 64

/* Up to this many entries are grouped in shared memory, with no global sort. */
#define DOP_CUDA_BLOCK_GROUP_ENTRIES 24576

/* Runs of one destination: longer than the first start early, longer than the second get a block,
 * and from the third up, if they are a large share of the work, more blocks. */
#define DOP_CUDA_SHORT_RUN 32
#define DOP_CUDA_MEDIUM_RUN 256
#define DOP_CUDA_HOT_RUN 2048

/* Atomics, where they are allowed, take rows below this size, or any up to this many elements;
 * but not this many entries or more for each destination, which would queue up. */
#define DOP_CUDA_ATOMIC_ROW_BYTES 128
#define DOP_CUDA_ATOMIC_ELEMENTS (16 << 20)
#define DOP_CUDA_ATOMIC_CROWD 16384

/* An elementwise op takes rows in vectors if they have this many. */
#define DOP_CUDA_LINE_VECTORS 8

/* Misaligned runs of this many narrow units are copied in vectors all the same. */
#define DOP_CUDA_SHIFTED_RUN_UNITS 64

/* Pieces that make up rows this short are copied column by column. */
#define DOP_CUDA_COLUMN_ROW_ELEMENTS 128

/* A transpose goes through shared memory if its two axes span this much. */
#define DOP_CUDA_TRANSPOSE_MIN_BYTES 2048

#endif
