/* Feeds buffers to the shapeInfo reader. What it accepts must have offsets that fit, survive being
 * written and read again, and give TAD packs that agree with plain arithmetic. */
#include <string.h>

#include "choices.h"

enum { MAX_WORDS = DOP_SHAPE_INFO_MAX_WORDS + 8, MAX_TABLE = 4096 };

/* Words in the format's outline, each of which may be anything instead. */
static size_t choose_words(choices *c, int64_t *words) {
  const int32_t rank = one_in(c, 8) ? choose_below(c, DOP_MAX_RANK + 3) : choose_below(c, 5);
  size_t count = 0;
  words[count++] = rank;
  for (int32_t i = 0; i < rank; i++) words[count++] = (1 + choose_below(c, 6)) % 6;
  for (int32_t i = 0; i < rank; i++) words[count++] = (int8_t)choose_bytes(c, 1);
  if (rank == 0 && one_in(c, 2)) {
    words[count++] = 0;
    words[count++] = 1;
  }
  uint64_t extra = (uint64_t)2048 << choose_below(c, 9);
  while (one_in(c, 4)) extra ^= (uint64_t)1 << choose_below(c, 64);
  words[count++] = (int64_t)extra;
  words[count++] = choose_below(c, 3);
  words[count++] = one_in(c, 2) ? DOP_ORDER_F : DOP_ORDER_C;
  while (one_in(c, 3)) {
    const int32_t place = choose_below(c, (int32_t)count);
    words[place] = choose_wild(c);
  }
  return one_in(c, 8) ? (size_t)choose_below(c, MAX_WORDS) : count;
}

/* Returns the number of elements. UBSan stops the run if the reader let an overflow through. */
static int64_t check_tensor(const dop_tensor *t) {
  REQUIRE(t->rank >= 0 && t->rank <= DOP_MAX_RANK && dop_dtype_name(t->dtype));
  int64_t count = 1, lowest = 0, highest = 0;
  for (int32_t i = 0; i < t->rank; i++) {
    REQUIRE(t->shape[i] >= 0);
    if (t->shape[i] == 0) count = 0;
  }
  for (int32_t i = 0; i < t->rank && count > 0; i++) {
    count *= t->shape[i];
    const int64_t reach = (t->shape[i] - 1) * t->strides[i] * (int64_t)dop_dtype_size(t->dtype);
    *(reach < 0 ? &lowest : &highest) += reach;
  }
  REQUIRE(highest - lowest >= 0);
  return count;
}

static void check_round_trip(const dop_tensor *t, dop_order order, int64_t elements) {
  int64_t words[DOP_SHAPE_INFO_MAX_WORDS];
  size_t count = 0;
  dop_tensor again = {0};
  REQUIRE(dop_shape_info_write(t, order, words, COUNT_OF(words), &count, NULL) == DOP_OK);
  REQUIRE(dop_shape_info_read(words, count, &again, NULL, NULL) == DOP_OK);
  REQUIRE(again.rank == t->rank && again.dtype == t->dtype);
  for (int32_t i = 0; i < t->rank; i++) {
    REQUIRE(again.shape[i] == t->shape[i]);
    /* A unit axis may come with a stride too large to keep. */
    const bool may_be_dropped = t->shape[i] == 1 && t->strides[i] != (int32_t)t->strides[i];
    REQUIRE(again.strides[i] == (elements ? t->strides[i] : 0) ||
            (may_be_dropped && again.strides[i] == 0));
  }
}

static void check_offsets(const dop_tad_pack *pack, const dop_tensor *t, uint64_t spanned) {
  const int64_t *table = NULL;
  if (pack->count <= MAX_TABLE) {
    REQUIRE(dop_tad_pack_offsets(pack, t->device, &table, NULL) == DOP_OK);
  }
  const int64_t tads[] = {0, pack->count / 3, pack->count - 1};
  for (int k = 0; k < COUNT_OF(tads); k++) {
    int64_t rest = tads[k], offset = 0;
    for (int32_t i = t->rank - 1; i >= 0; i--) {
      if (spanned >> i & 1) continue;
      offset += rest % t->shape[i] * t->strides[i];
      rest /= t->shape[i];
    }
    REQUIRE(dop_tad_pack_offset(pack, tads[k]) == offset);
    REQUIRE(!table || table[tads[k]] == offset);
  }
}

static void check_tad_pack(choices *c, const dop_tensor *t, dop_order order, int64_t elements) {
  static dop_engine *engine;
  const dop_engine_options options = {.struct_size = sizeof options, .tad_cache_bytes = 4096};
  if (!engine) REQUIRE(dop_engine_create(&options, &engine, NULL) == DOP_OK);

  int64_t axes[DOP_MAX_RANK + 2];
  const int32_t axis_count = choose_below(c, t->rank + 2);
  uint64_t spanned = 0;
  bool valid = true;
  for (int32_t i = 0; i < axis_count; i++) {
    axes[i] = one_in(c, 32) ? choose_wild(c) : choose_below(c, 2 * t->rank + 1) - t->rank;
    const int64_t axis = axes[i] < 0 ? axes[i] + t->rank : axes[i];
    valid = valid && axis >= 0 && axis < t->rank && !(spanned >> axis & 1);
    if (valid) spanned |= (uint64_t)1 << axis;
  }
  const dop_tad_pack *pack = NULL;
  const dop_status status = dop_tad_pack_acquire(engine, t, order, axes, axis_count, &pack, NULL);
  REQUIRE(valid == (status == DOP_OK));
  if (status != DOP_OK) return;

  dop_tensor tad = {0};
  REQUIRE(dop_shape_info_read(pack->shape_info, pack->shape_info_words, &tad, NULL, NULL) ==
          DOP_OK);
  REQUIRE(tad.rank == axis_count && check_tensor(&tad) * pack->count == elements);
  if (elements > 0) check_offsets(pack, t, spanned);
  dop_tad_pack_release(pack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  choices c = {data, data + size, 0};
  int64_t chosen[MAX_WORDS] = {0};
  size_t count = 0;
  if (one_in(&c, 8)) {
    while (c.next < c.end && count < MAX_WORDS) chosen[count++] = (int64_t)choose_bytes(&c, 8);
  } else {
    count = choose_words(&c, chosen);
  }
  /* Of the exact size, so that ASan sees a read past the end. */
  int64_t *words = count ? malloc(count * sizeof *words) : NULL;
  if (words) memcpy(words, chosen, count * sizeof *words);

  dop_tensor tensor = {.device = {DOP_DEVICE_CPU, 0}};
  dop_order order = DOP_ORDER_AUTO;
  dop_error error = {0};
  const dop_status status = dop_shape_info_read(words, count, &tensor, &order, &error);
  if (status == DOP_OK) {
    const int64_t elements = check_tensor(&tensor);
    check_round_trip(&tensor, order, elements);
    check_tad_pack(&c, &tensor, order, elements);
  } else {
    REQUIRE(error.status == status && error.message[0]);
  }
  free(words);
  return 0;
}
