/* The handlers that XLA calls, each for every op of an engine. Plans come from that engine's cache,
 * which has a bound. */
#include <declops/op.h>
#include <stdbool.h>
#include <stdlib.h>

#include "frame.h"
#include "stations.h"
#include "threads.h"

/* The oldest version of XLA's interface that is tested. A newer header must not raise it. */
enum { API_MAJOR = 0, API_MINOR = 3 };
enum { FEW_OPERANDS = 16 };

/* Called once, before a handler is registered. The engine is never destroyed. */
DOP_API void declops_xla_use_engine(dop_engine *given);
DOP_API XLA_FFI_Handler declops_xla_cpu;
/* Waits for a call that can meet a bad index, so as to report it. */
DOP_API XLA_FFI_Handler declops_xla_cuda;
/* For calls that can meet none. It only queues them, so XLA may put them in a CUDA graph. */
DOP_API XLA_FFI_Handler declops_xla_cuda_queued;
/* These fail with the verdict that is their operand: that of a call on any device. */
DOP_API XLA_FFI_Handler declops_xla_raise_cpu;
DOP_API XLA_FFI_Handler declops_xla_raise_cuda;
/* Does nothing. Its results are its operands in place, so that their readers wait for them all. */
DOP_API XLA_FFI_Handler declops_xla_gate;

static dop_engine *engine;

void declops_xla_use_engine(dop_engine *given) { engine = given; }

static XLA_FFI_Error_Code code_of(dop_status status) {
  switch (status) {
    case DOP_ERROR_INDEX: return XLA_FFI_Error_Code_OUT_OF_RANGE;
    case DOP_ERROR_MEMORY: return XLA_FFI_Error_Code_RESOURCE_EXHAUSTED;
    case DOP_ERROR_DEVICE: return XLA_FFI_Error_Code_INTERNAL;
    case DOP_ERROR_UNSUPPORTED: return XLA_FFI_Error_Code_UNIMPLEMENTED;
    default: return XLA_FFI_Error_Code_INVALID_ARGUMENT;
  }
}

static XLA_FFI_Error *as_xla_error(const XLA_FFI_CallFrame *frame, const dop_error *error) {
  return frame->api->XLA_FFI_Error_Create(
      &(XLA_FFI_Error_Create_Args){.struct_size = XLA_FFI_Error_Create_Args_STRUCT_SIZE,
                                   .message = error->message,
                                   .errc = code_of(error->status)});
}

/* XLA asks what a handler is by calling it with this extension. */
static bool answers_query(const XLA_FFI_CallFrame *frame, XLA_FFI_Handler_Traits traits) {
  if (!frame->extension_start || frame->extension_start->type != XLA_FFI_Extension_Metadata) {
    return false;
  }
  XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
  metadata->api_version = (XLA_FFI_Api_Version){.struct_size = XLA_FFI_Api_Version_STRUCT_SIZE,
                                                .major_version = API_MAJOR,
                                                .minor_version = API_MINOR};
  metadata->traits = traits;
  return true;
}

static dop_status run_plan(const XLA_FFI_CallFrame *frame, const call_header *header,
                           const dop_plan *plan, dop_queue *queue, dop_error *error) {
  const int32_t input_count = (int32_t)frame->args.size;
  const int32_t count = input_count + header->output_count;
  void *few[FEW_OPERANDS];
  void **addresses = count <= FEW_OPERANDS ? few : malloc((size_t)count * sizeof *addresses);
  if (addresses == NULL) return dop_error_set(error, DOP_ERROR_MEMORY, "out of memory");
  for (int32_t i = 0; i < count; i++) {
    const XLA_FFI_Buffer *buffer =
        i < input_count ? frame->args.args[i] : frame->rets.rets[i - input_count];
    addresses[i] = buffer->data;
  }
  const dop_status status = dop_plan_run(plan, queue, (const void *const *)addresses, input_count,
                                         addresses + input_count, header->output_count,
                                         header->workspace, header->workspace_bytes, error);
  if (addresses != few) free(addresses);
  return status;
}

static dop_status run_at(const station *place, XLA_FFI_CallFrame *frame, const call_header *header,
                         dop_error *error) {
  dop_plan *plan = NULL;
  dop_status status = frame_fill_context(frame, header, place->device, place->context, error);
  if (status == DOP_OK) status = dop_context_prepare(place->context, &plan, error);
  if (status != DOP_OK) return status;
  if (place->device.type == DOP_DEVICE_CPU) {
    lend_threads(frame, place->queue, dop_engine_threads(engine));
  }
  status = run_plan(frame, header, plan, place->queue, error);
  dop_plan_destroy(plan);
  return status;
}

