#include "loops/cuda/index/chunks.cuh"

#include "loops/cuda/index/block_sort.cuh"

namespace dop {
namespace {

constexpr int threads = DOP_CHUNK_THREADS;
constexpr int batch = 4;
using sorter = block_sort<threads>;

// In place of a length: the chunk has a bad index.
constexpr uint16_t refused = 0xffff;
static_assert(DOP_CUDA_CHUNK_ENTRIES < refused);

struct chunk_job {
  dop_chunk_sizes sizes;
  key_hash hash;
  key_rule keys;
  hashed_entry *split;
  hashed_entry *spares[2];
  slice *slices;  // for each chunk, one for each owner
  uint32_t *grouped;
  segment_lists lists;
};

template <class Form>
__global__ void __launch_bounds__(threads, 2)
    split_chunks(const __grid_constant__ entry_reader<Form> reader,
                 const __grid_constant__ chunk_job job) {
  using count = typename Form::count;
  extern __shared__ uint32_t hashes[];
  __shared__ uint32_t kept;
  await_previous_kernel();
  admit_next_kernel();
  uint32_t *counters = hashes + job.sizes.entries;
  uint16_t *order = reinterpret_cast<uint16_t *>(counters + job.sizes.split_counters);
  const count begin = count{blockIdx.x} * job.sizes.entries;
  const count end = min(begin + job.sizes.entries, reader.places.total);
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.lists.head = {};

  unsigned any_bad = 0;
  for (count first = begin; first < end; first += threads * batch) {
    count item[batch];
    entry found[batch];
    const int real = take_items(first, end, item);
    const unsigned bad = reader.read(item, found);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (i >= real) break;
      const uint32_t key = static_cast<uint32_t>(job.keys.of(found[i]));
      hashes[item[i] - begin] = found[i].slot < 0 ? sorter::dropped : job.hash.of(key);
    }
    any_bad |= bad;
    reader.report_all(bad, first, end);
  }
  const uint32_t owners = 1U << job.hash.owner_bits;
  slice *own_slice = job.slices + blockIdx.x * owners + threadIdx.x;
  if (__syncthreads_or(any_bad != 0)) {
    if (threadIdx.x < owners) *own_slice = {0, refused};
    return;
  }

  const stretch owned = sorter{counters, static_cast<uint32_t>(job.sizes.split_counters)}.pass(
      static_cast<uint32_t>(end - begin), [](uint32_t i) { return static_cast<uint16_t>(i); },
      [&](uint16_t i) {
        const uint32_t hash = hashes[i];
        return hash == sorter::dropped ? hash : hash >> job.hash.low_bits;
      },
      job.hash.owner_bits, order);
  if (threadIdx.x < owners) {
    *own_slice = {static_cast<uint16_t>(owned.begin),
                  static_cast<uint16_t>(owned.end - owned.begin)};
  }
  if (threadIdx.x == owners - 1) kept = owned.end;
  __syncthreads();
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < kept; i += threads) {
    job.split[begin + i] = {static_cast<uint32_t>(begin) + order[i], hashes[order[i]]};
  }
}

// Where a block's entries are.
struct owned_slices {
  uint32_t *starts;  // of each slice among the block's entries
  uint32_t *shifts;  // from there to its place in the chunks
  uint32_t count;
  uint32_t before;  // the entries of the owners before this one

  // Returns false if the index has a bad entry.
  __device__ bool find(const chunk_job &job) {
    constexpr int each = DOP_MOST_CHUNKS / threads;
    slice own[each];
    uint32_t lengths = 0;
    uint32_t begins = 0;
    bool bad = false;
#pragma unroll
    for (int i = 0; i < each; i++) {
      const int chunk = threadIdx.x * each + i;
      own[i] = chunk < job.sizes.count ? job.slices[chunk * gridDim.x + blockIdx.x] : slice{};
      lengths += own[i].length;
      begins += own[i].begin;
      bad |= own[i].length == refused;
    }
    uint32_t start = sum_of_earlier_threads<threads>(lengths, count);
    if (__syncthreads_or(bad)) return false;
    sum_of_earlier_threads<threads>(begins, before);
#pragma unroll
    for (int i = 0; i < each; i++) {
      const int chunk = threadIdx.x * each + i;
      starts[chunk] = start;
      shifts[chunk] = chunk * job.sizes.entries + own[i].begin - start;
      start += own[i].length;
    }
    __syncthreads();
    return true;
  }

