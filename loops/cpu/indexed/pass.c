#include "loops/cpu/indexed/pass.h"

#include "loops/cpu/indexed/widening.h"

/* How far the index and the values move along a dimension. The least makes the best inner loop. */
static int64_t pace(const dop_dim *dim) {
  return dop_abs(dim->stride[DOP_VALUES]) + dop_abs(dim->stride[DOP_INDEX]);
}

/* Orders the dimensions as lanes, the walk, and the lanes that lie closer together than steps. */
static void order_by_lane(dop_pass *pass, dop_dims lanes, const dop_dims *steps) {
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
  pass->by_lane = true;
  pass->lanes = lanes.count;
  pass->steps = steps->count;
  pass->across = across.extent;
  pass->tile = across.extent;
  pass->dims = lanes;
  dop_dims_add_all(&pass->dims, steps);
  dop_dims_add(&pass->dims, across);
}

static int64_t narrowest_tile(const dop_pass *pass) {
  return dop_ceil_div(DOP_CPU_LANE_TILE_BYTES, pass->access.run_bytes);
}

/* Where adjacent lanes share the table's cache lines and come back to them, they are taken in
 * tiles whose part of the table stays in the cache. */
static void choose_tile(dop_pass *pass, int64_t slots) {
  const int64_t run = pass->access.run_bytes;
  if (pass->across == 1 || run >= DOP_CPU_LINE_BYTES || slots == 0) return;
  if (slots <= DOP_CPU_CACHE_BYTES / run / pass->across) return;
  const dop_dim *across = dop_columns_of(&pass->dims);
  const bool whole_rows =
      across->stride[DOP_INDEX] == 0 && dop_abs(across->stride[DOP_TABLE]) < DOP_CPU_LINE_BYTES;
  if (whole_rows || pass->steps < slots / (DOP_CPU_LINE_BYTES / run)) return;
  const int64_t narrowest = narrowest_tile(pass);
  const int64_t fitting = DOP_CPU_CACHE_BYTES / run / slots / narrowest * narrowest;
  pass->tile = dop_min(dop_max(fitting, narrowest), pass->across);
}

static void drop_values(dop_dims *dims) {
  for (int32_t d = 0; d < dims->rank; d++) dims->dim[d].stride[DOP_VALUES] = 0;
}

static void choose_loops(dop_pass *pass, const dop_indexing *indexing) {
  const dop_index_rule *rule = &indexing->rule;
  const int64_t run = pass->access.run_bytes;
  const int size_class = dop_size_class(run);
  const bool rows =
      pass->kind == DOP_PASS_FOLD ? run > dop_width(indexing->dtype) : size_class == DOP_ROW_SIZE;
  pass->by_lookup = rule->depth == 1 && indexing->slots.rank <= 1;
  pass->listed = rows || !pass->by_lookup;
  pass->lookup = (dop_lookup){rule->mode, rule->width, rule->extent[0],
                              dop_columns_of(&indexing->slots)->stride[DOP_TABLE]};
  if (dop_widens(pass)) {
    pass->path = rows ? DOP_CPU_PATH_widen_rows : DOP_CPU_PATH_widen_elements;
    if (!rows) pass->element_loop = pass->offset_loop = pass->slot_loop = dop_add_widened_elements;
    return;
  }
  dop_block_loop *const(*loops)[2] = dop_element_loops.write;
  int number = size_class;
  if (pass->kind == DOP_PASS_READ) {
    pass->path = rows ? DOP_CPU_PATH_read_rows : DOP_CPU_PATH_read_elements;
    loops = dop_element_loops.read;
  } else if (pass->kind == DOP_PASS_FOLD || pass->kind == DOP_PASS_TALLY) {
    pass->path = rows ? DOP_CPU_PATH_fold_rows : DOP_CPU_PATH_fold_elements;
    loops = pass->kind == DOP_PASS_FOLD ? dop_element_loops.fold : dop_element_loops.tally;
    if (pass->access.reduction.mean) loops = dop_element_loops.mean;
    number = dop_fold_number(&pass->access.reduction);
  } else if (rows) {
    pass->path = pass->kind == DOP_PASS_FILL ? DOP_CPU_PATH_fill_rows : DOP_CPU_PATH_write_rows;
  } else {
    pass->path = DOP_CPU_PATH_write_elements;
  }
  if (rows) return;
  pass->element_loop = loops[number][rule->width == 8];
  pass->offset_loop = loops[number][1];
  pass->slot_loop = loops[number][0];
}

