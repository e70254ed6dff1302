/* Which routes can take a request on a GPU, and how each divides it among blocks. */
#include "loops/cuda/route.h"

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return dop_max(least, dop_min(value, most));
}

static int64_t round_up(int64_t value, int64_t step) { return dop_ceil_div(value, step) * step; }

/* A complex element may be aligned only to its parts, and then moves in halves. */
static bool moves_whole(dop_dtype dtype) { return dop_alignment(dtype) == dop_width(dtype); }

/* Whether both the entries and the keys of a lane are numbered together. */
static bool is_lane_by_lane(const dop_indexing *indexing) {
  const dop_dims *lanes = &indexing->lanes;
  return dop_lanes_outside(lanes, &indexing->walk, DOP_INDEX) == lanes->rank &&
         dop_lanes_outside(lanes, &indexing->slots, DOP_TABLE) == lanes->rank;
}

/* Keys whose rows share a sector of memory keep one owner. */
static dop_key_split split_keys(const dop_indexing *indexing, int owner_bits) {
  enum { SECTOR_BITS = 5 };
  const int key_bits = dop_bits_for((uint64_t)dop_key_count(indexing));
  const int low_bits = (int)dop_max(key_bits - owner_bits, 0);
  const int row_bits = dop_bits_for((uint64_t)dop_row_bytes(indexing));
  return (dop_key_split){key_bits - low_bits, low_bits,
                         (int32_t)clamp(SECTOR_BITS - row_bits, 0, dop_min(low_bits, 3))};
}

static bool can_use_atomics(const dop_cuda_request *request) {
  const dop_reduction *reduction = &request->reduction;
  if (request->access != DOP_CUDA_REDUCE || (reduction->ordered && !request->relaxed)) return false;
  /* The hardware emulates narrower atomics with a retry loop, which is slower than sorting. */
  if (dop_width(reduction->type) < 4 || reduction->mean) return false;
  return reduction->fold == DOP_FOLD_ADD || reduction->fold == DOP_FOLD_MAX;
}

static bool has_few_runs(const dop_indexing *indexing, bool assigning) {
  dop_dims runs;
  const int64_t run_bytes = dop_list_runs(indexing, assigning, &runs);
  return runs.count <= DOP_CUDA_FEW_RUNS && run_bytes <= DOP_CUDA_FEW_BYTES / runs.count &&
         (!assigning || indexing->walk.count <= DOP_CUDA_FEW_STEPS) && indexing->rule.depth == 1 &&
         dop_fits_narrow(&runs) && dop_fits_narrow(&indexing->slots);
}

static bool size_staged(const dop_cuda_request *request, dop_cuda_route *route) {
  const dop_indexing *indexing = request->indexing;
  const bool reading = request->access == DOP_CUDA_READ;
  const int64_t width = dop_width(indexing->dtype);
  const int64_t slots = indexing->slots.count;
  dop_dims dims;
  dop_list_lanes(indexing, &dims);
  const bool walk_is_contiguous = reading
                                      ? dop_inner_stride(&dims, DOP_VALUES) == width
                                      : dop_inner_stride(&dims, DOP_INDEX) == indexing->rule.width;
  if (!moves_whole(indexing->dtype) || indexing->rule.depth != 1 || !dop_fits_narrow(&dims) ||
      indexing->slots.rank != 1 || dop_inner_stride(&indexing->slots, DOP_TABLE) != width ||
      !walk_is_contiguous || slots * width < DOP_CUDA_STAGED_LANE_MIN_BYTES ||
      slots > DOP_CUDA_STAGED_MAX_SLOTS) {
    return false;
  }
  /* A lane and its place in a vector; or a bit for each slot, and for a line before them. */
  route->shared_bytes = (int32_t)(reading ? slots * width + 16 : dop_ceil_div(slots + 64, 32) * 4);
  /* Long lanes leave room for few blocks, which then need more threads. */
  const int64_t lane_bytes = reading ? slots * width : 0;
  route->threads = lane_bytes > 48 << 10 ? 1024 : lane_bytes > 24 << 10 ? 512 : 256;
  return true;
}

