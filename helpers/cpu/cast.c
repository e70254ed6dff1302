#include "helpers/cast.h"

#include "loops/cpu/common/isa.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/reduce/fold.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

dop_status dop_cpu_cast_prepare(dop_node *node, const dop_cast_args *args, dop_error *error) {
  dop_cast_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

DOP_INLINE void load_chunk(char *restrict carried, const char *restrict x, int64_t step,
                           int64_t count, dop_dtype from) {
  const int32_t width = dop_width(dop_carrier_of(from));
  for (int64_t i = 0; i < count; i++) {
    const uint64_t bits = dop_load_bits(x + i * step, dop_width(from));
    dop_store_bits(carried + i * width, dop_cast_bits(bits, from, dop_carrier_of(from), false),
                   width);
  }
}

DOP_INLINE void store_chunk(char *restrict out, const char *restrict carried, int64_t count,
                            dop_dtype carrier, dop_dtype to, bool saturate) {
  for (int64_t i = 0; i < count; i++) {
    const uint64_t bits = dop_load_bits(carried + i * dop_width(carrier), dop_width(carrier));
    dop_store_bits(out + i * dop_width(to), dop_from_carrier(bits, carrier, to, saturate),
                   dop_width(to));
  }
}

#ifdef __x86_64__
DOP_WIDE_TARGET static inline __m256 plain_nans(__m256 wide) {
  return _mm256_blendv_ps(wide, _mm256_set1_ps(dop_f32_from_bits(DOP_F32_NAN)),
                          _mm256_cmp_ps(wide, wide, _CMP_UNORD_Q));
}

/* The compiler does not find these instructions. Each converts whole eights, and says how many. */
DOP_WIDE_TARGET static int64_t widen_f16(char *carried, const char *x, int64_t count) {
  for (int64_t i = 0; i + 8 <= count; i += 8) {
    const __m256 wide =
        plain_nans(_mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)(x + 2 * i))));
    memcpy(carried + 4 * i, &wide, sizeof wide);
  }
  return count / 8 * 8;
}

DOP_WIDE_TARGET static int64_t narrow_to_f16(char *out, const char *carried, int64_t count) {
  for (int64_t i = 0; i + 8 <= count; i += 8) {
    __m256 wide;
    memcpy(&wide, carried + 4 * i, sizeof wide);
    wide = plain_nans(wide);
    _mm_storeu_si128((__m128i_u *)(out + 2 * i), _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT));
  }
  return count / 8 * 8;
}
#else
#define widen_f16(carried, x, count) 0
#define narrow_to_f16(out, carried, count) 0
#endif

typedef struct cast_run {
  const dop_launch *launch;
  bool has_f16c;
  bool prefetches;
  bool streams;
} cast_run;

DOP_INLINE void to_carrier(const cast_run *run, char *carried, const char *x, int64_t step,
                           int64_t count) {
  const dop_casting *how = run->launch->node->state;
  DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how->from, T, return, {
    if (step == sizeof(T)) {
      const int64_t done = run->has_f16c && T_dtype == DOP_F16 ? widen_f16(carried, x, count) : 0;
      load_chunk(carried + 4 * done, x + 2 * done, sizeof(T), count - done, T_dtype);
    } else {
      load_chunk(carried, x, step, count, T_dtype);
    }
  });
}

DOP_INLINE void from_carrier(const cast_run *run, char *out, const char *carried, int64_t count) {
  const dop_casting *how = run->launch->node->state;
  const dop_dtype carrier = dop_carrier_of(how->from);
  const bool narrows = run->has_f16c && carrier == DOP_F32 && how->to == DOP_F16 && !how->saturate;
  const int64_t done = narrows ? narrow_to_f16(out, carried, count) : 0;
  DOP_DISPATCH_DTYPE_OR(
      DOP_CARRIER_TYPES, carrier, C, return,
      DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how->to, T, return,
                            store_chunk(out + 2 * done, carried + 4 * done, count - done, C_dtype,
                                        T_dtype, how->saturate)));
}

/* Elements go to their carrier and on from it a chunk at a time, so there is a loop for each dtype
 * and carrier, and not for each pair of dtypes. A step is left out if it would only copy. */
