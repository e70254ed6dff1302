/* Copies whose source is contiguous along one dimension, and whose destination along another.
 * Either of the two may run over the pieces, as when a stack interleaves its inputs. */
#ifndef DOP_LOOPS_CPU_COPY_TRANSPOSE_H
#define DOP_LOOPS_CPU_COPY_TRANSPOSE_H

#include "loops/copying.h"
#include "loops/cpu/common/isa.h"

/* One side of the matrix. Its lines are the contiguous stretches of the source, or of the
 * destination. */
typedef struct dop_matrix_side {
  int64_t lines;
  int64_t stride;  /* from line to line */
  bool are_pieces; /* instead, each line is in an operand of its own */
  int64_t tile;    /* lines in a tile */
} dop_matrix_side;

typedef struct dop_matrix {
  int32_t width;
  dop_matrix_side from, to;
  dop_dims outer; /* the dimensions that place one matrix after another */
} dop_matrix;

/* For `pieces` pieces of one layout together: 1, or all of a uniform copy. False if they are not a
 * transposition of elements. */
bool dop_find_matrix(dop_matrix *matrix, const dop_copying *copying, const dop_copy_layout *layout,
                     int32_t pieces);

/* The lines of a square that is turned in registers. */
static inline int64_t dop_square_lines(int32_t width) { return 16 / width; }

/* A weave has few planes, which are the lines of the source or of the destination. */
typedef enum dop_turning { DOP_IN_SQUARES, DOP_FROM_PLANES, DOP_TO_PLANES } dop_turning;

typedef struct dop_transposition {
  const dop_copying *copying;
  int32_t width;
  bool stream;
  dop_matrix_side from, to;
  dop_weave weave; /* if it has ways: one side has so few lines that the other's lie together */
  dop_dims tiles;  /* its last two strides count lines of each side */
} dop_transposition;

dop_status dop_transposition_prepare(const dop_transposition **transposition,
                                     const dop_copying *copying, const dop_matrix *matrix,
                                     dop_turning turning, bool large, dop_node *node,
                                     dop_error *error);

void dop_transpose_tiles(const dop_transposition *transposition, const dop_launch *launch,
                         int32_t piece, int64_t begin, int64_t end);

#endif
