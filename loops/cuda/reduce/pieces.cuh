// Bags that are too long for one block. Their work goes in steps, which leave notes for each other:
// one for each column of each piece. One launch does all, since most calls have no such bag.
#ifndef DOP_LOOPS_CUDA_REDUCE_PIECES_CUH
#define DOP_LOOPS_CUDA_REDUCE_PIECES_CUH

#include "loops/cuda/reduce/teams.cuh"

namespace dop {

constexpr uint32_t piece_strip_columns = 32;

// Its bag is one piece.
template <class Note>
struct piece_team : crew_team<8> {
  segment whole;
  uint32_t number;
  uint32_t count;
  Note *notes;  // of this column, for each piece of the whole

  // One of a block's `teams`, which begin at column `first`. The piece is listed in `slot`.
  static __device__ piece_team of(const team_job &job, Note *all_notes, uint32_t slot,
                                  const piece &own, uint32_t first, uint32_t teams) {
    const uint32_t wanted = first + (threadIdx.x & (teams - 1));
    const uint32_t column = min(wanted, static_cast<uint32_t>(job.row.total) - 1);
    const uint32_t rank = threadIdx.x / teams;
    piece_team made{
        {{{{}, column, job.row.locate(column), rank, block_threads / teams, wanted == column}},
         teams},
        own.whole,
        0,
        job.lists.pieces_of(own.whole),
        all_notes + column * job.lists.piece_capacity + (slot - own.number)};
    made.go_to(job, own.number);
    return made;
  }

  __device__ bool leads() const { return rank == 0 && writes; }

  __device__ void go_to(const team_job &job, uint32_t piece) {
    const uint32_t skipped = piece * job.lists.piece_terms;
    bag = {whole.key, whole.begin + skipped, min(job.lists.piece_terms, whole.length - skipped)};
    number = piece;
  }

  // What `pick` leaves of value_of(note) for all the pieces, in any order.
  template <class Value, class ValueOf, class Pick>
  __device__ Value agree_on_notes(Value own, ValueOf value_of, Pick pick) const {
#pragma unroll 4
    for (uint32_t p = rank; p < count; p += size) own = pick(own, value_of(notes[p]));
    return agree(own, pick);
  }
};

// Each step has `shares`, which blocks take in order. So a block waits only for others that are
// running, however few the GPU holds at once.
struct step_shares {
  control *head;
  uint32_t shares;
  uint32_t steps;

  // Gives a share's number among those of all the steps, once the steps before its own are done.
  __device__ uint32_t take() const {
    __shared__ uint32_t taken;
    if (threadIdx.x == 0) {
      taken = atomicAdd(&head->shares_taken, 1);
      const uint32_t step = taken / shares;
      const volatile uint32_t &done = head->shares_done;
      if (step > 0 && step < steps) {
        while (done < step * shares) __nanosleep(100);
        __threadfence();
      }
    }
    __syncthreads();
    return taken;
  }

  __device__ void finish() const {
    __syncthreads();
    if (threadIdx.x > 0) return;
    __threadfence();
    atomicAdd(&head->shares_done, 1);
  }
};

// Work has a type `note`, its `resident` blocks, and steps(). Two of those make a round:
// take(round, job, team) on each piece, and then join(round, job, team) on each bag, with a block
// for each column.
template <class Work>
__global__ void __launch_bounds__(block_threads, resident_blocks(Work::resident))
    work_on_pieces(const __grid_constant__ team_job job, const __grid_constant__ Work work,
                   typename Work::note *notes) {
  using team = piece_team<typename Work::note>;
  await_previous_kernel();
  const segment_lists &lists = job.lists;
  const uint32_t listed =
      lists.head->guard ? 0 : min(lists.head->piece_count, lists.piece_capacity);
  const uint32_t columns = static_cast<uint32_t>(job.row.total);
  const uint32_t teams = 1U << dop_bits_for(min(columns, piece_strip_columns));
  const uint32_t strips = (columns + teams - 1) / teams;
  const step_shares all{lists.head, min(listed * strips, gridDim.x), work.steps()};
  if (blockIdx.x >= all.shares) return;
  for (uint32_t share = all.take(); share < all.steps * all.shares; share = all.take()) {
    const uint32_t step = share / all.shares;
    for (uint32_t item = share % all.shares; item < listed * strips; item += all.shares) {
      const uint32_t slot = item / strips;
      const piece own = lists.pieces[slot];
      const uint32_t count = lists.pieces_of(own.whole);
      // Offsets that change during the call may give more pieces than there is room for.
      if (own.number > min(slot, count - 1) || count > listed - (slot - own.number)) continue;
      const uint32_t first = item % strips * teams;
      if (step % 2 == 0) {
        work.take(step / 2, job, team::of(job, notes, slot, own, first, teams));
        continue;
      }
      // A bag's first pieces stand for the columns of their strip.
      for (uint32_t c = first + own.number; c < min(first + teams, columns); c += count)
        work.join(step / 2, job, team::of(job, notes, slot, own, c, 1));
    }
    all.finish();
  }
}

// After the launches for the other bags, which may write these as empty, and spoil them if need be.
template <class Work>
dop_status start_on_pieces(const dop_launch *launch, const bag_plan &bags,
                           const fold_operands &operands, const Work &work, dop_error *error) {
  const segment_fold &fold = bags.fold;
  if (fold.piece_capacity == 0) return DOP_OK;
  note(launch, DOP_CUDA_cut_bags);
  const int64_t strips = dop_ceil_div(bags.form.row.count, piece_strip_columns);
  return start(launch, error, work_on_pieces<Work>,
               {dop_min(fold.piece_capacity * strips, Work::resident * fold.multiprocessors)},
               team_job::of(launch, bags, operands), work,
               reinterpret_cast<typename Work::note *>(fold.notes.in(launch)));
}

// The one round of work that has no order. It has a type `partial`, with none(), gather(job, team)
// from a member's own terms, pick(a, b), and store(job, at, key, partial).
template <class Work>
struct picking {
  using note = typename Work::partial;
  static constexpr int resident = 4;

  Work work;

  __device__ uint32_t steps() const { return 2; }

  __device__ auto pick() const {
    return [this](const note &a, const note &b) { return work.pick(a, b); };
  }

  __device__ void take(uint32_t, const team_job &job, const piece_team<note> &team) const {
    const note own = team.agree(work.gather(job, team), pick());
    if (team.leads()) team.notes[team.number] = own;
  }

  __device__ void join(uint32_t, const team_job &job, const piece_team<note> &team) const {
    const note all = team.agree_on_notes(
        work.none(), [](const note &own) { return own; }, pick());
    if (team.leads()) work.store(job, team.at, team.bag.key, all);
  }
};

template <class Work>
dop_status pick_from_pieces(const dop_launch *launch, const bag_plan &bags,
                            const fold_operands &operands, const Work &work, dop_error *error) {
  return start_on_pieces(launch, bags, operands, picking<Work>{work}, error);
}

}  // namespace dop

#endif
