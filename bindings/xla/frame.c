#include "frame.h"

#include <declops/op.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define OP_ATTRIBUTE "declops.op"
#define OUTPUTS_ATTRIBUTE "declops.outputs"
#define REPORTS_ATTRIBUTE "declops.reports"

enum { SHORT_TEXT = 128 };

/* XLA's strings have no terminator. */
typedef struct c_string {
  char *chars; /* NULL if there was no memory */
  char few[SHORT_TEXT];
} c_string;

static void c_string_open(c_string *text, const XLA_FFI_ByteSpan *span) {
  text->chars = span->len < SHORT_TEXT ? text->few : malloc(span->len + 1);
  if (text->chars == NULL) return;
  if (span->len > 0) memcpy(text->chars, span->ptr, span->len);
  text->chars[span->len] = '\0';
}

static void c_string_close(c_string *text) {
  if (text->chars != text->few) free(text->chars);
}

static dop_status out_of_memory(dop_error *error) {
  return dop_error_set(error, DOP_ERROR_MEMORY, "out of memory");
}

static bool span_equals(const XLA_FFI_ByteSpan *span, const char *text) {
  return strlen(text) == span->len && memcmp(span->ptr, text, span->len) == 0;
}

static const void *find_attribute(const XLA_FFI_Attrs *attributes, const char *name,
                                  XLA_FFI_AttrType type) {
  for (int64_t i = 0; i < attributes->size; i++) {
    if (attributes->types[i] == type && span_equals(attributes->names[i], name)) {
      return attributes->attrs[i];
    }
  }
  return NULL;
}

static dop_status find_op(const dop_engine *engine, const XLA_FFI_ByteSpan *span,
                          const dop_schema **schema, dop_error *error) {
  c_string name;
  c_string_open(&name, span);
  const dop_status status =
      name.chars ? dop_engine_find_op(engine, name.chars, schema, error) : out_of_memory(error);
  c_string_close(&name);
  return status;
}

static void read_workspace(const XLA_FFI_Buffer *buffer, call_header *header) {
  if (buffer->dtype != XLA_FFI_DataType_U8 || buffer->rank != 1) return;
  /* The padding that XLA's alignment happens to spare is not counted, so that a call site always
   * gets the same plan. */
  const size_t padding = DOP_WORKSPACE_ALIGNMENT - 1;
  if ((size_t)buffer->dims[0] <= padding) return;
  header->workspace = (char *)buffer->data + (-(uintptr_t)buffer->data & padding);
  header->workspace_bytes = (size_t)buffer->dims[0] - padding;
}

void *frame_verdict(const XLA_FFI_Buffer *buffer) {
  const bool fits = buffer->dtype == XLA_FFI_DataType_S32 && buffer->rank == 1 &&
                    (size_t)buffer->dims[0] == sizeof(dop_error) / sizeof(int32_t);
  return fits ? buffer->data : NULL;
}

dop_status frame_read_header(const XLA_FFI_CallFrame *frame, const dop_engine *engine,
                             call_header *header, dop_error *error) {
  const XLA_FFI_ByteSpan *op = find_attribute(&frame->attrs, OP_ATTRIBUTE, XLA_FFI_AttrType_STRING);
  const XLA_FFI_Scalar *outputs =
      find_attribute(&frame->attrs, OUTPUTS_ATTRIBUTE, XLA_FFI_AttrType_SCALAR);
  const int64_t count =
      outputs && outputs->dtype == XLA_FFI_DataType_S64 ? *(const int64_t *)outputs->value : -1;
  *header = (call_header){0};
  if (op == NULL || count < 0 || count > frame->rets.size || count > DOP_MAX_OPERANDS ||
      frame->args.size > DOP_MAX_OPERANDS) {
    return dop_error_set(error, DOP_ERROR_ARGUMENT,
                         "the call needs the attributes " OP_ATTRIBUTE " and " OUTPUTS_ATTRIBUTE
                         ", and operands that agree with them");
  }
  header->output_count = (int32_t)count;
  int64_t next = count;
  if (find_attribute(&frame->attrs, REPORTS_ATTRIBUTE, XLA_FFI_AttrType_SCALAR)) {
    header->verdict = next < frame->rets.size ? frame_verdict(frame->rets.rets[next++]) : NULL;
    if (header->verdict == NULL) {
      return dop_error_set(error, DOP_ERROR_ARGUMENT, "the call has no result for its verdict");
    }
  }
  if (next < frame->rets.size) read_workspace(frame->rets.rets[next], header);
  return find_op(engine, op, &header->schema, error);
}

