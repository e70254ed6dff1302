#include "ops/node.h"

#include "ops/attribute.h"
#include "ops/signature.h"
#include "runtime/cuda.h"
#include "runtime/float_mode.h"
#include "shape/overlap.h"
#include "shape/tad.h"

typedef struct dop_held_pack {
  struct dop_held_pack *next;
  const dop_tad_pack *pack;
} dop_held_pack;

static const int64_t *unread(const dop_owned_node *owned) {
  return owned->signature.words + owned->words_read;
}

static int64_t read_word(dop_owned_node *owned) {
  return owned->signature.words[owned->words_read++];
}

static dop_status read_attributes(dop_owned_node *owned, dop_error *error) {
  const dop_schema *schema = owned->node.schema;
  dop_value *values =
      dop_arena_allocate(&owned->arena, (size_t)schema->attribute_count, sizeof *values, error);
  if (!values) return DOP_ERROR_MEMORY;
  owned->node.attributes = values;
  const int64_t given = read_word(owned);
  for (int32_t i = 0; i < schema->attribute_count; i++) {
    const dop_attribute_schema *attribute = &schema->attributes[i];
    if (given >> i & 1) {
      owned->words_read += dop_read_attribute(unread(owned), attribute, &values[i]);
    } else if (attribute->flags & DOP_ATTRIBUTE_REQUIRED) {
      return DOP_FAIL(error, DOP_ERROR_TYPE, "the attribute %s is required", attribute->name);
    } else {
      values[i] = attribute->default_value;
    }
  }
  return DOP_OK;
}

static dop_status check_dtype(dop_operand_list list, int32_t position, dop_dtype dtype,
                              dop_error *error) {
  const dop_dtype *allowed = dop_operand_at(list, position)->dtypes;
  if (!allowed) return DOP_OK;
  for (const dop_dtype *each = allowed; *each; each++) {
    if (*each == dtype) return DOP_OK;
  }
  dop_text names = {""};
  for (const dop_dtype *each = allowed; *each; each++) {
    dop_text_append(&names, "%s%s", each == allowed ? "" : ", ", dop_dtype_name(*each));
  }
  return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has dtype %s; allowed are %s",
                  dop_operand_name(list, position).chars, dop_dtype_name(dtype), names.chars);
}

static dop_status read_operand(dop_owned_node *owned, dop_operand_list list, int32_t position,
                               dop_tensor *tensor, dop_error *error) {
  *tensor = dop_read_operand(unread(owned));
  owned->words_read += dop_operand_words(tensor->rank);
  int64_t *strides =
      dop_arena_allocate(&owned->arena, (size_t)tensor->rank, sizeof *strides, error);
  if (!strides) return DOP_ERROR_MEMORY;
  /* Spelling out the name is slow, so it waits for an error. */
  if (dop_tensor_check(tensor, "", strides, NULL) != DOP_OK) {
    return dop_tensor_check(tensor, dop_operand_name(list, position).chars, strides, error);
  }
  tensor->strides = strides;
  if (dop_devices_equal(tensor->device, owned->node.device)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_DEVICE, "%s is on %s, but %s is on %s",
                  dop_operand_name(list, position).chars, dop_device_text(tensor->device).chars,
                  dop_operand_name(dop_operands_of(owned->node.schema, false), 0).chars,
                  dop_device_text(owned->node.device).chars);
}

static dop_status read_inputs(dop_owned_node *owned, dop_error *error) {
  dop_node *node = &owned->node;
  const dop_operand_list list = dop_operands_of(node->schema, false);
  const int32_t count = (int32_t)read_word(owned);
  if (count < list.count && !(list.declared[count].flags & DOP_OPERAND_OPTIONAL)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "input %d (%s) is not set", count,
                    list.declared[count].name);
  }
  dop_tensor *inputs = dop_arena_allocate(&owned->arena, (size_t)count, sizeof *inputs, error);
  if (!inputs) return DOP_ERROR_MEMORY;
  node->inputs = inputs;
  node->input_count = count;
  node->device = dop_read_operand(unread(owned)).device;
  if (node->device.type != DOP_DEVICE_CUDA) DOP_TRY(dop_device_check(node->device, error));
  for (int32_t i = 0; i < count; i++) {
    DOP_TRY(read_operand(owned, list, i, &inputs[i], error));
    DOP_TRY(check_dtype(list, i, inputs[i].dtype, error));
  }
  return DOP_OK;
}

