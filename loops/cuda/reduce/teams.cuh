// Gives each column of each bag, or each pack of columns, to a team: one thread if the bag is
// short, and else a share of a warp or of a block. Work that is more than a fold is written once,
// for all.
#ifndef DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH
#define DOP_LOOPS_CUDA_REDUCE_TEAMS_CUH

#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/reduce/bags.cuh"

namespace dop {

static_assert(DOP_BAG_X == 0, "space::offset gives the first operand's");

struct team_job {
  fold_operands operands;  // with no terms, a position names its own row
  segment_lists lists;
  uint32_t strip_blocks;  // the first blocks, which take the bags that are not short
  uint64_t out_rows;
  int64_t x_stride;
  int64_t out_stride;
  uint64_t packs;  // in a row
  divisor<uint64_t> by_packs;
  space<wide, 3> row;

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

// A thread's part in a team.
struct member {
  segment bag;
  uint64_t column;  // the first of its pack
  int64_t x_offset;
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
      const char *term = in.values + x_offset + row[i] * job.x_stride;
      if (row[i] >= 0) bits[i] = read_only<Stored>(term);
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
    decltype(term(0, Stored{})) sum{};
    walk<Stored>(job, [&](uint32_t, int64_t row, Stored bits) { sum += term(row, bits); });
    return sum;
  }
};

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

  // What `pick`, which may take its pairs in any order, leaves of all the members' values.
  template <class Value, class Pick>
  __device__ Value agree(Value own, Pick pick) const {
    __shared__ Value offered[block_threads];
    offered[threadIdx.x] = own;
    meet();
    for (uint32_t half = size / 2; half > 0; half /= 2) {
      if (rank < half) offered[threadIdx.x] = own = pick(own, offered[threadIdx.x + half * teams]);
      meet();
    }
    own = offered[leader()];
    meet();
    return own;
  }

  // All work out the terms, a tile at a time, and the first member adds them. Each gets the sum.
  template <class Stored, class Term>
  __device__ auto sum_in_order(const team_job &job, Term term) const {
    using total = decltype(term(0, Stored{}));
    __shared__ total tiles[Batch * block_threads];
    const uint32_t place = threadIdx.x & (crew() - 1);
    total *tile = tiles + (threadIdx.x - place) * Batch;
    total sum{};
    for (uint32_t first = 0; first < bag.length; first += Batch * size) {
      total own[Batch] = {};
      this->template take_batch<Stored, Batch>(
          job, first + rank,
          [&](int i, uint32_t, int64_t row, Stored bits) { own[i] = term(row, bits); });
      meet();
#pragma unroll
      for (int i = 0; i < Batch; i++) tile[i * crew() + place] = own[i];
      meet();
      if (rank > 0) continue;
      const uint32_t count = min(Batch * size, bag.length - first);
#pragma unroll(2 * Batch)
      for (uint32_t k = 0; k < count; k++) sum += tile[k * teams + place];
    }
    if (rank == 0) tile[place] = sum;
    meet();
    sum = tile[place & (teams - 1)];
    meet();
    return sum;
  }
};

// The longest bags come first, and in narrow strips, so that more blocks share them. Blocks take
// those, and warps the medium ones, which would leave most of a block idle.
template <class Work>
__device__ void work_in_strips(const team_job &job, const Work &work) {
  constexpr uint32_t warps = block_threads / 32;
  uint64_t item = blockIdx.x;
  uint32_t crews = job.strip_blocks;
  uint32_t crew = block_threads;
  for (int kind = hot_class; kind > short_class; kind--) {
    if (kind == long_class - 1) {
      item = item * warps + threadIdx.x / 32;
      crews *= warps;
      crew = 32;
    }
    const uint64_t widest = kind == long_class ? 32 : kind == hot_class && job.packs < 64 ? 1 : 8;
    const uint32_t teams = 1U << dop_bits_for(min(widest, job.packs));
    const uint32_t place = threadIdx.x & (crew - 1);
    const uint64_t strips = (job.packs + teams - 1) / teams;
    const uint64_t items = strips * job.listed(kind);
    for (; item < items; item += crews) {
      const uint64_t own = item % strips * teams + (place & (teams - 1));
      const uint64_t column = min(own, job.packs - 1) * Work::length;
      work.run(job, crew_team<(Work::length > 1 ? 4 : 8)>{
                        {{job.lists.list[kind][item / strips], column, job.row.offset(column),
                          place / teams, crew / teams, own < job.packs}},
                        teams});
    }
    item -= items;
  }
}

// Work has the length of its packs, run(job, team), and spoil(job, row of the output, column) for
// after a bad index.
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
  const uint64_t items = (spoils ? job.out_rows : bags) * job.packs;
  const uint64_t step = uint64_t{gridDim.x - job.strip_blocks} * block_threads;
  for (uint64_t item = uint64_t{blockIdx.x - job.strip_blocks} * block_threads + threadIdx.x;
       item < items; item += step) {
    uint64_t number = item;
    const uint64_t column = job.by_packs.split(number) * Work::length;
    if (spoils) {
      for (int c = 0; c < Work::length; c++) work.spoil(job, number, column + c);
      continue;
    }
    const segment bag = in.bag_offsets.first
                            ? bag_between(in.bag_offsets, number, number + 1, in.term_count)
                            : job.lists.list[short_class][number];
    if (bag.length <= DOP_CUDA_SHORT_SEGMENT)
      work.run(job, lone_thread{{{bag, column, job.row.offset(column), 0, 1, true}}});
  }
}

template <class Stored>
__device__ void store_result(const team_job &job, int64_t row, uint64_t column, uint64_t bits) {
  char *result = job.operands.table + row * job.out_stride + job.row.locate(column).of[DOP_BAG_OUT];
  *reinterpret_cast<Stored *>(result) = static_cast<Stored>(bits);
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

// After the bags are listed.
template <class Work>
dop_status start_teams(const dop_launch *launch, const bag_plan &bags,
                       const fold_operands &operands, int64_t out_rows, const Work &work,
                       dop_error *error) {
  const int64_t packs = bags.form.row.count / Work::length;
  if (packs == 0 || out_rows == 0) return DOP_OK;
  // How many bags there are of each length is known only on the device, so the blocks loop.
  const int64_t resident = 4 * bags.fold.multiprocessors;
  const int64_t strip_blocks = dop_min(bags.fold.capacity[short_class + 1] * packs, 2 * resident);
  const int64_t short_items = dop_max(bags.fold.segment_bound, 1) * packs;
  const int64_t short_blocks = dop_min(dop_ceil_div(short_items, block_threads), 8 * resident);
  const team_job job{operands,
                     bags.fold.lists_in(launch, bags.head.in(launch)),
                     static_cast<uint32_t>(strip_blocks),
                     static_cast<uint64_t>(out_rows),
                     bags.form.x_stride,
                     bags.form.out_stride,
                     static_cast<uint64_t>(packs),
                     divisor<uint64_t>::of(packs),
                     bags.fold.row_by_scalars};
  note(launch, Work::length > 1 ? DOP_CUDA_team_packs : DOP_CUDA_team_columns);
  return start(launch, error, work_in_teams<Work>, {strip_blocks + short_blocks}, job, work);
}

}  // namespace dop

#endif
