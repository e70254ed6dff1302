/* A GPU's choice of route, by itself, for every generation of GPU and with none at hand. */
#include <inttypes.h>

#include "loops/cuda/route.h"
#include "suites/suites.h"
#include "support/harness.h"

/* Multiprocessors and a block's most shared memory. */
static const dop_gpu_limits t4 = {40, 64 << 10, false, 0};
static const dop_gpu_limits h100 = {132, 227 << 10, true, 0};
static const struct {
  const char *name;
  int32_t multiprocessors;
  int32_t shared_kb;
} gpus[] = {{"sm_75", 40, 64},   {"sm_75, small", 14, 64}, {"sm_80", 108, 163},
            {"sm_86", 82, 99},   {"sm_87", 4, 163},        {"sm_89", 128, 99},
            {"sm_90", 132, 227}, {"sm_100", 148, 227},     {"sm_120", 170, 99}};

/* [lanes, steps, row] into [lanes, slots, row], all contiguous, with an index of i64. */
typedef struct call_shape {
  dop_cuda_access access;
  dop_dtype dtype;
  dop_reduce reduce;
  int64_t lanes;
  int64_t steps;
  int64_t slots;
  int64_t row;
  bool relaxed;
} call_shape;

static dop_indexing indexing_of(call_shape shape) {
  const int64_t width = dop_width(shape.dtype);
  const int64_t row_bytes = shape.row * width;
  const int64_t value_bytes = shape.access == DOP_CUDA_FILL ? 0 : row_bytes;
  dop_indexing indexing;
  indexing.dtype = shape.dtype;
  indexing.rule = (dop_index_rule){.width = 8, .depth = 1, .extent = {shape.slots}};
  dop_dims_init(&indexing.lanes);
  dop_dims_init(&indexing.walk);
  dop_dims_init(&indexing.row);
  dop_dims_init(&indexing.slots);
  dop_dims_add(&indexing.lanes, (dop_dim){shape.lanes,
                                          {shape.slots * row_bytes, shape.steps * 8,
                                           shape.steps * value_bytes, shape.steps}});
  dop_dims_add(&indexing.walk, (dop_dim){shape.steps, {0, 8, value_bytes, 1}});
  dop_dims_add(&indexing.row, (dop_dim){shape.row, {width, 0, value_bytes / shape.row}});
  dop_dims_add(&indexing.slots, (dop_dim){shape.slots, {row_bytes}});
  return indexing;
}

static dop_cuda_routes routes_with_terms(call_shape shape, dop_dtype term_type,
                                         const dop_gpu_limits *limits) {
  const dop_indexing indexing = indexing_of(shape);
  dop_cuda_request request = {&indexing, shape.access, shape.relaxed, {0}};
  if (shape.access == DOP_CUDA_REDUCE) {
    request.reduction = dop_reduction_of(shape.dtype, shape.reduce, true);
  }
  request.reduction.term_type = term_type;
  return dop_cuda_choose_routes(&request, limits);
}

static dop_cuda_routes routes_for(call_shape shape, const dop_gpu_limits *limits) {
  return routes_with_terms(shape, 0, limits);
}

#define SUM(dtype, ...) \
  { DOP_CUDA_REDUCE, dtype, DOP_REDUCE_ADD, __VA_ARGS__ }
#define MOVE(access, ...) \
  { access, DOP_F32, DOP_REDUCE_NONE, __VA_ARGS__ }

