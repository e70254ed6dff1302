#include "helpers/scatter.h"

#include "loops/cpu/common/scratch.h"
#include "loops/cpu/copy/runs.h"
#include "loops/cpu/index/check.h"
#include "loops/cpu/indexed/buckets.h"
#include "loops/cpu/indexed/direct.h"
#include "loops/cpu/indexed/sorted.h"
#include "loops/cpu/indexed/staged.h"
#include "loops/cpu/indexed/unordered.h"

typedef enum scatter_route {
  CHECK_ONLY, /* nothing can be written */
  WALK,       /* straight into the table, lane by lane */
  STAGED,     /* through a stand-in for the table */
  BUCKETS,    /* dealt into ranges of the table, then walked */
  PARTIALS,   /* into a table for each thread */
  GROUPS      /* sorted by destination */
} scatter_route;

typedef struct scatter_state {
  scatter_route route;
  scatter_route spread_route; /* is taken instead, when there are too few lanes to share, */
  int64_t spread_threads;     /* from this many threads on; 0 for never */
  int64_t backup_bytes;       /* of the table, if a WALK saves that rather than check the index */
  dop_lane_walk *walk;
  dop_lane_walk *reset; /* without include_self: first fills what is named with the identity */
  dop_grouped *grouped;
  dop_staging staging;
  dop_partials partials;
  dop_copier copier;
  dop_index_check check;
  dop_scatter_args args;
} scatter_state;

static dop_pattern identity_pattern(const dop_reduction *reduction) {
  uint64_t word = reduction->identity ^ reduction->dest_mask;
  for (int32_t bits = 8 * dop_width(reduction->type); bits < 64; bits *= 2) word |= word << bits;
  return (dop_pattern){{word, word}};
}

static dop_status new_walk(dop_lane_walk **made, dop_node *node, const dop_scatter_args *args,
                           dop_walk_kind kind, dop_error *error) {
  dop_lane_walk *walk = *made = dop_node_allocate(node, sizeof *walk, error);
  if (!walk) return DOP_ERROR_MEMORY;
  dop_lane_walk_prepare(walk, &args->indexing, kind, &args->reduction);
  walk->access.fill =
      args->write == DOP_WRITE_REDUCE ? identity_pattern(&args->reduction) : args->value;
  return DOP_OK;
}

static bool try_staging(scatter_state *state, dop_node *node) {
  dop_staging_prepare(&state->staging, state->walk, &state->args.indexing);
  dop_reserve_scratch(node, state->staging.scratch_bytes);
  if (state->staging.walk) state->route = STAGED;
  return state->route == STAGED;
}

static dop_status prepare_grouped(scatter_state *state, dop_node *node, dop_error *error) {
  state->grouped = dop_node_allocate(node, sizeof *state->grouped, error);
  if (!state->grouped) return DOP_ERROR_MEMORY;
  dop_grouped_prepare(state->grouped, &state->args.indexing);
  dop_reserve_scratch(node, state->grouped->grouping.scratch_bytes);
  return DOP_OK;
}

/* For reductions whose running total the table's element cannot hold. */
static dop_status prepare_totals(scatter_state *state, dop_node *node, dop_error *error) {
  const int64_t width = dop_width(state->args.indexing.dtype);
  dop_dims row = state->args.indexing.row;
  if (dop_dims_take_run(&row, DOP_TABLE, DOP_VALUES, width) < DOP_CPU_TALLY_ROW * width) {
    DOP_TRY(new_walk(&state->walk, node, &state->args, DOP_WALK_TALLY, error));
    if (try_staging(state, node)) return DOP_OK;
  }
  state->route = GROUPS;
  return prepare_grouped(state, node, error);
}

/* The table's bytes if they are contiguous from its address on, else 0. */
static int64_t dense_bytes(const scatter_state *state) {
  const dop_copying *dest = &state->args.dest;
  return dest->pieces[0].layout->runs == 1 ? dest->bytes : 0;
}

