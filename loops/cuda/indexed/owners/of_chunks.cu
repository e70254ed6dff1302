// The second launch of a write by the owners of chunks. An owner keeps the totals of all its keys
// in shared memory, and writes to the table only at the end, when it knows that no index is bad.
#include "loops/cuda/index/chunk_stream.cuh"
#include "loops/cuda/indexed/owners/columns.cuh"

namespace dop {
namespace {

struct chunk_job {
  split_index split;
  uint32_t key_count;
  owned_rows rows;
};

template <class Item>
__device__ Item *shared_at(int32_t byte) {
  extern __shared__ uint4 shared[];
  return reinterpret_cast<Item *>(reinterpret_cast<char *>(shared) + byte);
}

// Each tile is sorted by key, and a team then folds each key's part of it.
template <class Fold>
struct tile_fold {
  const chunk_job &job;
  const dop_chunk_sizes &sizes;
  const owned_rows &rows;
  uint32_t pieces;  // of a row
  team members;

  __device__ tile_fold(const chunk_job &all, const strip_cut &cut)
      : job(all),
        sizes(all.split.sizes),
        rows(all.rows),
        pieces(cut.pieces.value),
        members(rows, cut, 0) {}

  __device__ uint32_t *counts() const { return shared_at<uint32_t>(sizes.counts_at); }
  // Where each key's terms begin in the tile, and in the high half how many there are.
  __device__ uint32_t *spans() const { return shared_at<uint32_t>(sizes.spans_at); }
  __device__ uint32_t *sorted() const { return shared_at<uint32_t>(sizes.sorted_at); }
  __device__ uint32_t keys() const { return sizes.keys; }

  // This thread's, for its first key. Those for the next are `team_threads` on. They lie alike
  // under either cut.
  template <class Totals>
  __device__ Totals *own_totals() const {
    return shared_at<Totals>(sizes.totals_at) + threadIdx.x;
  }
  __device__ uint32_t team_threads() const { return members.count * pieces; }

  template <class Totals>
  __device__ __forceinline__ void open() const {
    constexpr int batch = 4;
    Totals *totals = own_totals<Totals>();
#pragma unroll 1
    for (uint32_t first = members.row; first < keys(); first += batch * members.count) {
      uint32_t key[batch];
      int64_t at[batch];
      typename Totals::vector self[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t low = min(first + i * members.count, keys() - 1);
        key[i] = min(job.split.hash.key_at(blockIdx.x, low), job.key_count - 1);
      }
      rows.table_of_key.offset_each(key, at);
#pragma unroll
      for (int i = 0; i < batch; i++)
        self[i] = Totals::request(rows.reduction, members.table + at[i]);
#pragma unroll
      for (int i = 0; i < batch; i++, totals += team_threads()) {
        if (first + i * members.count < keys()) *totals = Totals::begin(rows.reduction, self[i]);
      }
    }
  }

  // Called by a whole block. `taken` counts the entries of all tiles, of which `done` came before.
  // Returns whether this thread met a long chain.
  __device__ bool sort(const digit_ranks &ranks, const dealt_tile &tile, bool has_entries,
                       uint32_t *taken, uint32_t done) const {
    uint32_t rank[tile_batch] = {};
    bool has_chain = false;
    ranks.clear();
    if (has_entries) ranks.rank(tile.low, rank);
    __syncthreads();
    // The keys may go in any order, so a warp takes room for its own without a barrier.
#pragma unroll 1
    for (uint32_t pair = threadIdx.x; pair / 32 * 32 < keys() / 2; pair += blockDim.x) {
      const digit_pair lengths = pair < keys() / 2 ? ranks.count(pair) : digit_pair{};
      const uint32_t both = lengths.even() + lengths.odd();
      has_chain |= max(lengths.even(), lengths.odd()) >= DOP_CUDA_CHUNK_CHAIN_TERMS;
      const uint32_t through = sum_through_thread(both);
      const uint32_t of_warp = threadIdx.x % 32 == 31 ? atomicAdd(taken, through) - done : 0;
      const digit_pair begins = lengths.from(__shfl_sync(whole_warp, of_warp, 31) + through - both);
      if (pair >= keys() / 2) break;
      ranks.start(pair, begins);
      reinterpret_cast<uint2 *>(spans())[pair] = {begins.even() | lengths.even() << 16,
                                                  begins.odd() | lengths.odd() << 16};
      uint2 &count = reinterpret_cast<uint2 *>(counts())[pair];
      count = {count.x + lengths.even(), count.y + lengths.odd()};
    }
    __syncthreads();
    if (!has_entries) return has_chain;
    ranks.place(tile.low, rank);
#pragma unroll
    for (int i = 0; i < tile_batch; i++) {
      if (tile.low[i] != no_hash) sorted()[rank[i]] = tile.payload[i];
    }
    return has_chain;
  }

