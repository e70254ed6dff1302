// The frame of the elementwise kernels. The innermost dimension is cut into items of Length
// elements, at the output's vector boundaries, so a row's first and last item may be partial.
#ifndef DOP_LOOPS_CUDA_ELEMENTWISE_CUH
#define DOP_LOOPS_CUDA_ELEMENTWISE_CUH

#include "loops/cuda/pack.cuh"
#include "loops/cuda/space.cuh"
#include "loops/elementwise.h"

namespace dop {

template <int Length>
struct stretch {
  offsets<DOP_DIM_STRIDES> at;  // of its first element, which may not exist
  int begin;                    // the elements that do
  int end;

  __device__ bool whole() const { return end - begin == Length; }
};

template <class Form>
struct row_frame {
  using form = Form;
  using count = typename Form::count;
  using stride = typename Form::stride;

  space<Form, DOP_DIM_STRIDES> rows;
  divisor<count> items_per_row;
  divisor<count> period;  // a thread's items are this far apart
  count total;
  stride extent;
  stride step[DOP_DIM_STRIDES];

  static row_frame of(const dop_dims &outer, const dop_dim &inner, int64_t per_row, int64_t apart) {
    row_frame made{space<Form, DOP_DIM_STRIDES>::of(outer),
                   divisor<count>::of(per_row),
                   divisor<count>::of(apart),
                   static_cast<count>(outer.count * per_row),
                   static_cast<stride>(inner.extent),
                   {}};
    for (int o = 0; o < DOP_DIM_STRIDES; o++) made.step[o] = static_cast<stride>(inner.stride[o]);
    return made;
  }

  int64_t blocks(int batch) const {
    const int64_t apart = period.value;
    return dop_ceil_div(dop_ceil_div(total, apart * batch) * apart, block_threads);
  }

  // Item i of this thread's Batch. The output's elements are Width bytes.
  template <int Length, int Batch, int Output, int Width>
  __device__ stretch<Length> find(int i, const char *output) const {
    count row = count{blockIdx.x} * block_threads + threadIdx.x;
    const count phase = period.split(row);
    row = (row * Batch + i) * period.value + phase;
    const bool exists = row < total;
    stride first = static_cast<stride>(items_per_row.split(row)) * Length;
    stretch<Length> found{rows.locate(row), 0, exists};
    if constexpr (Length > 1) {
      first -= (reinterpret_cast<uintptr_t>(output) + found.at.of[Output]) / Width % Length;
      found.begin = first < 0 ? static_cast<int>(-first) : 0;
      found.end = exists ? static_cast<int>(min(extent - first, stride{Length})) : 0;
    }
#pragma unroll
    for (int o = 0; o < DOP_DIM_STRIDES; o++) found.at.of[o] += int64_t{first} * step[o];
    return found;
  }

  template <class Element, int Length>
  __device__ pack<Element, Length> load(const char *base, int operand,
                                        const stretch<Length> &s) const {
    using vector = pack<Element, Length>;
    const char *first = base + s.at.of[operand];
    if (s.whole() && (Length == 1 || (step[operand] == sizeof(Element) &&
                                      reinterpret_cast<uintptr_t>(first) % vector::bytes == 0))) {
      return vector::load(first);
    }
    vector loaded{};
#pragma unroll
    for (int e = 0; e < Length && Length > 1; e++) {
      if (e < s.begin || e >= s.end) continue;
      loaded.put(e, pack<Element, 1>::load(first + int64_t{e} * step[operand]).get(0));
    }
    return loaded;
  }

  template <class Element, int Length>
  __device__ void store(char *base, int operand, const stretch<Length> &s,
                        const pack<Element, Length> &value) const {
    if (s.whole()) return value.store(base + s.at.of[operand]);
#pragma unroll
    for (int e = 0; e < Length && Length > 1; e++) {
      if (e >= s.begin && e < s.end)
        reinterpret_cast<Element *>(base + s.at.of[operand])[e] = value.get(e);
    }
  }
};

struct frame_plan : either_form<row_frame> {
  bool vectors;

  // With `by_columns`, a thread's items are in one column.
  void plan(dop_dims dims, int output, int output_width, int length, bool by_columns) {
    const dop_dim inner = innermost(dims);
    // Room for the padding of rows and of the last threads' items.
    const bool narrow_fits = fits_narrow(dims) && dims.count <= INT32_MAX / 2 &&
                             (!by_columns || inner.extent <= INT32_MAX / 32);
    if (dims.rank > 0) dop_dims_remove(&dims, dims.rank - 1);
    vectors = length > 1 && !by_columns && inner.stride[output] == output_width &&
              inner.extent >= 4 * length;
    // The output's alignment is not known yet, so each row has an item to spare.
    const int64_t per_row =
        vectors ? dop_ceil_div(inner.extent + length - 1, length) : inner.extent;
    either_form::plan(narrow_fits, dims, inner, per_row,
                      by_columns ? dop_ceil_div(block_threads, per_row) * per_row : block_threads);
  }
};

struct tester {
  frame_plan frame;
  dop_testing testing;

  void plan(const dop_testing &);
  dop_status run(const dop_launch *launch, dop_error *error) const;
};

struct chooser {
  frame_plan frame;
  frame_plan halves;  // for complex elements that are aligned only to their parts
  dop_dtype dtype;
  bool empty;

  void plan(const dop_choosing &);
  dop_status run(const dop_launch *launch, dop_error *error) const;
};

}  // namespace dop

#endif
