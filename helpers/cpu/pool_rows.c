#include "helpers/pool_rows.h"

#include "loops/cpu/index/bags.h"
#include "loops/cpu/reduce/runs.h"
#include "loops/cpu/reduce/segments.h"

typedef struct pool_rows_state {
  dop_lookup lookup;
  dop_terms terms; /* without its index */
  dop_segment_row row;
  dop_pool_rows_args args;
} pool_rows_state;

/* The rows that are read would push a result out of the caches before anyone reads it. */
static bool streaming_pays(const dop_bagging *args, const dop_segment_row *row) {
  if (row->runs.rank > 0 || row->bytes < DOP_CPU_STREAM_SEGMENT_BYTES) return false;
  const int64_t enough = DOP_CPU_STREAM_BYTES / row->bytes;
  return dop_min(args->index_count, args->rule.extent[0]) > enough - args->bag_count &&
         dop_stream_for(row->bytes, args->out_stride) == DOP_STREAM_PACKED;
}

static bool are_runs(const dop_bagging *form) {
  return form->index_input == DOP_NO_INPUT && form->row.count == 1;
}

static bool needs_numbers(const dop_bagging *form) {
  return form->index_input == DOP_NO_INPUT && form->row.count > 1;
}

dop_status dop_cpu_pool_rows_prepare(dop_node *node, const dop_pool_rows_args *args,
                                     dop_error *error) {
  pool_rows_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  dop_bagging *form = &state->args.bagging;
  if (needs_numbers(form)) {
    form->index_stride = form->rule.width;
    dop_workspace_add(&node->workspace_bytes, form->index_count, (size_t)form->rule.width);
  }
  state->lookup =
      (dop_lookup){form->rule.mode, form->rule.width, form->rule.extent[0], form->x_stride};
  dop_segment_row_prepare(&state->row, &form->row, dop_width(form->dtype), DOP_BAG_OUT, DOP_BAG_X,
                          DOP_BAG_EXTRA);
  state->terms = (dop_terms){.lookup = &state->lookup,
                             .reduction = &state->args.reduction,
                             .index_step = form->index_stride,
                             .weight_dtype = args->weight_dtype,
                             .weight_step = form->extra_stride};
  dop_join_heads(&state->row, &state->terms);
  state->terms.stream = streaming_pays(form, &state->row);
  dop_pace_terms(&state->terms, &state->row);
  return DOP_OK;
}

/* The heavy bags come first, so that the shares of the others even out the threads' work. */
typedef struct pool_tasks {
  const dop_launch *launch;
  const dop_bags *bags;
  dop_segment_loop *loop;
  const dop_terms *terms;
  const int64_t *first_bag; /* of each share, and then the end */
  int64_t wide_parts;       /* of every row, when there are too few bags to share */
  const dop_heavy_bags *heavy;
  int64_t heavy_parts; /* of the row of each */
} pool_tasks;

static dop_segments segments_of(const pool_tasks *tasks, char *out, const dop_segment *list,
                                int64_t count) {
  const dop_launch *launch = tasks->launch;
  /* An empty x is never read, but its address may be null, which takes no offsets. */
  return (dop_segments){
      .out = out,
      .rows = tasks->bags->form->rule.extent[0] > 0 ? launch->inputs[0] : out,
      .weights = tasks->terms->weight_dtype ? launch->inputs[DOP_WEIGHTS_INPUT] : NULL,
      .segment = list,
      .count = count};
}

static bool pool_bags(const void *data, int64_t part, int64_t b, int64_t end) {
  const pool_tasks *tasks = data;
  const dop_launch *launch = tasks->launch;
  const pool_rows_state *state = launch->node->state;
  const dop_bagging *args = &state->args.bagging;
  if (are_runs(args)) {
    dop_reduce_runs(tasks->bags, &state->args.reduction, launch->inputs[0], launch->outputs[0], b,
                    end);
    return true;
  }
  dop_terms terms = *tasks->terms;
  terms.limit = dop_offset_at(tasks->bags, end);
  dop_segment list[DOP_CPU_SEGMENTS];
  dop_segments bags = segments_of(tasks, launch->outputs[0], list, 0);
  bool good = true;
  for (int64_t first = dop_offset_at(tasks->bags, b); good && b < end;) {
    for (bags.count = 0; bags.count < DOP_CPU_SEGMENTS && b < end; b++) {
      const int64_t last = dop_bag_end(tasks->bags, b, first, terms.limit);
      list[bags.count++] = (dop_segment){b * args->out_stride, first, last};
      first = last;
    }
    good = dop_reduce_segments(&state->row, tasks->loop, &terms, &bags, part, tasks->wide_parts);
  }
  if (terms.stream) dop_end_streaming();
  return good;
}

