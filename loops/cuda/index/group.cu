#include "loops/cuda/index/group.cuh"

namespace dop {
namespace {

__device__ void store_number(void *address, int bytes, uint64_t number) {
  if (bytes == 4) {
    *static_cast<uint32_t *>(address) = static_cast<uint32_t>(number);
  } else {
    *static_cast<uint64_t *>(address) = number;
  }
}

struct sort_input : no_sink {
  key_rule rule;
  char *keys;
  int key_bytes;
  char *payloads;  // null if the values serve as they are
  int payload_bytes;
  const char *values;
  int value_width;  // 0: the payload is the entry's number, and the keys are not dealt
  key_dealer dealer;

  template <class Element>
  __device__ void load_values(const entry (&found)[scan_batch],
                              uint64_t (&payload)[scan_batch]) const {
    if (value_width != sizeof(Element)) return;
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      payload[i] = __ldg(reinterpret_cast<const Element *>(values + found[i].values));
    }
  }

  template <class Count>
  __device__ void take(const Count (&item)[scan_batch], const entry (&found)[scan_batch],
                       int real) const {
    uint64_t payload[scan_batch];
#pragma unroll
    for (int i = 0; i < scan_batch; i++) payload[i] = item[i];
    if (payloads) {
      load_values<unit<1>>(found, payload);
      load_values<unit<2>>(found, payload);
      load_values<unit<4>>(found, payload);
      load_values<unit<8>>(found, payload);
    }
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      if (i >= real) break;
      uint64_t key = rule.of(found[i]);
      if (value_width) key = found[i].slot < 0 ? dealer.deal_skipped(item[i]) : dealer.deal(key);
      store_number(keys + size_t{item[i]} * key_bytes, key_bytes, key);
      if (payloads)
        store_number(payloads + size_t{item[i]} * payload_bytes, payload_bytes, payload[i]);
    }
  }
};

constexpr int grouping_threads = 1024;
constexpr int entries_per_grouping_block = 128;
constexpr uint32_t most_ranked_by_counting = 512;

// A bitonic network whose every step puts the smaller first, so a missing tail acts as infinity.
__device__ void sort_in_block(unsigned long long *pairs, uint32_t count) {
  for (uint32_t sorted = 1; sorted < count; sorted *= 2) {
    for (uint32_t gap = sorted; gap > 0; gap /= 2) {
      for (uint32_t i = threadIdx.x;; i += blockDim.x) {
        const uint32_t low = 2 * i - (i & (gap - 1));
        if (low >= count) break;
        const uint32_t high = low ^ (gap == sorted ? 2 * gap - 1 : gap);
        if (high >= count) continue;
        const unsigned long long first = pairs[low];
        const unsigned long long second = pairs[high];
        if (first <= second) continue;
        pairs[low] = second;
        pairs[high] = first;
      }
      __syncthreads();
    }
  }
}

// Each block reads the whole index and keeps the keys that hash to it. It also counts those of the
// blocks before it, so the blocks need not wait for each other.
template <class Form>
__global__ void __launch_bounds__(grouping_threads)
    group_in_blocks(const __grid_constant__ entry_reader<Form> reader, key_rule rule,
                    uint32_t *keys, uint32_t *entries, control *head) {
  using count = typename Form::count;
  extern __shared__ unsigned long long pairs[];
  __shared__ uint32_t kept;
  __shared__ uint32_t before;
  if (threadIdx.x == 0) kept = before = 0;
  __syncthreads();
  const count end = reader.places.total;
  uint32_t seen_before = 0;
  unsigned any_bad = 0;
  for (count first = 0; first < end; first += blockDim.x * scan_batch) {
    count item[scan_batch];
    entry found[scan_batch];
    const int real = take_items(first, end, item);
    const unsigned bad = reader.read(item, found);
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      if (i >= real) break;
      const uint32_t key = static_cast<uint32_t>(rule.of(found[i]));
      // Skipped entries need not be together, and may be many.
      const uint32_t hashed = found[i].slot < 0 ? static_cast<uint32_t>(item[i]) : key;
      const uint32_t owner = __umulhi(hashed * 0x9e3779b1U, gridDim.x);
      seen_before += owner < blockIdx.x;
      if (owner == blockIdx.x) pairs[atomicAdd(&kept, 1)] = uint64_t{key} << 32 | item[i];
    }
    any_bad |= bad;
    if (blockIdx.x == 0) reader.report_all(bad, first, end);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2)
    seen_before += __shfl_xor_sync(whole_warp, seen_before, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&before, seen_before);
  const bool refused = __syncthreads_or(any_bad != 0);
  if (blockIdx.x == 0 && threadIdx.x == 0) *head = {refused, {}, 0};
  // A few find their places by counting those below them, with no barrier.
  const bool few = kept <= most_ranked_by_counting;
  if (!few) sort_in_block(pairs, kept);
  for (uint32_t i = threadIdx.x; i < kept; i += blockDim.x) {
    const unsigned long long pair = pairs[i];
    uint32_t place = before + (few ? 0 : i);
#pragma unroll 8
    for (uint32_t other = 0; other < (few ? kept : 0); other++) place += pairs[other] < pair;
    keys[place] = static_cast<uint32_t>(pair >> 32);
    entries[place] = static_cast<uint32_t>(pair);
  }
}

