#include "loops/cuda/route.h"

const char *dop_cuda_route_name(dop_cuda_route_kind kind) {
#define NAME(name) #name,
  static const char *const names[] = {DOP_CUDA_ROUTES(NAME)};
  return names[kind];
}

static bool staging_pays(const dop_cuda_request *request) {
  const dop_indexing *indexing = request->indexing;
  const bool reading = request->access == DOP_CUDA_READ;
  const int64_t lane_bytes = indexing->slots.count * dop_width(indexing->dtype);
  const int64_t sparsity = reading ? DOP_CUDA_STAGED_READ_SPARSITY : DOP_CUDA_STAGED_FILL_SPARSITY;
  return indexing->walk.count >= lane_bytes / sparsity &&
         indexing->lanes.count * indexing->row.count >= DOP_CUDA_STAGED_MIN_LANES &&
         lane_bytes >= DOP_CUDA_STAGED_LANE_MIN_BYTES &&
         (!reading || lane_bytes <= DOP_CUDA_STAGED_LANE_MAX_BYTES);
}

static bool atomics_pay(const dop_indexing *indexing) {
  return dop_entry_count(indexing) * indexing->row.count <= DOP_CUDA_ATOMIC_ELEMENTS ||
         (dop_row_bytes(indexing) < DOP_CUDA_ATOMIC_ROW_BYTES &&
          indexing->walk.count / indexing->slots.count < DOP_CUDA_ATOMIC_CROWD);
}

/* Finding the last writer first moves each row once, however many duplicates it has. */
static bool plain_stores_pay(const dop_indexing *indexing) {
  return dop_row_bytes(indexing) < DOP_CUDA_ATOMIC_ROW_BYTES ||
         indexing->walk.count / 2 < indexing->slots.count;
}

static bool lane_buckets_pay(const dop_indexing *indexing) {
  /* A row whose elements are farther apart than the slots is as good as more lanes. */
  const int64_t slot_step = dop_abs(dop_inner_stride(&indexing->slots, DOP_TABLE));
  const bool row_is_lanes =
      slot_step > 0 && dop_abs(dop_inner_stride(&indexing->row, DOP_TABLE)) > slot_step;
  const bool row_suits = indexing->row.count == 1 ||
                         (row_is_lanes && dop_entry_count(indexing) >= DOP_CUDA_BUCKET_ROW_ENTRIES);
  return row_suits && dop_is_dense(indexing) &&
         (indexing->lanes.count * indexing->row.count >= DOP_CUDA_BUCKET_MIN_LANES ||
          indexing->walk.count <= DOP_CUDA_BUCKET_SHORT_WALK);
}

static bool has_long_lanes(const dop_indexing *indexing) {
  return indexing->walk.count >= DOP_CUDA_UNORDERED_BUCKET_WALK &&
         dop_entry_count(indexing) * indexing->row.count >= DOP_CUDA_UNORDERED_BUCKET_ELEMENTS;
}

static bool owners_of_chunks_pay(const dop_cuda_request *request) {
  const dop_indexing *indexing = request->indexing;
  if (!dop_is_dense(indexing) || dop_row_bytes(indexing) > DOP_CUDA_CHUNK_ROW_BYTES) return false;
  if (request->access == DOP_CUDA_ASSIGN) return indexing->lanes.count == 1;
  /* An owner pays for each of its keys in every tile. */
  return dop_entry_count(indexing) <= DOP_CUDA_CHUNKED_ENTRIES ||
         dop_key_count(indexing) <= DOP_CUDA_OWNED_FOLDED_KEYS << DOP_CUDA_MOST_OWNER_BITS;
}

typedef struct preference {
  dop_cuda_route_kind kind;
  bool pays;
} preference;

static void add_route(dop_cuda_routes *routes, dop_cuda_route_kind kind,
                      const dop_cuda_request *request, const dop_gpu_limits *limits) {
  for (int32_t i = 0; i < routes->count; i++) {
    if (routes->route[i].kind == kind) return;
  }
  routes->count += dop_cuda_size_route(kind, request, limits, &routes->route[routes->count]);
}

dop_cuda_routes dop_cuda_choose_routes(const dop_cuda_request *request,
                                       const dop_gpu_limits *limits) {
  const dop_indexing *indexing = request->indexing;
  const int64_t entries = dop_entry_count(indexing);
  const bool reading = request->access == DOP_CUDA_READ;
  if (entries == 0 || indexing->row.count == 0 || (!reading && indexing->slots.count == 0)) {
    return (dop_cuda_routes){.count = 1, .route = {{.kind = DOP_ROUTE_check}}};
  }
  const bool filling = request->access == DOP_CUDA_FILL;
  const bool checks_first = !request->relaxed && dop_index_can_be_bad(&indexing->rule);
  const bool in_lanes = lane_buckets_pay(indexing);
  const bool is_small_extreme =
      dop_is_float_extreme(&request->reduction) && entries <= DOP_CUDA_OWNER_ENTRIES;
  /* The first that pays and can take the request is the fastest. */
  const preference order[] = {
      {DOP_ROUTE_few, !request->relaxed},
      {DOP_ROUTE_owners, filling && checks_first},
      {DOP_ROUTE_staged, staging_pays(request)},
      {DOP_ROUTE_direct, reading || filling},
      {DOP_ROUTE_buckets_of_lanes, in_lanes && has_long_lanes(indexing)},
      {DOP_ROUTE_direct, plain_stores_pay(indexing)},
      {DOP_ROUTE_unordered, !reading && atomics_pay(indexing) && !is_small_extreme},
      {DOP_ROUTE_buckets_of_lanes, in_lanes && indexing->row.count > 1},
      {DOP_ROUTE_owners, request->access != DOP_CUDA_REDUCE ||
                             entries * dop_row_bytes(indexing) <= DOP_CUDA_OWNER_FOLD_BYTES},
      {DOP_ROUTE_buckets_of_lanes, in_lanes},
      {DOP_ROUTE_owners_of_chunks, owners_of_chunks_pay(request)},
      {DOP_ROUTE_last_writer, true},
      {DOP_ROUTE_sorted_in_chunks, entries <= DOP_CUDA_CHUNKED_ENTRIES},
      {DOP_ROUTE_buckets_of_keys, dop_is_dense(indexing)},
      {DOP_ROUTE_sorted, true}};
  dop_cuda_routes routes = {0};
  add_route(&routes, (dop_cuda_route_kind)limits->first_route, request, limits);
  for (int32_t i = 0; i < DOP_COUNT_OF(order); i++) {
    if (order[i].pays) add_route(&routes, order[i].kind, request, limits);
  }
  for (int32_t i = 0; i < DOP_COUNT_OF(order); i++) {
    add_route(&routes, order[i].kind, request, limits);
  }
  return routes;
}
