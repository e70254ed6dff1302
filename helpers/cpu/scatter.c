#include "helpers/scatter.h"

#include "loops/cpu/copy/runs.h"
#include "loops/cpu/index/check.h"
#include "loops/cpu/indexed/buckets.h"
#include "loops/cpu/indexed/direct.h"
#include "loops/cpu/indexed/sorted.h"
#include "loops/cpu/indexed/unordered.h"
#include "loops/cpu/router.h"

typedef struct scatter_state {
  dop_router router;
  dop_pass *reset;    /* without include_self: first fills what is named with the identity */
  dop_sorted *sorted; /* if the planned route groups the entries */
  dop_pass pass;
  dop_copier copier;
  dop_index_check check;
  dop_scatter_args args;
} scatter_state;

static dop_pattern identity_pattern(const dop_reduction *reduction) {
  uint64_t word = reduction->identity ^ reduction->dest_mask;
  for (int32_t bits = 8 * dop_width(reduction->type); bits < 64; bits *= 2) word |= word << bits;
  return (dop_pattern){{word, word}};
}

static dop_pass_kind pass_kind_of(const dop_scatter_args *args) {
  if (args->write == DOP_WRITE_REDUCE) return dop_pass_kind_for(&args->reduction);
  return args->write == DOP_WRITE_FILL ? DOP_PASS_FILL : DOP_PASS_WRITE;
}

static void prepare_pass(dop_pass *pass, const dop_scatter_args *args, dop_pass_kind kind) {
  dop_pass_prepare(pass, &args->indexing, kind, &args->reduction);
  pass->access.fill =
      args->write == DOP_WRITE_REDUCE ? identity_pattern(&args->reduction) : args->value;
}

static dop_status prepare_route(scatter_state *state, dop_node *node, dop_error *error) {
  const dop_scatter_args *args = &state->args;
  if (pass_kind_of(args) == DOP_PASS_FOLD && !args->reduction.include_self &&
      state->router.work.pass) {
    state->reset = dop_node_allocate(node, sizeof *state->reset, error);
    if (!state->reset) return DOP_ERROR_MEMORY;
    prepare_pass(state->reset, args, DOP_PASS_FILL);
  }
  const dop_cpu_route_kind planned = state->router.planned.kind;
  if (planned != DOP_CPU_SORTED && planned != DOP_CPU_BUCKETS) return DOP_OK;
  state->sorted = dop_node_allocate(node, sizeof *state->sorted, error);
  if (!state->sorted) return DOP_ERROR_MEMORY;
  dop_sorted_prepare(state->sorted, &args->indexing);
  return DOP_OK;
}

dop_status dop_cpu_scatter_prepare(dop_node *node, const dop_scatter_args *args, dop_error *error) {
  scatter_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  const dop_indexing *indexing = &state->args.indexing;
  DOP_TRY(dop_copier_prepare(&state->copier, &state->args.dest, node, error));
  dop_index_check_prepare(&state->check, indexing);
  dop_cpu_work work = {.indexing = indexing,
                       .indices = state->check.dims.count,
                       .keeps_table = state->check.needed && !args->relaxed};
  if (indexing->lanes.count && indexing->walk.count && indexing->row.count &&
      indexing->slots.count) {
    prepare_pass(&state->pass, &state->args, pass_kind_of(args));
    work.pass = &state->pass;
    work.dense_bytes = args->dest.pieces[0].layout->runs == 1 ? args->dest.bytes : 0;
  }
  dop_router_prepare(&state->router, work, node);
  return prepare_route(state, node, error);
}

DOP_INLINE dop_entries entries_of(const scatter_state *state, const dop_launch *launch) {
  const bool fills = state->args.write == DOP_WRITE_FILL;
  return (dop_entries){
      .access = &state->pass.access,
      .table = launch->outputs[0],
      .index = launch->inputs[DOP_INDEX_INPUT],
      .values = (char *)(fills ? &state->args.value : launch->inputs[DOP_VALUES_INPUT])};
}

/* For the routes that may write before they meet a bad index. */
DOP_INLINE bool may_begin(const scatter_state *state, dop_queue *queue, const dop_entries *entries,
                          bool checks, const dop_backup *backup) {
  if (checks && state->router.work.keeps_table &&
      !dop_indices_are_good(&state->check, queue, entries->index)) {
    return false;
  }
  return !state->reset ||
         dop_run_direct(state->reset, queue, entries->table, entries->index, NULL, backup);
}

