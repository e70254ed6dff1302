#include "loops/cpu/route.h"

#include "loops/cpu/index/group.h"
#include "loops/cpu/indexed/unordered.h"

static dop_cpu_route route_of(dop_cpu_route_kind kind, int64_t workers, size_t scratch_bytes) {
  return (dop_cpu_route){
      .kind = kind,
      .workers = workers,
      .scratch_bytes = scratch_bytes,
      .workspace_bytes = scratch_bytes > DOP_CPU_STACK_BYTES ? scratch_bytes : 0};
}

static bool fits(dop_cpu_route route, dop_cpu_limits limits) {
  return route.workspace_bytes <= limits.workspace_bytes;
}

static int64_t entries_of(const dop_cpu_work *work) {
  return work->indexing->lanes.count * work->indexing->walk.count;
}

static int64_t workers_for(int64_t useful, dop_cpu_limits limits) {
  return dop_max(dop_min(dop_min(useful, limits.threads), DOP_CPU_MAX_WORKERS), 1);
}

/* ---- Each route, at the size that suits the limits ---- */

/* In place, a bad index must leave the table as it was. Saving a small one beats a second read of
 * a large index. */
static dop_cpu_route direct(const dop_cpu_work *work, dop_cpu_limits limits) {
  const int64_t index_bytes = dop_min(work->indices, INT64_MAX / 8) * work->indexing->rule.width;
  const dop_cpu_route saving = route_of(DOP_CPU_DIRECT, 1, work->dense_bytes);
  const bool saves = work->keeps_table && limits.in_place && fits(saving, limits) &&
                     index_bytes >= DOP_CPU_BACKUP_INDEX_BYTES &&
                     index_bytes / DOP_CPU_BACKUP_RATIO >= work->dense_bytes;
  return saves ? saving : route_of(DOP_CPU_DIRECT, 1, 0);
}

/* GROUP, BUCKETS or SORTED. */
static dop_cpu_route grouped(dop_cpu_route_kind kind, const dop_cpu_work *work,
                             dop_cpu_limits limits) {
  const dop_bucketing bucketing = dop_bucketing_of(work->indexing);
  for (int64_t chunks = workers_for(entries_of(work) / DOP_CPU_GROUP_GRAIN, limits);; chunks--) {
    const dop_cpu_route route =
        route_of(kind, chunks, dop_grouping_bytes(&bucketing, chunks, kind != DOP_CPU_BUCKETS));
    if (chunks == 1 || fits(route, limits)) return route;
  }
}

static dop_cpu_route unordered(const dop_cpu_work *work, int64_t tables, dop_cpu_limits limits) {
  for (int64_t workers = workers_for(tables, limits);; workers--) {
    const dop_cpu_route route =
        route_of(DOP_CPU_UNORDERED, workers, workers * dop_own_table_bytes(work->dense_bytes));
    if (workers == 1 || fits(route, limits)) return route;
  }
}

/* How many cells are in proportion to the index, counting their share of a list of slots. */
static int64_t affordable_cells(const dop_cpu_work *work) {
  const dop_pass *pass = work->pass;
  const int64_t slots = work->indexing->slots.count;
  const int64_t entries = dop_min(entries_of(work), INT64_MAX / 1024);
  const int64_t listed_bytes =
      dop_is_sparse_tally(pass) ? dop_ceil_div(pass->steps * (int64_t)sizeof(int64_t), slots) : 0;
  return (DOP_CPU_STAGED_ENTRY_BYTES * entries +
          dop_min(DOP_CPU_SPARE_ENTRY_BYTES * entries, DOP_CPU_SPARE_BYTES)) /
         (dop_cell_bytes_of(pass) + listed_bytes);
}

static bool can_stage(const dop_cpu_work *work) {
  return !work->pass->listed && work->pass->steps <= UINT32_MAX && work->indexing->slots.count > 0;
}

static bool is_staging_affordable(const dop_cpu_work *work) {
  return can_stage(work) && work->indexing->slots.count <= affordable_cells(work);
}

/* To fit, it gives up workers. A tally, which has no DIRECT to fall back on, then gives up lanes
 * and at last its list. */
