#include "loops/cuda/indexed/bucket_walk.cuh"

namespace dop {
namespace {

struct lane_key_writer : no_sink {
  key_rule rule;
  divisor<uint64_t> bucket_keys;
  uint16_t *keys;

  template <class Count>
  __device__ void take(const Count (&item)[scan_batch], const entry (&found)[scan_batch],
                       int real) const {
#pragma unroll
    for (int i = 0; i < scan_batch; i++) {
      if (i >= real) break;
      uint64_t key = rule.of(found[i]);
      keys[item[i]] = found[i].slot < 0 ? no_key : static_cast<uint16_t>(bucket_keys.split(key));
    }
  }
};

auto kernel_for(const bucket_fold &plan) {
  if (plan.assigning) {
    return with_unit<8>(plan.width, [](auto element) {
      return fold_buckets<assignment<typename decltype(element)::type>>;
    });
  }
  return with_fold(plan.shape.reduction,
                   [](auto chosen) { return fold_buckets<decltype(chosen)>; });
}

bool dense_enough(const keying &keyed) {
  return keyed.key_count <= DOP_CUDA_BUCKET_SPARSITY * keyed.entry_count;
}

}  // namespace

void bucket_fold::start_plan(const dop_indexing &indexing, const keying &keyed,
                             const dop_reduction *reduction) {
  width = dop_width(indexing.dtype);
  assigning = !reduction;
  shape = {};
  if (reduction) shape.reduction = *reduction;
  shape.key_count = keyed.key_count;
  shape.entry_count = static_cast<uint32_t>(keyed.entry_count);
}

size_t bucket_fold::shared_bytes(int64_t keys, int threads) const {
  const size_t total_bytes = width == 8 ? 8 : 4;
  const size_t leftovers =
      assigning || threads == 32 ? 0 : threads * batch * (total_bytes + 2 * sizeof(uint16_t));
  return leftovers + keys * (total_bytes + sizeof(uint32_t) * (1 + shape.reduction.mean));
}

dop_status bucket_fold::finish_plan(const dop_indexing &indexing, int64_t keys,
                                    const gpu_limits &limits, dop_error *error) {
  constexpr uint32_t most_rounds = 24;
  const bool of_lanes = shape.entries > 0;
  const int64_t buckets = of_lanes ? dop_ceil_div(static_cast<int64_t>(shape.key_count), keys)
                                   : int64_t{1} << partition.dealer().bucket_bits;
  shape.keys = static_cast<uint32_t>(keys);
  shape.buckets = divisor<uint32_t>::of(buckets);
  shape.row = space<narrow, 3>::of(indexing.row);
  size = {buckets * indexing.row.count, block_threads, 0};
  // A larger tile needs more keys to spread over, and is of use only where blocks are few.
  const int64_t resident = dop_min(limits.shared_bytes / shared_bytes(keys, block_threads),
                                   dop_ceil_div(size.blocks, limits.multiprocessors));
  while (2 * size.threads * resident <= most_threads && 2 * size.threads * batch <= keys) {
    size.threads *= 2;
  }
  const int64_t resident_warps =
      dop_min(limits.shared_bytes / shared_bytes(keys, 32), size.blocks / limits.multiprocessors);
  // A partition's buckets may be of any length, so they always get a block.
  const bool few_duplicates = of_lanes && indexing.slots.count >= DOP_CUDA_BUCKET_WARP_SLOTS;
  if (!assigning && few_duplicates && resident_warps >= DOP_CUDA_BUCKET_WARPS) size.threads = 32;
  size.shared_bytes = shared_bytes(keys, size.threads);
  shape.most_rounds = assigning || keys * 16 > size.threads * batch ? most_rounds : 0;
  return allow_shared_memory(kernel_for(*this), limits, error);
}

dop_status bucket_fold::plan_lanes(dop_node *node, const dop_indexing &indexing,
                                   const keying &keyed, const dop_reduction *reduction,
                                   const gpu_limits &limits, bool *planned, dop_error *error) {
  constexpr int64_t wanted_entries = 2048;
  const int64_t wanted_keys = indexing.slots.count < DOP_CUDA_BUCKET_WARP_SLOTS ? 4096 : 1024;
  start_plan(indexing, keyed, reduction);
  const int64_t slots = indexing.slots.count;
  const int64_t steps = indexing.walk.count;
  // A row whose elements are farther apart than the slots is as good as more lanes.
  const bool row_suits =
      indexing.row.count == 1 || (fits_narrow(indexing.row) && keyed.entry_count >= block_threads &&
                                  dop_abs(innermost(indexing.row).stride[DOP_TABLE]) >
                                      dop_abs(innermost(indexing.slots).stride[DOP_TABLE]));
  *planned = keyed.lane_by_lane && row_suits && dense_enough(keyed) && width <= 8 &&
             dop_alignment(indexing.dtype) == width && slots < no_key &&
             shared_bytes(slots, most_threads) <= static_cast<size_t>(limits.shared_bytes) &&
             (indexing.lanes.count * indexing.row.count >= DOP_CUDA_BUCKET_MIN_LANES ||
              steps <= DOP_CUDA_BUCKET_SHORT_WALK);
  if (!*planned) return DOP_OK;
  const int64_t lanes = dop_max(
      1, dop_min(dop_min(wanted_entries / steps, wanted_keys / slots), indexing.lanes.count));
  shape.entries = static_cast<uint32_t>(lanes * steps);
  head.reserve(node, 1);
  lane_keys.reserve(node, keyed.entry_count);
  return finish_plan(indexing, lanes * slots, limits, error);
}

dop_status bucket_fold::plan_partition(dop_node *node, const dop_indexing &indexing,
                                       const keying &keyed, const dop_reduction &reduction,
                                       const gpu_limits &limits, bool *planned, dop_error *error) {
  constexpr int bits_per_pass = 8;
  constexpr int usual_low_bits = 11;
  start_plan(indexing, keyed, &reduction);
  *planned = indexing.row.count == 1 && dense_enough(keyed) && keyed.key_count <= INT32_MAX &&
             keyed.entry_count > DOP_CUDA_BLOCK_GROUP_ENTRIES;
  if (!*planned) return DOP_OK;
  // One pass of the sort, if the buckets that it leaves fit.
  int low_bits = static_cast<int>(dop_max(bits_for(keyed.key_count) - bits_per_pass, 0));
  if (shared_bytes(int64_t{1} << low_bits, most_threads) >
          static_cast<size_t>(limits.shared_bytes) ||
      low_bits > 15) {
    low_bits = usual_low_bits;
  }
  DOP_TRY(partition.plan(node, keyed, grouping::way::partitioned, limits, error, low_bits, width));
  head = partition.head;
  return finish_plan(indexing, int64_t{1} << low_bits, limits, error);
}

dop_status bucket_fold::run(const dop_launch *launch, const keying &keyed, dop_error *error) const {
  uint32_t *guard = &head.in(launch)->guard;
  bucket_job job{shape,
                 guard,
                 nullptr,
                 {},
                 {},
                 input_of(launch, DOP_VALUES_INPUT),
                 output_of(launch),
                 keyed.values_of_entry,
                 keyed.table_of_key};
  if (shape.entries > 0) {
    note(launch, DOP_CUDA_lane_buckets);
    const lane_key_writer sink{
        {}, keyed.keys, divisor<uint64_t>::of(shape.keys), lane_keys.in(launch)};
    DOP_TRY(clear(launch, guard, sizeof *guard, error));
    DOP_TRY(scan(launch, keyed.entries, guard, sink, error));
    job.lane_keys = sink.keys;
  } else {
    note(launch, DOP_CUDA_partition_buckets);
    DOP_TRY(partition.run(launch, keyed, error));
    job.sorted_keys = partition.grouped_keys(launch);
    job.dealer = partition.dealer();
    job.values = partition.sorted_payloads.in(launch);
    job.values_of_entry.inner_rank = 0;
    job.values_of_entry.outer_stride[0] = partition.sort.payload_bytes;
  }
  if (size.threads == 32) note(launch, DOP_CUDA_warp_buckets);
  return start(launch, error, kernel_for(*this), size, job);
}

}  // namespace dop
