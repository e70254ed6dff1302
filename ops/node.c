#include "ops/node.h"

#include "ops/attribute.h"
#include "ops/node_operands.h"
#include "ops/signature.h"
#include "ops/widened_indices.h"
#include "runtime/cuda.h"
#include "runtime/float_mode.h"
#include "shape/tad.h"

typedef struct dop_held_pack {
  struct dop_held_pack *next;
  const dop_tad_pack *pack;
} dop_held_pack;

static dop_status read_attributes(dop_owned_node *owned, dop_error *error) {
  const dop_schema *schema = owned->node.schema;
  dop_value *values =
      dop_arena_allocate(&owned->arena, (size_t)schema->attribute_count, sizeof *values, error);
  if (!values) return DOP_ERROR_MEMORY;
  owned->node.attributes = values;
  const int64_t given = dop_read_word(owned);
  for (int32_t i = 0; i < schema->attribute_count; i++) {
    const dop_attribute_schema *attribute = &schema->attributes[i];
    if (given >> i & 1) {
      owned->words_read += dop_read_attribute(dop_unread_words(owned), attribute, &values[i]);
    } else if (attribute->flags & DOP_ATTRIBUTE_REQUIRED) {
      return DOP_FAIL(error, DOP_ERROR_TYPE, "the attribute %s is required", attribute->name);
    } else {
      values[i] = attribute->default_value;
    }
  }
  owned->node.workspace_limit =
      given & DOP_LIMIT_IS_GIVEN ? (size_t)dop_read_word(owned) : SIZE_MAX;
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
  DOP_TRY(dop_node_read_inputs(owned, error));
  if (op->validate) DOP_TRY(op->validate(&owned->node, error));
  owned->inferring = true;
  DOP_TRY(op->infer(&owned->node, error));
  owned->inferring = false;
  const dop_operand_list list = dop_operands_of(op->schema, true);
  if (owned->inferred_count >= list.count - dop_is_variadic(list) ||
      dop_are_enough(list, owned->inferred_count)) {
    return DOP_OK;
  }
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

static dop_status check_workspace(const dop_node *node, dop_error *error) {
  if (node->workspace_bytes > (size_t)DOP_MAX_TENSOR_BYTES) {
    return DOP_FAIL(error, DOP_ERROR_MEMORY, "the workspace would be over 2^61 bytes");
  }
  if (node->workspace_bytes <= node->workspace_limit) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED,
                  "no route fits the workspace limit of %zu bytes; this call needs %zu",
                  node->workspace_limit, node->workspace_bytes);
}

dop_status dop_node_prepare(dop_owned_node *node, dop_error *error) {
  const dop_device device = node->node.device;
  const bool cuda = device.type == DOP_DEVICE_CUDA;
  DOP_TRY(dop_node_read_outputs(node, error));
  DOP_TRY(dop_device_check(device, error));
  if (!(node->node.schema->device_types >> device.type & 1)) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "there is no kernel for %s",
                    dop_device_text(device).chars);
  }
  node->kernel = dop_kernel_for(&node->op->op, device);
  if (!node->op->op.prepare) return DOP_OK;
  bool switched = false;
  if (cuda) DOP_TRY(dop_cuda_enter(device.id, &switched, error));
  const uint64_t mode = dop_float_mode_enter();
  const dop_status status = node->op->op.prepare(&node->node, error);
  dop_float_mode_leave(mode);
  if (cuda) dop_cuda_leave(switched);
  DOP_TRY(status);
  if (node->widening) dop_finish_widening(node);
  return check_workspace(&node->node, error);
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

static bool is_among(const dop_tensor *tensor, const dop_tensor *tensors, int32_t count) {
  return (uintptr_t)tensor - (uintptr_t)tensors < (size_t)count * sizeof *tensors;
}

dop_status dop_node_tad_pack(dop_node *node, const dop_tensor *tensor, const int64_t *axes,
                             int32_t axis_count, const dop_tad_pack **pack, dop_error *error) {
  dop_owned_node *owned = (dop_owned_node *)node;
  DOP_REQUIRE(pack, error);
  *pack = NULL;
  dop_held_pack *held = dop_node_allocate(node, sizeof *held, error);
  if (!held) return DOP_ERROR_MEMORY;
  int64_t written[DOP_SHAPE_INFO_MAX_WORDS];
  const int64_t *info = written;
  if (is_among(tensor, node->inputs, node->input_count) ||
      is_among(tensor, node->outputs, node->output_count)) {
    info = dop_shape_info_of(tensor);
  } else {
    DOP_TRY(dop_shape_info_write(tensor, DOP_ORDER_AUTO, written, DOP_SHAPE_INFO_MAX_WORDS, NULL,
                                 error));
  }
  DOP_TRY(dop_tad_acquire(owned->tad_packs, info, axes, axis_count, pack, error));
  *held = (dop_held_pack){owned->held_packs, *pack};
  owned->held_packs = held;
  return DOP_OK;
}
