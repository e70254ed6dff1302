/* Where one CUDA route or path gives way to another. None of these changes a result. Plain C. */
#ifndef DOP_LOOPS_CUDA_TUNING_H
#define DOP_LOOPS_CUDA_TUNING_H

/* 32-bit coordinates serve up to this merged rank, below 2^31 items and strides of 2^31 bytes. */
#define DOP_CUDA_NARROW_RANK 4

/* A read walks strips of columns when all of them would take more of the L2 cache than this. */
#define DOP_CUDA_STRIP_BYTES (4 << 20)

/* Up to this many units of memory are moved by a thread each. */
#define DOP_CUDA_UNIT_MOVES (1 << 17)

/* A lane is staged in shared memory if there are this many, it is this long, and it has at most
 * this many bytes for each step of the walk. */
#define DOP_CUDA_STAGED_MIN_LANES 128
#define DOP_CUDA_STAGED_LANE_MIN_BYTES 2048
#define DOP_CUDA_STAGED_LANE_MAX_BYTES (100 << 10)
#define DOP_CUDA_STAGED_MAX_SLOTS (360 << 10)
#define DOP_CUDA_STAGED_READ_SPARSITY 16
#define DOP_CUDA_STAGED_FILL_SPARSITY 128

/* A table of all destinations is used up to this many of them for each entry. */
#define DOP_CUDA_CLAIM_TABLE_SPARSITY 10
#define DOP_CUDA_BUCKET_SPARSITY 16

/* The last writers are found in up to this many passes, each over so much of that table. */
#define DOP_CUDA_CLAIM_MOST_PASSES 4
#define DOP_CUDA_CLAIM_PASS_BYTES (12 << 20)

/* Or lane by lane in shared memory, if lanes are this long and fit in this many blocks each. */
#define DOP_CUDA_CLAIM_RANGE_WALK 4096
#define DOP_CUDA_CLAIM_RANGES 4

/* Lanes go to shared memory if there are this many, or if none is longer than this. */
#define DOP_CUDA_BUCKET_MIN_LANES 64
#define DOP_CUDA_BUCKET_SHORT_WALK 4096

/* A row's elements count as lanes only for an index of this many entries. */
#define DOP_CUDA_BUCKET_ROW_ENTRIES 256

/* A bucket takes lanes until it has this many entries or keys; more keys if lanes are short. */
#define DOP_CUDA_BUCKET_LANE_ENTRIES 2048
#define DOP_CUDA_BUCKET_LANE_KEYS 1024
#define DOP_CUDA_BUCKET_SHORT_LANE_KEYS 4096

/* With this many entries of a tile for each key, a bucket is scanned and has no rounds. */
#define DOP_CUDA_BUCKET_CROWD 16

/* Otherwise a tile has up to this many rounds, and after this many a key is peeled off now and
 * then. If it had this many entries, it is peeled off the next tile at once. */
#define DOP_CUDA_BUCKET_MOST_ROUNDS 24
#define DOP_CUDA_BUCKET_ROUNDS_BEFORE_PEELING 12
#define DOP_CUDA_BUCKET_HOT_ENTRIES 8

/* Lanes this long, and this much work, go there even when no order is asked for. */
#define DOP_CUDA_UNORDERED_BUCKET_WALK 256
#define DOP_CUDA_UNORDERED_BUCKET_ELEMENTS (2 << 20)

/* A warp takes a bucket alone if each multiprocessor can then be given this many, and a lane has
 * enough slots that few entries of a warp share one. */
#define DOP_CUDA_BUCKET_WARPS 8
#define DOP_CUDA_BUCKET_WARP_SLOTS 64

/* A fill or an assignment of up to this many runs and bytes has a thread for each unit of memory.
 * That of an assignment looks through the rest of its walk, which must be this short. */
#define DOP_CUDA_FEW_RUNS 1024
#define DOP_CUDA_FEW_BYTES (512 << 10)
#define DOP_CUDA_FEW_STEPS 256

/* A write of up to this many entries is one launch; a reduce, if it also has at most these bytes.
 */
#define DOP_CUDA_OWNER_ENTRIES 16384
#define DOP_CUDA_OWNER_FOLD_BYTES (64 << 20)

/* It has a block for so many bytes of work, in which an entry counts for so many beside its row;
 * and for so many keys. */
#define DOP_CUDA_OWNER_BLOCK_BYTES 4096
#define DOP_CUDA_OWNER_ENTRY_BYTES 32
#define DOP_CUDA_OWNER_KEYS 480

/* From this many entries on, it takes its keys from some of the lanes. */
#define DOP_CUDA_OWNER_GROUPED_ENTRIES 2048

/* That block has a thread for so many entries of the index, or so many bytes of its own rows. */
#define DOP_CUDA_OWNER_THREAD_ENTRIES 8
#define DOP_CUDA_OWNER_THREAD_BYTES 16
#define DOP_CUDA_OWNER_MOST_THREADS 1024

