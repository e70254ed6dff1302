#include "loops/cpu/indexed/staged.h"

#include <stdatomic.h>

#include "loops/copying.h"
#include "loops/cpu/reduce/fold.h"

dop_staging dop_staging_of(const dop_pass *pass, int64_t tile, bool sparse) {
  dop_staging staging = {pass, dop_cell_bytes_of(pass), tile, sparse, 0, 0};
  dop_workspace_add(&staging.worker_bytes, pass->lookup.extent, tile * staging.cell_bytes);
  staging.list_at =
      dop_workspace_add(&staging.worker_bytes, sparse ? pass->steps : 0, tile * sizeof(int64_t));
  return staging;
}

typedef enum tile_stage { OPEN, CLOSE } tile_stage;

/* One tile's cells, which lie slot by slot. */
typedef struct tile_cells {
  const dop_staging *staging;
  const dop_cpu_loops *loops;
  const dop_entries *entries;
  char *cells;
  int64_t width;
  int64_t **listed; /* if it is sparse, the next of its entries' slots */
  tile_stage stage;
} tile_cells;

/* Either may be done any number of times to one cell. */
DOP_INLINE void open_or_close(char *cell, char *dest, const dop_reduction *reduction,
                              tile_stage stage, bool mean, dop_dtype type) {
  const int32_t width = dop_cell_bytes(mean) / 2;
  if (stage == OPEN) {
    const uint64_t start =
        reduction->include_self ? dop_load_bits(dest, dop_width(type)) : reduction->identity;
    dop_store_bits(cell, mean ? dop_widen_to_f64(start, type) : dop_widen(start, type), width);
    dop_store_bits(cell + width, 0, width);
    return;
  }
  const int64_t terms = (int64_t)dop_load_bits(cell + width, width);
  uint64_t total = dop_load_bits(cell, width);
  if (mean) total = dop_mean_of(total, dop_max(terms + reduction->include_self, 1), type);
  /* An element with no terms keeps its bits. Which do is hard to guess, so this does not branch. */
  char *const targets[2] = {cell, dest};
  dop_store_total(targets[terms > 0], total, type);
}

/* False on a bad index. */
DOP_INLINE bool sweep_cells(const tile_cells *tile, const dop_block *block, tile_stage stage,
                            bool mean, dop_dtype type) {
  const dop_pass *pass = tile->staging->pass;
  const dop_reduction reduction = pass->access.reduction;
  const dop_lookup lookup = pass->lookup;
  const int64_t width = tile->width;
  const int64_t lane_step = block->column_step[DOP_TABLE];
  char *table = tile->entries->table + block->at[DOP_TABLE];
  char *cells = tile->cells;
  if (!tile->listed) {
    const int64_t rows = width > 1 ? lookup.extent : 1;
    const int64_t columns = width > 1 ? width : lookup.extent;
    const int64_t step = width > 1 ? lane_step : lookup.slot_stride;
    for (int64_t r = 0; r < rows; r++) {
      for (int64_t c = 0; c < columns; c++, cells += dop_cell_bytes(mean)) {
        open_or_close(cells, table + r * lookup.slot_stride + c * step, &reduction, stage, mean,
                      type);
      }
    }
    return true;
  }
  int64_t *listed = *tile->listed;
  *tile->listed += block->strips * block->columns;
  for (int64_t r = 0; r < block->strips; r++) {
    const char *index =
        tile->entries->index + block->at[DOP_INDEX] + r * block->strip_step[DOP_INDEX];
    for (int64_t c = 0; c < block->columns; c++, listed++) {
      if (stage == OPEN) {
        const int64_t value =
            dop_load_index(index + c * block->column_step[DOP_INDEX], lookup.width);
        *listed = dop_resolve_index(value, lookup.extent, lookup.mode);
      }
      const int64_t slot = *listed;
      if (slot == DOP_SLOT_BAD) return false;
      if (slot == DOP_SLOT_SKIPPED) continue;
      open_or_close(cells + (slot * width + (width > 1 ? c : 0)) * dop_cell_bytes(mean),
                    table + slot * lookup.slot_stride + c * lane_step, &reduction, stage, mean,
                    type);
    }
  }
  return true;
}

DOP_INLINE bool sweep_for_stage(const tile_cells *tile, const dop_block *block, dop_dtype type) {
  if (!dop_is_half(type) || tile->staging->pass->access.reduction.mean) {
    return tile->stage == OPEN ? sweep_cells(tile, block, OPEN, true, type)
                               : sweep_cells(tile, block, CLOSE, true, type);
  }
  return tile->stage == OPEN ? sweep_cells(tile, block, OPEN, false, type)
                             : sweep_cells(tile, block, CLOSE, false, type);
}

static void pack_or_unpack(const tile_cells *tile, const dop_block *block) {
  const dop_lookup *lookup = &tile->staging->pass->lookup;
  const int64_t bytes = tile->width * tile->staging->cell_bytes;
  char *table = tile->entries->table + block->at[DOP_TABLE];
  const bool opening = tile->stage == OPEN;
  const dop_move move = {opening ? tile->cells : table, opening ? table : tile->cells, bytes,
                         DOP_STREAM_NOTHING};
  int64_t step[DOP_DIM_STRIDES] = {0};
  step[opening ? DOP_FROM : DOP_TO] = lookup->slot_stride;
  step[opening ? DOP_TO : DOP_FROM] = bytes;
  const dop_block slots = {{0}, 1, lookup->extent, step, step};
  tile->loops->copy[DOP_ROW_SIZE](&move, &slots);
}

