// Writes whose order matters work on numbers. An entry's number grows along the walk. A key numbers
// a destination: a slot in a lane.
#ifndef DOP_LOOPS_CUDA_INDEX_KEYS_CUH
#define DOP_LOOPS_CUDA_INDEX_KEYS_CUH

#include "loops/cuda/index/resolve.cuh"

namespace dop {

// So that an entry's number, and that number plus one, fit 32 bits.
constexpr int64_t most_keyed_entries = UINT32_MAX - 65536;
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
  bool lane_by_lane;  // entries and keys both
  space<wide, 1> values_of_entry;
  space<wide, 1> table_of_key;
  alignment strides;

  dop_status plan(const dop_indexing &indexing, dop_error *error);
};

// The head of the workspace of a write in several steps. It starts zeroed.
struct control {
  uint32_t guard;
  uint32_t segment_count[4];
  unsigned long long next_strip;
};

}  // namespace dop

#endif
