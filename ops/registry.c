#include "ops/registry.h"

#include "ops/libnd4j_names.h"
#include "ops/names.h"

static size_t bucket_of(const char *name) {
  size_t hash = 0;
  for (; *name; name++) hash = hash * 33 + (unsigned char)*name;
  return hash % DOP_REGISTRY_BUCKETS;
}

static const dop_registered_op *lookup(const dop_registry *registry, const char *name) {
  const dop_registered_op *op = atomic_load(&registry->buckets[bucket_of(name)]);
  while (op && (strcmp(op->schema.name, name) != 0 || op->withdrawn)) op = op->next_in_bucket;
  return op;
}

static const dop_registered_op *first_in_force(const dop_registered_op *op) {
  while (op && op->withdrawn) op = atomic_load(&op->next);
  return op;
}

static void destroy_op(dop_finalizer *finalizer) {
  dop_registered_op *op = (dop_registered_op *)finalizer;
  if (op->op.destroy_user_data) op->op.destroy_user_data(op->op.user_data);
  dop_arena_free(&op->arena);
}

static dop_status copy_op(dop_registered_op *made, const dop_op *given, dop_error *error) {
  dop_op *op = &made->op;
  DOP_TRY(dop_read_sized_struct(op, sizeof *op, given, "dop_op", error));
  DOP_REQUIRE(op->schema, error);
  DOP_TRY(dop_schema_copy(&made->schema, op->schema, &made->arena, error));
  op->schema = &made->schema;
  made->schema.device_types =
      (op->cpu_kernel ? 1U << DOP_DEVICE_CPU : 0) | (op->cuda_kernel ? 1U << DOP_DEVICE_CUDA : 0);
  if (!op->infer || !made->schema.device_types) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "%s: an op needs infer, and a kernel",
                    made->schema.name);
  }
  if (op->flags & ~(uint64_t)DOP_OP_TAKES_ANY_ADDRESS) {
    return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "%s: the op has flags that this version lacks",
                    made->schema.name);
  }
  for (int32_t i = 0; i < made->schema.input_count; i++) {
    if (made->schema.inputs[i].flags & DOP_OPERAND_INDICES) made->reports_indices = true;
  }
  return DOP_OK;
}

static dop_status publish(dop_registry *registry, dop_registered_op *op, dop_error *error) {
  /* Each link is stored whole, so there is nothing to mend after a fork. */
  dop_lock_acquire(&registry->writing);
  const bool taken = lookup(registry, op->schema.name);
  if (!taken) {
    _Atomic(dop_registered_op *) *link = &registry->buckets[bucket_of(op->schema.name)];
    op->next_in_bucket = atomic_load(link);
    atomic_store(link, op);
    for (link = &registry->first; atomic_load(link);) link = &atomic_load(link)->next;
    atomic_store(link, op);
  }
  dop_lock_release(&registry->writing);
  if (!taken) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_EXISTS, "an op named \"%s\" is registered already",
                  op->schema.name);
}

dop_status dop_registry_add(dop_registry *registry, dop_runtime *runtime, const dop_op *op,
                            dop_error *error) {
  dop_arena arena = {.runtime = runtime};
  dop_registered_op *made = dop_arena_allocate(&arena, 1, sizeof *made, error);
  if (!made) return DOP_ERROR_MEMORY;
  made->arena = arena;
  made->finalizer.run = destroy_op;
  made->registrar = pthread_self();
  dop_status status = copy_op(made, op, error);
  if (status == DOP_OK) status = publish(registry, made, error);
  if (status == DOP_OK) {
    dop_runtime_add_finalizer(runtime, &made->finalizer);
  } else {
    dop_arena_free(&made->arena);
  }
  return status;
}

dop_status dop_registry_find(const dop_registry *registry, const char *name,
                             const dop_registered_op **op, dop_error *error) {
  DOP_REQUIRE(name, error);
  *op = lookup(registry, name);
  if (*op) return DOP_OK;
  const char *ours = dop_in_place_of_libnd4j(name);
  if (ours) {
    return DOP_FAIL(error, DOP_ERROR_NOT_FOUND,
                    "no op \"%s\"; for libnd4j's op of that name, use %s", name, ours);
  }
  dop_nearest nearest = {.wanted = name};
  for (const dop_registered_op *each = atomic_load(&registry->first); each;
       each = first_in_force(atomic_load(&each->next))) {
    dop_nearest_consider(&nearest, each->schema.name);
  }
  return DOP_FAIL(error, DOP_ERROR_NOT_FOUND, "no op \"%.80s\"; the nearest is \"%s\"", name,
                  nearest.name ? nearest.name : "");
}

const dop_registered_op *dop_registry_at(const dop_registry *registry, int32_t position) {
  const dop_registered_op *op = position >= 0 ? atomic_load(&registry->first) : NULL;
  for (; op && position > 0; position--) op = first_in_force(atomic_load(&op->next));
  return op;
}

dop_registered_op *dop_registry_mark(const dop_registry *registry) {
  dop_registered_op *last = atomic_load(&registry->first);
  while (atomic_load(&last->next)) last = atomic_load(&last->next);
  return last;
}

void dop_registry_withdraw(dop_registered_op *mark) {
  for (dop_registered_op *op = atomic_load(&mark->next); op; op = atomic_load(&op->next)) {
    if (pthread_equal(op->registrar, pthread_self())) op->withdrawn = true;
  }
}
