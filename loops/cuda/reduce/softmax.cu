#include "loops/cuda/reduce/softmax.cuh"

#include "loops/cuda/reduce/summed_pieces.cuh"

namespace dop {
namespace {

__device__ double weight_of(float shifted) { return dop_exp_f32(shifted); }
__device__ double weight_of(double shifted) { return dop_exp_f64(shifted); }

struct softmax_task {
  dop_softmax_kind kind;
  void *kept_peaks;  // these two are null unless write_in_order follows
  void *kept_factors;
};

template <dop_dtype Dtype, int Length>
struct normalise : softmax_task {
  using value = typename dop_types_of<Dtype>::value;
  using stored = stored_as<Dtype>;
  using terms = pack<stored, Length>;
  using peaks = numbers<value, Length>;
  using sums = numbers<double, Length>;

  static constexpr int length = Length;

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

  // With the peaks, all that a bag's results need.
  __device__ sums factors_of(const peaks &peak, const sums &sum) const {
    if (kind == DOP_SOFTMAX)
      return sums::each([&](int c) { return dop_softmax_scale(peak.of[c], sum.of[c]); });
    return sums::each([&](int c) { return dop_log_softmax_shift(peak.of[c], sum.of[c]); });
  }

  __device__ void store_result(char *address, const terms &bits, const peaks &peak,
                               const sums &factor) const {
    if (kind == DOP_SOFTMAX) {
      const sums weight = weights(bits, peak);
      store_rounded<Dtype, Length>(address, [&](int c) { return weight.of[c] * factor.of[c]; });
    } else {
      store_rounded<Dtype, Length>(address, [&](int c) {
        return value_in<Dtype>(bits, c) - dop_log_softmax_base(peak.of[c]) - factor.of[c];
      });
    }
  }

  template <class Kept>
  static __device__ Kept &kept_for(const team_job &job, void *all, uint64_t bag, uint64_t column) {
    return static_cast<Kept *>(all)[(bag * job.row.total + column) / Length];
  }