/* Some terms, and a part of their row. */
static bool pool_stretch(const pool_tasks *tasks, dop_stretch stretch, char *out, int64_t part,
                         int64_t parts) {
  const pool_rows_state *state = tasks->launch->node->state;
  const dop_bagging *args = &state->args.bagging;
  if (are_runs(args)) {
    dop_reduce_run(&state->args.reduction,
                   (const char *)tasks->launch->inputs[0] + stretch.first * args->x_stride,
                   args->x_stride, stretch.last - stretch.first, out);
    return true;
  }
  dop_terms terms = *tasks->terms;
  terms.limit = stretch.last;
  terms.stream = false;
  const dop_segment segment = {0, stretch.first, stretch.last};
  const dop_segments one = segments_of(tasks, out, &segment, 1);
  return dop_reduce_segments(&state->row, tasks->loop, &terms, &one, part, parts);
}

static char *row_of(const pool_tasks *tasks, int64_t bag) {
  return (char *)tasks->launch->outputs[0] + bag * tasks->bags->form->out_stride;
}

static bool pool_task(const void *data, int64_t task) {
  const pool_tasks *tasks = data;
  const int64_t heavy_tasks = tasks->heavy->count * tasks->heavy_parts;
  if (task < heavy_tasks) {
    const dop_stretch bag = tasks->heavy->bag[task / tasks->heavy_parts];
    return pool_stretch(tasks, bag, row_of(tasks, bag.bag), task % tasks->heavy_parts,
                        tasks->heavy_parts);
  }
  const int64_t *share = tasks->first_bag + (task - heavy_tasks) / tasks->wide_parts;
  return dop_take_light_bags(tasks->heavy, share[0], share[1], pool_bags, tasks,
                             (task - heavy_tasks) % tasks->wide_parts);
}

/* A min or max needs no order, so threads can share the terms of a row that is too short to cut.
 * A part whose terms were all skipped would pass for a row of zeros. */
static bool can_share_terms(const pool_rows_state *state) {
  const dop_bagging *form = &state->args.bagging;
  const bool skips = form->index_input != DOP_NO_INPUT &&
                     (form->rule.mode == DOP_INDEX_PADDED || form->rule.mode == DOP_INDEX_SKIP);
  return state->args.reduction.fold == DOP_FOLD_MAX && !skips && state->row.runs.rank == 0 &&
         dop_most_row_parts(&state->row) == 1;
}

typedef struct shared_extreme {
  const pool_tasks *tasks;
  dop_stretch bag;
  int64_t parts;
  char (*partial)[2 * DOP_CPU_ROW_PART_BYTES];
} shared_extreme;

static bool find_partial(const void *data, int64_t part) {
  const shared_extreme *shared = data;
  return pool_stretch(shared->tasks, dop_part_of(shared->bag, shared->parts, part),
                      shared->partial[part], 0, 1);
}

static bool share_terms(const pool_tasks *tasks, dop_stretch bag, int64_t threads) {
  const pool_rows_state *state = tasks->launch->node->state;
  char partial[DOP_CPU_MAX_WORKERS][2 * DOP_CPU_ROW_PART_BYTES];
  const shared_extreme shared = {tasks, bag, threads, partial};
  if (!dop_run_tasks(tasks->launch->queue, threads, find_partial, &shared)) return false;
  for (int64_t at = 0; at < state->row.bytes; at += dop_width(state->args.bagging.dtype)) {
    dop_reduce_run(&state->args.reduction, partial[0] + at, sizeof *partial, threads,
                   row_of(tasks, bag.bag) + at);
  }
  return true;
}