/* It takes a strip of a row. Segments with more terms than this go through tiles. */
#define DOP_CUDA_OWNER_STRIP_BYTES 512
#define DOP_CUDA_OWNER_SHORT_TERMS 8
#define DOP_CUDA_OWNER_TILE_BYTES (48 << 10)

/* Up to this many entries are grouped in chunks; fewer if their owners must sort them, as a hot
 * key's owner does that alone. */
#define DOP_CUDA_CHUNKED_ENTRIES (4 << 20)
#define DOP_CUDA_CHUNK_SORT_ENTRIES (1 << 18)

/* Their owners also fold rows of up to this size, in tiles of up to this. */
#define DOP_CUDA_CHUNK_ROW_BYTES 32
#define DOP_CUDA_CHUNK_TILE_BYTES (64 << 10)

/* A tile in which one key has this many terms is folded by elements, whose chains are quickest. */
#define DOP_CUDA_CHUNK_CHAIN_TERMS 128

/* Chunks have up to this many entries, and fewer where that evens out the multiprocessors' shares.
 */
#define DOP_CUDA_CHUNK_ENTRIES 4096

/* An owner should get about this many entries, and no more than so many keys to fold or to assign.
 */
#define DOP_CUDA_OWNED_ENTRIES 4096
#define DOP_CUDA_OWNED_KEYS 1024
#define DOP_CUDA_OWNED_ASSIGNED_KEYS 16384
#define DOP_CUDA_LEAST_OWNER_BITS 7
#define DOP_CUDA_USUAL_OWNER_BITS 9
#define DOP_CUDA_MOST_OWNER_BITS 10

/* Beyond DOP_CUDA_CHUNKED_ENTRIES, a sort is faster once each owner would fold over this many. */
#define DOP_CUDA_OWNED_FOLDED_KEYS 3072

/* It has a table if it has up to this many keys to rank, and threads within these bounds. */
#define DOP_CUDA_OWNED_MOST_KEYS 4096
#define DOP_CUDA_OWNED_LEAST_THREADS 256
#define DOP_CUDA_OWNED_MOST_THREADS 512

/* From this many entries on, owners that list their keys have a helper for every so many, and
 * at least one for each multiprocessor that they leave idle. */
#define DOP_CUDA_HELPED_ENTRIES 32768
#define DOP_CUDA_OWNERS_PER_HELPER 4

/* Keys whose rows share a sector keep one owner, if there are this many. */
#define DOP_CUDA_NEIGHBOURLY_KEYS (1 << 18)

/* An owner that sorts has room for a quarter more than its share, and this slack. */
#define DOP_CUDA_OWNED_SLACK 384

/* A block sorts on this many bits of a key at a time. */
#define DOP_CUDA_DIGIT_BITS 9

/* Segments longer than the first start early. Those longer than the second get a block, as shorter
 * ones do if they are few. From the third up, if they are much of the work, they get more blocks.
 */
#define DOP_CUDA_SHORT_SEGMENT 32
#define DOP_CUDA_MEDIUM_SEGMENT 256
#define DOP_CUDA_HOT_SEGMENT 2048

/* A table whose rows are read this many times each is read in bands of whole cache lines, if that
 * leaves no more of it in use than the L2 cache holds. */
#define DOP_CUDA_BAND_READS 4
#define DOP_CUDA_BAND_LINE_BYTES 128
#define DOP_CUDA_BAND_BYTES (32 << 20)

/* With this many bags, and so many for each term, all are first written as empty. */
#define DOP_CUDA_SPARSE_BAGS 65536
#define DOP_CUDA_BAGS_PER_TERM 2

/* Among this many terms, a bag longer than this is shared among blocks, if its work allows. A piece
 * has at least these terms, and more where there would be over so many strips of pieces. */
#define DOP_CUDA_CUT_TERMS 65536
#define DOP_CUDA_WHOLE_TERMS 8192
#define DOP_CUDA_PIECE_TERMS 1024
#define DOP_CUDA_MOST_PIECES 4096

/* A sum of floats goes through its pieces several times. So its bag must be longer than this, and
 * than the call's elements over so many columns. Each row counts for a few columns more. */
#define DOP_CUDA_WHOLE_SUM_TERMS 32768
#define DOP_CUDA_CUT_SUM_COLUMNS 256
#define DOP_CUDA_CUT_SUM_ROW_COLUMNS 8

/* Each piece is tried on this many sums, and on fewer in a softmax or a logsumexp. */
#define DOP_CUDA_SUM_TRIALS 16
#define DOP_CUDA_RISING_SUM_TRIALS 4

/* From this many rows on, a softmax writes them in their own order, if they outnumber the columns
 * of all its bags. */
#define DOP_CUDA_ORDERLY_ROWS 32768

/* The short segments get up to this many blocks for each multiprocessor, and the others this many.
 */
#define DOP_CUDA_SHORT_BLOCKS 16
#define DOP_CUDA_STRIP_BLOCKS 4

/* Few is up to this many strips of columns for each multiprocessor. */
#define DOP_CUDA_SPARE_STRIPS 8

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