static void try_backup(scatter_state *state, dop_node *node) {
  const int64_t indices = dop_min(state->check.dims.count, INT64_MAX / 8);
  const int64_t index_bytes = indices * state->args.indexing.rule.width;
  if (state->check.needed && !state->args.relaxed && index_bytes >= DOP_CPU_BACKUP_INDEX_BYTES &&
      index_bytes / DOP_CPU_BACKUP_RATIO >= dense_bytes(state)) {
    state->backup_bytes = dense_bytes(state);
    node->workspace_bytes = state->backup_bytes;
  }
}

/* Each owner of some rows would scan the whole index, which many threads sort in less time. */
static dop_status try_spreading_rows(scatter_state *state, int64_t lanes, dop_node *node,
                                     dop_error *error) {
  const dop_lane_walk *walk = state->walk;
  if (walk->kind != DOP_WALK_FOLD || walk->steps < DOP_CPU_PARTITION_ENTRIES ||
      walk->dims.count > DOP_CPU_PARTITION_MOST_ENTRIES) {
    return DOP_OK;
  }
  state->spread_route = GROUPS;
  /* Owners do best on rows that are short, though not too short for them. */
  const int64_t run = walk->access.run_bytes;
  const bool owners_suit = run >= DOP_CPU_OWNED_ROW_BYTES && run < DOP_CPU_SPREAD_ROW_BYTES;
  state->spread_threads = lanes * DOP_CPU_PARTITION_THREADS * (owners_suit ? 2 : 1);
  return prepare_grouped(state, node, error);
}

/* For too few lanes to share among threads. */
static dop_status try_spreading(scatter_state *state, dop_node *node, dop_error *error) {
  const dop_lane_walk *walk = state->walk;
  const int64_t lanes = dop_tile_count(walk, dop_tile_width(walk, walk->tile, DOP_CPU_MAX_WORKERS));
  if (walk->dims.count < DOP_CPU_PARTITION_ENTRIES ||
      lanes > DOP_CPU_MAX_WORKERS / DOP_CPU_PARTITION_THREADS) {
    return DOP_OK;
  }
  if (!walk->element_loop) return try_spreading_rows(state, lanes, node, error);
  dop_partials *partials = &state->partials;
  if (walk->kind == DOP_WALK_FOLD && dense_bytes(state) > 0) {
    dop_partials_prepare(partials, walk, dense_bytes(state), state->check.dims.count);
  }
  if (partials->most_workers >= 2 * lanes) {
    state->spread_route = PARTIALS;
    state->spread_threads = 2 * lanes;
    node->workspace_bytes =
        dop_max(partials->most_workers * partials->worker_bytes, state->backup_bytes);
    return DOP_OK;
  }
  const int64_t row_bytes = state->args.indexing.row.count * dop_width(state->args.indexing.dtype);
  if (walk->access.run_bytes != row_bytes || row_bytes > 8 ||
      walk->dims.count > DOP_CPU_PARTITION_MOST_ENTRIES) {
    return DOP_OK;
  }
  state->spread_route = BUCKETS;
  /* One thread is hard to beat on a lane that stays in its cache. */
  state->spread_threads =
      lanes * DOP_CPU_PARTITION_THREADS * (walk->lane_span < DOP_CPU_CACHE_BYTES ? 2 : 1);
  return prepare_grouped(state, node, error);
}

static bool grouping_pays(const dop_lane_walk *walk) {
  const int64_t run = walk->access.run_bytes;
  return walk->kind == DOP_WALK_FOLD && run >= DOP_CPU_GROUPED_ROW_BYTES &&
         walk->lane_span > DOP_CPU_FAR_BYTES && walk->steps > DOP_CPU_FAR_BYTES / run;
}

static dop_status prepare_walk(scatter_state *state, dop_node *node, dop_error *error) {
  static const dop_walk_kind kinds[] = {[DOP_WRITE_FILL] = DOP_WALK_FILL,
                                        [DOP_WRITE_ASSIGN] = DOP_WALK_WRITE,
                                        [DOP_WRITE_REDUCE] = DOP_WALK_FOLD};
  const dop_scatter_args *args = &state->args;
  DOP_TRY(new_walk(&state->walk, node, args, kinds[args->write], error));
  if (args->write == DOP_WRITE_REDUCE && !args->reduction.include_self) {
    DOP_TRY(new_walk(&state->reset, node, args, DOP_WALK_FILL, error));
  }
  if (grouping_pays(state->walk)) {
    state->route = GROUPS;
    return prepare_grouped(state, node, error);
  }
  if (try_staging(state, node)) return DOP_OK;
  state->route = WALK;
  try_backup(state, node);
  return try_spreading(state, node, error);
}

