// Gives each column of each bag to a team: one thread if the bag is short, and else a share of a
// block. Work that is more than a fold is written once, for either.
#ifndef DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH
#define DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH

#include "loops/cuda/reduce/bags.cuh"

namespace dop {

struct team_job {
  fold_operands operands;  // with no terms, a position names its own row
  segment_lists lists;
  uint32_t strip_blocks;  // the first blocks, which take the bags that are not short
  uint64_t out_rows;
  int64_t x_stride;
  int64_t out_stride;
  divisor<uint64_t> columns;
  space<wide, 3> row;

  __device__ uint32_t listed(int kind) const {
    return min(lists.head->segment_count[kind], lists.capacity[kind]);
  }
};

// A thread's part in a team.
struct member {
  segment bag;
  offsets<3> column;
  uint32_t rank;  // it takes the terms rank, rank + size, and so on
  uint32_t size;
  bool writes;  // false in the spare columns of a strip, which repeat the last

  // Calls visit(i, place, row, bits) for those of a batch of terms that are there, from `first` on.
  template <class Stored, int Batch, class Visit>
  __device__ void take_batch(const team_job &job, uint32_t first, Visit visit) const {
    const fold_operands &in = job.operands;
    int64_t row[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) row[i] = bag.begin + min(first + i * size, bag.length - 1);
    if (in.terms.first) {
      int64_t at[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) at[i] = row[i] * in.terms.stride;
      load_indices<false>(in.terms.first, at, in.terms.width, row);
#pragma unroll
      for (int i = 0; i < Batch; i++) row[i] &= in.term_mask;
      resolve_each(row, in.term_extent, in.term_mode);
    }
    Stored bits[Batch] = {};
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      if (first + i * size >= bag.length) row[i] = DOP_SLOT_SKIPPED;
      const char *term = in.values + column.of[DOP_BAG_X] + row[i] * job.x_stride;
      if (row[i] >= 0) bits[i] = __ldg(reinterpret_cast<const Stored *>(term));
    }
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      if (row[i] >= 0) visit(i, first + i * size, row[i], bits[i]);
    }
  }
};

template <int Batch>
struct walker : member {
  // Calls visit(place, row, bits) for each of this member's terms, in order.
  template <class Stored, class Visit>
  __device__ void walk(const team_job &job, Visit visit) const {
    for (uint32_t first = rank; first < bag.length; first += Batch * size) {
      take_batch<Stored, Batch>(job, first, [&](int, uint32_t place, int64_t row, Stored bits) {
        visit(place, row, bits);
      });
    }
  }
};

struct lone_thread : walker<4> {
  template <class Value, class Pick>
  __device__ Value agree(Value own, Pick /*pick*/) const {
    return own;
  }

  // The sum of term(row, bits), in that function's type.
  template <class Stored, class Term>
  __device__ auto sum_in_order(const team_job &job, Term term) const {
    decltype(term(0, Stored{})) sum = 0;
    walk<Stored>(job, [&](uint32_t, int64_t row, Stored bits) { sum += term(row, bits); });
    return sum;
  }
};

// A block is several teams, one for each column of a strip. All its threads make the same calls.
constexpr int strip_batch = 8;
struct block_team : walker<strip_batch> {
  uint32_t teams;

  // What `pick`, which may take its pairs in any order, leaves of all the members' values.
  template <class Value, class Pick>
  __device__ Value agree(Value own, Pick pick) const {
    __shared__ Value offered[block_threads];
    offered[threadIdx.x] = own;
    __syncthreads();
    for (uint32_t half = block_threads / 2; half >= teams; half /= 2) {
      if (threadIdx.x < half) offered[threadIdx.x] = own = pick(own, offered[threadIdx.x + half]);
      __syncthreads();
    }
    own = offered[threadIdx.x & (teams - 1)];
    __syncthreads();
    return own;
  }

  // All work out the terms, a tile at a time, and the first member adds them. Each gets the sum.
  template <class Stored, class Term>
  __device__ auto sum_in_order(const team_job &job, Term term) const {
    using total = decltype(term(0, Stored{}));
    __shared__ total tile[strip_batch * block_threads];
    __shared__ total sums[32];
    total sum = 0;
    for (uint32_t first = 0; first < bag.length; first += strip_batch * size) {
      total own[strip_batch] = {};
      take_batch<Stored, strip_batch>(
          job, first + rank,
          [&](int i, uint32_t, int64_t row, Stored bits) { own[i] = term(row, bits); });
      __syncthreads();
#pragma unroll
      for (int i = 0; i < strip_batch; i++) tile[i * block_threads + threadIdx.x] = own[i];
      __syncthreads();
      if (rank > 0) continue;
      const uint32_t count = min(strip_batch * size, bag.length - first);
#pragma unroll 16
      for (uint32_t k = 0; k < count; k++) sum += tile[k * teams + threadIdx.x];
    }
    if (rank == 0) sums[threadIdx.x] = sum;
    __syncthreads();
    return sums[threadIdx.x & (teams - 1)];
  }
};

