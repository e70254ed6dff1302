#include "node_view.h"

#include <stdlib.h>

OrtStatus *view_node(const OrtNode *node, node_view *view) {
  *view = (node_view){.node = node};
  TRY(ort->Node_GetOperatorType(node, &view->type));
  TRY(ort->Node_GetId(node, &view->id));
  TRY(ort->Node_GetNumInputs(node, &view->input_count));
  TRY(ort->Node_GetNumOutputs(node, &view->output_count));
  view->values = (const OrtValueInfo **)calloc(view->input_count + view->output_count + 1,
                                               sizeof(const OrtValueInfo *));
  if (view->values == NULL) return out_of_memory();
  TRY(ort->Node_GetInputs(node, view->values, view->input_count));
  return ort->Node_GetOutputs(node, view->values + view->input_count, view->output_count);
}

const OrtNode *producer_of(const OrtValueInfo *value) {
  const OrtNode *producer = NULL;
  if (value == NULL || !succeeded(ort->ValueInfo_GetValueProducer(value, &producer, NULL))) {
    return NULL;
  }
  return producer;
}
