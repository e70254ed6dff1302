#include "loops/cpu/reduce.h"

void dop_bag_row_prepare(dop_bag_row *row, const dop_dims *dims, int32_t width, int out, int rows,
                         int weights) {
  *row = (dop_bag_row){out, rows, weights, width, width, dims->count * width, *dims};
  for (int32_t d = dims->rank - 1; d >= 0; d--) {
    const int64_t *stride = row->runs.dim[d].stride;
    if (stride[out] == row->run_bytes && stride[rows] == row->run_bytes && stride[weights] == 0) {
      row->run_bytes *= dop_dims_remove(&row->runs, d).extent;
    }
  }
}

void dop_pace_terms(dop_terms *terms, const dop_bag_row *row) {
  const int64_t bytes = dop_min(row->run_bytes, DOP_CPU_BAG_BYTES);
  terms->batch = dop_min(dop_max(DOP_CPU_BATCH_BYTES / bytes, 4), DOP_CPU_BATCH_TERMS);
  terms->ahead = dop_max(dop_min(terms->batch, DOP_CPU_BATCH_TERMS / 2), dop_rows_ahead(bytes));
}

static int64_t part_begin(const dop_bag_row *row, int64_t part, int64_t parts) {
  const int64_t lines = dop_ceil_div(row->bytes, DOP_CPU_LINE_BYTES);
  return dop_min(dop_part_begin(lines, parts, part) * DOP_CPU_LINE_BYTES, row->bytes);
}

bool dop_fold_row_part(const dop_bag_row *row, dop_bag_loop *loop, const dop_terms *terms,
                       const dop_bag *bag, int64_t part, int64_t parts) {
  int64_t begin = parts > 1 ? part_begin(row, part, parts) : 0;
  const int64_t end = parts > 1 ? part_begin(row, part + 1, parts) : row->bytes;
  int64_t run = begin / row->run_bytes;
  for (int64_t at = begin % row->run_bytes; begin < end;) {
    dop_bag piece = *bag;
    piece.out += dop_dims_offset(&row->runs, row->out, run) + at;
    piece.rows += dop_dims_offset(&row->runs, row->rows, run) + at;
    if (piece.weights) piece.weights += dop_dims_offset(&row->runs, row->weights, run);
    piece.bytes = dop_min(dop_min(row->run_bytes - at, end - begin), DOP_CPU_BAG_BYTES);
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
