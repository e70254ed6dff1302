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

template <class Stored>
struct find_extremes {
  dop_dtype dtype;
  bool seeks_min;
  char *rows;
  int64_t rows_stride;

  __device__ void store(const team_job &job, int64_t bag, const offsets<3> &column, uint64_t bits,
                        int64_t row) const {
    store_result<Stored>(job, bag, column, dtype == DOP_BOOL ? bits != 0 : bits);
    *reinterpret_cast<int64_t *>(rows + bag * rows_stride + column.of[DOP_BAG_EXTRA]) = row;
  }

  __device__ void spoil(const team_job &job, int64_t bag, const offsets<3> &column) const {
    store(job, bag, column, dtype == DOP_BOOL ? 0 : UINT64_MAX, -1);
  }

  __device__ int64_t key_of(Stored bits) const {
    DOP_DISPATCH_DTYPE_OR(DOP_NUMERIC_TYPES, dtype, T, break, {
      if constexpr (sizeof(T) == sizeof(Stored)) return dop_rank_key(bits, T_dtype, seeks_min);
    });
    __builtin_unreachable();
  }

  template <class Team>
  __device__ void run(const team_job &job, const Team &team) const {
    const auto better = [](const candidate &a, const candidate &b) {
      return b.key > a.key || (b.key == a.key && b.place < a.place) ? b : a;
    };
    candidate best{INT64_MIN, -1, UINT32_MAX};
    team.template walk<Stored>(job, [&](uint32_t place, int64_t row, Stored bits) {
      best = better(best, {key_of(bits), row, place});
    });
    best = team.agree(best, better);
    if (!team.writes || team.rank > 0) return;
    const char *winner = job.operands.values + best.row * job.x_stride + team.column.of[DOP_BAG_X];
    const Stored bits = best.row < 0 ? 0 : *reinterpret_cast<const Stored *>(winner);
    store(job, team.bag.key, team.column, bits, best.row);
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
  return with_unit<8>(dop_width(form.dtype), [&](auto unit) {
    const find_extremes<typename decltype(unit)::type> work{
        form.dtype, state.seeks_min, output_of(launch, 1), form.extra_stride};
    return start_teams(launch, state.bags, state.bags.operands_in(launch), form.bag_count, work,
                       error);
  });
}
