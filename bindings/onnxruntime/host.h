/* ONNX Runtime's API, and its errors and element types in declops's terms. */
#ifndef DECLOPS_ONNXRUNTIME_HOST_H
#define DECLOPS_ONNXRUNTIME_HOST_H

#include <declops/declops.h>
#include <stdbool.h>

#include <onnxruntime_c_api.h>

/* Set when the host loads the library. Its callbacks carry no other way to reach them. */
extern const OrtApi *ort;
extern const OrtEpApi *ort_ep;

/* A tiny node's whole run is a few hundred instructions, so calls and taken jumps count. */
#define HOT static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define TRY(call)                                      \
  do {                                                 \
    OrtStatus *const try_status = (call);              \
    if (RARELY(try_status != NULL)) return try_status; \
  } while (0)

/* Releases the status, for a call whose failure only means "absent". */
bool succeeded(OrtStatus *status);

/* NULL for DOP_OK, else the host's form of `error`. */
OrtStatus *host_status(dop_status status, const dop_error *error);
OrtStatus *out_of_memory(void);

/* Fails if the tensor's allocation did, which the host does not check for a plugin's allocator. */
HOT OrtStatus *output_data(OrtValue *tensor, void **data) {
  TRY(ort->GetTensorMutableData(tensor, data));
  if (!RARELY(*data == NULL)) return NULL;
  size_t bytes = 0;
  TRY(ort->GetTensorSizeInBytes(tensor, &bytes));
  return bytes == 0 ? NULL : out_of_memory();
}

/* What declops can do with an element type. Each kind can do all that those before it can. */
typedef enum element_kind {
  ELEMENT_UNSUPPORTED, /* strings, and types of less than a byte */
  ELEMENT_MOVABLE,
  ELEMENT_ORDERED,
  ELEMENT_FLOAT
} element_kind;

typedef struct element_type {
  dop_dtype dtype;
  element_kind kind;
} element_type;

element_type element_type_of(ONNXTensorElementDataType type);

#endif