static dop_status copy_verdict(dop_queue *queue, void *to, const void *from, dop_error *error) {
  const dop_status status = dop_queue_copy(queue, to, from, sizeof(dop_error), error);
  return status == DOP_OK ? dop_queue_sync(queue, error) : status;
}

static XLA_FFI_Error *execute(XLA_FFI_CallFrame *frame, dop_device device, void *stream,
                              bool waits) {
  dop_error error;
  call_header header;
  if (frame_read_header(frame, engine, &header, &error) != DOP_OK) {
    return as_xla_error(frame, &error);
  }
  station *place = station_borrow(engine, header.schema, device, stream, &error);
  if (place == NULL) return as_xla_error(frame, &error);
  dop_status status = run_at(place, frame, &header, &error);
  if (waits) {
    /* Also after a failure, so that no report is left for the station's next call. */
    const dop_status checked = dop_queue_check(place->queue, status == DOP_OK ? &error : NULL);
    if (status == DOP_OK) status = checked;
  }
  if (header.verdict) {
    const dop_error verdict = status == DOP_OK ? (dop_error){0} : error;
    status = copy_verdict(place->queue, header.verdict, &verdict, &error);
  }
  station_return(place);
  return status == DOP_OK ? NULL : as_xla_error(frame, &error);
}

static XLA_FFI_Error *raise_verdict(XLA_FFI_CallFrame *frame, dop_device device, void *stream) {
  dop_error error;
  dop_error verdict;
  const void *given = frame->args.size == 1 ? frame_verdict(frame->args.args[0]) : NULL;
  if (given == NULL) {
    dop_error_set(&error, DOP_ERROR_ARGUMENT, "the operand is not a verdict");
    return as_xla_error(frame, &error);
  }
  station *place = station_borrow(engine, NULL, device, stream, &error);
  if (place == NULL) return as_xla_error(frame, &error);
  const dop_status status = copy_verdict(place->queue, &verdict, given, &error);
  station_return(place);
  verdict.message[sizeof verdict.message - 1] = '\0';
  return as_xla_error(frame, status == DOP_OK ? &verdict : &error);
}

static XLA_FFI_Error *find_gpu(const XLA_FFI_CallFrame *frame, dop_device *device, void **stream) {
  XLA_FFI_Stream_Get_Args lent = {.struct_size = XLA_FFI_Stream_Get_Args_STRUCT_SIZE,
                                  .ctx = frame->ctx};
  XLA_FFI_DeviceOrdinal_Get_Args ordinal = {
      .struct_size = XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, .ctx = frame->ctx};
  XLA_FFI_Error *failure = frame->api->XLA_FFI_Stream_Get(&lent);
  if (failure == NULL) failure = frame->api->XLA_FFI_DeviceOrdinal_Get(&ordinal);
  *device = (dop_device){DOP_DEVICE_CUDA, ordinal.device_ordinal};
  *stream = lent.stream;
  return failure;
}

static XLA_FFI_Error *execute_on_gpu(XLA_FFI_CallFrame *frame, bool waits) {
  dop_device device;
  void *stream = NULL;
  XLA_FFI_Error *failure = find_gpu(frame, &device, &stream);
  return failure ? failure : execute(frame, device, stream, waits);
}

XLA_FFI_Error *declops_xla_cpu(XLA_FFI_CallFrame *frame) {
  if (answers_query(frame, 0)) return NULL;
  return execute(frame, (dop_device){DOP_DEVICE_CPU, 0}, NULL, false);
}

XLA_FFI_Error *declops_xla_cuda(XLA_FFI_CallFrame *frame) {
  return answers_query(frame, 0) ? NULL : execute_on_gpu(frame, true);
}

XLA_FFI_Error *declops_xla_cuda_queued(XLA_FFI_CallFrame *frame) {
  if (answers_query(frame, XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE)) return NULL;
  return execute_on_gpu(frame, false);
}

XLA_FFI_Error *declops_xla_raise_cpu(XLA_FFI_CallFrame *frame) {
  if (answers_query(frame, 0)) return NULL;
  return raise_verdict(frame, (dop_device){DOP_DEVICE_CPU, 0}, NULL);
}

XLA_FFI_Error *declops_xla_raise_cuda(XLA_FFI_CallFrame *frame) {
  if (answers_query(frame, 0)) return NULL;
  dop_device device;
  void *stream = NULL;
  XLA_FFI_Error *failure = find_gpu(frame, &device, &stream);
  return failure ? failure : raise_verdict(frame, device, stream);
}

XLA_FFI_Error *declops_xla_gate(XLA_FFI_CallFrame *frame) {
  answers_query(frame, XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE);
  return NULL;
}
