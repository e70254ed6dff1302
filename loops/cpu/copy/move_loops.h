/* The loops of a copy: runs, transposes and weaves. */
#ifndef DOP_LOOPS_CPU_COPY_MOVE_LOOPS_H
#define DOP_LOOPS_CPU_COPY_MOVE_LOOPS_H

#include "loops/copying.h"
#include "loops/cpu/common/vector.h"

/* A size of 0 is left to run time. */
DOP_INLINE bool copy_runs(const dop_move *move, const dop_block *block, int32_t size) {
  const int64_t bytes = move->run_bytes;
  const dop_stream stream = move->stream;
  const int64_t ahead = !size && stream ? dop_rows_ahead(bytes) : 0;
  const int64_t columns = block->columns;
  const int64_t from_step = block->column_step[DOP_FROM];
  const int64_t to_step = block->column_step[DOP_TO];
  const int64_t from_down = block->strip_step[DOP_FROM];
  const int64_t to_down = block->strip_step[DOP_TO];
  const char *first_from = move->from + block->at[DOP_FROM];
  char *first_to = move->to + block->at[DOP_TO];
  for (int64_t r = 0, strips = block->strips; r < strips; r++) {
    const char *from = first_from + r * from_down;
    char *to = first_to + r * to_down;
    for (int64_t c = 0; c < columns; c++) {
      if (!size && c + ahead < columns && ahead)
        dop_prefetch_run(from, (c + ahead) * from_step, bytes);
      if (size) {
        memcpy(to + c * to_step, from + c * from_step, size);
      } else if (stream) {
        stream_run(to + c * to_step, from + c * from_step, bytes, stream);
      } else {
        move_run(to + c * to_step, from + c * from_step, bytes);
      }
    }
  }
  return true;
}

static void stream_lines(char *const *to, const char *packed, int64_t lines, int64_t line_bytes) {
  for (int64_t i = 0; i < lines; i++)
    stream_run(to[i], packed + i * line_bytes, line_bytes, DOP_STREAM_LINES);
}

