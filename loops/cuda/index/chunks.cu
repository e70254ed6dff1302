#include "loops/cuda/index/chunks.cuh"

#include "loops/cuda/index/ranks.cuh"

namespace dop {
namespace {

static_assert(DOP_OWNER_MOST_THREADS * tile_batch < slice::refused);

__device__ void load_payloads(const carried_values &carried, const uint32_t (&item)[tile_batch],
                              uint32_t (&payload)[tile_batch]) {
  if (!carried.values) {
#pragma unroll
    for (int i = 0; i < tile_batch; i++) payload[i] = item[i];
    return;
  }
  int64_t at[tile_batch];
  carried.values_of_entry.offset_each(item, at);
  with_unit<8>(carried.width, [&](auto unit) {
    using Element = typename decltype(unit)::type;
    if constexpr (sizeof(Element) <= sizeof(uint32_t)) {
#pragma unroll
      for (int i = 0; i < tile_batch; i++) {
        payload[i] = load_number<true, Element>(carried.values + at[i]);
      }
    }
  });
}

// A chunk is one tile.
__global__ void __launch_bounds__(DOP_OWNER_MOST_THREADS)
    split_chunks(const __grid_constant__ split_index split,
                 const __grid_constant__ carried_values carried,
                 const __grid_constant__ hash_reader reader) {
  extern __shared__ uint4 shared[];
  const uint32_t owners = split.owners();
  const uint32_t begin = blockIdx.x * split.sizes.entries;
  const uint32_t count = min(split.sizes.entries, reader.count - begin);
  dealt_entry *sorted = reinterpret_cast<dealt_entry *>(shared);
  const digit_ranks ranks{reinterpret_cast<uint16_t *>(sorted + split.sizes.entries),
                          max(owners, 8), split.hash.owner_bits};
  await_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0) *split.head = {};

  uint32_t item[tile_batch];
  uint32_t payload[tile_batch] = {};
  uint32_t key[tile_batch];
#pragma unroll
  for (int i = 0; i < tile_batch; i++) item[i] = begin + min(place_in_tile(i), count - 1);
  load_payloads(carried, item, payload);
  ranks.clear();
  const bool bad = reader.read(item, key);
  uint32_t owner[tile_batch];
  uint32_t rank[tile_batch];
#pragma unroll
  for (int i = 0; i < tile_batch; i++) {
    owner[i] =
        place_in_tile(i) < count && key[i] != no_hash ? split.hash.owner_of(key[i]) : no_hash;
  }
  ranks.rank(owner, rank);

  const bool has_pair = threadIdx.x < owners / 2;
  uint2 *own_slices = reinterpret_cast<uint2 *>(split.slices + blockIdx.x * owners) + threadIdx.x;
  if (__syncthreads_or(bad)) {
    if (has_pair) *own_slices = {uint32_t{slice::refused} << 16, uint32_t{slice::refused} << 16};
    return reader.report_bad(begin, begin + count);
  }
  const digit_pair lengths = has_pair ? ranks.count(threadIdx.x) : digit_pair{};
  uint32_t kept = 0;
  const digit_pair begins =
      lengths.from(sum_of_earlier_threads(lengths.even() + lengths.odd(), kept));
  if (has_pair) {
    *own_slices = {begins.even() | lengths.even() << 16, begins.odd() | lengths.odd() << 16};
    ranks.start(threadIdx.x, begins);
  }
  __syncthreads();
  ranks.place(owner, rank);
#pragma unroll
  for (int i = 0; i < tile_batch; i++) {
    const dealt_entry dealt{payload[i] ^ carried.mask, split.hash.low_of(key[i])};
    if (owner[i] != no_hash) sorted[rank[i]] = dealt;
  }
  __syncthreads();
  uint4 *pairs = reinterpret_cast<uint4 *>(split.entries + begin);
#pragma unroll
  for (int i = 0; i < tile_batch / 2; i++) {
    const uint32_t pair = i * blockDim.x + threadIdx.x;
    if (pair < kept / 2) pairs[pair] = shared[pair];
  }
  if (threadIdx.x == 0 && kept % 2) split.entries[begin + kept - 1] = sorted[kept - 1];
}

}  // namespace

dop_status chunk_grouping::plan(dop_node *node, const dop_index_rule &rule, const keying &keyed,
                                const dop_cuda_route &route, const dop_gpu_limits &limits,
                                dop_error *error) {
  reader = keyed.hashes(rule);
  sizes = route.chunks;
  hash = {route.split};
  entries.reserve(node, keyed.entry_count);
  for (auto &spare : spares) spare.reserve(node, sizes.keys ? 0 : keyed.entry_count);
  slices.reserve(node, int64_t{sizes.count} << hash.owner_bits);
  return allow_shared_memory(split_chunks, limits, error);
}

split_index chunk_grouping::in(const dop_launch *launch, control *head) const {
  return {sizes,
          hash,
          head,
          slices.in(launch),
          entries.in(launch),
          {spares[0].in(launch), spares[1].in(launch)}};
}

dop_status chunk_grouping::split(const dop_launch *launch, control *head,
                                 const carried_values &carried, dop_error *error, int input) const {
  hash_reader bound = reader;
  bound.entries.bind(launch, nullptr, input);
  return start(launch, error, split_chunks,
               {sizes.count, sizes.entries / tile_batch, sizes.split_shared_bytes},
               in(launch, head), carried, bound);
}

}  // namespace dop