static dop_cpu_route staged(const dop_cpu_work *work, dop_cpu_limits limits) {
  const dop_pass *pass = work->pass;
  const bool tally = pass->kind == DOP_PASS_TALLY;
  const int64_t slots = work->indexing->slots.count;
  const int64_t lanes = dop_max(affordable_cells(work) / slots, 1);
  const int64_t cached = dop_max(DOP_CPU_CACHE_BYTES / dop_cell_bytes_of(pass) / slots,
                                 DOP_CPU_LINE_BYTES / pass->access.run_bytes);
  int64_t tile = dop_min(tally ? dop_min(pass->across, cached) : pass->tile, lanes);
  const int64_t useful = dop_min(dop_grains_of(work), pass->lanes * pass->across);
  int64_t workers = workers_for(dop_min(useful, lanes / tile), limits);
  for (bool sparse = dop_is_sparse_tally(pass);;) {
    const dop_staging staging = dop_staging_of(pass, tile, sparse);
    size_t bytes = 0;
    dop_workspace_add(&bytes, workers, staging.worker_bytes);
    dop_cpu_route route = route_of(DOP_CPU_STAGED, workers, bytes);
    route.staging = staging;
    if (fits(route, limits)) return route;
    if (workers > 1) {
      workers--;
    } else if (tally && tile > 1) {
      tile /= 2;
    } else if (sparse) {
      sparse = false;
    } else {
      return route;
    }
  }
}

/* ---- Which of them ---- */

/* For reductions whose running total the table's element cannot hold. */
static dop_cpu_route choose_for_wide_totals(const dop_cpu_work *work, dop_cpu_limits limits) {
  const bool short_runs =
      work->pass->contiguous_bytes < DOP_CPU_TALLY_ROW * dop_width(work->indexing->dtype);
  if (short_runs && is_staging_affordable(work)) {
    const dop_cpu_route tally = staged(work, limits);
    if (fits(tally, limits)) return tally;
  }
  const dop_cpu_route sorted = grouped(DOP_CPU_SORTED, work, limits);
  if (fits(sorted, limits) || !can_stage(work)) return sorted;
  const dop_cpu_route tally = staged(work, limits);
  return tally.workspace_bytes < sorted.workspace_bytes ? tally : sorted;
}

static bool sorting_pays(const dop_pass *pass) {
  const int64_t run = pass->access.run_bytes;
  return pass->kind == DOP_PASS_FOLD && run >= DOP_CPU_SORTED_ROW_BYTES &&
         pass->lane_span > DOP_CPU_FAR_BYTES && pass->steps > DOP_CPU_FAR_BYTES / run;
}

static bool packing_pays(const dop_pass *pass) {
  return pass->element_loop && pass->tile < pass->across &&
         DOP_CPU_PACKED_SLOTS * pass->steps >= pass->lookup.extent &&
         dop_columns_of(&pass->dims)->stride[DOP_TABLE] == pass->access.run_bytes;
}

/* How many tables of their own the threads could use; 0 if the order matters. */
static int64_t useful_tables(const dop_cpu_work *work) {
  const dop_pass *pass = work->pass;
  const dop_reduction *reduction = &pass->access.reduction;
  if (pass->kind != DOP_PASS_FOLD || work->dense_bytes == 0 || pass->listed || reduction->ordered ||
      reduction->to_bool || !reduction->include_self) {
    return 0;
  }
  const int64_t worth_a_table = dop_ceil_div(work->dense_bytes, DOP_CPU_PARTIAL_BYTES);
  return dop_min(work->indices / dop_max(pass->grain, worth_a_table), DOP_CPU_MAX_WORKERS);
}

/* For a write with too few lanes to share among the threads. DIRECT if nothing does better. */
static dop_cpu_route choose_for_few_lanes(const dop_cpu_work *work, dop_cpu_limits limits) {
  const dop_pass *pass = work->pass;
  const dop_cpu_route plain = direct(work, limits);
  const int64_t run = pass->access.run_bytes;
  const int64_t lanes = dop_tile_count(pass, dop_tile_width(pass, pass->tile, DOP_CPU_MAX_WORKERS));
  if (lanes > DOP_CPU_MAX_WORKERS / DOP_CPU_PARTITION_THREADS) return plain;
  const int64_t threads_each = limits.threads / lanes;
  const bool few_enough = pass->dims.count <= DOP_CPU_PARTITION_MOST_ENTRIES;
  const bool is_whole_row = run == work->indexing->row.count * dop_width(work->indexing->dtype);

  if (!pass->element_loop) {
    /* Each owner of some rows would scan the whole index, which many threads group in less time.
     * Short rows need no more order than that of buckets. */
    const bool groups = pass->kind == DOP_PASS_FOLD && pass->steps >= DOP_CPU_PARTITION_ENTRIES &&
                        few_enough && threads_each >= DOP_CPU_PARTITION_THREADS;
    if (!groups) return plain;
    const bool deals = is_whole_row && run < DOP_CPU_SPREAD_ROW_BYTES;
    return grouped(deals ? DOP_CPU_BUCKETS : DOP_CPU_SORTED, work, limits);
  }
  const int64_t tables = useful_tables(work);
  if (tables >= 2 * lanes) {
    const dop_cpu_route merged = unordered(work, tables, limits);
    /* Merging the tables would take the payload of a NaN that no entry names. */
    return merged.workers >= 2 * lanes && !limits.table_has_nan ? merged : plain;
  }
  /* A row travels with its key. One thread is hard to beat on a lane that stays in its cache. */
  const bool travels = is_whole_row && run <= (int64_t)sizeof(((dop_record *)NULL)->payload);
  const int64_t factor = pass->lane_span < DOP_CPU_NEAREST_CACHE_BYTES ? 4
                         : pass->lane_span <= DOP_CPU_FAR_BYTES        ? 2
                                                                       : 1;
  const bool deals = travels && few_enough && threads_each >= DOP_CPU_PARTITION_THREADS * factor;
  return deals ? grouped(DOP_CPU_BUCKETS, work, limits) : plain;
}