  template <class Team>
  __device__ void finish(const team_job &job, const Team &team, const peaks &peak,
                         const sums &sum) const {
    if (!team.writes || (team.rank > 0 && (kind == DOP_LOGSUMEXP || kept_peaks))) return;
    if (kind == DOP_LOGSUMEXP) {
      return store_rounded<Dtype, Length>(job.result(team.bag.key, team.at), [&](int c) {
        return dop_logsumexp(peak.of[c], sum.of[c]);
      });
    }
    const sums factor = factors_of(peak, sum);
    if (kept_peaks) {
      kept_for<peaks>(job, kept_peaks, team.bag.key, team.column) = peak;
      kept_for<sums>(job, kept_factors, team.bag.key, team.column) = factor;
      return;
    }
    team.template walk<terms>(job, [&](uint32_t, int64_t row, const terms &bits) {
      store_result(job.result(row, team.at), bits, peak, factor);
    });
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

template <class Work>
__global__ void __launch_bounds__(block_threads)
    write_in_order(const __grid_constant__ team_job job, const __grid_constant__ Work work,
                   bag_ids of_rows, divisor<uint64_t> packs) {
  using peaks = typename Work::peaks;
  using sums = typename Work::sums;
  await_previous_kernel();
  const fold_operands &in = job.operands;
  uint64_t item = uint64_t{blockIdx.x} * block_threads + threadIdx.x;
  const uint64_t column = packs.split(item) * Work::length;
  const auto row = static_cast<int64_t>(item);
  if (row >= in.term_count) return;
  const offsets<3> at = job.row.locate(column);
  const auto bits =
      read_only<typename Work::terms>(in.values + at.of[DOP_BAG_X] + row * job.x_stride);
  const bool is_spoiled = job.lists.head->guard;
  const int64_t bag =
      dop_resolve_index(of_rows.ids[row], static_cast<int64_t>(in.bag_count), of_rows.mode);
  if (is_spoiled || bag < 0) return;
  const peaks peak = Work::template kept_for<peaks>(job, work.kept_peaks, bag, column);
  const sums factor = Work::template kept_for<sums>(job, work.kept_factors, bag, column);
  work.store_result(job.result(row, at), bits, peak, factor);
}

// A piece seldom doubles a sum of weights, so it needs few trials.
struct softmax_note : sum_note<double, DOP_CUDA_RISING_SUM_TRIALS> {
  double peak;  // at first the piece's own, under which its gain is estimated
  double sum;   // of the whole, in its first piece's note
};

template <dop_dtype Dtype>
struct normalise_pieces : normalise<Dtype, 1> {
  using base = normalise<Dtype, 1>;
  using typename base::peaks;
  using typename base::terms;
  using typename base::value;
  using note = softmax_note;
  using team_of_piece = piece_team<note>;
  static constexpr int resident = resident_for_sums;

  static __device__ peaks peak_in(const note &own) { return {{static_cast<value>(own.peak)}}; }

  struct weigh {
    peaks peak;

    __device__ double operator()(const terms &bits) const {
      return base::weights(bits, peak).of[0];
    }
  };

  __device__ bool writes_rows() const { return base::kind != DOP_LOGSUMEXP && !base::kept_peaks; }
  __device__ uint32_t steps() const { return 2 * sum_rounds + writes_rows(); }

  static __device__ void estimate(const team_job &job, const team_of_piece &team, note &own) {
    const peaks peak = base::find_peaks(job, team);
    double sum = 0;
    team.template walk<terms>(
        job, [&](uint32_t, int64_t, const terms &bits) { sum += weigh{peak}(bits); });
    sum = team.agree(sum, sum_of_two<double>);
    if (!team.leads()) return;
    own.peak = peak.of[0];
    own.gain = sum;
  }

  static __device__ void share_peak(const team_of_piece &team) {
    const peaks peak = team.agree_on_notes(base::no_peaks(), peak_in, base::higher);
    for (uint32_t piece = team.rank; piece < team.count; piece += team.size) {
      note &own = team.notes[piece];
      own.gain *= weight_of(peak_in(own).of[0] - peak.of[0]);
      own.peak = peak.of[0];
    }
    team.meet();
  }

  __device__ void take(uint32_t round, const team_job &job, const team_of_piece &team) const {
    note &own = team.notes[team.number];
    if (round == estimate_round) return estimate(job, team, own);
    if (round < sum_rounds) return try_piece<terms>(round, job, team, weigh{peak_in(own)});
    base::finish(job, team, peak_in(own), {{team.notes[0].sum}});
  }

  __device__ void join(uint32_t round, const team_job &job, const team_of_piece &team) const {
    if (round == estimate_round) share_peak(team);
    if (round != shortcut_round) return guess_starts(team, 0.0);
    const peaks peak = peak_in(team.notes[0]);
    const double sum = sum_of_pieces<terms>(job, team, 0.0, weigh{peak});
    if (!writes_rows()) base::finish(job, team, peak, {{sum}});
    if (team.leads()) team.notes[0].sum = sum;
  }
};

template <dop_dtype Dtype, int Length>
dop_status start_as(const dop_launch *launch, const softmax_plan &plan,
                    const fold_operands &operands, const bag_ids &of_rows, dop_error *error) {
  const bag_plan &bags = plan.bags;
  softmax_task task{plan.kind, nullptr, nullptr};
  if (plan.writes_in_order) task = {plan.kind, plan.peaks.in(launch), plan.factors.in(launch)};
  const result_rows results = plan.kind == DOP_LOGSUMEXP ? one_for_each_bag : one_for_each_term;
  // With four columns of f32, a team would run out of registers.
  const normalise<Dtype, Dtype == DOP_F32 ? (Length + 1) / 2 : Length> by_teams{task};
  DOP_TRY(start_teams(launch, bags, operands, results, by_teams, error));
  DOP_TRY(start_on_pieces(launch, bags, operands, normalise_pieces<Dtype>{{task}}, error));
  if (!plan.writes_in_order) return DOP_OK;
  note(launch, DOP_CUDA_softmax_in_order);
  const int64_t packs = bags.form.row.count / Length;
  return start(launch, error, write_in_order<normalise<Dtype, Length>>,
               {dop_ceil_div(bags.form.index_count * packs, block_threads)},
               team_job::of(launch, bags, operands), {task}, of_rows, divisor<uint64_t>::of(packs));
}

}  // namespace

dop_status softmax_plan::plan(dop_node *node, const dop_bagging &form, dop_softmax_kind chosen,
                              dop_error *error) {
  kind = chosen;
  DOP_TRY(bags.plan(node, form, error));
  bags.fold.plan_pieces(node, form.index_count, sizeof(softmax_note));
  const int64_t columns = form.row.count;
  writes_in_order = kind != DOP_LOGSUMEXP && form.index_count >= DOP_CUDA_ORDERLY_ROWS &&
                    columns > 0 && form.bag_count <= form.index_count / columns;
  if (!writes_in_order) return DOP_OK;
  peaks.reserve(node, form.bag_count * columns,
                form.dtype == DOP_F64 ? sizeof(double) : sizeof(float));
  factors.reserve(node, form.bag_count * columns);
  return DOP_OK;
}

dop_status softmax_plan::run(const dop_launch *launch, const fold_operands &operands,
                             const bag_ids &of_rows, dop_error *error) const {
  const dop_bagging &form = bags.form;
  dop_status status = DOP_OK;
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, form.dtype, T, error, {
    using stored = stored_as<T_dtype>;
    const bool in_packs =
        comes_in_packs<stored>(form, DOP_BAG_X, operands.values, form.x_stride) &&
        comes_in_packs<stored>(form, DOP_BAG_OUT, operands.table, form.out_stride);
    const auto start_all = in_packs ? start_as<T_dtype, per_pack<stored>> : start_as<T_dtype, 1>;
    status = start_all(launch, *this, operands, of_rows, error);
  });
  return status;
}

}  // namespace dop
