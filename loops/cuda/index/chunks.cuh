// Groups an index in two launches, with no pass over all of it at once.
//
// The first sorts each chunk of the index by owner, where it lies, and notes each owner's slice. In
// the second, each owner goes through its slices in order:
//
//   keys            5 2 4 5 | 2 7 4 2        two chunks; odd keys have owner 1
//   split           2 4 5 5 | 2 4 2 7
//   owner 0         2 4 2 4 2
//   owner 1         5 5 7
#ifndef DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH
#define DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH

#include "loops/cuda/index/groups_out.cuh"
#include "loops/cuda/index/key_hash.cuh"
#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/index/segment_lists.cuh"

namespace dop {

struct alignas(8) dealt_entry {
  uint32_t payload;  // the entry's number, or its value if that is carried
  uint32_t low;      // its key's number among its owner's
};

// An owner's part of a chunk.
struct alignas(4) slice {
  static constexpr uint16_t refused = 0xffff;  // as a length: the chunk has a bad index

  uint16_t begin;
  uint16_t length;
};

struct split_index {
  dop_chunk_sizes sizes;
  key_hash hash;
  control *head;
  slice *slices;  // for each chunk, one for each owner
  dealt_entry *entries;
  dealt_entry *spares[2];  // for owners that sort

  __device__ uint32_t owners() const { return 1U << hash.owner_bits; }
  __device__ slice slice_of(uint32_t chunk, uint32_t owner) const {
    return slices[chunk * owners() + owner];
  }

  // A barrier, at which an owner learns whether any of its threads met a refused slice.
  __device__ bool is_refused(bool met_one) const {
    if (!__syncthreads_or(met_one)) return false;
    if (threadIdx.x == 0) head->guard = 1;
    return true;
  }
};

// Single elements that travel with their keys, so that no owner reads them at random.
struct carried_values {
  const char *values;  // null: the payloads are the entries' numbers
  int width;
  uint32_t mask;  // is applied on the way
  space<terse, 1> values_of_entry;
};

struct chunk_grouping {
  hash_reader reader;
  dop_chunk_sizes sizes;
  key_hash hash;
  reserved<dealt_entry> entries, spares[2];
  reserved<slice> slices;

  dop_status plan(dop_node *node, const dop_index_rule &rule, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  split_index in(const dop_launch *launch, control *head) const;
  grid owner_blocks() const {
    return {sizes.helpers + (1 << hash.owner_bits), sizes.owner_threads, sizes.owner_shared_bytes};
  }

  // The first launch, which checks the index and leaves a fresh control. For the second, see
  // chunk_stream.cuh and chunk_sort.cuh.
  dop_status split(const dop_launch *launch, control *head, const carried_values &carried,
                   dop_error *error, int input = DOP_INDEX_INPUT) const;

  // In chunk_lists.cu: a second launch that writes the entries' numbers in their groups, and lists
  // those.
  dop_status allow_lists(const dop_gpu_limits &limits, dop_error *error) const;
  dop_status list(const dop_launch *launch, uint32_t *grouped, const segment_lists &lists,
                  dop_error *error) const;
  // Or one that writes all of group_index's results, if each owner has a range of the keys.
  dop_status allow_order(const dop_gpu_limits &limits, dop_error *error) const;
  dop_status order(const dop_launch *launch, control *head, const groups_out &out,
                   dop_error *error) const;
};

}  // namespace dop

#endif
