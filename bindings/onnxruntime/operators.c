#include "operators.h"

#include <stdlib.h>
#include <string.h>

static const onnx_operator operators[] = {
    {"Gather", 1, FORM_GATHER, "pull_rows", {0}},
    {"GatherElements", 11, FORM_GATHER, "gather", {0}},
    {"GatherND", 11, FORM_GATHER_ND, "gather_nd", {0}},
    {"Scatter", 9, FORM_SCATTER, "scatter", {0}},
    {"ScatterElements", 11, FORM_SCATTER, "scatter", {0}},
    {"ScatterND", 11, FORM_SCATTER_ND, "scatter_nd", {0}},
    {"Concat", 4, FORM_CONCAT, "concat", {0}},
    {"Split", 2, FORM_SPLIT, "split", {0}},
    {"Transpose", 1, FORM_TRANSPOSE, "copy", {0}},
    {"Where", 9, FORM_WHERE, "where", {0}},
    {"Equal", 7, FORM_COMPARE, "scalar_bool", {"eq", "eq"}},
    {"Less", 7, FORM_COMPARE, "scalar_bool", {"lt", "gt"}},
    {"Greater", 7, FORM_COMPARE, "scalar_bool", {"gt", "lt"}},
    {"LessOrEqual", 12, FORM_COMPARE, "scalar_bool", {"le", "ge"}},
    {"GreaterOrEqual", 12, FORM_COMPARE, "scalar_bool", {"ge", "le"}},
};

const onnx_operator *operator_at(size_t position) {
  return position < sizeof operators / sizeof *operators ? &operators[position] : NULL;
}

const onnx_operator *operator_find(const char *type) {
  for (size_t i = 0; operator_at(i) != NULL; i++) {
    if (strcmp(operators[i].type, type) == 0) return &operators[i];
  }
  return NULL;
}

bool operator_writes_by_index(const onnx_operator *onnx) {
  return onnx->form == FORM_SCATTER || onnx->form == FORM_SCATTER_ND;
}

bool operator_has_tuples(const onnx_operator *onnx) {
  return onnx->form == FORM_GATHER_ND || onnx->form == FORM_SCATTER_ND;
}

bool operator_has_index(const onnx_operator *onnx) {
  return onnx->form == FORM_GATHER || onnx->form == FORM_GATHER_ND ||
         operator_writes_by_index(onnx);
}

/* ---- Attributes ---------------------------------------------------------------------------- */

static int64_t integer_or_zero(const OrtKernelInfo *info, const char *name) {
  int64_t value = 0;
  return succeeded(ort->KernelInfoGetAttribute_int64(info, name, &value)) ? value : 0;
}

static OrtStatus *read_list(node_spec *node, const OrtKernelInfo *info, const char *name) {
  size_t length = 0;
  if (!succeeded(ort->KernelInfoGetAttributeArray_int64(info, name, NULL, &length)) ||
      length == 0) {
    return NULL;
  }
  node->list = calloc(length, sizeof *node->list);
  if (node->list == NULL) return out_of_memory();
  node->list_length = length;
  return ort->KernelInfoGetAttributeArray_int64(info, name, node->list, &length);
}

OrtStatus *node_spec_read(node_spec *node, const OrtKernelInfo *info) {
  size_t inputs = 0;
  size_t outputs = 0;
  TRY(ort->KernelInfo_GetInputCount(info, &inputs));
  TRY(ort->KernelInfo_GetOutputCount(info, &outputs));
  const bool is_split = node->onnx->form == FORM_SPLIT;
  node->input_count = is_split ? 1 : (int32_t)inputs;
  node->output_count = (int32_t)outputs;
  node->has_sizes_input = is_split && inputs > 1;
  node->allows_short_last = integer_or_zero(info, "num_outputs") != 0;
  node->axis = integer_or_zero(info, "axis");
  node->batch_dims = integer_or_zero(info, "batch_dims");
  size_t capacity = sizeof node->reduction;
  if (!succeeded(
          ort->KernelInfoGetAttribute_string(info, "reduction", node->reduction, &capacity))) {
    memcpy(node->reduction, "none", sizeof "none");
  }
  return read_list(node, info, is_split ? "split" : "perm");
}
