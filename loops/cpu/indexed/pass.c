#include "loops/cpu/indexed/pass.h"

/* How far the index and the values move along a dimension. The least makes the best inner loop. */
static int64_t pace(const dop_dim *dim) {
  return dop_abs(dim->stride[DOP_VALUES]) + dop_abs(dim->stride[DOP_INDEX]);
}

/* Orders the dimensions as lanes, the walk, and the lanes that lie closer together than steps. */
static void order_by_lane(dop_lane_walk *walk, dop_dims lanes, const dop_dims *steps) {
  dop_dim across = dop_unit_dim;
  int32_t nearest = -1;
  for (int32_t d = 0; d < lanes.rank; d++) {
    if (nearest < 0 || pace(&lanes.dim[d]) <= pace(&lanes.dim[nearest])) nearest = d;
  }
  if (nearest >= 0 && (steps->count < DOP_CPU_SHORT_WALK ||
                       (pace(&lanes.dim[nearest]) < pace(dop_columns_of(steps)) &&
                        dop_abs(lanes.dim[nearest].stride[DOP_VALUES]) <=
                            dop_abs(dop_columns_of(steps)->stride[DOP_VALUES])))) {
    across = dop_dims_remove(&lanes, nearest);
  }
  walk->by_lane = true;
  walk->lanes = lanes.count;
  walk->steps = steps->count;
  walk->across = across.extent;
  walk->tile = across.extent;
  walk->dims = lanes;
  dop_dims_add_all(&walk->dims, steps);
  dop_dims_add(&walk->dims, across);
}

static int64_t narrowest_tile(const dop_lane_walk *walk) {
  return dop_ceil_div(DOP_CPU_LANE_TILE_BYTES, walk->access.run_bytes);
}

/* Where adjacent lanes share the table's cache lines and come back to them, they are taken in
 * tiles whose part of the table stays in the cache. */
static void choose_tile(dop_lane_walk *walk, int64_t slots) {
  const int64_t run = walk->access.run_bytes;
  if (walk->across == 1 || run >= DOP_CPU_LINE_BYTES || slots == 0) return;
  if (slots <= DOP_CPU_CACHE_BYTES / run / walk->across) return;
  const dop_dim *across = dop_columns_of(&walk->dims);
  const bool whole_rows =
      across->stride[DOP_INDEX] == 0 && dop_abs(across->stride[DOP_TABLE]) < DOP_CPU_LINE_BYTES;
  if (whole_rows || walk->steps < slots / (DOP_CPU_LINE_BYTES / run)) return;
  const int64_t narrowest = narrowest_tile(walk);
  const int64_t fitting = DOP_CPU_CACHE_BYTES / run / slots / narrowest * narrowest;
  walk->tile = dop_min(dop_max(fitting, narrowest), walk->across);
}

static void drop_values(dop_dims *dims) {
  for (int32_t d = 0; d < dims->rank; d++) dims->dim[d].stride[DOP_VALUES] = 0;
}

static void choose_loops(dop_lane_walk *walk, const dop_indexing *indexing) {
  const dop_index_rule *rule = &indexing->rule;
  const int64_t run = walk->access.run_bytes;
  const int size_class = dop_size_class(run);
  const bool rows =
      walk->kind == DOP_WALK_FOLD ? run > dop_width(indexing->dtype) : size_class == DOP_ROW_SIZE;
  walk->listed = rows || rule->depth > 1 || indexing->slots.rank > 1;
  walk->lookup = (dop_lookup){rule->mode, rule->width, rule->extent[0],
                              dop_columns_of(&indexing->slots)->stride[DOP_TABLE]};
  dop_block_loop *const(*loops)[2] = dop_element_loops.write;
  int number = size_class;
  if (walk->kind == DOP_WALK_READ) {
    walk->kernel = rows ? DOP_CPU_KERNEL_read_rows : DOP_CPU_KERNEL_read_elements;
    loops = dop_element_loops.read;
  } else if (walk->kind == DOP_WALK_FOLD || walk->kind == DOP_WALK_TALLY) {
    walk->kernel = rows ? DOP_CPU_KERNEL_fold_rows : DOP_CPU_KERNEL_fold_elements;
    loops = walk->kind == DOP_WALK_FOLD ? dop_element_loops.fold : dop_element_loops.tally;
    if (walk->access.reduction.mean) loops = dop_element_loops.mean;
    number = dop_fold_number(&walk->access.reduction);
  } else if (rows) {
    walk->kernel =
        walk->kind == DOP_WALK_FILL ? DOP_CPU_KERNEL_fill_rows : DOP_CPU_KERNEL_write_rows;
  } else {
    walk->kernel = DOP_CPU_KERNEL_write_elements;
  }
  if (rows) return;
  walk->element_loop = loops[number][rule->width == 8];
  walk->offset_loop = loops[number][1];
}

