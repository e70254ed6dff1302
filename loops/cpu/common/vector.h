/* The vector of the instruction set being compiled, and moves of contiguous bytes. */
#ifndef DOP_LOOPS_CPU_COMMON_VECTOR_H
#define DOP_LOOPS_CPU_COMMON_VECTOR_H

#include "loops/cpu/common/isa.h"
#include "loops/cpu/reduce/fold.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define VECTOR_BYTES (DOP_AVX2 ? 32 : 16)

typedef uint8_t vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_u64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vector_f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vector_f64 __attribute__((vector_size(VECTOR_BYTES)));

/* An address that need not be valid. It hides how it was formed, or GCC would hold each offset from
 * it in a register. */
DOP_INLINE const char *address_of(const char *base, uint64_t offset) {
  uintptr_t address = (uintptr_t)base + offset;
  __asm__("" : "+r"(address));
  return (const char *)address;
}

DOP_INLINE vector load_vector(const void *from) {
  vector value;
  memcpy(&value, from, sizeof value);
  return value;
}

DOP_INLINE void store_vector(void *to, vector value) { memcpy(to, &value, sizeof value); }

DOP_INLINE vector splat(uint64_t bits, int32_t width) {
  switch (width) {
    case 1: return (vector){0} + (uint8_t)bits;
    case 2: return (vector)((vector_u16){0} + (uint16_t)bits);
    case 4: return (vector)((vector_u32){0} + (uint32_t)bits);
    default: return (vector)((vector_u64){0} + bits);
  }
}

DOP_INLINE vector select_bits(vector mask, vector if_set, vector if_clear) {
  return (mask & if_set) | (~mask & if_clear);
}

/* Shuffles work within spans of 16 bytes, so a vector holds this many separate problems. */
#define SPANS (VECTOR_BYTES / 16)

DOP_INLINE vector load_spans(const char *low, const char *high) {
#if DOP_AVX2
  return (vector)_mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
#else
  (void)high;
  return load_vector(low);
#endif
}

DOP_INLINE void store_spans(char *low, char *high, vector value) {
#if DOP_AVX2
  _mm256_storeu2_m128i((__m128i_u *)high, (__m128i_u *)low, (__m256i)value);
#else
  (void)high;
  store_vector(low, value);
#endif
}

/* The low span alone. */
DOP_INLINE vector load_span(const char *from) {
#if DOP_AVX2
  return (vector)_mm256_zextsi128_si256(_mm_loadu_si128((const __m128i_u *)from));
#else
  return load_vector(from);
#endif
}

DOP_INLINE void store_span(char *to, vector value) { memcpy(to, &value, 16); }

DOP_INLINE uint64_t load_word(const char *from, int64_t size) {
  uint64_t word = 0;
  memcpy(&word, from, size);
  return word;
}

/* A run that a vector can hold is held as its two ends of `size` bytes, which may overlap. */
DOP_INLINE vector load_ends(const char *from, int64_t bytes, int64_t size) {
  if (size == 16) return load_spans(from, from + bytes - size);
  return (vector)(vector_u64){load_word(from, size), load_word(from + bytes - size, size)};
}

DOP_INLINE vector load_short(const char *from, int64_t bytes) {
  if (SPANS > 1 && bytes >= 16) return load_ends(from, bytes, 16);
  if (bytes >= 8) return load_ends(from, bytes, 8);
  if (bytes >= 4) return load_ends(from, bytes, 4);
  if (bytes >= 2) return load_ends(from, bytes, 2);
  return (vector)(vector_u64){load_word(from, 1)};
}

DOP_INLINE void store_ends(char *to, int64_t bytes, vector value, int64_t size) {
  if (size == 16) {
    store_spans(to, to + bytes - size, value);
    return;
  }
  const uint64_t first = ((vector_u64)value)[0];
  const uint64_t last = ((vector_u64)value)[1];
  memcpy(to + bytes - size, &last, size);
  memcpy(to, &first, size);
}

DOP_INLINE void store_short(char *to, int64_t bytes, vector value) {
  if (SPANS > 1 && bytes >= 16) {
    store_ends(to, bytes, value, 16);
  } else if (bytes >= 8) {
    store_ends(to, bytes, value, 8);
  } else if (bytes >= 4) {
    store_ends(to, bytes, value, 4);
  } else if (bytes >= 2) {
    store_ends(to, bytes, value, 2);
  } else {
    *to = (char)value[0];
  }
}

