// A write in which a block owns the keys that hash to it, and a strip of their rows. It finds its
// entries, sorts them by key, and then moves or folds each segment. No block waits for another.
//
// A small write is one launch: every block reads the whole index, and so knows by itself whether
// there is a bad entry. A larger reduce of narrow rows has its index split first, by chunks.cuh.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_CUH

#include "loops/cuda/index/chunks.cuh"

namespace dop {

// The rows of a call. A place in a row is a count of bytes, without the gaps between its runs.
struct owned_rows {
  char *table;
  const char *values;
  dop_reduction reduction;
  dop_tile_sizes tiles;
  uint32_t row_bytes;
  int unit_bytes;
  divisor<uint32_t> strip_units;
  key_scrambler hashing;
  space<narrow, 1> values_of_entry;
  space<narrow, 1> table_of_key;
  divisor<uint32_t> run_bytes;
  space<narrow, 3> runs;

  __device__ offsets<3> column_at(uint32_t byte) const {
    if (runs.total == 1) return {{byte, 0, byte}};
    const uint32_t within = run_bytes.split(byte);
    const offsets<3> at = runs.locate(byte);
    return {{at.of[DOP_TABLE] + within, 0, at.of[DOP_VALUES] + within}};
  }
  __device__ const char *values_of(uint32_t entry) const {
    return values + values_of_entry.offset(entry);
  }
  __device__ char *target_of(uint32_t hash) const {
    return table + table_of_key.offset(hashing.key_of(hash));
  }
};

struct owned_write {
  bool in_chunks;
  dop_cuda_access access;
  dop_pattern fill;
  owned_rows rows;
  alignment strides;
  dop_owner_sizes sizes;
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
  dop_status run_chunk_owners(const dop_launch *launch, const owned_rows &bound, control *head,
                              dop_error *error) const;
};

}  // namespace dop

#endif
