#include "shape/shape_info.h"

#include <inttypes.h>

static const struct {
  int64_t flags;
  const char *kind;
} refused[] = {{2, "sparse"},    {4, "compressed"},   {16, "ragged"},
               {32, "CSR"},      {64, "CSC"},         {128, "COO"},
               {512, "complex"}, {1024, "quantized"}, {1 << 20 | 1 << 22 | 1 << 24, "string"}};

static dop_status read_dtype(int64_t extra, dop_dtype *dtype, dop_error *error) {
  for (int32_t i = 0; i < DOP_COUNT_OF(refused); i++) {
    if (extra & refused[i].flags) {
      return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED,
                      "shapeInfo describes a %s array of libnd4j, which declops cannot use",
                      refused[i].kind);
    }
  }
  *dtype = extra & DOP_SHAPE_INFO_BYTE_STRIDES ? 0 : dop_dtype_of_flags(extra);
  if (!*dtype) {
    return DOP_FAIL(error, DOP_ERROR_FORMAT,
                    "shapeInfo has unknown flags, or not exactly one dtype, in 0x%" PRIx64,
                    (uint64_t)extra);
  }
  return DOP_OK;
}

/* Finds the last three words: extra, ews and order. */
static dop_status find_trailer(const int64_t *words, size_t word_count, const int64_t **trailer,
                               dop_error *error) {
  if (word_count > 0 && (words[0] < 0 || words[0] > DOP_MAX_RANK)) {
    return DOP_FAIL(error, DOP_ERROR_FORMAT, "shapeInfo has rank %" PRId64 "; 0 to %d are allowed",
                    words[0], DOP_MAX_RANK);
  }
  size_t needed = word_count > 0 ? 2 * (size_t)words[0] + 4 : 4;
  /* At rank 0, the short form has its dtype where the long one has a 0. */
  if (word_count > 1 && words[0] == 0 && words[1] == 0) needed = 6;
  if (word_count < needed) {
    return DOP_FAIL(error, DOP_ERROR_FORMAT, "shapeInfo is too short: it has %zu words of %zu",
                    word_count, needed);
  }
  *trailer = words + needed - 3;
  return DOP_OK;
}

dop_status dop_shape_info_read(const int64_t *words, size_t word_count, dop_tensor *tensor,
                               dop_order *order, dop_error *error) {
  static const int64_t zero = 0;
  DOP_REQUIRE(tensor, error);
  if (word_count > 0) DOP_REQUIRE(words, error);
  const int64_t *trailer = NULL;
  DOP_TRY(find_trailer(words, word_count, &trailer, error));
  if (trailer[2] != DOP_ORDER_C && trailer[2] != DOP_ORDER_F) {
    return DOP_FAIL(error, DOP_ERROR_FORMAT,
                    "shapeInfo has order %" PRId64 "; 99 (c) and 102 (f) are allowed", trailer[2]);
  }
  dop_tensor read = {
      .rank = (int32_t)words[0], .shape = words + 1, .strides = words + 1 + words[0]};
  DOP_TRY(read_dtype(trailer[0], &read.dtype, error));
  const bool marked_empty = trailer[0] & DOP_SHAPE_INFO_EMPTY;
  if (marked_empty && read.rank == 0) {
    read.rank = 1;
    read.shape = read.strides = &zero;
  }
  int64_t strides[DOP_MAX_RANK];
  if (dop_tensor_check(&read, "shapeInfo", strides, error) != DOP_OK) {
    if (error) error->status = DOP_ERROR_FORMAT;
    return DOP_ERROR_FORMAT;
  }
  if (marked_empty && dop_element_count(&read) != 0) {
    return DOP_FAIL(error, DOP_ERROR_FORMAT, "shapeInfo is marked empty, but has shape %s",
                    dop_shape_text(&read).chars);
  }
  tensor->rank = read.rank;
  tensor->dtype = read.dtype;
  tensor->shape = read.shape;
  tensor->strides = read.strides;
  if (order) *order = (dop_order)trailer[2];
  return DOP_OK;
}

/* The stride from each element to the next, or 0 if there is none. Sets *order if that tells. */
static int64_t element_wise_stride(const dop_tensor *tensor, dop_order *order) {
  const int64_t *shape = tensor->shape;
  const int64_t *strides = tensor->strides;
  bool c_like = true;
  bool f_like = true;
  int32_t first = -1;
  int32_t last = -1;
  for (int32_t d = 0; d < tensor->rank; d++) {
    if (shape[d] == 1) continue;
    if (last >= 0) {
      c_like = c_like && strides[last] == shape[d] * strides[d];
      f_like = f_like && strides[d] == shape[last] * strides[last];
    } else {
      first = d;
    }
    last = d;
  }
  if (last < 0) return 1;
  if (first == last) return strides[last];
  if (!c_like && !f_like) return 0;
  *order = c_like ? DOP_ORDER_C : DOP_ORDER_F;
  return strides[c_like ? last : first];
}

static dop_status resolve_order(const dop_tensor *tensor, dop_order *order, dop_error *error) {
  if (*order == DOP_ORDER_AUTO) {
    *order = DOP_ORDER_C;
    element_wise_stride(tensor, order);
  }
  if (*order == DOP_ORDER_C || *order == DOP_ORDER_F) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_VALUE, "order is %d; 0, 99 (c) and 102 (f) are allowed",
                  (int)*order);
}

void dop_shape_info_fill(const dop_tensor *tensor, dop_order order, int64_t flags, int64_t *words) {
  words[0] = tensor->rank;
  words[1] = 0;
  words[2] = 1;
  for (int32_t d = 0; d < tensor->rank; d++) {
    words[1 + d] = tensor->shape[d];
    words[1 + tensor->rank + d] = tensor->strides[d];
  }
  int64_t *trailer = words + dop_shape_info_words_at_rank(tensor->rank) - 3;
  trailer[0] = dop_dtype_lookup(tensor->dtype)->shape_info_flags | flags |
               (dop_element_count(tensor) == 0 ? DOP_SHAPE_INFO_EMPTY : 0);
  trailer[1] = dop_max(element_wise_stride(tensor, &order), 0);
  trailer[2] = order;
}

dop_status dop_shape_info_write(const dop_tensor *tensor, dop_order order, int64_t *words,
                                size_t capacity, size_t *word_count, dop_error *error) {
  DOP_REQUIRE(tensor, error);
  /* Copied, since the tensor may point into `words`. */
  int64_t shape[DOP_MAX_RANK];
  int64_t strides[DOP_MAX_RANK];
  DOP_TRY(dop_tensor_check(tensor, "the tensor", strides, error));
  for (int32_t d = 0; d < tensor->rank; d++) shape[d] = tensor->shape[d];
  const dop_tensor checked = {
      .rank = tensor->rank, .dtype = tensor->dtype, .shape = shape, .strides = strides};
  DOP_TRY(resolve_order(&checked, &order, error));
  const size_t needed = dop_shape_info_words_at_rank(checked.rank);
  if (word_count) *word_count = needed;
  if (capacity < needed) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "a shapeInfo of rank %d needs %zu words, not %zu",
                    checked.rank, needed, capacity);
  }
  DOP_REQUIRE(words, error);
  dop_shape_info_fill(&checked, order, 0, words);
  return DOP_OK;
}
