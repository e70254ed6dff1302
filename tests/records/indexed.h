/* The operands and attributes of an op that reads or writes by index, given its geometry. */
#ifndef TESTS_RECORDS_INDEXED_H
#define TESTS_RECORDS_INDEXED_H

#include "samples/draw.h"

typedef struct geometry {
  extents table;
  extents index;
  extents moved;     /* the shape of what is read or written */
  extents limits;    /* that the index runs over */
  int lane_axis;     /* of the index, or WHOLE_INDEX */
  uint32_t expanded; /* the index's axes of stride 0 */
  bool only_assigns;
  bool ascends; /* the index does, over its first limit */
} geometry;

/* The three ways of indexing. Each builds one of its kinds of layout, and sets the axis. */
extern const char *const element_kinds[];
extern const char *const row_kinds[];
extern const char *const tuple_kinds[];
geometry draw_element_geometry(draw *d, int kind, call *c);
geometry draw_row_geometry(draw *d, int kind, call *c);
geometry draw_tuple_geometry(draw *d, int kind, int batch_rank);

void finish_read(draw *d, call *c, const geometry *g);
/* Draws the attributes that the op has, by its name. */
void finish_write(draw *d, call *c, const geometry *g, target_finder *find_targets);
/* How many rows of `row_length` elements a table has, for `picks` indices into it. */
int64_t draw_table_extent(draw *d, int64_t picks, int64_t row_length);
/* A table far larger than its index. */
int64_t draw_vast_extent(draw *d, int64_t picks, int64_t row_length);

#endif