  template <class Totals>
  __device__ __forceinline__ void fold() const {
    const char *terms = shared_at<char>(sizes.stage_at) + members.byte;
    const uint32_t pitch = sizes.carries ? sizeof(uint32_t) : rows.row_bytes;
    Totals *kept = own_totals<Totals>();
#pragma unroll 1
    for (uint32_t low = members.row; low < keys(); low += members.count, kept += team_threads()) {
      uint32_t begin = spans()[low] & 0xffff;
      uint32_t length = spans()[low] >> 16;
      if (length == 0) continue;
      Totals totals = *kept;
      if constexpr (sizeof(Totals) == 4 && Totals::vector::bytes == 4) {
        if (length >= DOP_CUDA_SHORT_SEGMENT && sizes.carries) fold_vectors(totals, begin, length);
      }
      totals.take_staged(rows.reduction, terms + begin * pitch, pitch, length);
      *kept = totals;
    }
  }

  // A long chain of carried terms, as far as it comes in vectors. They have had their mask.
  template <class Totals>
  __device__ __forceinline__ void fold_vectors(Totals &totals, uint32_t &begin,
                                               uint32_t &length) const {
    const auto *terms = reinterpret_cast<const typename Fold::total *>(sorted());
#pragma unroll 1
    for (; begin % 4 != 0; begin++, length--)
      totals.of[0] = Fold::apply(totals.of[0], terms[begin]);
    totals.of[0] = fold_column<Fold>(totals.of[0], terms + begin, length / 4);
    begin += length / 4 * 4;
    length %= 4;
  }

