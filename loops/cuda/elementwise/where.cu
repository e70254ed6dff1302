#include "loops/cuda/elementwise/frame.cuh"

namespace dop {
namespace {

template <class Element, int Length, class Form>
__global__ void __launch_bounds__(block_threads)
    choose_elements(const __grid_constant__ row_frame<Form> frame, const char *condition,
                    const char *if_true, const char *if_false, char *chosen) {
  // Three operands fill the registers, so the batch goes in halves.
  constexpr int half = batch_of<Length> / 2;
  const stretches<Form, Length> own(frame, chosen, DOP_CHOSEN, sizeof(Element));
  await_previous_kernel();
  if (!own.exist) return;
#pragma unroll 1
  for (int first = 0; first < batch_of<Length>; first += half) {
    pack<uint8_t, Length> which[half];
    pack<Element, Length> a[half];
    pack<Element, Length> b[half];
#pragma unroll
    for (int i = 0; i < half; i++) {
      which[i] = own.template load<uint8_t>(condition, DOP_CONDITION, first + i);
      a[i] = own.template load<Element>(if_true, DOP_IF_TRUE, first + i);
      b[i] = own.template load<Element>(if_false, DOP_IF_FALSE, first + i);
    }
#pragma unroll
    for (int i = 0; i < half; i++) {
      pack<Element, Length> result{};
#pragma unroll
      for (int e = 0; e < Length; e++) result.put(e, which[i].get(e) ? a[i].get(e) : b[i].get(e));
      own.store(chosen, DOP_CHOSEN, first + i, result);
    }
  }
}

}  // namespace

void chooser::plan(const dop_choosing &choosing) {
  dtype = choosing.dtype;
  empty = choosing.dims.count == 0;
  if (empty) return;
  const int width = dop_width(dtype);
  const int part = dop_alignment(dtype);
  frame.plan(choosing.dims, DOP_CHOSEN, width, 16 / width);
  if (part == width) return;
  dop_dims parts = choosing.dims;
  dop_dims_add(&parts, {2, {0, part, part, part}});
  halves.plan(parts, DOP_CHOSEN, part, 1);
}

dop_status chooser::run(const dop_launch *launch, dop_error *error) const {
  if (empty) return DOP_OK;
  const char *if_true = input_of(launch, DOP_IF_TRUE);
  const char *if_false = input_of(launch, DOP_IF_FALSE);
  const bool whole =
      alignment{}.with(if_true).with(if_false).with(output_of(launch)).widest() >= dop_width(dtype);
  const frame_plan &chosen = whole ? frame : halves;
  note(launch, chosen.vectors ? DOP_CUDA_choose_vectors : DOP_CUDA_choose_scalars);
  if (!chosen.is_narrow) note(launch, DOP_CUDA_wide_elementwise);
  return chosen.visit([&](const auto &rows) {
    return with_unit(whole ? dop_width(dtype) : dop_alignment(dtype), [&](auto element) {
      using Element = typename decltype(element)::type;
      using Form = typename std::decay_t<decltype(rows)>::form;
      constexpr int length = per_vector<Element>;
      return start(launch, error,
                   chosen.vectors ? choose_elements<Element, length, Form>
                                  : choose_elements<Element, 1, Form>,
                   {rows.blocks()}, rows, input_of(launch, DOP_CONDITION), if_true, if_false,
                   output_of(launch));
    });
  });
}

}  // namespace dop
