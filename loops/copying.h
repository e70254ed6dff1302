/* The one form to which every plain copy is reduced: pieces of a whole, each with its own tensor.
 */
#ifndef DOP_LOOPS_COPYING_H
#define DOP_LOOPS_COPYING_H

#include "shape/dims.h"
#include "shape/dtype.h"

enum { DOP_FROM, DOP_TO };

/* `runs` runs of `run_bytes`, each contiguous on both sides and at least one element. The
 * dimensions that place them are merged, and sorted by the TO stride. An empty piece has 0 runs. */
typedef struct dop_copy_layout {
  int64_t run_bytes;
  int64_t runs;
  int32_t rank;
  const dop_dim *dim;
} dop_copy_layout;

typedef struct dop_copy_piece {
  const dop_copy_layout *layout; /* pieces with equal layouts mostly share one */
  int64_t offset;                /* of its element [0, ..., 0] in the whole, in bytes */
} dop_copy_piece;

/* What it points to lives as long as the node. */
typedef struct dop_copying {
  dop_dtype dtype;
  bool splitting; /* from input 0 to output i, rather than from input i to output 0 */
  bool uniform;   /* there is one layout, and piece i is at offset i * step */
  int64_t step;
  int64_t bytes; /* of all the pieces */
  int32_t piece_count;
  const dop_copy_piece *pieces;
} dop_copying;

static inline const char *dop_piece_from(const dop_copying *copying, const dop_launch *launch,
                                         int32_t piece) {
  if (!copying->splitting) return (const char *)launch->inputs[piece];
  return (const char *)launch->inputs[0] + copying->pieces[piece].offset;
}

static inline char *dop_piece_to(const dop_copying *copying, const dop_launch *launch,
                                 int32_t piece) {
  if (copying->splitting) return (char *)launch->outputs[piece];
  return (char *)launch->outputs[0] + copying->pieces[piece].offset;
}

#endif
