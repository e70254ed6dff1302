// Ordered reduce: each segment, a list of rows, is folded in its order into one row of the table.
#ifndef DOP_LOOPS_CUDA_REDUCE_SEGMENTS_CUH
#define DOP_LOOPS_CUDA_REDUCE_SEGMENTS_CUH

#include "loops/cuda/index/group.cuh"
#include "loops/cuda/index/segment_lists.cuh"
#include "loops/cuda/reduce/bands.cuh"
#include "loops/reduction.h"

namespace dop {

// Numbers in a caller's tensor or in the workspace.
struct number_array {
  const char *first;
  int64_t stride;
  int width;

  __device__ int64_t operator[](int64_t i) const {
    return dop_load_index(first + i * stride, width);
  }
};

// The terms from offsets[first] to offsets[last]. The offsets were checked, but may have changed.
__device__ inline segment bag_between(const number_array &offsets, uint64_t first, uint64_t last,
                                      int64_t term_count) {
  const int64_t begin = offsets[first];
  const int64_t end = offsets[last];
  if (begin < 0 || end < begin || end > term_count) return {first, 0, 0};
  return {first, static_cast<uint32_t>(begin), static_cast<uint32_t>(end - begin)};
}

// The strides of a folded row.
enum { fold_values, fold_table, fold_weights };

// What a fold reads and writes.
struct fold_operands {
  number_array terms;  // each names a row of the values; with none, its place does
  int64_t term_mask;   // keeps 32 bits where they are unsigned
  int64_t term_extent;
  dop_index_mode term_mode;
  number_array bag_offsets;  // if set, the short segments are not listed, but are these bags
  uint64_t bag_count;
  int64_t term_count;
  const char *values;
  const char *weights;
  int64_t weight_stride;
  char *table;

  // These two give the rows that a batch of places name. One that is skipped or bad is negative.
  template <int Batch>
  __device__ void request_rows(const uint32_t (&place)[Batch], int64_t (&row)[Batch]) const {
#pragma unroll
    for (int i = 0; i < Batch; i++) row[i] = place[i];
    if (!terms.first) return;
    int64_t at[Batch];
#pragma unroll
    for (int i = 0; i < Batch; i++) at[i] = place[i] * terms.stride;
    load_indices<false>(terms.first, at, terms.width, row);
  }
  template <int Batch>
  __device__ void resolve_rows(int64_t (&row)[Batch]) const {
#pragma unroll
    for (int i = 0; i < Batch; i++) row[i] &= term_mask;
    resolve_each(row, term_extent, term_mode);
  }
};

struct segment_fold {
  dop_reduction reduction;
  dop_dtype weight_dtype;
  space<wide, 3> row_by_scalars;
  space<wide, 3> row_by_vectors;
  alignment strides;      // below 16 if the row does not come in vectors
  int64_t segment_bound;  // of the short ones that are listed, or else of the bags
  int multiprocessors;
  uint32_t longest_long;
  uint32_t most_for_blocks;  // segments, beyond which threads take the medium ones
  uint32_t capacity[segment_classes];
  reserved<segment> lists[segment_classes];
  uint32_t longest_whole;
  uint32_t piece_terms;
  uint32_t piece_capacity;
  reserved<piece> pieces;
  reserved<char> notes;

  // `most_listed` short segments get room. `outer` holds the strides between rows.
  void plan(dop_node *node, const dop_dims &row, alignment outer, const dop_reduction &,
            dop_dtype weights, int64_t terms, int64_t segments, int64_t most_listed,
            const dop_gpu_limits &limits);
  // After that, for work that pieces.cuh does. Each column of a piece gets room for a note.
  void plan_pieces(dop_node *node, int64_t terms, size_t note_bytes,
                   int64_t least_whole = DOP_CUDA_WHOLE_TERMS);
  segment_lists lists_in(const dop_launch *launch, control *head) const;

  // Calls pass(operands, bands, whether it takes the longer segments) for each launch. Where most
  // bags are empty, a first writes all of them so, and a second goes through those that are listed.
  template <class Pass>
  dop_status in_passes(const dop_launch *launch, fold_operands operands, int64_t row_units,
                       int64_t cached_units, bool writes_bags, Pass pass) const {
    const int64_t most_blocks = DOP_CUDA_SHORT_BLOCKS * multiprocessors;
    if (operands.bag_offsets.first && capacity[short_class] > 0) {
      note(launch, DOP_CUDA_sparse_bags);
      operands.bag_offsets.stride = 0;
      const bands of_all = bands::of(row_units, 0, operands.bag_count, most_blocks);
      if (writes_bags) DOP_TRY(pass(operands, of_all, false));
      operands.bag_offsets.first = nullptr;
    }
    const bands shared = bands::of(row_units, cached_units, segment_bound, most_blocks);
    if (shared.count > 1 && shared.units.value == cached_units) note(launch, DOP_CUDA_cached_bands);
    return pass(operands, shared, true);
  }

  // Lists the segments of sorted keys.
  dop_status list_segments(const dop_launch *launch, control *head, key_array keys,
                           uint64_t skipped, dop_error *error) const;
  // Checks the offsets, which are input `input`, and lists the bags: the short ones only if they
  // have room.
  dop_status list_bags(const dop_launch *launch, control *head, const fold_operands &, int input,
                       dop_error *error) const;
  dop_status run(const dop_launch *launch, control *head, const fold_operands &,
                 const space<wide, 1> &values_of_term, const space<wide, 1> &table_of_key,
                 dop_error *error) const;
};

}  // namespace dop

#endif
