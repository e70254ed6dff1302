#include "helpers/pool_rows.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/reduce/segments.h"

typedef struct pool_rows_state {
  dop_lookup lookup;
  dop_terms terms; /* without its index */
  dop_segment_row row;
  dop_pool_rows_args args;
} pool_rows_state;

/* The rows that are read would push a result out of the caches before anyone reads it. */
static bool streaming_pays(const dop_pool_rows_args *args, const dop_segment_row *row) {
  if (row->runs.rank > 0 || row->bytes < DOP_CPU_STREAM_SEGMENT_BYTES) return false;
  const int64_t enough = DOP_CPU_STREAM_BYTES / row->bytes;
  return dop_min(args->index_count, args->rule.extent[0]) > enough - args->bag_count &&
         dop_stream_for(row->bytes, args->out_stride) == DOP_STREAM_PACKED;
}

dop_status dop_cpu_pool_rows_prepare(dop_node *node, const dop_pool_rows_args *args,
                                     dop_error *error) {
  pool_rows_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  state->lookup =
      (dop_lookup){args->rule.mode, args->rule.width, args->rule.extent[0], args->x_stride};
  dop_segment_row_prepare(&state->row, &args->row, dop_width(args->dtype), DOP_POOL_OUT, DOP_POOL_X,
                          DOP_POOL_WEIGHTS);
  state->terms = (dop_terms){.lookup = &state->lookup,
                             .reduction = &state->args.reduction,
                             .index_step = args->index_stride,
                             .weight_dtype = args->weight_dtype,
                             .weight_step = args->weight_stride,
                             .stream = streaming_pays(args, &state->row)};
  dop_pace_terms(&state->terms, &state->row);
  return DOP_OK;
}

static int64_t raw_offset_at(const dop_pool_rows_args *args, const dop_launch *launch,
                             int64_t bag) {
  const char *offsets = launch->inputs[DOP_OFFSETS_INPUT];
  return dop_load_index(offsets + bag * args->offsets_stride, args->rule.width);
}

/* The offsets were checked, but another thread may have changed them since. */
static int64_t offset_at(const dop_pool_rows_args *args, const dop_launch *launch, int64_t bag) {
  return dop_min(dop_max(raw_offset_at(args, launch, bag), 0), args->index_count);
}

static dop_status check_offsets(const dop_pool_rows_args *args, const dop_launch *launch,
                                dop_error *error) {
  const int64_t last = args->offsets_stride ? args->bag_count : 0;
  for (int64_t i = 0, previous = 0; i <= last; i++) {
    const int64_t offset = raw_offset_at(args, launch, i);
    if (offset < previous || offset > args->index_count) {
      return dop_launch_bad_index(launch, DOP_OFFSETS_INPUT, i, offset, previous,
                                  args->index_count + 1, error);
    }
    previous = offset;
  }
  return DOP_OK;
}

static dop_status check_indices(const dop_pool_rows_args *args, const dop_launch *launch,
                                dop_error *error) {
  const dop_index_rule *rule = &args->rule;
  const char *index = launch->inputs[DOP_INDEX_INPUT];
  const int64_t end = offset_at(args, launch, args->bag_count);
  for (int64_t i = offset_at(args, launch, 0); i < end; i++) {
    const int64_t value = dop_load_index(index + i * args->index_stride, rule->width);
    if (dop_resolve_index(value, rule->extent[0], rule->mode) == DOP_SLOT_BAD) {
      return dop_launch_bad_index(launch, DOP_INDEX_INPUT, i, value,
                                  dop_lowest_index(rule->extent[0], rule->mode), rule->extent[0],
                                  error);
    }
    if (args->index_stride == 0) break;
  }
  return DOP_OK;
}

/* The work is one row for each term and one for each bag. */
typedef struct pool_tasks {
  const dop_launch *launch;
  dop_segment_loop *loop;
  const dop_terms *terms;
  const int64_t *first_bag; /* of each share, and then the end */
  int64_t wide_parts;       /* of every row, when there are too few bags to share */
} pool_tasks;

