#include "registry.h"

#include "gpu_transfer.h"
#include "kernel.h"
#include "operators.h"

enum { NONE = -1 };

typedef struct kernel_entry {
  const char *type;
  int first_opset;
  int host_input; /* the one that is in host memory on any device, or NONE */
  int host_output;
  bool in_place; /* the output may take over the first input's buffer */
  OrtKernelCreateFunc create;
  const void *state;
} kernel_entry;

static OrtStatus *describe(OrtKernelDefBuilder *builder, const char *provider_name,
                           const kernel_entry *entry) {
  TRY(ort_ep->KernelDefBuilder_SetOperatorType(builder, entry->type));
  TRY(ort_ep->KernelDefBuilder_SetDomain(builder, ""));
  TRY(ort_ep->KernelDefBuilder_SetSinceVersion(builder, entry->first_opset, LAST_OPSET));
  TRY(ort_ep->KernelDefBuilder_SetExecutionProvider(builder, provider_name));
  if (entry->host_input != NONE) {
    TRY(ort_ep->KernelDefBuilder_SetInputMemType(builder, (size_t)entry->host_input,
                                                 OrtMemTypeCPUInput));
  }
  if (entry->host_output != NONE) {
    TRY(ort_ep->KernelDefBuilder_SetOutputMemType(builder, (size_t)entry->host_output,
                                                  OrtMemTypeCPUOutput));
  }
  if (!entry->in_place) return NULL;
  const int first = 0;
  return ort_ep->KernelDefBuilder_AddInputOutputMutableAliases(builder, &first, &first, 1);
}

static OrtStatus *add(OrtKernelRegistry *registry, const char *provider_name,
                      const kernel_entry *entry) {
  OrtKernelDefBuilder *builder = NULL;
  OrtKernelDef *definition = NULL;
  TRY(ort_ep->CreateKernelDefBuilder(&builder));
  OrtStatus *status = describe(builder, provider_name, entry);
  if (status == NULL) status = ort_ep->KernelDefBuilder_Build(builder, &definition);
  ort_ep->ReleaseKernelDefBuilder(builder);
  TRY(status);
  status =
      ort_ep->KernelRegistry_AddKernel(registry, definition, entry->create, (void *)entry->state);
  ort_ep->ReleaseKernelDef(definition);
  return status;
}

OrtStatus *register_kernels(OrtKernelRegistry *registry, const char *provider_name, bool on_gpu) {
  for (size_t i = 0; operator_at(i) != NULL; i++) {
    const onnx_operator *onnx = operator_at(i);
    const kernel_entry entry = {.type = onnx->type,
                                .first_opset = onnx->first_opset,
                                .host_input = onnx->form == FORM_SPLIT ? 1 : NONE,
                                .host_output = NONE,
                                .in_place = operator_writes_by_index(onnx),
                                .create = kernel_create,
                                .state = onnx};
    TRY(add(registry, provider_name, &entry));
  }
  if (!on_gpu) return NULL;
  /* The host puts these between its nodes and ours, and expects us to run them. */
  static const kernel_entry upload = {"MemcpyFromHost",   1,   0, NONE, false,
                                      copy_kernel_create, NULL};
  static const kernel_entry download = {"MemcpyToHost",     1,   NONE, 0, false,
                                        copy_kernel_create, NULL};
  TRY(add(registry, provider_name, &upload));
  return add(registry, provider_name, &download);
}
