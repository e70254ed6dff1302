#include "loops/cpu/copy/transpose.h"

/* The strides of `tiles`, after DOP_FROM and DOP_TO. */
enum { FROM_LINE = 2, TO_LINE };

/* A tile at an edge takes in a remainder that is too narrow for a square. */
#define MOST_LINES (DOP_CPU_TILE_LINE_BYTES + 16)
#define MOST_TO_LINES (DOP_CPU_TILE_LINES + 16)

/* Takes out the dimension along which `operand` is contiguous: the lines of the other side. */
static bool take_side(dop_matrix_side *side, dop_dims *dims, int operand, int64_t width) {
  for (int32_t d = dims->rank - 1; d >= 0; d--) {
    if (dims->dim[d].stride[operand] != width) continue;
    const dop_dim dim = dop_dims_remove(dims, d);
    *side =
        (dop_matrix_side){dim.extent, dim.stride[operand == DOP_TO ? DOP_FROM : DOP_TO], false, 0};
    return true;
  }
  return false;
}

bool dop_find_matrix(dop_matrix *matrix, const dop_copying *copying, const dop_copy_layout *layout,
                     int32_t pieces) {
  const int64_t width = layout->run_bytes;
  if (dop_size_class(width) >= DOP_ELEMENT_SIZES - 1) return false;
  *matrix = (dop_matrix){.width = (int32_t)width};
  dop_dims *outer = &matrix->outer;
  dop_dims_init(outer);
  for (int32_t d = 0; d < layout->rank; d++) {
    const int64_t *stride = layout->dim[d].stride;
    dop_dims_add(outer, (dop_dim){layout->dim[d].extent, {stride[DOP_FROM], stride[DOP_TO]}});
  }
  if (pieces > 1) {
    if (copying->step != width) return false;
    *(copying->splitting ? &matrix->to : &matrix->from) = (dop_matrix_side){pieces, 0, true, 0};
  }
  return (matrix->from.are_pieces || take_side(&matrix->from, outer, DOP_TO, width)) &&
         (matrix->to.are_pieces || take_side(&matrix->to, outer, DOP_FROM, width));
}

static dop_status prepare_weave(dop_transposition *t, bool splitting, dop_node *node,
                                dop_error *error) {
  dop_matrix_side *planes = splitting ? &t->to : &t->from;
  dop_matrix_side *woven = splitting ? &t->from : &t->to;
  const int32_t ways = (int32_t)planes->lines;
  const size_t mask_bytes = (size_t)ways * ways * 16;
  int8_t(*mask)[16] = dop_node_allocate(node, mask_bytes, error);
  if (!mask) return DOP_ERROR_MEMORY;
  memset(mask, -1, mask_bytes);
  for (int32_t byte = 0; byte < 16 * ways; byte++) {
    const int32_t way = byte / t->width % ways;
    const int32_t in_plane = byte / t->width / ways * t->width + byte % t->width;
    if (splitting) mask[way * ways + byte / 16][in_plane] = (int8_t)(byte % 16);
    if (!splitting) mask[byte / 16 * ways + way][byte % 16] = (int8_t)in_plane;
  }
  t->weave = (dop_weave){ways, t->width, splitting, (const int8_t(*)[16])mask};
  planes->tile = ways;
  woven->tile = DOP_CPU_WEAVE_BYTES / (ways * DOP_CPU_LINE_BYTES) * (DOP_CPU_LINE_BYTES / t->width);
  return DOP_OK;
}

static void add_tiles(dop_dims *tiles, const dop_matrix_side *side, int place, int64_t least) {
  dop_dim dim = {dop_max(dop_ceil_div(side->lines - least + 1, side->tile), 1), {0}};
  dim.stride[place] = side->tile;
  dop_dims_add(tiles, dim);
}

/* The fewest lines that a tile has. */
static int64_t least_lines(const dop_transposition *t) {
  return t->weave.ways ? 1 : dop_square_lines(t->width);
}

dop_status dop_transposition_prepare(const dop_transposition **transposition,
                                     const dop_copying *copying, const dop_matrix *matrix,
                                     dop_turning turning, bool large, dop_node *node,
                                     dop_error *error) {
  const int32_t width = matrix->width;
  dop_transposition t = {.copying = copying,
                         .width = width,
                         .from = matrix->from,
                         .to = matrix->to,
                         .tiles = matrix->outer};
  if (turning != DOP_IN_SQUARES) {
    DOP_TRY(prepare_weave(&t, turning == DOP_TO_PLANES, node, error));
  } else {
    t.from.tile = DOP_CPU_TILE_LINE_BYTES / width;
    /* Lines that are written in place often fall into the same few cache sets. */
    t.to.tile = large ? DOP_CPU_TILE_LINES : DOP_CPU_TILE_LINES / 2;
  }
  t.stream = large && (t.from.lines * width >= DOP_CPU_STREAM_RUN_BYTES ||
                       (!t.to.are_pieces && t.to.stride == t.from.lines * width));
  add_tiles(&t.tiles, &t.from, FROM_LINE, least_lines(&t));
  add_tiles(&t.tiles, &t.to, TO_LINE, least_lines(&t));
  dop_transposition *kept = dop_node_allocate(node, sizeof t, error);
  if (!kept) return DOP_ERROR_MEMORY;
  *kept = t;
  *transposition = kept;
  return DOP_OK;
}

