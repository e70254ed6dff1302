/* The list of built-in ops. Each is declared in the file of its name. */
#ifndef DOP_OPS_DECLARABLE_BUILT_INS_H
#define DOP_OPS_DECLARABLE_BUILT_INS_H

#include <declops/op.h>

#define DOP_BUILT_INS(X) \
  X(gather)              \
  X(scatter)             \
  X(scatter_add)         \
  X(scatter_fill)        \
  X(pull_rows)           \
  X(push_rows)           \
  X(stack)               \
  X(unstack)             \
  X(scalar_bool)         \
  X(gather_nd)           \
  X(scatter_nd)          \
  X(concat)              \
  X(split)               \
  X(copy)                \
  X(where)               \
  X(group_index)         \
  X(pool_rows)

#define DOP_DECLARE_BUILT_IN(name) extern const dop_op dop_op_##name;
DOP_BUILT_INS(DOP_DECLARE_BUILT_IN)

#endif
