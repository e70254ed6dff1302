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
  int32_t neighbour_bits; /* for buckets; see index/key_hash.cuh */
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
  DOP_OWNER_MOST_THREADS = 1024,
  DOP_CHUNK_THREADS = 512,
  DOP_MOST_CHUNKS = DOP_CHUNK_THREADS /* an owner has a thread for each */
};

/* So that an entry's number, and that number plus one, fit 32 bits. */
#define DOP_CUDA_MOST_KEYED_ENTRIES ((int64_t)UINT32_MAX - 65536)

typedef struct dop_bucket_sizes {
  dop_bucket_method method;
  int64_t count;
  int64_t keys;    /* in each; some may be past the last */
  int64_t entries; /* in each bucket of lanes but the last */
} dop_bucket_sizes;

/* A name that ends in _at is a place in shared memory, in bytes. An owner's tiles take the place of
 * its sort's counters. */
typedef struct dop_tile_sizes {
  int32_t strip_bytes;
  int32_t rows;
  int32_t carries_at;
  int32_t stages_at; /* there are two */
  int32_t stage_bytes;
} dop_tile_sizes;

/* Shared memory begins with a hash for each entry. */
typedef struct dop_owner_sizes {
  int32_t strips;
  int32_t lists_at[2];
  int32_t counters_at;
  int32_t counter_bits;
} dop_owner_sizes;

typedef struct dop_chunk_sizes {
  int32_t count;
  int32_t entries;
  int32_t split_shared_bytes;
  int32_t split_counter_bits;
  int32_t owned_in_shared; /* an owner with more entries sorts them in the workspace */
  int32_t counters_at;
  int32_t owner_counter_bits;
  int32_t owner_shared_bytes;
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
  dop_tile_sizes tiles;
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

/* The dynamic shared memory that a block may have, beside its static variables. */
static inline int32_t dop_cuda_shared_room(const dop_gpu_limits *limits) {
  return limits->shared_bytes - 1024;
}

DOP_END_C

#endif
