#include "loops/cpu/reduce/chains.h"

#include "loops/casting.h"
#include "loops/cpu/common/caches.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/paths.h"
#include "loops/cpu/reduce/fold.h"

typedef float four_floats __attribute__((vector_size(16)));

typedef int32_t four_words __attribute__((vector_size(16)));
typedef uint16_t eight_halves __attribute__((vector_size(16)));
typedef uint64_t two_pairs __attribute__((vector_size(16)));

#ifdef __clang__
#define PICK __builtin_shufflevector
#define PICK_HALVES __builtin_shufflevector
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (four_words){__VA_ARGS__})
#define PICK_HALVES(a, b, ...) __builtin_shuffle(a, b, (eight_halves){__VA_ARGS__})
#endif

DOP_INLINE four_floats load_four(const char *terms, dop_dtype dtype) {
  if (dtype == DOP_F32) {
    four_floats four;
    memcpy(&four, terms, sizeof four);
    return four;
  }
  const eight_halves zeros = {0};
  const eight_halves halves = (eight_halves)(two_pairs){dop_load_bits(terms, 8)};
  const four_words raised = (four_words)PICK_HALVES(zeros, halves, 0, 8, 1, 9, 2, 10, 3, 11);
  if (dtype == DOP_BF16) return (four_floats)raised;
  /* In an f32's places an f16's exponent is 112 too low, unless it is all ones. */
  const four_floats finite = (four_floats)(raised >> 3 & ~0x70000000) * 0x1p112F;
  return (four_floats)((four_words)finite | (((raised & 0x7c000000) == 0x7c000000) & 0x7f800000));
}

/* Adds four products to each of four chains, which takes a transposition. */
DOP_INLINE four_floats add_four_terms(four_floats sum, const dop_chain *chains, int64_t at,
                                      dop_dtype dtype) {
  four_floats p[4];
#pragma GCC unroll 4
  for (int c = 0; c < 4; c++) {
    p[c] = load_four(chains[c].terms[0] + at, dtype) * load_four(chains[c].terms[1] + at, dtype);
  }
  const four_floats low[] = {PICK(p[0], p[1], 0, 4, 1, 5), PICK(p[2], p[3], 0, 4, 1, 5)};
  const four_floats high[] = {PICK(p[0], p[1], 2, 6, 3, 7), PICK(p[2], p[3], 2, 6, 3, 7)};
  return sum + PICK(low[0], low[1], 0, 1, 4, 5) + PICK(low[0], low[1], 2, 3, 6, 7) +
         PICK(high[0], high[1], 0, 1, 4, 5) + PICK(high[0], high[1], 2, 3, 6, 7);
}

/* A line of a few chains, between the sums' steps. More at once would hold those up. */
DOP_INLINE void prefetch_terms(const dop_chain *later, int64_t count, int64_t a_at, int64_t b_at) {
#pragma GCC unroll 8
  for (int c = 0; c < count; c++) {
    dop_prefetch(later[c].terms[0], a_at);
    dop_prefetch(later[c].terms[1], b_at);
  }
}

DOP_INLINE void run_side_by_side(const dop_chain_form *form, const dop_chain *chains,
                                 dop_dtype dtype) {
  const int64_t width = dop_width(dtype);
  const int64_t line_terms = DOP_CPU_LINE_BYTES / width;
  const int64_t each_step = DOP_CHAINS * 4 / line_terms;
  const int64_t terms = form->terms;
  const int64_t a_step = form->step[0];
  const int64_t b_step = form->step[1];
  const dop_chain *later = chains + form->ahead;
  four_floats begun[2] = {{0}};
  int64_t k = 0;
  for (const int64_t end = dtype != DOP_F64 && form->by_vectors ? terms - 3 : 0; k < end; k += 4) {
    const int64_t line = k / line_terms * DOP_CPU_LINE_BYTES;
    prefetch_terms(later + k % line_terms / 4 * each_step, each_step, line, line);
    begun[0] = add_four_terms(begun[0], chains, k * width, dtype);
    begun[1] = add_four_terms(begun[1], chains + 4, k * width, dtype);
  }
  const int64_t begun_line = k / line_terms * line_terms;
  if (begun_line < k) prefetch_terms(later, DOP_CHAINS, begun_line * width, begun_line * width);
  prefetch_terms(later, DOP_CHAINS, (terms - 1) * a_step, (terms - 1) * b_step);
  DOP_DISPATCH_DTYPE_OR(DOP_WIDE_FLOAT_TYPES, dop_total_type(dtype), Sum, break, {
    Sum sum[DOP_CHAINS];
    for (int c = 0; c < DOP_CHAINS; c++) sum[c] = begun[c / 4][c % 4];
    for (; k < terms; k++) {
      if (k % line_terms == 0) prefetch_terms(later, DOP_CHAINS, k * a_step, k * b_step);
      for (int c = 0; c < DOP_CHAINS; c++) {
        const uint64_t a = dop_load_bits(chains[c].terms[0] + k * a_step, width);
        const uint64_t b = dop_load_bits(chains[c].terms[1] + k * b_step, width);
        sum[c] += (Sum)dop_real_of(a, dtype) * (Sum)dop_real_of(b, dtype);
      }
    }
    for (int c = 0; c < DOP_CHAINS; c++) {
      dop_store_bits(chains[c].out, dop_round_f64(sum[c], dtype, false), width);
    }
  });
}

DOP_INLINE void run_chains(const dop_chain_form *form, const dop_chain *list, int64_t count) {
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, form->dtype, T, break, {
    for (int64_t i = 0; i < count; i += DOP_CHAINS) run_side_by_side(form, list + i, T_dtype);
  });
}

DOP_FOR_EACH_TARGET(void, run_chains,
                    (const dop_chain_form *form, const dop_chain *list, int64_t count),
                    (form, list, count))

dop_chain_form dop_chain_form_of(dop_queue *queue, dop_dtype dtype, int64_t terms, int64_t a_step,
                                 int64_t b_step) {
  const int64_t width = dop_width(dtype);
  const bool by_vectors = dtype != DOP_F64 && terms >= 4 && a_step == width && b_step == width;
  const int64_t ahead = dop_min(dop_max(DOP_CPU_AHEAD_CHAIN_BYTES / width / dop_max(terms, 1), 1),
                                DOP_CPU_AHEAD_ROWS);
  dop_queue_note_path(
      queue, by_vectors ? DOP_CPU_PATH_chains_by_vectors : DOP_CPU_PATH_chains_by_elements);
  return (dop_chain_form){dtype,
                          terms,
                          {a_step, b_step},
                          by_vectors,
                          dop_ceil_div(ahead, DOP_CHAINS) * DOP_CHAINS,
                          DOP_TARGET_FOR(queue, run_chains)};
}

void dop_run_last_chains(const dop_chain_form *form, dop_chain *list, int64_t count) {
  if (count == 0) return;
  /* The spare chains repeat the first. */
  const int64_t whole = dop_ceil_div(count, DOP_CHAINS) * DOP_CHAINS;
  for (int64_t i = count; i < whole + form->ahead; i++) list[i] = list[0];
  form->run(form, list, whole);
}
