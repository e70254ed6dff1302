/* A host may have set its threads to flush subnormals or to round another way. Work that computes
 * with floats runs between these two calls, so that its bits do not depend on that. */
#ifndef DOP_RUNTIME_FLOAT_MODE_H
#define DOP_RUNTIME_FLOAT_MODE_H

#include "runtime/base.h"

#if defined(__x86_64__)
#define DOP_FLOAT_MODE_BITS 0xe040U /* MXCSR: flush to zero, rounding, subnormals are zero */
static inline uint64_t dop_float_control(void) { return __builtin_ia32_stmxcsr(); }
static inline void dop_set_float_control(uint64_t bits) { __builtin_ia32_ldmxcsr((unsigned)bits); }
#elif defined(__aarch64__)
#define DOP_FLOAT_MODE_BITS 0x1c80000U /* FPCR: flush to zero, rounding, flush f16 */
static inline uint64_t dop_float_control(void) {
  uint64_t bits = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
static inline void dop_set_float_control(uint64_t bits) {
  __asm__ volatile("msr fpcr, %0" : : "r"(bits) : "memory");
}
#else
#define DOP_FLOAT_MODE_BITS 0U
static inline uint64_t dop_float_control(void) { return 0; }
static inline void dop_set_float_control(uint64_t bits) { (void)bits; }
#endif

static inline uint64_t dop_float_mode_enter(void) {
  const uint64_t saved = dop_float_control();
  if (DOP_UNLIKELY(saved & DOP_FLOAT_MODE_BITS)) {
    dop_set_float_control(saved & ~(uint64_t)DOP_FLOAT_MODE_BITS);
  }
  return saved;
}

static inline void dop_float_mode_leave(uint64_t saved) {
  if (DOP_UNLIKELY(saved & DOP_FLOAT_MODE_BITS)) dop_set_float_control(saved);
}

#endif
