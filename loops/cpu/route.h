/* The choice of route for the ops that take an index, and for copies. Each is a pure function: it
 * reads no operand, changes nothing, and gives the same answer when a plan is prepared and when it
 * is run.
 *
 * No route changes a result. docs/cpu.md says why each is taken where it is. */
#ifndef DOP_LOOPS_CPU_ROUTE_H
#define DOP_LOOPS_CPU_ROUTE_H

#include "loops/cpu/copy/transpose.h"
#include "loops/cpu/indexed/staged.h"

typedef enum dop_cpu_route_kind {
  DOP_CPU_CHECK,     /* nothing moves, so there are only indices to check */
  DOP_CPU_GROUP,     /* the entries are sorted, and that is the result */
  DOP_CPU_DIRECT,    /* straight over the table, lane by lane */
  DOP_CPU_STAGED,    /* through a stand-in for the table */
  DOP_CPU_BUCKETS,   /* dealt into ranges of the table, which are then taken directly */
  DOP_CPU_SORTED,    /* sorted by destination, and reduced segment by segment */
  DOP_CPU_UNORDERED, /* into a table for each thread */
} dop_cpu_route_kind;

/* What the layouts and the attributes say of a call. */
typedef struct dop_cpu_work {
  const dop_indexing *indexing;
  const dop_pass *pass; /* NULL if no element moves */
  bool groups;          /* the entries, for their own sake */
  /* For a write. */
  int64_t indices;     /* the distinct ones */
  int64_t dense_bytes; /* of the table, if they are contiguous from its address on; else 0 */
  bool keeps_table;    /* as it was, in place, when an index is bad; and one may be */
} dop_cpu_work;

/* What a call has to work with. */
typedef struct dop_cpu_limits {
  int32_t threads;
  size_t workspace_bytes;
  bool in_place;
  bool table_has_nan;
  bool index_ascends; /* as dop_index_ascends tells */
} dop_cpu_limits;

typedef struct dop_cpu_route {
  dop_cpu_route_kind kind;
  int64_t workers;        /* that have a part of the scratch each */
  size_t scratch_bytes;   /* for DIRECT, those of the table if it is saved rather than the index
                             checked */
  size_t workspace_bytes; /* the same, or 0 if the stack serves */
  dop_staging staging;    /* for STAGED */
} dop_cpu_route;

/* The fastest route whose workspace is within the limit or, if there is none, the leanest. */
dop_cpu_route dop_choose_cpu_route(const dop_cpu_work *work, dop_cpu_limits limits);

/* The size of the work, as dop_threads_for takes it. */
int64_t dop_grains_of(const dop_cpu_work *work);

const char *dop_cpu_route_name(dop_cpu_route_kind kind);

typedef enum dop_cpu_copy_kind {
  DOP_CPU_LISTED,    /* a few elements, whose places the plan lists */
  DOP_CPU_RUNS,      /* contiguous on both sides */
  DOP_CPU_TRANSPOSE, /* in tiles */
} dop_cpu_copy_kind;

typedef struct dop_cpu_copy_route {
  dop_cpu_copy_kind kind;
  dop_turning turning; /* these two for TRANSPOSE */
  dop_matrix matrix;
} dop_cpu_copy_route;

/* For `pieces` pieces of one layout together: 1, or all of a uniform copy. */
dop_cpu_copy_route dop_choose_cpu_copy_route(const dop_copying *copying,
                                             const dop_copy_layout *layout, int32_t pieces);

#endif
