/* Builds a byte-pair model of a file on each device: how often each byte follows each other one.
 *
 *   byte_pairs FILE
 *
 * Every step is an op that is run by name. The devices must end with the same bits. */
#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "arrays.h"
#include "must.h"

enum {
  BYTES = 256,
  PAIRS = BYTES * BYTES,
  CHUNK = 1 << 18, /* pairs on the device at a time */
  SHOWN = 5,       /* bytes whose continuations are printed */
  GUESSES = 3,     /* continuations of each */
};

typedef struct text {
  unsigned char *bytes;
  int64_t pair_count;
} text;

/* What comes back from a device. */
typedef struct model {
  double counts[BYTES][BYTES];
  double hits[BYTES]; /* how often a draw from the model would guess what follows each byte */
  double chances[GUESSES][SHOWN];
  int32_t guesses[GUESSES][SHOWN];
  int32_t commonest[SHOWN];
  uint8_t seen[BYTES][BYTES];
} model;

/* An index is 32 bits wide. Interleaving four planes of bytes, the least significant first, makes
 * the indices high * 256 + low in `room`. */
static array join_bytes(workbench *bench, array high, array low, array zeros, array room) {
  const int64_t length = low.shape[0];
  high = slice(high, 0, length);
  zeros = slice(zeros, 0, length);
  dop_context *op = begin(bench, "stack");
  dop_context_set_int(op, "axis", 1);
  run(bench, op, ARRAYS(low, high, zeros, zeros), ARRAYS(as_matrix(room, DOP_U8, length, 4)));
  return as_vector(room, DOP_I32, length);
}

/* Walks a text of any size in chunks. */
typedef struct reader {
  const text *source;
  int64_t position;
  array bytes, zeros;
  array pairs;  /* of this chunk: first * 256 + second */
  array firsts; /* each pair's first byte */
} reader;

static reader new_reader(workbench *bench, const text *source) {
  return (reader){.source = source,
                  .bytes = new_vector(bench, DOP_U8, CHUNK + 1, NULL),
                  .zeros = new_vector(bench, DOP_U8, CHUNK, NULL),
                  .pairs = new_vector(bench, DOP_I32, CHUNK, NULL),
                  .firsts = new_vector(bench, DOP_I32, CHUNK, NULL)};
}

/* Returns the number of pairs in the next chunk. At the end it returns 0, and starts again. */
static int64_t read_chunk(workbench *bench, reader *r) {
  const int64_t left = r->source->pair_count - r->position;
  const int64_t length = left < CHUNK ? left : CHUNK;
  if (length == 0) return r->position = 0;
  upload(bench, slice(r->bytes, 0, length + 1), r->source->bytes + r->position);
  r->position += length;
  const array first = slice(r->bytes, 0, length), second = slice(r->bytes, 1, length);
  r->pairs = join_bytes(bench, first, second, r->zeros, r->pairs);
  r->firsts = join_bytes(bench, r->zeros, first, r->zeros, r->firsts);
  return length;
}

/* counts[first][second]. An f64 counts exactly, up to 2^53. */
static array count_pairs(workbench *bench, reader *r) {
  const array counts = new_vector(bench, DOP_F64, PAIRS, NULL);
  array ones = new_vector(bench, DOP_F64, 1, &(double){1});
  ones.strides[0] = 0;
  while ((ones.shape[0] = read_chunk(bench, r))) {
    run(bench, begin(bench, "scatter_add"), ARRAYS(counts, r->pairs, ones), ARRAYS(counts));
  }
  return as_matrix(counts, DOP_F64, BYTES, BYTES);
}

/* 0, 1, ..., 255. */
static array all_bytes(workbench *bench) {
  int32_t values[BYTES];
  for (int32_t i = 0; i < BYTES; i++) values[i] = i;
  return new_vector(bench, DOP_I32, BYTES, values);
}

/* Scatters along the rows, each destination starting from its first update. */
static void reduce_into(workbench *bench, array dest, array index, array src, const char *reduce) {
  dop_context *op = begin(bench, "scatter");
  dop_context_set_int(op, "axis", 1);
  dop_context_set_string(op, "reduce", reduce);
  dop_context_set_bool(op, "include_self", false);
  run(bench, op, ARRAYS(dest, index, src), ARRAYS(dest));
}

/* An index that sends every element of a row to column 0. */
static array to_one_column(workbench *bench, int64_t rows) {
  return expand(new_matrix(bench, DOP_I32, 1, 1, NULL), rows, BYTES);
}

