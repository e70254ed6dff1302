#include "loops/cuda/index/group.cuh"

#include "loops/cuda/common/spoil.cuh"

namespace dop {
namespace {

struct sort_input : no_sink {
  key_rule rule;
  char *keys;
  int key_bytes;
  char *payloads;  // null if the values serve as they are
  int payload_bytes;
  const char *values;
  bool is_partition;  // if not, the payload is the entry's number, and the keys are not hashed
  int value_width;
  key_hash hash;

  template <class Count>
  __device__ void take(const Count (&item)[scan_batch], const entry (&found)[scan_batch],
                       int real) const {
    uint64_t payload[scan_batch];
#pragma unroll
    for (int i = 0; i < scan_batch; i++) payload[i] = item[i];
    if (is_partition && payloads) {
      with_unit<8>(value_width, [&](auto unit) {
        using Element = typename decltype(unit)::type;
#pragma unroll
        for (int i = 0; i < scan_batch; i++) {
          payload[i] = __ldg(reinterpret_cast<const Element *>(values + found[i].values));
        }
      });
    }
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      if (i >= real) break;
      uint64_t key = rule.of(found[i]);
      if (is_partition) {
        // Skipped entries may be many, so they are spread over the owners.
        key = found[i].slot < 0 ? skipped_flag | hash.scramble(item[i]) << hash.low_bits
                                : hash.of(key);
      }
      store_number(keys + size_t{item[i]} * key_bytes, key_bytes, key);
      if (payloads)
        store_number(payloads + size_t{item[i]} * payload_bytes, payload_bytes, payload[i]);
    }
  }
};

__global__ void __launch_bounds__(block_threads)
    write_order_and_offsets(key_array keys, const uint32_t *entries, groups_out out,
                            const uint32_t *guard) {
  await_previous_kernel();
  const uint64_t spoiled = *guard ? spoiled_unit<uint64_t>(false) : 0;
  const int64_t i = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (i < out.entry_count) out.put_entry(i, entries[i] | spoiled);
  if (i <= out.key_count) out.put_offset(i, keys.first_at_least(i) | spoiled);
}

}  // namespace

dop_status grouping::reserve(dop_node *node, dop_error *error) {
  sorted_keys.reserve(node, sort.count, sort.key_bytes);
  sorted_payloads.reserve(node, sort.count, sort.payload_bytes);
  keys.reserve(node, sort.count, sort.key_bytes);
  payloads.reserve(node, sort.count, sort.payload_bytes);
  DOP_TRY(sort.run(nullptr, nullptr, nullptr, nullptr, nullptr, &scratch_bytes, nullptr, error));
  scratch.reserve(node, static_cast<int64_t>(scratch_bytes));
  return DOP_OK;
}

dop_status grouping::plan(dop_node *node, const keying &keyed, dop_error *error) {
  is_partition = false;
  sort = {static_cast<uint32_t>(keyed.entry_count), keyed.key_count > UINT32_MAX ? 8 : 4, 4, 0,
          max(dop_bits_for(keyed.key_limit), 1)};
  return reserve(node, error);
}

dop_status grouping::plan_partition(dop_node *node, const keying &keyed, const dop_key_split &split,
                                    int width, dop_error *error) {
  is_partition = true;
  hash = {split};
  value_width = width;
  sort = {static_cast<uint32_t>(keyed.entry_count), 4, max(width, 4), split.low_bits,
          split.low_bits + split.owner_bits};
  return reserve(node, error);
}

dop_status grouping::run(const dop_launch *launch, const keying &keyed, control *head,
                         dop_error *error, int input) const {
  DOP_TRY(clear_control(launch, head, error));
  if (sort.count == 0) return DOP_OK;
  const char *values = is_partition ? input_of(launch, DOP_VALUES_INPUT) : nullptr;
  const bool values_serve = is_partition && value_width == sort.payload_bytes &&
                            keyed.values_of_entry.inner_rank == 0 &&
                            keyed.values_of_entry.outer_stride[0] == value_width;
  const sort_input sink{{},
                        keyed.keys,
                        keys.in(launch),
                        sort.key_bytes,
                        values_serve ? nullptr : payloads.in(launch),
                        sort.payload_bytes,
                        values,
                        is_partition,
                        value_width,
                        hash};
  DOP_TRY(scan(launch, keyed.entries, &head->guard, sink, error, input));
  note(launch, sort.key_bytes == 8 ? DOP_CUDA_sort_wide_keys : DOP_CUDA_sort_keys);
  size_t bytes = scratch_bytes;
  return sort.run(sink.keys, sorted_keys.in(launch), values_serve ? values : sink.payloads,
                  sorted_payloads.in(launch), scratch.in(launch), &bytes, stream_of(launch), error);
}

dop_status grouping::write_groups(const dop_launch *launch, const control *head,
                                  const groups_out &out, dop_error *error) const {
  note(launch, DOP_CUDA_write_groups);
  return start(launch, error, write_order_and_offsets,
               {dop_ceil_div(dop_max(out.entry_count, out.key_count + 1), block_threads)},
               grouped_keys(launch), grouped_entries(launch), out, &head->guard);
}

}  // namespace dop