START_TEST(each_call_takes_its_route) {
  static const struct {
    call_shape shape;
    const dop_gpu_limits *gpu;
    const char *route;
  } cases[] = {{MOVE(DOP_CUDA_READ, 1, 0, 10, 8, false), &h100, "check"},
               {MOVE(DOP_CUDA_READ, 1, 8000, 50000, 768, false), &h100, "direct"},
               {MOVE(DOP_CUDA_READ, 500, 20000, 20000, 1, false), &h100, "staged"},
               {MOVE(DOP_CUDA_READ, 500, 20000, 20000, 1, false), &t4, "direct"},
               {MOVE(DOP_CUDA_FILL, 300, 1, 1000, 1, false), &h100, "few"},
               {MOVE(DOP_CUDA_FILL, 3000, 1, 1000, 1, false), &h100, "owners"},
               {MOVE(DOP_CUDA_FILL, 300, 1, 1000, 1, true), &h100, "direct"},
               {MOVE(DOP_CUDA_FILL, 4000, 2000, 32000, 1, false), &h100, "staged"},
               {MOVE(DOP_CUDA_ASSIGN, 1, 60, 60000, 1000, false), &t4, "few"},
               {MOVE(DOP_CUDA_ASSIGN, 1, 600, 60000, 1000, false), &t4, "owners"},
               {MOVE(DOP_CUDA_ASSIGN, 1, 90000, 900000, 1000, false), &h100, "last_writer"},
               {MOVE(DOP_CUDA_ASSIGN, 1, 90000, 900000, 1000, true), &h100, "direct"},
               {MOVE(DOP_CUDA_ASSIGN, 9000, 4000, 4000, 1, false), &h100, "buckets_of_lanes"},
               {MOVE(DOP_CUDA_ASSIGN, 1, 90000, 90000, 1, false), &h100, "owners_of_chunks"},
               {MOVE(DOP_CUDA_ASSIGN, 9, 90000, 90000, 1, false), &h100, "last_writer"},
               {SUM(DOP_F32, 1, 16384, 3000, 64, false), &h100, "owners"},
               {SUM(DOP_F32, 1, 16384, 3000, 64, false), &t4, "sorted_in_chunks"},
               {SUM(DOP_F32, 1, 16385, 3000, 64, false), &h100, "sorted_in_chunks"},
               {SUM(DOP_F32, 1, 16385, 3000, 4, false), &h100, "owners_of_chunks"},
               {SUM(DOP_F32, 1, 16384, 3000, 1024, false), &h100, "owners"},
               {SUM(DOP_F32, 1, 16384, 3000, 1025, false), &h100, "sorted_in_chunks"},
               {SUM(DOP_F32, 1, 16385, 3000, 64, true), &h100, "unordered"},
               {SUM(DOP_I32, 1, 16385, 3000, 64, false), &h100, "unordered"},
               {SUM(DOP_F32, 1, 30000000, 3145728, 1, false), &h100, "owners_of_chunks"},
               {SUM(DOP_F32, 1, 30000000, 3145729, 1, false), &h100, "buckets_of_keys"},
               {SUM(DOP_F32, 1, 30000000, 900000, 64, false), &h100, "sorted"},
               {SUM(DOP_F32, 1, 100, 3000000000, 1, false), &h100, "sorted"},
               {SUM(DOP_F32, 4096, 2, 8, 1, false), &t4, "owners"},
               {SUM(DOP_F32, 40960, 2, 8, 1, false), &t4, "buckets_of_lanes"}};
  for (int i = 0; i < LENGTH(cases); i++) {
    const dop_cuda_routes routes = routes_for(cases[i].shape, cases[i].gpu);
    const char *taken = dop_cuda_route_name(routes.route[0].kind);
    ck_assert_msg(strcmp(taken, cases[i].route) == 0, "case %d takes %s", i, taken);
  }
}
END_TEST

START_TEST(too_many_entries_to_order_have_no_route) {
  ck_assert_int_eq(routes_for((call_shape)SUM(DOP_F32, 1, 1LL << 32, 9, 1, false), &h100).count, 0);
  ck_assert_int_eq(routes_for((call_shape)SUM(DOP_I32, 1, 1LL << 32, 9, 1, false), &h100).count, 1);
}
END_TEST

static int64_t chunk_owner_bytes(const call_shape *shape, const dop_cuda_route *taken,
                                 int64_t total_bytes) {
  const dop_chunk_sizes *chunks = &taken->chunks;
  if (chunks->keys == 0) return 16LL * chunks->owned_in_shared + 8LL * (chunks->count + 1);
  const int64_t tile = 8LL * chunks->owner_threads;
  const int64_t stream = 8 * smaller(chunks->count, 4LL * chunks->owner_threads) + tile / 8;
  if (shape->access == DOP_CUDA_ASSIGN) return stream + 8LL * chunks->keys;
  const int64_t ranking = stream + chunks->keys * (8LL + 2 * chunks->owner_threads / 32);
  if (taken->kind == DOP_ROUTE_sorted_in_chunks) return ranking;
  const int64_t row_bytes = chunks->carries ? 0 : shape->row * dop_width(shape->dtype);
  return ranking + chunks->keys * shape->row * total_bytes + tile * (4 + row_bytes);
}

