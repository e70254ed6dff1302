#include "helpers/segment_arg.h"

#include <cuda/std/limits>

#include "loops/cuda/reduce/pieces.cuh"
#include "loops/ranking.h"

using namespace dop;

namespace {

struct arg_state {
  bag_plan bags;
  dop_ranking ranking;
};

template <class Stored>
struct candidate_of {
  using key_type = std::conditional_t<sizeof(Stored) == 8, int64_t, int32_t>;

  key_type key;
  uint32_t place;  // among all the terms
  Stored bits;
};

constexpr uint32_t no_place = UINT32_MAX;

template <class Stored, int Length>
struct find_extremes {
  using terms = pack<Stored, Length>;
  using candidate = candidate_of<Stored>;
  using key_type = typename candidate::key_type;
  using partial = numbers<candidate, Length>;
  static constexpr int length = Length;

  dop_ranking ranking;
  char *rows;
  int64_t rows_stride;

  __device__ key_type key_of(Stored bits) const {
    if constexpr (sizeof(Stored) == 8) {
      return dop_wide_key(bits, sizeof bits, ranking);
    } else {
      return dop_narrow_key(bits, sizeof bits, ranking);
    }
  }

  __device__ bool is_bool() const { return sizeof(Stored) == 1 && ranking.is_bool; }

  static __device__ partial none() {
    return partial::each([](int) {
      return candidate{cuda::std::numeric_limits<key_type>::min(), no_place, 0};
    });
  }

  static __device__ partial pick(const partial &one, const partial &other) {
    return partial::each([&](int c) {
      const candidate &a = one.of[c];
      const candidate &b = other.of[c];
      return b.key > a.key || (b.key == a.key && b.place < a.place) ? b : a;
    });
  }

  template <class Team>
  __device__ partial gather(const team_job &job, const Team &team) const {
    partial best = none();
    team.template walk<terms>(job, [&](uint32_t place, int64_t, const terms &bits) {
      // A member meets its terms in order, so a tie leaves what it has.
      const bool is_first = best.of[0].place == no_place;
#pragma unroll
      for (int c = 0; c < Length; c++) {
        const key_type key = key_of(bits.get(c));
        if (is_first || key > best.of[c].key) best.of[c] = {key, place, bits.get(c)};
      }
    });
    return best;
  }

  __device__ void put(const team_job &job, const offsets<3> &at, int64_t bag, const terms &bits,
                      const numbers<int64_t, Length> &winners) const {
    bits.store(job.result(bag, at));
    *reinterpret_cast<numbers<int64_t, Length> *>(rows + at.of[DOP_BAG_EXTRA] + bag * rows_stride) =
        winners;
  }

  // The winners' rows are read again, from the cache, as keeping them would take registers.
  __device__ void store(const team_job &job, const offsets<3> &at, int64_t bag,
                        const partial &best) const {
    const fold_operands &in = job.operands;
    auto winners = numbers<int64_t, Length>::each([](int) { return -1; });
    terms bits{};
    if (best.of[0].place != no_place) {
      const auto places = numbers<uint32_t, Length>::each(
          [&](int c) { return dop_min(best.of[c].place, in.term_count - 1); });
      in.request_rows(places.of, winners.of);
      in.resolve_rows(winners.of);
    }
#pragma unroll
    for (int c = 0; c < Length; c++) {
      bits.put(c, is_bool() ? best.of[c].bits != 0 : best.of[c].bits);
      winners.of[c] = dop_max(winners.of[c], -1);
    }
    put(job, at, bag, bits, winners);
  }

  __device__ void spoil(const team_job &job, int64_t bag, const offsets<3> &at) const {
    put(job, at, bag, spoiled_unit<terms>(is_bool()),
        spoiled_unit<numbers<int64_t, Length>>(false));
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const partial best = team.agree(gather(job, team), pick);
    if (team.writes && team.rank == 0) store(job, team.at, team.bag.key, best);
  }
};

}  // namespace

dop_status dop_cuda_segment_arg_prepare(dop_node *node, const dop_segment_arg_args *args,
                                        dop_error *error) {
  auto *state = make_state<arg_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->ranking = dop_ranking_of(args->bagging.dtype, args->seeks_min);
  DOP_TRY(state->bags.plan(node, args->bagging, error));
  state->bags.fold.plan_pieces(node, args->bagging.index_count, sizeof(candidate_of<uint64_t>));
  return DOP_OK;
}

dop_status dop_cuda_segment_arg(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<arg_state>(launch);
  const dop_bagging &form = state.bags.form;
  DOP_TRY(state.bags.list_and_check(launch, error));
  const fold_operands operands = state.bags.operands_in(launch);
  char *rows = output_of(launch, 1);
  const auto ready = [&](auto work) {
    return decltype(work){state.ranking, rows, form.extra_stride};
  };
  const auto start_as = [&](auto work) {
    // It gains more from a fourth resident block than it loses by spills.
    return start_teams<4>(launch, state.bags, operands, one_for_each_bag, ready(work), error);
  };
  return with_unit<8>(dop_width(form.dtype), [&](auto unit) {
    using stored = typename decltype(unit)::type;
    const bool in_packs =
        comes_in_packs<stored>(form, DOP_BAG_X, operands.values, form.x_stride) &&
        comes_in_packs<stored>(form, DOP_BAG_OUT, operands.table, form.out_stride) &&
        comes_in_packs<int64_t>(form, DOP_BAG_EXTRA, rows, form.extra_stride);
    const find_extremes<stored, 1> by_columns{};
    const dop_status status =
        in_packs ? start_as(find_extremes<stored, per_pack<stored>>{}) : start_as(by_columns);
    if (status != DOP_OK) return status;
    return pick_from_pieces(launch, state.bags, operands, ready(by_columns), error);
  });
}
