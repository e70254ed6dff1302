// Groups an index in two launches, with no pass over all of it at once.
//
// The first sorts each chunk of the index by owner, where it lies, and notes each owner's slice. In
// the second, each owner collects its slices in order, and sorts them by key:
//
//   keys            5 2 4 5 | 2 7 4 2        two chunks; odd keys have owner 1
//   split           2 4 5 5 | 2 4 2 7
//   owner 0         2 4 2 4 2  ->  2 2 2 4 4
//   owner 1         5 5 7
#ifndef DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH
#define DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH

#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/index/segment_lists.cuh"

namespace dop {

struct alignas(8) hashed_entry {
  uint32_t entry;
  uint32_t hash;
};

// An owner's part of a chunk.
struct alignas(4) slice {
  static constexpr uint16_t refused = 0xffff;  // as a length: the chunk has a bad index

  uint16_t begin;
  uint16_t length;
};

struct split_index {
  dop_chunk_sizes sizes;
  key_scrambler hashing;
  int owner_bits;
  control *head;
  slice *slices;  // for each chunk, one for each owner
  hashed_entry *entries;
  hashed_entry *spares[2];
};

struct chunk_grouping {
  hash_reader reader;
  dop_chunk_sizes sizes;
  int owner_bits;
  reserved<hashed_entry> entries, spares[2];
  reserved<slice> slices;

  dop_status plan(dop_node *node, const dop_index_rule &rule, const keying &keyed,
                  const dop_cuda_route &route, const dop_gpu_limits &limits, dop_error *error);
  split_index in(const dop_launch *launch, control *head) const;
  grid owner_blocks() const {
    return {1 << owner_bits, DOP_CHUNK_THREADS, sizes.owner_shared_bytes};
  }

  // The first launch, which checks the index and leaves a fresh control. For the second, see
  // chunk_owner.cuh.
  dop_status split(const dop_launch *launch, control *head, dop_error *error) const;
  // A second launch that writes the entries' numbers in their groups, and lists those.
  dop_status list(const dop_launch *launch, uint32_t *grouped, const segment_lists &lists,
                  dop_error *error) const;
};

}  // namespace dop

#endif
