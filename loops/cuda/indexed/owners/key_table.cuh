// A block that finds its entries in the whole of a small index, and groups them with a hash table.
//
// Each warp picks the block's entries from its own stretch of the index, and gives each key a cell.
// For a reduce it also ranks them, as in index/ranks.cuh, with the cells as digits.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_KEY_TABLE_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_KEY_TABLE_CUH

#include "loops/cuda/common/block_sums.cuh"
#include "loops/cuda/index/hashes.cuh"

namespace dop {

static_assert(DOP_CUDA_OWNER_ENTRIES <= UINT16_MAX);

struct alignas(8) owned_segment {
  uint32_t key;
  uint16_t begin;
  uint16_t length;
};

struct key_table {
  // In shared memory. Those of segments hold their number, and in the high half their terms.
  struct tallies {
    uint32_t cells;
    uint32_t overflowed;
    uint32_t long_segments;
    uint32_t short_segments;
  };

  const dop_owner_sizes &sizes;
  char *shared;
  tallies &found;
  stretch group;  // of the index: the lanes in which the block looks
  uint32_t picked_count;

  // By cell: its key's hash; and its last entry, or for a reduce where its terms begin.
  __device__ uint32_t *hashes() const { return reinterpret_cast<uint32_t *>(shared); }
  __device__ uint32_t *marks() const { return hashes() + cell_count(); }
  __device__ uint16_t *used_cells() const {
    return reinterpret_cast<uint16_t *>(marks() + cell_count());
  }
  // The long segments and their terms go from the front of these two, and the short from the back.
  __device__ owned_segment *segments() const { return at<owned_segment>(sizes.segments_at); }
  __device__ uint16_t *terms() const { return at<uint16_t>(sizes.terms_at); }
  __device__ uint32_t cell_count() const { return 1U << sizes.cell_bits; }

  // Ends at a barrier.
  __device__ void clear() const {
    const bool ranks = threadIdx.x / 32 < static_cast<uint32_t>(sizes.ranking_warps);
#pragma unroll 1
    for (uint32_t cell = threadIdx.x; cell < cell_count(); cell += blockDim.x) {
      hashes()[cell] = no_hash;
      marks()[cell] = 0;
    }
    if (threadIdx.x == 0) found = {};
#pragma unroll 1
    for (uint32_t i = threadIdx.x % 32; ranks && i < cell_count() / 8; i += 32) {
      reinterpret_cast<uint4 *>(own_counters())[i] = {};
    }
    __syncthreads();
  }

  // Picks the entries with `span` hashes from `first_hash`. Returns whether this thread met a bad
  // one in the group.
  __device__ bool pick(const hash_reader &reader, uint32_t first_hash, uint32_t span) {
    constexpr int batch = DOP_TILE_BATCH;
    const uint32_t begin = group.begin + own_begin();
    const uint32_t end = min(begin + sizes.warp_entries, group.end);
    uint16_t *next = picked();
    bool bad = false;
#pragma unroll 1
    for (uint32_t first = begin; first < end; first += 32 * batch) {
      const uint32_t mine = first + threadIdx.x % 32;
      uint32_t item[batch];
      uint32_t hash[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) item[i] = min(mine + 32 * i, end - 1);
      bad |= reader.read(item, hash);
      uint32_t *word = words() + mine;
      const int32_t left = end - mine;
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const bool owned = (hash[i] - first_hash < span) & (32 * i < left);
        const unsigned votes = __ballot_sync(whole_warp, owned);
        uint16_t *place = next + count_earlier_threads(votes);
        next += __popc(votes);
        if (!owned) continue;
        word[32 * i] = hash[i];
        *place = static_cast<uint16_t>(mine + 32 * i);
      }
    }
    picked_count = next - picked();
    __syncwarp();
    return bad;
  }

