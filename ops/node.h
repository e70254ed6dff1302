/* From a signature to a validated node: the checks that every op shares, then the op's own. */
#ifndef DOP_OPS_NODE_H
#define DOP_OPS_NODE_H

#include "ops/engine.h"
#include "runtime/node_memory.h"

typedef dop_status dop_kernel(const dop_launch *launch, dop_error *error);

static inline dop_kernel *dop_kernel_for(const dop_op *op, dop_device device) {
  return device.type == DOP_DEVICE_CUDA ? op->cuda_kernel : op->cpu_kernel;
}

typedef struct dop_owned_node {
  dop_node node;
  dop_arena arena; /* holds this struct too */
  dop_cpu_habits habits;
  dop_kernel *kernel;            /* once it is prepared */
  struct dop_widening *widening; /* NULL unless an index is widened */
  const dop_registered_op *op;
  dop_key signature;    /* a copy */
  size_t words_read;    /* of the signature */
  dop_cache *tad_packs; /* the engine's */
  struct dop_held_pack *held_packs;
  dop_tensor *inferred; /* C-contiguous */
  int32_t inferred_count;
  int32_t inferred_capacity;
  bool inferring;
} dop_owned_node;

_Static_assert(offsetof(dop_owned_node, arena) == offsetof(dop_node_memory, arena) &&
                   offsetof(dop_owned_node, habits) == offsetof(dop_node_memory, habits),
               "the layers below find them there");

static inline const int64_t *dop_unread_words(const dop_owned_node *node) {
  return node->signature.words + node->words_read;
}

static inline int64_t dop_read_word(dop_owned_node *node) {
  return node->signature.words[node->words_read++];
}

/* Whether its operands may lie at any address, with strides in bytes. */
static inline bool dop_takes_any_address(const dop_owned_node *node) {
  return node->node.device.type == DOP_DEVICE_CPU && node->op->op.flags & DOP_OP_TAKES_ANY_ADDRESS;
}

/* Who needs aligned operands, if not. */
static inline const char *dop_needs_alignment(const dop_node *node) {
  return node->device.type == DOP_DEVICE_CPU ? "this op" : "a GPU";
}

/* Reads the attributes and inputs, validates them and infers the outputs. Errors do not yet name
 * the op, and `error` is not NULL. */
dop_status dop_node_infer(dop_engine *engine, const dop_registered_op *op, dop_key signature,
                          dop_owned_node **node, dop_error *error);
/* Reads the outputs, or takes the inferred ones if there are none, and lets the op prepare. */
dop_status dop_node_prepare(dop_owned_node *node, dop_error *error);
/* What it keeps alive, its TAD packs and declared state included. */
size_t dop_node_bytes(const dop_owned_node *node);
void dop_node_destroy(dop_owned_node *node);

#endif
