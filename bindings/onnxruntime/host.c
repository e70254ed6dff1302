#include "host.h"

const OrtApi *ort;
const OrtEpApi *ort_ep;

bool succeeded(OrtStatus *status) {
  if (status == NULL) return true;
  ort->ReleaseStatus(status);
  return false;
}

/* Never ORT_EP_FAIL: on that, the host's Python API rebuilds the session without the provider. */
OrtStatus *host_status(dop_status status, const dop_error *error) {
  switch (status) {
    case DOP_OK: return NULL;
    case DOP_ERROR_INDEX:
    case DOP_ERROR_SHAPE:
    case DOP_ERROR_VALUE: return ort->CreateStatus(ORT_INVALID_ARGUMENT, error->message);
    case DOP_ERROR_UNSUPPORTED: return ort->CreateStatus(ORT_NOT_IMPLEMENTED, error->message);
    default: return ort->CreateStatus(ORT_FAIL, error->message);
  }
}

OrtStatus *out_of_memory(void) { return ort->CreateStatus(ORT_FAIL, "declops: out of memory"); }

element_type element_type_of(ONNXTensorElementDataType type) {
  static const element_type types[] = {
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = {DOP_BOOL, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = {DOP_I8, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = {DOP_I16, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = {DOP_I32, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = {DOP_I64, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = {DOP_U8, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16] = {DOP_U16, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32] = {DOP_U32, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64] = {DOP_U64, ELEMENT_ORDERED},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = {DOP_F16, ELEMENT_FLOAT},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16] = {DOP_BF16, ELEMENT_FLOAT},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = {DOP_F32, ELEMENT_FLOAT},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = {DOP_F64, ELEMENT_FLOAT},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN] = {DOP_F8_E4M3FN, ELEMENT_MOVABLE},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2] = {DOP_F8_E5M2, ELEMENT_MOVABLE},
      /* A move needs only the width. */
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ] = {DOP_U8, ELEMENT_MOVABLE},
      [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ] = {DOP_U8, ELEMENT_MOVABLE},
  };
  if ((size_t)type >= sizeof types / sizeof *types) return (element_type){0, ELEMENT_UNSUPPORTED};
  return types[type];
}
