// How owners share out the columns of their rows, bring rows to shared memory, and fold them.
#ifndef DOP_LOOPS_CUDA_INDEXED_OWNERS_COLUMNS_CUH
#define DOP_LOOPS_CUDA_INDEXED_OWNERS_COLUMNS_CUH

#include <cuda_pipeline_primitives.h>

#include "loops/cuda/indexed/owners.cuh"
#include "loops/cuda/reduce/fold.cuh"

namespace dop {

// A team has a thread for each piece of a strip, and takes every count-th row. So a thread works
// out where its column lies only once.
struct team {
  static constexpr uint32_t idle = INT32_MAX;  // past every row

  uint32_t row;  // the first that it takes
  uint32_t count;
  uint32_t byte;  // of this thread's piece in the strip
  char *table;    // with this thread's column
  const char *values;

  __device__ team(const owned_rows &rows, const strip_cut &cut, uint32_t strip_begin)
      : row(threadIdx.x), count(blockDim.x) {
    byte = cut.pieces.split(row) * cut.bytes;
    cut.pieces.split(count);
    if (row == count || strip_begin + byte >= rows.row_bytes) row = idle;
    const offsets<3> column = rows.column_at(strip_begin + byte);
    table = rows.table + column.of[DOP_TABLE];
    values = rows.values + column.of[DOP_VALUES];
  }
};

// Starts to copy the strips of some entries' rows, end to end. `movers` are cut into units.
template <class Fold, class Entry>
__device__ __forceinline__ void stage_rows(const owned_rows &rows, const team &movers,
                                           const Entry *entries, uint32_t count, char *stage) {
  using stored = typename Fold::stored;
  constexpr int batch = 4;
#pragma unroll 1
  for (uint32_t first = movers.row; first < count; first += batch * movers.count) {
    uint32_t entry[batch];
    int64_t at[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) entry[i] = entries[min(first + i * movers.count, count - 1)];
    rows.values_of_entry.offset_each(entry, at);
    const auto copy_each = [&](auto copy) {
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t row = first + i * movers.count;
        if (row < count) copy(stage + row * rows.strip_bytes + movers.byte, i);
      }
    };
    with_unit(rows.units.bytes, [&](auto unit) {
      using Unit = typename decltype(unit)::type;
      if constexpr (sizeof(Unit) >= sizeof(stored) && sizeof(Unit) >= 4) {
        copy_each([&](char *to, int i) {
          __pipeline_memcpy_async(to, movers.values + at[i], sizeof(Unit));
        });
      } else if constexpr (sizeof(Unit) >= sizeof(stored)) {
        Unit bits[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) bits[i] = load_number<false, Unit>(movers.values + at[i]);
        copy_each([&](char *to, int i) { *reinterpret_cast<Unit *>(to) = bits[i]; });
      }
    });
  }
}

// The totals of `Length` neighbouring columns of one destination.
template <class Fold, int Length>
struct alignas(Length > 1 ? 16 : sizeof(typename Fold::total)) column_totals {
  using vector = pack<typename Fold::stored, Length>;

  typename Fold::total of[Length];

  // What a fold needs of the destination, which may take a while to come.
  static __device__ vector request(const dop_reduction &reduction, const char *target) {
    return reduction.include_self ? vector::load(target) : vector{};
  }

  static __device__ column_totals begin(const dop_reduction &reduction, const vector &own) {
    column_totals made;
#pragma unroll
    for (int c = 0; c < Length; c++) {
      made.of[c] =
          reduction.include_self ? Fold::self(reduction, own.get(c)) : Fold::identity(reduction);
    }
    return made;
  }

  __device__ void take(const dop_reduction &reduction, const vector &terms) {
#pragma unroll
    for (int c = 0; c < Length; c++)
      of[c] = Fold::apply(of[c], Fold::term(reduction, terms.get(c)));
  }

  // Each batch is fetched from shared memory while the one before it is folded.
  __device__ __forceinline__ void take_staged(const dop_reduction &reduction, const char *term,
                                              uint32_t pitch, uint32_t count) {
    constexpr int batch = Length > 1 ? 2 : 8;
    if (count >= batch) {
      vector held[batch];
#pragma unroll
      for (int i = 0; i < batch; i++, term += pitch) held[i] = vector::load(term);
#pragma unroll 1
      for (count -= batch; count >= batch; count -= batch) {
#pragma unroll
        for (int i = 0; i < batch; i++, term += pitch) {
          take(reduction, held[i]);
          held[i] = vector::load(term);
        }
      }
#pragma unroll
      for (int i = 0; i < batch; i++) take(reduction, held[i]);
    }
#pragma unroll 1
    for (; count > 0; count--, term += pitch) take(reduction, vector::load(term));
  }

  __device__ void finish(const dop_reduction &reduction, uint32_t terms, char *target) const {
    vector result{};
#pragma unroll
    for (int c = 0; c < Length; c++) result.put(c, Fold::finish(reduction, of[c], terms));
    result.store(target);
  }
};

// As with_fold, for a sum, a mean or a max. Each has its own large kernels, so products do without.
template <class Body>
auto with_owned_fold(const dop_reduction &reduction, Body body) {
  return with_fold(reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    return body(std::conditional_t<is_product<Fold>, fold<DOP_U32, DOP_FOLD_ADD>, Fold>{});
  });
}

// The other folds are seldom large, and go an element at a time.
template <class Fold>
constexpr bool has_vectors = std::is_same_v<typename Fold::total, float>;

// Calls body(tag<column_totals<Fold, ...>>{}), for a cut into columns or elements.
template <class Fold, class Body>
__device__ __forceinline__ void with_columns(const strip_cut &cut, Body body) {
  if constexpr (has_vectors<Fold>) {
    if (cut.bytes == 16) {
      return body(tag<column_totals<Fold, per_vector<typename Fold::stored>>>{});
    }
  }
  body(tag<column_totals<Fold, 1>>{});
}

}  // namespace dop

#endif
