#include "helpers/cast.h"
#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/space.cuh"

using namespace dop;

namespace {

struct conversion {
  dop_dtype from;
  dop_dtype to;
  bool saturate;
};

struct cast_state {
  conversion how;
  bool is_dense;
  space<wide, 2> elements;
};

// One element, of any two dtypes.
__device__ __noinline__ void cast_element(conversion how, const char *x, char *out) {
  const uint64_t bits = with_unit<8>(dop_width(how.from), [&](auto unit) -> uint64_t {
    return *reinterpret_cast<const typename decltype(unit)::type *>(x);
  });
  const uint64_t result = dop_cast_bits(bits, how.from, how.to, how.saturate);
  with_unit<8>(dop_width(how.to), [&](auto unit) {
    using To = typename decltype(unit)::type;
    *reinterpret_cast<To *>(out) = static_cast<To>(result);
  });
}

__global__ void __launch_bounds__(block_threads)
    cast_strided(const __grid_constant__ space<wide, 2> elements, conversion how, const char *x,
                 char *out) {
  await_previous_kernel();
  const uint64_t item = uint64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (item >= elements.total) return;
  const offsets<2> at = elements.locate(item);
  cast_element(how, x + at.of[DOP_CAST_X], out + at.of[DOP_CAST_OUT]);
}

constexpr int per_thread = 8;
constexpr int per_block = per_thread * block_threads;

// An instance serves every pair of dtypes that have its widths.
template <class From, class To>
__global__ void __launch_bounds__(block_threads)
    cast_dense(conversion how, const From *x, To *out, int64_t count) {
  await_previous_kernel();
  constexpr int widest = sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To);
  constexpr int length = widest == 1 ? per_thread : 16 / widest;
  constexpr int packs = per_thread / length;
  const int64_t first = int64_t{blockIdx.x} * per_block;
  if (count - first < per_block) {
    for (int64_t i = first + threadIdx.x; i < count; i += block_threads) {
      cast_element(how, reinterpret_cast<const char *>(x + i), reinterpret_cast<char *>(out + i));
    }
    return;
  }
  const auto place = [&](int p) { return first + (p * block_threads + threadIdx.x) * length; };
  pack<From, length> given[packs];
  pack<To, length> made[packs] = {};
#pragma unroll
  for (int p = 0; p < packs; p++) given[p] = pack<From, length>::load(x + place(p));
  const auto convert = [&](auto from, auto to) {
#pragma unroll
    for (int i = 0; i < per_thread; i++) {
      const uint64_t bits = dop_cast_bits(given[i / length].get(i % length), decltype(from)::value,
                                          decltype(to)::value, how.saturate);
      made[i / length].put(i % length, static_cast<To>(bits));
    }
  };
  DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how.from, F, break, {
    if constexpr (sizeof(F) == sizeof(From)) {
      DOP_DISPATCH_DTYPE_OR(DOP_REAL_TYPES, how.to, T, break, {
        if constexpr (sizeof(T) == sizeof(To)) {
          convert(std::integral_constant<dop_dtype, F_dtype>{},
                  std::integral_constant<dop_dtype, T_dtype>{});
        }
      });
    }
  });
#pragma unroll
  for (int p = 0; p < packs; p++) made[p].store(out + place(p));
}

}  // namespace

dop_status dop_cuda_cast_prepare(dop_node *node, const dop_cast_args *args, dop_error *error) {
  auto *state = make_state<cast_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->how = {args->from, args->to, args->saturate};
  state->is_dense = args->dims.rank == 1 &&
                    dop_inner_stride(&args->dims, DOP_CAST_X) == dop_width(args->from) &&
                    dop_inner_stride(&args->dims, DOP_CAST_OUT) == dop_width(args->to);
  state->elements = space<wide, 2>::of(args->dims);
  return DOP_OK;
}

dop_status dop_cuda_cast(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<cast_state>(launch);
  const char *x = input_of(launch, 0);
  char *out = output_of(launch);
  const auto count = static_cast<int64_t>(state.elements.total);
  const bool dense = state.is_dense && alignment{}.with(x).with(out).widest() == 16;
  dop_queue_note_route(launch->queue, dense ? "vectors" : "scalars");
  if (!dense) {
    return start(launch, error, cast_strided, {dop_ceil_div(count, block_threads)}, state.elements,
                 state.how, x, out);
  }
  return with_unit<8>(dop_width(state.how.from), [&](auto from) {
    return with_unit<8>(dop_width(state.how.to), [&](auto to) {
      using From = typename decltype(from)::type;
      using To = typename decltype(to)::type;
      return start(launch, error, cast_dense<From, To>, {dop_ceil_div(count, per_block)}, state.how,
                   reinterpret_cast<const From *>(x), reinterpret_cast<To *>(out), count);
    });
  });
}
