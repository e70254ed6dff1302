// From a flat item number to each operand's offset, in two forms: narrow for the usual case, with
// 32-bit coordinates and strides and a low rank, and wide for anything.
#ifndef DOP_LOOPS_CUDA_COMMON_SPACE_CUH
#define DOP_LOOPS_CUDA_COMMON_SPACE_CUH

#include "loops/cuda/common/launch.cuh"
#include "loops/cuda/common/layout.h"

namespace dop {

struct narrow {
  using count = uint32_t;
  using stride = int32_t;
  static constexpr int max_rank = DOP_CUDA_NARROW_RANK;
};

// The same with less code, for kernels that have many instances and seldom more than one dimension.
struct terse : narrow {};

struct wide {
  using count = uint64_t;
  using stride = int64_t;
  static constexpr int max_rank = DOP_MAX_RANK + 1;
};

// Divides by multiplying. Both numbers must leave the top bit of Count clear.
template <class Count>
struct divisor {
  Count value;
  Count multiplier;

  static divisor of(int64_t positive) {
    using twice = std::conditional_t<sizeof(Count) == 4, uint64_t, __uint128_t>;
    const twice excess = (twice{1} << dop_bits_for(positive)) - positive;
    return {static_cast<Count>(positive),
            static_cast<Count>((excess << 8 * sizeof(Count)) / positive + 1)};
  }

  // Returns the remainder, and leaves the quotient in `number`.
  __device__ Count split(Count &number) const {
    const Count whole = number;
    if constexpr (sizeof(Count) == 4) {
      number = (__umulhi(whole, multiplier) + whole) >> (32 - __clz(value - 1));
    } else {
      number = (__umul64hi(whole, multiplier) + whole) >> dop_bits_for(value);
    }
    return whole - number * value;
  }
};

template <int Operands>
struct offsets {
  int64_t of[Operands];
};

inline alignment alignment_of(const dop_dims &dims, int operand, alignment so_far = {}) {
  for (int d = 0; d < dims.rank; d++) so_far = so_far.with(dims.dim[d].stride[operand]);
  return so_far;
}

// One operand's strides, moved to place 0 and merged on their own.
inline dop_dims only_operand(dop_dims dims, int operand) {
  for (int d = 0; d < dims.rank; d++) {
    dims.dim[d] = {dims.dim[d].extent, {dims.dim[d].stride[operand]}};
  }
  dop_dims_merge(&dims);
  return dims;
}

inline dop_dim innermost(const dop_dims &dims) {
  return dims.rank > 0 ? dims.dim[dims.rank - 1] : dop_dim{1, {}};
}

// Pass it in a __grid_constant__ parameter, or the wide form is copied to local memory.
template <class Form, int Operands>
struct space {
  using count = typename Form::count;
  using stride = typename Form::stride;

  count total;
  int inner_rank;
  stride outer_stride[Operands];
  struct {
    divisor<count> extent;
    stride step[Operands];
  } inner[Form::max_rank - 1];  // innermost first

  static space of(const dop_dims &dims) {
    space made{};
    made.total = static_cast<count>(dims.count);
    if (dims.rank == 0 || dims.count == 0) return made;
    made.inner_rank = dims.rank - 1;
    for (int o = 0; o < Operands; o++) {
      made.outer_stride[o] = static_cast<stride>(dims.dim[0].stride[o]);
    }
    for (int d = 0; d < made.inner_rank; d++) {
      const dop_dim &dim = dims.dim[dims.rank - 1 - d];
      made.inner[d].extent = divisor<count>::of(dim.extent);
      for (int o = 0; o < Operands; o++) made.inner[d].step[o] = static_cast<stride>(dim.stride[o]);
    }
    return made;
  }

  __device__ offsets<Operands> locate(count item) const {
    offsets<Operands> at{};
    const auto advance = [&](count steps, const stride(&step)[Operands]) {
#pragma unroll
      for (int o = 0; o < Operands; o++) at.of[o] += int64_t{static_cast<stride>(steps)} * step[o];
    };
    if constexpr (std::is_same_v<Form, narrow>) {
#pragma unroll
      for (int d = 0; d < Form::max_rank - 1; d++) {
        if (d == inner_rank) break;
        advance(inner[d].extent.split(item), inner[d].step);
      }
    } else {
#pragma unroll 1
      for (int d = 0; d < inner_rank; d++) advance(inner[d].extent.split(item), inner[d].step);
    }
    advance(item, outer_stride);
    return at;
  }

  __device__ int64_t offset(count item) const { return locate(item).of[0]; }

  // A batch at once, so that the usual single dimension costs one branch and no loop.
  template <int Batch, class Item>
  __device__ void offset_each(const Item (&item)[Batch], int64_t (&at)[Batch]) const {
    if (inner_rank == 0) {
#pragma unroll
      for (int i = 0; i < Batch; i++) at[i] = static_cast<int64_t>(item[i]) * outer_stride[0];
    } else {
#pragma unroll
      for (int i = 0; i < Batch; i++) at[i] = offset(item[i]);
    }
  }
};

// Holds Thing<narrow> or Thing<wide>, whichever a plan chose.
template <template <class> class Thing>
struct either_form {
  bool is_narrow;
  union {
    Thing<narrow> as_narrow;
    Thing<wide> as_wide;
  };

  template <class... Arguments>
  void plan(bool narrow_fits, const Arguments &...arguments) {
    is_narrow = narrow_fits;
    if (is_narrow) {
      as_narrow = Thing<narrow>::of(arguments...);
    } else {
      as_wide = Thing<wide>::of(arguments...);
    }
  }

  template <class Body>
  dop_status visit(Body body) const {
    return is_narrow ? body(as_narrow) : body(as_wide);
  }
};

// The items of this thread, when each takes Batch of them, a block's width apart. Those from `end`
// on are replaced by the last, so that reading needs no test. Returns how many are real.
template <int Batch, class Count>
__device__ int take_items(Count first, Count end, Count (&item)[Batch]) {
  int real = 0;
#pragma unroll
  for (int i = 0; i < Batch; i++) {
    const Count wanted = first + i * blockDim.x + threadIdx.x;
    real += wanted < end;
    item[i] = wanted < end ? wanted : end - 1;
  }
  return real;
}

}  // namespace dop

#endif
