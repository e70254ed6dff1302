/* An allocator that counts what an engine takes, and can refuse one request, or all past a cap. */
#ifndef TESTS_SUPPORT_TRACKER_H
#define TESTS_SUPPORT_TRACKER_H

#include <declops/declops.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct tracker {
  _Atomic int64_t requests;
  _Atomic int64_t device_requests; /* of those, for a GPU's memory */
  _Atomic int64_t live_blocks;     /* on any device */
  _Atomic int64_t host_bytes;      /* in use */
  _Atomic int64_t large_requests;  /* of a megabyte or more */
  int64_t refused_request;         /* counted from 1; 0 refuses none */
  int64_t most_host_bytes;         /* in use at once; 0 for no cap */
  dop_engine *supplier;            /* of device memory, if any is wanted */
} tracker;

/* `options` are the engine's others. */
dop_engine_options tracked_options(tracker *t, dop_engine_options options);
dop_engine *tracked_engine(tracker *t, dop_engine_options options);

/* Refuses the request that comes after `granted` more. */
static inline void refuse_after(tracker *t, int64_t granted) {
  t->refused_request = t->requests + granted + 1;
}
/* Whether that request came. None is refused afterwards. */
bool stop_refusing(tracker *t);

#endif
