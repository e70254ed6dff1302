// What the methods of a bucket share: its keys' totals in shared memory, and its entries, which
// come in tiles. An entry of a tile waits until its term is in the total.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKETS_BUCKET_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKETS_BUCKET_CUH

#include "loops/cuda/indexed/buckets.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {

constexpr int batch = DOP_BUCKET_BATCH;
constexpr uint32_t no_key = DOP_BUCKET_NO_KEY;

struct bucket_job {
  bucket_shape shape;
  const uint32_t *guard;
  const uint16_t *lane_keys;  // of lanes: each entry's key within its bucket
  key_array sorted_keys;      // of keys: each entry's hash
  key_hash hash;
  const char *values;
  char *table;
  space<wide, 1> values_of_entry;
  space<wide, 1> table_of_key;
};

// Stands in for a fold where the last entry simply wins.
template <class Element>
struct assignment {
  using stored = Element;
  using total = unit<sizeof(Element) == 8 ? 8 : 4>;
  static constexpr bool counts_terms = false;
  static __device__ stored finish(const dop_reduction &, total value, uint32_t) {
    return static_cast<stored>(value);
  }
};

template <class Fold>
using total_of = typename Fold::total;

// Of this thread's entry i in its tile.
__device__ inline uint32_t place_of(int i) { return i * blockDim.x + threadIdx.x; }

template <class Fold>
struct bucket {
  using stored = typename Fold::stored;
  using total = typename Fold::total;
  static constexpr bool assigning = std::is_same_v<Fold, assignment<stored>>;

  struct tile {
    uint32_t key[batch];
    stored bits[batch];
  };

  const bucket_job &job;
  uint32_t number;
  uint64_t first_key;
  uint32_t key_count;
  const char *values;
  char *table;
  uint32_t round;    // numbers the claims, so that they need no clearing
  uint32_t hot_key;  // crowded the last tile, and is peeled off the next at once
  total *totals;
  uint32_t *claims;  // 0 until a key is touched
  uint32_t *counts;  // for a mean
  // A tile's worth of each, for peeling and scanning.
  total *left_terms;
  uint16_t *left_keys;
  uint16_t *crowded;

  __device__ bucket(const bucket_job &all, uint32_t own_number, uint32_t row_element, void *shared)
      : job(all),
        number(own_number),
        first_key(uint64_t{number} * all.shape.keys),
        round(0),
        hot_key(all.shape.keys == 1 ? 0 : no_key) {
    const offsets<3> at = job.shape.row.locate(row_element);
    const uint32_t tile_size =
        assigning || job.shape.method == DOP_BUCKET_TURNS ? 0 : blockDim.x * batch;
    key_count = job.shape.keys;
    values = job.values + at.of[DOP_VALUES];
    table = job.table + at.of[DOP_TABLE];
    left_terms = static_cast<total *>(shared);
    left_keys = reinterpret_cast<uint16_t *>(left_terms + tile_size);
    crowded = left_keys + tile_size;
    totals = reinterpret_cast<total *>(crowded + tile_size);
    claims = reinterpret_cast<uint32_t *>(totals + job.shape.keys);
    counts = claims + job.shape.keys;
  }

  // Calls visit(key, its element, place in the batch) for this thread's keys from `first`.
  template <class Visit>
  __device__ void for_keys(uint32_t first, Visit visit) const {
    uint32_t key[batch];
    uint64_t whole_key[batch];
    int64_t at[batch];
    const int real = take_items(first, key_count, key);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      whole_key[i] = job.shape.of_lanes ? first_key + key[i] : job.hash.key_at(number, key[i]);
    }
    job.table_of_key.offset_each(whole_key, at);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (i < real && whole_key[i] < job.shape.key_count)
        visit(key[i], reinterpret_cast<stored *>(table + at[i]), i);
    }
  }

  __device__ void open() const {
    const dop_reduction &reduction = job.shape.reduction;
    for (uint32_t key = threadIdx.x; key < key_count; key += blockDim.x) {
      claims[key] = 0;
      if (Fold::counts_terms) counts[key] = 0;
    }
    if constexpr (!assigning) {
      for (uint32_t first = 0; first < key_count; first += blockDim.x * batch) {
        stored own[batch];
        if (reduction.include_self) {
          for_keys(first, [&](uint32_t, const stored *element, int i) { own[i] = *element; });
        }
        for_keys(first, [&](uint32_t key, const stored *, int i) {
          totals[key] =
              reduction.include_self ? Fold::self(reduction, own[i]) : Fold::identity(reduction);
        });
      }
    }
  }

  __device__ void close() const {
    for (uint32_t first = 0; first < key_count; first += blockDim.x * batch) {
      for_keys(first, [&](uint32_t key, stored *element, int) {
        if (!claims[key]) return;
        *element =
            Fold::finish(job.shape.reduction, totals[key], Fold::counts_terms ? counts[key] : 0);
      });
    }
  }

  __device__ tile request(uint32_t first, uint32_t end) const {
    tile next;
    uint32_t item[batch];
    int64_t at[batch];
    take_items(first, end, item);
    job.values_of_entry.offset_each(item, at);
    if (job.shape.of_lanes) {
#pragma unroll
      for (int i = 0; i < batch; i++) next.key[i] = __ldg(job.lane_keys + item[i]);
    } else {
#pragma unroll
      for (int i = 0; i < batch; i++) {
        next.key[i] = __ldg(static_cast<const uint32_t *>(job.sorted_keys.keys) + item[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < batch; i++)
      next.bits[i] = __ldg(reinterpret_cast<const stored *>(values + at[i]));
    return next;
  }

  // Makes the keys the bucket's own. Returns a bit for each of this thread's entries that waits.
  __device__ unsigned admit(tile &now, uint32_t entries) const {
    unsigned waiting = 0;
#pragma unroll
    for (int i = 0; i < batch; i++) {
      // A skipped entry's key is past the bucket's last, in either case.
      if (!job.shape.of_lanes) now.key[i] -= static_cast<uint32_t>(first_key);
      waiting |= (place_of(i) < entries && now.key[i] < key_count) << i;
      if (Fold::counts_terms && waiting >> i & 1) atomicAdd(&counts[now.key[i]], 1);
    }
    return waiting;
  }

  __device__ void restart_rounds() {
    for (uint32_t key = threadIdx.x; key < key_count; key += blockDim.x)
      claims[key] = claims[key] != 0;
    round = 1;
    __syncthreads();
  }
};

template <class Fold>
using tile_of = typename bucket<Fold>::tile;

}  // namespace dop

#endif
