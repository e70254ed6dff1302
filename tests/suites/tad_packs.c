/* TAD packs and their cache. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/scene.h"
#include "support/tracker.h"

static const dop_tad_pack *acquire(dop_engine *engine, array layout, dop_order order,
                                   extents axes) {
  const dop_tensor tensor = tensor_of(&layout);
  const dop_tad_pack *pack;
  dop_error error;
  ASSERT_OK(dop_tad_pack_acquire(engine, &tensor, order, axes.at, axes.rank, &pack, &error));
  return pack;
}

static const dop_tad_pack *acquire_rows(dop_engine *engine, int64_t rows) {
  return acquire(engine, dense_array(DOP_F32, EXTENTS(rows, 3)), DOP_ORDER_C, EXTENTS(1));
}

/* Both ways of asking for offsets give those of `starts`, an array of bytes. */
static void assert_offsets(rig *r, const dop_tad_pack *pack, const array *starts) {
  const int64_t *table;
  dop_error error;
  ck_assert_int_eq(pack->count, element_count(starts));
  ASSERT_OK(dop_tad_pack_offsets(pack, r->device, &table, &error));
  int64_t *copied = allocate_zeroed(pack->count, sizeof *copied);
  rig_copy(r, copied, table, (size_t)pack->count * sizeof *copied);
  rig_wait(r);
  int64_t wrong = 0;
  for (int64_t i = 0; i < pack->count; i++) {
    const int64_t offset = (int64_t)byte_of(starts, i) - (int64_t)byte_of(starts, 0);
    wrong += copied[i] != offset || dop_tad_pack_offset(pack, i) != offset;
  }
  free(copied);
  ck_assert_int_eq(wrong, 0);
}

START_TEST(known_arrays_have_known_packs) {
  const struct {
    const char *layout;
    dop_order order;
    extents axes;
    extents shape_info;
    extents offsets;
  } known[] = {
      {"f32[3,4,5]", DOP_ORDER_C, EXTENTS(0, 1), EXTENTS(2, 3, 4, 20, 5, 8192, 5, 99),
       EXTENTS(0, 1, 2, 3, 4)},
      {"f32[3,4,5]", DOP_ORDER_C, EXTENTS(-1, 0), EXTENTS(2, 3, 5, 20, 1, 8192, 0, 99),
       EXTENTS(0, 5, 10, 15)},
      {"f32[2,3,4]/[1,2,6]", DOP_ORDER_AUTO, EXTENTS(1), EXTENTS(1, 3, 2, 8192, 2, 102),
       EXTENTS(0, 6, 12, 18, 1, 7, 13, 19)},
      {"f32[2,1,4]", DOP_ORDER_C, EXTENTS(1, 2), EXTENTS(2, 1, 4, 4, 1, 8192, 1, 99),
       EXTENTS(0, 4)},
      {"f32[2,3]", DOP_ORDER_C, EXTENTS(0, 1), EXTENTS(2, 2, 3, 3, 1, 8192, 1, 99), EXTENTS(0)},
      {"f32[2,2]/[1,2]", DOP_ORDER_C, {0}, EXTENTS(0, 0, 1, 8192, 1, 99), EXTENTS(0, 2, 1, 3)},
      {"f32[0,3]/[0,0]", DOP_ORDER_C, EXTENTS(1), EXTENTS(1, 3, 0, 8192, 0, 99), {0}},
  };
  rig r = open_rig(CPU, NULL);
  for (int i = 0; i < LENGTH(known); i++) {
    const dop_tad_pack *pack =
        acquire(r.engine, parse_array(known[i].layout), known[i].order, known[i].axes);
    ck_assert_uint_eq(pack->shape_info_words, known[i].shape_info.rank);
    ck_assert_mem_eq(pack->shape_info, known[i].shape_info.at,
                     pack->shape_info_words * sizeof(int64_t));
    ck_assert_int_eq(pack->count, known[i].offsets.rank);
    for (int tad = 0; tad < pack->count; tad++)
      ck_assert_int_eq(dop_tad_pack_offset(pack, tad), known[i].offsets.at[tad]);
    dop_tad_pack_release(pack);
  }
  close_rig(&r);
}
END_TEST

START_TEST(random_packs_split_their_array) {
  rig r = open_rig(device_of(_i), NULL);
  draw d = {.state = settings.seed, .disorder = ANY_STRIDES};
  for (int64_t number = 0; number < case_count(200); number++) {
    const extents shape = draw_shape(&d, draw_rank(&d, 0, DOP_MAX_RANK), draw_extent(&d, 1, 5000));
    const array whole = draw_layout(&d, DOP_U8, shape, READ_ONLY);
    array parts[] = {{.dtype = DOP_U8}, {.dtype = DOP_U8}};
    extents axes = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
      array *part = &parts[one_in(&d, 2)];
      if (part == parts) axes.at[axes.rank++] = axis;
      part->strides[part->shape.rank] = whole.strides[axis];
      append_extents(&part->shape, &shape, axis, axis + 1);
    }
    const dop_tad_pack *pack = acquire(r.engine, whole, DOP_ORDER_AUTO, axes);
    bool same = pack->rank == axes.rank && pack->remaining_rank == parts[1].shape.rank;
    for (int k = 0; same && k < pack->rank; k++)
      same = pack->shape[k] == parts[0].shape.at[k] && pack->strides[k] == parts[0].strides[k];
    for (int k = 0; same && k < pack->remaining_rank; k++) {
      same = pack->remaining_shape[k] == parts[1].shape.at[k] &&
             pack->remaining_strides[k] == parts[1].strides[k];
    }
    ck_assert_msg(same, "case %d differs", (int)number);
    assert_offsets(&r, pack, &parts[1]);
    dop_tad_pack_release(pack);
  }
  close_rig(&r);
}
END_TEST