static void choose_prefetch(dop_pass *pass) {
  dop_access *access = &pass->access;
  const int64_t run = access->run_bytes;
  const int64_t table_span = pass->lane_span + dop_offset_span(&pass->dims, DOP_TABLE);
  const int64_t moved = pass->dims.count * run;
  if (!pass->element_loop) {
    if (table_span + moved > DOP_CPU_CACHE_BYTES) access->ahead = dop_rows_ahead(run);
    if (moved >= DOP_CPU_STREAM_READ_BYTES && pass->kind == DOP_PASS_READ) {
      access->stream = dop_stream_for(run, dop_columns_of(&pass->dims)->stride[DOP_VALUES]);
    } else if (dop_min(moved, table_span) >= DOP_CPU_STREAM_BYTES && pass->kind == DOP_PASS_WRITE) {
      access->stream = dop_stream_for(run, 0);
    }
    return;
  }
  if (table_span < DOP_CPU_FAR_BYTES) return;
  const dop_dim *columns = dop_columns_of(&pass->dims);
  const int64_t next_lane = dop_inner_dim(pass->dims.dim, pass->dims.rank, 1)->stride[DOP_TABLE];
  if (!pass->listed && columns->stride[DOP_TABLE] == 0 && next_lane != 0 &&
      pass->lookup.slot_stride > 0 && pass->lane_span <= DOP_CPU_CACHE_BYTES &&
      pass->lane_span <= DOP_CPU_SWEEP_BYTES * columns->extent) {
    access->next_lane = next_lane;
    access->sweep = dop_ceil_div(pass->lane_span, columns->extent);
  } else {
    access->ahead = dop_rows_ahead(run);
  }
}

/* As dop_dims_take_run, in bytes of the table. */
static int64_t take_run(const dop_pass *pass, dop_dims *row, int64_t width) {
  if (!dop_widens(pass)) {
    return dop_dims_take_run(row, DOP_TABLE, pass->kind == DOP_PASS_FILL ? DOP_TABLE : DOP_VALUES,
                             width);
  }
  for (int32_t d = 0; d < row->rank; d++) row->dim[d].stride[DOP_VALUES] *= 2;
  const int64_t run = dop_dims_take_run(row, DOP_TABLE, DOP_VALUES, width);
  for (int32_t d = 0; d < row->rank; d++) row->dim[d].stride[DOP_VALUES] /= 2;
  return run;
}

void dop_pass_prepare(dop_pass *pass, const dop_indexing *indexing, dop_pass_kind kind,
                      const dop_reduction *reduction) {
  dop_dims row = indexing->row;
  const int64_t width = dop_width(indexing->dtype);
  pass->kind = kind;
  if (reduction) pass->access.reduction = *reduction;
  pass->contiguous_bytes = take_run(pass, &row, width);
  const int64_t run = kind == DOP_PASS_TALLY ? width : pass->contiguous_bytes;
  if (kind == DOP_PASS_TALLY) row = indexing->row;
  pass->access.run_bytes = run;
  pass->run_parts = dop_max(run / DOP_CPU_RUN_PART_BYTES, 1);
  /* Assigning long rows is as quick as a copy of long runs, and has the same grain. */
  const bool copies = kind == DOP_PASS_WRITE && run > DOP_CPU_PREFETCH_BYTES;
  pass->grain = copies ? dop_ceil_div(DOP_CPU_LONG_RUN_TASK_BYTES, run)
                       : dop_grain(run + DOP_CPU_ENTRY_BYTES);
  pass->lane_span = dop_offset_span(&indexing->slots, DOP_TABLE);

  dop_dims lanes = indexing->lanes;
  dop_dims steps = indexing->walk;
  dop_dims_add_all(&lanes, &row);
  if (kind == DOP_PASS_FILL) {
    drop_values(&lanes);
    drop_values(&steps);
  }
  dop_dims_sort(&lanes, DOP_TABLE);
  dop_dims_merge(&lanes);
  order_by_lane(pass, lanes, &steps);
  choose_tile(pass, indexing->slots.count);
  if (kind == DOP_PASS_READ && pass->tile == pass->across) {
    pass->by_lane = false;
    dop_dims_sort(&pass->dims, DOP_VALUES);
    dop_dims_merge(&pass->dims);
  }

  const int64_t bias =
      -dop_lowest_offset(&lanes, DOP_TABLE) - dop_lowest_offset(&indexing->slots, DOP_TABLE);
  pass->resolver = (dop_resolver){&indexing->rule, &indexing->slots, bias};
  choose_loops(pass, indexing);
  choose_prefetch(pass);
}

int64_t dop_tile_width(const dop_pass *pass, int64_t widest, int64_t threads) {
  if (pass->lanes >= threads) return widest;
  const int64_t narrowest = narrowest_tile(pass);
  const int64_t share = dop_ceil_div(pass->across, dop_ceil_div(threads, pass->lanes));
  return dop_min(widest, dop_ceil_div(share, narrowest) * narrowest);
}

dop_lane_tile dop_tile_at(const dop_pass *pass, int64_t width, int64_t number) {
  if (width >= pass->across) return (dop_lane_tile){number, 0, pass->across};
  const int64_t tiles = dop_ceil_div(pass->across, width);
  const int64_t first = number % tiles * width;
  return (dop_lane_tile){number / tiles, first, dop_min(width, pass->across - first)};
}

bool dop_visit_lane_tile(const dop_pass *pass, dop_lane_tile tile, dop_block_loop *loop,
                         const void *data) {
  const dop_visit visit = {pass->dims.dim, pass->dims.rank, loop, data};
  const int64_t first = tile.lane * pass->steps;
  if (pass->across == 1) return dop_visit_range(&visit, first, first + pass->steps);
  return dop_visit_tile(&visit, first, pass->steps, tile.first, tile.count);
}
