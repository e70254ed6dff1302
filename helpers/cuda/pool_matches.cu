#include "helpers/pool_matches.h"
#include "loops/cuda/reduce/teams.cuh"

using namespace dop;

namespace {

enum { in_keys, in_values };

struct match_state {
  bag_plan bags;
  space<wide, 2> row;
  bool has_values;
};

template <dop_dtype Dtype, int Length>
struct sum_matches {
  using value = typename dop_types_of<Dtype>::value;
  using stored = stored_as<Dtype>;
  using terms = pack<stored, Length>;
  using totals = numbers<value, Length>;
  static constexpr int length = Length;

  const char *keys;
  const char *values;  // or null
  int64_t keys_stride;
  int64_t values_stride;
  space<wide, 2> row;

  __device__ void spoil(const team_job &job, int64_t bag, const offsets<3> &at) const {
    spoiled_unit<terms>(false).store(job.result(bag, at));
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const offsets<2> at = row.locate(team.column);
    const auto bag = static_cast<int64_t>(team.bag.key);
    const terms key = read_only<terms>(keys + bag * keys_stride + at.of[in_keys]);
    const auto term = [&](int64_t term_row, terms bits) {
      terms worth{};
      if (values) worth = read_only<terms>(values + term_row * values_stride + at.of[in_values]);
      return totals::each([&](int c) {
        const value match = value_in<Dtype>(bits, c) == value_in<Dtype>(key, c);
        return values ? match * value_in<Dtype>(worth, c) : match;
      });
    };
    const totals sum = team.template sum_in_order<terms>(job, totals{}, term);
    if (!team.writes || team.rank > 0) return;
    store_rounded<Dtype, Length>(job.result(bag, team.at), [&](int c) { return sum.of[c]; });
  }
};

}  // namespace

dop_status dop_cuda_pool_matches_prepare(dop_node *node, const dop_pool_matches_args *args,
                                         dop_error *error) {
  auto *state = make_state<match_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  dop_dims others = args->bagging.row;
  for (int d = 0; d < others.rank; d++) {
    dop_dim &dim = others.dim[d];
    dim = {dim.extent, {dim.stride[DOP_BAG_EXTRA], dim.stride[DOP_BAG_VALUES]}};
  }
  state->row = space<wide, 2>::of(others);
  state->has_values = args->has_values;
  return state->bags.plan(node, args->bagging, error);
}

dop_status dop_cuda_pool_matches(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<match_state>(launch);
  const bag_plan &bags = state.bags;
  const dop_bagging &form = bags.form;
  DOP_TRY(bags.list_and_check(launch, error));
  const char *values = state.has_values ? input_of(launch, DOP_MATCH_VALUES) : nullptr;
  const char *keys = input_of(launch, DOP_MATCH_KEYS);
  const fold_operands operands = bags.operands_in(launch);
  const auto start_as = [&](auto work) {
    work = {keys, values, form.extra_stride, form.values_stride, state.row};
    return start_teams(launch, bags, operands, one_for_each_bag, work, error);
  };
  dop_status status = DOP_OK;
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, form.dtype, T, error, {
    using stored = stored_as<T_dtype>;
    const bool in_packs =
        comes_in_packs<stored>(form, DOP_BAG_X, operands.values, form.x_stride) &&
        comes_in_packs<stored>(form, DOP_BAG_OUT, operands.table, form.out_stride) &&
        comes_in_packs<stored>(form, DOP_BAG_EXTRA, keys, form.extra_stride) &&
        (!values || comes_in_packs<stored>(form, DOP_BAG_VALUES, values, form.values_stride));
    status = in_packs ? start_as(sum_matches<T_dtype, per_pack<stored>>{})
                      : start_as(sum_matches<T_dtype, 1>{});
  });
  return status;
}
