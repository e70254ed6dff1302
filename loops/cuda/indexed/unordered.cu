#include "loops/cuda/indexed/unordered.cuh"

#include "loops/cuda/common/atomics.cuh"

namespace dop {
namespace {

constexpr int batch = 4;

template <class Number>
__device__ void fold_into(Number *total, Number term, const dop_reduction &reduction) {
  if constexpr (std::is_floating_point_v<Number>) {
    post_add(total, reduction.term_mask ? -term : term);
  } else if (reduction.fold == DOP_FOLD_ADD) {
    post_add(total, reduction.dest_mask ? Number{0} - term : term);
  } else {
    // The hardware has all four orders, so the mask picks one instead of being applied.
    using Signed = std::make_signed_t<Number>;
    const bool smallest = reduction.term_mask & 1;
    const bool is_signed = (static_cast<Signed>(reduction.term_mask) < 0) != smallest;
    Signed *signed_total = reinterpret_cast<Signed *>(total);
    if (is_signed && smallest) post_min(signed_total, static_cast<Signed>(term));
    if (is_signed && !smallest) post_max(signed_total, static_cast<Signed>(term));
    if (!is_signed && smallest) post_min(total, term);
    if (!is_signed && !smallest) post_max(total, term);
  }
}

template <class Number, class Form>
__global__ void __launch_bounds__(block_threads)
    fold_atomically(const __grid_constant__ slot_reader<Form> reader, dop_reduction reduction,
                    char *table, const char *values, const uint32_t *guard) {
  using count = typename Form::count;
  await_previous_kernel();
  if (guard && *guard) return;
  const count first = count{blockIdx.x} * (block_threads * batch);
  const count end = reader.entries.places.total;
  count item[batch];
  entry found[batch];
  Number term[batch];
  const int real = take_items(first, end, item);
  const unsigned bad = reader.entries.read(item, found);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    term[i] = load_number<true, Number>(values + found[i].values);
  }
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (i >= real || found[i].slot < 0) continue;
    char *total = table + found[i].table + reader.slots.offset(static_cast<count>(found[i].slot));
    fold_into(reinterpret_cast<Number *>(total), term[i], reduction);
  }
  reader.entries.report_all(bad, first, end);
}

#define DOP_ATOMIC_TYPES(X, ...) \
  X(U32, __VA_ARGS__) X(U64, __VA_ARGS__) DOP_WIDE_FLOAT_TYPES(X, __VA_ARGS__)

// The atomics take unsigned long long, which uint64_t is not.
template <class T>
using atomic_number = std::conditional_t<std::is_floating_point_v<T>, T, unit<sizeof(T)>>;

}  // namespace

void atomic_fold::plan(const dop_indexing &indexing, const dop_reduction &chosen) {
  slots.plan(all_dims(indexing, indexing.row, DOP_CUDA_ASSIGN), indexing);
  reduction = chosen;
}

dop_status atomic_fold::run(const dop_launch *launch, const uint32_t *guard,
                            dop_error *error) const {
  note(launch, DOP_CUDA_fold_atomically);
  return slots.visit([&](auto reader) {
    reader.entries.bind(launch, nullptr);
    using Form = typename decltype(reader.entries)::form;
    const grid size{dop_ceil_div(reader.entries.places.total, block_threads * batch)};
    DOP_DISPATCH_DTYPE(
        DOP_ATOMIC_TYPES, reduction.type, T, error,
        DOP_TRY(start(launch, error, fold_atomically<atomic_number<T>, Form>, size, reader,
                      reduction, output_of(launch), input_of(launch, DOP_VALUES_INPUT), guard)));
    return DOP_OK;
  });
}

}  // namespace dop
