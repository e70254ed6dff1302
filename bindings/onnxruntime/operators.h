/* The ONNX operators that the provider runs, and a node's attributes. */
#ifndef DECLOPS_ONNXRUNTIME_OPERATORS_H
#define DECLOPS_ONNXRUNTIME_OPERATORS_H

#include "host.h"

/* The newest opset whose definitions were read. A later revision of an operator is left alone. */
#define LAST_OPSET 29

typedef enum operator_form {
  FORM_GATHER,
  FORM_GATHER_ND,
  FORM_SCATTER,
  FORM_SCATTER_ND,
  FORM_CONCAT,
  FORM_SPLIT,
  FORM_TRANSPOSE,
  FORM_WHERE,
  FORM_COMPARE
} operator_form;

typedef struct onnx_operator {
  const char *type;
  int first_opset;
  operator_form form;
  const char *op;
  const char *predicates[2]; /* of a comparison whose scalar is on the right, and on the left */
} onnx_operator;

/* NULL past the last. */
const onnx_operator *operator_at(size_t position);
const onnx_operator *operator_find(const char *type);
bool operator_writes_by_index(const onnx_operator *onnx);
bool operator_has_tuples(const onnx_operator *onnx);
bool operator_has_index(const onnx_operator *onnx);

/* What is fixed about one node of a session. */
typedef struct node_spec {
  dop_device device;
  int32_t input_count; /* the tensors that declops reads, so without Split's sizes */
  int32_t output_count;
  bool has_sizes_input;
  bool allows_short_last; /* a Split with num_outputs */
  const onnx_operator *onnx;
  dop_engine *engine;
  int64_t axis;
  int64_t batch_dims;
  char reduction[8];
  int64_t *list; /* Transpose's perm or Split's split */
  size_t list_length;
} node_spec;

/* Reads the operands' number and the attributes. The caller frees `list`, also on failure. */
OrtStatus *node_spec_read(node_spec *node, const OrtKernelInfo *info);

#endif
