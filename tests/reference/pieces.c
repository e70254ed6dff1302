/* The ops that join and cut. */
#include <stdlib.h>
#include <string.h>

#include "reference/reference.h"

/* Before `axis` a piece has the whole's extents, so each position there holds one chunk of every
 * piece in turn. */
static void trade_chunks(unsigned char *whole, int64_t chunks, size_t chunk_bytes, size_t step,
                         unsigned char *piece, bool into_whole) {
  for (int64_t k = 0; k < chunks; k++, piece += chunk_bytes) {
    memcpy(into_whole ? whole + k * step : piece, into_whole ? piece : whole + k * step,
           chunk_bytes);
  }
}

void trade_pieces(const call *c, bool joining) {
  const array *whole = joining ? output_of(c, 0) : &c->operands[0];
  const array *pieces = joining ? c->operands : output_of(c, 0);
  const int axis = get_axis(c, whole->shape.rank);
  const size_t width = width_of(whole->dtype);
  const size_t step = (size_t)product(&whole->shape, axis, whole->shape.rank) * width;
  if (element_count(whole) == 0) return;
  unsigned char *packed = joining ? whole->result : pack_elements(whole, whole->span);
  unsigned char *next = packed;
  for (const array *piece = pieces; piece < pieces + operand_count(c) - 1; piece++) {
    const size_t chunk_bytes = (size_t)product(&piece->shape, axis, piece->shape.rank) * width;
    unsigned char *data = joining ? pack_elements(piece, piece->span) : piece->result;
    trade_chunks(next, product(&whole->shape, 0, axis), chunk_bytes, step, data, joining);
    if (joining) free(data);
    next += chunk_bytes;
  }
  if (!joining) free(packed);
}
