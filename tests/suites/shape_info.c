/* Reading and writing libnd4j's shapeInfo. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/harness.h"

enum { F32 = 8192, EMPTY = 8, UNSIGNED = 8388608 };

/* A short buffer is held in an `extents`. It is read from memory of its exact size. */
static dop_status read_words(extents words, array *layout, dop_order *order, dop_error *error) {
  int64_t *exact = allocate_zeroed(words.rank, sizeof *exact);
  memcpy(exact, words.at, (size_t)words.rank * sizeof *exact);
  dop_tensor tensor = {0};
  const dop_status status = dop_shape_info_read(exact, (size_t)words.rank, &tensor, order, error);
  *layout = (array){.dtype = tensor.dtype, .shape = {.rank = tensor.rank}};
  for (int axis = 0; status == DOP_OK && axis < tensor.rank; axis++) {
    layout->shape.at[axis] = tensor.shape[axis];
    layout->strides[axis] = tensor.strides[axis];
  }
  free(exact);
  return status;
}

static void assert_reads_as(extents words, const char *text) {
  const array right = parse_array(text);
  array got;
  dop_error error;
  ASSERT_OK(read_words(words, &got, NULL, &error));
  const size_t bytes = (size_t)right.shape.rank * sizeof(int64_t);
  ck_assert_msg(got.dtype == right.dtype && got.shape.rank == right.shape.rank &&
                    memcmp(got.shape.at, right.shape.at, bytes) == 0 &&
                    (element_count(&right) == 0 || memcmp(got.strides, right.strides, bytes) == 0),
                "it did not read as %s", text);
}

START_TEST(known_arrays_have_known_buffers) {
  const struct {
    const char *layout;
    dop_order order;
    extents words;
  } known[] = {
      {"f64[5,3]", DOP_ORDER_AUTO, EXTENTS(2, 5, 3, 3, 1, 16384, 1, 99)},
      {"f32[2,3,4]/[1,2,6]", DOP_ORDER_AUTO, EXTENTS(3, 2, 3, 4, 1, 2, 6, F32, 1, 102)},
      {"f32[15,5,10]/[1,150,15]", DOP_ORDER_C, EXTENTS(3, 15, 5, 10, 1, 150, 15, F32, 0, 99)},
      {"u8[2,3]", DOP_ORDER_AUTO, EXTENTS(2, 2, 3, 3, 1, 8421376, 1, 99)},
      {"f32[0,3]", DOP_ORDER_AUTO, EXTENTS(2, 0, 3, 0, 0, 8200, 0, 99)},
      {"f32[]", DOP_ORDER_AUTO, EXTENTS(0, 0, 1, F32, 1, 99)},
      /* The rules for ews and order, in turn. */
      {"f32[1,1]/[7,9]", DOP_ORDER_F, EXTENTS(2, 1, 1, 7, 9, F32, 1, 102)},
      {"f32[1,5]/[77,3]", DOP_ORDER_F, EXTENTS(2, 1, 5, 77, 3, F32, 3, 102)},
      {"f32[5]/[3]", DOP_ORDER_C, EXTENTS(1, 5, 3, F32, 3, 99)},
      {"f32[3,1,4]/[20,77,5]", DOP_ORDER_F, EXTENTS(3, 3, 1, 4, 20, 77, 5, F32, 5, 99)},
      {"f32[3,4]/[2,6]", DOP_ORDER_C, EXTENTS(2, 3, 4, 2, 6, F32, 2, 102)},
      {"f32[3,4]/[1,5]", DOP_ORDER_C, EXTENTS(2, 3, 4, 1, 5, F32, 0, 99)},
      {"f32[3,4]/[5,1]", DOP_ORDER_F, EXTENTS(2, 3, 4, 5, 1, F32, 0, 102)},
      {"f32[5]/[-1]", DOP_ORDER_C, EXTENTS(1, 5, -1, F32, 0, 99)},
      {"f32[3,4]/[-1,-3]", DOP_ORDER_C, EXTENTS(2, 3, 4, -1, -3, F32, 0, 102)},
  };
  for (int i = 0; i < LENGTH(known); i++) {
    const array layout = parse_array(known[i].layout);
    const dop_tensor tensor = tensor_of(&layout);
    const size_t length = (size_t)known[i].words.rank;
    int64_t words[DOP_SHAPE_INFO_MAX_WORDS];
    size_t count;
    dop_order order;
    array unused;
    dop_error error;
    ASSERT_STATUS(dop_shape_info_write(&tensor, known[i].order, words, length - 1, NULL, &error),
                  DOP_ERROR_ARGUMENT);
    ASSERT_STATUS(dop_shape_info_write(&tensor, (dop_order)1, words, length, NULL, &error),
                  DOP_ERROR_VALUE);
    ASSERT_OK(dop_shape_info_write(&tensor, known[i].order, words, length, &count, &error));
    ck_assert_msg(count == length && memcmp(words, known[i].words.at, count * sizeof *words) == 0,
                  "%s is written wrongly", known[i].layout);
    assert_reads_as(known[i].words, known[i].layout);
    ASSERT_OK(read_words(known[i].words, &unused, &order, &error));
    ck_assert_int_eq(order, words[count - 1]);
  }
}
END_TEST

