#include "loops/cuda/reduce/cut_folds.cuh"

#include "loops/cuda/reduce/fold.cuh"
#include "loops/cuda/reduce/summed_pieces.cuh"

namespace dop {
namespace {

template <class Fold>
constexpr bool is_float_sum = Fold::takes_weights || Fold::counts_terms;

// Folds in any order, which for a sum of floats gives only an estimate.
template <class Fold>
struct fold_freely {
  using stored = typename Fold::stored;

  struct partial {
    typename Fold::total total;
    uint32_t terms;
  };

  dop_reduction reduction;

  __device__ partial none() const { return {Fold::identity(reduction), 0}; }

  __device__ partial pick(const partial &a, const partial &b) const {
    return {Fold::apply(a.total, b.total), a.terms + b.terms};
  }

  template <class Team>
  __device__ partial gather(const team_job &job, const Team &team) const {
    partial own = none();
    team.template walk<stored>(job, [&](uint32_t, int64_t, stored bits) {
      own = pick(own, {Fold::term(reduction, bits), 1});
    });
    return own;
  }

  __device__ void store(const team_job &job, const offsets<3> &at, int64_t bag,
                        const partial &all) const {
    *reinterpret_cast<stored *>(job.result(bag, at)) =
        all.terms > 0 ? Fold::finish(reduction, all.total, all.terms) : 0;
  }
};

template <class Fold>
struct sum_pieces {
  using stored = typename Fold::stored;
  using total = typename Fold::total;
  static constexpr int resident = resident_for_sums;

  struct note : sum_note<total, DOP_CUDA_SUM_TRIALS> {
    uint32_t terms;
  };

  fold_freely<Fold> whole;

  __device__ uint32_t steps() const { return 2 * sum_rounds; }

  __device__ auto term() const {
    return [this](stored bits) { return Fold::term(whole.reduction, bits); };
  }

  __device__ void take(uint32_t round, const team_job &job, const piece_team<note> &team) const {
    if (round != estimate_round) return try_piece<stored>(round, job, team, term());
    const auto pick = [&](const auto &a, const auto &b) { return whole.pick(a, b); };
    const auto in_any_order = team.agree(whole.gather(job, team), pick);
    if (!team.leads()) return;
    team.notes[team.number].gain = in_any_order.total;
    team.notes[team.number].terms = in_any_order.terms;
  }

  __device__ void join(uint32_t round, const team_job &job, const piece_team<note> &team) const {
    if (round != shortcut_round) return guess_starts(team, whole.none().total);
    const uint32_t terms = team.agree_on_notes(
        0U, [](const note &own) { return own.terms; }, sum_of_two<uint32_t>);
    const total sum = sum_of_pieces<stored>(job, team, whole.none().total, term());
    if (team.leads()) whole.store(job, team.at, team.bag.key, {sum, terms});
  }
};

}  // namespace

void plan_cut_folds(dop_node *node, bag_plan &bags) {
  const int64_t terms = bags.form.index_count;
  with_fold(bags.fold.reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    if constexpr (is_float_sum<Fold>) {
      const int64_t columns = bags.form.row.count + DOP_CUDA_CUT_SUM_ROW_COLUMNS;
      if (bags.fold.weight_dtype || columns >= DOP_CUDA_CUT_SUM_COLUMNS) return;
      bags.fold.plan_pieces(
          node, terms, sizeof(typename sum_pieces<Fold>::note),
          dop_max(DOP_CUDA_WHOLE_SUM_TERMS, terms * columns / DOP_CUDA_CUT_SUM_COLUMNS));
    } else if constexpr (!is_product<Fold>) {
      bags.fold.plan_pieces(node, terms, sizeof(typename fold_freely<Fold>::partial));
    }
  });
}

dop_status fold_pieces(const dop_launch *launch, const bag_plan &bags,
                       const fold_operands &operands, dop_error *error) {
  return with_fold(bags.fold.reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    [[maybe_unused]] const fold_freely<Fold> whole{bags.fold.reduction};
    dop_status status = DOP_OK;
    if constexpr (is_float_sum<Fold>) {
      status = start_on_pieces(launch, bags, operands, sum_pieces<Fold>{whole}, error);
    } else if constexpr (!is_product<Fold>) {
      status = pick_from_pieces(launch, bags, operands, whole, error);
    }
    return status;
  });
}

}  // namespace dop
