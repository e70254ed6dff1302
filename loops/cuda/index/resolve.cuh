// Reading the entries of an index, and resolving them to slots.
#ifndef DOP_LOOPS_CUDA_INDEX_RESOLVE_CUH
#define DOP_LOOPS_CUDA_INDEX_RESOLVE_CUH

#include <declops/device.cuh>

#include "loops/cuda/common/space.cuh"
#include "loops/indexing.h"

namespace dop {

// What is read once should not push the table out of the L2 cache.
template <bool Once, class Number>
__device__ Number load_number(const char *address) {
  const Number *number = reinterpret_cast<const Number *>(address);
  return Once ? __ldcs(number) : __ldg(number);
}

// The branch on the width is outside the loops, so that the loads are in flight together.
template <bool Once, int Batch>
__device__ void load_indices(const char *index, const int64_t (&at)[Batch], int width,
                             int64_t (&value)[Batch]) {
  if (width == 8) {
#pragma unroll
    for (int i = 0; i < Batch; i++) value[i] = load_number<Once, long long>(index + at[i]);
  } else {
#pragma unroll
    for (int i = 0; i < Batch; i++) value[i] = load_number<Once, int>(index + at[i]);
  }
}

template <int Batch>
__device__ void resolve_each(int64_t (&value)[Batch], int64_t extent, dop_index_mode mode) {
  bool plain = true;
#pragma unroll
  for (int i = 0; i < Batch; i++)
    plain &= static_cast<uint64_t>(value[i]) < static_cast<uint64_t>(extent);
  if (plain) return;
#pragma unroll
  for (int i = 0; i < Batch; i++) value[i] = dop_resolve_index(value[i], extent, mode);
}

// An entry with its slot, which is negative if it is skipped or bad.
struct entry {
  int64_t slot;
  int64_t table;  // offsets, without the slot's
  int64_t values;
};

// The narrow form also takes only entries of one number.
template <class Form>
struct entry_reader {
  using form = Form;
  using count = typename Form::count;

  space<Form, DOP_DIM_STRIDES> places;
  dop_index_rule rule;
  int64_t first_position;
  const char *index;
  int input;
  bool read_once;  // clear it where no table competes for the cache: plain loads are faster
  dop_index_report report;
  uint32_t *guard;  // if there is one, a bad index sets it

  static entry_reader of(const dop_dims &dims, const dop_index_rule &rule) {
    entry_reader made{};
    made.places = space<Form, DOP_DIM_STRIDES>::of(dims);
    made.rule = rule;
    made.read_once = true;
    for (int d = 0; d < dims.rank; d++) made.read_once &= dims.dim[d].stride[DOP_INDEX] != 0;
    return made;
  }

  void bind(const dop_launch *launch, uint32_t *bad_index_guard,
            int index_input = DOP_INDEX_INPUT) {
    note(launch, std::is_same_v<Form, narrow> ? DOP_CUDA_narrow_index : DOP_CUDA_wide_index);
    index = input_of(launch, index_input);
    input = index_input;
    report = launch->report;
    guard = bad_index_guard;
  }

  __device__ __noinline__ void report_bad(count item) const {
    const offsets<DOP_DIM_STRIDES> at = places.locate(item);
    int32_t component = 0;
    dop_resolve_entry(&rule, index + at.of[DOP_INDEX], &component);
    const int64_t extent = rule.extent[component];
    const char *number = index + at.of[DOP_INDEX] + component * rule.component_stride;
    if (guard) *guard = 1;
    // This second read may find a good index. A range that holds it says that it has changed.
    const int64_t value = dop_load_index(number, rule.width);
    const bool changed = dop_resolve_index(value, extent, rule.mode) != DOP_SLOT_BAD;
    dop_report_bad_index(report, input, first_position + at.of[DOP_POSITION] + component, value,
                         changed ? dop_min(value, 0) : dop_lowest_index(extent, rule.mode), extent);
  }

  // Returns a bit for each item that is bad, to be passed to `report_all` once registers are free.
  template <int Batch>
  __device__ unsigned read(const count (&item)[Batch], entry (&found)[Batch]) const {
    int64_t index_at[Batch];
    int64_t slot[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      const offsets<DOP_DIM_STRIDES> at = places.locate(item[i]);
      index_at[i] = at.of[DOP_INDEX];
      found[i].table = at.of[DOP_TABLE];
      found[i].values = at.of[DOP_VALUES];
    }
    if (std::is_same_v<Form, narrow> || rule.depth == 1) {
      if (read_once) {
        load_indices<true>(index, index_at, rule.width, slot);
      } else {
        load_indices<false>(index, index_at, rule.width, slot);
      }
      resolve_each(slot, rule.extent[0], rule.mode);
    } else {
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        int32_t component = 0;
        slot[i] = dop_resolve_entry(&rule, index + index_at[i], &component);
      }
    }
    unsigned bad = 0;
#pragma unroll
    for (int i = 0; i < Batch; i++) {
      found[i].slot = slot[i];
      bad |= (slot[i] == DOP_SLOT_BAD) << i;
    }
    return bad;
  }

  // For items that take_items gave from `first`.
  __device__ void report_all(unsigned bad, count first, count end) const {
    for (; bad; bad &= bad - 1) {
      report_bad(min(first + (__ffs(bad) - 1) * blockDim.x + threadIdx.x, end - 1));
    }
  }
};

struct entry_plan : either_form<entry_reader> {
  void plan(const dop_dims &dims, const dop_index_rule &rule) {
    either_form::plan(dop_fits_narrow(&dims) && rule.depth == 1, dims, rule);
  }
};

}  // namespace dop

#endif