START_TEST(every_dtype_has_its_flag) {
  /* In the order of every_dtype. The rest are ours, from bit 48 up. */
  static const int64_t flags[NUMBER_DTYPES] = {8192,
                                               4096,
                                               2048,
                                               16384,
                                               524288,
                                               32768,
                                               65536,
                                               131072,
                                               262144,
                                               32768 + UNSIGNED,
                                               65536 + UNSIGNED,
                                               131072 + UNSIGNED,
                                               262144 + UNSIGNED};
  for (int i = 0; i < ALL_DTYPES; i++) {
    const dop_tensor tensor = {.rank = 1, .dtype = every_dtype[i], .shape = &(int64_t){2}};
    extents words = {.rank = 6};
    array back;
    dop_error error;
    ASSERT_OK(dop_shape_info_write(&tensor, DOP_ORDER_AUTO, words.at, 6, NULL, &error));
    ck_assert_int_eq(words.at[3] % (INT64_C(1) << 48), i < NUMBER_DTYPES ? flags[i] : 0);
    ASSERT_OK(read_words(words, &back, NULL, &error));
    ck_assert_uint_eq(back.dtype, every_dtype[i]);
    ck_assert_uint_eq(dop_dtype_size(back.dtype), width_of(back.dtype));
  }
}
END_TEST

START_TEST(other_producers_buffers_are_read) {
  assert_reads_as(EXTENTS(0, F32, 1, 99), "f32[]");
  assert_reads_as(EXTENTS(0, F32 + EMPTY, 1, 99), "f32[0]");
  assert_reads_as(EXTENTS(0, 0, 1, F32 + EMPTY, 1, 99), "f32[0]");
  assert_reads_as(EXTENTS(2, 3, 4, 1, 5, F32, 1, 99), "f32[3,4]/[1,5]");
  assert_reads_as(EXTENTS(1, 3, 2, F32, -1, 99), "f32[3]/[2]");
  for (int bit = 25; bit <= 37; bit++)
    assert_reads_as(EXTENTS(1, 3, 1, F32 + (INT64_C(1) << bit), 1, 99), "f32[3]");
}
END_TEST