static int64_t total_bytes_of(const dop_cuda_request *request) {
  const bool mean = request->access == DOP_CUDA_REDUCE && request->reduction.mean;
  return dop_width(request->indexing->dtype) == 8 || mean ? 8 : 4;
}

static int64_t bucket_bytes(const dop_cuda_request *request, int64_t keys, int64_t threads) {
  const bool reducing = request->access == DOP_CUDA_REDUCE;
  const bool mean = reducing && request->reduction.mean;
  const int64_t total_bytes = total_bytes_of(request);
  const int64_t lined_up = reducing && threads > 32 ? threads * DOP_BUCKET_BATCH : 0;
  /* A term and two keys for each entry of a tile; a total, a claim and a count for each key. */
  return lined_up * (total_bytes + 4) + keys * (total_bytes + 4 + (mean ? 4 : 0));
}

static bool size_bucket_blocks(const dop_cuda_request *request, const dop_gpu_limits *limits,
                               dop_cuda_route *route) {
  dop_bucket_sizes *buckets = &route->buckets;
  const int64_t room = dop_cuda_shared_room(limits);
  const int64_t keys = buckets->keys;
  const int64_t blocks = buckets->count * request->indexing->row.count;
  int64_t threads = 256;
  /* A larger tile needs more keys to spread over, and is of use only where blocks are few. */
  const int64_t resident = clamp(room / bucket_bytes(request, keys, threads), 1,
                                 dop_ceil_div(blocks, limits->multiprocessors));
  while (2 * threads * resident <= DOP_BUCKET_MOST_THREADS &&
         2 * threads * DOP_BUCKET_BATCH <= keys &&
         bucket_bytes(request, keys, 2 * threads) <= room) {
    threads *= 2;
  }
  const int64_t resident_warps =
      dop_min(room / bucket_bytes(request, keys, 32), blocks / limits->multiprocessors);
  /* A bucket of keys may have any number of entries, so it always gets a block. */
  const bool few_duplicates = route->kind == DOP_ROUTE_buckets_of_lanes &&
                              request->indexing->slots.count >= DOP_CUDA_BUCKET_WARP_SLOTS;
  if (request->access == DOP_CUDA_ASSIGN) {
    buckets->method = DOP_BUCKET_LAST_WINS;
  } else if (few_duplicates && resident_warps >= DOP_CUDA_BUCKET_WARPS) {
    buckets->method = DOP_BUCKET_TURNS;
    threads = 32;
  } else {
    const bool crowded = keys * DOP_CUDA_BUCKET_CROWD <= threads * DOP_BUCKET_BATCH;
    buckets->method = crowded ? DOP_BUCKET_SCAN : DOP_BUCKET_ROUNDS;
  }
  route->threads = (int32_t)threads;
  route->shared_bytes = (int32_t)bucket_bytes(request, keys, threads);
  return blocks <= INT32_MAX;
}

static bool size_buckets_of_lanes(const dop_cuda_request *request, const dop_gpu_limits *limits,
                                  dop_cuda_route *route) {
  const dop_indexing *indexing = request->indexing;
  const int64_t slots = indexing->slots.count;
  const int64_t steps = indexing->walk.count;
  if (!is_lane_by_lane(indexing) || !dop_fits_narrow(&indexing->row) ||
      !moves_whole(indexing->dtype) || slots >= DOP_BUCKET_NO_KEY) {
    return false;
  }
  const int64_t most_keys =
      dop_min(slots < DOP_CUDA_BUCKET_WARP_SLOTS ? DOP_CUDA_BUCKET_SHORT_LANE_KEYS
                                                 : DOP_CUDA_BUCKET_LANE_KEYS,
              (dop_cuda_shared_room(limits) - bucket_bytes(request, 0, 256)) /
                  bucket_bytes(request, 1, 32));
  const int64_t lanes = clamp(dop_min(DOP_CUDA_BUCKET_LANE_ENTRIES / steps, most_keys / slots), 1,
                              indexing->lanes.count);
  route->buckets = (dop_bucket_sizes){.count = dop_ceil_div(indexing->lanes.count, lanes),
                                      .keys = lanes * slots,
                                      .entries = lanes * steps};
  return size_bucket_blocks(request, limits, route);
}

