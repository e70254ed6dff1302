/* The default allocator on a GPU with no memory left. It would starve any test beside it. */
#include "suites/suites.h"
#include "support/scene.h"

enum { MOST_BLOCKS = 200, SMALLEST_BLOCK = 1 << 20 };

START_TEST(a_full_gpu_refuses_a_call_and_then_runs_it) {
  scene *s = open_scene(device_of(_i), NULL, "push_rows",
                        "f32[2,3]={5} i32[3000000] f32[3000000,3]={1} reduce=add "
                        "-> @0={3000005,3000005,3000005,5,5,5}");
  const rig *r = &s->rig;
  void *blocks[MOST_BLOCKS];
  int count = 0;
  for (size_t bytes = (size_t)1 << 40; bytes >= SMALLEST_BLOCK;) {
    dop_error error;
    ck_assert_int_lt(count, MOST_BLOCKS);
    if (dop_device_allocate(r->engine, r->device, bytes, &blocks[count], &error) == DOP_OK) {
      count++;
    } else {
      ck_assert_int_eq(error.status, DOP_ERROR_MEMORY);
      ck_assert_ptr_null(blocks[count]);
      bytes /= 2;
    }
  }
  ASSERT_REFUSED(s, ONE_SHOT, DOP_ERROR_MEMORY, "out of memory");
  while (count > 0) dop_device_free(r->engine, r->device, blocks[--count]);
  ASSERT_RUNS(s, ONE_SHOT);
  close_scene(s);
}
END_TEST

void add_full_gpu_tests(void) {
  add_device_test(a_full_gpu_refuses_a_call_and_then_runs_it, ON_CUDA);
}