START_TEST(foreign_kinds_of_array_are_refused_by_name) {
  static const struct {
    int64_t flag;
    const char *word;
  } kinds[] = {{2, "sparse"},       {4, "compressed"},   {16, "ragged"},     {32, "CSR"},
               {64, "CSC"},         {128, "COO"},        {512, "complex"},   {1024, "quantized"},
               {1 << 20, "string"}, {1 << 22, "string"}, {1 << 24, "string"}};
  for (int i = 0; i < LENGTH(kinds); i++) {
    array unused;
    dop_error error;
    ASSERT_STATUS(read_words(EXTENTS(1, 3, 1, F32 + kinds[i].flag, 1, 99), &unused, NULL, &error),
                  DOP_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(kinds[i].word);
  }
}
END_TEST

START_TEST(malformed_buffers_are_refused) {
  const int64_t root = INT64_C(1) << 32;
  const extents malformed[] = {{0},
                               EXTENTS(0),
                               EXTENTS(0, F32, 1),
                               EXTENTS(0, 0, 1, F32, 1),
                               EXTENTS(2, 5, 3, 3, 1, F32, 1),
                               EXTENTS(-1, F32, 1, 99),
                               EXTENTS(33, F32, 1, 99),
                               EXTENTS(INT64_MAX, F32, 1, 99),
                               EXTENTS(root + 1, 3, 1, F32, 1, 99),
                               EXTENTS(1, -3, 1, F32, 1, 99),
                               EXTENTS(2, root, root, 0, 0, F32, 0, 99),
                               EXTENTS(1, 3, INT64_MAX / 2 + 1, F32, 0, 99),
                               EXTENTS(1, 2, INT64_MIN, F32, 0, 99),
                               EXTENTS(1, 3, 1, F32 + EMPTY, 1, 99),
                               EXTENTS(1, 3, 1, 0, 1, 99),
                               EXTENTS(1, 3, 1, F32 + 16384, 1, 99),
                               EXTENTS(1, 3, 1, F32 + UNSIGNED, 1, 99),
                               EXTENTS(1, 3, 1, F32 + (INT64_C(1) << 38), 1, 99),
                               EXTENTS(1, 3, 1, F32 + INT64_MIN, 1, 99),
                               EXTENTS(1, 3, 1, F32, 1, 100)};
  for (int i = 0; i < LENGTH(malformed); i++) {
    array unused;
    const dop_status status = read_words(malformed[i], &unused, NULL, NULL);
    ck_assert_msg(status == DOP_ERROR_FORMAT || status == DOP_ERROR_SHAPE, "buffer %d gave %s", i,
                  dop_status_name(status));
  }
}
END_TEST

START_TEST(random_layouts_survive_the_round_trip_and_ews_walks_them) {
  draw d = {.state = settings.seed};
  for (int64_t number = 0; number < case_count(2000); number++) {
    d.disorder = (disorder)draw_below(&d, 3);
    const extents shape = draw_shape(&d, draw_rank(&d, 0, DOP_MAX_RANK), draw_between(&d, 1, 200));
    array layout = draw_layout(&d, DOP_U8, shape, READ_ONLY);
    const dop_tensor tensor = tensor_of(&layout);
    dop_tensor back = {.data = &d, .byte_offset = 3};
    int64_t words[DOP_SHAPE_INFO_MAX_WORDS];
    size_t count;
    dop_order order;
    dop_error error;
    ASSERT_OK(dop_shape_info_write(&tensor, DOP_ORDER_AUTO, words, LENGTH(words), &count, &error));
    ASSERT_OK(dop_shape_info_read(words, count, &back, &order, &error));
    bool same = back.rank == shape.rank && back.data == &d && back.byte_offset == 3;
    for (int axis = 0; same && axis < shape.rank; axis++) {
      same = back.shape[axis] == shape.at[axis] && back.strides[axis] == layout.strides[axis];
    }
    for (int axis = 0; same && order == DOP_ORDER_F && axis < shape.rank; axis++) {
      layout.shape.at[axis] = back.shape[shape.rank - 1 - axis];
      layout.strides[axis] = back.strides[shape.rank - 1 - axis];
    }
    const int64_t ews = words[count - 2];
    for (int64_t i = 0; same && ews != 0 && i < element_count(&layout); i++)
      same = (int64_t)byte_of(&layout, i) == i * ews;
    ck_assert_msg(same, "case %d differs", (int)number);
  }
}
END_TEST

void add_shape_info_tests(void) {
  add_test(known_arrays_have_known_buffers);
  add_test(every_dtype_has_its_flag);
  add_test(other_producers_buffers_are_read);
  add_test(foreign_kinds_of_array_are_refused_by_name);
  add_test(malformed_buffers_are_refused);
  add_test(random_layouts_survive_the_round_trip_and_ews_walks_them);
}