static bool size_buckets_of_keys(const dop_cuda_request *request, const dop_gpu_limits *limits,
                                 dop_cuda_route *route) {
  enum { BITS_OF_A_SORT_PASS = 8, USUAL_LOW_BITS = 11, MOST_LOW_BITS = 15 };
  const dop_indexing *indexing = request->indexing;
  const int64_t keys = dop_key_count(indexing);
  if (indexing->row.count != 1 || keys > INT32_MAX) return false;
  /* One pass of the sort, if the buckets that it leaves fit. */
  route->split = split_keys(indexing, BITS_OF_A_SORT_PASS);
  if (route->split.low_bits > MOST_LOW_BITS ||
      (route->split.low_bits > USUAL_LOW_BITS &&
       bucket_bytes(request, (int64_t)1 << route->split.low_bits, DOP_BUCKET_MOST_THREADS) >
           dop_cuda_shared_room(limits))) {
    route->split = split_keys(indexing, dop_bits_for((uint64_t)keys) - USUAL_LOW_BITS);
  }
  route->split.owner_bits += route->split.owner_bits == 0; /* the sort needs a bit to go by */
  route->buckets = (dop_bucket_sizes){.count = (int64_t)1 << route->split.owner_bits,
                                      .keys = (int64_t)1 << route->split.low_bits};
  return size_bucket_blocks(request, limits, route);
}

static void size_claims(const dop_indexing *indexing, const dop_gpu_limits *limits,
                        dop_cuda_route *route) {
  const int64_t entries = dop_entry_count(indexing);
  const int64_t keys = dop_key_count(indexing);
  const int64_t lanes = indexing->lanes.count;
  const int64_t slots = indexing->slots.count;
  if (keys > DOP_CUDA_CLAIM_TABLE_SPARSITY * entries) {
    route->claims = (dop_claim_sizes){DOP_CLAIM_HASHED, 3 * entries, 1};
    return;
  }
  const int64_t ranges = dop_max(dop_ceil_div(slots, dop_cuda_shared_room(limits) / 4),
                                 dop_min(limits->multiprocessors / lanes, DOP_CUDA_CLAIM_RANGES));
  if (is_lane_by_lane(indexing) && dop_max(keys, entries) <= INT32_MAX &&
      ranges <= DOP_CUDA_CLAIM_RANGES && 2 * lanes * ranges >= limits->multiprocessors &&
      indexing->walk.count >= DOP_CUDA_CLAIM_RANGE_WALK) {
    route->claims = (dop_claim_sizes){DOP_CLAIM_IN_SHARED, keys, ranges};
    route->threads = 1024;
    route->shared_bytes = (int32_t)dop_ceil_div(slots, ranges) * 4;
    return;
  }
  /* Atomics are much faster on a table that stays in the L2 cache, so a table of a few times that
   * size, with many claims on each cell, is claimed a part at a time. */
  const int64_t passes = dop_ceil_div(keys * 4, DOP_CUDA_CLAIM_PASS_BYTES);
  route->claims = (dop_claim_sizes){
      DOP_CLAIM_IN_TABLE, keys, passes > DOP_CUDA_CLAIM_MOST_PASSES || entries < keys ? 1 : passes};
}

static int floor_log2(int64_t positive) { return dop_bits_for((uint64_t)positive + 1) - 1; }