  template <class Totals>
  __device__ __forceinline__ void close() const {
    const Totals *kept = own_totals<Totals>();
#pragma unroll 1
    for (uint32_t low = members.row; low < keys(); low += members.count, kept += team_threads()) {
      if (counts()[low] == 0) continue;
      const uint32_t key = job.split.hash.key_at(blockIdx.x, low);
      kept->finish(rows.reduction, counts()[low], members.table + rows.table_of_key.offset(key));
    }
  }
};

template <class Fold>
__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    fold_owned_chunks(const __grid_constant__ chunk_job job) {
  __shared__ uint32_t taken;
  const owned_rows &rows = job.rows;
  const dop_chunk_sizes &sizes = job.split.sizes;
  const tile_fold<Fold> owned(job, rows.columns);
  for (uint32_t low = threadIdx.x; low < owned.keys(); low += blockDim.x) owned.counts()[low] = 0;
  if (threadIdx.x == 0) taken = 0;
  await_previous_kernel();
  chunk_stream stream(job.split, blockIdx.x, shared_at<char>(0));
  with_columns<Fold>(rows.columns,
                     [&](auto totals) { owned.template open<typename decltype(totals)::type>(); });
  uint32_t done = 0;
#pragma unroll 1
  while (stream.has_window()) {
    if (!stream.open_window()) return;
    dealt_tile tile = stream.fetch(0);
#pragma unroll 1
    for (uint32_t first = 0; first < stream.count; first += stream.tile_size()) {
      const uint32_t count = min(stream.tile_size(), stream.count - first);
      const bool met_chain = owned.sort(stream.ranks(shared_at<char>(0)), tile,
                                        stream.warp_has_entries(first), &taken, done);
      done += count;
      tile = stream.fetch(first + stream.tile_size());
      const bool has_chain = __syncthreads_or(met_chain);
      if (!sizes.carries) {
        stage_rows<Fold>(rows, team(rows, rows.units, 0), owned.sorted(), count,
                         shared_at<char>(sizes.stage_at));
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
      }
      const tile_fold<Fold> taking = has_chain ? tile_fold<Fold>(job, rows.elements) : owned;
      with_columns<Fold>(has_chain ? rows.elements : rows.columns, [&](auto totals) {
        taking.template fold<typename decltype(totals)::type>();
      });
    }
  }
  __syncthreads();
  with_columns<Fold>(rows.columns,
                     [&](auto totals) { owned.template close<typename decltype(totals)::type>(); });
}

// The last entry of each key is the one with the highest place in the stream, so nothing is sorted.
__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    assign_owned_chunks(const __grid_constant__ chunk_job job) {
  const dop_chunk_sizes &sizes = job.split.sizes;
  const uint32_t keys = sizes.keys;
  uint32_t *claims = shared_at<uint32_t>(sizes.counts_at);  // a place plus one
  uint32_t *values = shared_at<uint32_t>(sizes.totals_at);
  for (uint32_t low = threadIdx.x; low < keys; low += blockDim.x) claims[low] = 0;
  await_previous_kernel();
  chunk_stream stream(job.split, blockIdx.x, shared_at<char>(0));
  uint32_t done = 1;
#pragma unroll 1
  while (stream.has_window()) {
    if (!stream.open_window()) return;
    dealt_tile tile = stream.fetch(0);
#pragma unroll 1
    for (uint32_t first = 0; first < stream.count; first += stream.tile_size()) {
      const dealt_tile now = tile;
      tile = stream.fetch(first + stream.tile_size());
#pragma unroll
      for (int i = 0; i < tile_batch; i++) {
        if (now.low[i] != no_hash) atomicMax(&claims[now.low[i]], done + first + place_in_tile(i));
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < tile_batch; i++) {
        if (now.low[i] != no_hash && claims[now.low[i]] == done + first + place_in_tile(i)) {
          values[now.low[i]] = now.payload[i];
        }
      }
      __syncthreads();
    }
    done += stream.count;
  }
  with_unit<8>(job.rows.elements.bytes, [&](auto unit) {
    using Element = typename decltype(unit)::type;
#pragma unroll 2
    for (uint32_t low = threadIdx.x; low < keys; low += blockDim.x) {
      if (claims[low] == 0) continue;
      const int64_t at = job.rows.table_of_key.offset(job.split.hash.key_at(blockIdx.x, low));
      *reinterpret_cast<Element *>(job.rows.table + at) = static_cast<Element>(values[low]);
    }
  });
}

auto kernel_for(dop_cuda_access access, const dop_reduction &reduction) {
  if (access == DOP_CUDA_ASSIGN) return assign_owned_chunks;
  return with_owned_fold(reduction,
                         [](auto chosen) { return fold_owned_chunks<decltype(chosen)>; });
}

}  // namespace

dop_status owned_write::allow_chunk_owners(const dop_gpu_limits &limits, dop_error *error) const {
  return allow_shared_memory(kernel_for(access, rows.reduction), limits, error);
}

dop_status owned_write::run_chunk_owners(const dop_launch *launch, owned_rows bound, control *head,
                                         dop_error *error) const {
  const bool reducing = access == DOP_CUDA_REDUCE;
  note(launch, reducing ? DOP_CUDA_fold_chunks_by_owners : DOP_CUDA_assign_chunks_by_owners);
  carried_values carried{};
  if (chunks.sizes.carries) {
    carried = {bound.values, static_cast<int>(bound.row_bytes),
               reducing ? static_cast<uint32_t>(bound.reduction.term_mask) : 0,
               bound.values_of_entry};
    bound.reduction.term_mask = 0;
  }
  DOP_TRY(chunks.split(launch, head, carried, error));
  return start(launch, error, kernel_for(access, rows.reduction), chunks.owner_blocks(),
               {chunks.in(launch, head), key_count, bound});
}

}  // namespace dop