/* The first pass that writes makes the backup. */
DOP_INLINE bool write_directly(const scatter_state *state, dop_queue *queue,
                               const dop_entries *entries, bool checks, const dop_backup *backup) {
  return may_begin(state, queue, entries, checks, backup) &&
         dop_run_direct(&state->pass, queue, entries->table, entries->index, entries->values,
                        state->reset ? NULL : backup);
}

static bool write_with_backup(const scatter_state *state, dop_queue *queue,
                              const dop_entries *entries, char *scratch) {
  const dop_backup backup = {scratch, state->router.work.dense_bytes};
  dop_queue_note_path(queue, DOP_CPU_PATH_backup);
  if (write_directly(state, queue, entries, false, &backup)) return true;
  dop_copy_bytes(queue, entries->table, backup.saved, backup.bytes);
  return false;
}

static __attribute__((noinline)) bool write_grouped(const scatter_state *state, dop_queue *queue,
                                                    const dop_entries *entries,
                                                    const dop_routed_run *run) {
  dop_sorted unplanned;
  if (!state->sorted) dop_sorted_prepare(&unplanned, &state->args.indexing);
  const dop_sorted *sorted = state->sorted ? state->sorted : &unplanned;
  const int64_t workers = run->route.workers;
  if (run->route.kind == DOP_CPU_SORTED) {
    return dop_run_sorted(sorted, workers, queue, run->scratch, entries, &state->args.reduction);
  }
  if (!state->pass.element_loop)
    return dop_run_row_buckets(sorted, workers, queue, run->scratch, entries);
  return dop_run_buckets(sorted, workers, queue, run->scratch, entries,
                         state->reset ? state->reset->offset_loop : NULL, state->pass.offset_loop);
}

static bool write_by_route(const scatter_state *state, dop_queue *queue, const dop_entries *entries,
                           const dop_routed_run *run, bool in_place) {
  const dop_cpu_route *route = &run->route;
  switch (route->kind) {
    case DOP_CPU_DIRECT:
      return in_place && route->scratch_bytes > 0
                 ? write_with_backup(state, queue, entries, run->scratch)
                 : write_directly(state, queue, entries, in_place, NULL);
    case DOP_CPU_STAGED:
      return may_begin(state, queue, entries, in_place, NULL) &&
             dop_run_staged(&route->staging, route->workers, queue, run->scratch, entries);
    case DOP_CPU_UNORDERED:
      return dop_run_unordered(&state->pass, state->router.work.dense_bytes, route->workers, queue,
                               run->scratch, entries);
    case DOP_CPU_BUCKETS:
    case DOP_CPU_SORTED: return write_grouped(state, queue, entries, run);
    default: return dop_indices_are_good(&state->check, queue, entries->index);
  }
}

/* Whether the output is dest itself. If not, it becomes a copy. */
DOP_INLINE bool start_from_dest(const scatter_state *state, const dop_launch *launch) {
  const bool in_place = launch->outputs[0] == launch->inputs[0];
  if (!in_place) dop_copier_run(&state->copier, launch);
  return in_place;
}

DOP_INLINE dop_status conclude(bool good, const dop_launch *launch, dop_error *error) {
  const scatter_state *state = launch->node->state;
  return good ? DOP_OK
              : dop_report_bad_index(&state->args.indexing, launch, DOP_INDEX_INPUT, error);
}

static __attribute__((noinline)) dop_status scatter_by_route(const dop_launch *launch,
                                                             dop_error *error) {
  const scatter_state *state = launch->node->state;
  const dop_entries entries = entries_of(state, launch);
  dop_routed_run run;
  DOP_TRY(dop_route_run(&state->router, launch, &run, error));
  const bool in_place = start_from_dest(state, launch);
  return conclude(write_by_route(state, launch->queue, &entries, &run, in_place), launch, error);
}

dop_status dop_cpu_scatter(const dop_launch *launch, dop_error *error) {
  const scatter_state *state = launch->node->state;
  if (DOP_UNLIKELY(!state->router.is_plain)) return scatter_by_route(launch, error);
  const dop_entries entries = entries_of(state, launch);
  dop_queue_note_route(launch->queue, "direct");
  const bool in_place = start_from_dest(state, launch);
  return conclude(write_directly(state, launch->queue, &entries, in_place, NULL), launch, error);
}
