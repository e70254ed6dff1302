/* What every declaration uses: shorthands for schemas, and the usual checks. */
#ifndef DOP_OPS_DECLARABLE_COMMON_DECLARE_H
#define DOP_OPS_DECLARABLE_COMMON_DECLARE_H

#include <inttypes.h>

#include "shape/shape_info.h"

/* Defines the op that its file is named after, from the file's `inputs` and `outputs` arrays and
 * `prepare` function. The rest of the arguments are its other fields. Its strides may be in bytes:
 * see dop_byte_stride. */
#define DOP_DEFINE_OP(op_name, op_doc, attribute_array, attribute_total, ...) \
  static const dop_schema schema = {.struct_size = sizeof(dop_schema),        \
                                    .name = #op_name,                         \
                                    .doc = (op_doc),                          \
                                    .inputs = inputs,                         \
                                    .outputs = outputs,                       \
                                    .attributes = (attribute_array),          \
                                    .input_count = DOP_COUNT_OF(inputs),      \
                                    .output_count = DOP_COUNT_OF(outputs),    \
                                    .attribute_count = (attribute_total)};    \
  const dop_op dop_op_##op_name = {.struct_size = sizeof(dop_op),             \
                                   .schema = &schema,                         \
                                   .prepare = prepare,                        \
                                   .flags = DOP_OP_TAKES_ANY_ADDRESS,         \
                                   __VA_ARGS__}

#define DOP_INT_ATTRIBUTE(attribute_name, attribute_doc)                     \
  {                                                                          \
    .name = (attribute_name), .doc = (attribute_doc), .type = DOP_VALUE_INT, \
    .default_value.type = DOP_VALUE_INT                                      \
  }

extern const dop_dtype dop_numeric_dtypes[];
extern const dop_dtype dop_float_dtypes[];
extern const dop_dtype dop_bool_dtypes[];

static inline int64_t dop_int_attribute(const dop_node *node, const char *name) {
  return dop_node_attribute(node, name)->integer;
}

/* The `axis` attribute, which must lie within `rank`. */
dop_status dop_check_axis(const dop_node *node, int32_t rank, dop_error *error);
/* The same, from 0, once it is checked. */
int32_t dop_axis(const dop_node *node, int32_t rank);

/* These take inputs by position. */
dop_status dop_check_same_dtype(const dop_node *node, int32_t input, int32_t model,
                                dop_error *error);
dop_status dop_check_rank(const dop_node *node, int32_t input, int32_t lowest, int32_t highest,
                          dop_error *error);
dop_status dop_check_shape(const dop_node *node, int32_t input, int32_t rank, const int64_t *shape,
                           dop_error *error);
dop_text dop_input_name(const dop_node *node, int32_t input);

/* The `infer` of an op whose one output is like its first input. */
dop_status dop_infer_like_first(dop_node *node, dop_error *error);

/* A shape under construction. It has room for any two, so that a rank too high can be named. */
typedef struct dop_shape {
  int32_t rank;
  int64_t extent[2 * DOP_MAX_RANK];
} dop_shape;

/* Appends the tensor's extents on those of its axes that are in the set. */
void dop_shape_append(dop_shape *shape, const dop_tensor *tensor, dop_axes axes);

dop_status dop_pack_along(dop_node *node, const dop_tensor *tensor, dop_axes axes,
                          const dop_tad_pack **pack, dop_error *error);

#define DOP_ALL_AXES (~(dop_axes)0)

#endif
