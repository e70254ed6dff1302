/* For a plain loop that the compiler vectorises: an instance for each instruction set. */
#ifndef DOP_LOOPS_CPU_COMMON_TARGETS_H
#define DOP_LOOPS_CPU_COMMON_TARGETS_H

#include "runtime/queue.h"

#ifdef __x86_64__
#define DOP_WIDE_TARGET __attribute__((target("avx2,fma,f16c,bmi,popcnt")))
#else
#define DOP_WIDE_TARGET
#endif

/* Defines name_baseline and name_wide, which both call the inline function `name`. */
#define DOP_FOR_EACH_TARGET(result, name, parameters, arguments)                   \
  static result name##_baseline parameters { DOP_RETURN_##result name arguments; } \
  DOP_WIDE_TARGET static result name##_wide parameters { DOP_RETURN_##result name arguments; }
#define DOP_RETURN_bool return
#define DOP_RETURN_void

#define DOP_TARGET_FOR(queue, name) (dop_takes_wide_target(queue) ? name##_wide : name##_baseline)

static inline bool dop_takes_wide_target(const dop_queue *queue) {
#ifdef __x86_64__
  return queue->isa == DOP_ISA_AVX2 && __builtin_cpu_supports("fma");
#else
  (void)queue;
  return false;
#endif
}

/* Keeps a short loop, whose turns do not depend on each other, whole until it is vectorised. */
#ifdef __clang__
#define DOP_IN_LANES _Pragma("GCC unroll 1")
#else
#define DOP_IN_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

#endif
