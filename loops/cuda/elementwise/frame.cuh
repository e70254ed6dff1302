// The frame of the elementwise kernels. One dimension is the line, and the others number the rows.
// A line is cut into stretches of Length elements, at the output's vector boundaries, so its first
// and last may be partial. A thread takes a batch of stretches from one row, evenly apart.
#ifndef DOP_LOOPS_CUDA_ELEMENTWISE_FRAME_CUH
#define DOP_LOOPS_CUDA_ELEMENTWISE_FRAME_CUH

#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/space.cuh"
#include "loops/elementwise.h"

namespace dop {

constexpr int vector_batch = 4;
constexpr int scalar_batch = 8;
template <int Length>
constexpr int batch_of = Length > 1 ? vector_batch : scalar_batch;

template <class Form>
struct row_frame {
  using form = Form;
  using count = typename Form::count;
  using stride = typename Form::stride;

  space<Form, DOP_DIM_STRIDES> rows;
  divisor<count> fastest;  // the rows if the line is not innermost, or else a row's threads
  bool rows_fastest;
  count threads_per_row;
  stride extent;
  stride step[DOP_DIM_STRIDES];

  static row_frame of(const dop_dims &others, const dop_dim &line, int64_t threads, bool inner) {
    row_frame made{space<Form, DOP_DIM_STRIDES>::of(others),
                   divisor<count>::of(inner ? threads : others.count),
                   !inner,
                   static_cast<count>(threads),
                   static_cast<stride>(line.extent),
                   {}};
    for (int o = 0; o < DOP_DIM_STRIDES; o++) made.step[o] = static_cast<stride>(line.stride[o]);
    return made;
  }

  int64_t blocks() const { return dop_ceil_div(rows.total * threads_per_row, block_threads); }
};

// One thread's share.
template <class Form, int Length>
struct stretches {
  using count = typename Form::count;
  using stride = typename Form::stride;

  const row_frame<Form> &frame;
  offsets<DOP_DIM_STRIDES> row;
  stride first;  // the first stretch's place on the line, perhaps before its start
  bool exist;

  __device__ stretches(const row_frame<Form> &given, const char *output, int operand, int width)
      : frame(given) {
    count slow = count{blockIdx.x} * block_threads + threadIdx.x;
    exist = slow < frame.rows.total * frame.threads_per_row;
    const count fast = frame.fastest.split(slow);
    row = frame.rows.locate(frame.rows_fastest ? fast : slow);
    first = static_cast<stride>(frame.rows_fastest ? slow : fast) * Length;
    first -= (reinterpret_cast<uintptr_t>(output) + row.of[operand]) / width % Length;
  }

  __device__ stride start(int i) const {
    return first + static_cast<stride>(i * Length * frame.threads_per_row);
  }
  __device__ bool holds(stride place) const { return place >= 0 && place < frame.extent; }
  __device__ bool whole(int i) const { return start(i) >= 0 && start(i) + Length <= frame.extent; }

  template <class Element>
  __device__ pack<Element, Length> load(const char *base, int operand, int i) const {
    using vector = pack<Element, Length>;
    const stride step = frame.step[operand];
    const char *address = base + row.of[operand] + int64_t{start(i)} * step;
    const bool contiguous = whole(i) && (Length == 1 || step == sizeof(Element));
    if (contiguous && (Length == 1 || reinterpret_cast<uintptr_t>(address) % vector::bytes == 0)) {
      return vector::load(address);
    }
    vector loaded{};
    if (Length > 1 && step == 0) {
      const Element same = *reinterpret_cast<const Element *>(address);
#pragma unroll
      for (int e = 0; e < Length; e++) loaded.put(e, same);
    } else if (contiguous) {
#pragma unroll
      for (int e = 0; e < Length; e++) loaded.put(e, reinterpret_cast<const Element *>(address)[e]);
    } else if (Length > 1) {
#pragma unroll
      for (int e = 0; e < Length; e++) {
        if (holds(start(i) + e))
          loaded.put(e, *reinterpret_cast<const Element *>(address + int64_t{e} * step));
      }
    }
    return loaded;
  }

  template <class Element>
  __device__ void store(char *base, int operand, int i, const pack<Element, Length> &value) const {
    char *address = base + row.of[operand] + int64_t{start(i)} * frame.step[operand];
    if (whole(i)) return value.store(address);
    if constexpr (Length > 1) {
#pragma unroll
      for (int e = 0; e < Length; e++) {
        if (holds(start(i) + e)) reinterpret_cast<Element *>(address)[e] = value.get(e);
      }
    }
  }
};

struct frame_plan : either_form<row_frame> {
  bool vectors;

  // The operand `steady`, if there is one, must not vary along the line.
  void plan(dop_dims dims, int output, int output_width, int length, int steady = -1) {
    // With room for the stretches past a line's end.
    const bool narrow_fits = dop_fits_narrow(&dims) && dims.count <= INT32_MAX / 2;
    const auto may_be_line = [&](const dop_dim &dim) {
      return steady < 0 || dim.stride[steady] == 0;
    };
    const dop_dim last = innermost(dims);
    vectors = length > 1 && may_be_line(last) && last.stride[output] == output_width &&
              last.extent >= DOP_CUDA_LINE_VECTORS * length;
    int chosen = vectors ? dims.rank - 1 : -1;
    for (int d = 0; d < dims.rank && !vectors; d++) {
      if (may_be_line(dims.dim[d]) && (chosen < 0 || dims.dim[d].extent > dims.dim[chosen].extent))
        chosen = d;
    }
    const bool inner = chosen == dims.rank - 1;
    const dop_dim line = chosen < 0 ? dop_dim{1, {}} : dop_dims_remove(&dims, chosen);
    // The output's alignment is not known yet, so a line has a stretch to spare.
    int64_t threads = vectors ? dop_ceil_div(line.extent + length - 1, length * vector_batch)
                              : dop_ceil_div(line.extent, scalar_batch);
    // Long lines keep each warp on whole cache lines.
    if (inner && threads > 1024) threads = dop_ceil_div(threads, 32) * 32;
    either_form::plan(narrow_fits, dims, line, threads, inner);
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
