// Writes whose order matters work on numbers. An entry's number grows along the walk. A key numbers
// a destination: a slot in a lane.
#ifndef DOP_LOOPS_CUDA_INDEX_KEYS_CUH
#define DOP_LOOPS_CUDA_INDEX_KEYS_CUH

#include "loops/cuda/index/check.cuh"
#include "loops/cuda/index/hashes.cuh"

namespace dop {

dop_status check_entry_count(int64_t count, dop_error *error);

struct key_rule {
  int64_t slot_step;
  uint64_t skipped;  // the key of an entry that has no slot

  __device__ uint64_t of(const entry &found) const {
    return found.slot < 0 ? skipped : found.table + found.slot * slot_step;
  }
};

struct keying {
  entry_plan entries;  // in their order; the TABLE offset is a lane's first key
  key_rule keys;
  int64_t entry_count;
  int64_t key_count;
  int64_t key_limit;  // above every key that a run without a bad index has
  space<wide, 1> values_of_entry;
  space<wide, 1> table_of_key;
  alignment strides;

  dop_dims entry_dims;
  dop_dims table_dims;

  dop_status plan(const dop_indexing &indexing, dop_error *error);
  hash_reader hashes(const dop_index_rule &rule, uint32_t factor = 1) const {
    return hash_reader::of(entry_dims, rule, keys.slot_step, factor);
  }
};

}  // namespace dop

#endif
