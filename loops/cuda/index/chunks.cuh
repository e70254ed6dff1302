// Groups an index in two launches, with no pass over all of it at once.
//
// The first sorts each chunk of the index by owner, where it lies, and notes each owner's slice. In
// the second, each owner collects its slices in order, sorts them by key and lists its segments:
//
//   keys            5 2 4 5 | 2 7 4 2        two chunks; odd keys have owner 1
//   split           2 4 5 5 | 2 4 2 7
//   owner 0         2 4 2 4 2  ->  2 2 2 4 4
//   owner 1         5 5 7
#ifndef DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH
#define DOP_LOOPS_CUDA_INDEX_CHUNKS_CUH

#include "loops/cuda/index/key_hash.cuh"
#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/index/segment_lists.cuh"

namespace dop {

struct alignas(8) hashed_entry {
  uint32_t entry;
  uint32_t hash;
};

// An owner's part of a chunk.
struct alignas(4) slice {
  uint16_t begin;
  uint16_t length;
};

struct chunk_grouping {
  dop_chunk_sizes sizes;
  key_hash hash;
  reserved<hashed_entry> split, spares[2];
  reserved<slice> slices;
  reserved<uint32_t> grouped;

  dop_status plan(dop_node *node, const keying &keyed, const dop_cuda_route &route,
                  const dop_gpu_limits &limits, dop_error *error);
  // Checks the index, and leaves a fresh control, `grouped` and the lists.
  dop_status run(const dop_launch *launch, const keying &keyed, const segment_lists &lists,
                 dop_error *error) const;
};

}  // namespace dop

#endif
