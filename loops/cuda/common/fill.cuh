// The value of a fill, as a kernel reads it from its parameters.
#ifndef DOP_LOOPS_CUDA_COMMON_FILL_CUH
#define DOP_LOOPS_CUDA_COMMON_FILL_CUH

#include "shape/dtype.h"

namespace dop {

struct alignas(16) fill_units {
  dop_pattern pattern;

  // By its number in a row.
  template <class Unit>
  __device__ Unit at(uint32_t number) const {
    return reinterpret_cast<const Unit *>(&pattern)[number % (sizeof pattern / sizeof(Unit))];
  }
};

}  // namespace dop

#endif
