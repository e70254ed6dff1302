#include "ops/engine.h"

#include <dlfcn.h>

#include "built_in_list.h" /* DOP_BUILT_INS, which the build lists from ops/declarable */
#include "runtime/device.h"
#include "runtime/parallel.h"
#include "runtime/queue.h"
#include "shape/shape_info.h"
#include "shape/tad.h"

#define DEFAULT_CACHE_BYTES ((size_t)16 << 20)
#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

#define DECLARE_BUILT_IN(name) extern const dop_op dop_op_##name;
DOP_BUILT_INS(DECLARE_BUILT_IN)

const char *dop_version(void) {
  return VERSION_TEXT(DOP_VERSION_MAJOR, DOP_VERSION_MINOR, DOP_VERSION_PATCH);
}

static dop_status make_cache(dop_runtime *runtime, size_t bytes, dop_cache **cache,
                             dop_error *error) {
  return dop_cache_create(runtime, bytes ? bytes : DEFAULT_CACHE_BYTES, cache, error);
}

static dop_status fill_engine(dop_engine *engine, const dop_engine_options *options,
                              dop_error *error) {
#define ADDRESS_OF(name) &dop_op_##name,
  static const dop_op *const built_ins[] = {DOP_BUILT_INS(ADDRESS_OF)};
  DOP_TRY(make_cache(engine->runtime, options->tad_cache_bytes, &engine->tad_packs, error));
  DOP_TRY(make_cache(engine->runtime, options->plan_cache_bytes, &engine->plans, error));
  DOP_TRY(dop_tracer_create(engine->runtime, &engine->tracer, error));
  for (int32_t i = 0; i < DOP_COUNT_OF(built_ins); i++) {
    DOP_TRY(dop_engine_register_op(engine, built_ins[i], error));
  }
  return DOP_OK;
}

dop_status dop_engine_create(const dop_engine_options *options, dop_engine **engine,
                             dop_error *error) {
  DOP_REQUIRE(engine, error);
  *engine = NULL;
  dop_engine_options ours = {0};
  if (options)
    DOP_TRY(dop_read_sized_struct(&ours, sizeof ours, options, "dop_engine_options", error));
  dop_runtime *runtime = NULL;
  DOP_TRY(dop_runtime_create(&ours, &runtime, error));
  dop_engine *made = dop_allocate(runtime, sizeof *made, error);
  if (!made) {
    dop_runtime_release(runtime);
    return DOP_ERROR_MEMORY;
  }
  *made = (dop_engine){.references = 1, .runtime = runtime};
  const dop_status status = fill_engine(made, &ours, error);
  if (status == DOP_OK) {
    *engine = made;
  } else {
    dop_engine_destroy(made);
  }
  return status;
}

void dop_engine_clear_caches(dop_engine *engine) {
  if (engine && engine->plans) dop_cache_clear(engine->plans);
  if (engine && engine->tad_packs) dop_cache_clear(engine->tad_packs);
}

void dop_engine_destroy(dop_engine *engine) {
  if (!engine || atomic_fetch_sub_explicit(&engine->references, 1, memory_order_acq_rel) != 1) {
    return;
  }
  dop_runtime *runtime = engine->runtime;
  dop_engine_clear_caches(engine);
  dop_free(runtime, engine);
  dop_runtime_release(runtime);
}

void dop_engine_set_threads(dop_engine *engine, int32_t threads) {
  if (!engine) return;
  const int32_t before = dop_runtime_threads(engine->runtime);
  dop_runtime_set_threads(engine->runtime, threads);
  /* The plans that were cached still run, but their workspaces were sized for the old count. */
  if (dop_runtime_threads(engine->runtime) != before) dop_cache_clear(engine->plans);
}

int32_t dop_engine_threads(const dop_engine *engine) {
  return engine ? dop_threads_in_force(engine->runtime) : 0;
}

void dop_engine_set_trace_hook(dop_engine *engine, dop_trace_hook *hook, void *user_data) {
  if (engine) dop_tracer_set(engine->tracer, hook, user_data);
}

