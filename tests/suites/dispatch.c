/* <declops/dispatch.h>, as the author of an op uses it. */
#include <declops/dispatch.h>

#include "suites/suites.h"
#include "support/harness.h"

static dop_status describe(dop_dtype dtype, dop_dtype *seen, size_t *bytes, dop_error *error) {
  DOP_DISPATCH_DTYPE(DOP_ALL_TYPES, dtype, T, error, *seen = T_dtype, *bytes = sizeof(T));
  return DOP_OK;
}

START_TEST(each_dtype_selects_its_own_instance) {
  const dop_dtype listed[] = DOP_DTYPES_OF(DOP_ALL_TYPES);
  ck_assert_int_eq(LENGTH(listed), ALL_DTYPES + 1);
  ck_assert_uint_eq(listed[ALL_DTYPES], 0);
  dop_dtype seen = 0;
  size_t bytes = 0;
  dop_error error;
  for (int i = 0; i < ALL_DTYPES; i++) {
    ASSERT_OK(describe(every_dtype[i], &seen, &bytes, &error));
    ck_assert_uint_eq(seen, every_dtype[i]);
    ck_assert_uint_eq(bytes, width_of(every_dtype[i]));
  }
  ASSERT_STATUS(describe(DOP_DTYPE(2, 24), &seen, &bytes, &error), DOP_ERROR_TYPE);
  ASSERT_MENTIONS("an unknown dtype");
}
END_TEST

/* table[index[0]] += 1 */
static dop_status increment(dop_dtype dtype, void *table, dop_dtype index_dtype, const void *index,
                            dop_error *error) {
  DOP_DISPATCH_DTYPES(DOP_NUMERIC_TYPES, dtype, T, DOP_INDEX_TYPES, index_dtype, Index, error, {
    T *element = (T *)table + dop_resolve_index(DOP_LOAD_INDEX(Index, index), 2, DOP_INDEX_SIGNED);
    DOP_STORE(T, element, DOP_LOAD(T, element) + 1);
  });
  return DOP_OK;
}

START_TEST(two_dtypes_select_together_and_elements_keep_their_precision) {
  dop_error error;
  uint16_t f16[] = {0x6800, 0x3c00};  /* 2048, after which f16 steps by 2, and 1 */
  uint16_t bf16[] = {0x4381, 0xffff}; /* 258, which lies between even neighbours, and a NaN */
  int64_t i64[] = {0, INT64_MAX - 1};
  double f64[] = {0x1p52, 0};
  uint8_t flags[] = {255, 0};
  for (int32_t i = -2; i < 0; i++) {
    ASSERT_OK(increment(DOP_F16, f16, DOP_I32, &i, &error));
    ASSERT_OK(increment(DOP_BF16, bf16, DOP_I32, &i, &error));
    ASSERT_OK(increment(DOP_I64, i64, DOP_I64, &(int64_t){i}, &error));
    ASSERT_OK(increment(DOP_F64, f64, DOP_I64, &(int64_t){i + 2}, &error));
    ASSERT_OK(increment(DOP_BOOL, flags, DOP_I32, &i, &error));
  }
  ck_assert(f16[0] == 0x6800 && f16[1] == 0x4000);
  ck_assert(bf16[0] == 0x4382 && bf16[1] == 0x7fc0);
  ck_assert(i64[0] == 1 && i64[1] == INT64_MAX);
  ck_assert(f64[0] == 0x1p52 + 1 && f64[1] == 1);
  ck_assert(flags[0] == 1 && flags[1] == 1);
  ASSERT_STATUS(increment(DOP_F64, f64, DOP_U8, flags, &error), DOP_ERROR_TYPE);
  ck_assert_str_eq(error.message, "there is no loop for u8; allowed are i32, i64");
  ASSERT_STATUS(increment(DOP_COMPLEX64, f64, DOP_I64, i64, &error), DOP_ERROR_TYPE);
  ASSERT_MENTIONS("complex64");
}
END_TEST

static dop_status select_width(int32_t width, int32_t *seen, dop_error *error) {
  DOP_DISPATCH_WIDTH(DOP_NUMERIC_WIDTHS, width, W, error, *seen = W);
  return DOP_OK;
}

START_TEST(a_width_outside_the_list_is_an_error_or_takes_the_other_branch) {
  dop_error error;
  for (int32_t width = 1; width <= 16; width++) {
    const bool is_power = (width & (width - 1)) == 0;
    int32_t seen = 0;
    DOP_DISPATCH_WIDTH_OR(DOP_ALL_WIDTHS, width, W, seen = -1, seen = W);
    ck_assert_int_eq(seen, is_power ? width : -1);
    seen = 0;
    const bool listed = is_power && width < 16;
    ASSERT_STATUS(select_width(width, &seen, &error), listed ? DOP_OK : DOP_ERROR_TYPE);
    ck_assert_int_eq(seen, listed ? width : 0);
  }
  ASSERT_MENTIONS("16 bytes; allowed are 1, 2, 4, 8");
}
END_TEST

void add_dispatch_tests(void) {
  add_test(each_dtype_selects_its_own_instance);
  add_test(two_dtypes_select_together_and_elements_keep_their_precision);
  add_test(a_width_outside_the_list_is_an_error_or_takes_the_other_branch);
}