static void choose_prefetch(dop_lane_walk *walk) {
  dop_access *access = &walk->access;
  const int64_t run = access->run_bytes;
  const int64_t table_span = walk->lane_span + dop_offset_span(&walk->dims, DOP_TABLE);
  const int64_t moved = walk->dims.count * run;
  if (!walk->element_loop) {
    if (table_span + moved > DOP_CPU_CACHE_BYTES) access->ahead = dop_rows_ahead(run);
    if (moved >= DOP_CPU_STREAM_BYTES && walk->kind == DOP_WALK_READ) {
      access->stream = dop_stream_for(run, dop_columns_of(&walk->dims)->stride[DOP_VALUES]);
    } else if (dop_min(moved, table_span) >= DOP_CPU_STREAM_BYTES && walk->kind == DOP_WALK_WRITE) {
      access->stream = dop_stream_for(run, 0);
    }
    return;
  }
  if (table_span < DOP_CPU_FAR_BYTES) return;
  const dop_dim *columns = dop_columns_of(&walk->dims);
  const int64_t next_lane = dop_inner_dim(walk->dims.dim, walk->dims.rank, 1)->stride[DOP_TABLE];
  if (!walk->listed && columns->stride[DOP_TABLE] == 0 && next_lane != 0 &&
      walk->lookup.slot_stride > 0 && walk->lane_span <= DOP_CPU_CACHE_BYTES &&
      walk->lane_span <= DOP_CPU_SWEEP_BYTES * columns->extent) {
    access->next_lane = next_lane;
    access->sweep = dop_ceil_div(walk->lane_span, columns->extent);
  } else {
    access->ahead = dop_rows_ahead(run);
  }
}

void dop_lane_walk_prepare(dop_lane_walk *walk, const dop_indexing *indexing, dop_walk_kind kind,
                           const dop_reduction *reduction) {
  dop_dims row = indexing->row;
  int64_t run = dop_width(indexing->dtype);
  if (kind != DOP_WALK_TALLY) {
    run = dop_dims_take_run(&row, DOP_TABLE, kind == DOP_WALK_FILL ? DOP_TABLE : DOP_VALUES, run);
  }
  walk->kind = kind;
  walk->access.run_bytes = run;
  if (reduction) walk->access.reduction = *reduction;
  walk->run_parts = dop_max(run / DOP_CPU_RUN_PART_BYTES, 1);
  walk->grain = dop_grain(run + DOP_CPU_ENTRY_BYTES);
  walk->lane_span = dop_offset_span(&indexing->slots, DOP_TABLE);

  dop_dims lanes = indexing->lanes;
  dop_dims steps = indexing->walk;
  dop_dims_add_all(&lanes, &row);
  if (kind == DOP_WALK_FILL) {
    drop_values(&lanes);
    drop_values(&steps);
  }
  dop_dims_sort(&lanes, DOP_TABLE);
  dop_dims_merge(&lanes);
  order_by_lane(walk, lanes, &steps);
  choose_tile(walk, indexing->slots.count);
  if (kind == DOP_WALK_READ && walk->tile == walk->across) {
    walk->by_lane = false;
    dop_dims_sort(&walk->dims, DOP_VALUES);
    dop_dims_merge(&walk->dims);
  }

  const int64_t bias =
      -dop_lowest_offset(&lanes, DOP_TABLE) - dop_lowest_offset(&indexing->slots, DOP_TABLE);
  walk->resolver = (dop_resolver){&indexing->rule, &indexing->slots, bias};
  choose_loops(walk, indexing);
  choose_prefetch(walk);
}

int64_t dop_tile_width(const dop_lane_walk *walk, int64_t widest, int64_t threads) {
  if (walk->lanes >= threads) return widest;
  const int64_t narrowest = narrowest_tile(walk);
  const int64_t share = dop_ceil_div(walk->across, dop_ceil_div(threads, walk->lanes));
  return dop_min(widest, dop_ceil_div(share, narrowest) * narrowest);
}

dop_lane_tile dop_tile_at(const dop_lane_walk *walk, int64_t width, int64_t number) {
  if (width >= walk->across) return (dop_lane_tile){number, 0, walk->across};
  const int64_t tiles = dop_ceil_div(walk->across, width);
  const int64_t first = number % tiles * width;
  return (dop_lane_tile){number / tiles, first, dop_min(width, walk->across - first)};
}

bool dop_visit_lane_tile(const dop_lane_walk *walk, dop_lane_tile tile, dop_block_loop *loop,
                         const void *data) {
  const dop_visit visit = {walk->dims.dim, walk->dims.rank, loop, data};
  const int64_t first = tile.lane * walk->steps;
  if (walk->across == 1) return dop_visit_range(&visit, first, first + walk->steps);
  return dop_visit_tile(&visit, first, walk->steps, tile.first, tile.count);
}
