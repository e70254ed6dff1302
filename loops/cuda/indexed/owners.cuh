// A write in which a block owns the keys that hash to it. It finds its entries, groups them by key,
// and then moves or folds each segment. No block waits for another.
//
// A small write is one launch: every block reads the whole index, and so knows by itself whether
// there is a bad entry. It may own only a strip of its rows. A larger write of narrow rows has its
// index split first, by chunks.cuh.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH

#include "loops/cuda/index/chunks.cuh"

namespace dop {

// A strip cut into pieces of one size, each for a thread.
struct strip_cut {
  uint32_t bytes;
  divisor<uint32_t> pieces;

  static strip_cut of(int strip_bytes, int bytes) {
    return {static_cast<uint32_t>(bytes), divisor<uint32_t>::of(strip_bytes / bytes)};
  }
};

// The rows of a call. A place in a row is a count of bytes, without the gaps between its runs.
struct owned_rows {
  char *table;
  const char *values;
  dop_reduction reduction;
  uint32_t row_bytes;
  uint32_t strip_bytes;  // of all strips but the last
  strip_cut units;       // the widest that can be moved
  strip_cut columns;     // that are folded together: a vector of floats, or an element
  strip_cut elements;
  space<terse, 1> values_of_entry;
  space<terse, 1> table_of_key;
  divisor<uint32_t> run_bytes;
  space<terse, 3> runs;

  __device__ offsets<3> column_at(uint32_t byte) const {
    if (runs.total == 1) return {{byte, 0, byte}};
    const uint32_t within = run_bytes.split(byte);
    const offsets<3> at = runs.locate(byte);
    return {{at.of[DOP_TABLE] + within, 0, at.of[DOP_VALUES] + within}};
  }
};

struct owned_write {
  bool in_chunks;
  dop_cuda_access access;
  dop_pattern fill;
  owned_rows rows;
  alignment strides;
  bool folds_vectors;
  uint32_t key_count;
  dop_owner_sizes sizes;
  line_check other_groups;
  grid size;
  union {
    hash_reader reader;
    chunk_grouping chunks;
  };

  dop_status plan(dop_node *node, const dop_cuda_request &request, const dop_pattern &value,
                  const keying &keyed, const dop_cuda_route &route, const dop_gpu_limits &limits,
                  dop_error *error);
  // It sets the guard, or clears it.
  dop_status run(const dop_launch *launch, control *head, dop_error *error) const;

 private:
  // In owners/of_chunks.cu.
  dop_status allow_chunk_owners(const dop_gpu_limits &limits, dop_error *error) const;
  dop_status run_chunk_owners(const dop_launch *launch, owned_rows bound, control *head,
                              dop_error *error) const;
};

}  // namespace dop

#endif
