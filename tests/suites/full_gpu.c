/* The default allocator on a GPU with no memory left. It would starve any test beside it. In a
 * process of its own, CUDA also has its kernels still to load, which takes memory too. */
#include "suites/suites.h"
#include "support/scene.h"

enum { MOST_BLOCKS = 200, SMALLEST_BLOCK = 1 << 20 };

static int take_all_memory(const rig *r, void **blocks) {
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
  return count;
}

START_TEST(a_full_gpu_refuses_calls_and_then_runs_them) {
  /* Each needs megabytes of scratch: to sort, to deal into buckets, and to find last writers. */
  static const struct {
    const char *op;
    const char *call;
  } calls[] = {{"push_rows",
                "f32[2,3]={5} i32[3000000] f32[3000000,3]={1} reduce=add "
                "-> @0={3000005,3000005,3000005,5,5,5}"},
               {"scatter_add", "f32[2]={5} i32[3000000] f32[3000000]={1} -> @0={3000005,5}"},
               {"scatter", "u8[9000000]={5} i32[3000000] u8[3000000]={5} -> @0={5}"}};
  scene *scenes[LENGTH(calls)];
  for (int i = 0; i < LENGTH(calls); i++) {
    scenes[i] = open_scene(device_of(_i), NULL, calls[i].op, calls[i].call);
  }
  const rig *r = &scenes[0]->rig;
  void *blocks[MOST_BLOCKS];
  int count = take_all_memory(r, blocks);
  for (int i = 0; i < LENGTH(calls); i++) {
    ASSERT_REFUSED(scenes[i], ONE_SHOT, DOP_ERROR_MEMORY, "out of memory");
  }
  while (count > 0) dop_device_free(r->engine, r->device, blocks[--count]);
  for (int i = 0; i < LENGTH(calls); i++) {
    ASSERT_RUNS(scenes[i], ONE_SHOT);
    close_scene(scenes[i]);
  }
}
END_TEST

void add_full_gpu_tests(void) {
  add_device_test(a_full_gpu_refuses_calls_and_then_runs_them, ON_CUDA);
}
