// Bags that are too long for one block. Their work goes in steps, a launch each, which leave notes
// for each other: one for each column of each piece.
#ifndef DOP_LOOPS_CUDA_REDUCE_PIECES_CUH
#define DOP_LOOPS_CUDA_REDUCE_PIECES_CUH

#include "loops/cuda/reduce/teams.cuh"

namespace dop {

// Its bag is one piece.
template <class Note>
struct piece_team : crew_team<8> {
  segment whole;
  uint32_t number;
  uint32_t count;
  Note *notes;  // of this column, for each piece of the whole

  __device__ bool leads() const { return rank == 0 && writes; }

  __device__ void go_to(const team_job &job, uint32_t piece) {
    const uint32_t skipped = piece * job.lists.piece_terms;
    bag = {whole.key, whole.begin + skipped, min(job.lists.piece_terms, whole.length - skipped)};
    number = piece;
  }

  // What `pick` leaves of value_of(note) for the first `pieces`, in any order.
  template <class Value, class ValueOf, class Pick>
  __device__ Value agree_on_notes(uint32_t pieces, Value own, ValueOf value_of, Pick pick) const {
#pragma unroll 4
    for (uint32_t p = rank; p < pieces; p += size) own = pick(own, value_of(notes[p]));
    return agree(own, pick);
  }
};

// A step has a type `note` and run(job, team). One that `joins` runs only on a bag's first piece,
// with a whole block for each column.
template <class Step>
__global__ void __launch_bounds__(block_threads, resident_blocks(Step::joins ? 2 : 4))
    work_on_pieces(const __grid_constant__ team_job job, const __grid_constant__ Step step,
                   typename Step::note *notes) {
  await_previous_kernel();
  const segment_lists &lists = job.lists;
  const uint32_t listed =
      lists.head->guard ? 0 : min(lists.head->piece_count, lists.piece_capacity);
  const uint32_t columns = static_cast<uint32_t>(job.row.total);
  const uint32_t teams = Step::joins ? 1 : 1U << dop_bits_for(min(columns, 32));
  const uint32_t strips = (columns + teams - 1) / teams;
  for (uint32_t item = blockIdx.x; item < listed * strips; item += gridDim.x) {
    const uint32_t slot = item / strips;
    const piece own = lists.pieces[slot];
    const uint32_t count = lists.pieces_of(own.whole);
    // Offsets that change during the call may give more pieces than there is room for.
    if (own.number > min(slot, count - 1) || count > listed - (slot - own.number)) continue;
    if (Step::joins && own.number > 0) continue;
    const uint32_t wanted = item % strips * teams + (threadIdx.x & (teams - 1));
    const uint32_t column = min(wanted, columns - 1);
    piece_team<typename Step::note> team{
        {{{{},
           column,
           job.row.locate(column),
           threadIdx.x / teams,
           block_threads / teams,
           wanted < columns}},
         teams},
        own.whole,
        0,
        count,
        notes + column * lists.piece_capacity + (slot - own.number)};
    team.go_to(job, own.number);
    step.run(job, team);
  }
}

// After the launches for the other bags, which may write these as empty, and spoil them if need be.
template <class... Step>
dop_status start_on_pieces(const dop_launch *launch, const bag_plan &bags,
                           const fold_operands &operands, dop_error *error, const Step &...step) {
  const segment_fold &fold = bags.fold;
  if (fold.piece_capacity == 0) return DOP_OK;
  note(launch, DOP_CUDA_cut_bags);
  const team_job job = team_job::of(launch, bags, operands);
  const grid size{dop_min(fold.piece_capacity * bags.form.row.count, 4 * fold.multiprocessors)};
  dop_status status = DOP_OK;
  const auto take = [&](const auto &next) {
    using Next = std::decay_t<decltype(next)>;
    auto *notes = reinterpret_cast<typename Next::note *>(fold.notes.in(launch));
    if (status == DOP_OK)
      status = start(launch, error, work_on_pieces<Next>, size, job, next, notes);
  };
  (take(step), ...);
  return status;
}

// The two steps of work that has no order. It has a type `partial`, with none(), gather(job, team)
// from a member's own terms, pick(a, b), and store(job, at, key, partial).
template <class Work, bool Joins>
struct picking {
  using note = typename Work::partial;
  static constexpr bool joins = Joins;

  Work work;

  __device__ void run(const team_job &job, const piece_team<note> &team) const {
    const auto pick = [&](const note &a, const note &b) { return work.pick(a, b); };
    if constexpr (Joins) {
      const auto same = [](const note &own) { return own; };
      const note all = team.agree_on_notes(team.count, work.none(), same, pick);
      if (team.leads()) work.store(job, team.at, team.bag.key, all);
    } else {
      const note own = team.agree(work.gather(job, team), pick);
      if (team.leads()) team.notes[team.number] = own;
    }
  }
};

template <class Work>
dop_status pick_from_pieces(const dop_launch *launch, const bag_plan &bags,
                            const fold_operands &operands, const Work &work, dop_error *error) {
  return start_on_pieces(launch, bags, operands, error, picking<Work, false>{work},
                         picking<Work, true>{work});
}

}  // namespace dop

#endif