/* False on a bad index. */
static bool pool_in_tasks(const dop_launch *launch, const dop_bags *bags, const dop_terms *terms) {
  const pool_rows_state *state = launch->node->state;
  const dop_segment_row *row = &state->row;
  const int64_t bag_count = bags->form->bag_count;
  dop_queue *queue = launch->queue;
  const int64_t work = dop_bag_work(bags);
  const int64_t wanted = dop_row_task_count(queue, row, work);
  const int64_t threads = wanted > 1 ? dop_min(wanted, dop_parallel_threads(queue)) : 1;
  const int64_t workers = dop_min(threads, DOP_CPU_MAX_WORKERS);
  const int64_t shares = dop_min(dop_min(wanted, bag_count), DOP_CPU_MOST_SHARES);
  int64_t first_bag[DOP_CPU_MOST_SHARES + 1];
  dop_share_bags(bags, work, shares, first_bag);
  dop_heavy_bags heavy;
  dop_find_heavy_bags(bags, workers, dop_least_heavy_terms(bags->form->row.count), &heavy);
  const bool shares_terms = heavy.count > 0 && can_share_terms(state);
  const pool_tasks tasks = {launch,
                            bags,
                            dop_segment_loop_for(queue, terms),
                            terms,
                            first_bag,
                            dop_min(dop_ceil_div(threads, bag_count), dop_most_row_parts(row)),
                            &heavy,
                            shares_terms ? 0 : dop_min(threads, dop_most_row_parts(row))};
  if (heavy.count > 0) {
    dop_queue_note_path(queue, shares_terms ? DOP_CPU_PATH_shared_bag : DOP_CPU_PATH_heavy_bag);
  }
  for (int64_t i = 0; shares_terms && i < heavy.count; i++) {
    if (!share_terms(&tasks, heavy.bag[i], workers)) return false;
  }
  return dop_run_tasks(queue, heavy.count * tasks.heavy_parts + shares * tasks.wide_parts,
                       pool_task, &tasks);
}

/* The loops read an index, so one that was not given is made. */
static void number_rows(void *data, int64_t begin, int64_t end) {
  const dop_launch *launch = data;
  const pool_rows_state *state = launch->node->state;
  DOP_DISPATCH_DTYPE_OR(DOP_INDEX_TYPES, state->lookup.width == 8 ? DOP_I64 : DOP_I32, Index, break,
                        {
                          Index *index = launch->workspace;
                          for (int64_t i = begin; i < end; i++) index[i] = (Index)i;
                        });
}

dop_status dop_cpu_pool_rows(const dop_launch *launch, dop_error *error) {
  const pool_rows_state *state = launch->node->state;
  const dop_bagging *args = &state->args.bagging;
  const dop_segment_row *row = &state->row;
  dop_queue *queue = launch->queue;
  const bool empty = row->bytes == 0 || args->bag_count == 0;
  dop_queue_note_route(queue, empty ? "check" : "segments");
  const dop_bags bags = dop_bags_of(args, launch);
  DOP_TRY(dop_check_offsets(&bags, launch, error));
  if (empty) return dop_check_bagged_indices(&bags, launch, error);

  dop_terms terms = state->terms;
  terms.index = bags.index;
  if (needs_numbers(args)) {
    dop_parallel_for(queue, args->index_count, dop_grain(args->rule.width), number_rows,
                     (void *)launch);
    terms.index = launch->workspace;
  }
  terms.stream &= (uintptr_t)launch->outputs[0] % 16 == 0;
  dop_pace_far_terms(&terms, row, args->rule.extent[0], queue);
  if (terms.head_bytes) dop_queue_note_path(queue, DOP_CPU_PATH_pool_heads);
  if (are_runs(args)) dop_queue_note_path(queue, DOP_CPU_PATH_pool_runs);
  dop_queue_note_path(queue, terms.weight_dtype ? DOP_CPU_PATH_pool_weighted : DOP_CPU_PATH_pool);
  if (terms.stream) dop_queue_note_path(queue, DOP_CPU_PATH_stream);
  if (pool_in_tasks(launch, &bags, &terms)) return DOP_OK;
  return dop_report_bagged_index(&bags, launch, error);
}