struct strided {
  char *first;
  int64_t stride;
};

__global__ void __launch_bounds__(block_threads)
    write_order_and_offsets(key_array keys, const uint32_t *entries, uint64_t key_count, int width,
                            strided order, strided starts) {
  const int64_t i = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (i < keys.count) store_number(order.first + i * order.stride, width, entries[i]);
  if (static_cast<uint64_t>(i) > key_count) return;
  store_number(starts.first + i * starts.stride, width, keys.first_at_least(i));
}

}  // namespace

dop_status grouping::plan(dop_node *node, const keying &keyed, way wanted, const gpu_limits &limits,
                          dop_error *error, int low_bits, int width) {
  const int64_t count = keyed.entry_count;
  value_width = width;
  sort = {
      static_cast<uint32_t>(count), keyed.key_count > UINT32_MAX ? 8 : 4, width == 8 ? 8 : 4,
      low_bits,
      static_cast<int>(dop_max(bits_for(width ? keyed.key_count : keyed.key_limit), low_bits + 1))};
  head.reserve(node, 1);
  sorted_keys.reserve(node, count, sort.key_bytes);
  sorted_payloads.reserve(node, count, sort.payload_bytes);
  if (wanted == way::any_order && sort.key_bytes == 4 &&
      count <= dop_min(DOP_CUDA_BLOCK_GROUP_ENTRIES, limits.shared_bytes / 8)) {
    block_count = static_cast<int>(
        dop_min(dop_ceil_div(count, entries_per_grouping_block), limits.multiprocessors));
    scratch.reserve(node, 0);
    return keyed.entries.visit([&](auto reader) {
      return allow_shared_memory(group_in_blocks<typename decltype(reader)::form>, limits, error);
    });
  }
  keys.reserve(node, count, sort.key_bytes);
  payloads.reserve(node, count, sort.payload_bytes);
  DOP_TRY(sort.run(nullptr, nullptr, nullptr, nullptr, nullptr, &scratch_bytes, nullptr, error));
  scratch.reserve(node, static_cast<int64_t>(scratch_bytes));
  return DOP_OK;
}

dop_status grouping::run(const dop_launch *launch, const keying &keyed, dop_error *error,
                         int input) const {
  if (block_count > 0) {
    // The compiler reads the pairs two at a time, even the last of an odd number.
    const size_t shared_bytes = dop_round_up(size_t{sort.count} * 8, 64);
    note(launch, DOP_CUDA_group_in_blocks);
    return keyed.entries.visit([&](auto reader) {
      reader.bind(launch, nullptr, input);
      reader.read_once = false;
      return start(launch, error, group_in_blocks<typename decltype(reader)::form>,
                   {block_count, sort.count <= grouping_threads ? block_threads : grouping_threads,
                    shared_bytes},
                   reader, keyed.keys, reinterpret_cast<uint32_t *>(sorted_keys.in(launch)),
                   reinterpret_cast<uint32_t *>(sorted_payloads.in(launch)), head.in(launch));
    });
  }
  if (sort.count == 0) return DOP_OK;
  const char *values = value_width ? input_of(launch, DOP_VALUES_INPUT) : nullptr;
  const bool values_serve = value_width == sort.payload_bytes &&
                            keyed.values_of_entry.inner_rank == 0 &&
                            keyed.values_of_entry.outer_stride[0] == value_width;
  const sort_input sink{{},
                        keyed.keys,
                        keys.in(launch),
                        sort.key_bytes,
                        values_serve ? nullptr : payloads.in(launch),
                        sort.payload_bytes,
                        values,
                        value_width,
                        dealer()};
  DOP_TRY(clear(launch, head.in(launch), sizeof(control), error));
  DOP_TRY(scan(launch, keyed.entries, &head.in(launch)->guard, sink, error, input));
  note(launch, sort.key_bytes == 8 ? DOP_CUDA_sort_wide_keys : DOP_CUDA_sort_keys);
  size_t bytes = scratch_bytes;
  return sort.run(sink.keys, sorted_keys.in(launch), values_serve ? values : sink.payloads,
                  sorted_payloads.in(launch), scratch.in(launch), &bytes, stream_of(launch), error);
}

dop_status grouping::write_groups(const dop_launch *launch, const keying &keyed, int width,
                                  int64_t order_stride, int64_t offsets_stride,
                                  dop_error *error) const {
  note(launch, DOP_CUDA_write_groups);
  return start(launch, error, write_order_and_offsets,
               {dop_ceil_div(dop_max(keyed.entry_count, keyed.key_count + 1), block_threads)},
               grouped_keys(launch), grouped_entries(launch), keyed.key_count, width,
               {output_of(launch, 0), order_stride}, {output_of(launch, 1), offsets_stride});
}

}  // namespace dop
