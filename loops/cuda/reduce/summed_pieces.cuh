// An ordered sum of floats over a bag in pieces. A first step estimates each piece's sum, a second
// finds a shortcut past each, and a third follows the sum through them. Only the pieces in which
// it changes its exponent are added term by term.
#ifndef DOP_LOOPS_CUDA_REDUCE_SUMMED_PIECES_CUH
#define DOP_LOOPS_CUDA_REDUCE_SUMMED_PIECES_CUH

#include "loops/cuda/reduce/pieces.cuh"
#include "loops/cuda/reduce/shortcut.cuh"

namespace dop {

enum piece_step { estimate_sums, find_shortcuts, add_pieces, write_pieces };

template <class Number>
__device__ Number sum_of_two(Number a, Number b) {
  return a + b;
}

// For the second step. Each term is term(bits).
template <class Stored, class Total, class Note, class Term>
__device__ shortcut<Total> shortcut_past(const team_job &job, const piece_team<Note> &team,
                                         Total likely_sum, Term term) {
  using past = shortcut<Total>;
  const past of_member = past::near(likely_sum, [&](auto add) {
    team.own_stretch().template walk<Stored>(
        job, [&](uint32_t, int64_t, const Stored &bits) { add(term(bits)); });
  });
  return team.agree(of_member, [](const past &a, const past &b) { return a.then(b); });
}

// For the third, whose notes have those as `past`. Every thread follows the sum, so that all know
// which pieces they must add together.
template <class Stored, class Total, class Note, class Term>
__device__ Total sum_of_pieces(const team_job &job, piece_team<Note> team, Total sum, Term term) {
  using column = numbers<Total, 1>;
  __shared__ shortcut<Total> staged[block_threads];
  for (uint32_t piece = 0; piece < team.count && sum == sum; piece++) {
    if (piece % block_threads == 0) {
      __syncthreads();
      staged[team.rank] = team.notes[min(piece + team.rank, team.count - 1)].past;
      __syncthreads();
    }
    if (staged[piece % block_threads].add_to(sum)) continue;
    team.go_to(job, piece);
    const auto of_row = [&](int64_t, const Stored &bits) { return column{{term(bits)}}; };
    sum = team.template sum_in_order<Stored>(job, column{{sum}}, of_row).of[0];
  }
  return sum;
}

}  // namespace dop

#endif
