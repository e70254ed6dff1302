/* Loading a library of ops. */
#include <declops/op.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "suites/suites.h"
#include "support/scene.h"
#include "support/tracker.h"

static const char *path_from_program(const char *name) {
  static char path[4096];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path - strlen(name) - 1);
  ck_assert_int_gt(length, 0);
  path[length] = '\0';
  memcpy(strrchr(path, '/') + 1, name, strlen(name) + 1);
  return path;
}

static const char *plugin_path(void) { return path_from_program("libdeclops_test_plugin.so"); }

START_TEST(a_loaded_op_runs_and_reports_like_a_built_in) {
  dop_engine *engine;
  dop_error error;
  ASSERT_OK(dop_engine_create(NULL, &engine, &error));
  ASSERT_OK(dop_engine_load_ops(engine, plugin_path(), &error));
  ck_assert_str_eq(dop_engine_op_at(engine, record_count)->name, "row_heads");
  scene *good =
      open_scene(device_of(_i), engine, "row_heads",
                 "f32[3,2]/[1,3]={1,2,3,4,5,6} i64[9000]={2,0,1} scale=2 -> f32[9000]={10,2,6}");
  scene *bad =
      open_guest_scene(good, "row_heads", "f32[3,2] i64[9000]={0,1,2,1,0,7,-1,3} -> f32[9000]");
  scene *misshapen = open_guest_scene(good, "row_heads", "f32[3] i64[2] -> f32[2]");
  scene *mistyped = open_guest_scene(good, "row_heads", "f32[3,2] i32[2] -> f32[2]");
  note_bad_index(&bad->call, 1, 5, 7, 0, 3);
  reload(&bad->stage, &bad->call);
  for (calling way = ONE_SHOT; way <= BY_PLAN; way++) {
    ASSERT_RUNS(bad, way);
    reload(&good->stage, &good->call);
    ASSERT_RUNS(good, way);
    ASSERT_REFUSED(misshapen, way, DOP_ERROR_SHAPE, "wants a matrix");
    ASSERT_REFUSED(mistyped, way, DOP_ERROR_TYPE, "index");
  }
  ck_assert_uint_ge(good->stage.workspace_bytes, 9000 * sizeof(int64_t));
  close_scene(mistyped);
  close_scene(misshapen);
  close_scene(bad);
  close_scene(good);
  dop_engine_destroy(engine);
}
END_TEST

START_TEST(loading_says_what_went_wrong) {
  rig r = open_rig(CPU, NULL);
  dop_error error;
  ASSERT_STATUS(dop_engine_load_ops(r.engine, "./no_such_ops.so", &error), DOP_ERROR_NOT_FOUND);
  ASSERT_MENTIONS("no_such_ops.so");
  ASSERT_STATUS(dop_engine_load_ops(r.engine, "libm.so.6", &error), DOP_ERROR_NOT_FOUND);
  ASSERT_MENTIONS("dop_register_ops");
  ASSERT_OK(dop_engine_load_ops(r.engine, plugin_path(), &error));
  ASSERT_STATUS(dop_engine_load_ops(r.engine, plugin_path(), &error), DOP_ERROR_EXISTS);
  ASSERT_MENTIONS("row_heads");
  ck_assert_ptr_null(dop_engine_op_at(r.porter, record_count));
  close_rig(&r);
}
END_TEST

START_TEST(a_load_that_fails_half_way_can_be_tried_again) {
  tracker memory = {0};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){0});
  for (int64_t granted = 0;; granted++) {
    refuse_after(&memory, granted);
    const dop_status status = dop_engine_load_ops(engine, plugin_path(), NULL);
    if (!stop_refusing(&memory)) break;
    ck_assert_int_eq(status, DOP_ERROR_MEMORY);
    ck_assert_ptr_null(dop_engine_op_at(engine, record_count));
  }
  ck_assert_str_eq(dop_engine_op_at(engine, record_count + 1)->name, "row_heads_again");
  ck_assert_ptr_null(dop_engine_op_at(engine, record_count + 2));
  dop_engine_destroy(engine);
  ck_assert_int_eq(memory.live_blocks, 0);
}
END_TEST

/* This program has the static library. Ops that were linked to the shared one would call this. */
START_TEST(another_copy_of_the_library_refuses_our_engine) {
  void *shared = dlopen(path_from_program("../libdeclops.so"), RTLD_NOW | RTLD_LOCAL);
  if (!shared) {
    skip_test("the shared library was not built");
    return;
  }
  void *symbol = dlsym(shared, "dop_engine_register_op");
  dop_status (*register_op)(dop_engine *, const dop_op *, dop_error *);
  memcpy(&register_op, &symbol, sizeof symbol);
  rig r = open_rig(CPU, NULL);
  dop_error error;
  ASSERT_STATUS(register_op(r.engine, &(dop_op){.struct_size = sizeof(dop_op)}, &error),
                DOP_ERROR_UNSUPPORTED);
  ASSERT_MENTIONS("another copy of declops");
  close_rig(&r);
}
END_TEST

void add_loaded_ops_tests(void) {
  add_test(another_copy_of_the_library_refuses_our_engine);
  add_device_test(a_loaded_op_runs_and_reports_like_a_built_in, ON_BOTH);
  add_test(loading_says_what_went_wrong);
  add_test(a_load_that_fails_half_way_can_be_tried_again);
}
