/* The inner loops, which are compiled once for each instruction set, and what they take. */
#ifndef DOP_LOOPS_CPU_COMMON_ISA_H
#define DOP_LOOPS_CPU_COMMON_ISA_H

#include "loops/cpu/common/blocks.h"
#include "loops/cpu/common/caches.h"
#include "loops/cpu/paths.h"
#include "loops/elementwise.h"
#include "loops/indexing.h"
#include "loops/reduction.h"

/* Runs of 1, 2, 4, 8 and 16 bytes are moved as elements, and any other as a row. */
enum { DOP_ELEMENT_SIZES = 5, DOP_ROW_SIZE = DOP_ELEMENT_SIZES, DOP_SIZES };

static inline int dop_size_class(int64_t bytes) {
  const bool element = bytes > 0 && bytes <= 16 && (bytes & (bytes - 1)) == 0;
  return element ? __builtin_ctzll((uint64_t)bytes) : DOP_ROW_SIZE;
}

/* Parts of DOP_FOLDS, in its form. */
#define DOP_SUM_OF(X, type) X(type, ADD)
#define DOP_MAX_OF(X, type) X(type, MAX)
#define DOP_ROUNDING_FOLDS_OF(X, type) X(type, ADD) X(type, MUL) X(type, DIV)
/* The folds whose running total the element itself can hold, */
#define DOP_DIRECT_FOLDS(X)                                 \
  DOP_UNSIGNED_TYPES(DOP_FOLDS_BY, X, DOP_INTEGER_FOLDS_OF) \
  DOP_HALF_TYPES(DOP_FOLDS_BY, X, DOP_MAX_OF)               \
  DOP_WIDE_FLOAT_TYPES(DOP_FOLDS_BY, X, DOP_FLOAT_FOLDS_OF)
/* and those that need a wider one. */
#define DOP_TALLIED_FOLDS(X) DOP_HALF_TYPES(DOP_FOLDS_BY, X, DOP_ROUNDING_FOLDS_OF)
/* The direct ones that are worth more code: not products and quotients. */
#define DOP_SUM_AND_MAX_OF(X, type) X(type, ADD) X(type, MAX)
#define DOP_COMMON_FOLDS(X)                               \
  DOP_UNSIGNED_TYPES(DOP_FOLDS_BY, X, DOP_SUM_AND_MAX_OF) \
  DOP_HALF_TYPES(DOP_FOLDS_BY, X, DOP_MAX_OF)             \
  DOP_WIDE_FLOAT_TYPES(DOP_FOLDS_BY, X, DOP_SUM_AND_MAX_OF)
/* Those of the row loops, which round at each term: for a sum of halves, there must be only one. */
#define DOP_ROW_FOLDS(X) DOP_DIRECT_FOLDS(X) DOP_HALF_TYPES(DOP_FOLDS_BY, X, DOP_SUM_OF)
/* Those that may be weighted, or be means. */
#define DOP_FLOAT_SUMS(X) DOP_FLOAT_TYPES(DOP_FOLDS_BY, X, DOP_SUM_OF)

#define DOP_FOLD_CONSTANT(type, fold) DOP_FOLD_##type##_##fold,
enum { DOP_FOLDS(DOP_FOLD_CONSTANT) DOP_FOLD_COUNT };
#undef DOP_FOLD_CONSTANT

