// The kernel that takes one bucket through its entries. Only buckets.cu includes it.
#ifndef DOP_LOOPS_CUDA_INDEXED_BUCKET_WALK_CUH
#define DOP_LOOPS_CUDA_INDEXED_BUCKET_WALK_CUH

#include "loops/cuda/indexed/buckets.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {
namespace {

constexpr int batch = 4;
constexpr int most_threads = 1024;
constexpr uint32_t no_key = 0xffff;
constexpr int place_bits = 12;  // of an entry in its tile
static_assert(most_threads * batch <= 1 << place_bits);

constexpr uint32_t rounds_before_peeling = 12;
constexpr uint32_t hot_count = 8;  // of one key in a tile

struct bucket_job {
  bucket_shape shape;
  const uint32_t *guard;
  const uint16_t *lane_keys;  // within the bucket; null for a partition
  key_array sorted_keys;
  key_dealer dealer;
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
  static constexpr bool can_average = false;
  static __device__ total term(const dop_reduction &, stored bits) { return bits; }
  static __device__ stored finish(const dop_reduction &, total value, uint32_t) {
    return static_cast<stored>(value);
  }
};

// Entries come in tiles. Where buckets are many, a block is one warp, whose duplicates take turns.
// A larger block goes in rounds: those still waiting claim their keys, and for each key the
// earliest folds its term in. A hot key is peeled off
// whole, and what other crowded keys leave after some rounds, a thread a key scans for.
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
  uint32_t round;    // the high bits of a claim, so that claims need no clearing
  uint32_t hot_key;  // crowded the last tile, and is peeled off the next at once
  total *totals;
  uint32_t *claims;  // 0 until a key is touched
  uint32_t *counts;  // null unless averaging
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
    const uint32_t tile_size = assigning || blockDim.x == 32 ? 0 : blockDim.x * batch;
    key_count = job.shape.keys;
    values = job.values + at.of[DOP_VALUES];
    table = job.table + at.of[DOP_TABLE];
    left_terms = static_cast<total *>(shared);
    left_keys = reinterpret_cast<uint16_t *>(left_terms + tile_size);
    crowded = left_keys + tile_size;
    totals = reinterpret_cast<total *>(crowded + tile_size);
    claims = reinterpret_cast<uint32_t *>(totals + job.shape.keys);
    counts = Fold::can_average && job.shape.reduction.mean ? claims + job.shape.keys : nullptr;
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
      whole_key[i] = job.lane_keys ? first_key + key[i] : job.dealer.key_at(number, key[i]);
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
      if (counts) counts[key] = 0;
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
        *element = Fold::finish(job.shape.reduction, totals[key], counts ? counts[key] : 0);
      });
    }
  }

  __device__ tile request(uint32_t first, uint32_t end) const {
    tile next;
    uint32_t item[batch];
    int64_t at[batch];
    take_items(first, end, item);
    job.values_of_entry.offset_each(item, at);
    if (job.lane_keys) {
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

  static __device__ uint32_t place_of(int i) { return i * blockDim.x + threadIdx.x; }

  __device__ uint32_t claim_of(int i) const {
    return round << place_bits | (assigning ? place_of(i) : (1U << place_bits) - 1 - place_of(i));
  }

  // Returns those of the waiting entries that won their keys.
  __device__ unsigned claim(const tile &now, unsigned waiting) {
    round++;
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (waiting >> i & 1) atomicMax(&claims[now.key[i]], claim_of(i));
    }
    __syncthreads();
    unsigned won = 0;
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (waiting >> i & 1) won |= (claims[now.key[i]] == claim_of(i)) << i;
    }
    return won;
  }

  __device__ void scan_for_the_rest(const tile &now, unsigned waiting, uint32_t entries) {
    __shared__ uint32_t crowded_count;
    const dop_reduction &reduction = job.shape.reduction;
    if (threadIdx.x == 0) crowded_count = 0;
    const unsigned won = claim(now, waiting);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      left_keys[place_of(i)] = waiting >> i & 1 ? now.key[i] : no_key;
      left_terms[place_of(i)] = Fold::term(reduction, now.bits[i]);
      if (won >> i & 1) crowded[atomicAdd(&crowded_count, 1)] = now.key[i];
    }
    __syncthreads();
    const total nothing = Fold::identity(reduction);
    for (uint32_t c = threadIdx.x; c < crowded_count; c += blockDim.x) {
      const uint32_t key = crowded[c];
      total sum = totals[key];
#pragma unroll 2
      for (uint32_t first = 0; first < entries; first += 8) {
        const auto keys = pack<uint16_t, 8>::load(left_keys + first);
#pragma unroll
        for (int v = 0; v < 8; v += per_vector<total>) {
          const auto terms = pack<total, per_vector<total>>::load(left_terms + first + v);
#pragma unroll
          for (int i = 0; i < per_vector<total>; i++) {
            sum = Fold::apply(sum, keys.get(v + i) == key ? terms.get(i) : nothing);
          }
        }
      }
      totals[key] = sum;
    }
    __syncthreads();
  }

  // Called by a whole block. Lines up the waiting entries of one key, in order, for one thread to
  // fold at the speed of the additions alone. Returns how many there were; a barrier must follow.
  __device__ uint32_t peel(const tile &now, unsigned &waiting, uint32_t key) {
    __shared__ uint32_t found[batch][32];
    const unsigned lane = threadIdx.x % 32;
    const unsigned warp = threadIdx.x / 32;
    unsigned matches[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      matches[i] = __ballot_sync(whole_warp, waiting >> i & 1 && now.key[i] == key);
      if (lane == 0) found[i][warp] = __popc(matches[i]);
    }
    __syncthreads();
    uint32_t count = 0;
#pragma unroll
    for (int i = 0; i < batch; i++) {
      // Every warp's matches in the low half, and the earlier warps' in the high.
      uint32_t sums = lane < blockDim.x / 32 ? found[i][lane] * (lane < warp ? 0x10001 : 1) : 0;
      for (int apart = 16; apart > 0; apart /= 2) sums += __shfl_xor_sync(whole_warp, sums, apart);
      if (matches[i] >> lane & 1) {
        left_terms[count + (sums >> 16) + __popc(matches[i] & ((1U << lane) - 1))] =
            Fold::term(job.shape.reduction, now.bits[i]);
        waiting &= ~(1U << i);
      }
      count += sums & 0xffff;
    }
    const uint32_t vectors = (count + per_vector<total> - 1) / per_vector<total>;
    if (count + threadIdx.x < vectors * per_vector<total>) {
      left_terms[count + threadIdx.x] = Fold::identity(job.shape.reduction);
    }
    __syncthreads();
    if (threadIdx.x == 0 && count > 0) {
      totals[key] = fold_column<Fold>(totals[key], left_terms, vectors);
      claims[key] |= 1;
    }
    return count;
  }

  // The key of the last entry that still waits, which is likely to be a hot one.
  __device__ uint32_t latest_waiting_key(const tile &now, unsigned waiting) const {
    __shared__ uint32_t latest;
    if (threadIdx.x == 0) latest = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (waiting >> i & 1) atomicMax(&latest, place_of(i) << 16 | now.key[i]);
    }
    __syncthreads();
    return latest & 0xffff;
  }

  __device__ void take_turns(const tile &now, unsigned waiting) {
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const uint32_t key = now.key[i];
      const total term = Fold::term(job.shape.reduction, now.bits[i]);
      unsigned turn = waiting >> i & 1;
      // Finding this round's number there shows a duplicate, at a fraction of __match_any's cost.
      round++;
      unsigned repeats =
          __ballot_sync(whole_warp, turn && atomicExch(&claims[key], round) == round);
      unsigned turns = 1;
      while (repeats) {
        const bool same = key == __shfl_sync(whole_warp, key, __ffs(repeats) - 1) && turn;
        const unsigned peers = __ballot_sync(whole_warp, same);
        if (same) turn += __popc(peers & ((1U << threadIdx.x) - 1));
        turns = max(turns, __popc(peers));
        repeats &= ~peers;
      }
      for (unsigned next = 1; next <= turns; next++) {
        if (turn == next) totals[key] = Fold::apply(totals[key], term);
        __syncwarp();
      }
    }
  }

  __device__ void take(tile now, uint32_t entries) {
    const dop_reduction &reduction = job.shape.reduction;

    [[maybe_unused]] uint32_t hot_peeled = 0;
    unsigned waiting = 0;
#pragma unroll
    for (int i = 0; i < batch; i++) {
      // A skipped entry's key is past the bucket's last, in either case.
      if (!job.lane_keys) now.key[i] -= static_cast<uint32_t>(first_key);
      waiting |= (place_of(i) < entries && now.key[i] < key_count) << i;
      if (counts && waiting >> i & 1) atomicAdd(&counts[now.key[i]], 1);
    }
    if constexpr (!assigning) {
      if (blockDim.x == 32) return take_turns(now, waiting);
      if (hot_key != no_key) {
        hot_peeled = peel(now, waiting, hot_key);
        if (hot_peeled < (job.shape.most_rounds ? hot_count : entries / 2)) hot_key = no_key;
        if (!__syncthreads_or(waiting)) return;
      }
    }
    for (uint32_t rounds = 0; rounds < job.shape.most_rounds; rounds++) {
      const unsigned won = claim(now, waiting);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (!(won >> i & 1)) continue;
        const total term = Fold::term(reduction, now.bits[i]);
        if constexpr (assigning) {
          totals[now.key[i]] = term;
        } else {
          totals[now.key[i]] = Fold::apply(totals[now.key[i]], term);
        }
      }
      waiting = assigning ? 0 : waiting & ~won;
      if (!__syncthreads_or(waiting)) return;
      if constexpr (!assigning) {
        if (rounds < rounds_before_peeling || rounds % 4 != 0) continue;
        const uint32_t key = latest_waiting_key(now, waiting);
        const uint32_t count = peel(now, waiting, key);
        if (count >= hot_count && count > hot_peeled) hot_key = key;
        if (!__syncthreads_or(waiting)) return;
      }
    }
    if constexpr (!assigning) scan_for_the_rest(now, waiting, entries);
  }

  __device__ void restart_rounds() {
    for (uint32_t key = threadIdx.x; key < key_count; key += blockDim.x)
      claims[key] = claims[key] != 0;
    round = 1;
    __syncthreads();
  }
};

