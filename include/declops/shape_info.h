/* Reading a shapeInfo buffer in place, on the host or in a CUDA kernel:
 *
 *   rank, shape[rank], strides[rank], flags, ews, order
 *
 * These check nothing. They take a buffer that declops made, or that dop_shape_info_read accepts.
 */
#ifndef DECLOPS_SHAPE_INFO_H
#define DECLOPS_SHAPE_INFO_H

#include <declops/dispatch.h>

/* The flags other than the dtype's. */
#define DOP_SHAPE_INFO_EMPTY ((int64_t)8)
/* Bits 25 to 37, which newer libnd4j sets and declops ignores. */
#define DOP_SHAPE_INFO_HINTS ((((int64_t)1 << 13) - 1) << 25)
/* Only in the node of an op with DOP_OP_TAKES_ANY_ADDRESS; never in a stored buffer. */
#define DOP_SHAPE_INFO_BYTE_STRIDES ((int64_t)1 << 52)

/* Room for any shapeInfo, to pass one to a CUDA kernel by value. */
typedef struct dop_shape_info_copy {
  int64_t words[DOP_SHAPE_INFO_MAX_WORDS];
} dop_shape_info_copy;

DOP_INLINE int32_t dop_shape_info_rank(const int64_t *info) { return (int32_t)info[0]; }
DOP_INLINE const int64_t *dop_shape_info_shape(const int64_t *info) { return info + 1; }
DOP_INLINE const int64_t *dop_shape_info_strides(const int64_t *info) { return info + 1 + info[0]; }

/* At rank 0, the short form has its flags where the long one has a 0. */
DOP_INLINE size_t dop_shape_info_words(const int64_t *info) {
  return info[0] == 0 && info[1] == 0 ? 6 : 2 * (size_t)info[0] + 4;
}

DOP_INLINE int64_t dop_shape_info_flags(const int64_t *info) {
  return info[dop_shape_info_words(info) - 3];
}

/* The stride from each element to the next in the buffer's order, or 0 if there is none. */
DOP_INLINE int64_t dop_shape_info_ews(const int64_t *info) {
  return info[dop_shape_info_words(info) - 2];
}

DOP_INLINE dop_order dop_shape_info_order(const int64_t *info) {
  return (dop_order)info[dop_shape_info_words(info) - 1];
}

#define DOP_IMPL_FLAGS_CASE(tag, unused) \
  case DOP_TRAITS_##tag(DOP_SHAPE_INFO_FLAGS): return DOP_##tag;

/* 0 unless the flags name exactly one dtype. */
DOP_INLINE dop_dtype dop_dtype_of_flags(int64_t flags) {
  switch (flags & ~(DOP_SHAPE_INFO_EMPTY | DOP_SHAPE_INFO_HINTS | DOP_SHAPE_INFO_BYTE_STRIDES)) {
    DOP_ALL_TYPES(DOP_IMPL_FLAGS_CASE, ~)
    default: return 0;
  }
}

DOP_INLINE dop_dtype dop_shape_info_dtype(const int64_t *info) {
  return dop_dtype_of_flags(dop_shape_info_flags(info));
}

/* The number of elements. */
DOP_INLINE int64_t dop_shape_info_length(const int64_t *info) {
  int64_t length = !(dop_shape_info_flags(info) & DOP_SHAPE_INFO_EMPTY);
  for (int32_t d = 0; d < dop_shape_info_rank(info); d++) length *= dop_shape_info_shape(info)[d];
  return length;
}

/* The offset, in the unit of the strides, of the element at a row-major position below the length.
 */
DOP_INLINE int64_t dop_shape_info_offset(const int64_t *info, int64_t position) {
  const int64_t *shape = dop_shape_info_shape(info);
  const int64_t *strides = dop_shape_info_strides(info);
  int64_t offset = 0;
  for (int32_t d = dop_shape_info_rank(info) - 1; d > 0; d--) {
    offset += position % shape[d] * strides[d];
    position /= shape[d];
  }
  return dop_shape_info_rank(info) > 0 ? offset + position * strides[0] : 0;
}

DOP_INLINE dop_shape_info_copy dop_shape_info_by_value(const int64_t *info) {
  dop_shape_info_copy copy = {{0}};
  memcpy(copy.words, info, dop_shape_info_words(info) * sizeof *info);
  return copy;
}

#endif
