#include "helpers/pool_matches.h"
#include "loops/casting.h"
#include "loops/cuda/reduce/teams.cuh"

using namespace dop;

namespace {

enum { in_keys, in_values };

struct match_state {
  bag_plan bags;  // the EXTRA offset of a column is its number
  space<wide, 2> row;
  bool has_values;
};

template <dop_dtype Dtype>
struct sum_matches {
  using total = typename dop_types_of<Dtype>::value;
  using stored = unit<sizeof(typename dop_types_of<Dtype>::stored)>;

  const char *keys;
  const char *values;  // or null
  int64_t keys_stride;
  int64_t values_stride;
  space<wide, 2> row;

  static __device__ total value_of(stored bits) {
    return static_cast<total>(dop_real_of(bits, Dtype));
  }

  static __device__ total value_at(const char *element) {
    return value_of(__ldg(reinterpret_cast<const stored *>(element)));
  }

  __device__ void spoil(const team_job &job, int64_t bag, const offsets<3> &column) const {
    store_result<stored>(job, bag, column, UINT64_MAX);
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const offsets<2> column = row.locate(team.column.of[DOP_BAG_EXTRA]);
    const auto bag = static_cast<int64_t>(team.bag.key);
    const total key = value_at(keys + bag * keys_stride + column.of[in_keys]);
    const total sum = team.template sum_in_order<stored>(job, [&](int64_t term_row, stored bits) {
      const total match = value_of(bits) == key;
      if (!values) return match;
      return match * value_at(values + term_row * values_stride + column.of[in_values]);
    });
    if (!team.writes || team.rank > 0) return;
    store_result<stored>(job, bag, team.column, dop_round_f64(sum, Dtype, false));
  }
};

}  // namespace

dop_status dop_cuda_pool_matches_prepare(dop_node *node, const dop_pool_matches_args *args,
                                         dop_error *error) {
  auto *state = make_state<match_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  // A team has a column's offsets in three operands. Its number gives those in the other two.
  dop_bagging numbered = args->bagging;
  dop_dims others = numbered.row;
  int64_t columns_inside = 1;
  for (int d = others.rank - 1; d >= 0; d--) {
    dop_dim &dim = numbered.row.dim[d];
    others.dim[d] = {dim.extent, {dim.stride[DOP_BAG_EXTRA], dim.stride[DOP_BAG_VALUES]}};
    dim.stride[DOP_BAG_EXTRA] = columns_inside;
    columns_inside *= dim.extent;
  }
  state->row = space<wide, 2>::of(others);
  state->has_values = args->has_values;
  return state->bags.plan(node, numbered, error);
}

dop_status dop_cuda_pool_matches(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<match_state>(launch);
  const bag_plan &bags = state.bags;
  const dop_bagging &form = bags.form;
  DOP_TRY(bags.list_and_check(launch, error));
  const char *values = state.has_values ? input_of(launch, DOP_MATCH_VALUES) : nullptr;
  dop_status status = DOP_OK;
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, form.dtype, T, error, {
    const sum_matches<T_dtype> work{input_of(launch, DOP_MATCH_KEYS), values, form.extra_stride,
                                    form.values_stride, state.row};
    status = start_teams(launch, bags, bags.operands_in(launch), form.bag_count, work, error);
  });
  return status;
}