dop_status dop_cpu_scatter_prepare(dop_node *node, const dop_scatter_args *args, dop_error *error) {
  scatter_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  const dop_indexing *indexing = &state->args.indexing;
  const dop_reduction *reduction = &args->reduction;
  DOP_TRY(dop_copier_prepare(&state->copier, &state->args.dest, node, error));
  dop_index_check_prepare(&state->check, indexing);
  if (!indexing->lanes.count || !indexing->walk.count || !indexing->row.count ||
      !indexing->slots.count) {
    return DOP_OK;
  }
  const bool wide_total = dop_is_half(reduction->type) && reduction->fold != DOP_FOLD_MAX;
  if (args->write == DOP_WRITE_REDUCE && (wide_total || reduction->mean)) {
    return prepare_totals(state, node, error);
  }
  return prepare_walk(state, node, error);
}

static __attribute__((noinline)) bool write_with_scratch(const scatter_state *state,
                                                         scatter_route route,
                                                         const dop_launch *launch,
                                                         const void *values) {
  dop_queue *queue = launch->queue;
  dop_stack_scratch stack;
  char *scratch = dop_scratch_of(launch, &stack);
  dop_entries entries = {.table = launch->outputs[0],
                         .index = launch->inputs[DOP_INDEX_INPUT],
                         .values = (char *)values};
  if (route == STAGED) {
    return dop_walk_staged(&state->staging, queue, scratch, entries.table, entries.index, values);
  }
  if (route == GROUPS) {
    return dop_reduce_groups(state->grouped, queue, scratch, &entries, &state->args.reduction);
  }
  if (route == PARTIALS) return dop_reduce_partials(&state->partials, queue, scratch, &entries);
  entries.access = &state->walk->access;
  return dop_write_buckets(state->grouped, queue, scratch, &entries,
                           state->reset ? state->reset->offset_loop : NULL,
                           state->walk->offset_loop);
}

DOP_INLINE bool scatter(const scatter_state *state, const dop_launch *launch) {
  dop_queue *queue = launch->queue;
  char *table = launch->outputs[0];
  const char *index = launch->inputs[DOP_INDEX_INPUT];
  const void *values = state->args.write == DOP_WRITE_FILL ? &state->args.value : launch->inputs[2];
  const bool in_place = table == launch->inputs[0];
  if (!in_place) dop_copier_run(&state->copier, launch);
  const bool spread =
      state->spread_threads &&
      dop_threads_for(queue, state->walk->dims.count / state->walk->grain) >=
          state->spread_threads &&
      (state->spread_route != PARTIALS || dop_partials_suit(&state->partials, table));
  const scatter_route route = spread ? state->spread_route : state->route;
  if (route == CHECK_ONLY) return dop_indices_are_good(&state->check, queue, index);
  /* These meet any bad index before they write. */
  if (spread || route == GROUPS) return write_with_scratch(state, route, launch, values);

  const bool backed_up = in_place && state->backup_bytes > 0;
  if (backed_up) {
    dop_queue_note_kernel(queue, DOP_CPU_KERNEL_backup);
    dop_copy_bytes(queue, launch->workspace, table, state->backup_bytes);
  } else if (in_place && !state->args.relaxed &&
             !dop_indices_are_good(&state->check, queue, index)) {
    return false;
  }
  const bool good = (!state->reset || dop_walk(state->reset, queue, table, index, NULL)) &&
                    (route == WALK ? dop_walk(state->walk, queue, table, index, values)
                                   : write_with_scratch(state, route, launch, values));
  if (!good && backed_up) dop_copy_bytes(queue, table, launch->workspace, state->backup_bytes);
  return good;
}

dop_status dop_cpu_scatter(const dop_launch *launch, dop_error *error) {
  const scatter_state *state = launch->node->state;
  if (scatter(state, launch)) return DOP_OK;
  return dop_report_bad_index(&state->args.indexing, launch, DOP_INDEX_INPUT, error);
}