  __device__ void collect(const chunk_job &job, hashed_entry *to) const {
    const uint32_t first_step = (1U << dop_bits_for(job.sizes.count)) / 2;
    for (uint32_t first = 0; first < count; first += threads * batch) {
      uint32_t item[batch];
      uint32_t chunk[batch] = {};
      hashed_entry found[batch];
      const int real = take_items(first, count, item);
      for (uint32_t step = first_step; step > 0; step /= 2) {
#pragma unroll
        for (int i = 0; i < batch; i++) chunk[i] += starts[chunk[i] + step] <= item[i] ? step : 0;
      }
#pragma unroll
      for (int i = 0; i < batch; i++) found[i] = job.split[item[i] + shifts[chunk[i]]];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (i < real) to[item[i]] = found[i];
      }
    }
  }
};

// The length of the segment that begins at `first`. Most end soon.
__device__ uint32_t segment_length(const hashed_entry *first, uint32_t most) {
  const uint32_t hash = first->hash;
  uint32_t step = 1;
  while (step < most && first[step].hash == hash) step *= 2;
  uint32_t last = step / 2;
  for (step /= 4; step > 0; step /= 2) {
    if (last + step < most && first[last + step].hash == hash) last += step;
  }
  return last + 1;
}

// `notes` keeps each segment's length and ticket while the block takes room in the lists.
__device__ void list_segments(const chunk_job &job, const owned_slices &owned,
                              const hashed_entry *sorted, uint2 *notes) {
  __shared__ list_additions additions;
  additions.begin();
#pragma unroll 2
  for (uint32_t i = threadIdx.x; i < owned.count; i += threads) {
    const hashed_entry own = sorted[i];
    const bool begins = sorted[i - (i > 0)].hash != own.hash || i == 0;
    job.grouped[owned.before + i] = own.entry;
    const uint32_t length = begins ? segment_length(sorted + i, owned.count - i) : 0;
    notes[i] = {length, begins ? additions.announce(job.lists, length) : 0};
  }
  additions.take_room(job.lists);
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < owned.count; i += threads) {
    const uint2 note = notes[i];
    if (note.x == 0) continue;
    const uint32_t low = key_hash::lowest(sorted[i].hash, job.hash.low_bits);
    additions.add(job.lists, {job.hash.key_at(blockIdx.x, low), owned.before + i, note.x}, note.y);
  }
}

__global__ void __launch_bounds__(threads, 2) sort_owned(const __grid_constant__ chunk_job job) {
  extern __shared__ hashed_entry shared_entries[];
  await_previous_kernel();
  admit_next_kernel();
  const uint32_t capacity = job.sizes.owned_in_shared;
  uint32_t *counters = reinterpret_cast<uint32_t *>(shared_entries + 2 * capacity);
  owned_slices owned{counters, counters + DOP_MOST_CHUNKS, 0, 0};
  if (!owned.find(job)) {
    if (blockIdx.x == 0 && threadIdx.x == 0) job.lists.head->guard = 1;
    return;
  }
  if (owned.count == 0) return;
  const bool fits = owned.count <= capacity;
  hashed_entry *entries = fits ? shared_entries : job.spares[0] + owned.before;
  hashed_entry *spare = fits ? shared_entries + capacity : job.spares[1] + owned.before;
  owned.collect(job, entries);
  sorter{counters, static_cast<uint32_t>(job.sizes.sort_counters)}.sort(
      owned.count, [](hashed_entry own) { return own.hash; }, job.hash.low_bits, entries, spare);
  list_segments(job, owned, entries, reinterpret_cast<uint2 *>(spare));
}

}  // namespace

dop_status chunk_grouping::plan(dop_node *node, const keying &keyed, const dop_cuda_route &route,
                                const dop_gpu_limits &limits, dop_error *error) {
  sizes = route.chunks;
  hash = {route.split};
  split.reserve(node, keyed.entry_count);
  for (auto &spare : spares) spare.reserve(node, keyed.entry_count);
  slices.reserve(node, int64_t{sizes.count} << hash.owner_bits);
  grouped.reserve(node, keyed.entry_count);
  DOP_TRY(allow_shared_memory(sort_owned, limits, error));
  return keyed.entries.visit([&](auto reader) {
    return allow_shared_memory(split_chunks<typename decltype(reader)::form>, limits, error);
  });
}

dop_status chunk_grouping::run(const dop_launch *launch, const keying &keyed,
                               const segment_lists &lists, dop_error *error) const {
  note(launch, DOP_CUDA_group_in_chunks);
  const chunk_job job{sizes,
                      hash,
                      keyed.keys,
                      split.in(launch),
                      {spares[0].in(launch), spares[1].in(launch)},
                      slices.in(launch),
                      grouped.in(launch),
                      lists};
  DOP_TRY(keyed.entries.visit([&](auto reader) {
    reader.bind(launch, nullptr);
    return start(launch, error, split_chunks<typename decltype(reader)::form>,
                 {sizes.count, threads, sizes.split_shared_bytes}, reader, job);
  }));
  return start(launch, error, sort_owned, {1 << hash.owner_bits, threads, sizes.sort_shared_bytes},
               job);
}

}  // namespace dop
