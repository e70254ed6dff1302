#include "loops/cuda/reduce/softmax.cuh"

#include "loops/cuda/reduce/summed_pieces.cuh"

namespace dop {
namespace {

__device__ double weight_of(float shifted) { return dop_exp_f32(shifted); }
__device__ double weight_of(double shifted) { return dop_exp_f64(shifted); }

template <dop_dtype Dtype, int Length>
struct normalise {
  using value = typename dop_types_of<Dtype>::value;
  using stored = stored_as<Dtype>;
  using terms = pack<stored, Length>;
  using peaks = numbers<value, Length>;
  using sums = numbers<double, Length>;

  static constexpr int length = Length;

  dop_softmax_kind kind;

  static __device__ peaks higher(const peaks &a, const peaks &b) {
    return peaks::each([&](int c) { return DOP_PEAK(a.of[c], b.of[c]); });
  }

  static __device__ peaks no_peaks() {
    return peaks::each([](int) { return -INFINITY; });
  }

  static __device__ sums weights(const terms &bits, const peaks &peak) {
    return sums::each([&](int c) { return weight_of(value_in<Dtype>(bits, c) - peak.of[c]); });
  }

  template <class Team>
  static __device__ peaks find_peaks(const team_job &job, const Team &team) {
    peaks peak = no_peaks();
    team.template walk<terms>(job, [&](uint32_t, int64_t, const terms &bits) {
      peak = higher(peak, peaks::each([&](int c) { return value_in<Dtype>(bits, c); }));
    });
    return team.agree(peak, higher);
  }

  template <class Team>
  __device__ void finish(const team_job &job, const Team &team, const peaks &peak,
                         const sums &sum) const {
    if (!team.writes) return;
    if (kind == DOP_LOGSUMEXP) {
      if (team.rank > 0) return;
      store_rounded<Dtype, Length>(job.result(team.bag.key, team.at),
                                   [&](int c) { return dop_logsumexp(peak.of[c], sum.of[c]); });
    } else if (kind == DOP_SOFTMAX) {
      const sums scale =
          sums::each([&](int c) { return dop_softmax_scale(peak.of[c], sum.of[c]); });
      team.template walk<terms>(job, [&](uint32_t, int64_t row, const terms &bits) {
        const sums weight = weights(bits, peak);
        store_rounded<Dtype, Length>(job.result(row, team.at),
                                     [&](int c) { return weight.of[c] * scale.of[c]; });
      });
    } else {
      const sums shift =
          sums::each([&](int c) { return dop_log_softmax_shift(peak.of[c], sum.of[c]); });
      team.template walk<terms>(job, [&](uint32_t, int64_t row, const terms &bits) {
        store_rounded<Dtype, Length>(job.result(row, team.at), [&](int c) {
          return value_in<Dtype>(bits, c) - dop_log_softmax_base(peak.of[c]) - shift.of[c];
        });
      });
    }
  }

  __device__ void spoil(const team_job &job, int64_t row, const offsets<3> &at) const {
    spoiled_unit<terms>(false).store(job.result(row, at));
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const peaks peak = find_peaks(job, team);
    const auto term = [&](int64_t, const terms &bits) { return weights(bits, peak); };
    finish(job, team, peak, team.template sum_in_order<terms>(job, sums{}, term));
  }
};

struct softmax_note {
  double own_peak;
  double estimate;  // of the piece's sum, under its own peak
  double peak;
  shortcut<double> past;
  double sum;  // of the whole, in its first piece's note
};

template <dop_dtype Dtype, piece_step Step>
struct normalise_pieces : normalise<Dtype, 1> {
  using base = normalise<Dtype, 1>;
  using typename base::peaks;
  using typename base::terms;
  using typename base::value;
  using note = softmax_note;
  using team_of_piece = piece_team<note>;

  static constexpr bool joins = Step == add_pieces;

  static __device__ peaks as_peaks(double peak) { return {{static_cast<value>(peak)}}; }

  struct weigh {
    peaks peak;

    __device__ double operator()(const terms &bits) const {
      return base::weights(bits, peak).of[0];
    }
  };