#if DOP_AVX2
#define ZIP(a, b, high, bits)                                             \
  (vector)((high) ? _mm256_unpackhi_epi##bits((__m256i)(a), (__m256i)(b)) \
                  : _mm256_unpacklo_epi##bits((__m256i)(a), (__m256i)(b)))
#elif defined(__x86_64__)
#define ZIP(a, b, high, bits)                                          \
  (vector)((high) ? _mm_unpackhi_epi##bits((__m128i)(a), (__m128i)(b)) \
                  : _mm_unpacklo_epi##bits((__m128i)(a), (__m128i)(b)))
#elif defined(__aarch64__)
#define ZIP(a, b, high, bits)                                            \
  (vector)(((high) ? vzip2q_u##bits((__typeof__(vdupq_n_u##bits(0)))(a), \
                                    (__typeof__(vdupq_n_u##bits(0)))(b)) \
                   : vzip1q_u##bits((__typeof__(vdupq_n_u##bits(0)))(a), \
                                    (__typeof__(vdupq_n_u##bits(0)))(b))))
#endif

/* The elements of the low or high halves of each span, in turn. */
DOP_INLINE vector zip(vector a, vector b, bool high, int32_t width) {
#ifdef ZIP
  switch (width) {
    case 1: return ZIP(a, b, high, 8);
    case 2: return ZIP(a, b, high, 16);
    case 4: return ZIP(a, b, high, 32);
    default: return ZIP(a, b, high, 64);
  }
#else
  vector zipped = {0};
  for (int i = 0; i < 16; i++) {
    const int source = 8 * high + i / (2 * width) * width + i % width;
    zipped[i] = i / width % 2 ? b[source] : a[source];
  }
  return zipped;
#endif
}

/* Transposes the square of from[0, side) at `column` and, `paired`, the one of the next lines. Each
 * round of zips moves one bit of the line's number into the column's. */
DOP_INLINE void transpose_squares(char *const *to, const char *const *from, int64_t row,
                                  int64_t column, bool paired, int32_t width) {
  const int side = 16 / width;
  vector lines[2][16];
  int now = 0;
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) {
    lines[0][i] = load_spans(from[i] + column * width, from[i + paired * side] + column * width);
  }
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(side); round++, now ^= 1) {
#pragma GCC unroll 16
    for (int i = 0; i < side; i++) {
      lines[now ^ 1][i] = zip(lines[now][i / 2], lines[now][i / 2 + side / 2], i % 2, width);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) {
    const vector line = lines[now][i];
    memcpy(to[column + i] + row * width, &line, paired ? VECTOR_BYTES : 16);
  }
}

/* Squares at the edges overlap their neighbours. */
DOP_INLINE void transpose_strips(char *const *to, const char *const *from, int64_t rows,
                                 int64_t columns, bool far, bool paired, int32_t width) {
  const int64_t side = 16 / width;
  const int64_t strip = paired ? 2 * side : side;
  for (int64_t r = 0; r < rows; r += strip) {
    const int64_t row = dop_min(r, rows - strip);
    const char *lines[32];
    for (int64_t i = 0; i < strip; i++) lines[i] = from[row + i];
    for (int64_t c = 0; c < columns; c += side) {
      /* The next tile carries on along the same lines. */
      for (int64_t i = 0; far && c * width % DOP_CPU_LINE_BYTES == 0 && i < strip; i++) {
        dop_prefetch(lines[i], (c + columns) * width);
      }
      transpose_squares(to, lines, row, dop_min(c, columns - side), paired, width);
    }
  }
}

DOP_INLINE void transpose(char *const *to, const char *const *from, int64_t rows, int64_t columns,
                          bool far, int32_t width) {
  if (SPANS > 1 && rows * width >= VECTOR_BYTES) {
    transpose_strips(to, from, rows, columns, far, true, width);
  } else {
    transpose_strips(to, from, rows, columns, far, false, width);
  }
}

#if DOP_AVX2 || defined(__aarch64__)
#define HAS_BYTE_SHUFFLE 1

DOP_INLINE vector shuffle_bytes(vector bytes, const int8_t *mask) {
#if DOP_AVX2
  const __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *)mask));
  return (vector)_mm256_shuffle_epi8((__m256i)bytes, both);
#else
  return (vector)vqtbl1q_u8((uint8x16_t)bytes, (uint8x16_t)load_vector(mask));
#endif
}

/* For planes of at least a vector. The last step overlaps the one before. */
DOP_INLINE void weave_vectors(const dop_weave *weave, char *const *planes, char *woven,
                              int64_t bytes, int ways, bool splitting) {
  const int8_t(*mask)[16] = weave->mask;
  for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
    const int64_t at = dop_min(next, bytes - VECTOR_BYTES);
    char *low = woven + at * ways;
    char *high = low + (SPANS - 1) * 16 * ways;
    vector sources[DOP_MAX_WAYS];
    for (int j = 0; j < ways; j++) {
      dop_prefetch(splitting ? low + j * VECTOR_BYTES : planes[j] + at,
                   splitting ? DOP_CPU_AHEAD_STREAM_BYTES : DOP_CPU_AHEAD_STREAM_BYTES / 2);
      sources[j] =
          splitting ? load_spans(low + 16 * j, high + 16 * j) : load_vector(planes[j] + at);
    }
    for (int i = 0; i < ways; i++) {
      vector result = {0};
      for (int j = 0; j < ways; j++) result |= shuffle_bytes(sources[j], mask[i * ways + j]);
      if (splitting) store_vector(planes[i] + at, result);
      if (!splitting) store_spans(low + 16 * i, high + 16 * i, result);
    }
  }
}

DOP_INLINE void weave_by_ways(const dop_weave *weave, char *const *planes, char *woven,
                              int64_t bytes, bool splitting) {
  switch (weave->ways) {
    case 2: weave_vectors(weave, planes, woven, bytes, 2, splitting); break;
    case 3: weave_vectors(weave, planes, woven, bytes, 3, splitting); break;
    case 4: weave_vectors(weave, planes, woven, bytes, 4, splitting); break;
    default: weave_vectors(weave, planes, woven, bytes, weave->ways, splitting);
  }
}
#endif

DOP_INLINE void weave_elements(const dop_weave *weave, char *const *planes, char *woven,
                               int64_t count, int32_t width) {
  const int64_t step = weave->ways * width;
  for (int32_t way = 0; way < weave->ways; way++) {
    char *plane = planes[way];
    char *turns = woven + way * width;
    if (weave->splitting) {
      for (int64_t i = 0; i < count; i++) memcpy(plane + i * width, turns + i * step, width);
    } else {
      for (int64_t i = 0; i < count; i++) memcpy(turns + i * step, plane + i * width, width);
    }
  }
}

static void weave_planes(const dop_weave *weave, char *const *planes, char *woven, int64_t count) {
#ifdef HAS_BYTE_SHUFFLE
  if (count * weave->width >= VECTOR_BYTES) {
    if (weave->splitting) weave_by_ways(weave, planes, woven, count * weave->width, true);
    if (!weave->splitting) weave_by_ways(weave, planes, woven, count * weave->width, false);
    return;
  }
#endif
  DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, weave->width, W, __builtin_unreachable(),
                        weave_elements(weave, planes, woven, count, W));
}

#endif
