#include "loops/cuda/indexed/buckets/rounds.cuh"
#include "loops/cuda/indexed/buckets/turns.cuh"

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

template <class Fold>
__global__ void __launch_bounds__(DOP_BUCKET_MOST_THREADS)
    fold_buckets(const __grid_constant__ bucket_job job) {
  // Far below what the bits of a claim allow, so that ordinary inputs exercise the restart.
  constexpr uint32_t rounds_before_restart = 256;
  extern __shared__ uint4 shared[];
  __shared__ uint32_t bounds[2];
  await_previous_kernel();
  if (*job.guard) return;
  uint32_t row_element = blockIdx.x;
  const uint32_t number = job.shape.buckets.split(row_element);
  bucket<Fold> own(job, number, row_element, shared);
  uint32_t begin = number * job.shape.entries;
  uint32_t end = begin + min(job.shape.entries, job.shape.entry_count - begin);
  if (!job.shape.of_lanes) {
    if (threadIdx.x < 2) {
      const uint64_t bound = own.first_key + threadIdx.x * job.shape.keys;
      bounds[threadIdx.x] = job.sorted_keys.partition_point(
          0, job.shape.entry_count,
          [bound](uint64_t key) { return (key & ~skipped_flag) < bound; });
    }
    __syncthreads();
    begin = bounds[0];
    end = bounds[1];
    if (begin == end) return;
  }
  const uint32_t tile_size = blockDim.x * batch;
  tile_of<Fold> next = own.request(begin, end);
  own.open();
  __syncthreads();
  for (uint32_t first = begin; first < end; first += tile_size) {
    tile_of<Fold> now = next;
    if (first + tile_size < end) next = own.request(first + tile_size, end);
    const uint32_t entries = min(tile_size, end - first);
    const unsigned waiting = own.admit(now, entries);
    if constexpr (bucket<Fold>::assigning) {
      keep_last(own, now, waiting);
    } else if (job.shape.method == DOP_BUCKET_TURNS) {
      take_turns(own, now, waiting);
    } else {
      go_in_rounds(own, now, waiting, entries);
    }
    if (own.round > rounds_before_restart) own.restart_rounds();
  }
  own.close();
}

auto kernel_for(const bucket_fold &plan) {
  if (plan.shape.method == DOP_BUCKET_LAST_WINS) {
    return with_unit<8>(plan.width, [](auto element) {
      return fold_buckets<assignment<typename decltype(element)::type>>;
    });
  }
  return with_fold(plan.shape.reduction,
                   [](auto chosen) { return fold_buckets<decltype(chosen)>; });
}

}  // namespace

dop_status bucket_fold::plan(dop_node *node, const dop_cuda_request &request, const keying &keyed,
                             const dop_cuda_route &route, const dop_gpu_limits &limits,
                             dop_error *error) {
  const dop_indexing &indexing = *request.indexing;
  const dop_bucket_sizes &sizes = route.buckets;
  width = dop_width(indexing.dtype);
  shape = {request.reduction,
           sizes.method,
           route.kind == DOP_ROUTE_buckets_of_lanes,
           static_cast<uint32_t>(sizes.keys),
           static_cast<uint32_t>(sizes.entries),
           divisor<uint32_t>::of(sizes.count),
           static_cast<uint64_t>(keyed.key_count),
           static_cast<uint32_t>(keyed.entry_count),
           space<narrow, 3>::of(indexing.row)};
  size = {sizes.count * indexing.row.count, route.threads, route.shared_bytes};
  if (shape.of_lanes) {
    lane_keys.reserve(node, keyed.entry_count);
  } else {
    DOP_TRY(partition.plan_partition(node, keyed, route.split, width, error));
  }
  return allow_shared_memory(kernel_for(*this), limits, error);
}

dop_status bucket_fold::run(const dop_launch *launch, const keying &keyed, control *head,
                            dop_error *error) const {
  uint32_t *guard = &head->guard;
  bucket_job job{shape,
                 guard,
                 nullptr,
                 {},
                 {},
                 input_of(launch, DOP_VALUES_INPUT),
                 output_of(launch),
                 keyed.values_of_entry,
                 keyed.table_of_key};
  if (shape.of_lanes) {
    note(launch, DOP_CUDA_lane_buckets);
    const lane_key_writer sink{
        {}, keyed.keys, divisor<uint64_t>::of(shape.keys), lane_keys.in(launch)};
    DOP_TRY(clear_control(launch, head, error));
    DOP_TRY(scan(launch, keyed.entries, guard, sink, error));
    job.lane_keys = sink.keys;
  } else {
    note(launch, DOP_CUDA_partition_buckets);
    DOP_TRY(partition.run(launch, keyed, head, error));
    job.sorted_keys = partition.grouped_keys(launch);
    job.hash = partition.hash;
    job.values = partition.sorted_payloads.in(launch);
    job.values_of_entry.inner_rank = 0;
    job.values_of_entry.outer_stride[0] = partition.sort.payload_bytes;
  }
  if (shape.method == DOP_BUCKET_TURNS) note(launch, DOP_CUDA_warp_buckets);
  return start(launch, error, kernel_for(*this), size, job);
}

}  // namespace dop
