/* The host rewrites some groups of nodes after the providers have chosen theirs, and only among its
 * own. Where that gains more than a faster kernel would, the node is left to it. */
#ifndef DECLOPS_ONNXRUNTIME_HOST_REWRITES_H
#define DECLOPS_ONNXRUNTIME_HOST_REWRITES_H

#include "node_view.h"
#include "operators.h"

OrtStatus *host_may_rewrite(const node_view *view, const onnx_operator *onnx, bool *rewrites);

#endif
