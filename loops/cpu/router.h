/* What asks route.h on behalf of a helper, and finds the scratch for its answer.
 *
 * A plan asks for the workspace of the route that the engine's threads would take. A run may have
 * other threads, so it chooses again: by plan among the routes that fit that workspace, and by name
 * among all, taking from the queue only what the chosen one needs. */
#ifndef DOP_LOOPS_CPU_ROUTER_H
#define DOP_LOOPS_CPU_ROUTER_H

#include "loops/cpu/route.h"

typedef struct dop_router {
  dop_cpu_work work;
  int64_t grains;
  dop_cpu_route planned;
  bool is_plain; /* every run is DIRECT, with no scratch */
} dop_router;

/* Sets the node's workspace. What `work` points to must outlive the router. */
void dop_router_prepare(dop_router *router, dop_cpu_work work, dop_node *node);

typedef struct dop_routed_run {
  dop_cpu_route route;
  char *scratch; /* the run's workspace, the queue's, or `stack` */
  _Alignas(DOP_CPU_LINE_BYTES) char stack[DOP_CPU_STACK_BYTES];
} dop_routed_run;

/* Notes the route on the queue. It fails only for want of memory. A write's dest is input 0. */
dop_status dop_route_run(const dop_router *router, const dop_launch *launch, dop_routed_run *run,
                         dop_error *error);

#endif