/* Writes an aligned vector past the caches. dop_end_streaming must follow, on the same thread. */
DOP_INLINE void stream_vector(char *to, vector value) {
#if DOP_AVX2
  _mm256_stream_si256((__m256i *)to, (__m256i)value);
#elif defined(__x86_64__)
  _mm_stream_si128((__m128i *)to, (__m128i)value);
#else
  store_vector(to, value);
#endif
}

/* The same for several vectors, to any multiple of 16. */
DOP_INLINE void stream_vectors(char *to, const vector *values, int count) {
#if DOP_AVX2
  if ((uintptr_t)to % VECTOR_BYTES != 0) {
#pragma GCC unroll 8
    for (int v = 0; v < count; v++) {
      __m128i *spans = (__m128i *)(to + v * VECTOR_BYTES);
      _mm_stream_si128(spans, _mm256_castsi256_si128((__m256i)values[v]));
      _mm_stream_si128(spans + 1, _mm256_extracti128_si256((__m256i)values[v], 1));
    }
    return;
  }
#endif
#pragma GCC unroll 8
  for (int v = 0; v < count; v++) stream_vector(to + v * VECTOR_BYTES, values[v]);
}

/* For size <= bytes <= 2 * size. */
DOP_INLINE void move_ends(char *to, const char *from, int64_t bytes, int64_t size) {
  memcpy(to, from, size);
  memcpy(to + bytes - size, from + bytes - size, size);
}

DOP_INLINE void move_short(char *to, const char *from, int64_t bytes) {
  if (bytes >= 16) {
    move_ends(to, from, bytes, 16);
  } else if (bytes >= 8) {
    move_ends(to, from, bytes, 8);
  } else if (bytes >= 4) {
    move_ends(to, from, bytes, 4);
  } else if (bytes >= 2) {
    move_ends(to, from, bytes, 2);
  } else if (bytes == 1) {
    *to = *from;
  }
}

DOP_INLINE void move_run(char *to, const char *from, int64_t bytes) {
  if (bytes < VECTOR_BYTES) {
    move_short(to, from, bytes);
  } else if (bytes > DOP_CPU_PREFETCH_BYTES) {
    memcpy(to, from, bytes);
  } else {
    const int64_t last = bytes - VECTOR_BYTES;
    for (int64_t b = 0; b < last; b += VECTOR_BYTES) store_vector(to + b, load_vector(from + b));
    store_vector(to + last, load_vector(from + last));
  }
}

DOP_INLINE void stream_run(char *to, const char *from, int64_t bytes, dop_stream stream) {
#ifdef __x86_64__
  if (stream == DOP_STREAM_PACKED && bytes <= DOP_CPU_PREFETCH_BYTES && (uintptr_t)to % 16 == 0) {
    const bool whole_vectors = ((uintptr_t)to | (uintptr_t)bytes) % VECTOR_BYTES == 0;
    for (int64_t b = 0; whole_vectors && b < bytes; b += VECTOR_BYTES) {
      stream_vector(to + b, load_vector(from + b));
    }
    for (int64_t b = 0; !whole_vectors && b < bytes; b += 16) {
      _mm_stream_si128((__m128i *)(to + b), _mm_loadu_si128((const __m128i_u *)(from + b)));
    }
    return;
  }
#else
  (void)stream;
#endif
  int64_t b = dop_min((int64_t)(-(uintptr_t)to % DOP_CPU_LINE_BYTES), bytes);
  move_run(to, from, b);
  for (; b + DOP_CPU_LINE_BYTES <= bytes; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(from, b + DOP_CPU_PREFETCH_BYTES);
    for (int v = 0; v < DOP_CPU_LINE_BYTES; v += VECTOR_BYTES) {
      stream_vector(to + b + v, load_vector(from + b + v));
    }
  }
  move_run(to + b, from + b, bytes - b);
}

/* `bytes` is a whole number of the pattern's elements. */
DOP_INLINE void fill_run(char *to, const dop_pattern *fill, int64_t bytes) {
  const dop_pattern pattern = *fill;
  int64_t b = 0;
  for (; b + 16 <= bytes; b += 16) memcpy(to + b, &pattern, 16);
  move_short(to + b, (const char *)fill, bytes - b);
}

#endif
