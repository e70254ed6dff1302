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
                             .weight_step = form->extra_stride,
                             .stream = streaming_pays(form, &state->row)};
  dop_pace_terms(&state->terms, &state->row);
  return DOP_OK;
}

typedef struct pool_tasks {
  const dop_launch *launch;
  const dop_bags *bags;
  dop_segment_loop *loop;
  const dop_terms *terms;
  const int64_t *first_bag; /* of each share, and then the end */
  int64_t wide_parts;       /* of every row, when there are too few bags to share */
} pool_tasks;

static bool pool_share(const void *data, int64_t task) {
  const pool_tasks *tasks = data;
  const dop_launch *launch = tasks->launch;
  const pool_rows_state *state = launch->node->state;
  const dop_bagging *args = &state->args.bagging;
  const int64_t share = task / tasks->wide_parts;
  const int64_t part = task % tasks->wide_parts;
  const int64_t end = tasks->first_bag[share + 1];
  if (are_runs(args)) {
    dop_reduce_runs(tasks->bags, &state->args.reduction, launch->inputs[0], launch->outputs[0],
                    tasks->first_bag[share], end);
    return true;
  }
  dop_terms terms = *tasks->terms;
  terms.limit = dop_offset_at(tasks->bags, end);
  char *out = launch->outputs[0];
  dop_segment list[DOP_CPU_SEGMENTS];
  /* An empty x is never read, but its address may be null, which takes no offsets. */
  dop_segments bags = {.out = out,
                       .rows = args->rule.extent[0] > 0 ? launch->inputs[0] : out,
                       .weights = terms.weight_dtype ? launch->inputs[DOP_WEIGHTS_INPUT] : NULL,
                       .segment = list};
  bool good = true;
  int64_t b = tasks->first_bag[share];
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

  const int64_t work = dop_bag_work(&bags);
  const int64_t wanted = dop_row_task_count(queue, row, work);
  const int64_t threads = wanted > 1 ? dop_min(wanted, dop_parallel_threads(queue)) : 1;
  dop_terms terms = state->terms;
  terms.index = bags.index;
  if (needs_numbers(args)) {
    dop_parallel_for(queue, args->index_count, dop_grain(args->rule.width), number_rows,
                     (void *)launch);
    terms.index = launch->workspace;
  }
  terms.stream &= (uintptr_t)launch->outputs[0] % 16 == 0;
  dop_pace_far_terms(&terms, row, args->rule.extent[0], queue);
  const int64_t shares = dop_min(dop_min(wanted, args->bag_count), DOP_CPU_MOST_SHARES);
  int64_t first_bag[DOP_CPU_MOST_SHARES + 1];
  dop_share_bags(&bags, work, shares, first_bag);
  const pool_tasks tasks = {
      launch, &bags,     dop_segment_loop_for(queue, &terms),
      &terms, first_bag, dop_min(dop_ceil_div(threads, args->bag_count), dop_most_row_parts(row))};
  dop_queue_note_path(queue, terms.weight_dtype ? DOP_CPU_PATH_pool_weighted : DOP_CPU_PATH_pool);
  if (terms.stream) dop_queue_note_path(queue, DOP_CPU_PATH_stream);
  if (dop_run_tasks(queue, shares * tasks.wide_parts, pool_share, &tasks)) return DOP_OK;
  return dop_report_bagged_index(&bags, launch, error);
}
