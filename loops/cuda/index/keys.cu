#include "loops/cuda/index/keys.cuh"

#include <cinttypes>

namespace dop {
namespace {

dop_dims inserted(const dop_dims &lanes, int place, const dop_dims &inner) {
  dop_dims dims;
  dop_dims_init(&dims);
  for (int d = 0; d < place; d++) dop_dims_add(&dims, lanes.dim[d]);
  dop_dims_add_all(&dims, &inner);
  for (int d = place; d < lanes.rank; d++) dop_dims_add(&dims, lanes.dim[d]);
  return dims;
}

}  // namespace

dop_status check_entry_count(int64_t count, dop_error *error) {
  if (count <= DOP_CUDA_MOST_KEYED_ENTRIES) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED,
                  "index has %" PRId64 " entries, and one CUDA call can order %" PRId64, count,
                  DOP_CUDA_MOST_KEYED_ENTRIES);
}

dop_status keying::plan(const dop_indexing &indexing, dop_error *error) {
  dop_dims lanes = indexing.lanes;
  const int walk_place = dop_lanes_outside(&lanes, &indexing.walk, DOP_INDEX);
  const int slot_place = dop_lanes_outside(&lanes, &indexing.slots, DOP_TABLE);
  const dop_dims table = only_operand(inserted(lanes, slot_place, indexing.slots), DOP_TABLE);

  key_count = 1;
  for (int d = lanes.rank; d >= 0; d--) {
    if (d < lanes.rank) {
      lanes.dim[d].stride[DOP_TABLE] = key_count;
      key_count *= lanes.dim[d].extent;
    }
    if (d == slot_place) {
      keys.slot_step = key_count;
      key_count *= indexing.slots.count;
    }
  }
  // A bad index cancels the run, so its key need not sort apart, which could take one more bit.
  const dop_index_mode mode = indexing.rule.mode;
  const bool skips = mode == DOP_INDEX_PADDED || mode == DOP_INDEX_SKIP;
  keys.skipped = key_count;
  key_limit = key_count + skips;

  dop_dims dims = inserted(lanes, walk_place, indexing.walk);
  dop_dims_merge(&dims);
  entry_count = dims.count;
  DOP_TRY(check_entry_count(entry_count, error));
  entries.plan(dims, indexing.rule);
  values_of_entry = space<wide, 1>::of(only_operand(dims, DOP_VALUES));
  table_of_key = space<wide, 1>::of(table);
  entry_dims = dims;
  table_dims = table;
  strides = alignment_of(table, 0, alignment_of(dims, DOP_VALUES));
  return DOP_OK;
}

}  // namespace dop
