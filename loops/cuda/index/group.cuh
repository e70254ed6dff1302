// Groups an index by a global sort, which brings the entries of each key together, in their order.
#ifndef DOP_LOOPS_CUDA_INDEX_GROUP_CUH
#define DOP_LOOPS_CUDA_INDEX_GROUP_CUH

#include "loops/cuda/index/groups_out.cuh"
#include "loops/cuda/index/key_hash.cuh"
#include "loops/cuda/index/keys.cuh"
#include "loops/cuda/index/sort.cuh"

namespace dop {

struct key_array {
  const void *keys;
  int key_bytes;
  uint32_t count;

  __device__ uint64_t operator[](uint32_t i) const {
    return key_bytes == 4 ? __ldg(static_cast<const uint32_t *>(keys) + i)
                          : __ldg(static_cast<const unsigned long long *>(keys) + i);
  }

  // The branch is outside the loops, so that the loads are in flight together.
  template <int Batch>
  __device__ void load_each(const uint32_t (&place)[Batch], uint64_t (&key)[Batch]) const {
    if (key_bytes == 4) {
#pragma unroll
      for (int i = 0; i < Batch; i++)
        key[i] = __ldg(static_cast<const uint32_t *>(keys) + place[i]);
    } else {
#pragma unroll
      for (int i = 0; i < Batch; i++)
        key[i] = __ldg(static_cast<const unsigned long long *>(keys) + place[i]);
    }
  }

  // The first place in [low, high) whose key is not `before`, which holds for a prefix.
  template <class Predicate>
  __device__ uint32_t partition_point(uint32_t low, uint32_t high, Predicate before) const {
    while (low < high) {
      const uint32_t middle = low + (high - low) / 2;
      if (before((*this)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  __device__ uint32_t first_at_least(uint64_t key) const {
    return partition_point(0, count, [key](uint64_t other) { return other < key; });
  }
};

// Marks the hash that stands in for a skipped entry's key in a partition.
constexpr uint32_t skipped_flag = 1U << 31;

struct grouping {
  pair_sort sort;
  bool is_partition;
  key_hash hash;  // of a partition
  int value_width;
  size_t scratch_bytes;
  reserved<char> keys, payloads, sorted_keys, sorted_payloads;
  reserved<char> scratch;  // last in the workspace, and free once `run` is done

  // Sorts the entries' numbers by key.
  dop_status plan(dop_node *node, const keying &keyed, dop_error *error);
  // Sorts hashed keys by owner only, and with them values of `width` bytes.
  dop_status plan_partition(dop_node *node, const keying &keyed, const dop_key_split &split,
                            int width, dop_error *error);
  // Checks the index, and leaves a fresh control.
  dop_status run(const dop_launch *launch, const keying &keyed, control *head, dop_error *error,
                 int input = DOP_INDEX_INPUT) const;

  key_array grouped_keys(const dop_launch *launch) const {
    return {sorted_keys.in(launch), sort.key_bytes, sort.count};
  }
  const uint32_t *grouped_entries(const dop_launch *launch) const {
    return reinterpret_cast<const uint32_t *>(sorted_payloads.in(launch));
  }

  // After `run`: the entries in order, and where each key's begin.
  dop_status write_groups(const dop_launch *launch, const control *head, const groups_out &out,
                          dop_error *error) const;

 private:
  dop_status reserve(dop_node *node, dop_error *error);
};

}  // namespace dop

#endif