static dop_status validate_and_infer(dop_owned_node *owned, dop_key signature, dop_error *error) {
  const dop_op *op = &owned->op->op;
  owned->signature = (dop_key){
      dop_arena_copy(&owned->arena, signature.words, signature.count, sizeof(int64_t), error),
      signature.count};
  if (!owned->signature.words) return DOP_ERROR_MEMORY;
  owned->words_read = 1; /* the op */
  DOP_TRY(read_attributes(owned, error));
  DOP_TRY(read_inputs(owned, error));
  if (op->validate) DOP_TRY(op->validate(&owned->node, error));
  owned->inferring = true;
  DOP_TRY(op->infer(&owned->node, error));
  owned->inferring = false;
  const dop_operand_list list = dop_operands_of(op->schema, true);
  if (owned->inferred_count >= list.count - dop_is_variadic(list)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "infer gave %d outputs, and the schema has %d",
                  owned->inferred_count, list.count);
}

dop_status dop_node_infer(dop_engine *engine, const dop_registered_op *op, dop_key signature,
                          dop_owned_node **node, dop_error *error) {
  dop_arena arena = {.runtime = engine->runtime};
  dop_owned_node *owned = dop_arena_allocate(&arena, 1, sizeof *owned, error);
  if (!owned) return DOP_ERROR_MEMORY;
  owned->node.schema = &op->schema;
  owned->node.user_data = op->op.user_data;
  owned->node.workspace_limit = SIZE_MAX;
  owned->op = op;
  owned->arena = arena;
  owned->tad_packs = engine->tad_packs;
  dop_runtime_retain(engine->runtime);
  const uint64_t mode = dop_float_mode_enter();
  const dop_status status = validate_and_infer(owned, signature, error);
  dop_float_mode_leave(mode);
  if (status == DOP_OK) {
    *node = owned;
  } else {
    dop_node_destroy(owned);
  }
  return status;
}

static dop_status check_output(dop_operand_list list, int32_t position, const dop_tensor *given,
                               const dop_tensor *inferred, dop_error *error) {
  if (given->dtype != inferred->dtype) {
    return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has dtype %s, and must have %s",
                    dop_operand_name(list, position).chars, dop_dtype_name(given->dtype),
                    dop_dtype_name(inferred->dtype));
  }
  if (!dop_has_shape(given, inferred->rank, inferred->shape)) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has shape %s, and must have %s",
                    dop_operand_name(list, position).chars, dop_shape_text(given).chars,
                    dop_shape_text(inferred).chars);
  }
  if (dop_same_layout(given, inferred) || !dop_may_overlap_itself(given)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_OVERLAP, "%s may overlap itself: it has shape %s and strides %s",
                  dop_operand_name(list, position).chars, dop_shape_text(given).chars,
                  dop_text_of_ints(given->strides, given->rank).chars);
}

static dop_status read_outputs(dop_owned_node *owned, dop_error *error) {
  const dop_operand_list list = dop_operands_of(owned->node.schema, true);
  const int32_t given = (int32_t)read_word(owned);
  const int32_t count = owned->inferred_count;
  if (given != 0 && given != count) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%d outputs are set, and the call has %d", given,
                    count);
  }
  dop_tensor *outputs =
      dop_arena_copy(&owned->arena, owned->inferred, (size_t)count, sizeof *outputs, error);
  if (!outputs) return DOP_ERROR_MEMORY;
  owned->node.outputs = outputs;
  owned->node.output_count = count;
  for (int32_t i = 0; i < count; i++) {
    static const int64_t zeros[DOP_MAX_RANK];
    if (dop_element_count(&outputs[i]) == 0) outputs[i].strides = zeros;
    if (given == 0) continue;
    DOP_TRY(read_operand(owned, list, i, &outputs[i], error));
    DOP_TRY(check_output(list, i, &outputs[i], &owned->inferred[i], error));
  }
  return DOP_OK;
}

