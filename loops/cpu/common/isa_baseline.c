/* The inner loops for what every CPU of the architecture has: SSE2, or NEON. */
#define DOP_AVX2 0
#define DOP_LOOPS dop_baseline_loops
#include "loops/cpu/common/isa_table.h"