  // A barrier must follow. For a reduce, each picked hash gives way to its cell and its rank.
  template <bool Ranks>
  __device__ void enter_picked() const {
#pragma unroll 1
    for (uint32_t first = 0; first < picked_count; first += 32) {
      const uint32_t place = first + threadIdx.x % 32;
      const uint32_t entry = picked()[min(place, picked_count - 1)];
      const uint32_t hash = place < picked_count ? words()[entry] : no_hash;
      if constexpr (Ranks) {
        const unsigned peers = __match_any_sync(whole_warp, hash);
        const uint32_t leader = 31 - __clz(peers);
        const uint32_t cell = threadIdx.x % 32 == leader ? cell_of(hash) : no_cell;
        uint32_t word = 0;
        if (cell != no_cell) {
          const uint32_t earlier = own_counters()[cell];
          own_counters()[cell] = static_cast<uint16_t>(earlier + __popc(peers));
          word = cell << 16 | earlier;
        }
        word = __shfl_sync(whole_warp, word, leader) + count_earlier_threads(peers);
        if (hash != no_hash) words()[entry] = word;
        __syncwarp();
      } else if (const uint32_t cell = cell_of(hash); cell != no_cell) {
        atomicMax(&marks()[cell], entry);
      }
    }
  }

  // Lists the segments and their terms, and ends at a barrier.
  __device__ void list_segments() const {
    constexpr int batch = DOP_OWNER_LEAST_THREADS / 32;
#pragma unroll 1
    for (uint32_t used = threadIdx.x; used < found.cells; used += blockDim.x) {
      const uint32_t cell = used_cells()[used];
      uint16_t *counter = at<uint16_t>(sizes.counters_at) + cell;
      uint32_t length = 0;
#pragma unroll 2
      for (int warp = 0; warp < sizes.ranking_warps; warp += batch) {
        uint32_t of_warp[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) of_warp[i] = counter[i * cell_count()];
#pragma unroll
        for (int i = 0; i < batch; i++, counter += cell_count()) {
          *counter = static_cast<uint16_t>(length);
          length += of_warp[i];
        }
      }
      const bool is_long = length > static_cast<uint32_t>(sizes.short_terms);
      const uint32_t earlier =
          atomicAdd(is_long ? &found.long_segments : &found.short_segments, length << 16 | 1);
      const uint32_t begin =
          is_long ? earlier >> 16 : sizes.group_entries - (earlier >> 16) - length;
      marks()[cell] = begin;
      segments()[is_long ? earlier & 0xffff : cell_count() - 1 - (earlier & 0xffff)] = {
          hashes()[cell] * spreading_inverse, static_cast<uint16_t>(begin),
          static_cast<uint16_t>(length)};
    }
    __syncthreads();
#pragma unroll 1
    for (uint32_t place = threadIdx.x % 32; place < picked_count; place += 32) {
      const uint16_t entry = picked()[place];
      const uint32_t word = words()[entry];
      terms()[marks()[word >> 16] + own_counters()[word >> 16] + (word & 0xffff)] = entry;
    }
    __syncthreads();
  }

 private:
  static constexpr uint32_t no_cell = ~0U;

  template <class Item>
  __device__ Item *at(int32_t byte) const {
    return reinterpret_cast<Item *>(shared + byte);
  }
  __device__ uint32_t own_begin() const { return threadIdx.x / 32 * sizes.warp_entries; }
  // By entry.
  __device__ uint32_t *words() const { return at<uint32_t>(sizes.words_at) - group.begin; }
  __device__ uint16_t *picked() const { return at<uint16_t>(sizes.entries_at) + own_begin(); }
  __device__ uint16_t *own_counters() const {
    return at<uint16_t>(sizes.counters_at) + threadIdx.x / 32 * cell_count();
  }

  // After an overflow the block must start again, with fewer hashes.
  __device__ uint32_t cell_of(uint32_t hash) const {
    if (hash == no_hash) return no_cell;
    uint32_t cell = (hash ^ hash >> 15) * 0x85ebca6bU >> (32 - sizes.cell_bits);
#pragma unroll 1
    for (int probe = 1; probe <= DOP_OWNER_LEAST_CELLS; probe++) {
      const uint32_t holder = atomicCAS(&hashes()[cell], no_hash, hash);
      if (holder == no_hash) used_cells()[atomicAdd(&found.cells, 1)] = static_cast<uint16_t>(cell);
      if (holder == no_hash || holder == hash) return cell;
      cell = (cell + probe) & (cell_count() - 1);
    }
    atomicExch(&found.overflowed, 1);
    return no_cell;
  }
};

}  // namespace dop

#endif
