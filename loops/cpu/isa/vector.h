/* The vector of the instruction set being compiled, and moves of contiguous bytes. */
#ifndef DOP_LOOPS_CPU_ISA_VECTOR_H
#define DOP_LOOPS_CPU_ISA_VECTOR_H

#include "loops/cpu/element.h"
#include "loops/cpu/isa.h"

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

/* Writes an aligned vector past the caches. end_streaming must follow, on the same thread. */
DOP_INLINE void stream_vector(char *to, vector value) {
#if DOP_AVX2
  _mm256_stream_si256((__m256i *)to, (__m256i)value);
#elif defined(__x86_64__)
  _mm_stream_si128((__m128i *)to, (__m128i)value);
#else
  store_vector(to, value);
#endif
}

DOP_INLINE void end_streaming(void) {
#ifdef __x86_64__
  _mm_sfence();
#endif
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

/* Streams the whole cache lines of a run. */
DOP_INLINE void stream_run(char *to, const char *from, int64_t bytes) {
  int64_t b = dop_min((int64_t)(-(uintptr_t)to % DOP_CPU_LINE_BYTES), bytes);
  move_run(to, from, b);
  for (; b + DOP_CPU_LINE_BYTES <= bytes; b += DOP_CPU_LINE_BYTES) {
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
