#include "helpers/group_index.h"

#include "loops/cpu/group.h"
#include "loops/cpu/scratch.h"
#include "loops/cpu/total.h"

typedef struct group_index_state {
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
  if (indexing->walk.rank > 0) indexing->walk.dim[0].stride[DOP_VALUES] = 1;
  dop_grouping_prepare(&state->grouping, indexing);
  dop_reserve_scratch(node, state->grouping.scratch_bytes);
  return DOP_OK;
}

/* Writes the bucket's part of the order, and the offsets of the keys in [key, end). */
static void write_outputs(const dop_launch *launch, const dop_groups *groups, int32_t bucket,
                          int64_t key, int64_t end) {
  const dop_group_index_args *args = &((const group_index_state *)launch->node->state)->args;
  const int32_t width = args->indexing.rule.width;
  const int64_t order_stride = args->order_stride;
  const int64_t offsets_stride = args->offsets_stride;
  char *order = launch->outputs[0];
  char *offsets = launch->outputs[1];
  const dop_record *records = groups->records;
  const int64_t last = groups->begin[bucket + 1];
  for (int64_t i = groups->begin[bucket]; i < last; i++) {
    dop_store_bits(order + i * order_stride, records[i].payload, width);
    for (; key <= records[i].key; key++) dop_store_bits(offsets + key * offsets_stride, i, width);
  }
  for (; key < end; key++) dop_store_bits(offsets + key * offsets_stride, last, width);
}

static void finish_bucket(const void *data, const dop_groups *groups, int32_t bucket) {
  const dop_grouping *grouping = groups->grouping;
  const int64_t first = (int64_t)bucket << grouping->shift;
  dop_sort_bucket(groups, bucket);
  write_outputs(data, groups, bucket, first,
                first + dop_min((int64_t)1 << grouping->shift, grouping->keys - first));
}

dop_status dop_cpu_group_index(const dop_launch *launch, dop_error *error) {
  const group_index_state *state = launch->node->state;
  const dop_grouping *grouping = &state->grouping;
  dop_stack_scratch stack;
  dop_groups groups;
  dop_queue_note_kernel(launch->queue, DOP_CPU_KERNEL_group_index);
  if (!dop_deal_entries(&groups, grouping, launch->queue, dop_scratch_of(launch, &stack),
                        launch->inputs[0], NULL, 0)) {
    return dop_report_bad_index(&state->args.indexing, launch, 0, error);
  }
  dop_for_buckets(&groups, launch->queue, finish_bucket, launch);
  write_outputs(launch, &groups, grouping->buckets, grouping->keys, grouping->keys + 1);
  return DOP_OK;
}
