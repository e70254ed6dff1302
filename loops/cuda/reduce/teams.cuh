// Gives each column of each bag, or each pack of columns, to a team: one thread if the bag is
// short, and else a share of a warp or of a block. Work that is more than a fold is written once,
// for all.
#ifndef DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH
#define DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH

#include "loops/casting.h"
#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/reduce/bags.cuh"

namespace dop {

template <dop_dtype Dtype>
using stored_as = unit<sizeof(typename dop_types_of<Dtype>::stored)>;

// One for each column of a pack.
template <class Number, int Length>
struct alignas(sizeof(Number) * Length % 16 == 0 ? 16 : alignof(Number)) numbers {
  Number of[Length];

  template <class Make>
  static __device__ numbers each(Make make) {
    numbers made;
#pragma unroll
    for (int c = 0; c < Length; c++) made.of[c] = make(c);
    return made;
  }

  __device__ void operator+=(const numbers &more) {
#pragma unroll
    for (int c = 0; c < Length; c++) of[c] += more.of[c];
  }
};

enum result_rows { one_for_each_bag, one_for_each_term };

struct team_job {
  fold_operands operands;
  segment_lists lists;
  int64_t x_stride;
  int64_t out_stride;
  space<wide, 3> row;
  uint32_t strip_blocks;  // the first blocks, which take the bags that are not short
  uint64_t out_rows;
  bands shorts;  // whose units are packs

  static team_job of(const dop_launch *launch, const bag_plan &bags,
                     const fold_operands &operands) {
    team_job made{};
    made.operands = operands;
    made.lists = bags.fold.lists_in(launch, bags.head.in(launch));
    made.x_stride = bags.form.x_stride;
    made.out_stride = bags.form.out_stride;
    made.row = bags.fold.row_by_scalars;
    return made;
  }

  __device__ char *result(int64_t out_row, const offsets<3> &at) const {
    return operands.table + at.of[DOP_BAG_OUT] + out_row * out_stride;
  }

  __device__ uint32_t listed(int kind) const {
    return min(lists.head->segment_count[kind], lists.capacity[kind]);
  }
};

template <class Stored>
__device__ Stored read_only(const char *address) {
  const auto bits = __ldg(reinterpret_cast<const unit<sizeof(Stored)> *>(address));
  Stored value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <dop_dtype Dtype, int Length>
__device__ auto value_in(const pack<stored_as<Dtype>, Length> &bits, int column) {
  return static_cast<typename dop_types_of<Dtype>::value>(dop_real_of(bits.get(column), Dtype));
}

// Stores result(c) for each column of a pack of floats.
template <dop_dtype Dtype, int Length, class Result>
__device__ void store_rounded(char *address, Result result) {
  pack<stored_as<Dtype>, Length> rounded{};
#pragma unroll
  for (int c = 0; c < Length; c++) rounded.put(c, dop_round_f64(result(c), Dtype, false));
  rounded.store(address);
}

// A thread's part in a team.
struct member {
  segment bag;
  uint64_t column;  // the first of its pack
  offsets<3> at;    // of that column
  uint32_t rank;    // it takes the terms rank, rank + size, and so on
  uint32_t size;
  bool writes;  // false in the spare columns of a strip, which repeat the last
};

template <int Batch>
struct walker : member {
  // Calls visit(i, place, row, bits) for those of each batch of this member's terms that are there,
  // and then end_batch(first). A place is among all the terms. All members have as many batches.
  template <class Stored, class Visit, class EndBatch>
  __device__ void in_batches(const team_job &job, Visit visit, EndBatch end_batch) const {
    const fold_operands &in = job.operands;
    int64_t next[Batch] = {};
    const auto request = [&](uint32_t first) {
      if (first >= bag.length) return;
      uint32_t place[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++)
        place[i] = bag.begin + min(first + rank + i * size, bag.length - 1);
      in.request_rows(place, next);
    };
    request(0);
    for (uint32_t first = 0; first < bag.length; first += Batch * size) {
      in.resolve_rows(next);
      int64_t row[Batch];
      Stored bits[Batch] = {};
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        row[i] = first + rank + i * size < bag.length ? next[i] : DOP_SLOT_SKIPPED;
        const char *term = in.values + at.of[DOP_BAG_X] + row[i] * job.x_stride;
        if (row[i] >= 0) bits[i] = read_only<Stored>(term);
      }
      request(first + Batch * size);
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        if (row[i] >= 0) visit(i, bag.begin + first + rank + i * size, row[i], bits[i]);
      }
      end_batch(first);
    }
  }