/* Row k of the result holds the column of each row's k-th largest count. Uses up `counts`. */
static array pick_largest(workbench *bench, array counts, int64_t picks) {
  const int64_t rows = counts.shape[0];
  const array picked = new_vector(bench, DOP_I32, picks * rows, NULL);
  const array one_column = to_one_column(bench, rows);
  const array columns = expand(as_matrix(all_bytes(bench), DOP_I32, 1, BYTES), rows, BYTES);
  const array largest = new_matrix(bench, DOP_F64, rows, 1, NULL);
  const array mask = new_matrix(bench, DOP_BOOL, rows, BYTES, NULL);
  const array zeros = new_vector(bench, DOP_U8, rows * BYTES, NULL);
  const array bin = new_matrix(bench, DOP_I32, rows, BYTES, NULL);
  const array bins = new_matrix(bench, DOP_I32, rows, 2, NULL);
  const array losers = new_vector(bench, DOP_I32, rows, NULL);

  for (int64_t k = 0; k < picks; k++) {
    /* Mark the columns that hold their row's largest count. */
    reduce_into(bench, largest, one_column, counts, "max");
    dop_context *op = begin(bench, "scalar_bool");
    dop_context_set_string(op, "op", "eq");
    dop_context_set_ints(op, "along", (int64_t[]){1}, 1);
    run(bench, op, ARRAYS(counts, as_vector(largest, DOP_F64, rows)), ARRAYS(mask));

    /* Send unmarked columns to bin 0 and marked ones to bin 1, where the lowest wins a tie. */
    join_bytes(bench, zeros, as_vector(mask, DOP_U8, rows * BYTES), zeros, bin);
    reduce_into(bench, bins, bin, columns, "min");
    const array winners = slice(picked, k * rows, rows);
    op = begin(bench, "unstack");
    dop_context_set_int(op, "axis", 1);
    run(bench, op, ARRAYS(bins), ARRAYS(losers, winners));

    /* Mask the winners out of the next round. */
    op = begin(bench, "scatter_fill");
    dop_context_set_int(op, "axis", 1);
    dop_context_set_int(op, "value", -1);
    run(bench, op, ARRAYS(counts, as_matrix(winners, DOP_I32, rows, 1)), ARRAYS(counts));
  }
  return as_matrix(picked, DOP_I32, picks, rows);
}

static array transpose(array a) {
  return (array){a.data, a.dtype, 2, {a.shape[1], a.shape[0]}, {a.strides[1], a.strides[0]}};
}

/* Finds the commonest bytes, and what is likeliest to follow them. Uses up `totals`. */
static void find_continuations(workbench *bench, array counts, array totals, array chances,
                               model *result) {
  const array commonest =
      as_vector(pick_largest(bench, as_matrix(totals, DOP_F64, 1, BYTES), SHOWN), DOP_I32, SHOWN);
  const array rows = new_matrix(bench, DOP_F64, SHOWN, BYTES, NULL);
  run(bench, begin(bench, "pull_rows"), ARRAYS(counts, commonest), ARRAYS(rows));
  const array guesses = pick_largest(bench, rows, GUESSES);

  run(bench, begin(bench, "pull_rows"), ARRAYS(chances, commonest), ARRAYS(rows));
  const array guess_chances = new_matrix(bench, DOP_F64, GUESSES, SHOWN, NULL);
  run(bench, begin(bench, "gather"), ARRAYS(transpose(rows), guesses), ARRAYS(guess_chances));

  download(bench, result->commonest, commonest);
  download(bench, result->guesses, guesses);
  download(bench, result->chances, guess_chances);
}

/* Adds each pair's chance to its first byte. These are long float sums over duplicate indices:
 * any other order of adding would change their last bits. */
static array score_text(workbench *bench, reader *r, array chances) {
  const array hits = new_vector(bench, DOP_F64, BYTES, NULL);
  array looked_up = new_vector(bench, DOP_F64, CHUNK, NULL);
  chances = as_vector(chances, DOP_F64, PAIRS);
  while ((looked_up.shape[0] = read_chunk(bench, r))) {
    run(bench, begin(bench, "pull_rows"), ARRAYS(chances, r->pairs), ARRAYS(looked_up));
    dop_context *op = begin(bench, "push_rows");
    dop_context_set_string(op, "reduce", "add");
    run(bench, op, ARRAYS(hits, r->firsts, looked_up), ARRAYS(hits));
  }
  return hits;
}