typedef struct tile_copy {
  const dop_transposition *t;
  const dop_launch *launch;
  const dop_cpu_loops *loops;
  int32_t piece;
} tile_copy;

/* Where one tile's lines are on one side. */
typedef struct tile_lines {
  int64_t count;
  char *line[MOST_LINES];
} tile_lines;

static int64_t lines_from(const dop_transposition *t, const dop_matrix_side *side, int64_t first) {
  const int64_t left = side->lines - first;
  return left < side->tile + least_lines(t) ? left : side->tile;
}

static void find_lines(tile_lines *lines, const tile_copy *copy, const int64_t *at, int operand) {
  const dop_transposition *t = copy->t;
  const bool from = operand == DOP_FROM;
  const dop_matrix_side *side = from ? &t->from : &t->to;
  const int64_t first = at[from ? FROM_LINE : TO_LINE];
  const int64_t offset = at[operand] + at[from ? TO_LINE : FROM_LINE] * t->width;
  lines->count = lines_from(t, side, first);
  const int64_t listed = t->weave.ways && t->weave.splitting == from ? 1 : lines->count;
  for (int64_t i = 0; i < listed; i++) {
    if (i > 0 && !side->are_pieces) {
      lines->line[i] = lines->line[0] + i * side->stride;
      continue;
    }
    const int32_t piece = side->are_pieces ? (int32_t)(first + i) : copy->piece;
    char *base = from ? (char *)dop_piece_from(t->copying, copy->launch, piece)
                      : dop_piece_to(t->copying, copy->launch, piece);
    lines->line[i] = base + offset + first * side->stride;
  }
}

static void turn_tile(const tile_copy *copy, char *const *to, int64_t to_count,
                      const tile_lines *from) {
  const dop_transposition *t = copy->t;
  if (!t->weave.ways) {
    copy->loops->transpose[dop_size_class(t->width)](to, (const char *const *)from->line,
                                                     from->count, to_count,
                                                     t->copying->bytes > DOP_CPU_CACHE_BYTES);
  } else if (t->weave.splitting) {
    copy->loops->weave(&t->weave, to, from->line[0], from->count);
  } else {
    copy->loops->weave(&t->weave, from->line, to[0], to_count);
  }
}

/* Through a buffer, so that whole cache lines are streamed. */
static __attribute__((noinline)) void stream_tile(const tile_copy *copy, const tile_lines *to,
                                                  const tile_lines *from) {
  const dop_transposition *t = copy->t;
  _Alignas(DOP_CPU_LINE_BYTES) char buffer[MOST_LINES * MOST_TO_LINES];
  char *staged[MOST_TO_LINES];
  const int64_t bytes = from->count * t->width;
  for (int64_t i = 0; i < dop_min(to->count, MOST_TO_LINES); i++) staged[i] = buffer + i * bytes;
  turn_tile(copy, staged, to->count, from);
  const bool packed = !t->to.are_pieces && t->to.stride == bytes;
  copy->loops->stream_lines(to->line, buffer, packed ? 1 : to->count,
                            packed ? to->count * bytes : bytes);
}

static void copy_tile(const tile_copy *copy, const int64_t *at) {
  tile_lines from;
  tile_lines to;
  find_lines(&from, copy, at, DOP_FROM);
  find_lines(&to, copy, at, DOP_TO);
  if (copy->t->stream) {
    stream_tile(copy, &to, &from);
  } else {
    turn_tile(copy, to.line, to.count, &from);
  }
}

static bool copy_tiles(const void *data, const dop_block *block) {
  for (int64_t r = 0; r < block->strips; r++) {
    for (int64_t c = 0; c < block->columns; c++) {
      int64_t at[DOP_DIM_STRIDES];
      dop_block_offsets(block, r, c, at);
      copy_tile(data, at);
    }
  }
  return true;
}

void dop_transpose_tiles(const dop_transposition *transposition, const dop_launch *launch,
                         int32_t piece, int64_t begin, int64_t end) {
  const tile_copy copy = {transposition, launch, dop_loops_for(launch->queue), piece};
  const dop_visit visit = {transposition->tiles.dim, transposition->tiles.rank, copy_tiles, &copy};
  dop_visit_range(&visit, begin, end);
}