dop_cpu_route dop_choose_cpu_route(const dop_cpu_work *work, dop_cpu_limits limits) {
  const dop_pass *pass = work->pass;
  if (work->groups) return grouped(DOP_CPU_GROUP, work, limits);
  if (!pass) return route_of(DOP_CPU_CHECK, 1, 0);
  if (pass->kind == DOP_PASS_TALLY) return choose_for_wide_totals(work, limits);

  if (limits.index_ascends) return direct(work, limits);

  /* The routes that group entries know only terms of the table's width. */
  const bool may_group = !dop_widens(pass);
  dop_cpu_route route;
  if (may_group && sorting_pays(pass)) {
    route = grouped(DOP_CPU_SORTED, work, limits);
  } else if (packing_pays(pass) && is_staging_affordable(work)) {
    route = staged(work, limits);
  } else if (may_group && pass->kind != DOP_PASS_READ &&
             pass->dims.count >= DOP_CPU_PARTITION_ENTRIES) {
    route = choose_for_few_lanes(work, limits);
  } else {
    route = direct(work, limits);
  }
  return fits(route, limits) ? route : direct(work, limits);
}

int64_t dop_grains_of(const dop_cpu_work *work) {
  if (work->groups) return entries_of(work) / DOP_CPU_GROUP_GRAIN;
  return work->pass ? work->pass->dims.count / work->pass->grain : 0;
}

const char *dop_cpu_route_name(dop_cpu_route_kind kind) {
  static const char *const names[] = {
      [DOP_CPU_CHECK] = "check",        [DOP_CPU_GROUP] = "group",     [DOP_CPU_DIRECT] = "direct",
      [DOP_CPU_STAGED] = "staged",      [DOP_CPU_BUCKETS] = "buckets", [DOP_CPU_SORTED] = "sorted",
      [DOP_CPU_UNORDERED] = "unordered"};
  return names[kind];
}

/* ---- Copies ---- */

/* For so few elements, walking their dimensions would take longer than copying them. */
static bool listing_pays(const dop_copying *copying, const dop_copy_layout *layout) {
  return copying->piece_count == 1 && layout->rank > 1 && layout->runs <= DOP_CPU_LISTED_RUNS &&
         dop_size_class(layout->run_bytes) != DOP_ROW_SIZE;
}

/* Whether the lines of `woven` are so short, and so packed, that shuffles serve. */
static bool can_weave(const dop_matrix_side *planes, const dop_matrix_side *woven, int64_t width) {
  return !woven->are_pieces && woven->stride == planes->lines * width &&
         (planes->lines <= DOP_CPU_WEAVE_WAYS || woven->stride < 16);
}

dop_cpu_copy_route dop_choose_cpu_copy_route(const dop_copying *copying,
                                             const dop_copy_layout *layout, int32_t pieces) {
  dop_cpu_copy_route route; /* too large to clear for each piece */
  const dop_matrix *matrix = &route.matrix;
  route.kind = listing_pays(copying, layout) ? DOP_CPU_LISTED : DOP_CPU_RUNS;
  if (route.kind == DOP_CPU_LISTED || !dop_find_matrix(&route.matrix, copying, layout, pieces) ||
      matrix->from.lines * matrix->to.lines < DOP_CPU_TRANSPOSE_ELEMENTS) {
    return route;
  }
  route.turning = can_weave(&matrix->to, &matrix->from, matrix->width)   ? DOP_TO_PLANES
                  : can_weave(&matrix->from, &matrix->to, matrix->width) ? DOP_FROM_PLANES
                                                                         : DOP_IN_SQUARES;
  if (route.turning != DOP_IN_SQUARES ||
      dop_min(matrix->from.lines, matrix->to.lines) >= dop_square_lines(matrix->width)) {
    route.kind = DOP_CPU_TRANSPOSE;
  }
  return route;
}
