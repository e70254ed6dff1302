#include "loops/cuda/elementwise/frame.cuh"

namespace dop {
namespace {

struct test_job {
  dop_comparison comparison;
  dop_range range;
  const char *tested;
  const char *scalars;  // if set, the range comes from them
  char *results;
};

// dop_range_test with the element in the top bits of a register, where sums wrap by themselves.
template <class Element>
struct range_test {
  using word = unit<sizeof(Element) == 8 ? 8 : 4>;
  static constexpr int shift = 8 * (sizeof(word) - sizeof(Element));

  static __device__ word raised(uint64_t bits) { return static_cast<word>(bits) << shift; }

  static __device__ bool inside(const dop_comparison &c, const dop_range &range, Element bits) {
    word key = raised(bits);
    if constexpr (sizeof(Element) > 1) {
      key &= raised(c.keep);
      key ^= static_cast<std::make_signed_t<word>>(key) >> (8 * sizeof(word) - 1) & raised(c.flip);
    }
    return key - raised(range.low) <= raised(range.span);
  }
};

template <class Element, int Length, class Form>
__global__ void __launch_bounds__(block_threads)
    test_elements(const __grid_constant__ row_frame<Form> frame,
                  const __grid_constant__ test_job job) {
  constexpr int batch = batch_of<Length>;
  const stretches<Form, Length> own(frame, job.results, DOP_RESULT, 1);
  await_previous_kernel();
  if (!own.exist) return;
  const Element scalar =
      job.scalars ? __ldg(reinterpret_cast<const Element *>(job.scalars + own.row.of[DOP_SCALARS]))
                  : 0;
  pack<Element, Length> tested[batch];
#pragma unroll
  for (int i = 0; i < batch; i++) tested[i] = own.template load<Element>(job.tested, DOP_TESTED, i);
  const dop_range range = job.scalars ? dop_range_of_element(&job.comparison, scalar) : job.range;
#pragma unroll
  for (int i = 0; i < batch; i++) {
    pack<uint8_t, Length> results{};
#pragma unroll
    for (int e = 0; e < Length; e++) {
      results.put(e, range_test<Element>::inside(job.comparison, range, tested[i].get(e)));
    }
    for (auto &word : results.words) word ^= range.invert ? 0x01010101U : 0;
    own.store(job.results, DOP_RESULT, i, results);
  }
}

}  // namespace

void tester::plan(const dop_testing &given) {
  testing = given;
  if (testing.dims.count == 0) return;
  frame.plan(testing.dims, DOP_RESULT, 1, 16 / dop_width(testing.comparison.dtype), DOP_SCALARS);
}

dop_status tester::run(const dop_launch *launch, dop_error *error) const {
  if (testing.dims.count == 0) return DOP_OK;
  const test_job job{testing.comparison, testing.range, input_of(launch, 0),
                     testing.has_scalars ? input_of(launch, 1) : nullptr, output_of(launch)};
  note(launch, frame.vectors ? DOP_CUDA_test_vectors : DOP_CUDA_test_scalars);
  if (!frame.is_narrow) note(launch, DOP_CUDA_wide_elementwise);
  return frame.visit([&](const auto &rows) {
    return with_unit<8>(dop_width(testing.comparison.dtype), [&](auto element) {
      using Element = typename decltype(element)::type;
      using Form = typename std::decay_t<decltype(rows)>::form;
      return start(launch, error,
                   frame.vectors ? test_elements<Element, per_vector<Element>, Form>
                                 : test_elements<Element, 1, Form>,
                   {rows.blocks()}, rows, job);
    });
  });
}

}  // namespace dop
