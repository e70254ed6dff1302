/* A pass: how to take the entries straight over the operands, with no workspace.
 *
 * The contiguous part of a row is the run that a loop moves. The rest counts as more lanes. */
#ifndef DOP_LOOPS_CPU_INDEXED_PASS_H
#define DOP_LOOPS_CPU_INDEXED_PASS_H

#include "loops/cpu/index/resolve.h"
#include "loops/cpu/indexed/elements.h"

/* All but READ keep the order of the entries that name one place. */
typedef enum dop_pass_kind {
  DOP_PASS_READ,
  DOP_PASS_WRITE,
  DOP_PASS_FILL, /* its values are the access's fill */
  DOP_PASS_FOLD,
  DOP_PASS_TALLY /* into cells, so it must be staged; a run is one element */
} dop_pass_kind;

static inline dop_pass_kind dop_pass_kind_for(const dop_reduction *reduction) {
  const bool wide_total = dop_is_half(reduction->type) && reduction->fold != DOP_FOLD_MAX;
  return wide_total || reduction->mean ? DOP_PASS_TALLY : DOP_PASS_FOLD;
}

typedef struct dop_pass {
  dop_pass_kind kind;
  dop_cpu_path path;
  dop_block_loop *element_loop; /* NULL if a run is not an element */
  dop_block_loop *offset_loop;  /* the same, for an i64 index */
  dop_block_loop *slot_loop;    /* and for an i32 one */
  /* The index is resolved a batch at a time: for rows, for tuples, and for scattered slots. */
  bool listed;
  bool by_lookup; /* an entry is one index, and its place a multiple of that */
  bool by_lane;   /* else the dimensions are in the values' order, and are cut anywhere */
  int64_t grain;
  int64_t contiguous_bytes; /* of a row, which is the run but in a TALLY */
  int64_t run_parts;        /* the most that a run is worth cutting into */
  int64_t lane_span;        /* the bytes between a lane's first and last slots */
  /* By lane, the dimensions are `lanes` lanes, then the walk, then `across` adjacent lanes. */
  int64_t lanes;
  int64_t steps;
  int64_t across;
  int64_t tile; /* the most adjacent lanes to take together */
  dop_lookup lookup;
  dop_access access;
  dop_resolver resolver;
  dop_dims dims;
} dop_pass;

/* Whether the values' elements, and so their runs, are half as wide as the table's. */
static inline bool dop_widens(const dop_pass *pass) {
  return pass->kind == DOP_PASS_FOLD && pass->access.reduction.term_type;
}

/* Of a run, among the values. */
static inline int64_t dop_value_bytes(const dop_pass *pass) {
  return dop_widens(pass) ? pass->access.run_bytes / 2 : pass->access.run_bytes;
}

/* Room for a table that is contiguous from its address on. */
typedef struct dop_backup {
  char *saved;
  int64_t bytes;
} dop_backup;

/* The loops for a pass's rows. The last two are NULL unless they are short and folded. */
typedef struct dop_row_loops {
  dop_row_loop *listed_rows;
  dop_strip_loop *short_rows;
  dop_sifted_loop *sifted_rows;
} dop_row_loops;

/* For an indexing with entries and a row, which must outlive the pass. Only a FOLD or a TALLY needs
 * a reduction. The caller sets the access's fill. */
void dop_pass_prepare(dop_pass *pass, const dop_indexing *indexing, dop_pass_kind kind,
                      const dop_reduction *reduction);

/* Lanes that one thread takes from their first step to their last. */
typedef struct dop_lane_tile {
  int64_t lane;
  int64_t first; /* of the adjacent lanes */
  int64_t count;
} dop_lane_tile;

/* Narrows the tiles as far as is useful to give every thread one. */
int64_t dop_tile_width(const dop_pass *pass, int64_t widest, int64_t threads);

static inline int64_t dop_tile_count(const dop_pass *pass, int64_t width) {
  return pass->lanes * dop_ceil_div(pass->across, width);
}

dop_lane_tile dop_tile_at(const dop_pass *pass, int64_t width, int64_t number);
bool dop_visit_lane_tile(const dop_pass *pass, dop_lane_tile tile, dop_block_loop *loop,
                         const void *data);

#endif
