#include "helpers/nonzero.h"
#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/space.cuh"

// After launch.cuh, which names CUB's namespace.
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

using namespace dop;

namespace {

namespace blocks = dop_private::cub;

// A block takes a part of x, which is whole tiles. Parts are so few that each block can add up the
// counts of the others by itself.
constexpr int tile_elements = 32 * block_threads;
constexpr int most_parts = 2048;

struct nonzero_job {
  space<wide, 1> elements;
  uint64_t keep;
  bool in_packs;
  int64_t part_elements;
  int64_t parts;
  int64_t size;
  int64_t positions_stride;
  const char *x;
  uint32_t *marks;
  int64_t *counts;
  char *positions;
  int64_t *count;

  __device__ int64_t part_end() const {
    return dop_min((blockIdx.x + 1) * part_elements, static_cast<int64_t>(elements.total));
  }
  __device__ void store(int64_t place, int64_t position) const {
    if (place < size) *reinterpret_cast<int64_t *>(positions + place * positions_stride) = position;
  }
};

struct nonzero_state {
  nonzero_job job;  // without addresses
  int width;
  int64_t list_blocks;
  reserved<uint32_t> marks;
  reserved<int64_t> counts;
};

// The marks of eight elements.
template <class Stored>
__device__ uint32_t marks_at(const nonzero_job &job, uint64_t first) {
  constexpr int length = sizeof(Stored) == 1 ? 8 : per_vector<Stored>;
  const auto keep = static_cast<Stored>(job.keep);
  uint32_t marks = 0;
  if (job.in_packs && first + 8 <= job.elements.total) {
#pragma unroll
    for (int p = 0; p < 8; p += length) {
      const auto loaded = pack<Stored, length>::load(job.x + (first + p) * sizeof(Stored));
#pragma unroll
      for (int i = 0; i < length; i++) marks |= ((loaded.get(i) & keep) != 0) << (p + i);
    }
    return marks;
  }
#pragma unroll 1
  for (int i = 0; i < 8 && first + i < job.elements.total; i++) {
    const char *element = job.x + job.elements.offset(first + i);
    marks |= ((*reinterpret_cast<const Stored *>(element) & keep) != 0) << i;
  }
  return marks;
}

template <class Stored>
__global__ void __launch_bounds__(block_threads) mark(const __grid_constant__ nonzero_job job) {
  await_previous_kernel();
  using adder = blocks::BlockReduce<int64_t, block_threads>;
  __shared__ typename adder::TempStorage room;
  int64_t found = 0;
  for (int64_t tile = blockIdx.x * job.part_elements; tile < job.part_end();
       tile += tile_elements) {
    uint32_t marks[4];
    const int64_t first_byte = tile / 8 + threadIdx.x;
#pragma unroll
    for (int i = 0; i < 4; i++)
      marks[i] = marks_at<Stored>(job, 8 * (first_byte + i * block_threads));
#pragma unroll
    for (int i = 0; i < 4; i++) {
      reinterpret_cast<uint8_t *>(job.marks)[first_byte + i * block_threads] = marks[i];
      found += __popc(marks[i]);
    }
  }
  found = adder(room).Sum(found);
  if (threadIdx.x == 0) job.counts[blockIdx.x] = found;
}

__device__ int64_t count_in_parts(const nonzero_job &job, int64_t parts) {
  using adder = blocks::BlockScan<int64_t, block_threads>;
  __shared__ adder::TempStorage room;
  int64_t own = 0;
  int64_t all = 0;
  for (int64_t part = threadIdx.x; part < parts; part += block_threads) own += job.counts[part];
  adder(room).ExclusiveSum(own, own, all);
  __syncthreads();
  return all;
}

// A thread reads a word of marks, and its warp lists them together, so that stores are neighbours.
__global__ void __launch_bounds__(block_threads) list(const __grid_constant__ nonzero_job job) {
  await_previous_kernel();
  using scanner = blocks::BlockScan<uint32_t, block_threads>;
  __shared__ scanner::TempStorage room;
  const int64_t count = count_in_parts(job, job.parts);
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.count = count;
  for (int64_t place = count + int64_t{blockIdx.x} * block_threads + threadIdx.x; place < job.size;
       place += int64_t{gridDim.x} * block_threads) {
    job.store(place, -1);
  }
  const uint32_t lane = threadIdx.x % 32;
  int64_t listed = count_in_parts(job, dop_min(blockIdx.x, job.parts));
  for (int64_t tile = blockIdx.x * job.part_elements; tile < job.part_end() && listed < job.size;
       tile += tile_elements) {
    const uint32_t own = job.marks[tile / 32 + threadIdx.x];
    uint32_t before = 0;
    uint32_t in_tile = 0;
    scanner(room).ExclusiveSum(__popc(own), before, in_tile);
    for (uint32_t left = __ballot_sync(whole_warp, own); left; left &= left - 1) {
      const int holder = __ffs(left) - 1;
      const uint32_t marks = __shfl_sync(whole_warp, own, holder);
      const uint32_t place =
          __shfl_sync(whole_warp, before, holder) + __popc(marks & ((1U << lane) - 1));
      const int64_t position = tile + 32 * (threadIdx.x - lane + holder) + lane;
      if (marks >> lane & 1) job.store(listed + place, position);
    }
    listed += in_tile;
    __syncthreads();
  }
}

}  // namespace

dop_status dop_cuda_nonzero_prepare(dop_node *node, const dop_nonzero_args *args,
                                    dop_error *error) {
  auto *state = make_state<nonzero_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const int64_t tiles = dop_ceil_div(args->dims.count, tile_elements);
  nonzero_job &job = state->job;
  job.elements = space<wide, 1>::of(args->dims);
  job.keep = args->keep;
  job.in_packs = args->dims.rank == 1 && dop_inner_stride(&args->dims, 0) == args->width;
  job.part_elements = dop_max(dop_ceil_div(tiles, most_parts), 1) * tile_elements;
  job.parts = dop_ceil_div(args->dims.count, job.part_elements);
  job.size = args->size;
  job.positions_stride = args->positions_stride;
  state->width = args->width;
  state->list_blocks = dop_max(job.parts, dop_min(job.size / tile_elements + 1, most_parts));
  state->marks.reserve(node, tiles * block_threads);
  state->counts.reserve(node, job.parts);
  return DOP_OK;
}

dop_status dop_cuda_nonzero(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<nonzero_state>(launch);
  nonzero_job job = state.job;
  job.x = input_of(launch, 0);
  job.in_packs &= alignment{}.with(job.x).widest() == 16;
  job.marks = state.marks.in(launch);
  job.counts = state.counts.in(launch);
  job.positions = output_of(launch, 0);
  job.count = reinterpret_cast<int64_t *>(output_of(launch, 1));
  dop_queue_note_route(launch->queue, "marks");
  DOP_TRY(with_unit<8>(state.width, [&](auto unit) {
    return start(launch, error, mark<typename decltype(unit)::type>, {job.parts}, job);
  }));
  return start(launch, error, list, {state.list_blocks}, job);
}
