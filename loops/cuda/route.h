/* The routes of a read or write by index on a GPU, and the choice among them. It is plain C, and a
 * function of its arguments alone, so it is tested for every GPU on a machine that has none. */
#ifndef DOP_LOOPS_CUDA_ROUTE_H
#define DOP_LOOPS_CUDA_ROUTE_H

#include "loops/cuda/common/layout.h"
#include "loops/reduction.h"
#include "runtime/cuda.h"

DOP_BEGIN_C

typedef enum dop_cuda_access {
  DOP_CUDA_READ,
  DOP_CUDA_FILL,
  DOP_CUDA_ASSIGN,
  DOP_CUDA_REDUCE
} dop_cuda_access;

typedef struct dop_cuda_request {
  const dop_indexing *indexing;
  dop_cuda_access access;
  bool relaxed;
  dop_reduction reduction; /* to REDUCE with */
} dop_cuda_request;

/* X(name); each but the first has the file of its name's first word in indexed/. */
#define DOP_CUDA_ROUTES(X) \
  X(check)                 \
  X(direct)                \
  X(staged)                \
  X(unordered)             \
  X(few)                   \
  X(owners)                \
  X(owners_of_chunks)      \
  X(buckets_of_lanes)      \
  X(buckets_of_keys)       \
  X(last_writer)           \
  X(sorted_in_chunks)      \
  X(sorted)

#define DOP_CUDA_ROUTE_CONSTANT(name) DOP_ROUTE_##name,
typedef enum dop_cuda_route_kind {
  DOP_CUDA_ROUTES(DOP_CUDA_ROUTE_CONSTANT) DOP_CUDA_ROUTE_COUNT
} dop_cuda_route_kind;

/* How the hash of a key divides: its owner, and below that its number among the owner's keys. */
typedef struct dop_key_split {
  int32_t owner_bits;
  int32_t low_bits;
  int32_t neighbour_bits; /* see index/key_hash.cuh */
} dop_key_split;

typedef enum dop_bucket_method {
  DOP_BUCKET_LAST_WINS,
  DOP_BUCKET_TURNS,
  DOP_BUCKET_ROUNDS,
  DOP_BUCKET_SCAN
} dop_bucket_method;

enum {
  DOP_BUCKET_BATCH = 4, /* entries of a tile for each thread */
  DOP_BUCKET_MOST_THREADS = 1024,
  DOP_BUCKET_NO_KEY = 0xffff,
  /* Of the blocks of owners and of chunks. */
  DOP_OWNER_LEAST_THREADS = 128,
  DOP_OWNER_MOST_THREADS = 1024,
  DOP_OWNER_LEAST_CELLS = 64,
  DOP_TILE_BATCH = 8,    /* entries of a chunk, or of its owner's tile, for each thread */
  DOP_SLICE_BATCH = 4,   /* chunks of a window for each thread */
  DOP_SORT_THREADS = 512 /* of an owner that sorts, which needs one for each chunk */
};

/* So that an entry's number, and that number plus one, fit 32 bits. */
#define DOP_CUDA_MOST_KEYED_ENTRIES ((int64_t)UINT32_MAX - 65536)

typedef struct dop_bucket_sizes {
  dop_bucket_method method;
  int64_t count;
  int64_t keys;    /* in each; some may be past the last */
  int64_t entries; /* in each bucket of lanes but the last */
} dop_bucket_sizes;

/* A name that ends in _at is a place in shared memory, in bytes. A small write's begins with its
 * hash table, and its two stages take the place of all from `words_at` on. */
typedef struct dop_owner_sizes {
  int32_t count; /* for each strip, in each group of lanes */
  int32_t groups;
  int32_t group_entries;
  int32_t strips;
  int32_t strip_bytes;
  int32_t warp_entries;
  int32_t ranking_warps; /* those that have entries to reduce, in fours */
  int32_t cell_bits;
  int32_t short_terms;
  int32_t tile_rows;
  int32_t segments_at;
  int32_t terms_at;
  int32_t words_at;
  int32_t entries_at;
  int32_t counters_at;
  int32_t stages_at;
  int32_t stage_bytes;
} dop_owner_sizes;

typedef struct dop_chunk_sizes {
  int32_t count;
  int32_t entries;
  int32_t split_shared_bytes;
  int32_t helpers; /* see index/crowded_owners.cuh */
  int32_t owner_threads;
  int32_t owner_shared_bytes;
  int32_t counters_at;
  /* An owner keeps a table of so many keys, and its memory begins with a window's slices. */
  int32_t keys;
  int32_t marks_at;
  int32_t counts_at;
  int32_t spans_at;
  int32_t totals_at;
  int32_t sorted_at;
  int32_t stage_at;
  bool carries; /* the chunks hold the values, and not the entries' numbers */
  /* Or, if `keys` is 0, it sorts its entries: up to so many in shared memory. */
  int32_t owned_in_shared;
  int32_t counter_bits;
} dop_chunk_sizes;

typedef enum dop_claim_place {
  DOP_CLAIM_IN_TABLE,
  DOP_CLAIM_HASHED,
  DOP_CLAIM_IN_SHARED
} dop_claim_place;

typedef struct dop_claim_sizes {
  dop_claim_place place;
  int64_t cells;
  int64_t parts; /* passes over the table, or blocks for each lane */
} dop_claim_sizes;

typedef struct dop_cuda_route {
  dop_cuda_route_kind kind;
  /* Of the block that has the most dynamic shared memory; 0 if none has any. */
  int32_t threads;
  int32_t shared_bytes;
  dop_key_split split;
  union {
    dop_bucket_sizes buckets;
    dop_owner_sizes owners;
    dop_chunk_sizes chunks;
    dop_claim_sizes claims;
  };
} dop_cuda_route;

/* Every route that can take a request, fastest first. The later ones serve where the workspace is
 * capped. There is none if too many entries must be ordered. */
typedef struct dop_cuda_routes {
  int32_t count;
  dop_cuda_route route[DOP_CUDA_ROUTE_COUNT];
} dop_cuda_routes;

dop_cuda_routes dop_cuda_choose_routes(const dop_cuda_request *request,
                                       const dop_gpu_limits *limits);
const char *dop_cuda_route_name(dop_cuda_route_kind kind);

/* In route_sizes.c: whether a route of that kind can take the request, and with what blocks. */
bool dop_cuda_size_route(dop_cuda_route_kind kind, const dop_cuda_request *request,
                         const dop_gpu_limits *limits, dop_cuda_route *route);
/* Whether group_index can do without a global sort. */
bool dop_cuda_size_grouping(const dop_indexing *indexing, const dop_gpu_limits *limits,
                            dop_cuda_route *route);

static inline bool dop_is_float_extreme(const dop_reduction *reduction) {
  return reduction->fold == DOP_FOLD_MAX &&
         (reduction->type == DOP_F32 || reduction->type == DOP_F64);
}

/* The dynamic shared memory that a block may have, beside its static variables. */
static inline int32_t dop_cuda_shared_room(const dop_gpu_limits *limits) {
  return limits->shared_bytes - 1024;
}

DOP_END_C

#endif
