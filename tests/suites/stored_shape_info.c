/* A shapeInfo buffer that any release wrote always opens. Rows are added here, and never changed.
 */
#include "suites/suites.h"
#include "support/harness.h"

/* As version 1.0.0 wrote them: each dtype, over each kind of layout in turn. */
static const struct {
  const char *layout;
  size_t count;
  int64_t words[10];
} stored[] = {
    {"i8[2,3]/[3,1]", 8, {2, 2, 3, 3, 1, 32768, 1, 99}},
    {"i16[2,3]/[1,2]", 8, {2, 2, 3, 1, 2, 65536, 1, 102}},
    {"i32[]", 6, {0, 0, 1, 131072, 1, 99}},
    {"i64[4]/[-2]", 6, {1, 4, -2, 262144, 0, 99}},
    {"u8[3,0]/[0,0]", 8, {2, 3, 0, 0, 0, 8421384, 0, 99}},
    {"u16[3,5]/[0,1]", 8, {2, 3, 5, 0, 1, 8454144, 0, 99}},
    {"u32[2,3,4]/[40,1,5]", 10, {3, 2, 3, 4, 40, 1, 5, 8519680, 0, 99}},
    {"u64[8589934592]/[1]", 6, {1, 8589934592, 1, 8650752, 1, 99}},
    {"f16[2,3]/[3,1]", 8, {2, 2, 3, 3, 1, 4096, 1, 99}},
    {"f32[2,3]/[1,2]", 8, {2, 2, 3, 1, 2, 8192, 1, 102}},
    {"f64[]", 6, {0, 0, 1, 16384, 1, 99}},
    {"bf16[4]/[-2]", 6, {1, 4, -2, 2048, 0, 99}},
    {"complex64[3,0]/[0,0]", 8, {2, 3, 0, 0, 0, 1125899906842632, 0, 99}},
    {"complex128[3,5]/[0,1]", 8, {2, 3, 5, 0, 1, 2251799813685248, 0, 99}},
    {"bool[2,3,4]/[40,1,5]", 10, {3, 2, 3, 4, 40, 1, 5, 524288, 0, 99}},
    {"f8_e4m3fn[8589934592]/[1]", 6, {1, 8589934592, 1, 281474976710656, 1, 99}},
    {"f8_e5m2[2,3]/[3,1]", 8, {2, 2, 3, 3, 1, 562949953421312, 1, 99}},
};

START_TEST(buffers_of_format_version_1_open) {
  for (int i = 0; i < LENGTH(stored); i++) {
    const array right = parse_array(stored[i].layout);
    dop_tensor tensor = {0};
    dop_error error;
    ASSERT_OK(dop_shape_info_read(stored[i].words, stored[i].count, &tensor, NULL, &error));
    bool same = tensor.dtype == right.dtype && tensor.rank == right.shape.rank;
    for (int axis = 0; same && axis < tensor.rank; axis++) {
      same =
          tensor.shape[axis] == right.shape.at[axis] && tensor.strides[axis] == right.strides[axis];
    }
    ck_assert_msg(same, "it did not read as %s", stored[i].layout);
  }
}
END_TEST

void add_stored_shape_info_tests(void) { add_test(buffers_of_format_version_1_open); }
