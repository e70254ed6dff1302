#include "support/scene.h"

#include <stdlib.h>

static scene *open_on(rig r, const char *op, const char *text) {
  scene *s = allocate_zeroed(1, sizeof *s);
  s->rig = r;
  s->call = parse_call(op, text);
  s->stage = open_stage(&s->rig, &s->call);
  return s;
}

scene *open_scene(dop_device device, dop_engine *engine, const char *op, const char *text) {
  return open_on(open_rig(device, engine), op, text);
}

scene *open_guest_scene(const scene *host, const char *op, const char *text) {
  rig shared = host->rig;
  shared.arena = shared.workspace = (block){0};
  scene *s = open_on(shared, op, text);
  s->is_guest = true;
  return s;
}

void close_scene(scene *s) {
  close_stage(&s->stage);
  free_call(&s->call);
  if (s->is_guest) {
    rig_free(&s->rig, s->rig.arena.memory);
    rig_free(&s->rig, s->rig.workspace.memory);
  } else {
    close_rig(&s->rig);
  }
  free(s);
}

dop_cache_stats cache_stats(dop_engine *engine, dop_cache_kind cache) {
  dop_cache_stats stats = {.struct_size = sizeof stats};
  dop_error error;
  require(dop_engine_cache_stats(engine, cache, &stats, &error), &error);
  return stats;
}