template <class Fold>
__global__ void __launch_bounds__(most_threads)
    fold_buckets(const __grid_constant__ bucket_job job) {
  // Far below what the bits of a claim allow, so that ordinary inputs exercise the restart.
  constexpr uint32_t rounds_before_restart = 256;
  extern __shared__ uint4 shared[];
  __shared__ uint32_t bounds[2];
  if (*job.guard) return;
  uint32_t row_element = blockIdx.x;
  const uint32_t number = job.shape.buckets.split(row_element);
  bucket<Fold> own(job, number, row_element, shared);
  uint32_t begin = number * job.shape.entries;
  uint32_t end = begin + min(job.shape.entries, job.shape.entry_count - begin);
  if (!job.lane_keys) {
    if (threadIdx.x < 2) {
      const uint64_t bound = own.first_key + threadIdx.x * job.shape.keys;
      bounds[threadIdx.x] = job.sorted_keys.partition_point(
          0, job.shape.entry_count,
          [bound](uint64_t key) { return (key & ~key_dealer::skipped_flag) < bound; });
    }
    __syncthreads();
    begin = bounds[0];
    end = bounds[1];
    if (begin == end) return;
  }
  const uint32_t tile_size = blockDim.x * batch;
  typename bucket<Fold>::tile next = own.request(begin, end);
  own.open();
  __syncthreads();
  for (uint32_t first = begin; first < end; first += tile_size) {
    const typename bucket<Fold>::tile now = next;
    if (first + tile_size < end) next = own.request(first + tile_size, end);
    own.take(now, min(tile_size, end - first));
    if (own.round > rounds_before_restart) own.restart_rounds();
  }
  own.close();
}

}  // namespace
}  // namespace dop

#endif
