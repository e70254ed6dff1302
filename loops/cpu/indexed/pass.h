/* The lane walk: takes the entries straight over the operands, with no workspace.
 *
 * The contiguous part of a row is the run that a loop moves. The rest counts as more lanes. */
#ifndef DOP_LOOPS_CPU_INDEXED_PASS_H
#define DOP_LOOPS_CPU_INDEXED_PASS_H

#include "loops/cpu/index/resolve.h"
#include "loops/cpu/indexed/elements.h"

/* All but READ keep the order of the entries that name one place. */
typedef enum dop_walk_kind {
  DOP_WALK_READ,
  DOP_WALK_WRITE,
  DOP_WALK_FILL, /* its values are the access's fill */
  DOP_WALK_FOLD,
  DOP_WALK_TALLY /* into cells, so it must be staged; a run is one element */
} dop_walk_kind;

typedef struct dop_lane_walk {
  dop_walk_kind kind;
  dop_cpu_kernel kernel;
  dop_block_loop *element_loop; /* NULL if a run is not an element */
  dop_block_loop *offset_loop;  /* the same, for an i64 index */
  /* The index is resolved a batch at a time: for rows, for tuples, and for scattered slots. */
  bool listed;
  bool by_lane; /* else the dimensions are in the values' order, and are cut anywhere */
  int64_t grain;
  int64_t run_parts; /* the most that a run is worth cutting into */
  int64_t lane_span; /* the bytes between a lane's first and last slots */
  /* By lane, the dimensions are `lanes` lanes, then the walk, then `across` adjacent lanes. */
  int64_t lanes;
  int64_t steps;
  int64_t across;
  int64_t tile; /* the most adjacent lanes to take together */
  dop_lookup lookup;
  dop_access access;
  dop_resolver resolver;
  dop_dims dims;
} dop_lane_walk;

/* For an indexing with entries and a row, which must outlive the walk. Only a FOLD or a TALLY needs
 * a reduction. The caller sets the access's fill. */
void dop_lane_walk_prepare(dop_lane_walk *walk, const dop_indexing *indexing, dop_walk_kind kind,
                           const dop_reduction *reduction);

/* Lanes that one thread takes from their first step to their last. */
typedef struct dop_lane_tile {
  int64_t lane;
  int64_t first; /* of the adjacent lanes */
  int64_t count;
} dop_lane_tile;

/* Narrows the tiles as far as is useful to give every thread one. */
int64_t dop_tile_width(const dop_lane_walk *walk, int64_t widest, int64_t threads);

static inline int64_t dop_tile_count(const dop_lane_walk *walk, int64_t width) {
  return walk->lanes * dop_ceil_div(walk->across, width);
}

dop_lane_tile dop_tile_at(const dop_lane_walk *walk, int64_t width, int64_t number);
bool dop_visit_lane_tile(const dop_lane_walk *walk, dop_lane_tile tile, dop_block_loop *loop,
                         const void *data);

#endif
