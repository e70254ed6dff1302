#include "helpers/dot_rows.h"

#include "loops/casting.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/index/check.h"
#include "loops/cpu/reduce/fold.h"

/* A sum is a chain of additions, so this many go side by side. */
enum { CHAINS = 8 };

dop_status dop_cpu_dot_rows_prepare(dop_node *node, const dop_dot_rows_args *args,
                                    dop_error *error) {
  dop_dot_rows_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

static inline int64_t index_at(const dop_dot_rows_args *args, const dop_launch *launch, int side,
                               int64_t entry) {
  const char *index = launch->inputs[2 * side + 1];
  return dop_load_index(index + entry * args->side[side].index_stride,
                        args->side[side].index_width);
}

static dop_status check_pairs(const dop_dot_rows_args *args, const dop_launch *launch,
                              dop_error *error) {
  const bool repeats = args->side[0].index_stride == 0 && args->side[1].index_stride == 0;
  for (int64_t entry = 0; entry < (repeats ? dop_min(args->entries, 1) : args->entries); entry++) {
    for (int s = 0; s < 2; s++) {
      const int64_t rows = args->side[s].rows;
      const int64_t value = index_at(args, launch, s, entry);
      if (dop_resolve_index(value, rows, args->mode) != DOP_SLOT_BAD) continue;
      return dop_launch_bad_index(launch, 2 * s + 1, entry, value,
                                  dop_lowest_index(rows, args->mode), rows, error);
    }
  }
  return DOP_OK;
}

typedef struct chains {
  const char *terms[2][CHAINS];
  char *out[CHAINS];
} chains;

typedef float four_floats __attribute__((vector_size(16), aligned(1)));

#ifdef __clang__
#define PICK __builtin_shufflevector
#else
typedef int32_t four_places __attribute__((vector_size(16)));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (four_places){__VA_ARGS__})
#endif

DOP_INLINE four_floats products_at(const chains *taken, int chain, int64_t at) {
  return *(const four_floats *)(taken->terms[0][chain] + at) *
         *(const four_floats *)(taken->terms[1][chain] + at);
}

/* Adds four products to each of four chains, which takes a transposition. */
DOP_INLINE four_floats add_four_terms(four_floats sum, const chains *taken, int first, int64_t at) {
  const four_floats p[] = {products_at(taken, first, at), products_at(taken, first + 1, at),
                           products_at(taken, first + 2, at), products_at(taken, first + 3, at)};
  const four_floats low[] = {PICK(p[0], p[1], 0, 4, 1, 5), PICK(p[2], p[3], 0, 4, 1, 5)};
  const four_floats high[] = {PICK(p[0], p[1], 2, 6, 3, 7), PICK(p[2], p[3], 2, 6, 3, 7)};
  return sum + PICK(low[0], low[1], 0, 1, 4, 5) + PICK(low[0], low[1], 2, 3, 6, 7) +
         PICK(high[0], high[1], 0, 1, 4, 5) + PICK(high[0], high[1], 2, 3, 6, 7);
}

DOP_INLINE void run_chains(const dop_dot_rows_args *args, const chains *taken) {
  const int64_t a_step = args->side[0].term_stride;
  const int64_t b_step = args->side[1].term_stride;
  four_floats begun[2] = {{0}};
  int64_t k = 0;
  if (args->dtype == DOP_F32 && a_step == sizeof(float) && b_step == sizeof(float)) {
    for (; k + 4 <= args->terms; k += 4) {
      begun[0] = add_four_terms(begun[0], taken, 0, k * a_step);
      begun[1] = add_four_terms(begun[1], taken, 4, k * a_step);
    }
  }
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, args->dtype, T, break, {
    T_value sum[CHAINS];
    for (int c = 0; c < CHAINS; c++) sum[c] = begun[c / 4][c % 4];
    for (; k < args->terms; k++) {
      for (int c = 0; c < CHAINS; c++) {
        const uint64_t a = dop_load_bits(taken->terms[0][c] + k * a_step, sizeof(T));
        const uint64_t b = dop_load_bits(taken->terms[1][c] + k * b_step, sizeof(T));
        sum[c] += (T_value)dop_real_of(a, T_dtype) * (T_value)dop_real_of(b, T_dtype);
      }
    }
    for (int c = 0; c < CHAINS; c++) {
      dop_store_bits(taken->out[c], dop_round_f64(sum[c], T_dtype, false), sizeof(T));
    }
  });
}

/* A copy of what each entry needs, which no store to a result can change. */
typedef struct table {
  dop_dot_side side;
  const char *rows;
  const char *index;
} table;

