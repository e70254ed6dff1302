#include <cuda_pipeline_primitives.h>

#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/indexed/staged.cuh"

namespace dop {
namespace {

constexpr int batch = 4;

// A bit for each slot, and for a line before them.
__device__ uint32_t mark_words(uint32_t slots) { return (slots + 64 + 31) / 32; }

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
    gather_lanes(const __grid_constant__ staged_lanes::shape shape, const char *table,
                 char *values) {
  extern __shared__ uint4 shared[];
  await_previous_kernel();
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
      const Element absent = bad >> i & 1 ? spoiled_unit<Element>(shape.of_bools) : fill;
      __stcs(reinterpret_cast<Element *>(values + found[i].values),
             found[i].slot >= 0 ? lane[static_cast<uint32_t>(found[i].slot)] : absent);
    }
    shape.entries.report_all(bad, first, end);
  }
}

// Scattered small writes cost the memory a read and a write each, in no order. Rewriting whole
// 64-byte lines, in order, is faster once most lines have one.
template <class Element>
__global__ void __launch_bounds__(block_threads)
    fill_lanes(const __grid_constant__ staged_lanes::shape shape, char *table,
               const uint32_t *guard) {
  constexpr uint32_t length = per_vector<Element>;
  constexpr uint32_t line_length = 4 * length;
  using vector = pack<Element, length>;
  extern __shared__ uint32_t marks[];
  await_previous_kernel();
  if (guard && *guard) return;
  const uint32_t begin = blockIdx.x * shape.steps;
  const uint32_t end = begin + shape.steps;
  // Places count from the start of the line that the lane begins in.
  Element *lane =
      reinterpret_cast<Element *>(table + shape.entries.places.locate(begin).of[DOP_TABLE]);
  const uint32_t skew = reinterpret_cast<uintptr_t>(lane) / sizeof(Element) % line_length;
  const uint32_t places = skew + shape.slots;
  lane -= skew;
  for (uint32_t word = threadIdx.x; word < mark_words(shape.slots); word += block_threads)
    marks[word] = 0;
  __syncthreads();
  for (uint32_t first = begin; first < end; first += block_threads * batch) {
    uint32_t item[batch];
    entry found[batch];
    take_items(first, end, item);
    const unsigned bad = shape.entries.read(item, found);
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const uint32_t place = skew + static_cast<uint32_t>(found[i].slot);
      if (found[i].slot >= 0) atomicOr(&marks[place / 32], 1U << place % 32);
    }
    shape.entries.report_all(bad, first, end);
  }
  __syncthreads();
  const Element value = static_cast<Element>(shape.fill.word[0]);
  for (uint32_t first = 0; first < places; first += block_threads * batch * length) {
    uint32_t marked[batch];
    bool whole[batch];
    vector old[batch];
    const auto place_of = [&](int i) { return first + (i * block_threads + threadIdx.x) * length; };
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const uint32_t place = place_of(i);
      marked[i] = place < places ? marks[place / 32] >> place % 32 & ((1U << length) - 1) : 0;
      const bool line_marked = __ballot_sync(whole_warp, marked[i]) >> (threadIdx.x & 28) & 15;
      whole[i] = line_marked && place >= skew && place + length <= places;
      if (whole[i]) old[i] = vector::load(lane + place);
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (whole[i]) {
        vector merged{};
#pragma unroll
        for (int e = 0; e < length; e++) merged.put(e, marked[i] >> e & 1 ? value : old[i].get(e));
        merged.store(lane + place_of(i));
      } else {
        for (uint32_t left = marked[i]; left; left &= left - 1)
          lane[place_of(i) + __ffs(left) - 1] = value;
      }
    }
  }
}

auto reader_for(int width) {
  return with_unit<8>(width, [](auto unit) { return gather_lanes<typename decltype(unit)::type>; });
}

}  // namespace

dop_status staged_lanes::plan(const dop_cuda_request &request, const dop_pattern &fill,
                              const dop_cuda_route &route, const dop_gpu_limits &limits,
                              dop_error *error) {
  const dop_indexing &indexing = *request.indexing;
  dop_dims dims;
  dop_list_lanes(&indexing, &dims);
  width = dop_width(indexing.dtype);
  size = {dims.count / indexing.walk.count, route.threads, route.shared_bytes};
  lanes = {entry_reader<narrow>::of(dims, indexing.rule),
           static_cast<uint32_t>(indexing.walk.count), static_cast<uint32_t>(indexing.slots.count),
           fill, indexing.dtype == DOP_BOOL};
  lanes.entries.read_once = false;
  // A fill's marks fit the 48 KB that every kernel may have.
  static_assert(DOP_CUDA_STAGED_MAX_SLOTS / 8 < 47 << 10);
  return request.access == DOP_CUDA_READ ? allow_shared_memory(reader_for(width), limits, error)
                                         : DOP_OK;
}

staged_lanes::shape staged_lanes::bound_to(const dop_launch *launch) const {
  shape bound = lanes;
  bound.entries.bind(launch, nullptr);
  return bound;
}

dop_status staged_lanes::read(const dop_launch *launch, dop_error *error) const {
  note(launch, DOP_CUDA_gather_lanes);
  return start(launch, error, reader_for(width), size, bound_to(launch), input_of(launch, 0),
               output_of(launch));
}

dop_status staged_lanes::fill(const dop_launch *launch, const uint32_t *guard,
                              dop_error *error) const {
  note(launch, DOP_CUDA_fill_lanes);
  return with_unit<8>(width, [&](auto unit) {
    return start(launch, error, fill_lanes<typename decltype(unit)::type>, size, bound_to(launch),
                 output_of(launch), guard);
  });
}

}  // namespace dop
