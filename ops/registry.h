/* The ops of one engine. It only grows, so readers take no lock. */
#ifndef DOP_OPS_REGISTRY_H
#define DOP_OPS_REGISTRY_H

#include <pthread.h>
#include <stdatomic.h>

#include "ops/schema.h"
#include "runtime/fork.h"

/* It lives as long as the runtime. */
typedef struct dop_registered_op {
  dop_finalizer finalizer;
  dop_arena arena;
  dop_op op;
  dop_schema schema;
  bool reports_indices;
  pthread_t registrar;
  atomic_bool withdrawn;
  struct dop_registered_op *next_in_bucket;
  _Atomic(struct dop_registered_op *) next;
} dop_registered_op;

#define DOP_REGISTRY_BUCKETS 64

/* Starts zeroed. */
typedef struct dop_registry {
  dop_lock writing;
  _Atomic(dop_registered_op *) first;
  _Atomic(dop_registered_op *) buckets[DOP_REGISTRY_BUCKETS];
} dop_registry;

dop_status dop_registry_add(dop_registry *registry, dop_runtime *runtime, const dop_op *op,
                            dop_error *error);
dop_status dop_registry_find(const dop_registry *registry, const char *name,
                             const dop_registered_op **op, dop_error *error);
/* Hides the ops that this thread has added since the mark was taken, and frees their names. */
void dop_registry_withdraw(dop_registered_op *mark);
dop_registered_op *dop_registry_mark(const dop_registry *registry);
/* NULL past the last. */
const dop_registered_op *dop_registry_at(const dop_registry *registry, int32_t position);

#endif
