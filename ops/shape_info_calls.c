/* The ways in for a caller that holds buffers and their shapeInfo. */
#include "ops/context.h"
#include "runtime/queue.h"
#include "shape/shape_info.h"

static dop_status read_by_rank(const int64_t *shape_info, dop_tensor *tensor, dop_order *order,
                               dop_error *error) {
  DOP_REQUIRE(shape_info, error);
  /* With a rank out of range, the first word is all that is known to be there. */
  const bool has_rank = shape_info[0] >= 0 && shape_info[0] <= DOP_MAX_RANK;
  return dop_shape_info_read(shape_info, has_rank ? dop_shape_info_words(shape_info) : 1, tensor,
                             order, error);
}

static void set_buffer(dop_context *context, bool output, int32_t position, dop_tensor tensor,
                       const int64_t *shape_info) {
  if (!context) return;
  dop_error cause;
  const dop_status status = read_by_rank(shape_info, &tensor, NULL, &cause);
  if (status != DOP_OK && context->kept.status == DOP_OK) {
    dop_error_set(&context->kept, status, "%s %d: %s", output ? "output" : "input", position,
                  cause.message);
  }
  /* NULL is refused in its turn, which leaves the operand unset. */
  (output ? dop_context_set_output : dop_context_set_input)(context, position,
                                                            status == DOP_OK ? &tensor : NULL);
}

void dop_context_set_input_buffer(dop_context *context, int32_t position, const void *data,
                                  dop_device device, const int64_t *shape_info) {
  set_buffer(context, false, position, (dop_tensor){.data = (void *)data, .device = device},
             shape_info);
}

void dop_context_set_output_buffer(dop_context *context, int32_t position, void *data,
                                   dop_device device, const int64_t *shape_info) {
  set_buffer(context, true, position, (dop_tensor){.data = data, .device = device}, shape_info);
}

static dop_status check_list(const char *name, const void *items, int32_t count, dop_error *error) {
  if (count == 0 || (count > 0 && count <= DOP_MAX_OPERANDS && items)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT,
                  "the call's %s are NULL, or their count, %d, is out of range", name, count);
}

/* Without a queue, it is for inference, which takes no outputs. */
static dop_status make_context(dop_engine *engine, const dop_queue *queue, const dop_call *given,
                               dop_context **context, dop_error *error) {
  dop_call call;
  DOP_TRY(dop_read_sized_struct(&call, sizeof call, given, "dop_call", error));
  if (call.reserved)
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "dop_call sets fields that this version lacks");
  if (!queue) call.output_count = 0;
  DOP_TRY(check_list("inputs", call.inputs, call.input_count, error));
  DOP_TRY(check_list("outputs", call.outputs, call.output_count, error));
  DOP_TRY(check_list("attributes", call.attributes, call.attribute_count, error));
  DOP_TRY(dop_context_create(engine, call.op, context, error));
  const dop_device device = queue ? queue->device : (dop_device){DOP_DEVICE_CPU, 0};
  for (int32_t i = 0; i < call.attribute_count; i++) {
    dop_context_set_value(*context, call.attributes[i].name, &call.attributes[i].value);
  }
  for (int32_t i = 0; i < call.input_count; i++) {
    dop_context_set_input_buffer(*context, i, call.inputs[i].data, device,
                                 call.inputs[i].shape_info);
  }
  for (int32_t i = 0; i < call.output_count; i++) {
    dop_context_set_output_buffer(*context, i, call.outputs[i].data, device,
                                  call.outputs[i].shape_info);
  }
  return DOP_OK;
}

dop_status dop_engine_run(dop_engine *engine, dop_queue *queue, const dop_call *call,
                          dop_error *error) {
  DOP_REQUIRE(queue, error);
  DOP_REQUIRE(call, error);
  dop_context *context = NULL;
  DOP_TRY(make_context(engine, queue, call, &context, error));
  const dop_status status = dop_context_run(context, queue, error);
  dop_context_destroy(context);
  return status;
}

dop_status dop_engine_infer(dop_engine *engine, const dop_call *call,
                            int64_t (*shape_infos)[DOP_SHAPE_INFO_MAX_WORDS], int32_t capacity,
                            int32_t *output_count, dop_error *error) {
  DOP_REQUIRE(output_count, error);
  *output_count = 0;
  DOP_REQUIRE(call, error);
  if (capacity > 0) DOP_REQUIRE(shape_infos, error);
  dop_context *context = NULL;
  DOP_TRY(make_context(engine, NULL, call, &context, error));
  const dop_tensor *outputs = NULL;
  const dop_status status = dop_context_infer(context, &outputs, output_count, error);
  for (int32_t i = 0; i < *output_count && i < capacity; i++) {
    const int64_t *info = dop_shape_info_of(&outputs[i]);
    memcpy(shape_infos[i], info, dop_shape_info_words(info) * sizeof *info);
  }
  dop_context_destroy(context);
  return status;
}

dop_status dop_tad_pack_acquire_for_shape_info(dop_engine *engine, const int64_t *shape_info,
                                               const int64_t *axes, int32_t axis_count,
                                               const dop_tad_pack **pack, dop_error *error) {
  DOP_REQUIRE(pack, error);
  *pack = NULL;
  dop_tensor tensor = {0};
  dop_order order = DOP_ORDER_AUTO;
  DOP_TRY(read_by_rank(shape_info, &tensor, &order, error));
  /* Written again, so that hints and a stale ews do not make another key. */
  return dop_tad_pack_acquire(engine, &tensor, order, axes, axis_count, pack, error);
}