  // Calls visit(place, row, bits) for each of this member's terms, in order.
  template <class Stored, class Visit>
  __device__ void walk(const team_job &job, Visit visit) const {
    in_batches<Stored>(
        job, [&](int, uint32_t place, int64_t row, Stored bits) { visit(place, row, bits); },
        [](uint32_t) {});
  }
};

struct lone_thread : walker<4> {
  template <class Value, class Pick>
  __device__ Value agree(Value own, Pick /*pick*/) const {
    return own;
  }

  // Adds each term(row, bits).
  template <class Stored, class Total, class Term>
  __device__ Total sum_in_order(const team_job &job, Total sum, Term term) const {
    walk<Stored>(job, [&](uint32_t, int64_t row, Stored bits) { sum += term(row, bits); });
    return sum;
  }
};

constexpr uint32_t most_warp_teams = 8;

// A warp or a block is several teams, one for each pack of a strip. All its threads make the same
// calls.
template <int Batch>
struct crew_team : walker<Batch> {
  using walker<Batch>::bag;
  using walker<Batch>::rank;
  using walker<Batch>::size;

  uint32_t teams;

  __device__ uint32_t crew() const { return teams * size; }
  __device__ uint32_t leader() const { return threadIdx.x - rank * teams; }

  __device__ void meet() const {
    if (crew() == 32) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  // What `pick` leaves of all the members' values. It is given neighbours, the earlier one first.
  template <class Value, class Pick>
  __device__ Value agree(Value own, Pick pick) const {
    __shared__ Value offered[block_threads];
    offered[threadIdx.x] = own;
    meet();
    for (uint32_t gap = 1; gap < size; gap *= 2) {
      if ((rank & (2 * gap - 1)) == 0)
        offered[threadIdx.x] = own = pick(own, offered[threadIdx.x + gap * teams]);
      meet();
    }
    own = offered[leader()];
    meet();
    return own;
  }

  // All work out each term(row, bits), a tile at a time. Then each of the first `readers` members
  // calls take(term) for all of them, in order.
  template <class Stored, class Total, class Term, class Take>
  __device__ void in_order(const team_job &job, uint32_t readers, Term term, Take take) const {
    Total *tile = own_tile<Total>();
    // For the terms that are skipped. Adding +0 would change a sum of -0.
    const Total nothing = Total::each([](int) { return -0.0F; });
    Total own[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) own[i] = nothing;
    const auto read_tile = [&](uint32_t first) {
      meet();
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        tile[i * size + rank] = own[i];
        own[i] = nothing;
      }
      meet();
      if (rank >= readers) return;
      const uint32_t count = min(Batch * size, bag.length - first);
      // The tile is full, so this may go past the last term.
#pragma unroll(Batch / 2)
      for (uint32_t k = 0; k < count; k += Batch) {
        const auto some = *reinterpret_cast<const numbers<Total, Batch> *>(tile + k);
#pragma unroll
        for (int i = 0; i < Batch; i++) take(some.of[i]);
      }
    };
    this->template in_batches<Stored>(
        job, [&](int i, uint32_t, int64_t row, Stored bits) { own[i] = term(row, bits); },
        read_tile);
  }

  // The first member adds the terms, and each gets the sum.
  template <class Stored, class Total, class Term>
  __device__ Total sum_in_order(const team_job &job, Total sum, Term term) const {
    in_order<Stored, Total>(job, 1, term, [&](const Total &next) { sum += next; });
    Total &shared = *own_tile<Total>();
    if (rank == 0) shared = sum;
    meet();
    sum = shared;
    meet();
    return sum;
  }

 private:
  // Padded, so that the teams' tiles begin in different banks.
  template <class Total>
  __device__ Total *own_tile() const {
    constexpr uint32_t padding = (15 + sizeof(Total)) / sizeof(Total);
    constexpr uint32_t of_warp = 32 * Batch + most_warp_teams * padding;
    __shared__ alignas(16) Total tiles[block_threads / 32 * of_warp];
    return tiles + (threadIdx.x & ~(crew() - 1)) / 32 * of_warp +
           (threadIdx.x & (teams - 1)) * (Batch * size + padding);
  }
};

