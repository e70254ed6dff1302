#include "loops/cpu/lanes.h"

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

void dop_lane_walk_prepare(dop_lane_walk *walk, const dop_indexing *indexing, dop_walk_kind kind) {
  const dop_index_rule *rule = &indexing->rule;
  dop_dims row = indexing->row;
  int64_t run = dop_width(indexing->dtype);
  if (kind != DOP_WALK_ELEMENTS) {
    run = dop_dims_take_run(&row, DOP_TABLE, kind == DOP_WALK_FILL ? DOP_TABLE : DOP_VALUES, run);
  }
  walk->access.run_bytes = run;
  walk->run_parts = dop_max(run / DOP_CPU_TASK_BYTES, 1);
  walk->grain = dop_grain(run + DOP_CPU_ENTRY_BYTES);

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
  walk->resolver = (dop_resolver){rule, &indexing->slots, bias};
  walk->flatten = rule->depth > 1 || indexing->slots.rank > 1;
  walk->lookup = walk->flatten ? dop_offset_lookup
                               : (dop_lookup){rule->mode, rule->width, rule->extent[0],
                                              dop_columns_of(&indexing->slots)->stride[DOP_TABLE]};
  const bool cached = dop_offset_span(&indexing->slots, DOP_TABLE) <= DOP_CPU_CACHE_BYTES;
  walk->access.ahead = cached ? 0 : dop_rows_ahead(run);
  walk->access.stream = kind == DOP_WALK_READ && run >= DOP_CPU_STREAM_RUN_BYTES &&
                        walk->dims.count * run >= DOP_CPU_STREAM_BYTES;
}

int64_t dop_tile_width(const dop_lane_walk *walk, int64_t threads) {
  if (walk->lanes >= threads) return walk->tile;
  const int64_t narrowest = narrowest_tile(walk);
  const int64_t share = dop_ceil_div(walk->across, dop_ceil_div(threads, walk->lanes));
  return dop_min(walk->tile, dop_ceil_div(share, narrowest) * narrowest);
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

/* An entry loop that is given its entries as offsets. */
typedef struct flat_loop {
  const dop_resolver *resolver;
  dop_block_loop *loop;
  const dop_entries *entries;
} flat_loop;

static bool take_flat_batch(const void *data, const dop_block *batch, const int64_t *offsets) {
  const flat_loop *flat = data;
  dop_entries entries = *flat->entries;
  entries.table -= flat->resolver->bias;
  entries.index = (const char *)offsets;
  const int64_t row_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = batch->columns * 8, [DOP_VALUES] = batch->row_step[DOP_VALUES]};
  const int64_t column_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = 8, [DOP_VALUES] = batch->column_step[DOP_VALUES]};
  const dop_block block = {
      {[DOP_VALUES] = batch->at[DOP_VALUES]}, batch->rows, batch->columns, row_step, column_step};
  return flat->loop(&entries, &block);
}

static bool take_flat_block(const void *data, const dop_block *block) {
  const flat_loop *flat = data;
  return dop_resolve_block(flat->resolver, flat->entries->index, block, take_flat_batch, flat);
}

typedef struct walk_tasks {
  const dop_lane_walk *walk;
  dop_block_loop *loop;
  const dop_entries *entries;
  int64_t width;      /* of a tile */
  int64_t items;      /* tiles, or entries if the walk is not by lane */
  int64_t shares;     /* of the items */
  int64_t part_bytes; /* of a run */
} walk_tasks;

static bool walk_share(const void *data, int64_t task) {
  const walk_tasks *tasks = data;
  const dop_lane_walk *walk = tasks->walk;
  const int64_t at = task / tasks->shares * tasks->part_bytes;
  dop_access access = walk->access;
  access.run_bytes = dop_min(tasks->part_bytes, access.run_bytes - at);
  dop_entries entries = *tasks->entries;
  entries.access = &access;
  entries.table += at;
  if (entries.values != (const char *)&walk->access.fill) entries.values += at;
  const flat_loop flat = {&walk->resolver, tasks->loop, &entries};
  dop_visit visit = {walk->dims.dim, walk->dims.rank, tasks->loop, &entries};
  if (walk->flatten) {
    visit.loop = take_flat_block;
    visit.data = &flat;
  }
  const int64_t begin = dop_part_begin(tasks->items, tasks->shares, task % tasks->shares);
  const int64_t end = dop_part_begin(tasks->items, tasks->shares, task % tasks->shares + 1);
  if (tasks->width == walk->across) {
    const int64_t item = walk->by_lane ? walk->steps * walk->across : 1;
    return dop_visit_range(&visit, begin * item, end * item);
  }
  for (int64_t t = begin; t < end; t++) {
    const dop_lane_tile tile = dop_tile_at(walk, tasks->width, t);
    if (!dop_visit_lane_tile(walk, tile, visit.loop, visit.data)) return false;
  }
  return true;
}

bool dop_lane_walk_general(const dop_lane_walk *walk, dop_queue *queue, dop_block_loop *loop,
                           const dop_entries *entries) {
  const int64_t run = walk->access.run_bytes;
  const int64_t wanted = dop_task_count(queue, walk->dims.count * walk->run_parts, walk->grain);
  walk_tasks tasks = {walk, loop, entries, walk->across, walk->dims.count, 1, run};
  if (walk->by_lane) {
    tasks.width = dop_tile_width(walk, dop_min(wanted, dop_parallel_threads(queue)));
    tasks.items = dop_tile_count(walk, tasks.width);
  }
  tasks.shares = dop_min(wanted, tasks.items);
  const int64_t parts = dop_min(walk->run_parts, dop_ceil_div(wanted, tasks.shares));
  if (parts > 1) tasks.part_bytes = dop_round_up(dop_ceil_div(run, parts), DOP_CPU_LINE_BYTES);
  if (walk->flatten) dop_queue_note_kernel(queue, DOP_CPU_KERNEL_flatten_entries);
  if (walk->access.stream) dop_queue_note_kernel(queue, DOP_CPU_KERNEL_stream);
  if (tasks.width < walk->across) dop_queue_note_kernel(queue, DOP_CPU_KERNEL_lane_tiles);
  return dop_run_tasks(queue, tasks.shares * dop_ceil_div(run, tasks.part_bytes), walk_share,
                       &tasks);
}
