/* All that a plan depends on, as one run of words. It is the key of the plan cache, and what a
 * plan is built from, so two calls that share a plan cannot differ in anything that matters.
 *
 *   the op; a mask of the attributes given; each of those; any limit on workspace; the input count;
 *   each input; and last, which inference leaves out, the output count and each output
 *
 * An attribute is its type, then two words, or a length and that many words of contents.
 * An operand is its dtype, rank and unit of strides, its device, its shape and its strides. */
#ifndef DOP_OPS_SIGNATURE_H
#define DOP_OPS_SIGNATURE_H

#include "ops/attribute.h"
#include "runtime/device.h"
#include "shape/shape_info.h"

/* In the mask, above the attributes. */
#define DOP_LIMIT_IS_GIVEN ((uint64_t)1 << 32)

#define DOP_OPERAND_HEADER_WORDS 2
/* In an operand's first word. */
#define DOP_OPERAND_BYTE_STRIDES DOP_SHAPE_INFO_BYTE_STRIDES

static inline size_t dop_operand_words(int32_t rank) {
  return DOP_OPERAND_HEADER_WORDS + 2 * (size_t)rank;
}

static inline void dop_write_operand(int64_t *words, const dop_tensor *tensor) {
  const dop_device device = dop_device_normalised(tensor->device);
  const int32_t rank = tensor->rank;
  words[0] = (int64_t)rank << 32 | tensor->dtype;
  words[1] = (int64_t)((uint64_t)(uint32_t)device.id << 32 | (uint32_t)device.type);
  int64_t *shape = words + DOP_OPERAND_HEADER_WORDS;
  if (!tensor->strides) dop_contiguous_strides(rank, tensor->shape, shape + rank);
  for (int32_t d = 0; d < rank; d++) {
    shape[d] = tensor->shape[d];
    if (tensor->strides) shape[rank + d] = tensor->strides[d];
  }
}

/* For an operand that was written with its strides in bytes. They become elements if they can, so
 * that a layout has one signature. */
static inline void dop_settle_byte_strides(int64_t *words, const dop_tensor *tensor) {
  const int64_t width = (int64_t)dop_dtype_size(tensor->dtype);
  if (width == 0 || !tensor->strides) return;
  bool whole = true;
  bool empty = false;
  for (int32_t d = 0; d < tensor->rank; d++) {
    whole &= tensor->shape[d] == 1 || tensor->strides[d] % width == 0;
    empty |= tensor->shape[d] == 0;
  }
  int64_t *strides = words + DOP_OPERAND_HEADER_WORDS + tensor->rank;
  if (whole || empty) {
    for (int32_t d = 0; d < tensor->rank; d++) strides[d] /= width;
  } else {
    words[0] |= DOP_OPERAND_BYTE_STRIDES;
  }
}

/* The tensor points into the words. */
static inline dop_tensor dop_read_operand(const int64_t *words) {
  const int32_t rank = (int32_t)(words[0] >> 32 & 255);
  return (dop_tensor){.device = {(int32_t)words[1], (int32_t)(words[1] >> 32)},
                      .rank = rank,
                      .dtype = (dop_dtype)words[0],
                      .shape = words + DOP_OPERAND_HEADER_WORDS,
                      .strides = words + DOP_OPERAND_HEADER_WORDS + rank};
}

/* A string with no choices is carried whole. */
static inline bool dop_has_contents(const dop_attribute_schema *attribute) {
  return dop_is_list(attribute->type) ||
         (attribute->type == DOP_VALUE_STRING && !attribute->choices);
}

static inline size_t dop_attribute_words(const dop_attribute_schema *attribute,
                                         const dop_value *value) {
  if (!dop_has_contents(attribute)) return 3;
  return 2 + (dop_is_list(value->type) ? (size_t)value->count : strlen(value->string) / 8 + 1);
}

static inline void dop_write_attribute(int64_t *words, size_t word_count,
                                       const dop_attribute_schema *attribute,
                                       const dop_value *value) {
  words[word_count - 1] = 0;
  words[0] = value->type;
  if (!dop_has_contents(attribute)) {
    /* Only one of the three is set. */
    words[1] = value->integer | (int64_t)(value->unsigned_integer | dop_f64_bits(value->real));
    words[2] = (int64_t)dop_f64_bits(value->imaginary);
    return;
  }
  words[0] = attribute->type;
  words[1] = (int64_t)word_count - 2;
  if (value->type == DOP_VALUE_STRING) {
    memcpy(words + 2, value->string, strlen(value->string));
  } else if (value->type != attribute->type) {
    for (int64_t i = 0; i < value->count; i++)
      words[2 + i] = (int64_t)dop_f64_bits((double)value->ints[i]);
  } else if (value->count > 0) {
    memcpy(words + 2, value->ints, (size_t)value->count * sizeof(int64_t));
  }
}

/* The value points into the words. Returns their number. */
static inline size_t dop_read_attribute(const int64_t *words, const dop_attribute_schema *attribute,
                                        dop_value *value) {
  *value = (dop_value){.type = (dop_value_type)words[0], .is_given = 1};
  switch (value->type) {
    case DOP_VALUE_UINT: value->unsigned_integer = (uint64_t)words[1]; break;
    case DOP_VALUE_FLOAT:
    case DOP_VALUE_COMPLEX:
      value->real = dop_f64_from_bits((uint64_t)words[1]);
      value->imaginary = dop_f64_from_bits((uint64_t)words[2]);
      break;
    case DOP_VALUE_STRING:
      value->integer = attribute->choices ? words[1] : 0;
      value->string = attribute->choices ? attribute->choices[words[1]] : (const char *)(words + 2);
      break;
    case DOP_VALUE_INTS:
    case DOP_VALUE_FLOATS:
      value->count = words[1];
      value->ints = words + 2;
      break;
    default: value->integer = words[1];
  }
  return dop_has_contents(attribute) ? 2 + (size_t)words[1] : 3;
}

#endif
