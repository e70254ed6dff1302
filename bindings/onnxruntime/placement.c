#include "placement.h"

#include <stdlib.h>
#include <string.h>

#include "host_rewrites.h"

/* What the model declares of a value. One that is absent, or no tensor, is ELEMENT_UNSUPPORTED. */
typedef struct declared {
  element_kind kind;
  int64_t elements; /* -1 if unknown; DOP_MAX_RANK + 1 stands for any more than a shape has */
} declared;

static declared declaration_of(const OrtValueInfo *value) {
  declared result = {ELEMENT_UNSUPPORTED, -1};
  const OrtTypeInfo *type = NULL;
  const OrtTensorTypeAndShapeInfo *tensor = NULL;
  ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  size_t rank = 0;
  int64_t shape[DOP_MAX_RANK];
  if (value == NULL || !succeeded(ort->GetValueInfoTypeInfo(value, &type)) || type == NULL ||
      !succeeded(ort->CastTypeInfoToTensorInfo(type, &tensor)) || tensor == NULL ||
      !succeeded(ort->GetTensorElementType(tensor, &element)) ||
      !succeeded(ort->GetDimensionsCount(tensor, &rank)) || rank > DOP_MAX_RANK ||
      !succeeded(ort->GetDimensions(tensor, shape, rank))) {
    return result;
  }
  result.kind = element_type_of(element).kind;
  if (!ort->TensorTypeAndShape_HasShape(tensor)) return result;
  int64_t elements = 1;
  for (size_t d = 0; d < rank; d++) {
    if (shape[d] < 0) return result;
    elements *= shape[d] > DOP_MAX_RANK ? DOP_MAX_RANK + 1 : shape[d];
    if (elements > DOP_MAX_RANK) elements = DOP_MAX_RANK + 1;
  }
  result.elements = elements;
  return result;
}

/* ---- Forms that declops runs --------------------------------------------------------------- */

static bool can_reduce(const OrtNode *node, element_kind kind) {
  static const struct {
    const char *name;
    element_kind needs;
  } reductions[] = {{"none", ELEMENT_MOVABLE}, {"add", ELEMENT_ORDERED}, {"mul", ELEMENT_ORDERED},
                    {"min", ELEMENT_ORDERED},  {"max", ELEMENT_ORDERED}, {"mean", ELEMENT_FLOAT}};
  const OrtOpAttr *attribute = NULL;
  if (!succeeded(ort->Node_GetAttributeByName(node, "reduction", &attribute)) ||
      attribute == NULL) {
    return true;
  }
  char name[8] = {0};
  size_t length = 0;
  if (!succeeded(ort->ReadOpAttr(attribute, ORT_OP_ATTR_STRING, name, sizeof name - 1, &length))) {
    return false;
  }
  for (size_t i = 0; i < sizeof reductions / sizeof *reductions; i++) {
    if (strcmp(name, reductions[i].name) == 0) return kind >= reductions[i].needs;
  }
  return false;
}

static bool can_run(const node_view *view, const onnx_operator *onnx) {
  if (view->input_count > DOP_MAX_OPERANDS || view->output_count > DOP_MAX_OPERANDS) return false;
  for (size_t i = 0; i < view->input_count + view->output_count; i++) {
    const bool is_sizes = onnx->form == FORM_SPLIT && i > 0 && i < view->input_count;
    if (!is_sizes && declaration_of(view->values[i]).kind == ELEMENT_UNSUPPORTED) return false;
  }
  const declared first = declaration_of(view->values[0]);
  const declared second = declaration_of(view->values[1]);
  if (onnx->form == FORM_COMPARE) {
    /* A declared shape may be stale, so it decides only whether taking the node pays. */
    return first.kind >= ELEMENT_ORDERED && (first.elements == 1 || second.elements == 1);
  }
  return !operator_writes_by_index(onnx) || can_reduce(view->node, first.kind);
}

/* ---- Arithmetic on shapes ------------------------------------------------------------------ */

/* The nodes that compute a few numbers from shapes and constants alone. Their inputs and their
 * readers are on the host, so on a GPU each would cost two transfers for nothing. */