/* Owners find keys, entries and columns with 32-bit arithmetic, and have no products. */
static bool can_be_owned(const dop_cuda_request *request) {
  const dop_indexing *indexing = request->indexing;
  const dop_fold fold = request->reduction.fold;
  if (request->access == DOP_CUDA_REDUCE && (fold == DOP_FOLD_MUL || fold == DOP_FOLD_DIV)) {
    return false;
  }
  const int inner_rank = (int)dop_max(indexing->walk.rank, indexing->slots.rank);
  return dop_key_count(indexing) <= INT32_MAX && dop_row_bytes(indexing) <= INT32_MAX / 2 &&
         indexing->lanes.rank + inner_rank <= DOP_CUDA_NARROW_RANK &&
         dop_fits_narrow(&indexing->lanes) && dop_fits_narrow(&indexing->walk) &&
         dop_fits_narrow(&indexing->slots) && dop_fits_narrow(&indexing->row);
}

/* Takes `bytes` of shared memory from `*end` on, and returns where they are. */
static int32_t lay_out(int64_t *end, int64_t bytes) {
  const int64_t at = *end;
  *end += round_up(bytes, 16);
  return (int32_t)dop_min(at, INT32_MAX);
}

/* Whether the index is its lanes end to end, so that a plain sweep checks it. */
static bool is_flat(const dop_indexing *indexing) {
  const dop_dims *walk = &indexing->walk;
  return indexing->rule.depth == 1 && indexing->lanes.rank == 1 && walk->rank == 1 &&
         dop_inner_stride(walk, DOP_INDEX) != 0 &&
         dop_inner_stride(&indexing->lanes, DOP_INDEX) ==
             walk->count * dop_inner_stride(walk, DOP_INDEX);
}

static void share_rows(const dop_indexing *indexing, const dop_gpu_limits *limits,
                       dop_cuda_route *route) {
  dop_owner_sizes *owners = &route->owners;
  const int64_t all_entries = dop_entry_count(indexing);
  const int64_t row_bytes = dop_row_bytes(indexing);
  /* Each block reads the whole index, which must be worth its share of the work. */
  const int64_t blocks =
      clamp(all_entries * (row_bytes + DOP_CUDA_OWNER_ENTRY_BYTES) / DOP_CUDA_OWNER_BLOCK_BYTES, 1,
            limits->multiprocessors);
  const int64_t least_strips = dop_ceil_div(row_bytes, DOP_CUDA_OWNER_STRIP_BYTES);
  /* It looks for its keys only in its own group of lanes. */
  const bool has_groups = all_entries >= DOP_CUDA_OWNER_GROUPED_ENTRIES && is_flat(indexing);
  const int64_t lanes =
      dop_ceil_div(indexing->lanes.count, has_groups ? dop_max(blocks / least_strips, 1) : 1);
  const int64_t groups = dop_ceil_div(indexing->lanes.count, lanes);
  const int64_t entries = lanes * indexing->walk.count;
  const int64_t keys = dop_min(entries, lanes * indexing->slots.count);
  const int64_t count =
      clamp(blocks / least_strips / groups, dop_ceil_div(keys, DOP_CUDA_OWNER_KEYS), keys);
  const int64_t strips = dop_max(least_strips, blocks / groups / count);
  owners->groups = (int32_t)groups;
  owners->group_entries = (int32_t)entries;
  const int64_t strip_bytes = dop_min(round_up(dop_ceil_div(row_bytes, strips), 32), row_bytes);
  owners->count = (int32_t)count;
  owners->strip_bytes = (int32_t)strip_bytes;
  /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a call with empty rows is only checked */
  owners->strips = (int32_t)((row_bytes + strip_bytes - 1) / strip_bytes);
  owners->cell_bits = dop_bits_for((uint64_t)(2 * (keys / count) + DOP_OWNER_LEAST_CELLS));
  /* Every warp pays for every step, so a block has no more than its work can use. But it needs a
   * thread for each piece of a strip. */
  const int64_t wanted = dop_max(all_entries / DOP_CUDA_OWNER_THREAD_ENTRIES,
                                 entries / count * strip_bytes / DOP_CUDA_OWNER_THREAD_BYTES);
  route->threads = 1 << dop_bits_for((uint64_t)dop_max(
                       clamp(wanted, DOP_OWNER_LEAST_THREADS, DOP_CUDA_OWNER_MOST_THREADS),
                       strip_bytes / dop_alignment(indexing->dtype)));
}

