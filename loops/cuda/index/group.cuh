// Group by index: brings the entries of each key together, in their order.
#ifndef DOP_LOOPS_CUDA_INDEX_GROUP_CUH
#define DOP_LOOPS_CUDA_INDEX_GROUP_CUH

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

// Deals keys out to the buckets of a partition, a sector's worth at a time, so that neither
// neighbouring nor evenly spaced keys crowd one. A dealt key has its bucket above its `low_bits`.
struct key_dealer {
  static constexpr uint32_t skipped_flag = 1U << 31;

  int low_bits;
  int bucket_bits;

  __device__ int hand_bits() const { return min(low_bits, 3); }
  __device__ uint32_t scramble(uint32_t number) const {
    return number * 0x9e3779b1U >> (32 - bucket_bits);
  }
  static __device__ uint32_t lowest(uint32_t number, int bits) {
    return number & ((1U << bits) - 1);
  }

  __device__ uint32_t deal(uint32_t key) const {
    const uint32_t round = key >> hand_bits() >> bucket_bits;
    const uint32_t bucket = lowest((key >> hand_bits()) + scramble(round), bucket_bits);
    return bucket << low_bits | round << hand_bits() | lowest(key, hand_bits());
  }
  __device__ uint32_t deal_skipped(uint32_t entry) const {
    return skipped_flag | scramble(entry) << low_bits;
  }

  __device__ uint32_t key_at(uint32_t bucket, uint32_t place) const {
    const uint32_t round = place >> hand_bits();
    const uint32_t hand = round << bucket_bits | lowest(bucket - scramble(round), bucket_bits);
    return hand << hand_bits() | lowest(place, hand_bits());
  }
};

// Each way checks the index, and leaves a fresh `control` with its guard.
struct grouping {
  enum class way {
    any_order,  // of the keys
    sorted,
    partitioned  // dealt, sorted by bucket only, and with the values in place of entry numbers
  };

  pair_sort sort;
  int block_count;  // of the grouping in shared memory, or 0
  int value_width;  // when partitioned
  size_t scratch_bytes;
  reserved<control> head;
  reserved<char> keys, payloads, sorted_keys, sorted_payloads;
  reserved<char> scratch;  // last in the workspace, and free once `run` is done

  dop_status plan(dop_node *node, const keying &keyed, way, const gpu_limits &limits,
                  dop_error *error, int low_bits = 0, int width = 0);
  dop_status run(const dop_launch *launch, const keying &keyed, dop_error *error,
                 int input = DOP_INDEX_INPUT) const;

  key_dealer dealer() const { return {sort.first_bit, sort.end_bit - sort.first_bit}; }
  key_array grouped_keys(const dop_launch *launch) const {
    return {sorted_keys.in(launch), sort.key_bytes, sort.count};
  }
  const uint32_t *grouped_entries(const dop_launch *launch) const {
    return reinterpret_cast<const uint32_t *>(sorted_payloads.in(launch));
  }

  // After a sorted run: the entries in order, and where each key's begin.
  dop_status write_groups(const dop_launch *launch, const keying &keyed, int width,
                          int64_t order_stride, int64_t offsets_stride, dop_error *error) const;
};

}  // namespace dop

#endif