/* Done once for all the tasks, so that each bag is in one share even if the offsets change. */
static void share_bags(int64_t *first_bag, int64_t shares, int64_t work,
                       const dop_pool_rows_args *args, const dop_launch *launch) {
  first_bag[0] = 0;
  first_bag[shares] = args->bag_count;
  for (int64_t share = 1; share < shares; share++) {
    const int64_t work_before = offset_at(args, launch, 0) + dop_part_begin(work, shares, share);
    int64_t low = first_bag[share - 1];
    for (int64_t high = args->bag_count; low < high;) {
      const int64_t middle = high - (high - low) / 2;
      if (offset_at(args, launch, middle) + middle <= work_before) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    first_bag[share] = low;
  }
}

static bool pool_share(const void *data, int64_t task) {
  const pool_tasks *tasks = data;
  const dop_launch *launch = tasks->launch;
  const pool_rows_state *state = launch->node->state;
  const dop_pool_rows_args *args = &state->args;
  const int64_t share = task / tasks->wide_parts;
  const int64_t part = task % tasks->wide_parts;
  const int64_t end = tasks->first_bag[share + 1];
  dop_terms terms = *tasks->terms;
  terms.limit = offset_at(args, launch, end);
  char *out = launch->outputs[0];
  dop_segment list[DOP_CPU_SEGMENTS];
  /* An empty x is never read, but its address may be null, which takes no offsets. */
  dop_segments bags = {.out = out,
                       .rows = args->rule.extent[0] > 0 ? launch->inputs[0] : out,
                       .weights = args->weight_dtype ? launch->inputs[DOP_WEIGHTS_INPUT] : NULL,
                       .segment = list};
  bool good = true;
  int64_t b = tasks->first_bag[share];
  for (int64_t first = offset_at(args, launch, b); good && b < end;) {
    for (bags.count = 0; bags.count < DOP_CPU_SEGMENTS && b < end; b++) {
      const int64_t last = dop_min(dop_max(raw_offset_at(args, launch, b + 1), first), terms.limit);
      list[bags.count++] = (dop_segment){b * args->out_stride, first, last};
      first = last;
    }
    good = dop_reduce_segments(&state->row, tasks->loop, &terms, &bags, part, tasks->wide_parts);
  }
  if (terms.stream) dop_end_streaming();
  return good;
}

dop_status dop_cpu_pool_rows(const dop_launch *launch, dop_error *error) {
  const pool_rows_state *state = launch->node->state;
  const dop_pool_rows_args *args = &state->args;
  const dop_segment_row *row = &state->row;
  dop_queue *queue = launch->queue;
  const bool empty = row->bytes == 0 || args->bag_count == 0;
  dop_queue_note_route(queue, empty ? "check" : "segments");
  DOP_TRY(check_offsets(args, launch, error));
  if (empty) return check_indices(args, launch, error);

  const int64_t work =
      args->bag_count +
      dop_max(offset_at(args, launch, args->bag_count) - offset_at(args, launch, 0), 0);
  const int64_t wanted = dop_row_task_count(queue, row, work);
  const int64_t threads = wanted > 1 ? dop_min(wanted, dop_parallel_threads(queue)) : 1;
  dop_terms terms = state->terms;
  terms.index = launch->inputs[DOP_INDEX_INPUT];
  terms.stream &= (uintptr_t)launch->outputs[0] % 16 == 0;
  dop_pace_far_terms(&terms, row, args->rule.extent[0], queue);
  const int64_t shares = dop_min(dop_min(wanted, args->bag_count), DOP_CPU_MOST_SHARES);
  int64_t first_bag[DOP_CPU_MOST_SHARES + 1];
  share_bags(first_bag, shares, work, args, launch);
  const pool_tasks tasks = {
      launch, dop_segment_loop_for(queue, &terms), &terms, first_bag,
      dop_min(dop_ceil_div(threads, args->bag_count), dop_most_row_parts(row))};
  dop_queue_note_path(queue, args->weight_dtype ? DOP_CPU_PATH_pool_weighted : DOP_CPU_PATH_pool);
  if (terms.stream) dop_queue_note_path(queue, DOP_CPU_PATH_stream);
  if (dop_run_tasks(queue, shares * tasks.wide_parts, pool_share, &tasks)) return DOP_OK;
  DOP_TRY(check_indices(args, launch, error));
  return dop_report_vanished_index(&args->rule, launch, DOP_INDEX_INPUT, error);
}
