/* The inner loops for AVX2 with F16C and BMI2. */
#include "loops/cpu/common/isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,f16c,bmi2"))), apply_to = function)
#else
#pragma GCC target("avx2,f16c,bmi2")
#endif

#define DOP_AVX2 1
#define DOP_LOOPS dop_avx2_loops
#include "loops/cpu/common/isa_table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
