/* A host may have set its threads to flush subnormals, to round another way, or to trap. Work that
 * computes with floats runs between dop_float_mode_enter and dop_float_mode_leave, so that its bits
 * do not depend on that, nothing traps, and the host gets back its own mode and flags. */
#ifndef DOP_RUNTIME_FLOAT_MODE_H
#define DOP_RUNTIME_FLOAT_MODE_H

#include "runtime/base.h"

/* A thread's state is its mode and its flags. */
#if defined(__x86_64__)
/* MXCSR: flush to zero, rounding, the masks of traps, subnormals are zero. */
#define DOP_FLOAT_MODE_BITS 0xffc0U
#define DOP_PLAIN_FLOAT_MODE 0x1f80U
static inline uint64_t dop_float_state(void) { return __builtin_ia32_stmxcsr(); }
static inline void dop_set_float_state(uint64_t bits) { __builtin_ia32_ldmxcsr((unsigned)bits); }
#elif defined(__aarch64__)
/* FPCR, below FPSR: the other f16 format, default NaNs, flush to zero, rounding, traps. */
#define DOP_FLOAT_MODE_BITS 0x7c89f07U
#define DOP_PLAIN_FLOAT_MODE 0U
static inline uint64_t dop_float_state(void) {
  uint64_t mode = 0;
  uint64_t flags = 0;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode), "=r"(flags) : : "memory");
  return mode | flags << 32;
}
static inline void dop_set_float_state(uint64_t bits) {
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1"
                   :
                   : "r"(bits & UINT32_MAX), "r"(bits >> 32)
                   : "memory");
}
#else
#define DOP_FLOAT_MODE_BITS 0U
#define DOP_PLAIN_FLOAT_MODE 0U
static inline uint64_t dop_float_state(void) { return 0; }
static inline void dop_set_float_state(uint64_t bits) { (void)bits; }
#endif

static inline bool dop_float_mode_is_plain(uint64_t state) {
  return (state & DOP_FLOAT_MODE_BITS) == DOP_PLAIN_FLOAT_MODE;
}

/* The rare halves of the next two. */
void dop_displace_float_mode(uint64_t saved);
void dop_restore_float_state(uint64_t saved);

static inline uint64_t dop_float_mode_enter(void) {
  const uint64_t saved = dop_float_state();
  if (DOP_UNLIKELY(!dop_float_mode_is_plain(saved))) dop_displace_float_mode(saved);
  return saved;
}

static inline void dop_float_mode_leave(uint64_t saved) {
  if (DOP_UNLIKELY(dop_float_state() != saved)) dop_restore_float_state(saved);
}

/* Calls `call` in the mode that this thread had before it entered. A thread is born with the mode
 * of the one that starts it, and OpenMP's and a pool's go on to do the host's own work. */
void dop_call_in_hosts_float_mode(void (*call)(void *data), void *data);

#endif
