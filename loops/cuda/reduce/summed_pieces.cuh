// An ordered sum of floats over a bag in pieces. Two rounds guess what the sum is as each piece
// begins, and a third finds a shortcut from there and follows the sum through those. Only a piece
// whose shortcut fails is added term by term.
#ifndef DOP_LOOPS_CUDA_REDUCE_SUMMED_PIECES_CUH
#define DOP_LOOPS_CUDA_REDUCE_SUMMED_PIECES_CUH

#include "loops/cuda/reduce/pieces.cuh"
#include "loops/cuda/reduce/shortcut.cuh"
// After ours, which name its namespace.
#include <cub/block/block_scan.cuh>

namespace dop {

// The first adds a piece's terms in any order. The second adds them to the guess, so that they
// are rounded much as they will be.
enum : uint32_t { estimate_round, rounding_round, shortcut_round, sum_rounds };

// With the registers of a fourth block, the chains would spill.
constexpr int resident_for_sums = 3;

template <class Total, uint32_t Trials>
struct sum_note {
  using total = Total;
  static constexpr uint32_t trials = Trials;

  double gain;
  Total likely_start;
  shortcut<Total, Trials> past;
};

template <class Number>
__device__ Number sum_of_two(Number a, Number b) {
  return a + b;
}

// Joins either of the first two rounds.
template <class Note, class Total>
__device__ void guess_starts(const piece_team<Note> &team, Total first) {
  using scan = dop_private::cub::BlockScan<double, block_threads>;
  __shared__ typename scan::TempStorage storage;
  const uint32_t share = (team.count - 1) / block_threads + 1;
  const uint32_t begin = min(team.rank * share, team.count);
  const uint32_t end = min(begin + share, team.count);
  double sum = -0.0;
  for (uint32_t piece = begin; piece < end; piece++) sum += team.notes[piece].gain;
  scan(storage).ExclusiveScan(sum, sum, double{first}, [](double a, double b) { return a + b; });
  for (uint32_t piece = begin; piece < end; piece++) {
    team.notes[piece].likely_start = static_cast<Total>(sum);
    sum += team.notes[piece].gain;
  }
  team.meet();
}

template <class Stored, class Note, class Term>
__device__ void find_shortcut(const team_job &job, const piece_team<Note> &team, Term term) {
  using total = typename Note::total;
  using column = numbers<total, 1>;
  using past = shortcut<total, Note::trials>;
  constexpr uint32_t least_members = block_threads / piece_strip_columns;
  constexpr uint32_t readers = Note::trials < least_members ? Note::trials : least_members;
  constexpr int each = Note::trials / readers;
  Note &own = team.notes[team.number];
  const total window = past::trial_near(own.likely_start, 0);
  auto sums = numbers<total, each>::each(
      [&](int i) { return past::trial_near(window, team.rank * each + i); });
  typename past::watch first;
  first.see(window);
  team.template in_order<Stored, column>(job, readers, term, [&](const column &next) {
    sums += numbers<total, each>::each([&](int) { return next.of[0]; });
    first.see(sums.of[0]);
  });
  if (!team.writes || team.rank >= readers) return;
  for (int i = 0; i < each; i++) own.past.ends[team.rank * each + i] = sums.of[i];
  if (team.rank > 0) return;
  own.past.window = window;
  own.past.leeway = first.leeway(window);
}

// Takes a piece in either of the last two rounds. Each term is term(bits).
template <class Stored, class Note, class Term>
__device__ void try_piece(uint32_t round, const team_job &job, const piece_team<Note> &team,
                          Term term) {
  using column = numbers<typename Note::total, 1>;
  const auto of_row = [&](int64_t, const Stored &bits) { return column{{term(bits)}}; };
  if (round == shortcut_round) return find_shortcut<Stored>(job, team, of_row);
  Note &own = team.notes[team.number];
  const auto start = own.likely_start;
  const auto end = team.template sum_in_order<Stored>(job, column{{start}}, of_row).of[0];
  // Subtracting would lose a sum that stays infinite, or -0.
  if (team.leads()) own.gain = bits_of(end) == bits_of(start) ? -0.0 : double{end} - start;
}

// Takes the sum through the shortcuts until one fails, and returns how many it took. It runs ahead
// of the tests, as a branch for each would take longer than the shortcut.
template <class Shortcut, class Total>
__device__ uint32_t follow(const Shortcut *shortcuts, uint32_t count, Total &sum) {
  uint32_t taken = 0;
  for (bool holds = count > 0; holds;) {
    const uint32_t first = taken;
    Total ahead = sum;
#pragma unroll
    for (uint32_t i = 0; i < 8; i++) {
      holds &= shortcuts[min(first + i, count - 1)].add_to(ahead) & (first + i < count);
      sum = holds ? ahead : sum;
      taken += holds;
    }
  }
  return taken;
}

// Joins the last round. Every thread follows the sum, so that all know which pieces they must add
// together.
template <class Stored, class Note, class Total, class Term>
__device__ Total sum_of_pieces(const team_job &job, piece_team<Note> team, Total sum, Term term) {
  using column = numbers<Total, 1>;
  constexpr uint32_t room = 128;
  __shared__ shortcut<Total, Note::trials> staged[room];
  const auto of_row = [&](int64_t, const Stored &bits) { return column{{term(bits)}}; };
  for (uint32_t first = 0; first < team.count && sum == sum; first += room) {
    const uint32_t count = min(room, team.count - first);
    team.meet();
    if (team.rank < count) staged[team.rank] = team.notes[first + team.rank].past;
    team.meet();
    for (uint32_t i = 0; sum == sum; i++) {
      i += follow(staged + i, count - i, sum);
      if (i == count) break;
      team.go_to(job, first + i);
      sum = team.template sum_in_order<Stored>(job, column{{sum}}, of_row).of[0];
    }
  }
  return sum;
}

}  // namespace dop

#endif
