/* Chooses the nodes to take. The host runs all the others. */
#ifndef DECLOPS_ONNXRUNTIME_PLACEMENT_H
#define DECLOPS_ONNXRUNTIME_PLACEMENT_H

#include "host.h"

OrtStatus *claim_nodes(const OrtGraph *graph, bool on_gpu, OrtEpGraphSupportInfo *claims);

#endif
