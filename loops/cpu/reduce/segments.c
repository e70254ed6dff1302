#include "loops/cpu/reduce/segments.h"

void dop_segment_row_prepare(dop_segment_row *row, const dop_dims *dims, int32_t width, int out,
                             int rows, int weights) {
  *row = (dop_segment_row){out, rows, weights, width, dims->count * width, *dims};
  for (int32_t d = dims->rank - 1; d >= 0; d--) {
    const int64_t *stride = row->runs.dim[d].stride;
    if (stride[out] == row->run_bytes && stride[rows] == row->run_bytes && stride[weights] == 0) {
      row->run_bytes *= dop_dims_remove(&row->runs, d).extent;
    }
  }
}

void dop_join_heads(dop_segment_row *row, dop_terms *terms) {
  const dop_dtype type = terms->reduction->type;
  if (row->runs.rank != 1 || terms->weight_dtype != type || dop_is_half(type)) return;
  const int64_t *stride = row->runs.dim[0].stride;
  if (stride[row->out] != row->run_bytes || stride[row->rows] != row->run_bytes ||
      row->run_bytes % DOP_CPU_LEAST_HEAD_BYTES != 0 || row->run_bytes >= DOP_CPU_LONG_HEAD_BYTES) {
    return;
  }
  terms->head_bytes = row->run_bytes;
  terms->head_step = stride[row->weights];
  row->run_bytes *= dop_dims_remove(&row->runs, 0).extent;
}

void dop_pace_terms(dop_terms *terms, const dop_segment_row *row) {
  const int64_t bytes = dop_min(row->run_bytes, DOP_CPU_SEGMENT_BYTES);
  terms->batch =
      dop_min(dop_max(DOP_CPU_BATCH_BYTES / bytes, DOP_CPU_LEAST_BATCH_TERMS), DOP_CPU_BATCH_TERMS);
  terms->ahead = dop_max(dop_min(terms->batch, DOP_CPU_BATCH_TERMS / 2), dop_rows_ahead(bytes));
  terms->segments_ahead = dop_ceil_div(dop_rows_ahead(bytes), 2);
  terms->line_terms = dop_max(DOP_CPU_LINE_BYTES / dop_max(dop_abs(terms->index_step), 1), 1);
}

/* On AMD cores, one prefetch often fails to bring all of a row from memory. On Intel's, a second
 * only costs time. */
static dop_twice twice_on(const dop_queue *queue) {
  if (queue->tuning != DOP_TWICE_AS_SUITS_THE_CPU) return (dop_twice)queue->tuning;
#ifdef __x86_64__
  if (__builtin_cpu_is("amd")) return DOP_TWICE_FROM_LARGE;
#endif
  return DOP_TWICE_NEVER;
}

/* It does nothing for narrower or wider rows, and slows those that the caches hold. */
static bool second_prefetch_pays(const dop_segment_row *row, int64_t source_rows, dop_twice twice) {
  if (twice == DOP_TWICE_NEVER) return false;
  if (row->run_bytes < DOP_CPU_TWICE_ROW_BYTES || row->run_bytes > DOP_CPU_PREFETCH_BYTES) {
    return false;
  }
  return twice == DOP_TWICE_FROM_ANY ||
         source_rows >= DOP_CPU_TWICE_SOURCE_BYTES / dop_max(row->bytes, 1);
}

void dop_pace_far_terms(dop_terms *terms, const dop_segment_row *row, int64_t source_rows,
                        dop_queue *queue) {
  if (!second_prefetch_pays(row, source_rows, twice_on(queue))) return;
  dop_queue_note_path(queue, DOP_CPU_PATH_prefetch_twice);
  terms->again = terms->ahead / 2;
  terms->ahead += terms->again;
}

static int64_t part_begin(const dop_segment_row *row, int64_t part, int64_t parts) {
  const int64_t lines = dop_ceil_div(row->bytes, DOP_CPU_LINE_BYTES);
  return dop_min(dop_part_begin(lines, parts, part) * DOP_CPU_LINE_BYTES, row->bytes);
}

static bool fold_pieces(const dop_segment_row *row, dop_segment_loop *loop, const dop_terms *terms,
                        const dop_segments *segments, int64_t begin, int64_t end) {
  int64_t run = begin / row->run_bytes;
  for (int64_t at = begin % row->run_bytes; begin < end;) {
    dop_segments piece = *segments;
    piece.out += dop_dims_offset(&row->runs, row->out, run) + at;
    piece.rows += dop_dims_offset(&row->runs, row->rows, run) + at;
    if (piece.weights) piece.weights += dop_dims_offset(&row->runs, row->weights, run);
    piece.at = at;
    piece.bytes = dop_min(dop_min(row->run_bytes - at, end - begin), DOP_CPU_SEGMENT_BYTES);
    if (!loop(terms, &piece)) return false;
    begin += piece.bytes;
    at += piece.bytes;
    if (at == row->run_bytes) {
      run++;
      at = 0;
    }
  }
  return true;
}

bool dop_reduce_segments(const dop_segment_row *row, dop_segment_loop *loop, const dop_terms *terms,
                         const dop_segments *segments, int64_t part, int64_t parts) {
  const int64_t begin = part_begin(row, part, parts);
  const int64_t end = part_begin(row, part + 1, parts);
  if (row->runs.rank == 0) return fold_pieces(row, loop, terms, segments, begin, end);
  /* Short runs may share cache lines, so few segments go through them together. */
  const int64_t most_terms = dop_ceil_div(DOP_CPU_BATCH_BYTES, row->bytes);
  dop_segments few = *segments;
  for (const dop_segment *last = segments->segment + segments->count - 1; few.segment <= last;
       few.segment += few.count) {
    few.count = 1;
    while (few.segment + few.count <= last &&
           few.segment[few.count].last - few.segment->first <= most_terms) {
      few.count++;
    }
    if (!fold_pieces(row, loop, terms, &few, begin, end)) return false;
  }
  return true;
}