static bool open_or_close_tile(const void *data, const dop_block *block) {
  const tile_cells *tile = data;
  const dop_pass *pass = tile->staging->pass;
  bool good = true;
  if (pass->kind == DOP_PASS_TALLY) {
    DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, pass->access.reduction.type, T, __builtin_unreachable(),
                          good = sweep_for_stage(tile, block, T_dtype));
  } else {
    pack_or_unpack(tile, block);
  }
  return good && tile->listed; /* a sweep of every slot needs only the tile's first block */
}

static bool take_into_cells(const void *data, const dop_block *block) {
  const tile_cells *tile = data;
  const dop_pass *pass = tile->staging->pass;
  const int64_t cell_bytes = tile->staging->cell_bytes;
  dop_lookup lookup = pass->lookup;
  lookup.slot_stride = tile->width * cell_bytes;
  int64_t column_step[DOP_DIM_STRIDES] = {[DOP_TABLE] = tile->width > 1 ? cell_bytes : 0,
                                          [DOP_INDEX] = block->column_step[DOP_INDEX],
                                          [DOP_VALUES] = block->column_step[DOP_VALUES]};
  int64_t strip_step[DOP_DIM_STRIDES] = {
      [DOP_INDEX] = block->strip_step[DOP_INDEX], [DOP_VALUES] = block->strip_step[DOP_VALUES]};
  dop_block moved = {{[DOP_INDEX] = block->at[DOP_INDEX], [DOP_VALUES] = block->at[DOP_VALUES]},
                     block->strips,
                     block->columns,
                     strip_step,
                     column_step};
  dop_entries entries = {&lookup, tile->entries->access, tile->cells, tile->entries->index,
                         tile->entries->values};
  if (!tile->listed) return pass->element_loop(&entries, &moved);
  lookup.mode = DOP_INDEX_SKIP;
  entries.index = (const char *)*tile->listed;
  *tile->listed += block->strips * block->columns;
  moved.at[DOP_INDEX] = 0;
  column_step[DOP_INDEX] = sizeof(int64_t);
  strip_step[DOP_INDEX] = block->columns * column_step[DOP_INDEX];
  return pass->offset_loop(&entries, &moved);
}

static bool take_stage(tile_cells cells, dop_lane_tile tile, tile_stage stage,
                       dop_block_loop *loop) {
  int64_t *next_listed = (int64_t *)(cells.cells + cells.staging->list_at);
  cells.listed = cells.staging->sparse ? &next_listed : NULL;
  cells.width = tile.count;
  cells.stage = stage;
  return dop_visit_lane_tile(cells.staging->pass, tile, loop, &cells);
}

static bool take_tile(const tile_cells *cells, dop_lane_tile tile) {
  if (!take_stage(*cells, tile, OPEN, open_or_close_tile) && cells->staging->sparse) return false;
  if (!take_stage(*cells, tile, OPEN, take_into_cells)) return false;
  if (cells->staging->pass->kind != DOP_PASS_READ)
    take_stage(*cells, tile, CLOSE, open_or_close_tile);
  return true;
}

typedef struct tile_workers {
  tile_cells cells; /* of the first worker */
  int64_t width;
  int64_t tiles;
  int64_t tiles_at_once;
  _Atomic int64_t *next_tile;
} tile_workers;

static bool take_tiles(const void *data, int64_t worker) {
  const tile_workers *workers = data;
  tile_cells cells = workers->cells;
  cells.cells += worker * cells.staging->worker_bytes;
  int64_t first = 0;
  while ((first = atomic_fetch_add(workers->next_tile, workers->tiles_at_once)) < workers->tiles) {
    for (int64_t t = first; t < dop_min(first + workers->tiles_at_once, workers->tiles); t++) {
      if (!take_tile(&cells, dop_tile_at(cells.staging->pass, workers->width, t))) return false;
    }
  }
  return true;
}

bool dop_run_staged(const dop_staging *staging, int64_t threads, dop_queue *queue, char *scratch,
                    const dop_entries *operands) {
  const dop_pass *pass = staging->pass;
  const bool tally = pass->kind == DOP_PASS_TALLY;
  const int64_t width = dop_tile_width(pass, staging->tile, threads);
  dop_access access = pass->access;
  access.sweep = 0;
  access.ahead = staging->worker_bytes >= DOP_CPU_FAR_BYTES ? DOP_CPU_AHEAD_ROWS : 0;
  const dop_entries entries = {
      &pass->lookup, &access, operands->table, operands->index,
      pass->kind == DOP_PASS_FILL ? (char *)&access.fill : operands->values};
  _Atomic int64_t next_tile = 0;
  const tile_workers workers = {.cells = {.staging = staging,
                                          .loops = dop_loops_for(queue),
                                          .entries = &entries,
                                          .cells = scratch},
                                .width = width,
                                .tiles = dop_tile_count(pass, width),
                                .tiles_at_once = dop_ceil_div(pass->grain, pass->steps * width),
                                .next_tile = &next_tile};
  dop_queue_note_path(queue, tally ? DOP_CPU_PATH_tally : DOP_CPU_PATH_packed_tiles);
  return dop_run_tasks(queue, dop_min(threads, workers.tiles), take_tiles, &workers);
}
