/* A node of a graph that is being shared out among the providers. */
#ifndef DECLOPS_ONNXRUNTIME_NODE_VIEW_H
#define DECLOPS_ONNXRUNTIME_NODE_VIEW_H

#include "host.h"

typedef struct node_view {
  const OrtNode *node;
  const char *type;
  size_t id;
  size_t input_count;
  size_t output_count;
  const OrtValueInfo **values; /* the inputs, then the outputs; NULL for one left out */
} node_view;

/* The caller frees `values`, also on failure. */
OrtStatus *view_node(const OrtNode *node, node_view *view);
/* NULL for a value that is left out, or that no node of this graph makes. */
const OrtNode *producer_of(const OrtValueInfo *value);

#endif
