#include "helpers/scatter.h"

#include "loops/cpu/copy.h"
#include "loops/cpu/grouped.h"
#include "loops/cpu/scratch.h"
#include "loops/cpu/tally.h"

typedef enum scatter_route {
  CHECK_ONLY, /* nothing can be written */
  WALK,       /* straight into the table, lane by lane */
  TALLY,      /* through a cell for each slot */
  BUCKETS,    /* dealt into ranges of the table, then walked */
  GROUPS      /* sorted by destination */
} scatter_route;

typedef struct scatter_state {
  scatter_route route;
  scatter_route spread_route; /* taken instead if the lanes leave threads idle, */
  int64_t spread_threads;     /* from this many on; 0 for never */
  int size_class;
  int fold_number;
  dop_lane_walk *walk;
  dop_lane_walk *reset; /* without include_self: first fills what is named with the identity */
  dop_tally *tally;
  dop_grouped *grouped;
  dop_copier copier;
  dop_index_check check;
  dop_scatter_args args;
} scatter_state;

static dop_pattern identity_pattern(const dop_reduction *reduction) {
  uint64_t word = reduction->identity ^ reduction->dest_mask;
  for (int32_t bits = 8 * dop_width(reduction->type); bits < 64; bits *= 2) word |= word << bits;
  return (dop_pattern){{word, word}};
}

static dop_lane_walk *new_walk(dop_node *node, const dop_scatter_args *args, dop_walk_kind kind,
                               dop_error *error) {
  dop_lane_walk *walk = dop_node_allocate(node, sizeof *walk, error);
  if (!walk) return NULL;
  dop_lane_walk_prepare(walk, &args->indexing, kind);
  walk->access.reduction = args->reduction;
  walk->access.fill =
      args->write == DOP_WRITE_REDUCE ? identity_pattern(&args->reduction) : args->value;
  return walk;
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
  const dop_indexing *indexing = &state->args.indexing;
  dop_dims row = indexing->row;
  if (dop_dims_take_run(&row, DOP_TABLE, DOP_VALUES, dop_width(indexing->dtype)) <
      DOP_CPU_TALLY_ROW * dop_width(indexing->dtype)) {
    state->tally = dop_node_allocate(node, sizeof *state->tally, error);
    if (!state->tally) return DOP_ERROR_MEMORY;
    if (dop_tally_prepare(state->tally, indexing, &state->args.reduction)) {
      state->route = TALLY;
      dop_reserve_scratch(node, state->tally->scratch_bytes);
      return DOP_OK;
    }
  }
  state->route = GROUPS;
  return prepare_grouped(state, node, error);
}

static dop_status prepare_walk(scatter_state *state, dop_node *node, dop_error *error) {
  const dop_scatter_args *args = &state->args;
  const bool filling = args->write == DOP_WRITE_FILL;
  const bool reducing = args->write == DOP_WRITE_REDUCE;
  state->route = WALK;
  state->walk = new_walk(node, args, filling ? DOP_WALK_FILL : DOP_WALK_WRITE, error);
  if (!state->walk) return DOP_ERROR_MEMORY;
  if (reducing && !args->reduction.include_self) {
    state->reset = new_walk(node, args, DOP_WALK_FILL, error);
    if (!state->reset) return DOP_ERROR_MEMORY;
  }
  const dop_lane_walk *walk = state->walk;
  const int64_t run = walk->access.run_bytes;
  state->size_class = dop_size_class(run);
  if (reducing && run > dop_width(args->indexing.dtype)) state->size_class = DOP_ROW_SIZE;

  const int64_t lanes = dop_tile_count(walk, dop_tile_width(walk, DOP_CPU_MAX_WORKERS));
  const bool one_run = run == args->indexing.row.count * dop_width(args->indexing.dtype);
  const bool carried = one_run && dop_size_class(run) < DOP_ELEMENT_SIZES - 1;
  if (lanes * walk->run_parts >= DOP_CPU_MAX_WORKERS / 2 || (filling && !carried) ||
      walk->dims.count < DOP_CPU_GROUP_BYTES / (run + DOP_CPU_ENTRY_BYTES)) {
    return DOP_OK;
  }
  state->spread_route = carried ? BUCKETS : GROUPS;
  state->spread_threads =
      lanes * walk->run_parts * (run >= DOP_CPU_GROUP_ROW_BYTES ? 2 : DOP_CPU_PARTITION_THREADS);
  return prepare_grouped(state, node, error);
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
  if (args->write == DOP_WRITE_REDUCE) {
    state->fold_number = dop_fold_number(reduction);
    if (reduction->mean || (dop_is_half(reduction->type) && reduction->fold != DOP_FOLD_MAX)) {
      return prepare_totals(state, node, error);
    }
  }
  return prepare_walk(state, node, error);
}