  static __device__ void estimate(const team_job &job, const team_of_piece &team, note &own) {
    const peaks peak = base::find_peaks(job, team);
    double sum = 0;
    team.template walk<terms>(
        job, [&](uint32_t, int64_t, const terms &bits) { sum += weigh{peak}(bits); });
    sum = team.agree(sum, sum_of_two<double>);
    if (!team.leads()) return;
    own.own_peak = peak.of[0];
    own.estimate = sum;
  }

  static __device__ void find_shortcut(const team_job &job, const team_of_piece &team, note &own) {
    const peaks peak = team.agree_on_notes(
        team.count, base::no_peaks(), [](const note &other) { return as_peaks(other.own_peak); },
        base::higher);
    const auto rescaled = [&](const note &other) {
      return other.estimate * weight_of(static_cast<value>(other.own_peak) - peak.of[0]);
    };
    const double likely_sum = team.agree_on_notes(team.number, 0.0, rescaled, sum_of_two<double>);
    const shortcut<double> past = shortcut_past<terms>(job, team, likely_sum, weigh{peak});
    if (!team.leads()) return;
    own.peak = peak.of[0];
    own.past = past;
  }

  __device__ void add_up(const team_job &job, const team_of_piece &team, note &first) const {
    const peaks peak = as_peaks(first.peak);
    const double sum = sum_of_pieces<terms>(job, team, 0.0, weigh{peak});
    if (team.leads()) first.sum = sum;
    if (base::kind == DOP_LOGSUMEXP) base::finish(job, team, peak, {{sum}});
  }

  __device__ void run(const team_job &job, const team_of_piece &team) const {
    note &own = team.notes[team.number];
    if constexpr (Step == estimate_sums) estimate(job, team, own);
    if constexpr (Step == find_shortcuts) find_shortcut(job, team, own);
    if constexpr (Step == add_pieces) add_up(job, team, own);
    if constexpr (Step == write_pieces)
      base::finish(job, team, as_peaks(own.peak), {{team.notes[0].sum}});
  }
};

template <dop_dtype Dtype>
dop_status start_as(const dop_launch *launch, const bag_plan &bags, const fold_operands &operands,
                    dop_softmax_kind kind, dop_error *error) {
  using stored = stored_as<Dtype>;
  const dop_bagging &form = bags.form;
  const result_rows results = kind == DOP_LOGSUMEXP ? one_for_each_bag : one_for_each_term;
  const bool in_packs = comes_in_packs<stored>(form, DOP_BAG_X, operands.values, form.x_stride) &&
                        comes_in_packs<stored>(form, DOP_BAG_OUT, operands.table, form.out_stride);
  const auto start_whole = [&](auto work) {
    return start_teams(launch, bags, operands, results, work, error);
  };
  DOP_TRY(in_packs ? start_whole(normalise<Dtype, per_pack<stored>>{kind})
                   : start_whole(normalise<Dtype, 1>{kind}));
  DOP_TRY(start_on_pieces(launch, bags, operands, error,
                          normalise_pieces<Dtype, estimate_sums>{{kind}},
                          normalise_pieces<Dtype, find_shortcuts>{{kind}},
                          normalise_pieces<Dtype, add_pieces>{{kind}}));
  if (kind == DOP_LOGSUMEXP) return DOP_OK;
  return start_on_pieces(launch, bags, operands, error,
                         normalise_pieces<Dtype, write_pieces>{{kind}});
}

}  // namespace

dop_status plan_softmax(dop_node *node, bag_plan &bags, const dop_bagging &form, dop_error *error) {
  DOP_TRY(bags.plan(node, form, error));
  bags.fold.plan_pieces(node, form.index_count, sizeof(softmax_note));
  return DOP_OK;
}

dop_status softmax_bags(const dop_launch *launch, const bag_plan &bags,
                        const fold_operands &operands, dop_softmax_kind kind, dop_error *error) {
  dop_status status = DOP_OK;
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, bags.form.dtype, T, error,
                     status = start_as<T_dtype>(launch, bags, operands, kind, error));
  return status;
}

}  // namespace dop