DOP_INLINE int64_t slot_in(const table *t, int64_t entry, int64_t later, int64_t prefetched,
                           dop_index_mode mode) {
  const dop_dot_side *side = &t->side;
  const uint64_t soon = dop_load_index(t->index + later * side->index_stride, side->index_width);
  dop_prefetch_run(t->rows, soon * side->row_stride, prefetched);
  const int64_t value = dop_load_index(t->index + entry * side->index_stride, side->index_width);
  return dop_resolve_index(value, side->rows, mode);
}

static int64_t row_bytes_up_to(const dop_dot_rows_args *args, int64_t most) {
  const int64_t elements = dop_min(args->heads.count, most) * dop_min(args->terms, most);
  return dop_min(elements * dop_width(args->dtype), most);
}

typedef struct dot_tasks {
  const dop_launch *launch;
  int64_t parts;
} dot_tasks;

DOP_INLINE bool dot_entries(const dot_tasks *tasks, int64_t part, bool has_heads) {
  const dop_launch *launch = tasks->launch;
  const dop_dot_rows_args *args = launch->node->state;
  const table a = {args->side[0], launch->inputs[0], launch->inputs[1]};
  const table b = {args->side[1], launch->inputs[2], launch->inputs[3]};
  const int64_t end = dop_part_begin(args->entries, tasks->parts, part + 1);
  const int64_t prefetched = row_bytes_up_to(args, DOP_CPU_PREFETCH_BYTES);
  const int64_t ahead = prefetched > 2 * DOP_CPU_LINE_BYTES ? CHAINS : 4 * CHAINS;
  chains taken;
  int count = 0;
  for (int64_t entry = dop_part_begin(args->entries, tasks->parts, part); entry < end; entry++) {
    const int64_t later = dop_min(entry + ahead, end - 1);
    const int64_t i = slot_in(&a, entry, later, prefetched, args->mode);
    const int64_t j = slot_in(&b, entry, later, prefetched, args->mode);
    if (i == DOP_SLOT_BAD || j == DOP_SLOT_BAD) return false;
    for (int64_t head = 0; head < (has_heads ? args->heads.count : 1); head++) {
      int64_t at[] = {0, 0, 0};
      for (int s = 0; has_heads && s <= DOP_DOT_OUT; s++)
        at[s] = dop_dims_offset(&args->heads, s, head);
      char *out = (char *)launch->outputs[0] + entry * args->out_stride + at[DOP_DOT_OUT];
      if (i < 0 || j < 0 || args->terms == 0) {
        dop_store_bits(out, 0, dop_width(args->dtype));
        continue;
      }
      taken.terms[0][count] = a.rows + i * a.side.row_stride + at[DOP_DOT_A];
      taken.terms[1][count] = b.rows + j * b.side.row_stride + at[DOP_DOT_B];
      taken.out[count++] = out;
      if (count < CHAINS) continue;
      run_chains(args, &taken);
      count = 0;
    }
  }
  if (count == 0) return true;
  /* The spare chains repeat the first. */
  for (; count < CHAINS; count++) {
    for (int s = 0; s < 2; s++) taken.terms[s][count] = taken.terms[s][0];
    taken.out[count] = taken.out[0];
  }
  run_chains(args, &taken);
  return true;
}

DOP_INLINE bool dot_part(const dot_tasks *tasks, int64_t part) {
  const dop_dot_rows_args *args = tasks->launch->node->state;
  return args->heads.rank > 0 ? dot_entries(tasks, part, true) : dot_entries(tasks, part, false);
}

DOP_FOR_EACH_TARGET(bool, dot_part, (const void *tasks, int64_t part), (tasks, part))

dop_status dop_cpu_dot_rows(const dop_launch *launch, dop_error *error) {
  const dop_dot_rows_args *args = launch->node->state;
  dop_queue *queue = launch->queue;
  const bool empty = args->entries == 0 || args->heads.count == 0;
  dop_queue_note_route(queue, empty ? "check" : "chains");
  if (empty) return check_pairs(args, launch, error);
  const int64_t bytes = 2 * row_bytes_up_to(args, DOP_CPU_TASK_BYTES) + DOP_CPU_LINE_BYTES;
  const dot_tasks tasks = {launch, dop_task_count(queue, args->entries, dop_grain(bytes))};
  if (dop_run_tasks(queue, tasks.parts, DOP_TARGET_FOR(queue, dot_part), &tasks)) return DOP_OK;
  DOP_TRY(check_pairs(args, launch, error));
  const dop_index_rule rule = {.mode = args->mode, .extent = {args->side[0].rows}};
  return dop_report_vanished_index(&rule, launch, DOP_INDEX_INPUT, error);
}
