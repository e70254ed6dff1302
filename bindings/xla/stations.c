#include "stations.h"

#include <declops/op.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Never destroyed: that would wait for a GPU, which XLA may be capturing. */
static station *idle;

static station *take_idle(dop_device device, const void *stream) {
  pthread_mutex_lock(&lock);
  station **link = &idle;
  while (*link && ((*link)->stream != stream || (*link)->device.type != device.type ||
                   (*link)->device.id != device.id)) {
    link = &(*link)->next;
  }
  station *found = *link;
  if (found) *link = found->next;
  pthread_mutex_unlock(&lock);
  return found;
}

static station *make_station(dop_engine *engine, dop_device device, void *stream,
                             dop_error *error) {
  station *made = malloc(sizeof *made);
  if (made == NULL) {
    dop_error_set(error, DOP_ERROR_MEMORY, "out of memory");
    return NULL;
  }
  *made = (station){.device = device, .stream = stream};
  if (dop_queue_create(engine, device, stream, &made->queue, error) == DOP_OK) return made;
  free(made);
  return NULL;
}

station *station_borrow(dop_engine *engine, const dop_schema *schema, dop_device device,
                        void *stream, dop_error *error) {
  station *self = take_idle(device, stream);
  if (self == NULL) self = make_station(engine, device, stream, error);
  if (self == NULL || schema == NULL || (self->context && self->schema == schema)) return self;
  dop_context_destroy(self->context);
  self->schema = schema;
  if (dop_context_create(engine, schema->name, &self->context, error) == DOP_OK) return self;
  station_return(self);
  return NULL;
}

void station_return(station *self) {
  if (self->context) dop_context_reset(self->context);
  pthread_mutex_lock(&lock);
  self->next = idle;
  idle = self;
  pthread_mutex_unlock(&lock);
}
