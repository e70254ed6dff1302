/* The lane walk: takes an entry loop straight over the operands, with no workspace.
 *
 * The contiguous part of a row is the loop's run. The rest of the row counts as more lanes. */
#ifndef DOP_LOOPS_CPU_LANES_H
#define DOP_LOOPS_CPU_LANES_H

#include "loops/cpu/resolve.h"

typedef enum dop_walk_kind {
  DOP_WALK_READ,    /* in any order */
  DOP_WALK_WRITE,   /* each lane in order, on one thread */
  DOP_WALK_FILL,    /* likewise, with no values */
  DOP_WALK_ELEMENTS /* as WRITE, and a run is one element */
} dop_walk_kind;

typedef struct dop_lane_walk {
  dop_lookup lookup;
  dop_access access;
  bool flatten; /* an entry is a tuple, or the slots have no single stride */
  bool by_lane; /* else the dimensions are in the values' order, and are cut anywhere */
  int64_t grain;
  int64_t run_parts; /* a very long run is shared among tasks */
  /* By lane, the dimensions are `lanes` lanes, then the walk, then `across` adjacent lanes. */
  int64_t lanes;
  int64_t steps;
  int64_t across;
  int64_t tile; /* the most adjacent lanes to take together */
  dop_resolver resolver;
  dop_dims dims;
} dop_lane_walk;

/* For an indexing with entries and a row, which must outlive the walk. The caller sets the
 * access's fill and reduction. */
void dop_lane_walk_prepare(dop_lane_walk *walk, const dop_indexing *indexing, dop_walk_kind kind);

/* Lanes that one thread takes from their first step to their last. */
typedef struct dop_lane_tile {
  int64_t lane;
  int64_t first; /* of the adjacent lanes */
  int64_t count;
} dop_lane_tile;

/* Narrows the tiles as far as is useful to give every thread one. */
int64_t dop_tile_width(const dop_lane_walk *walk, int64_t threads);

static inline int64_t dop_tile_count(const dop_lane_walk *walk, int64_t width) {
  return walk->lanes * dop_ceil_div(walk->across, width);
}

dop_lane_tile dop_tile_at(const dop_lane_walk *walk, int64_t width, int64_t number);
bool dop_visit_lane_tile(const dop_lane_walk *walk, dop_lane_tile tile, dop_block_loop *loop,
                         const void *data);

/* Whether a loop for this walk takes an i64 index. */
static inline bool dop_walk_is_wide(const dop_lane_walk *walk) { return walk->lookup.width == 8; }

bool dop_lane_walk_general(const dop_lane_walk *walk, dop_queue *queue, dop_block_loop *loop,
                           const dop_entries *entries);

/* False on a bad index. */
DOP_INLINE bool dop_lane_walk_run(const dop_lane_walk *walk, dop_queue *queue, dop_block_loop *loop,
                                  char *table, const char *index, char *values) {
  const dop_entries entries = {&walk->lookup, &walk->access, table, index, values};
  if (walk->flatten || walk->dims.count * walk->run_parts >= 2 * walk->grain) {
    return dop_lane_walk_general(walk, queue, loop, &entries);
  }
  const dop_visit visit = {walk->dims.dim, walk->dims.rank, loop, &entries};
  return dop_visit_whole(&visit, walk->dims.count);
}

#endif