static bool size_owners(const dop_cuda_request *request, const dop_gpu_limits *limits,
                        dop_cuda_route *route) {
  enum { LEAST_TILE_ROWS = 16 };
  const dop_indexing *indexing = request->indexing;
  const bool reducing = request->access == DOP_CUDA_REDUCE;
  if (dop_entry_count(indexing) > DOP_CUDA_OWNER_ENTRIES || !can_be_owned(request)) return false;
  share_rows(indexing, limits, route);
  dop_owner_sizes *owners = &route->owners;
  const int64_t entries = owners->group_entries;
  const int64_t cells = (int64_t)1 << owners->cell_bits;
  /* Each warp that ranks has counters of its own to sum, so fewer do that, in whole batches. */
  const int64_t warp_entries =
      round_up(dop_ceil_div(32 * entries, route->threads), reducing ? 32 * DOP_TILE_BATCH : 32);
  owners->warp_entries = (int32_t)warp_entries;
  owners->ranking_warps = reducing ? (int32_t)round_up(dop_ceil_div(entries, warp_entries), 4) : 0;
  int64_t end = 10 * cells;
  owners->segments_at = lay_out(&end, reducing ? 8 * cells : 0);
  owners->terms_at = lay_out(&end, reducing ? 2 * entries : 0);
  owners->words_at = owners->stages_at = lay_out(&end, 4 * entries);
  owners->entries_at = lay_out(&end, 2 * entries);
  owners->counters_at = lay_out(&end, 2 * cells * owners->ranking_warps);
  if (reducing) {
    const int64_t room = (dop_cuda_shared_room(limits) - owners->stages_at) / 2 - 16;
    const int64_t rows = dop_min(room, DOP_CUDA_OWNER_TILE_BYTES) / owners->strip_bytes;
    if (rows < LEAST_TILE_ROWS) return false;
    owners->short_terms = DOP_CUDA_OWNER_SHORT_TERMS;
    owners->tile_rows = (int32_t)dop_min(rows, entries);
    owners->stage_bytes = (int32_t)round_up((int64_t)owners->tile_rows * owners->strip_bytes, 16);
    end = dop_max(end, owners->stages_at + (entries > rows ? 2LL : 1LL) * owners->stage_bytes);
  }
  route->shared_bytes = (int32_t)end;
  return true;
}

/* Gives an owner of chunks about its share of entries, and if it can no more than `most_keys`. */
static void choose_owners(const dop_indexing *indexing, int64_t most_keys, dop_cuda_route *route) {
  const int64_t keys = dop_key_count(indexing);
  const int for_entries =
      dop_bits_for((uint64_t)dop_ceil_div(dop_entry_count(indexing), DOP_CUDA_OWNED_ENTRIES));
  const int for_keys = dop_bits_for((uint64_t)dop_ceil_div(keys, most_keys));
  const int64_t bits =
      dop_max(clamp(for_entries, DOP_CUDA_LEAST_OWNER_BITS, DOP_CUDA_USUAL_OWNER_BITS),
              dop_min(for_keys, DOP_CUDA_MOST_OWNER_BITS));
  route->split = split_keys(indexing, (int)bits);
  route->split.owner_bits += route->split.owner_bits == 0; /* they are counted in pairs */
  /* Hot keys are often neighbours, and should part where little is lost by that. */
  if (keys < DOP_CUDA_NEIGHBOURLY_KEYS) route->split.neighbour_bits = 0;
}