DOP_INLINE void cast_chunk(const cast_run *run, const char *x, char *out, const int64_t *step,
                           int64_t count) {
  const dop_casting *how = run->launch->node->state;
  const dop_dtype carrier = dop_carrier_of(how->from);
  const int32_t width = dop_width(how->to);
  _Alignas(DOP_CPU_LINE_BYTES) char carried[DOP_CPU_CAST_CHUNK * sizeof(uint64_t)];
  _Alignas(DOP_CPU_LINE_BYTES) char results[DOP_CPU_CAST_CHUNK * sizeof(uint64_t)];
  char *dense = step[DOP_CAST_OUT] == width && !run->streams ? out : results;
  for (int64_t b = 0; run->prefetches && b < count * step[DOP_CAST_X]; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(x, b + DOP_CPU_AHEAD_STREAM_BYTES);
  }
  const bool ends_carried = how->to == carrier && !how->saturate;
  const bool starts_carried = how->from == carrier && step[DOP_CAST_X] == dop_width(carrier);
  if (ends_carried || !starts_carried) {
    to_carrier(run, ends_carried ? dense : carried, x, step[DOP_CAST_X], count);
  }
  if (!ends_carried) from_carrier(run, dense, starts_carried ? x : carried, count);
  if (run->streams) {
    dop_loops_for(run->launch->queue)->stream_lines(&out, results, 1, count * width);
    return;
  }
  for (int64_t i = 0; dense != out && i < count; i++) {
    dop_store_bits(out + i * step[DOP_CAST_OUT], dop_load_bits(dense + i * width, width), width);
  }
}

DOP_INLINE bool cast_block(const cast_run *run, const dop_block *block) {
  const int64_t width = block->column_step[DOP_CAST_OUT];
  for (int64_t strip = 0; strip < block->strips; strip++) {
    for (int64_t column = 0, count = 0; column < block->columns; column += count) {
      int64_t at[DOP_DIM_STRIDES];
      dop_block_offsets(block, strip, column, at);
      char *out = (char *)run->launch->outputs[0] + at[DOP_CAST_OUT];
      /* Only whole lines are streamed, so chunks end with one. */
      const int64_t past_line = (int64_t)((uintptr_t)out % DOP_CPU_LINE_BYTES);
      count = DOP_CPU_CAST_CHUNK - (run->streams && past_line > 0 ? past_line / width : 0);
      count = dop_min(count, block->columns - column);
      cast_chunk(run, (const char *)run->launch->inputs[0] + at[DOP_CAST_X], out,
                 block->column_step, count);
    }
  }
  if (run->streams) dop_end_streaming();
  return true;
}

DOP_FOR_EACH_TARGET(bool, cast_block, (const void *run, const dop_block *block), (run, block))

dop_status dop_cpu_cast(const dop_launch *launch, dop_error *error) {
  (void)error;
  const dop_casting *how = launch->node->state;
  dop_queue *queue = launch->queue;
  const dop_dim *columns = dop_columns_of(&how->dims);
  const int64_t width = dop_width(how->to);
  const bool out_is_dense = columns->stride[DOP_CAST_OUT] == width;
  const bool is_dense = out_is_dense && columns->stride[DOP_CAST_X] == dop_width(how->from);
  const cast_run run = {
      launch, dop_takes_wide_target(queue),
      is_dense && how->dims.count >= DOP_CPU_STREAM_BYTES / (dop_width(how->from) + width),
      out_is_dense && how->dims.count >= DOP_CPU_STREAM_BYTES / width &&
          columns->extent >= DOP_CPU_STREAM_RUN_BYTES / width};
  const dop_visit visit = {how->dims.dim, how->dims.rank, DOP_TARGET_FOR(queue, cast_block), &run};
  dop_queue_note_route(queue, "chunks");
  dop_queue_note_path(queue, is_dense ? DOP_CPU_PATH_cast_dense : DOP_CPU_PATH_cast_strided);
  if (run.streams) dop_queue_note_path(queue, DOP_CPU_PATH_stream);
  dop_visit_all(queue, &visit, how->dims.count, dop_grain(dop_width(how->from) + width));
  return DOP_OK;
}
