/* Reads XLA's call frame into a context.
 *
 * The frame's attributes are the op's own, the string "declops.op", the i64 "declops.outputs", and
 * perhaps "declops.is_shard". A result after that many outputs is the workspace, as bytes. */
#ifndef DECLOPS_XLA_FRAME_H
#define DECLOPS_XLA_FRAME_H

#include <declops/declops.h>
#include <stdbool.h>
#include <xla/ffi/api/c_api.h>

typedef struct call_header {
  const dop_schema *schema;
  int32_t output_count;
  void *workspace; /* aligned for a run; NULL if there is none */
  size_t workspace_bytes;
  bool is_shard; /* other devices run the same program, on other data */
} call_header;

dop_status frame_read_header(const XLA_FFI_CallFrame *frame, const dop_engine *engine,
                             call_header *header, dop_error *error);
/* Sets the attributes, the operands and the limit on workspace. */
dop_status frame_fill_context(const XLA_FFI_CallFrame *frame, const call_header *header,
                              dop_device device, dop_context *context, dop_error *error);

#endif