static bool size_split(const dop_indexing *indexing, const dop_gpu_limits *limits,
                       dop_cuda_route *route) {
  dop_chunk_sizes *chunks = &route->chunks;
  const int64_t entries = dop_entry_count(indexing);
  const int64_t owners = (int64_t)1 << route->split.owner_bits;
  /* A thread has its entries, and a share of its warp's counters. */
  const int64_t thread_bytes = 8 * DOP_TILE_BATCH + dop_max(2 * owners / 32, 1);
  const int64_t most =
      dop_min(DOP_CUDA_CHUNK_ENTRIES / DOP_TILE_BATCH, dop_cuda_shared_room(limits) / thread_bytes);
  const int64_t in_all_waves =
      dop_ceil_div(entries, (int64_t)limits->multiprocessors * DOP_TILE_BATCH);
  const int64_t share = dop_ceil_div(in_all_waves, dop_max(dop_ceil_div(in_all_waves, most), 1));
  const int64_t threads =
      clamp(round_up(share, DOP_OWNER_LEAST_THREADS), dop_max(owners / 2, DOP_OWNER_LEAST_THREADS),
            most / DOP_OWNER_LEAST_THREADS * DOP_OWNER_LEAST_THREADS);
  chunks->entries = (int32_t)threads * DOP_TILE_BATCH;
  chunks->count = (int32_t)dop_ceil_div(entries, chunks->entries);
  chunks->split_shared_bytes = (int32_t)(threads * thread_bytes);
  route->threads = chunks->owner_threads;
  route->shared_bytes = (int32_t)dop_max(chunks->split_shared_bytes, chunks->owner_shared_bytes);
  return entries <= INT32_MAX && dop_key_count(indexing) <= INT32_MAX;
}

/* What an owner with a table keeps, in bytes; 0 for a list of segments, which has neither. */
typedef struct table_needs {
  bool ranks;
  int64_t total_bytes; /* for each key */
  int64_t stage_bytes; /* for each entry of a tile */
  bool in_key_order;   /* each owner has a range of the keys */
} table_needs;

static int64_t lay_out_table(const table_needs *needs, int64_t threads, dop_chunk_sizes *chunks) {
  const int64_t keys = chunks->keys;
  const int64_t tile = threads * DOP_TILE_BATCH;
  int64_t end = 8 * dop_min(threads * DOP_SLICE_BATCH, round_up(chunks->count, 2));
  chunks->marks_at = lay_out(&end, tile / 8);
  chunks->counts_at = lay_out(&end, 4 * keys);
  chunks->totals_at = lay_out(&end, needs->total_bytes * keys);
  chunks->spans_at = lay_out(&end, needs->ranks ? 4 * keys : 0);
  chunks->counters_at = lay_out(&end, needs->ranks ? 2 * keys * (threads / 32) : 0);
  chunks->sorted_at = lay_out(&end, needs->ranks && needs->total_bytes ? 4 * tile : 0);
  chunks->stage_at =
      needs->stage_bytes ? lay_out(&end, needs->stage_bytes * tile) : chunks->sorted_at;
  return end;
}

