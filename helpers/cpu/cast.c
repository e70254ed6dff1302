#include "helpers/cast.h"

#include "loops/cpu/common/blocks.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/reduce/fold.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Elements go to their carrier and on from it a chunk at a time, so there is a loop for each dtype
 * and carrier, and not for each pair of dtypes. */
enum { CHUNK = 256 };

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
    dop_store_bits(carried + i * width, dop_to_carrier(bits, from), width);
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
/* The compiler does not find these instructions. Each converts whole eights, and says how many. */
DOP_WIDE_TARGET static int64_t widen_f16(char *carried, const char *x, int64_t count) {
  for (int64_t i = 0; i + 8 <= count; i += 8) {
    const __m256 wide = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)(x + 2 * i)));
    memcpy(carried + 4 * i, &wide, sizeof wide);
  }
  return count / 8 * 8;
}

DOP_WIDE_TARGET static int64_t narrow_to_f16(char *out, const char *carried, int64_t count) {
  for (int64_t i = 0; i + 8 <= count; i += 8) {
    __m256 wide;
    memcpy(&wide, carried + 4 * i, sizeof wide);
    wide = _mm256_blendv_ps(wide, _mm256_set1_ps(dop_f32_from_bits(DOP_F32_NAN)),
                            _mm256_cmp_ps(wide, wide, _CMP_UNORD_Q));
    _mm_storeu_si128((__m128i_u *)(out + 2 * i), _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT));
  }
  return count / 8 * 8;
}
#else
#define widen_f16(carried, x, count) 0
#define narrow_to_f16(out, carried, count) 0
#endif

DOP_INLINE void cast_chunk(const dop_casting *how, const char *x, char *out, const int64_t *step,
                           int64_t count, bool has_f16c) {
  char carried[CHUNK * sizeof(uint64_t)];
  char results[CHUNK * sizeof(uint64_t)];
  const dop_dtype carrier = dop_carrier_of(how->from);
  const bool x_is_dense = step[DOP_CAST_X] == dop_width(how->from);
  if (!x_is_dense || how->from != carrier) {
    DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how->from, T, return, {
      if (x_is_dense) {
        const int64_t done = has_f16c && T_dtype == DOP_F16 ? widen_f16(carried, x, count) : 0;
        load_chunk(carried + 4 * done, x + 2 * done, sizeof(T), count - done, T_dtype);
      } else {
        load_chunk(carried, x, step[DOP_CAST_X], count, T_dtype);
      }
    });
    x = carried;
  }
  const int32_t width = dop_width(how->to);
  char *dense = step[DOP_CAST_OUT] == width ? out : results;
  const bool narrows = has_f16c && carrier == DOP_F32 && how->to == DOP_F16 && !how->saturate;
  const int64_t done = narrows ? narrow_to_f16(dense, x, count) : 0;
  DOP_DISPATCH_DTYPE_OR(
      DOP_CARRIER_TYPES, carrier, C, return,
      DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how->to, T, return,
                            store_chunk(dense + 2 * done, x + 4 * done, count - done, C_dtype,
                                        T_dtype, how->saturate)));
  for (int64_t i = 0; dense != out && i < count; i++) {
    dop_store_bits(out + i * step[DOP_CAST_OUT], dop_load_bits(dense + i * width, width), width);
  }
}

DOP_INLINE bool cast_block(const dop_launch *launch, const dop_block *block) {
  const bool has_f16c = dop_takes_wide_target(launch->queue);
  for (int64_t strip = 0; strip < block->strips; strip++) {
    for (int64_t column = 0; column < block->columns; column += CHUNK) {
      int64_t at[DOP_DIM_STRIDES];
      dop_block_offsets(block, strip, column, at);
      cast_chunk(launch->node->state, (const char *)launch->inputs[0] + at[DOP_CAST_X],
                 (char *)launch->outputs[0] + at[DOP_CAST_OUT], block->column_step,
                 dop_min(block->columns - column, CHUNK), has_f16c);
    }
  }
  return true;
}

DOP_FOR_EACH_TARGET(bool, cast_block, (const void *launch, const dop_block *block), (launch, block))

dop_status dop_cpu_cast(const dop_launch *launch, dop_error *error) {
  (void)error;
  const dop_casting *how = launch->node->state;
  const dop_visit visit = {how->dims.dim, how->dims.rank, DOP_TARGET_FOR(launch->queue, cast_block),
                           launch};
  dop_queue_note_route(launch->queue, "chunks");
  dop_visit_all(launch->queue, &visit, how->dims.count,
                dop_grain(dop_width(how->from) + dop_width(how->to)));
  return DOP_OK;
}
