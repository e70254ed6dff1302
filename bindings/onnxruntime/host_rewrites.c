#include "host_rewrites.h"

#include <stdlib.h>
#include <string.h>

#define TYPES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* How many nodes back a convolution is looked for. */
#define LONGEST_CHAIN 8

static bool is_among(const char *type, const char *const *types) {
  while (*types != NULL && strcmp(*types, type) != 0) types++;
  return *types != NULL;
}

static bool has_type(const OrtNode *node, const char *const *types) {
  const char *type = NULL;
  return node != NULL && succeeded(ort->Node_GetOperatorType(node, &type)) && is_among(type, types);
}

static OrtStatus *is_read_by(const OrtValueInfo *value, const char *type, bool *found) {
  size_t count = 0;
  TRY(ort->ValueInfo_GetValueNumConsumers(value, &count));
  if (count == 0) return NULL;
  const OrtNode **readers = (const OrtNode **)calloc(count, sizeof(const OrtNode *));
  int64_t *positions = calloc(count, sizeof *positions);
  OrtStatus *status = readers != NULL && positions != NULL
                          ? ort->ValueInfo_GetValueConsumers(value, readers, positions, count)
                          : out_of_memory();
  for (size_t i = 0; i < count && status == NULL && readers != NULL; i++) {
    *found |= has_type(readers[i], TYPES(type));
  }
  free((void *)readers);
  free(positions);
  return status;
}

/* The host keeps the results of convolutions and pools in blocks of channels, for as long as the
 * nodes that follow are its own and can read them so. */
static OrtStatus *is_in_channel_blocks(const OrtValueInfo *value, bool *found) {
  for (int step = 0; step < LONGEST_CHAIN; step++) {
    const OrtNode *producer = producer_of(value);
    *found |= has_type(producer, TYPES("Conv", "MaxPool", "AveragePool"));
    if (!has_type(producer, TYPES("Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh",
                                  "BatchNormalization", "Add", "Sum", "Mul", "Concat", "Resize"))) {
      break;
    }
    node_view view;
    OrtStatus *status = view_node(producer, &view);
    if (status == NULL) value = view.values[0];
    free((void *)view.values);
    TRY(status);
  }
  return NULL;
}

static bool transposes_matrices(const OrtNode *transpose) {
  const OrtOpAttr *attribute = NULL;
  if (!succeeded(ort->Node_GetAttributeByName(transpose, "perm", &attribute)) ||
      attribute == NULL) {
    return true;
  }
  int64_t perm[DOP_MAX_RANK];
  size_t bytes = 0;
  if (!succeeded(ort->ReadOpAttr(attribute, ORT_OP_ATTR_INTS, perm, sizeof perm, &bytes))) {
    return false;
  }
  const int64_t rank = (int64_t)(bytes / sizeof *perm);
  return rank >= 2 && perm[rank - 2] == rank - 1 && perm[rank - 1] == rank - 2;
}

OrtStatus *host_may_rewrite(const node_view *view, const onnx_operator *onnx, bool *rewrites) {
  *rewrites = false;
  /* It moves the quantized values, and so never dequantizes the whole table. */
  for (size_t i = 0; i < view->input_count; i++) {
    *rewrites |= has_type(producer_of(view->values[i]), TYPES("DequantizeLinear"));
  }
  /* A Gather of a Range becomes a Slice. */
  if (strcmp(onnx->type, "Gather") == 0) {
    *rewrites |= has_type(producer_of(view->values[1]), TYPES("Range"));
  }
  if (onnx->form == FORM_CONCAT) {
    TRY(is_in_channel_blocks(view->values[view->input_count - 1], rewrites));
  }
  if (onnx->form == FORM_TRANSPOSE) {
    const OrtValueInfo *output = view->values[view->input_count];
    TRY(is_in_channel_blocks(view->values[0], rewrites));
    TRY(is_read_by(output, "Conv", rewrites));
    if (transposes_matrices(view->node)) TRY(is_read_by(output, "MatMul", rewrites));
  }
  return NULL;
}