static bool size_tables(const dop_indexing *indexing, const table_needs *needs,
                        const dop_gpu_limits *limits, dop_cuda_route *route) {
  dop_chunk_sizes *chunks = &route->chunks;
  choose_owners(indexing, needs->ranks ? DOP_CUDA_OWNED_KEYS : DOP_CUDA_OWNED_ASSIGNED_KEYS, route);
  if (needs->in_key_order) route->split.neighbour_bits = route->split.low_bits;
  const dop_key_split split = route->split;
  const int64_t neighbours = (int64_t)1 << split.neighbour_bits;
  const int64_t keys = round_up(
      dop_ceil_div(dop_key_count(indexing), neighbours << split.owner_bits) * neighbours, 8);
  if (!size_split(indexing, limits, route) || (needs->ranks && keys > DOP_CUDA_OWNED_MOST_KEYS)) {
    return false;
  }
  chunks->keys = (int32_t)keys;
  const int64_t usual = dop_entry_count(indexing) >> split.owner_bits;
  int64_t threads = clamp(round_up((usual + usual / 8) / DOP_TILE_BATCH, DOP_OWNER_LEAST_THREADS),
                          DOP_CUDA_OWNED_LEAST_THREADS,
                          needs->ranks ? DOP_CUDA_OWNED_MOST_THREADS : DOP_OWNER_MOST_THREADS);
  while (threads > DOP_OWNER_LEAST_THREADS &&
         (lay_out_table(needs, threads, chunks) > dop_cuda_shared_room(limits) ||
          threads * DOP_TILE_BATCH * needs->stage_bytes > DOP_CUDA_CHUNK_TILE_BYTES)) {
    threads -= DOP_OWNER_LEAST_THREADS;
  }
  route->threads = chunks->owner_threads = (int32_t)threads;
  chunks->owner_shared_bytes = (int32_t)dop_min(lay_out_table(needs, threads, chunks), INT32_MAX);
  route->shared_bytes = (int32_t)dop_max(chunks->split_shared_bytes, chunks->owner_shared_bytes);
  return route->shared_bytes <= dop_cuda_shared_room(limits);
}

static bool size_sorts(const dop_indexing *indexing, const dop_gpu_limits *limits,
                       dop_cuda_route *route) {
  enum { WARP_BITS = 4, COUNTER_BITS = WARP_BITS + DOP_CUDA_DIGIT_BITS };
  _Static_assert(32 << WARP_BITS == DOP_SORT_THREADS, "each warp has its own counters");
  dop_chunk_sizes *chunks = &route->chunks;
  *chunks = (dop_chunk_sizes){.owner_threads = DOP_SORT_THREADS};
  choose_owners(indexing, INT32_MAX, route);
  const int low_bits = route->split.low_bits;
  const int64_t digit_bits =
      dop_ceil_div(low_bits, dop_max(dop_ceil_div(low_bits, DOP_CUDA_DIGIT_BITS), 1));
  /* The counters' room first holds where each chunk's slice begins, on both sides. */
  chunks->counter_bits = (int32_t)dop_max(WARP_BITS + digit_bits, floor_log2(DOP_SORT_THREADS) + 2);
  const int64_t usual = dop_entry_count(indexing) >> route->split.owner_bits;
  chunks->owned_in_shared =
      (int32_t)dop_min(usual + usual / 4 + DOP_CUDA_OWNED_SLACK,
                       (dop_cuda_shared_room(limits) - (4 << COUNTER_BITS)) / 16);
  chunks->counters_at = 16 * chunks->owned_in_shared;
  chunks->owner_shared_bytes = chunks->counters_at + (4 << chunks->counter_bits);
  return size_split(indexing, limits, route) && chunks->count <= DOP_SORT_THREADS;
}

/* For owners that count their keys, which takes all their slices in one window. */
static bool size_counts(const dop_indexing *indexing, bool in_key_order,
                        const dop_gpu_limits *limits, dop_cuda_route *route) {
  const table_needs needs = {.ranks = true, .in_key_order = in_key_order};
  if (!size_tables(indexing, &needs, limits, route)) return false;
  if (dop_entry_count(indexing) >= DOP_CUDA_HELPED_ENTRIES) {
    const int32_t owners = 1 << route->split.owner_bits;
    route->chunks.helpers =
        (int32_t)dop_max(owners / DOP_CUDA_OWNERS_PER_HELPER, limits->multiprocessors - owners);
  }
  return route->chunks.count <= route->chunks.owner_threads * DOP_SLICE_BATCH;
}

bool dop_cuda_size_grouping(const dop_indexing *indexing, const dop_gpu_limits *limits,
                            dop_cuda_route *route) {
  const int64_t entries = dop_entry_count(indexing);
  /* The chunks drop what is skipped, and a grouping lists it. */
  const bool skips =
      indexing->rule.mode == DOP_INDEX_PADDED || indexing->rule.mode == DOP_INDEX_SKIP;
  *route = (dop_cuda_route){.kind = DOP_ROUTE_sorted_in_chunks};
  return !skips && entries > 0 && entries <= DOP_CUDA_CHUNKED_ENTRIES &&
         indexing->slots.count > 0 && indexing->slots.count <= INT32_MAX &&
         size_counts(indexing, true, limits, route);
}