typedef struct shape_nodes {
  bool *by_id;
  size_t id_limit;
} shape_nodes;

static bool comes_from_shapes(const shape_nodes *known, const OrtValueInfo *value) {
  const OrtNode *producer = producer_of(value);
  size_t id = 0;
  return producer != NULL && succeeded(ort->Node_GetId(producer, &id)) && id < known->id_limit &&
         known->by_id[id];
}

static bool computes_on_shapes(const shape_nodes *known, const node_view *view) {
  if (strcmp(view->type, "Shape") == 0 || strcmp(view->type, "Size") == 0) return true;
  for (size_t i = 0; i < view->output_count; i++) {
    const int64_t elements = declaration_of(view->values[view->input_count + i]).elements;
    if (elements < 0 || elements > DOP_MAX_RANK) return false;
  }
  bool reads_shape = false;
  for (size_t i = 0; i < view->input_count; i++) {
    const OrtValueInfo *input = view->values[i];
    bool is_constant = false;
    if (input == NULL) continue;
    if (comes_from_shapes(known, input)) {
      reads_shape = true;
    } else if (!succeeded(ort->ValueInfo_IsConstantInitializer(input, &is_constant)) ||
               !is_constant) {
      return false;
    }
  }
  return reads_shape;
}

/* ---- The graph ----------------------------------------------------------------------------- */

static OrtStatus *consider(const node_view *view, shape_nodes *left_on_host,
                           OrtEpGraphSupportInfo *claims) {
  if (left_on_host->by_id != NULL && computes_on_shapes(left_on_host, view)) {
    left_on_host->by_id[view->id] = true;
    return NULL;
  }
  const onnx_operator *onnx = operator_find(view->type);
  if (onnx == NULL) return NULL;
  /* None for another domain, an unknown opset, or a node that an earlier provider took. */
  const OrtKernelDef *definition = NULL;
  const char *taken_by = NULL;
  TRY(ort->Node_GetEpName(view->node, &taken_by));
  TRY(ort_ep->EpGraphSupportInfo_LookUpKernel(claims, view->node, &definition));
  if (definition == NULL || (taken_by != NULL && *taken_by != '\0') || !can_run(view, onnx)) {
    return NULL;
  }
  bool rewrites = false;
  TRY(host_may_rewrite(view, onnx, &rewrites));
  return rewrites ? NULL : ort_ep->EpGraphSupportInfo_AddSingleNode(claims, view->node);
}

/* The nodes come in topological order. */
static OrtStatus *claim_among(const OrtNode *const *nodes, size_t count, bool on_gpu,
                              OrtEpGraphSupportInfo *claims) {
  shape_nodes left_on_host = {NULL, 0};
  if (on_gpu) {
    for (size_t i = 0; i < count; i++) {
      size_t id = 0;
      TRY(ort->Node_GetId(nodes[i], &id));
      if (id >= left_on_host.id_limit) left_on_host.id_limit = id + 1;
    }
    left_on_host.by_id = calloc(left_on_host.id_limit + 1, sizeof *left_on_host.by_id);
    if (left_on_host.by_id == NULL) return out_of_memory();
  }
  OrtStatus *status = NULL;
  for (size_t i = 0; i < count && status == NULL; i++) {
    node_view view;
    status = view_node(nodes[i], &view);
    if (status == NULL) status = consider(&view, &left_on_host, claims);
    free((void *)view.values);
  }
  free(left_on_host.by_id);
  return status;
}

OrtStatus *claim_nodes(const OrtGraph *graph, bool on_gpu, OrtEpGraphSupportInfo *claims) {
  size_t count = 0;
  TRY(ort->Graph_GetNumNodes(graph, &count));
  if (count == 0) return NULL;
  const OrtNode **nodes = (const OrtNode **)calloc(count, sizeof(const OrtNode *));
  if (nodes == NULL) return out_of_memory();
  OrtStatus *status = ort->Graph_GetNodes(graph, nodes, count);
  if (status == NULL) status = claim_among(nodes, count, on_gpu, claims);
  free((void *)nodes);
  return status;
}