// The longest bags come first, and in narrow strips, so that more blocks share them. Blocks take
// those, and warps the medium ones, which would leave most of a block idle.
template <class Work>
__device__ void work_in_strips(const team_job &job, const Work &work) {
  constexpr uint32_t warps = block_threads / 32;
  const uint64_t packs = job.shorts.row_units;
  uint64_t item = blockIdx.x;
  uint32_t crews = job.strip_blocks;
  uint32_t crew = block_threads;
  for (int kind = hot_class; kind > short_class; kind--) {
    if (kind == long_class - 1) {
      item = item * warps + threadIdx.x / 32;
      crews *= warps;
      crew = 32;
    }
    const uint64_t widest = kind == long_class                ? 32
                            : kind == hot_class && packs < 64 ? 1
                                                              : most_warp_teams;
    const uint32_t teams = 1U << dop_bits_for(min(widest, packs));
    const uint32_t place = threadIdx.x & (crew - 1);
    const uint64_t strips = (packs + teams - 1) / teams;
    const uint64_t items = strips * job.listed(kind);
    for (; item < items; item += crews) {
      const uint64_t own = item % strips * teams + (place & (teams - 1));
      const uint64_t column = min(own, packs - 1) * Work::length;
      work.run(job, crew_team<(Work::length > 1 ? 4 : 8)>{
                        {{job.lists.list[kind][item / strips], column, job.row.locate(column),
                          place / teams, crew / teams, own < packs}},
                        teams});
    }
    item -= items;
  }
}

// Work has the length of its packs, run(job, team), and spoil(job, row of the output, at) for after
// a bad index.
template <class Work, int Resident>
__global__ void __launch_bounds__(block_threads, resident_blocks(Resident))
    work_in_teams(const __grid_constant__ team_job job, const __grid_constant__ Work work) {
  await_previous_kernel();
  const fold_operands &in = job.operands;
  const bool spoils = job.lists.head->guard;
  if (blockIdx.x < job.strip_blocks) {
    if (!spoils) work_in_strips(job, work);
    return;
  }
  const bands::seat own = job.shorts.seat_in(blockIdx.x - job.strip_blocks);
  const uint64_t column = own.unit * Work::length;
  const offsets<3> at = job.row.locate(column);
  if (spoils) {
    for (uint64_t row = own.first; row < job.out_rows; row += job.shorts.step)
      work.spoil(job, row, at);
    return;
  }
  const uint64_t bags = in.bag_offsets.first ? in.bag_count : job.listed(short_class);
  for (uint64_t number = own.first; number < bags; number += job.shorts.step) {
    const segment bag = in.bag_offsets.first
                            ? bag_between(in.bag_offsets, number, number + 1, in.term_count)
                            : job.lists.list[short_class][number];
    if (bag.length <= DOP_CUDA_SHORT_SEGMENT)
      work.run(job, lone_thread{{{bag, column, at, 0, 1, true}}});
  }
}

// Whether the rows of a table, which is `operand` in the bagging's row, can be read in packs.
template <class Stored>
bool comes_in_packs(const dop_bagging &form, int operand, const char *table, int64_t row_stride) {
  constexpr int width = sizeof(Stored);
  dop_dims outer = form.row;
  const dop_dim inner = outer.rank > 0 ? dop_dims_remove(&outer, outer.rank - 1) : innermost(outer);
  const alignment all = alignment_of(outer, operand).with(table).with(row_stride);
  return inner.stride[operand] == width &&
         all.with(inner.extent * width).widest() >= per_pack<Stored> * width;
}

// After the bags are listed. Resident blocks bound the registers of a thread.
template <int Resident = 3, class Work>
dop_status start_teams(const dop_launch *launch, const bag_plan &bags,
                       const fold_operands &operands, result_rows results, const Work &work,
                       dop_error *error) {
  const dop_bagging &form = bags.form;
  const int64_t packs = form.row.count / Work::length;
  const int64_t out_rows = results == one_for_each_bag ? form.bag_count : form.index_count;
  if (packs == 0 || out_rows == 0) return DOP_OK;
  note(launch, Work::length > 1 ? DOP_CUDA_team_packs : DOP_CUDA_team_columns);
  const auto pass = [&](const fold_operands &given, const bands &shorts, bool takes_longer) {
    const int64_t strip_blocks = dop_min(bags.fold.capacity[short_class + 1] * packs,
                                         DOP_CUDA_STRIP_BLOCKS * bags.fold.multiprocessors);
    team_job job = team_job::of(launch, bags, given);
    job.strip_blocks = takes_longer ? static_cast<uint32_t>(strip_blocks) : 0;
    job.out_rows = out_rows;
    job.shorts = shorts;
    return start(launch, error, work_in_teams<Work, Resident>,
                 {job.strip_blocks + shorts.all_blocks()}, job, work);
  };
  // Teams wait on memory more than on its bandwidth, and lose by bands.
  return bags.fold.in_passes(launch, operands, packs, 0, results == one_for_each_bag, pass);
}

}  // namespace dop

#endif
