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
  dop_pass *pass;
  dop_pass *reset; /* without include_self: first fills what is named with the identity */
  dop_sorted *sorted;
  dop_staging staging;
  dop_unordered unordered;
  dop_copier copier;
  dop_index_check check;
  dop_scatter_args args;
} scatter_state;

static dop_pattern identity_pattern(const dop_reduction *reduction) {
  uint64_t word = reduction->identity ^ reduction->dest_mask;
  for (int32_t bits = 8 * dop_width(reduction->type); bits < 64; bits *= 2) word |= word << bits;
  return (dop_pattern){{word, word}};
}

static dop_status new_pass(dop_pass **made, dop_node *node, const dop_scatter_args *args,
                           dop_pass_kind kind, dop_error *error) {
  dop_pass *pass = *made = dop_node_allocate(node, sizeof *pass, error);
  if (!pass) return DOP_ERROR_MEMORY;
  dop_pass_prepare(pass, &args->indexing, kind, &args->reduction);
  pass->access.fill =
      args->write == DOP_WRITE_REDUCE ? identity_pattern(&args->reduction) : args->value;
  return DOP_OK;
}

static bool try_staging(scatter_state *state, dop_node *node) {
  dop_staging_prepare(&state->staging, state->pass, &state->args.indexing);
  dop_reserve_scratch(node, state->staging.scratch_bytes);
  if (state->staging.pass) state->route = STAGED;
  return state->route == STAGED;
}

static dop_status prepare_grouped(scatter_state *state, dop_node *node, dop_error *error) {
  state->sorted = dop_node_allocate(node, sizeof *state->sorted, error);
  if (!state->sorted) return DOP_ERROR_MEMORY;
  dop_sorted_prepare(state->sorted, &state->args.indexing);
  dop_reserve_scratch(node, state->sorted->grouping.scratch_bytes);
  return DOP_OK;
}

