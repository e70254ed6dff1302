// Strided copy of many pieces. Their addresses and layouts travel as kernel parameters, in batches.
#ifndef DOP_LOOPS_CUDA_COPY_RUNS_CUH
#define DOP_LOOPS_CUDA_COPY_RUNS_CUH

#include "loops/copying.h"
#include "loops/cuda/common/space.cuh"

namespace dop {

// A copy in which the two sides are contiguous along different axes. On the planar side there are
// `planes` lines of `positions` elements; on the packed side, `positions` lines of `planes`.
struct transposition {
  const dop_copy_layout *layout;
  bool to_packed;
  bool pieces_are_planes;  // otherwise each piece is transposed on its own
  int width;
  int64_t positions;
  int64_t planes;
  int64_t plane_stride;     // on the planar side
  int64_t position_stride;  // on the packed side
  space<narrow, 2> rest;    // planar, packed
  alignment planar_strides;
  alignment packed_strides;

  // Each returns whether the layout suits.
  bool plan_within_pieces(const dop_copy_layout *);
  bool plan_across_pieces(const dop_copying &copying);

  // Whether the addresses of this run suit, which they may not when elements are taken in pairs.
  bool suits(const dop_launch *launch, const dop_copying &copying) const;
  // Copies all the pieces that have its layout.
  dop_status run(const dop_launch *launch, const dop_copying &copying, dop_error *error) const;

 private:
  bool finish_plan(dop_dims others, int planar);
};

// For a few pieces that each give a short run to every row of the whole. A thread keeps to one
// column, so that each row of the whole moves at once, and not in parts of cache lines.
bool columns_suit(const dop_copying &copying);
dop_status copy_by_columns(const dop_launch *launch, const dop_copying &copying, dop_error *error);

struct copier {
  static constexpr int most_transpositions = 4;

  dop_copying copying;
  bool by_columns;
  int transposition_count;
  transposition transpositions[most_transpositions];

  void plan(const dop_copying &);
  dop_status run(const dop_launch *launch, dop_error *error) const;
};

}  // namespace dop

#endif