/* Fills with the walk's own pattern. */
static bool fill(const dop_lane_walk *walk, dop_queue *queue, char *table, const char *index) {
  const dop_cpu_loops *loops = dop_loops_for(queue);
  const int size_class = dop_size_class(walk->access.run_bytes);
  const bool rows = size_class == DOP_ROW_SIZE;
  dop_queue_note_kernel(queue, rows ? DOP_CPU_KERNEL_fill_rows : DOP_CPU_KERNEL_write_elements);
  return dop_lane_walk_run(
      walk, queue, rows ? loops->fill_rows : loops->write[size_class][dop_walk_is_wide(walk)],
      table, index, (char *)&walk->access.fill);
}

DOP_INLINE dop_block_loop *entry_loop(const scatter_state *state, dop_queue *queue, bool wide) {
  const dop_cpu_loops *loops = dop_loops_for(queue);
  const bool rows = state->size_class == DOP_ROW_SIZE;
  if (state->args.write != DOP_WRITE_REDUCE) {
    dop_queue_note_kernel(queue, rows ? DOP_CPU_KERNEL_write_rows : DOP_CPU_KERNEL_write_elements);
    return loops->write[state->size_class][wide];
  }
  dop_queue_note_kernel(queue, rows ? DOP_CPU_KERNEL_fold_rows : DOP_CPU_KERNEL_fold_elements);
  return rows ? loops->fold_rows[state->fold_number]
              : loops->fold_elements[state->fold_number][wide];
}

static __attribute__((noinline)) bool scatter_with_scratch(const scatter_state *state,
                                                           scatter_route route,
                                                           const dop_launch *launch) {
  const dop_scatter_args *args = &state->args;
  dop_queue *queue = launch->queue;
  dop_stack_scratch stack;
  char *scratch = dop_scratch_of(launch, &stack);
  const dop_entries entries = {
      .access = state->walk ? &state->walk->access : NULL,
      .table = launch->outputs[0],
      .index = launch->inputs[DOP_INDEX_INPUT],
      .values = (char *)(args->write == DOP_WRITE_FILL ? &args->value : launch->inputs[2])};
  if (route == GROUPS) {
    return dop_write_groups(state->grouped, queue, scratch, &entries,
                            args->write == DOP_WRITE_REDUCE ? &args->reduction : NULL);
  }
  if (route == BUCKETS) {
    dop_block_loop *reset =
        dop_loops_for(queue)->write[dop_size_class(state->grouped->row.bytes)][1];
    return dop_write_buckets(state->grouped, queue, scratch, &entries, state->reset ? reset : NULL,
                             entry_loop(state, queue, true));
  }
  if (!dop_indices_are_good(&state->check, queue, entries.index)) return false;
  dop_tally_run(state->tally, queue, scratch, &entries);
  return true;
}

DOP_INLINE bool scatter(const scatter_state *state, const dop_launch *launch) {
  dop_queue *queue = launch->queue;
  char *table = launch->outputs[0];
  const char *index = launch->inputs[DOP_INDEX_INPUT];
  const bool in_place = table == launch->inputs[0];
  if (!in_place) dop_copier_run(&state->copier, launch);
  const bool spread = state->spread_threads && dop_parallel_threads(queue) >= state->spread_threads;
  const scatter_route route = spread ? state->spread_route : state->route;
  if (route == CHECK_ONLY) return dop_indices_are_good(&state->check, queue, index);
  if (route != WALK) return scatter_with_scratch(state, route, launch);
  if (in_place && !state->args.relaxed && !dop_indices_are_good(&state->check, queue, index)) {
    return false;
  }
  if (state->args.write == DOP_WRITE_FILL) return fill(state->walk, queue, table, index);
  if (state->reset && !fill(state->reset, queue, table, index)) return false;
  return dop_lane_walk_run(state->walk, queue,
                           entry_loop(state, queue, dop_walk_is_wide(state->walk)), table, index,
                           (char *)launch->inputs[2]);
}

dop_status dop_cpu_scatter(const dop_launch *launch, dop_error *error) {
  const scatter_state *state = launch->node->state;
  if (scatter(state, launch)) return DOP_OK;
  return dop_report_bad_index(&state->args.indexing, launch, DOP_INDEX_INPUT, error);
}
