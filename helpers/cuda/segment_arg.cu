#include "helpers/segment_arg.h"
#include "loops/cuda/reduce/teams.cuh"
#include "loops/ranking.h"

using namespace dop;

namespace {

struct arg_state {
  bag_plan bags;
  bool seeks_min;
};

struct candidate {
  int64_t key;
  int64_t row;
  uint32_t place;
};

template <class Stored, int Length>
struct find_extremes {
  using terms = pack<Stored, Length>;
  static constexpr int length = Length;

  dop_dtype dtype;
  bool seeks_min;
  char *rows;
  int64_t rows_stride;

  __device__ void store(const team_job &job, int64_t bag, uint64_t column, uint64_t bits,
                        int64_t row) const {
    store_result<Stored>(job, bag, column, dtype == DOP_BOOL ? bits != 0 : bits);
    char *winner = rows + bag * rows_stride + job.row.locate(column).of[DOP_BAG_EXTRA];
    *reinterpret_cast<int64_t *>(winner) = row;
  }

  __device__ void spoil(const team_job &job, int64_t bag, uint64_t column) const {
    store(job, bag, column, dtype == DOP_BOOL ? 0 : UINT64_MAX, -1);
  }

  __device__ void rank(const terms &bits, int64_t (&key)[Length]) const {
    DOP_DISPATCH_DTYPE_OR(DOP_NUMERIC_TYPES, dtype, T, break, {
      if constexpr (sizeof(T) == sizeof(Stored)) {
        for (int c = 0; c < Length; c++) key[c] = dop_rank_key(bits.get(c), T_dtype, seeks_min);
        return;
      }
    });
    __builtin_unreachable();
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const auto better = [](const candidate &a, const candidate &b) {
      return b.key > a.key || (b.key == a.key && b.place < a.place) ? b : a;
    };
    candidate best[Length];
#pragma unroll
    for (int c = 0; c < Length; c++) best[c] = {INT64_MIN, -1, UINT32_MAX};
    team.template walk<terms>(job, [&](uint32_t place, int64_t row, const terms &bits) {
      int64_t key[Length];
      rank(bits, key);
      // A member meets its terms in order, so a tie leaves what it has.
      const bool is_first = best[0].row < 0;
#pragma unroll
      for (int c = 0; c < Length; c++) {
        if (is_first || key[c] > best[c].key) best[c] = {key[c], row, place};
      }
    });
    Stored bits[Length] = {};
#pragma unroll
    for (int c = 0; c < Length; c++) {
      best[c] = team.agree(best[c], better);
      const char *winner = job.operands.values + best[c].row * job.x_stride + team.x_offset;
      if (team.rank == 0 && best[c].row >= 0) bits[c] = reinterpret_cast<const Stored *>(winner)[c];
    }
    if (!team.writes || team.rank > 0) return;
#pragma unroll
    for (int c = 0; c < Length; c++)
      store(job, team.bag.key, team.column + c, bits[c], best[c].row);
  }
};

}  // namespace

dop_status dop_cuda_segment_arg_prepare(dop_node *node, const dop_segment_arg_args *args,
                                        dop_error *error) {
  auto *state = make_state<arg_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->seeks_min = args->seeks_min;
  return state->bags.plan(node, args->bagging, error);
}

dop_status dop_cuda_segment_arg(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<arg_state>(launch);
  const dop_bagging &form = state.bags.form;
  DOP_TRY(state.bags.list_and_check(launch, error));
  const fold_operands operands = state.bags.operands_in(launch);
  const auto start_as = [&](auto work) {
    work = {form.dtype, state.seeks_min, output_of(launch, 1), form.extra_stride};
    return start_teams(launch, state.bags, operands, form.bag_count, work, error);
  };
  return with_unit<8>(dop_width(form.dtype), [&](auto unit) {
    using stored = typename decltype(unit)::type;
    return comes_in_packs<stored>(form, DOP_BAG_X, operands.values, form.x_stride)
               ? start_as(find_extremes<stored, per_pack<stored>>{})
               : start_as(find_extremes<stored, 1>{});
  });
}