dop_status dop_node_prepare(dop_owned_node *node, dop_error *error) {
  const dop_device device = node->node.device;
  const bool cuda = device.type == DOP_DEVICE_CUDA;
  DOP_TRY(read_outputs(node, error));
  DOP_TRY(dop_device_check(device, error));
  if (!(node->node.schema->device_types >> device.type & 1)) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "there is no kernel for %s",
                    dop_device_text(device).chars);
  }
  if (!node->op->op.prepare) return DOP_OK;
  bool switched = false;
  if (cuda) DOP_TRY(dop_cuda_enter(device.id, &switched, error));
  const uint64_t mode = dop_float_mode_enter();
  const dop_status status = node->op->op.prepare(&node->node, error);
  dop_float_mode_leave(mode);
  if (cuda) dop_cuda_leave(device.id, switched);
  if (status != DOP_OK || node->node.workspace_bytes <= (size_t)DOP_MAX_TENSOR_BYTES) return status;
  return DOP_FAIL(error, DOP_ERROR_MEMORY, "the workspace would be over 2^61 bytes");
}

size_t dop_node_bytes(const dop_owned_node *node) {
  /* Bounded, so that no sum of these overflows. */
  const size_t most = (size_t)DOP_MAX_TENSOR_BYTES;
  size_t bytes =
      node->arena.bytes + (node->node.state_bytes < most ? node->node.state_bytes : most);
  for (const dop_held_pack *held = node->held_packs; held; held = held->next) {
    bytes += dop_tad_pack_bytes(held->pack);
  }
  return bytes;
}

void dop_node_destroy(dop_owned_node *node) {
  if (!node) return;
  dop_runtime *runtime = node->arena.runtime;
  if (node->node.state && node->op->op.destroy_state) node->op->op.destroy_state(node->node.state);
  for (const dop_held_pack *held = node->held_packs; held; held = held->next) {
    dop_tad_pack_release(held->pack);
  }
  dop_arena_free(&node->arena);
  dop_runtime_release(runtime);
}

const dop_value *dop_node_attribute(const dop_node *node, const char *name) {
  const int32_t position = node ? dop_attribute_position(node->schema, name) : -1;
  return position < 0 ? NULL : &node->attributes[position];
}

void *dop_node_allocate(dop_node *node, size_t bytes, dop_error *error) {
  return dop_arena_allocate(&((dop_owned_node *)node)->arena, 1, bytes, error);
}

static dop_status make_room_for_output(dop_owned_node *owned, dop_error *error) {
  const int32_t count = owned->inferred_count;
  if (count < owned->inferred_capacity) return DOP_OK;
  const int32_t capacity = 2 * count + 2;
  dop_tensor *grown = dop_arena_allocate(&owned->arena, (size_t)capacity, sizeof *grown, error);
  if (!grown) return DOP_ERROR_MEMORY;
  if (count > 0) memcpy(grown, owned->inferred, (size_t)count * sizeof *grown);
  owned->inferred = grown;
  owned->inferred_capacity = capacity;
  return DOP_OK;
}

dop_status dop_node_add_output(dop_node *node, dop_dtype dtype, int32_t rank, const int64_t *shape,
                               dop_error *error) {
  dop_owned_node *owned = (dop_owned_node *)node;
  const dop_operand_list list = dop_operands_of(node->schema, true);
  const int32_t position = owned->inferred_count;
  if (!owned->inferring || position >= dop_most_operands(list)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "only infer adds outputs, and at most %d",
                    dop_most_operands(list));
  }
  dop_tensor output = {.device = node->device, .rank = rank, .dtype = dtype, .shape = shape};
  int64_t strides[DOP_MAX_RANK];
  DOP_TRY(dop_tensor_check(&output, dop_operand_at(list, position)->name, strides, error));
  DOP_TRY(check_dtype(list, position, dtype, error));
  DOP_TRY(make_room_for_output(owned, error));
  int64_t *words = dop_arena_allocate(&owned->arena, dop_operand_words(rank), sizeof *words, error);
  if (!words) return DOP_ERROR_MEMORY;
  dop_write_operand(words, &output);
  owned->inferred[owned->inferred_count++] = dop_read_operand(words);
  return DOP_OK;
}

dop_status dop_node_tad_pack(dop_node *node, const dop_tensor *tensor, const int64_t *axes,
                             int32_t axis_count, const dop_tad_pack **pack, dop_error *error) {
  dop_owned_node *owned = (dop_owned_node *)node;
  DOP_REQUIRE(pack, error);
  *pack = NULL;
  dop_held_pack *held = dop_node_allocate(node, sizeof *held, error);
  if (!held) return DOP_ERROR_MEMORY;
  DOP_TRY(dop_tad_acquire(owned->tad_packs, tensor, DOP_ORDER_AUTO, axes, axis_count, pack, error));
  *held = (dop_held_pack){owned->held_packs, *pack};
  owned->held_packs = held;
  return DOP_OK;
}
