#include "loops/cuda/indexed/unordered.cuh"

#include "loops/cuda/common/atomics.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {
namespace {

constexpr int batch = 4;
constexpr int swap_batch = 2;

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

// No atomic has our rules for a float's min and max, so the result is swapped in. Most terms lose,
// and for those a plain read is enough: what it finds may be stale, but a total only ever gains.
template <class Fold, int Length>
struct extremes {
  using stored = typename Fold::stored;
  using word = unit<(Length * sizeof(stored) < 8 ? 4 : 8)>;
  static constexpr int per_word = sizeof(word) / sizeof(stored);
  using words = pack<word, Length / per_word>;

  static __device__ word folded(const dop_reduction &reduction, word totals, word terms) {
    word result = 0;
#pragma unroll
    for (int shift = 0; shift < 8 * int{sizeof(word)}; shift += 8 * sizeof(stored)) {
      const auto total = Fold::apply(Fold::self(reduction, static_cast<stored>(totals >> shift)),
                                     Fold::term(reduction, static_cast<stored>(terms >> shift)));
      result |= word{Fold::finish(reduction, total, 0)} << shift;
    }
    return result;
  }

  // The words of a row go together, as each swap is a round trip.
  static __device__ void swap_in(const dop_reduction &reduction, char *target, words seen,
                                 const words &terms) {
    for (bool failed = true; failed;) {
      words found = seen;
#pragma unroll
      for (int w = 0; w < Length / per_word; w++) {
        const word result = folded(reduction, seen.words[w], terms.words[w]);
        if (result == seen.words[w]) continue;
        found.words[w] = atomicCAS(reinterpret_cast<word *>(target) + w, seen.words[w], result);
      }
      failed = false;
#pragma unroll
      for (int w = 0; w < Length / per_word; w++) failed |= found.words[w] != seen.words[w];
      seen = found;
    }
  }
};

template <class Fold, int Length, class Form>
__global__ void __launch_bounds__(block_threads)
    swap_extremes(const __grid_constant__ slot_reader<Form> reader, dop_reduction reduction,
                  char *table, const char *values, const uint32_t *guard) {
  using count = typename Form::count;
  using words = typename extremes<Fold, Length>::words;
  await_previous_kernel();
  if (guard && *guard) return;
  const count first = count{blockIdx.x} * (block_threads * swap_batch);
  const count end = reader.entries.places.total;
  count item[swap_batch];
  entry found[swap_batch];
  char *target[swap_batch];
  words terms[swap_batch];
  words seen[swap_batch];
  const int real = take_items(first, end, item);
#pragma unroll
  for (int i = 0; i < swap_batch; i++) {
    const char *term = values + reader.entries.places.locate(item[i]).of[DOP_VALUES];
    const auto bits = load_number<true, unit<words::bytes>>(term);
    memcpy(&terms[i], &bits, sizeof bits);
  }
  const unsigned bad = reader.entries.read(item, found);
#pragma unroll
  for (int i = 0; i < swap_batch; i++) {
    target[i] = nullptr;
    if (i >= real || found[i].slot < 0) continue;
    target[i] = table + found[i].table + reader.slots.offset(static_cast<count>(found[i].slot));
    seen[i] = words::load(target[i]);
  }
#pragma unroll
  for (int i = 0; i < swap_batch; i++) {
    if (target[i]) extremes<Fold, Length>::swap_in(reduction, target[i], seen[i], terms[i]);
  }
  reader.entries.report_all(bad, first, end);
}

template <dop_dtype Type, class Form>
auto swapping_kernel(bool vectors) {
  using Fold = fold<Type, DOP_FOLD_MAX>;
  return vectors ? swap_extremes<Fold, per_vector<typename Fold::stored>, Form>
                 : swap_extremes<Fold, 1, Form>;
}

#define DOP_ATOMIC_TYPES(X, ...) \
  X(U32, __VA_ARGS__) X(U64, __VA_ARGS__) DOP_WIDE_FLOAT_TYPES(X, __VA_ARGS__)

// The atomics take unsigned long long, which uint64_t is not.
template <class T>
using atomic_number = std::conditional_t<std::is_floating_point_v<T>, T, unit<sizeof(T)>>;

}  // namespace

void atomic_fold::plan(const dop_indexing &indexing, const dop_reduction &chosen,
                       const dop_gpu_limits &limits) {
  const int width = dop_width(indexing.dtype);
  reduction = chosen;
  by_scalars.plan(all_dims(indexing, indexing.row, DOP_CUDA_ASSIGN), indexing);
  dop_dims row = indexing.row;
  const int64_t run_bytes = dop_dims_take_run(&row, DOP_TABLE, DOP_VALUES, width);
  dop_dims_add(&row, {dop_ceil_div(run_bytes, 16), {16, 0, 16}});
  const dop_dims vectors = all_dims(indexing, row, DOP_CUDA_ASSIGN);
  by_vectors.plan(vectors, indexing);
  strides = alignment_of(vectors, DOP_VALUES,
                         alignment_of(vectors, DOP_TABLE, alignment_of(indexing.slots, DOP_TABLE)))
                .with(run_bytes);
  if (reduction.include_self) return;
  const uint64_t identity =
      (reduction.identity ^ reduction.dest_mask) * (width == 4 ? 1ULL << 32 | 1 : 1);
  restart.plan(indexing, DOP_CUDA_FILL, {{identity, identity}}, limits);
}

dop_status atomic_fold::run(const dop_launch *launch, const uint32_t *guard,
                            dop_error *error) const {
  char *table = output_of(launch);
  const char *values = input_of(launch, DOP_VALUES_INPUT);
  if (!reduction.include_self) DOP_TRY(restart.run(launch, guard, error));
  if (dop_is_float_extreme(&reduction)) {
    const bool vectors = strides.with(table).with(values).widest() == 16;
    note(launch, vectors ? DOP_CUDA_swap_vectors : DOP_CUDA_swap_scalars);
    return (vectors ? by_vectors : by_scalars).visit([&](auto reader) {
      reader.entries.bind(launch, nullptr);
      using Form = typename decltype(reader.entries)::form;
      return start(launch, error,
                   reduction.type == DOP_F32 ? swapping_kernel<DOP_F32, Form>(vectors)
                                             : swapping_kernel<DOP_F64, Form>(vectors),
                   {dop_ceil_div(reader.entries.places.total, block_threads * swap_batch)}, reader,
                   reduction, table, values, guard);
    });
  }
  note(launch, DOP_CUDA_fold_atomically);
  return by_scalars.visit([&](auto reader) {
    reader.entries.bind(launch, nullptr);
    using Form = typename decltype(reader.entries)::form;
    const grid size{dop_ceil_div(reader.entries.places.total, block_threads * batch)};
    DOP_DISPATCH_DTYPE(DOP_ATOMIC_TYPES, reduction.type, T, error,
                       DOP_TRY(start(launch, error, fold_atomically<atomic_number<T>, Form>, size,
                                     reader, reduction, table, values, guard)));
    return DOP_OK;
  });
}

}  // namespace dop
