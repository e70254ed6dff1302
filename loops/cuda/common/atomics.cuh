// Atomics that do not wait for a result. The compiler would pick these by itself, but not in a
// kernel that holds a fence, as every kernel that can report a bad index does.
#ifndef DOP_LOOPS_CUDA_COMMON_ATOMICS_CUH
#define DOP_LOOPS_CUDA_COMMON_ATOMICS_CUH

namespace dop {

#define DOP_DEFINE_ATOMIC(operation, Number, suffix, constraint)              \
  __device__ inline void post_##operation(Number *target, Number operand) {   \
    asm volatile("red.global." #operation "." #suffix " [%0], %1;"            \
                 :                                                            \
                 : "l"(__cvta_generic_to_global(target)), constraint(operand) \
                 : "memory");                                                 \
  }
#define DOP_DEFINE_ORDER_ATOMICS(Number, suffix, constraint) \
  DOP_DEFINE_ATOMIC(min, Number, suffix, constraint)         \
  DOP_DEFINE_ATOMIC(max, Number, suffix, constraint)

DOP_DEFINE_ATOMIC(add, float, f32, "f")
DOP_DEFINE_ATOMIC(add, double, f64, "d")
DOP_DEFINE_ATOMIC(add, unsigned, u32, "r")
DOP_DEFINE_ATOMIC(add, unsigned long long, u64, "l")
DOP_DEFINE_ORDER_ATOMICS(int, s32, "r")
DOP_DEFINE_ORDER_ATOMICS(unsigned, u32, "r")
DOP_DEFINE_ORDER_ATOMICS(long long, s64, "l")
DOP_DEFINE_ORDER_ATOMICS(unsigned long long, u64, "l")

}  // namespace dop

#endif
