#include "loops/cuda/reduce/softmax.cuh"
#include "loops/cuda/reduce/teams.cuh"

namespace dop {
namespace {

__device__ double weight_of(float shifted) { return dop_exp_f32(shifted); }
__device__ double weight_of(double shifted) { return dop_exp_f64(shifted); }

template <dop_dtype Dtype>
struct normalise {
  using value = typename dop_types_of<Dtype>::value;
  using stored = unit<sizeof(typename dop_types_of<Dtype>::stored)>;

  static constexpr int length = 1;

  dop_softmax_kind kind;

  static __device__ value value_of(stored bits) {
    return static_cast<value>(dop_real_of(bits, Dtype));
  }

  __device__ void spoil(const team_job &job, int64_t row, uint64_t column) const {
    store_result<stored>(job, row, column, UINT64_MAX);
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const auto higher = [](value a, value b) { return DOP_PEAK(a, b); };
    const auto store = [&](int64_t row, double result) {
      store_result<stored>(job, row, team.column, dop_round_f64(result, Dtype, false));
    };
    value peak = -INFINITY;
    team.template walk<stored>(
        job, [&](uint32_t, int64_t, stored bits) { peak = higher(peak, value_of(bits)); });
    peak = team.agree(peak, higher);
    const auto weight = [peak](int64_t /*row*/, stored bits) {
      return weight_of(value_of(bits) - peak);
    };
    const double sum = team.template sum_in_order<stored>(job, weight);
    if (!team.writes) return;
    if (kind == DOP_LOGSUMEXP) {
      if (team.rank == 0) store(team.bag.key, dop_logsumexp(peak, sum));
    } else if (kind == DOP_SOFTMAX) {
      const double scale = dop_softmax_scale(peak, sum);
      team.template walk<stored>(
          job, [&](uint32_t, int64_t row, stored bits) { store(row, weight(row, bits) * scale); });
    } else {
      const double base = dop_log_softmax_base(peak);
      const double shift = dop_log_softmax_shift(peak, sum);
      team.template walk<stored>(job, [&](uint32_t, int64_t row, stored bits) {
        store(row, value_of(bits) - base - shift);
      });
    }
  }
};

}  // namespace

dop_status softmax_bags(const dop_launch *launch, const bag_plan &bags,
                        const fold_operands &operands, dop_softmax_kind kind, dop_error *error) {
  const int64_t out_rows = kind == DOP_LOGSUMEXP ? bags.form.bag_count : bags.form.index_count;
  dop_status status = DOP_OK;
  DOP_DISPATCH_DTYPE(
      DOP_FLOAT_TYPES, bags.form.dtype, T, error,
      status = start_teams(launch, bags, operands, out_rows, normalise<T_dtype>{kind}, error));
  return status;
}

}  // namespace dop