/* The reduction's place in DOP_FOLDS. */
static inline int dop_fold_number(const dop_reduction *reduction) {
#define DOP_NUMBER_CASE(type, fold) \
  case DOP_FOLD_CASE(DOP_##type, DOP_FOLD_##fold): return DOP_FOLD_##type##_##fold;
  switch (DOP_FOLD_CASE(reduction->type, reduction->fold)) {
    DOP_FOLDS(DOP_NUMBER_CASE)
    default: return 0;
  }
#undef DOP_NUMBER_CASE
}

/* How a loop gets from one index to a row: its place is slot * slot_stride. */
typedef struct dop_lookup {
  dop_index_mode mode;
  int32_t width;
  int64_t extent;
  int64_t slot_stride;
} dop_lookup;

/* What is done at each entry. */
typedef struct dop_access {
  int64_t run_bytes; /* contiguous in the table and in the values */
  int64_t ahead;     /* how many entries ahead to prefetch, or 0 */
  int64_t next_lane; /* instead, the table is prefetched in order from this offset on, */
  int64_t sweep;     /* by this many bytes for each entry */
  dop_stream stream;
  dop_pattern fill;
  dop_reduction reduction;
} dop_access;

/* The data of the loops over entries, whose blocks have TABLE, INDEX and VALUES strides. */
typedef struct dop_entries {
  const dop_lookup *lookup;
  const dop_access *access;
  char *table;
  const char *index;
  char *values;
} dop_entries;

/* A row's offsets in the table and in the values. A skipped entry has a negative one in the table.
 */
typedef struct dop_row_pair {
  int64_t table;
  int64_t values;
} dop_row_pair;

typedef void dop_row_loop(const dop_entries *entries, const dop_row_pair *pairs, int64_t count);

/* Takes the first entries of a strip along one lane, and stops short of any index that is not a
 * plain slot. Returns how many it took. */
typedef int64_t dop_strip_loop(const dop_entries *entries, const dop_block *strip);

/* Some entries of a lane. A tag is an entry's place in the lane, or else its value. */
typedef struct dop_sifted {
  int64_t count;
  int32_t slots[DOP_CPU_SIFTED];
  int32_t tags[DOP_CPU_SIFTED];
} dop_sifted;

/* The rows of a table that is `far` are prefetched. */
typedef void dop_sifted_loop(const dop_entries *entries, const dop_sifted *sifted,
                             int64_t values_step, bool far);

/* Indices that are good if (index - low) <= span, unsigned. */
typedef struct dop_bounds {
  const char *index;
  uint64_t low;
  uint64_t span;
} dop_bounds;

/* Rows to be reduced, named by a list of indices. */
typedef struct dop_terms {
  const dop_lookup *lookup;
  const dop_reduction *reduction;
  const char *index;
  int64_t index_step;
  int64_t limit; /* indices before this one may be read, to prefetch */
  int64_t ahead;
  int64_t again;          /* how far ahead a row is prefetched a second time; 0 for never */
  int64_t segments_ahead; /* like `ahead`, for the results */
  int64_t line_terms;     /* the indices in a cache line */
  int64_t batch;          /* at most DOP_CPU_BATCH_TERMS */
  dop_dtype weight_dtype; /* 0 for none */
  int64_t weight_step;
  int64_t head_bytes; /* if not 0, the weight changes after so much of a row, */
  int64_t head_step;  /* to one that lies this far on */
  bool stream;        /* the results, which then lie end to end, each at a multiple of 16 */
} dop_terms;

/* The terms [first, last), and where their result goes. With no term it is 0. */
typedef struct dop_segment {
  int64_t place;
  int64_t first;
  int64_t last;
} dop_segment;

/* The same contiguous bytes, at most DOP_CPU_SEGMENT_BYTES, of the rows of some segments. */
typedef struct dop_segments {
  char *out;
  const char *rows;
  const char *weights;
  int64_t at; /* in the rows' run */
  int64_t bytes;
  const dop_segment *segment;
  int64_t count;
} dop_segments;

/* False on a bad index. */
typedef bool dop_segment_loop(const dop_terms *terms, const dop_segments *segments);

struct dop_strip;
struct dop_term_list;

/* `kept` has the sums of a bag that takes several lists, and is NULL for whole bags. */
typedef void dop_match_loop(const struct dop_strip *strip, const struct dop_term_list *list,
                            char *kept);
/* Its size: a total has room for two vectors. */
#define DOP_KEPT_MATCH_BYTES (2 * DOP_CPU_STRIP_COLUMNS * 8)

/* The data of the copying loops, whose blocks have FROM and TO strides. */
typedef struct dop_move {
  char *to;
  const char *from;
  int64_t run_bytes;
  dop_stream stream;
} dop_move;

/* Element c of from[r] goes to element r of to[c]. Both counts are at least 16 bytes' worth.
 * A source that is `far`, not in the cache, is prefetched. */
typedef void dop_transpose_loop(char *const *to, const char *const *from, int64_t rows,
                                int64_t columns, bool far);

/* Byte shuffles between `ways` planes and their elements in turn. Byte b of result i is the OR,
 * over the sources j, of byte mask[i * ways + j][b], or 0 where that is negative. */
#define DOP_MAX_WAYS 15
typedef struct dop_weave {
  int32_t ways;
  int32_t width;
  bool splitting;
  const int8_t (*mask)[16];
} dop_weave;

typedef void dop_weave_loop(const dop_weave *weave, char *const *planes, char *woven,
                            int64_t count);

typedef struct dop_tests {
  const dop_testing *testing;
  const char *tested;
  const char *scalars;
  char *results;
} dop_tests;

typedef struct dop_choices {
  const char *condition;
  const char *if_true;
  const char *if_false;
  char *chosen;
} dop_choices;

/* Whether every operand is contiguous or repeated along these steps, so that vectors serve. */
static inline bool dop_choice_is_dense(const int64_t *step, int32_t width) {
  return width <= 8 && step[DOP_CHOSEN] == width &&
         (step[DOP_CONDITION] == 0 || step[DOP_CONDITION] == 1) &&
         (step[DOP_IF_TRUE] == 0 || step[DOP_IF_TRUE] == width) &&
         (step[DOP_IF_FALSE] == 0 || step[DOP_IF_FALSE] == width);
}

/* Arrays of loops go by size class, by fold number, or by whether the index is i64. */
typedef struct dop_cpu_loops {
  dop_block_loop *check[2];
  dop_row_loop *read_rows;
  dop_row_loop *write_rows;
  dop_row_loop *fill_rows;
  dop_row_loop *fold_rows[DOP_FOLD_COUNT];           /* for DOP_ROW_FOLDS */
  dop_strip_loop *fold_short_rows[DOP_FOLD_COUNT];   /* for DOP_COMMON_FOLDS */
  dop_sifted_loop *fold_sifted_rows[DOP_FOLD_COUNT]; /* likewise */
  dop_segment_loop *reduce_segments[DOP_FOLD_COUNT];
  dop_segment_loop *weigh_segments[DOP_FOLD_COUNT]; /* for DOP_FLOAT_SUMS */
  dop_segment_loop *mean_segments[DOP_FOLD_COUNT];  /* likewise */
  dop_segment_loop *weigh_heads[2];                 /* for f32 and f64 */
  dop_match_loop *match_strips[DOP_FOLD_COUNT];     /* for DOP_FLOAT_SUMS */
  dop_block_loop *copy[DOP_SIZES];
  dop_transpose_loop *transpose[DOP_ELEMENT_SIZES - 1];
  dop_weave_loop *weave;
  void (*stream_lines)(char *const *to, const char *packed, int64_t lines, int64_t line_bytes);
  dop_block_loop *test[DOP_ELEMENT_SIZES - 1];
  dop_block_loop *choose[DOP_ELEMENT_SIZES];
} dop_cpu_loops;

extern const dop_cpu_loops dop_baseline_loops;
#ifdef __x86_64__
extern const dop_cpu_loops dop_avx2_loops;
#endif

static inline const dop_cpu_loops *dop_loops_for(const dop_queue *queue) {
#ifdef __x86_64__
  if (queue->isa == DOP_ISA_AVX2) return &dop_avx2_loops;
#else
  (void)queue;
#endif
  return &dop_baseline_loops;
}

static inline dop_segment_loop *dop_segment_loop_for(const dop_queue *queue,
                                                     const dop_terms *terms) {
  const dop_cpu_loops *loops = dop_loops_for(queue);
  const int number = dop_fold_number(terms->reduction);
  if (terms->head_bytes) return loops->weigh_heads[terms->weight_dtype == DOP_F64];
  if (terms->weight_dtype) return loops->weigh_segments[number];
  return (terms->reduction->mean ? loops->mean_segments : loops->reduce_segments)[number];
}

#endif