static void build_model(workbench *bench, const text *source, model *result) {
  reader r = new_reader(bench, source);
  const array counts = count_pairs(bench, &r);
  download(bench, result->counts, counts);

  const array seen = new_matrix(bench, DOP_BOOL, BYTES, BYTES, NULL);
  dop_context *op = begin(bench, "scalar_bool");
  dop_context_set_string(op, "op", "gt");
  dop_context_set_int(op, "scalar", 0);
  run(bench, op, ARRAYS(counts), ARRAYS(seen));
  download(bench, result->seen, seen);

  /* Divide each row by its total. A byte that never occurs gets NaNs, the same on every device. */
  const array totals = new_matrix(bench, DOP_F64, BYTES, 1, NULL);
  reduce_into(bench, totals, to_one_column(bench, BYTES), counts, "add");
  const array chances = new_matrix(bench, DOP_F64, BYTES, BYTES, NULL);
  op = begin(bench, "push_rows");
  dop_context_set_string(op, "reduce", "div");
  run(bench, op, ARRAYS(counts, all_bytes(bench), expand(totals, BYTES, BYTES)), ARRAYS(chances));

  find_continuations(bench, counts, totals, chances, result);
  download(bench, result->hits, score_text(bench, &r, chances));
}

static void print_byte(int32_t byte) { printf(isprint(byte) ? " '%c'" : " x%02X", byte); }

static void print_model(const model *m, const text *source) {
  int distinct = 0;
  double hits = 0;
  for (int first = 0; first < BYTES; first++) {
    hits += m->hits[first];
    for (int second = 0; second < BYTES; second++) distinct += m->seen[first][second];
  }
  printf("pairs: %" PRId64 "\ndistinct pairs: %d\n", source->pair_count, distinct);
  if (distinct == 0) return;

  puts("likeliest continuations of the commonest bytes:");
  for (int i = 0; i < SHOWN && m->chances[0][i] > 0; i++) {
    printf("  after");
    print_byte(m->commonest[i]);
    for (int k = 0; k < GUESSES && m->chances[k][i] > 0; k++) {
      printf("  ");
      print_byte(m->guesses[k][i]);
      printf(" %5.1f%%", 100 * m->chances[k][i]);
    }
    putchar('\n');
  }
  printf("a draw from the model guesses the next byte %.2f%% of the time (float sum %.17g)\n",
         100 * hits / (double)source->pair_count, hits);
}

/* FNV-1a. */
static uint64_t checksum(const model *m) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < sizeof *m; i++) hash = (hash ^ ((const uint8_t *)m)[i]) * 0x100000001b3;
  return hash;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Builds the model on one device, prints its line, and returns its checksum. */
static uint64_t run_on(dop_engine *engine, dop_device device, const text *source) {
  static model result;
  workbench bench = open_workbench(engine, device);
  /* A GPU loads each kernel at its first use, which is not the time of the ops. */
  if (device.type == DOP_DEVICE_CUDA) {
    workbench warm_up = open_workbench(engine, device);
    build_model(&warm_up, source, &result);
    close_workbench(&warm_up);
  }
  memset(&result, 0, sizeof result);
  const double start = milliseconds();
  build_model(&bench, source, &result);
  const double elapsed = milliseconds() - start;
  close_workbench(&bench);

  if (device.type == DOP_DEVICE_CPU) {
    print_model(&result, source);
    printf("cpu   ");
  } else {
    printf("cuda:%d", device.id);
  }
  const uint64_t sum = checksum(&result);
  printf(" %9.2f ms   checksum %016" PRIx64 "\n", elapsed, sum);
  return sum;
}

/* Reads to the end, so that a pipe serves as well as a file. */
static text read_text(const char *path) {
  FILE *file = fopen(path, "rb");
  unsigned char *bytes = NULL;
  size_t length = 0;
  for (size_t room = CHUNK; file && !feof(file) && !ferror(file); room *= 2) {
    unsigned char *grown = realloc(bytes, room);
    if (!grown) break;
    bytes = grown;
    length += fread(bytes + length, 1, room - length, file);
  }
  if (!file || !feof(file)) {
    perror(path);
    exit(EXIT_FAILURE);
  }
  fclose(file);
  return (text){bytes, length ? (int64_t)length - 1 : 0};
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: byte_pairs FILE\n", stderr);
    return 2;
  }
  const text source = read_text(argv[1]);
  dop_engine *engine = NULL;
  MUST(dop_engine_create(NULL, &engine, &error));

  const uint64_t expected = run_on(engine, (dop_device){DOP_DEVICE_CPU, 0}, &source);
  const int32_t gpus = dop_device_count(DOP_DEVICE_CUDA);
  if (gpus == 0) puts("cuda   skipped: there is no GPU, or this build has no CUDA");
  bool agree = true;
  for (int32_t id = 0; id < gpus; id++) {
    agree &= run_on(engine, (dop_device){DOP_DEVICE_CUDA, id}, &source) == expected;
  }
  if (!agree) fputs("the devices disagree\n", stderr);

  dop_engine_destroy(engine);
  free(source.bytes);
  return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
