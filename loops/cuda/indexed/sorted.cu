#include "loops/cuda/indexed/sorted.cuh"

namespace dop {

dop_status sorted_fold::plan(dop_node *node, const dop_cuda_request &request, const keying &keyed,
                             const dop_cuda_route &route, const dop_gpu_limits &limits,
                             dop_error *error) {
  in_chunks = route.kind == DOP_ROUTE_sorted_in_chunks;
  if (in_chunks) grouped.reserve(node, keyed.entry_count);
  DOP_TRY(in_chunks ? chunks.plan(node, request.indexing->rule, keyed, route, limits, error)
                    : groups.plan(node, keyed, error));
  if (in_chunks) DOP_TRY(chunks.allow_lists(limits, error));
  dop_dims row = request.indexing->row;
  for (int d = 0; d < row.rank; d++) {
    const dop_dim dim = row.dim[d];
    row.dim[d] = {dim.extent, {}};
    row.dim[d].stride[fold_values] = dim.stride[DOP_VALUES];
    row.dim[d].stride[fold_table] = dim.stride[DOP_TABLE];
  }
  // The lists of segments take the place of a global sort's scratch.
  const size_t with_scratch = node->workspace_bytes;
  const int64_t segments = dop_min(keyed.entry_count, keyed.key_count);
  if (!in_chunks) node->workspace_bytes = groups.scratch.offset;
  fold.plan(node, row, keyed.strides, request.reduction, 0, keyed.entry_count, segments, segments,
            limits);
  if (node->workspace_bytes < with_scratch) node->workspace_bytes = with_scratch;
  return DOP_OK;
}

dop_status sorted_fold::run(const dop_launch *launch, const keying &keyed, control *head,
                            dop_error *error) const {
  if (in_chunks) {
    DOP_TRY(chunks.split(launch, head, {}, error));
    DOP_TRY(chunks.list(launch, grouped.in(launch), fold.lists_in(launch, head), error));
  } else {
    DOP_TRY(groups.run(launch, keyed, head, error));
    DOP_TRY(
        fold.list_segments(launch, head, groups.grouped_keys(launch), keyed.keys.skipped, error));
  }
  const uint32_t *entries = in_chunks ? grouped.in(launch) : groups.grouped_entries(launch);
  fold_operands operands{};
  operands.terms = {reinterpret_cast<const char *>(entries), 4, 4};
  operands.term_mask = UINT32_MAX;
  operands.term_extent = keyed.entry_count;
  operands.values = input_of(launch, DOP_VALUES_INPUT);
  operands.table = output_of(launch);
  return fold.run(launch, head, operands, keyed.values_of_entry, keyed.table_of_key, error);
}

}  // namespace dop