START_TEST(bad_axes_are_refused) {
  const extents bad[] = {EXTENTS(3),     EXTENTS(-4),        EXTENTS(1, 1),
                         EXTENTS(2, -1), EXTENTS(INT64_MIN), EXTENTS(0, 1, 2, 0)};
  const array layout = parse_array("f32[3,4,5]");
  const dop_tensor tensor = tensor_of(&layout);
  rig r = open_rig(CPU, NULL);
  for (int i = 0; i < LENGTH(bad); i++) {
    const dop_tad_pack *pack = &(dop_tad_pack){0};
    dop_error error;
    ASSERT_STATUS(
        dop_tad_pack_acquire(r.engine, &tensor, DOP_ORDER_C, bad[i].at, bad[i].rank, &pack, &error),
        DOP_ERROR_VALUE);
    ck_assert_ptr_null(pack);
  }
  close_rig(&r);
}
END_TEST

START_TEST(the_cache_counts_hits_and_holds_no_table_unasked) {
  rig r = open_rig(CPU, NULL);
  const array layout = parse_array("f32[16777216,4,5]");
  const dop_tad_pack *packs[] = {acquire(r.engine, layout, DOP_ORDER_C, EXTENTS(1, 2)), NULL, NULL};
  packs[1] = acquire(r.engine, layout, DOP_ORDER_C, EXTENTS(-1, 1));
  packs[2] = acquire(r.engine, parse_array("f64[16777216,4,5]"), DOP_ORDER_C, EXTENTS(1, 2));
  ck_assert(packs[0] == packs[1] && packs[0] != packs[2]);
  const dop_cache_stats stats = cache_stats(r.engine, DOP_CACHE_TAD_PACKS);
  ck_assert(stats.hits == 1 && stats.misses == 2 && stats.entries == 2 && stats.evictions == 0);
  ck_assert(stats.bytes > 0 && stats.bytes < 16384 && stats.limit_bytes == 16 << 20);
  ck_assert_uint_eq(cache_stats(r.porter, DOP_CACHE_TAD_PACKS).misses, 0);
  for (int i = 0; i < LENGTH(packs); i++) dop_tad_pack_release(packs[i]);
  close_rig(&r);
}
END_TEST

START_TEST(ops_plan_from_cached_packs) {
  scene *s = open_scene(CPU, NULL, "pull_rows", "f32[3,2] i64[1] -> f32[1,2]");
  ASSERT_RUNS(s, BY_PLAN);
  const dop_cache_stats first = cache_stats(s->rig.engine, DOP_CACHE_TAD_PACKS);
  scene *longer = open_guest_scene(s, "pull_rows", "f32[3,2] i64[2] -> f32[2,2]");
  ASSERT_RUNS(longer, BY_PLAN);
  ck_assert_uint_gt(first.misses, 0);
  ck_assert_uint_gt(cache_stats(s->rig.engine, DOP_CACHE_TAD_PACKS).hits, first.hits);
  close_scene(longer);
  close_scene(s);
}
END_TEST

START_TEST(eviction_keeps_the_bound_and_spares_packs_in_use) {
  enum { LIMIT = 16384, HELD_ROWS = 100 };
  rig r = open_rig(device_of(_i), NULL);
  tracker memory = {.supplier = r.porter};
  dop_engine *engine = tracked_engine(&memory, (dop_engine_options){.tad_cache_bytes = LIMIT});
  const dop_tad_pack *held = acquire_rows(engine, HELD_ROWS);
  const int64_t *tables[2];
  dop_error error;
  ASSERT_OK(dop_tad_pack_offsets(held, r.device, &tables[0], &error));
  const int64_t host_bytes = memory.host_bytes;
  /* The tables count too, and the last are each larger than the whole cache. */
  for (int64_t rows = HELD_ROWS + 1; rows < 3000; rows += 10) {
    const dop_tad_pack *pack = acquire_rows(engine, rows);
    ASSERT_OK(dop_tad_pack_offsets(pack, r.device, &tables[1], &error));
    dop_tad_pack_release(pack);
    ck_assert_uint_le(cache_stats(engine, DOP_CACHE_TAD_PACKS).bytes, LIMIT);
    ck_assert_int_le(memory.host_bytes, host_bytes + 2 * LIMIT);
  }
  ck_assert_uint_gt(cache_stats(engine, DOP_CACHE_TAD_PACKS).evictions, 200);
  dop_engine_destroy(engine);
  ASSERT_OK(dop_tad_pack_offsets(held, r.device, &tables[1], &error));
  ck_assert_ptr_eq(tables[0], tables[1]);
  const array starts = parse_array("u8[100]/[3]");
  assert_offsets(&r, held, &starts);
  dop_tad_pack_release(held);
  ck_assert_int_eq(memory.live_blocks, 0);
  close_rig(&r);
}
END_TEST

void add_tad_packs_tests(void) {
  add_test(known_arrays_have_known_packs);
  add_device_test(random_packs_split_their_array, ON_BOTH);
  add_test(bad_axes_are_refused);
  add_test(the_cache_counts_hits_and_holds_no_table_unasked);
  add_test(ops_plan_from_cached_packs);
  add_device_test(eviction_keeps_the_bound_and_spares_packs_in_use, ON_BOTH);
}
