// The arithmetic of loops/reduction.h on the device.
#ifndef DOP_LOOPS_CUDA_REDUCE_FOLD_CUH
#define DOP_LOOPS_CUDA_REDUCE_FOLD_CUH

#include "loops/cuda/common/pack.cuh"
#include "loops/reduction.h"

namespace dop {

// How an element is widened for folding, and narrowed again.
template <dop_dtype Type>
struct number {
  using stored = unit<(Type >> 8 & 255) / 8>;
  using total = unit<sizeof(stored) == 8 ? 8 : 4>;
  static __device__ total widen(stored bits) { return bits; }
  static __device__ stored narrow(total value) { return static_cast<stored>(value); }
};

template <>
struct number<DOP_F16> {
  using stored = uint16_t;
  using total = float;
  static constexpr stored nan = DOP_F16_NAN;
  static __device__ total widen(stored bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
  static __device__ stored narrow(total value) {
    stored bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
};

template <>
struct number<DOP_BF16> {
  using stored = uint16_t;
  using total = float;
  static constexpr stored nan = DOP_BF16_NAN;
  static __device__ total widen(stored bits) { return dop_bf16_to_f32(bits); }
  static __device__ stored narrow(total value) { return dop_f32_to_bf16(value); }
};

template <>
struct number<DOP_F32> {
  using stored = uint32_t;
  using total = float;
  static constexpr stored nan = DOP_F32_NAN;
  static __device__ total widen(stored bits) { return __uint_as_float(bits); }
  static __device__ stored narrow(total value) { return __float_as_uint(value); }
};

template <>
struct number<DOP_F64> {
  using stored = unit<8>;
  using total = double;
  static constexpr stored nan = DOP_F64_NAN;
  static __device__ total widen(stored bits) { return dop_f64_from_bits(bits); }
  static __device__ stored narrow(total value) { return dop_f64_bits(value); }
};

// These two propagate NaN, and put -0 below +0.
__device__ inline float larger(float a, float b) {
#if __CUDA_ARCH__ >= 800
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  if (a == b) return __uint_as_float(__float_as_uint(a) & __float_as_uint(b));
  return a > b || a != a ? a : b;
#endif
}

__device__ inline double larger(double a, double b) {
  if (a == b) return dop_f64_from_bits(dop_f64_bits(a) & dop_f64_bits(b));
  return a > b || a != a ? a : b;
}

template <dop_dtype Type, dop_fold Fold>
struct fold : number<Type> {
  using base = number<Type>;
  using typename base::stored;
  using typename base::total;
  using stored_term = stored;
  static constexpr bool is_float = std::is_floating_point_v<total>;
  static constexpr bool takes_weights = is_float && Fold == DOP_FOLD_ADD;
  static constexpr bool counts_terms = false;

  static __device__ total identity(const dop_reduction &r) {
    return base::widen(static_cast<stored>(r.identity));
  }
  static __device__ total self(const dop_reduction &r, stored dest) {
    return base::widen(dest ^ static_cast<stored>(r.dest_mask));
  }
  static __device__ total term(const dop_reduction &r, stored bits) {
    return base::widen(bits ^ static_cast<stored>(r.term_mask));
  }

  static __device__ total apply(total a, total b) {
    if constexpr (Fold == DOP_FOLD_ADD) {
      return a + b;
    } else if constexpr (Fold == DOP_FOLD_MUL) {
      return a * b;
    } else if constexpr (Fold == DOP_FOLD_DIV) {
      return a / b;
    } else if constexpr (is_float) {
      return larger(a, b);
    } else {
      return a > b ? a : b;
    }
  }

  static __device__ stored finish(const dop_reduction &r, total value, uint32_t /*terms*/) {
    const stored bits = base::narrow(value) ^ static_cast<stored>(r.dest_mask);
    if constexpr (is_float) {
      return value != value ? base::nan : bits;
    } else {
      return sizeof(stored) == 1 && r.to_bool ? bits != 0 : bits;
    }
  }
};

template <class Fold>
constexpr bool is_product = false;
template <dop_dtype Type, dop_fold Fold>
constexpr bool is_product<fold<Type, Fold>> = Fold == DOP_FOLD_MUL || Fold == DOP_FOLD_DIV;

// A sum whose terms are half as wide as its elements.
template <dop_dtype Type, dop_dtype Terms>
struct widening_sum : fold<Type, DOP_FOLD_ADD> {
  using stored_term = typename number<Terms>::stored;

  static __device__ typename number<Type>::total term(const dop_reduction &, stored_term bits) {
    return number<Terms>::widen(bits);
  }
};

// A fold whose total is an f64 for every type.
template <dop_dtype Type>
struct mean {
  using base = number<Type>;
  using stored = typename base::stored;
  using stored_term = stored;
  using total = double;
  static constexpr bool takes_weights = false;
  static constexpr bool counts_terms = true;

  static __device__ total identity(const dop_reduction &r) {
    return base::widen(static_cast<stored>(r.identity));
  }
  static __device__ total self(const dop_reduction &, stored dest) { return base::widen(dest); }
  static __device__ total term(const dop_reduction &, stored bits) { return base::widen(bits); }
  static __device__ total apply(total a, total b) { return a + b; }

  // `terms` leaves out dest's own.
  static __device__ stored finish(const dop_reduction &r, total sum, uint32_t terms) {
    return average(sum, terms + r.include_self);
  }

  static __device__ __noinline__ stored average(total sum, uint32_t terms) {
    const double quotient = sum / terms;
    if (quotient != quotient) return base::nan;
    if constexpr (sizeof(stored) == 2) {
      return base::narrow(dop_f64_to_odd_f32(quotient));
    } else {
      return base::narrow(static_cast<typename base::total>(quotient));
    }
  }
};

// The serial chain of one destination. Each stretch is fetched while the one before it is folded.
template <class Fold, class Total = typename Fold::total>
__device__ Total fold_column(Total sum, const Total *terms, uint32_t vectors) {
  using vector = pack<Total, per_vector<Total>>;
  constexpr uint32_t ahead = 4;
  const auto fetch = [&](uint32_t v) { return vector::load(terms + v * per_vector<Total>); };
  const auto take = [&](const vector &some) {
#pragma unroll
    for (int i = 0; i < per_vector<Total>; i++) sum = Fold::apply(sum, some.get(i));
  };
  uint32_t v = 0;
  if (vectors >= ahead) {
    vector held[ahead];
#pragma unroll
    for (uint32_t i = 0; i < ahead; i++) held[i] = fetch(i);
#pragma unroll 2
    for (v = ahead; v + ahead <= vectors; v += ahead) {
#pragma unroll
      for (uint32_t i = 0; i < ahead; i++) {
        take(held[i]);
        held[i] = fetch(v + i);
      }
    }
#pragma unroll
    for (uint32_t i = 0; i < ahead; i++) take(held[i]);
  }
#pragma unroll 1
  for (; v < vectors; v++) take(fetch(v));
  return sum;
}

#pragma nv_exec_check_disable
template <dop_dtype Type, class Body>
__host__ __device__ __forceinline__ auto with_fold_of(const dop_reduction &reduction, Body body) {
  if constexpr (std::is_floating_point_v<typename number<Type>::total>) {
    if (reduction.mean) return body(mean<Type>{});
    if (reduction.fold == DOP_FOLD_DIV) return body(fold<Type, DOP_FOLD_DIV>{});
  }
  if (reduction.fold == DOP_FOLD_MUL) return body(fold<Type, DOP_FOLD_MUL>{});
  if (reduction.fold == DOP_FOLD_MAX) return body(fold<Type, DOP_FOLD_MAX>{});
  return body(fold<Type, DOP_FOLD_ADD>{});
}

// Calls body(fold<...>{}), or body(mean<...>{}).
#pragma nv_exec_check_disable
template <class Body>
__host__ __device__ __forceinline__ auto with_fold(const dop_reduction &reduction, Body body) {
#define DOP_FOLDED_TYPES(X, ...) DOP_UNSIGNED_TYPES(X, __VA_ARGS__) DOP_FLOAT_TYPES(X, __VA_ARGS__)
  DOP_DISPATCH_DTYPE_OR(DOP_FOLDED_TYPES, reduction.type, T, break,
                        return with_fold_of<T_dtype>(reduction, body));
  __builtin_unreachable();
}

}  // namespace dop

#endif