dop_status dop_engine_cache_stats(dop_engine *engine, dop_cache_kind cache, dop_cache_stats *stats,
                                  dop_error *error) {
  DOP_REQUIRE(engine, error);
  DOP_REQUIRE(stats, error);
  if (cache != DOP_CACHE_TAD_PACKS && cache != DOP_CACHE_PLANS) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "there is no cache of kind %d", (int)cache);
  }
  dop_cache_stats ours;
  DOP_TRY(dop_read_sized_struct(&ours, sizeof ours, stats, "dop_cache_stats", error));
  ours = dop_cache_read_stats(cache == DOP_CACHE_PLANS ? engine->plans : engine->tad_packs);
  ours.struct_size = stats->struct_size;
  memcpy(stats, &ours, ours.struct_size < sizeof ours ? ours.struct_size : sizeof ours);
  return DOP_OK;
}

dop_status dop_engine_register_op(dop_engine *engine, const dop_op *op, dop_error *error) {
  DOP_REQUIRE(engine, error);
  DOP_REQUIRE(op, error);
  DOP_TRY(dop_runtime_check_copy(engine->runtime, error));
  return dop_registry_add(&engine->registry, engine->runtime, op, error);
}

const dop_schema *dop_engine_op_at(const dop_engine *engine, int32_t position) {
  const dop_registered_op *op = engine ? dop_registry_at(&engine->registry, position) : NULL;
  return op ? &op->schema : NULL;
}

dop_status dop_engine_find_op(const dop_engine *engine, const char *name, const dop_schema **schema,
                              dop_error *error) {
  DOP_REQUIRE(schema, error);
  *schema = NULL;
  DOP_REQUIRE(engine, error);
  const dop_registered_op *op = NULL;
  DOP_TRY(dop_registry_find(&engine->registry, name, &op, error));
  *schema = &op->schema;
  return DOP_OK;
}

dop_status dop_engine_load_ops(dop_engine *engine, const char *path, dop_error *error) {
  DOP_REQUIRE(engine, error);
  DOP_REQUIRE(path, error);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  /* NOLINTNEXTLINE(concurrency-mt-unsafe): its message is per thread wherever we run */
  if (!library) return DOP_FAIL(error, DOP_ERROR_NOT_FOUND, "cannot load ops: %s", dlerror());
  void *symbol = dlsym(library, "dop_register_ops");
  if (!symbol) {
    dlclose(library);
    return DOP_FAIL(error, DOP_ERROR_NOT_FOUND, "%s does not export dop_register_ops", path);
  }
  dop_status (*register_ops)(dop_engine *, dop_error *) = NULL;
  memcpy(&register_ops, &symbol, sizeof symbol);
  dop_error cause = {0};
  dop_registered_op *mark = dop_registry_mark(&engine->registry);
  const dop_status status = register_ops(engine, &cause);
  if (status == DOP_OK) return DOP_OK;
  dop_registry_withdraw(mark);
  return dop_error_from_op(error, "dop_register_ops", status, &cause);
}

dop_status dop_device_allocate(dop_engine *engine, dop_device device, size_t bytes, void **memory,
                               dop_error *error) {
  DOP_REQUIRE(memory, error);
  *memory = NULL;
  DOP_REQUIRE(engine, error);
  device = dop_device_normalised(device);
  DOP_TRY(dop_device_check(device, error));
  return dop_allocate_on(engine->runtime, device, bytes, memory, error);
}

void dop_device_free(dop_engine *engine, dop_device device, void *memory) {
  if (engine) dop_free_on(engine->runtime, dop_device_normalised(device), memory);
}

dop_status dop_queue_create(dop_engine *engine, dop_device device, void *stream, dop_queue **queue,
                            dop_error *error) {
  DOP_REQUIRE(queue, error);
  *queue = NULL;
  DOP_REQUIRE(engine, error);
  return dop_queue_new(engine->runtime, device, stream, queue, error);
}

dop_status dop_tad_pack_acquire(dop_engine *engine, const dop_tensor *tensor, dop_order order,
                                const int64_t *axes, int32_t axis_count, const dop_tad_pack **pack,
                                dop_error *error) {
  DOP_REQUIRE(pack, error);
  *pack = NULL;
  DOP_REQUIRE(engine, error);
  int64_t shape_info[DOP_SHAPE_INFO_MAX_WORDS];
  DOP_TRY(dop_shape_info_write(tensor, order, shape_info, DOP_SHAPE_INFO_MAX_WORDS, NULL, error));
  /* A TAD's strides may not tell its order, even where the tensor's do. */
  if (order != DOP_ORDER_AUTO) shape_info[dop_shape_info_words(shape_info) - 1] = order;
  return dop_tad_acquire(engine->tad_packs, shape_info, axes, axis_count, pack, error);
}
