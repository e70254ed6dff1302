/* Reporting each run to an engine's hook. */
#ifndef DOP_OPS_TRACE_H
#define DOP_OPS_TRACE_H

#include "runtime/fork.h"
#include "runtime/runtime.h"

/* It lives as long as the runtime, since plans outlive their engine. */
typedef struct dop_tracer {
  dop_finalizer finalizer;
  dop_runtime *runtime;
  dop_lock lock; /* keeps the next two a pair */
  _Atomic(dop_trace_hook *) hook;
  void *user_data;
} dop_tracer;

/* It starts as DECLOPS_TRACE says. */
dop_status dop_tracer_create(dop_runtime *runtime, dop_tracer **tracer, dop_error *error);
void dop_tracer_set(dop_tracer *tracer, dop_trace_hook *hook, void *user_data);
void dop_tracer_report(dop_tracer *tracer, const dop_node *node, const char *route,
                       size_t workspace_bytes, dop_status status);

static inline bool dop_tracer_is_on(dop_tracer *tracer) {
  return atomic_load_explicit(&tracer->hook, memory_order_relaxed);
}

#endif
