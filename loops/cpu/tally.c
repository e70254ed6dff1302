#include "loops/cpu/tally.h"

#include <stdatomic.h>

#include "loops/cpu/element.h"

bool dop_tally_prepare(dop_tally *tally, const dop_indexing *indexing,
                       const dop_reduction *reduction) {
  dop_lane_walk *walk = &tally->walk;
  dop_lane_walk_prepare(walk, indexing, DOP_WALK_ELEMENTS);
  walk->access.reduction = *reduction;
  tally->slots = indexing->slots.count;
  const int64_t entries = dop_min(indexing->lanes.count * indexing->walk.count, INT64_MAX / 64);
  const int64_t most_cells = 2 * entries + dop_min(16 * entries, DOP_CPU_SPARE_CELLS);
  if (walk->flatten || tally->slots > most_cells) return false;

  const int64_t cached = DOP_CPU_CACHE_BYTES / (int64_t)sizeof(dop_cell) / tally->slots;
  const int64_t line = DOP_CPU_LINE_BYTES / walk->access.run_bytes;
  walk->tile = dop_min(dop_min(walk->across, dop_max(cached, line)), most_cells / tally->slots);
  const int64_t cells = tally->slots * walk->tile;
  tally->most_workers =
      dop_min(dop_min(most_cells / cells, DOP_CPU_MAX_WORKERS),
              dop_min(dop_max(walk->dims.count / walk->grain, 1), walk->lanes * walk->across));
  tally->worker_bytes = dop_round_up(cells * sizeof(dop_cell), DOP_CPU_LINE_BYTES);
  dop_workspace_add(&tally->scratch_bytes, tally->most_workers, tally->worker_bytes);
  return true;
}

typedef enum tally_stage { OPEN, FOLD, CLOSE } tally_stage;

/* One tile's cells, which lie slot by slot. */
typedef struct tile_cells {
  const dop_tally *tally;
  const dop_entries *entries;
  dop_block_loop *loop;
  dop_cell *cells;
  int64_t width;
  bool every_slot; /* it is quicker to open and close them all than to follow the index */
  tally_stage stage;
} tile_cells;

/* Either may be done any number of times to one cell. */
DOP_INLINE void open_or_close(dop_cell *cell, char *dest, const dop_reduction *reduction,
                              tally_stage stage, dop_dtype type) {
  if (stage == OPEN) {
    *cell = (dop_cell){dop_open_total(reduction, dest, type), 0};
  } else if (cell->terms > 0) {
    dop_store_total(reduction, dest, cell->total, cell->terms, type);
  }
}

DOP_INLINE void sweep_cells(const tile_cells *tile, const dop_block *block, dop_dtype type) {
  const dop_lane_walk *walk = &tile->tally->walk;
  const dop_reduction reduction = walk->access.reduction;
  const dop_lookup lookup = walk->lookup;
  const tally_stage stage = tile->stage;
  const int64_t width = tile->width;
  const int64_t lane_step = block->column_step[DOP_TABLE];
  char *table = tile->entries->table + block->at[DOP_TABLE];
  dop_cell *cells = tile->cells;
  if (tile->every_slot) {
    for (int64_t slot = 0; slot < lookup.extent; slot++) {
      for (int64_t c = 0; c < width; c++) {
        open_or_close(cells++, table + slot * lookup.slot_stride + c * lane_step, &reduction, stage,
                      type);
      }
    }
    return;
  }
  for (int64_t r = 0; r < block->rows; r++) {
    const char *index =
        tile->entries->index + block->at[DOP_INDEX] + r * block->row_step[DOP_INDEX];
    for (int64_t c = 0; c < block->columns; c++) {
      const int64_t value = dop_load_index(index + c * block->column_step[DOP_INDEX], lookup.width);
      const int64_t slot = dop_resolve_index(value, lookup.extent, lookup.mode);
      if (slot < 0) continue;
      open_or_close(cells + slot * width + (width > 1 ? c : 0),
                    table + slot * lookup.slot_stride + c * lane_step, &reduction, stage, type);
    }
  }
}

