#include <cuda_pipeline_primitives.h>

#include "loops/cuda/staged_gather.cuh"

namespace dop {
namespace {

constexpr int batch = 4;

// Keeps the lane's place within 16 bytes, so that all but its ends move as vectors.
template <class Element>
__device__ const Element *stage(const char *lane, uint32_t slots, char *shared) {
  constexpr uint32_t width = sizeof(Element);
  const uint32_t skew = reinterpret_cast<uintptr_t>(lane) % 16;
  const uint32_t bytes = slots * width;
  const uint32_t head = (16 - skew) % 16;
  const uint32_t tail = head + (bytes - head) / 16 * 16;
  char *staged = shared + skew;
  for (uint32_t at = head + threadIdx.x * 16; at < tail; at += blockDim.x * 16) {
    __pipeline_memcpy_async(staged + at, lane + at, 16);
  }
  __pipeline_commit();
  const uint32_t end_byte = threadIdx.x * width;
  const uint32_t at = end_byte < head ? end_byte : end_byte - head + tail;
  if (at < bytes)
    *reinterpret_cast<Element *>(staged + at) = *reinterpret_cast<const Element *>(lane + at);
  return reinterpret_cast<const Element *>(staged);
}

template <class Element>
__global__ void __launch_bounds__(1024)
    gather_lanes(const __grid_constant__ staged_gather::shape shape, const char *table,
                 char *values) {
  extern __shared__ uint4 shared[];
  const uint32_t begin = blockIdx.x * shape.steps;
  const uint32_t end = begin + shape.steps;
  const Element *lane = stage<Element>(table + shape.entries.places.locate(begin).of[DOP_TABLE],
                                       shape.slots, reinterpret_cast<char *>(shared));
  const Element fill = static_cast<Element>(shape.fill.word[0]);
  for (uint32_t first = begin; first < end; first += blockDim.x * batch) {
    uint32_t item[batch];
    entry found[batch];
    const int real = take_items(first, end, item);
    const unsigned bad = shape.entries.read(item, found);
    if (first == begin) {
      __pipeline_wait_prior(0);
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (i >= real) break;
      __stcs(reinterpret_cast<Element *>(values + found[i].values),
             found[i].slot >= 0 ? lane[static_cast<uint32_t>(found[i].slot)] : fill);
    }
    shape.entries.report_all(bad, first, end);
  }
}

auto kernel_for(int width) {
  return with_unit<8>(width, [](auto unit) { return gather_lanes<typename decltype(unit)::type>; });
}

}  // namespace

dop_status staged_gather::plan(const dop_indexing &indexing, const dop_pattern &fill,
                               const gpu_limits &limits, bool *planned, dop_error *error) {
  width = dop_width(indexing.dtype);
  dop_dims dims = indexing.row;
  dop_dims_add_all(&dims, &indexing.lanes);
  const int64_t lane_count = dims.count;
  const int64_t lane_bytes = indexing.slots.count * width;
  dop_dims_add_all(&dims, &indexing.walk);
  dop_dims_merge(&dims);
  // Unstaged, each step would fetch a 32-byte sector.
  const bool pays = indexing.walk.count >= lane_bytes / 16 &&
                    lane_count >= DOP_CUDA_STAGED_MIN_LANES &&
                    lane_bytes >= DOP_CUDA_STAGED_LANE_MIN_BYTES &&
                    lane_bytes <= dop_min(DOP_CUDA_STAGED_LANE_MAX_BYTES, limits.shared_bytes - 16);
  *planned = pays && width <= 8 && dop_alignment(indexing.dtype) == width &&
             indexing.rule.depth == 1 && fits_narrow(dims) && indexing.slots.rank == 1 &&
             indexing.slots.dim[0].stride[DOP_TABLE] == width &&
             innermost(dims).stride[DOP_VALUES] == width && !knob("K_NOSTAGE", 0);
  if (!*planned) return DOP_OK;
  lanes = {entry_reader<narrow>::of(dims, indexing.rule),
           static_cast<uint32_t>(indexing.walk.count), static_cast<uint32_t>(indexing.slots.count),
           fill};
  return allow_shared_memory(kernel_for(width), limits, error);
}

dop_status staged_gather::run(const dop_launch *launch, dop_error *error) const {
  shape bound = lanes;
  bound.entries.bind(launch, nullptr);
  // Long lanes leave room for few blocks, which then need more threads.
  const size_t bytes = size_t{lanes.slots} * width;
  const int threads = knob("K_STAGET", bytes > 49152 ? 1024 : bytes > 24576 ? 512 : 256);
  note(launch, DOP_CUDA_gather_lanes);
  return start(launch, error, kernel_for(width),
               {lanes.entries.places.total / lanes.steps, threads, bytes + 16}, bound,
               input_of(launch, 0), output_of(launch));
}

}  // namespace dop