static bool size_sorted_in_chunks(const dop_indexing *indexing, const dop_gpu_limits *limits,
                                  dop_cuda_route *route) {
  if (dop_is_dense(indexing) && size_counts(indexing, false, limits, route)) return true;
  return dop_entry_count(indexing) <= DOP_CUDA_CHUNK_SORT_ENTRIES &&
         size_sorts(indexing, limits, route);
}

static bool size_owners_of_chunks(const dop_cuda_request *request, const dop_gpu_limits *limits,
                                  dop_cuda_route *route) {
  const dop_indexing *indexing = request->indexing;
  const bool reducing = request->access == DOP_CUDA_REDUCE;
  const bool carries = indexing->row.count == 1 && dop_width(indexing->dtype) <= 4;
  if (!can_be_owned(request) || indexing->row.count > DOP_OWNER_LEAST_THREADS ||
      !(reducing || carries)) {
    return false;
  }
  const table_needs needs = {.ranks = reducing,
                             .total_bytes = indexing->row.count * total_bytes_of(request),
                             .stage_bytes = carries ? 0 : dop_row_bytes(indexing)};
  route->chunks.carries = carries;
  return size_tables(indexing, &needs, limits, route);
}

static bool size_route(const dop_cuda_request *request, const dop_gpu_limits *limits,
                       dop_cuda_route *route) {
  const dop_indexing *indexing = request->indexing;
  const bool reading = request->access == DOP_CUDA_READ;
  const bool has_no_order = reading || request->access == DOP_CUDA_FILL;
  const bool can_number = dop_entry_count(indexing) <= DOP_CUDA_MOST_KEYED_ENTRIES;
  const bool assigning = request->access == DOP_CUDA_ASSIGN;
  const bool reducing = request->access == DOP_CUDA_REDUCE;
  const bool sorts = route->kind == DOP_ROUTE_sorted_in_chunks || route->kind == DOP_ROUTE_sorted;
  /* Only the fold of segments widens its terms. */
  if (request->reduction.term_type && !sorts) return false;
  switch (route->kind) {
    case DOP_ROUTE_direct:
      /* An element that moves in halves could end up with one from each of two writers. */
      return has_no_order || (assigning && request->relaxed && moves_whole(indexing->dtype));
    case DOP_ROUTE_staged: return has_no_order && size_staged(request, route);
    case DOP_ROUTE_unordered: return can_use_atomics(request);
    case DOP_ROUTE_few: return !reading && !reducing && has_few_runs(indexing, assigning);
    case DOP_ROUTE_owners: return !reading && size_owners(request, limits, route);
    case DOP_ROUTE_owners_of_chunks:
      return !has_no_order && size_owners_of_chunks(request, limits, route);
    case DOP_ROUTE_buckets_of_lanes:
      return !has_no_order && can_number && size_buckets_of_lanes(request, limits, route);
    case DOP_ROUTE_buckets_of_keys:
      return reducing && can_number && size_buckets_of_keys(request, limits, route);
    case DOP_ROUTE_last_writer:
      if (assigning && can_number) size_claims(indexing, limits, route);
      return assigning && can_number;
    case DOP_ROUTE_sorted_in_chunks:
      return reducing && size_sorted_in_chunks(indexing, limits, route);
    case DOP_ROUTE_sorted: return reducing && can_number;
    default: return false;
  }
}

bool dop_cuda_size_route(dop_cuda_route_kind kind, const dop_cuda_request *request,
                         const dop_gpu_limits *limits, dop_cuda_route *route) {
  *route = (dop_cuda_route){.kind = kind};
  return size_route(request, limits, route) && route->shared_bytes <= dop_cuda_shared_room(limits);
}