static bool fold_into_cells(const tile_cells *tile, const dop_block *block) {
  const dop_lane_walk *walk = &tile->tally->walk;
  dop_lookup lookup = walk->lookup;
  lookup.slot_stride = tile->width * (int64_t)sizeof(dop_cell);
  int64_t column_step[DOP_DIM_STRIDES];
  memcpy(column_step, block->column_step, sizeof column_step);
  column_step[DOP_TABLE] = tile->width > 1 ? sizeof(dop_cell) : 0;
  int64_t row_step[DOP_DIM_STRIDES];
  memcpy(row_step, block->row_step, sizeof row_step);
  row_step[DOP_TABLE] = 0;
  const dop_block moved = {
      {[DOP_INDEX] = block->at[DOP_INDEX], [DOP_VALUES] = block->at[DOP_VALUES]},
      block->rows,
      block->columns,
      row_step,
      column_step};
  const dop_entries entries = {&lookup, &walk->access, (char *)tile->cells, tile->entries->index,
                               tile->entries->values};
  return tile->loop(&entries, &moved);
}

static bool take_stage(const void *data, const dop_block *block) {
  const tile_cells *tile = data;
  if (tile->stage == FOLD) return fold_into_cells(tile, block);
  switch (tile->tally->walk.access.reduction.type) {
    case DOP_F16: sweep_cells(tile, block, DOP_F16); break;
    case DOP_BF16: sweep_cells(tile, block, DOP_BF16); break;
    case DOP_F32: sweep_cells(tile, block, DOP_F32); break;
    default: sweep_cells(tile, block, DOP_F64);
  }
  return !tile->every_slot; /* which needed only the place of the tile's first block */
}

typedef struct tally_workers {
  const dop_tally *tally;
  const dop_entries *entries;
  dop_block_loop *loop;
  char *scratch;
  int64_t width;
  int64_t tiles;
  int64_t tiles_at_once;
  _Atomic int64_t *next_tile;
} tally_workers;

static bool tally_tiles(const void *data, int64_t worker) {
  const tally_workers *workers = data;
  const dop_tally *tally = workers->tally;
  tile_cells cells = {.tally = tally,
                      .entries = workers->entries,
                      .loop = workers->loop,
                      .cells = (dop_cell *)(workers->scratch + worker * tally->worker_bytes),
                      .every_slot = tally->slots <= tally->walk.steps};
  int64_t first = 0;
  while ((first = atomic_fetch_add(workers->next_tile, workers->tiles_at_once)) < workers->tiles) {
    for (int64_t t = first; t < dop_min(first + workers->tiles_at_once, workers->tiles); t++) {
      const dop_lane_tile tile = dop_tile_at(&tally->walk, workers->width, t);
      cells.width = tile.count;
      for (int stage = OPEN; stage <= CLOSE; stage++) {
        cells.stage = (tally_stage)stage;
        dop_visit_lane_tile(&tally->walk, tile, take_stage, &cells);
      }
    }
  }
  return true;
}

void dop_tally_run(const dop_tally *tally, dop_queue *queue, char *scratch,
                   const dop_entries *entries) {
  const dop_lane_walk *walk = &tally->walk;
  const int64_t threads =
      tally->most_workers > 1 ? dop_min(tally->most_workers, dop_parallel_threads(queue)) : 1;
  const int64_t width = dop_tile_width(walk, threads);
  _Atomic int64_t next_tile = 0;
  const tally_workers workers = {
      .tally = tally,
      .entries = entries,
      .loop = dop_loops_for(queue)->tally[dop_fold_number(&walk->access.reduction)],
      .scratch = scratch,
      .width = width,
      .tiles = dop_tile_count(walk, width),
      .tiles_at_once = dop_ceil_div(walk->grain, walk->steps * width),
      .next_tile = &next_tile};
  dop_queue_note_kernel(queue, DOP_CPU_KERNEL_tally);
  dop_run_tasks(queue, dop_min(threads, workers.tiles), tally_tiles, &workers);
}
