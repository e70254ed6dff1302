#include "loops/cuda/index/chunk_owner.cuh"

namespace dop {
namespace {

constexpr int threads = DOP_CHUNK_THREADS;
static_assert(DOP_CUDA_CHUNK_ENTRIES < slice::refused);

__global__ void __launch_bounds__(threads, 2)
    split_chunks(const __grid_constant__ split_index split,
                 const __grid_constant__ hash_reader reader) {
  constexpr int batch = 4;
  extern __shared__ uint4 shared[];
  __shared__ uint32_t kept;
  hashed_entry *sorted = reinterpret_cast<hashed_entry *>(shared);
  uint32_t *hashes = reinterpret_cast<uint32_t *>(sorted + split.sizes.entries);
  const uint32_t begin = blockIdx.x * split.sizes.entries;
  const uint32_t end = min(begin + split.sizes.entries, reader.count);
  await_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0) *split.head = {};

  bool bad = false;
  reader.with_reading([&](auto read) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < end - begin; first += threads * batch) {
      uint32_t item[batch];
      uint32_t hash[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) item[i] = min(begin + first + i * threads, end - 1);
      bad |= read(item, hash);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (item[i] == begin + first + i * threads) hashes[item[i] - begin] = hash[i];
      }
    }
  });
  const uint32_t owners = 1U << split.owner_bits;
  slice *own_slice = split.slices + blockIdx.x * owners + threadIdx.x;
  if (__syncthreads_or(bad)) {
    if (threadIdx.x < owners) *own_slice = {0, slice::refused};
    return reader.report_bad(begin, end);
  }

  const stretch owned =
      block_sort{hashes + split.sizes.entries, split.sizes.split_counter_bits}.pass(
          end - begin,
          [&](uint32_t i) {
            return hashed_entry{begin + i, hashes[i]};
          },
          [&](hashed_entry own) { return own.hash >> split.hashing.low_bits; }, split.owner_bits,
          sorted);
  if (threadIdx.x < owners) {
    *own_slice = {static_cast<uint16_t>(owned.begin),
                  static_cast<uint16_t>(owned.end - owned.begin)};
  }
  if (threadIdx.x == owners - 1) kept = owned.end;
  __syncthreads();
  uint4 *pairs = reinterpret_cast<uint4 *>(split.entries + begin);
#pragma unroll 2
  for (uint32_t i = threadIdx.x; i < kept / 2; i += threads) pairs[i] = shared[i];
  if (threadIdx.x == 0 && kept % 2) split.entries[begin + kept - 1] = sorted[kept - 1];
}

__global__ void __launch_bounds__(threads, 2)
    list_owned(const __grid_constant__ split_index split, uint32_t *grouped,
               const __grid_constant__ segment_lists lists) {
  extern __shared__ uint4 shared[];
  __shared__ list_additions additions;
  chunk_owner owned;
  await_previous_kernel();
  if (!owned.group(split, reinterpret_cast<char *>(shared))) return;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < owned.term_count; i += threads) {
    grouped[owned.before + i] = owned.entry_of(i);
  }
  for (uint32_t round = 0; round < owned.segment_count; round += threads) {
    const uint32_t number = min(round + threadIdx.x, owned.segment_count - 1);
    const bool real = number == round + threadIdx.x;
    const uint32_t first = owned.firsts[number];
    const segment found{split.hashing.key_of(owned.hash_of(first)), owned.before + first,
                        owned.firsts[number + 1] - first};
    additions.begin();
    const uint32_t ticket = real ? additions.announce(lists, found.length) : 0;
    additions.take_room(lists);
    if (real) additions.add(lists, found, ticket);
  }
}

}  // namespace

dop_status chunk_grouping::plan(dop_node *node, const dop_index_rule &rule, const keying &keyed,
                                const dop_cuda_route &route, const dop_gpu_limits &limits,
                                dop_error *error) {
  reader = keyed.hashes(rule, key_scrambler::of(route.split));
  sizes = route.chunks;
  owner_bits = route.split.owner_bits;
  entries.reserve(node, keyed.entry_count);
  for (auto &spare : spares) spare.reserve(node, keyed.entry_count);
  slices.reserve(node, int64_t{sizes.count} << owner_bits);
  DOP_TRY(allow_shared_memory(list_owned, limits, error));
  return allow_shared_memory(split_chunks, limits, error);
}

split_index chunk_grouping::in(const dop_launch *launch, control *head) const {
  return {sizes,
          reader.hashing,
          owner_bits,
          head,
          slices.in(launch),
          entries.in(launch),
          {spares[0].in(launch), spares[1].in(launch)}};
}

dop_status chunk_grouping::split(const dop_launch *launch, control *head, dop_error *error) const {
  hash_reader bound = reader;
  bound.entries.bind(launch, nullptr);
  return start(launch, error, split_chunks, {sizes.count, threads, sizes.split_shared_bytes},
               in(launch, head), bound);
}

dop_status chunk_grouping::list(const dop_launch *launch, uint32_t *grouped,
                                const segment_lists &lists, dop_error *error) const {
  note(launch, DOP_CUDA_group_in_chunks);
  return start(launch, error, list_owned, owner_blocks(), in(launch, lists.head), grouped, lists);
}

}  // namespace dop