// The longest bags come first, and in the narrowest strips, so that more blocks share them.
template <class Work>
__device__ void work_in_strips(const team_job &job, const Work &work) {
  const uint64_t columns = job.row.total;
  uint64_t item = blockIdx.x;
  for (int kind = hot_class; kind > short_class; kind--) {
    const uint64_t widest = kind != hot_class ? 32 : columns < 64 ? 1 : 8;
    const uint32_t teams = 1U << dop_bits_for(min(widest, columns));
    const uint64_t strips = (columns + teams - 1) / teams;
    const uint64_t items = strips * job.listed(kind);
    for (; item < items; item += job.strip_blocks) {
      const uint64_t column = item % strips * teams + (threadIdx.x & (teams - 1));
      work.run(job, block_team{{{job.lists.list[kind][item / strips],
                                 job.row.locate(min(column, columns - 1)), threadIdx.x / teams,
                                 block_threads / teams, column < columns}},
                               teams});
    }
    item -= items;
  }
}

// Work has run(job, team), and spoil(job, row of the output, column) for after a bad index.
template <class Work>
__global__ void __launch_bounds__(block_threads, resident_blocks(3))
    work_in_teams(const __grid_constant__ team_job job, const __grid_constant__ Work work) {
  await_previous_kernel();
  const fold_operands &in = job.operands;
  const bool spoils = job.lists.head->guard;
  if (blockIdx.x < job.strip_blocks) {
    if (!spoils) work_in_strips(job, work);
    return;
  }
  const uint64_t bags = in.bag_offsets.first ? in.bag_count : job.listed(short_class);
  const uint64_t items = (spoils ? job.out_rows : bags) * job.row.total;
  const uint64_t step = uint64_t{gridDim.x - job.strip_blocks} * block_threads;
  for (uint64_t item = uint64_t{blockIdx.x - job.strip_blocks} * block_threads + threadIdx.x;
       item < items; item += step) {
    uint64_t number = item;
    const offsets<3> column = job.row.locate(job.columns.split(number));
    if (spoils) {
      work.spoil(job, number, column);
      continue;
    }
    const segment bag = in.bag_offsets.first
                            ? bag_between(in.bag_offsets, number, number + 1, in.term_count)
                            : job.lists.list[short_class][number];
    if (bag.length <= DOP_CUDA_SHORT_SEGMENT)
      work.run(job, lone_thread{{{bag, column, 0, 1, true}}});
  }
}

template <class Stored>
__device__ void store_result(const team_job &job, int64_t row, const offsets<3> &column,
                             uint64_t bits) {
  char *result = job.operands.table + row * job.out_stride + column.of[DOP_BAG_OUT];
  *reinterpret_cast<Stored *>(result) = static_cast<Stored>(bits);
}

// After the bags are listed.
template <class Work>
dop_status start_teams(const dop_launch *launch, const bag_plan &bags,
                       const fold_operands &operands, int64_t out_rows, const Work &work,
                       dop_error *error) {
  const int64_t columns = bags.form.row.count;
  if (columns == 0 || out_rows == 0) return DOP_OK;
  // How many bags there are of each length is known only on the device, so the blocks loop.
  const int64_t resident = 4 * bags.fold.multiprocessors;
  const int64_t strip_blocks = dop_min(bags.fold.capacity[short_class + 1] * columns, 2 * resident);
  const int64_t short_items = dop_max(bags.fold.segment_bound, 1) * columns;
  const int64_t short_blocks = dop_min(dop_ceil_div(short_items, block_threads), 8 * resident);
  const team_job job{operands,
                     bags.fold.lists_in(launch, bags.head.in(launch)),
                     static_cast<uint32_t>(strip_blocks),
                     static_cast<uint64_t>(out_rows),
                     bags.form.x_stride,
                     bags.form.out_stride,
                     divisor<uint64_t>::of(columns),
                     bags.fold.row_by_scalars};
  return start(launch, error, work_in_teams<Work>, {strip_blocks + short_blocks}, job, work);
}

}  // namespace dop

#endif
