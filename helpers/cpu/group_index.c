#include "helpers/group_index.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/index/group.h"
#include "loops/cpu/reduce/fold.h"
#include "loops/cpu/router.h"

typedef struct group_index_state {
  dop_router router;
  dop_grouping grouping;
  dop_group_index_args args;
} group_index_state;

dop_status dop_cpu_group_index_prepare(dop_node *node, const dop_group_index_args *args,
                                       dop_error *error) {
  group_index_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  /* So that a record's key is its slot, and its payload its position. */
  dop_indexing *indexing = &state->args.indexing;
  dop_dims_init(&indexing->slots);
  dop_dims_add(&indexing->slots, (dop_dim){indexing->rule.extent[0], {[DOP_TABLE] = 1}});
  for (int32_t d = 0; d < indexing->walk.rank; d++) {
    indexing->walk.dim[d].stride[DOP_VALUES] = indexing->walk.dim[d].stride[DOP_POSITION];
  }
  dop_router_prepare(&state->router, (dop_cpu_work){.indexing = indexing, .groups = true}, node);
  dop_grouping_prepare(&state->grouping, indexing);
  return DOP_OK;
}

/* Writes the bucket's part of the order, and the offsets of its `keys` keys. The offsets take three
 * passes, since a branch at the end of each group would be guessed wrong. */
DOP_INLINE void write_outputs(const dop_launch *launch, const dop_group_index_args *args,
                              const dop_groups *groups, int32_t bucket, int64_t first_key,
                              int64_t keys, int32_t width) {
  const int64_t order_stride = args->order_stride;
  const int64_t stride = args->offsets_stride;
  char *order = launch->outputs[0];
  char *offsets = (char *)launch->outputs[1] + first_key * stride;
  const dop_record *records = groups->records;
  const int64_t begin = groups->begin[bucket];
  int64_t end = groups->begin[bucket + 1];
  for (int64_t i = begin; i < end; i++)
    dop_store_bits(order + i * order_stride, records[i].payload, width);
  if (bucket == groups->grouping->by.buckets || groups->grouping->by.shift == 0) {
    if (keys > 0) dop_store_bits(offsets, begin, width);
    return;
  }
  for (int64_t k = 0; k < keys; k++) dop_store_bits(offsets + k * stride, end, width);
  for (int64_t i = end - 1; i >= begin; i--) {
    dop_store_bits(offsets + (records[i].key - first_key) * stride, i, width);
  }
  for (int64_t k = keys - 1; k >= 0; k--) {
    end = dop_min(end, dop_load_index(offsets + k * stride, width));
    dop_store_bits(offsets + k * stride, end, width);
  }
}

/* The bucket of the skipped entries gives the last offset. */
static void finish_bucket(const void *data, const dop_groups *groups, int32_t bucket) {
  const dop_launch *launch = data;
  const dop_group_index_args *args = &((const group_index_state *)launch->node->state)->args;
  const dop_grouping *grouping = groups->grouping;
  const bool skipped = bucket == grouping->by.buckets;
  const int64_t first = skipped ? grouping->by.keys : (int64_t)bucket << grouping->by.shift;
  const int64_t keys =
      skipped ? 1 : dop_min((int64_t)1 << grouping->by.shift, grouping->by.keys - first);
  if (!skipped) dop_sort_bucket(groups, bucket);
  if (args->indexing.rule.width == 8) {
    write_outputs(launch, args, groups, bucket, first, keys, 8);
  } else {
    write_outputs(launch, args, groups, bucket, first, keys, 4);
  }
}

dop_status dop_cpu_group_index(const dop_launch *launch, dop_error *error) {
  const group_index_state *state = launch->node->state;
  const dop_grouping *grouping = &state->grouping;
  dop_routed_run run;
  DOP_TRY(dop_route_run(&state->router, launch, &run, error));
  dop_groups groups;
  dop_queue_note_path(launch->queue, DOP_CPU_PATH_group_index);
  if (!dop_deal_entries(&groups, grouping, run.route.workers, launch->queue, run.scratch,
                        launch->inputs[0], NULL, 0)) {
    return dop_report_bad_index(&state->args.indexing, launch, 0, error);
  }
  dop_for_buckets(&groups, launch->queue, finish_bucket, launch);
  finish_bucket(launch, &groups, grouping->by.buckets);
  return DOP_OK;
}