/* For reductions whose running total the table's element cannot hold. */
static dop_status prepare_totals(scatter_state *state, dop_node *node, dop_error *error) {
  const int64_t width = dop_width(state->args.indexing.dtype);
  dop_dims row = state->args.indexing.row;
  if (dop_dims_take_run(&row, DOP_TABLE, DOP_VALUES, width) < DOP_CPU_TALLY_ROW * width) {
    DOP_TRY(new_pass(&state->pass, node, &state->args, DOP_PASS_TALLY, error));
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
  const dop_pass *pass = state->pass;
  if (pass->kind != DOP_PASS_FOLD || pass->steps < DOP_CPU_PARTITION_ENTRIES ||
      pass->dims.count > DOP_CPU_PARTITION_MOST_ENTRIES) {
    return DOP_OK;
  }
  state->spread_route = GROUPS;
  /* Owners do best on rows that are short, though not too short for them. */
  const int64_t run = pass->access.run_bytes;
  const bool owners_suit = run >= DOP_CPU_OWNED_ROW_BYTES && run < DOP_CPU_SPREAD_ROW_BYTES;
  state->spread_threads = lanes * DOP_CPU_PARTITION_THREADS * (owners_suit ? 2 : 1);
  return prepare_grouped(state, node, error);
}

/* For too few lanes to share among threads. */
static dop_status try_spreading(scatter_state *state, dop_node *node, dop_error *error) {
  const dop_pass *pass = state->pass;
  const int64_t lanes = dop_tile_count(pass, dop_tile_width(pass, pass->tile, DOP_CPU_MAX_WORKERS));
  if (pass->dims.count < DOP_CPU_PARTITION_ENTRIES ||
      lanes > DOP_CPU_MAX_WORKERS / DOP_CPU_PARTITION_THREADS) {
    return DOP_OK;
  }
  if (!pass->element_loop) return try_spreading_rows(state, lanes, node, error);
  dop_unordered *unordered = &state->unordered;
  if (pass->kind == DOP_PASS_FOLD && dense_bytes(state) > 0) {
    dop_unordered_prepare(unordered, pass, dense_bytes(state), state->check.dims.count);
  }
  if (unordered->most_workers >= 2 * lanes) {
    state->spread_route = PARTIALS;
    state->spread_threads = 2 * lanes;
    node->workspace_bytes =
        dop_max(unordered->most_workers * unordered->worker_bytes, state->backup_bytes);
    return DOP_OK;
  }
  const int64_t row_bytes = state->args.indexing.row.count * dop_width(state->args.indexing.dtype);
  if (pass->access.run_bytes != row_bytes || row_bytes > 8 ||
      pass->dims.count > DOP_CPU_PARTITION_MOST_ENTRIES) {
    return DOP_OK;
  }
  state->spread_route = BUCKETS;
  /* One thread is hard to beat on a lane that stays in its cache. */
  state->spread_threads =
      lanes * DOP_CPU_PARTITION_THREADS * (pass->lane_span < DOP_CPU_CACHE_BYTES ? 2 : 1);
  return prepare_grouped(state, node, error);
}

static bool grouping_pays(const dop_pass *pass) {
  const int64_t run = pass->access.run_bytes;
  return pass->kind == DOP_PASS_FOLD && run >= DOP_CPU_SORTED_ROW_BYTES &&
         pass->lane_span > DOP_CPU_FAR_BYTES && pass->steps > DOP_CPU_FAR_BYTES / run;
}

static dop_status prepare_pass(scatter_state *state, dop_node *node, dop_error *error) {
  static const dop_pass_kind kinds[] = {[DOP_WRITE_FILL] = DOP_PASS_FILL,
                                        [DOP_WRITE_ASSIGN] = DOP_PASS_WRITE,
                                        [DOP_WRITE_REDUCE] = DOP_PASS_FOLD};
  const dop_scatter_args *args = &state->args;
  DOP_TRY(new_pass(&state->pass, node, args, kinds[args->write], error));
  if (args->write == DOP_WRITE_REDUCE && !args->reduction.include_self) {
    DOP_TRY(new_pass(&state->reset, node, args, DOP_PASS_FILL, error));
  }
  if (grouping_pays(state->pass)) {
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
  return prepare_pass(state, node, error);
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
    return dop_run_staged(&state->staging, queue, scratch, entries.table, entries.index, values);
  }
  if (route == GROUPS) {
    return dop_run_sorted(state->sorted, queue, scratch, &entries, &state->args.reduction);
  }
  if (route == PARTIALS) return dop_run_unordered(&state->unordered, queue, scratch, &entries);
  entries.access = &state->pass->access;
  return dop_run_buckets(state->sorted, queue, scratch, &entries,
                         state->reset ? state->reset->offset_loop : NULL, state->pass->offset_loop);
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
      dop_threads_for(queue, state->pass->dims.count / state->pass->grain) >=
          state->spread_threads &&
      (state->spread_route != PARTIALS || dop_unordered_suit(&state->unordered, table));
  const scatter_route route = spread ? state->spread_route : state->route;
  if (route == CHECK_ONLY) return dop_indices_are_good(&state->check, queue, index);
  /* These meet any bad index before they write. */
  if (spread || route == GROUPS) return write_with_scratch(state, route, launch, values);

  const bool backed_up = in_place && state->backup_bytes > 0;
  if (backed_up) {
    dop_queue_note_path(queue, DOP_CPU_PATH_backup);
    dop_copy_bytes(queue, launch->workspace, table, state->backup_bytes);
  } else if (in_place && !state->args.relaxed &&
             !dop_indices_are_good(&state->check, queue, index)) {
    return false;
  }
  const bool good = (!state->reset || dop_run_direct(state->reset, queue, table, index, NULL)) &&
                    (route == WALK ? dop_run_direct(state->pass, queue, table, index, values)
                                   : write_with_scratch(state, route, launch, values));
  if (!good && backed_up) dop_copy_bytes(queue, table, launch->workspace, state->backup_bytes);
  return good;
}

dop_status dop_cpu_scatter(const dop_launch *launch, dop_error *error) {
  const scatter_state *state = launch->node->state;
  if (scatter(state, launch)) return DOP_OK;
  return dop_report_bad_index(&state->args.indexing, launch, DOP_INDEX_INPUT, error);
}
