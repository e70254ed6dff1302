/* XLA calls a handler from any thread, while a queue or a context serves one at a time. So each
 * call borrows a station. There are as many as calls have run at once, on each of XLA's streams. */
#ifndef DECLOPS_XLA_STATIONS_H
#define DECLOPS_XLA_STATIONS_H

#include <declops/declops.h>

typedef struct station {
  struct station *next;
  dop_device device;
  void *stream;
  dop_queue *queue;
  const dop_schema *schema; /* of the context, if there is one */
  dop_context *context;
} station;

/* Its context is of that op, if one is given, with nothing set. NULL, with `error` filled, on
 * failure. */
station *station_borrow(dop_engine *engine, const dop_schema *schema, dop_device device,
                        void *stream, dop_error *error);
void station_return(station *self);

#endif
