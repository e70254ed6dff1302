/* Reads XLA's call frame into a context.
 *
 * The frame's attributes are the op's own, the string "declops.op", the i64 "declops.outputs", and
 * perhaps "declops.reports". After that many outputs, the results are the verdict if it reports,
 * and then any workspace, as bytes. */
#ifndef DECLOPS_XLA_FRAME_H
#define DECLOPS_XLA_FRAME_H

#include <declops/declops.h>
#include <xla/ffi/api/c_api.h>

typedef struct call_header {
  const dop_schema *schema;
  int32_t output_count;
  void *workspace; /* aligned for a run; NULL if there is none */
  size_t workspace_bytes;
  void *verdict; /* where a dop_error goes in place of XLA's error; NULL if it does not report */
} call_header;

/* The address of a buffer that holds a dop_error as i32s; NULL for any other. */
void *frame_verdict(const XLA_FFI_Buffer *buffer);

dop_status frame_read_header(const XLA_FFI_CallFrame *frame, const dop_engine *engine,
                             call_header *header, dop_error *error);
/* Sets the attributes, the operands and the limit on workspace. */
dop_status frame_fill_context(const XLA_FFI_CallFrame *frame, const call_header *header,
                              dop_device device, dop_context *context, dop_error *error);

#endif
