/* The engine. Its handle and its contexts hold it; other handles hold only its runtime. */
#ifndef DOP_OPS_ENGINE_H
#define DOP_OPS_ENGINE_H

#include "ops/registry.h"
#include "ops/trace.h"
#include "runtime/cache.h"

struct dop_engine {
  atomic_size_t references;
  dop_runtime *runtime;
  dop_cache *tad_packs;
  dop_cache *plans;
  dop_tracer *tracer;
  dop_registry registry;
};

static inline void dop_engine_retain(dop_engine *engine) {
  atomic_fetch_add_explicit(&engine->references, 1, memory_order_relaxed);
}

#endif