/* What the kernels lay out in shared memory, worked out apart from the routes. */
static int64_t bytes_needed(const call_shape *shape, const dop_cuda_route *taken) {
  const int64_t width = dop_width(shape->dtype);
  const bool reducing = shape->access == DOP_CUDA_REDUCE;
  const bool mean = reducing && shape->reduce == DOP_REDUCE_MEAN;
  const int64_t total_bytes = mean || width == 8 ? 8 : 4;
  switch (taken->kind) {
    case DOP_ROUTE_staged:
      return shape->access == DOP_CUDA_READ ? shape->slots * width + 15 : shape->slots / 8;
    case DOP_ROUTE_buckets_of_lanes:
    case DOP_ROUTE_buckets_of_keys: {
      const bool has_tile = reducing && taken->buckets.method != DOP_BUCKET_TURNS;
      return taken->buckets.keys * (total_bytes + (mean ? 8 : 4)) +
             (has_tile ? taken->threads * (total_bytes + 4) * DOP_BUCKET_BATCH : 0);
    }
    case DOP_ROUTE_owners: {
      const dop_owner_sizes *owners = &taken->owners;
      const int64_t cells = 1LL << owners->cell_bits;
      const int64_t entries = owners->group_entries;
      if (!reducing) return 10 * cells + 6 * entries;
      const int64_t warps = (entries - 1) / owners->warp_entries + 1;
      const int64_t staged = smaller(2LL * owners->tile_rows, entries) * owners->strip_bytes;
      return 18 * cells + 2 * entries + larger(6 * entries + 2 * cells * warps, staged);
    }
    case DOP_ROUTE_last_writer:
      return taken->claims.place == DOP_CLAIM_IN_SHARED ? 4 * shape->slots / taken->claims.parts
                                                        : 0;
    case DOP_ROUTE_owners_of_chunks:
    case DOP_ROUTE_sorted_in_chunks:
      return larger(8LL * taken->chunks.entries +
                        (2LL << taken->split.owner_bits) * (taken->chunks.entries / 256),
                    chunk_owner_bytes(shape, taken, total_bytes));
    default: return 0;
  }
}

static bool covers_the_call(const call_shape *shape, const dop_cuda_route *taken) {
  const int64_t keys = shape->lanes * shape->slots;
  const int64_t entries = shape->lanes * shape->steps;
  const bool splits_all_keys = keys <= 1LL << (taken->split.owner_bits + taken->split.low_bits);
  switch (taken->kind) {
    case DOP_ROUTE_buckets_of_lanes:
      return taken->buckets.keys < DOP_BUCKET_NO_KEY &&
             taken->buckets.count * taken->buckets.keys >= keys;
    case DOP_ROUTE_buckets_of_keys:
      return splits_all_keys && taken->buckets.keys < DOP_BUCKET_NO_KEY;
    case DOP_ROUTE_few: return entries <= DOP_CUDA_FEW_RUNS;
    case DOP_ROUTE_owners: {
      const dop_owner_sizes *owners = &taken->owners;
      return (int64_t)owners->strips * owners->strip_bytes >=
                 shape->row * dop_width(shape->dtype) &&
             (int64_t)owners->warp_entries * (taken->threads / 32) >= owners->group_entries &&
             owners->group_entries % shape->steps == 0 &&
             (int64_t)owners->groups * owners->group_entries >= entries &&
             taken->threads * dop_alignment(shape->dtype) >= owners->strip_bytes;
    }
    case DOP_ROUTE_owners_of_chunks:
    case DOP_ROUTE_sorted_in_chunks: {
      const dop_chunk_sizes *chunks = &taken->chunks;
      const int64_t owners = 1LL << taken->split.owner_bits;
      const int64_t most_chunks = taken->kind == DOP_ROUTE_owners_of_chunks
                                      ? INT32_MAX
                                      : chunks->owner_threads * (chunks->keys ? 4 : 1);
      /* A thread of a chunk has 8 entries, and a pair of owners. */
      return splits_all_keys && (chunks->keys == 0 || chunks->keys * owners >= keys) &&
             chunks->count <= most_chunks && chunks->entries <= 8 * 1024 &&
             owners <= chunks->entries / 4 && (int64_t)chunks->count * chunks->entries >= entries;
    }
    default: return true;
  }
}

static call_shape draw_call_shape(draw *d) {
  static const dop_reduce reductions[] = {DOP_REDUCE_ADD, DOP_REDUCE_MAX, DOP_REDUCE_MEAN};
  call_shape shape = {.access = (dop_cuda_access)smaller(draw_below(d, 6), DOP_CUDA_REDUCE),
                      .reduce = DRAW_FROM(d, reductions),
                      .lanes = one_in(d, 2) ? 1 : draw_extent(d, 1, 1 << 14),
                      .row = one_in(d, 2) ? 1 : draw_extent(d, 1, 1 << 15),
                      .relaxed = one_in(d, 4)};
  const int numbers = shape.reduce == DOP_REDUCE_MEAN ? FLOAT_DTYPES : NUMBER_DTYPES;
  shape.dtype = draw_dtype(d, shape.access == DOP_CUDA_REDUCE ? numbers : ALL_DTYPES);
  shape.steps = draw_extent(d, 1, (1 << 30) / shape.lanes);
  shape.slots = draw_extent(d, 1, 1 << (one_in(d, 2) ? 17 : 28));
  return shape;
}

