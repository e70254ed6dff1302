#include "loops/cuda/reduce/order_free.cuh"

#include "loops/cuda/reduce/fold.cuh"
#include "loops/cuda/reduce/pieces.cuh"

namespace dop {
namespace {

template <class Fold>
constexpr bool has_no_order = false;
template <dop_dtype Type, dop_fold Fold>
constexpr bool has_no_order<fold<Type, Fold>> = Fold == DOP_FOLD_MAX ||
                                                (Fold == DOP_FOLD_ADD &&
                                                 !fold<Type, Fold>::is_float);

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

}  // namespace

void plan_order_free_pieces(dop_node *node, bag_plan &bags) {
  with_fold(bags.fold.reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    if constexpr (has_no_order<Fold>) {
      bags.fold.plan_pieces(node, bags.form.index_count,
                            sizeof(typename fold_freely<Fold>::partial));
    }
  });
}

dop_status fold_pieces(const dop_launch *launch, const bag_plan &bags,
                       const fold_operands &operands, dop_error *error) {
  const dop_reduction &reduction = bags.fold.reduction;
  return with_fold(reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    dop_status status = DOP_OK;
    if constexpr (has_no_order<Fold>) {
      status = pick_from_pieces(launch, bags, operands, fold_freely<Fold>{reduction}, error);
    }
    return status;
  });
}

}  // namespace dop
