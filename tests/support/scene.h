/* One small call, staged on a rig of its own: the start of most tests of the API. */
#ifndef TESTS_SUPPORT_SCENE_H
#define TESTS_SUPPORT_SCENE_H

#include "support/harness.h"

typedef struct scene {
  rig rig;
  call call;
  stage stage;
  bool is_guest;
} scene;

/* `engine` is as for open_rig, and `text` as for parse_call. */
scene *open_scene(dop_device device, dop_engine *engine, const char *op, const char *text);
/* Another call on the host's engine and queue, in memory of its own. Close it before the host. */
scene *open_guest_scene(const scene *host, const char *op, const char *text);
void close_scene(scene *s);

#define ASSERT_RUNS(s, way) ASSERT_STAGE(&(s)->stage, launch_and_judge(&(s)->stage, way))
#define ASSERT_REFUSED(s, way, status, word) \
  ASSERT_STAGE(&(s)->stage, is_refused(&(s)->stage, way, status, word))

dop_cache_stats cache_stats(dop_engine *engine, dop_cache_kind cache);

#endif