START_TEST(every_route_fits_every_gpu) {
  draw d = {.state = settings.seed};
  bool reached[LENGTH(gpus)][DOP_CUDA_ROUTE_COUNT] = {{false}};
  for (int number = 0; number < 20000; number++) {
    const call_shape shape = draw_call_shape(&d);
    for (int g = 0; g < LENGTH(gpus); g++) {
      const dop_gpu_limits limits = {gpus[g].multiprocessors, gpus[g].shared_kb << 10, true, 0};
      const dop_cuda_routes routes = routes_for(shape, &limits);
      if (routes.count == 0) ck_abort_msg("shape %d has no route on %s", number, gpus[g].name);
      for (const dop_cuda_route *taken = routes.route; taken < routes.route + routes.count;
           taken++) {
        reached[g][taken->kind] = true;
        /* A kernel's static variables take up to 1 KB. */
        if (taken->shared_bytes + 1024 <= limits.shared_bytes && taken->threads <= 1024 &&
            taken->shared_bytes >= bytes_needed(&shape, taken) && covers_the_call(&shape, taken)) {
          continue;
        }
        ck_abort_msg("%s on %s, with %d bytes, for [%" PRId64 ", %" PRId64 ", %" PRId64
                     "] of %s into %" PRId64 " slots",
                     dop_cuda_route_name(taken->kind), gpus[g].name, taken->shared_bytes,
                     shape.lanes, shape.steps, shape.row, dop_dtype_name(shape.dtype), shape.slots);
      }
    }
  }
  for (int g = 0; g < LENGTH(gpus); g++) {
    for (int kind = DOP_ROUTE_direct; kind < DOP_CUDA_ROUTE_COUNT; kind++)
      ck_assert(reached[g][kind]);
  }
}
END_TEST

START_TEST(a_grouping_in_chunks_fits_every_gpu) {
  draw d = {.state = settings.seed};
  for (int g = 0; g < LENGTH(gpus); g++) {
    const dop_gpu_limits limits = {gpus[g].multiprocessors, gpus[g].shared_kb << 10, true, 0};
    int taken = 0;
    for (int number = 0; number < 2000; number++) {
      const call_shape shape =
          SUM(DOP_I64, 1, draw_extent(&d, 1, 1 << 23), draw_extent(&d, 1, 1 << 23), 1, false);
      const dop_indexing indexing = indexing_of(shape);
      dop_cuda_route route;
      if (!dop_cuda_size_grouping(&indexing, &limits, &route)) continue;
      taken++;
      ck_assert(route.shared_bytes + 1024 <= limits.shared_bytes &&
                route.shared_bytes >= bytes_needed(&shape, &route) &&
                covers_the_call(&shape, &route) && route.chunks.keys >= 1 << route.split.low_bits);
    }
    ck_assert_int_gt(taken, 1000);
  }
}
END_TEST

START_TEST(a_sum_of_narrower_terms_is_sorted) {
  draw d = {.state = settings.seed};
  for (int number = 0; number < 2000; number++) {
    call_shape shape = draw_call_shape(&d);
    shape.access = DOP_CUDA_REDUCE;
    shape.dtype = DOP_F32;
    shape.reduce = DOP_REDUCE_ADD;
    const dop_cuda_routes routes = routes_with_terms(shape, DOP_BF16, number % 2 ? &t4 : &h100);
    ck_assert_int_gt(routes.count, 0);
    for (int i = 0; i < routes.count; i++) {
      const dop_cuda_route_kind kind = routes.route[i].kind;
      ck_assert(kind == DOP_ROUTE_sorted || kind == DOP_ROUTE_sorted_in_chunks);
    }
  }
}
END_TEST

void add_cuda_routes_tests(void) {
  add_test(each_call_takes_its_route);
  add_test(too_many_entries_to_order_have_no_route);
  add_test(every_route_fits_every_gpu);
  add_test(a_grouping_in_chunks_fits_every_gpu);
  add_test(a_sum_of_narrower_terms_is_sorted);
}