/* 0, which a context refuses, for one that declops lacks. */
static dop_dtype dtype_of(XLA_FFI_DataType type) {
  static const dop_dtype dtypes[] = {
      [XLA_FFI_DataType_PRED] = DOP_BOOL,       [XLA_FFI_DataType_S8] = DOP_I8,
      [XLA_FFI_DataType_S16] = DOP_I16,         [XLA_FFI_DataType_S32] = DOP_I32,
      [XLA_FFI_DataType_S64] = DOP_I64,         [XLA_FFI_DataType_U8] = DOP_U8,
      [XLA_FFI_DataType_U16] = DOP_U16,         [XLA_FFI_DataType_U32] = DOP_U32,
      [XLA_FFI_DataType_U64] = DOP_U64,         [XLA_FFI_DataType_F16] = DOP_F16,
      [XLA_FFI_DataType_BF16] = DOP_BF16,       [XLA_FFI_DataType_F32] = DOP_F32,
      [XLA_FFI_DataType_F64] = DOP_F64,         [XLA_FFI_DataType_C64] = DOP_COMPLEX64,
      [XLA_FFI_DataType_C128] = DOP_COMPLEX128, [XLA_FFI_DataType_F8E4M3FN] = DOP_F8_E4M3FN,
      [XLA_FFI_DataType_F8E5M2] = DOP_F8_E5M2,
  };
  return (size_t)type < sizeof dtypes / sizeof *dtypes ? dtypes[type] : 0;
}

static dop_tensor tensor_of(const XLA_FFI_Buffer *buffer, dop_device device) {
  return (dop_tensor){.data = buffer->data,
                      .device = device,
                      .rank = (int32_t)buffer->rank,
                      .dtype = dtype_of(buffer->dtype),
                      .shape = buffer->dims};
}

static bool set_scalar(dop_context *context, const char *name, const XLA_FFI_Scalar *scalar) {
  if (scalar->dtype == XLA_FFI_DataType_PRED) {
    dop_context_set_bool(context, name, *(const bool *)scalar->value);
  } else if (scalar->dtype == XLA_FFI_DataType_S64) {
    dop_context_set_int(context, name, *(const int64_t *)scalar->value);
  } else if (scalar->dtype == XLA_FFI_DataType_U64) {
    dop_context_set_uint(context, name, *(const uint64_t *)scalar->value);
  } else if (scalar->dtype == XLA_FFI_DataType_F64) {
    dop_context_set_float(context, name, *(const double *)scalar->value);
  } else {
    return false;
  }
  return true;
}

/* XLA has no complex attribute, so one comes as two floats. */
static bool set_array(dop_context *context, const dop_attribute_schema *declared,
                      const XLA_FFI_Array *array) {
  const double *floats = array->data;
  const bool has_floats = array->dtype == XLA_FFI_DataType_F64;
  if (array->dtype == XLA_FFI_DataType_S64) {
    dop_context_set_ints(context, declared->name, array->data, (int64_t)array->size);
  } else if (has_floats && declared->type == DOP_VALUE_FLOATS) {
    dop_context_set_floats(context, declared->name, floats, (int64_t)array->size);
  } else if (has_floats && array->size == 2) {
    dop_context_set_complex(context, declared->name, floats[0], floats[1]);
  } else {
    return false;
  }
  return true;
}

static dop_status set_string(dop_context *context, const char *name, const XLA_FFI_ByteSpan *span,
                             dop_error *error) {
  c_string value;
  c_string_open(&value, span);
  if (value.chars == NULL) return out_of_memory(error);
  dop_context_set_string(context, name, value.chars);
  c_string_close(&value);
  return DOP_OK;
}

static dop_status set_attribute(dop_context *context, const dop_schema *schema,
                                const XLA_FFI_Attrs *attributes, int64_t i, dop_error *error) {
  const XLA_FFI_ByteSpan *name = attributes->names[i];
  const XLA_FFI_AttrType type = attributes->types[i];
  const void *value = attributes->attrs[i];
  if (span_equals(name, OP_ATTRIBUTE) || span_equals(name, OUTPUTS_ATTRIBUTE) ||
      span_equals(name, REPORTS_ATTRIBUTE)) {
    return DOP_OK;
  }
  for (int32_t a = 0; a < schema->attribute_count; a++) {
    const dop_attribute_schema *declared = &schema->attributes[a];
    if (!span_equals(name, declared->name)) continue;
    if (type == XLA_FFI_AttrType_STRING) return set_string(context, declared->name, value, error);
    if (type == XLA_FFI_AttrType_SCALAR && set_scalar(context, declared->name, value))
      return DOP_OK;
    if (type == XLA_FFI_AttrType_ARRAY && set_array(context, declared, value)) return DOP_OK;
  }
  return dop_error_set(error, DOP_ERROR_TYPE, "%s has no attribute %.*s of the type that was given",
                       schema->name, (int)name->len, name->ptr);
}

dop_status frame_fill_context(const XLA_FFI_CallFrame *frame, const call_header *header,
                              dop_device device, dop_context *context, dop_error *error) {
  for (int64_t i = 0; i < frame->attrs.size; i++) {
    const dop_status status = set_attribute(context, header->schema, &frame->attrs, i, error);
    if (status != DOP_OK) return status;
  }
  for (int32_t i = 0; i < frame->args.size; i++) {
    const dop_tensor input = tensor_of(frame->args.args[i], device);
    dop_context_set_input(context, i, &input);
  }
  for (int32_t i = 0; i < header->output_count; i++) {
    const dop_tensor output = tensor_of(frame->rets.rets[i], device);
    dop_context_set_output(context, i, &output);
  }
  /* The program may have been compiled for another thread count, or by another release. */
  dop_context_set_workspace_limit(context, header->workspace_bytes);
  return DOP_OK;
}
