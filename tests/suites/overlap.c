/* Views of one buffer: which are accepted as disjoint, and that none which share a byte is. */
#include <stdlib.h>
#include <string.h>

#include "suites/suites.h"
#include "support/scene.h"

enum { BUFFER_BYTES = 1 << 16 };

typedef struct view {
  array layout;
  size_t origin; /* the byte of element [0, ..., 0] */
} view;

typedef struct workbench {
  rig rig;
  unsigned char *buffer;
  unsigned char before[BUFFER_BYTES];
  unsigned char after[BUFFER_BYTES];
} workbench;

static workbench *open_workbench(dop_device device) {
  workbench *w = allocate_zeroed(1, sizeof *w);
  w->rig = open_rig(device, NULL);
  w->buffer = rig_reserve(&w->rig, &w->rig.arena, BUFFER_BYTES);
  /* The second half is zeros, to serve as indices. */
  for (int i = 0; i < BUFFER_BYTES / 2; i++)
    w->before[i] = (unsigned char)scramble((uint64_t)i + 1);
  return w;
}

static void close_workbench(workbench *w) {
  close_rig(&w->rig);
  free(w);
}

static size_t span_start(const view *v) { return v->origin - byte_of(&v->layout, 0); }

/* Runs `c`, which has only attributes, on views of the buffer. Either it is refused as an overlap
 * with nothing written, or it gives the reference's result on separate copies. */
static dop_status run_on_views(workbench *w, call c, const view *views, int inputs, int count) {
  dop_context *context;
  dop_error error;
  ASSERT_OK(dop_context_create(w->rig.engine, c.op, &context, &error));
  apply_attributes(&c, context);
  for (int i = 0; i < count; i++) {
    dop_tensor tensor = tensor_of(&views[i].layout);
    tensor.device = w->rig.device;
    tensor.data = w->buffer;
    tensor.byte_offset = views[i].origin;
    if (i < inputs) {
      dop_context_set_input(context, i, &tensor);
      memcpy(add_input(&c, views[i].layout)->span, w->before + span_start(&views[i]),
             span_bytes(&views[i].layout));
    } else {
      dop_context_set_output(context, i - inputs, &tensor);
      add_output(&c, views[i].layout);
    }
  }
  rig_copy(&w->rig, w->buffer, w->before, BUFFER_BYTES);
  const dop_status status = dop_context_run(context, w->rig.queue, &error);
  ck_assert_msg(status == DOP_OK || status == DOP_ERROR_OVERLAP, "%s", error.message);
  rig_copy(&w->rig, w->after, w->buffer, BUFFER_BYTES);
  ASSERT_OK(dop_queue_sync(w->rig.queue, &error));
  static unsigned char expected[BUFFER_BYTES];
  memcpy(expected, w->before, BUFFER_BYTES);
  if (status == DOP_OK) find_record(c.op)->reference(&c);
  for (int i = inputs; i < count && status == DOP_OK; i++) {
    unpack_elements(&views[i].layout, expected + span_start(&views[i]), c.operands[i].result);
  }
  ck_assert_msg(memcmp(expected, w->after, BUFFER_BYTES) == 0, "%s gave %s, and wrong bytes", c.op,
                dop_status_name(status));
  dop_context_destroy(context);
  free_call(&c);
  return status;
}

START_TEST(named_cases_are_accepted_or_refused) {
  enum { ZEROS = BUFFER_BYTES / 2 };
  static const struct {
    const char *what;
    dop_status status;
    const char *op;
    int inputs;
    struct {
      const char *layout;
      size_t origin;
    } views[4];
  } cases[] = {
      {"adjacent ranges", DOP_OK, "copy", 1, {{"f32[4]", 0}, {"f32[4]", 16}}},
      {"two columns", DOP_OK, "copy", 1, {{"f32[9]/[5]", 4}, {"f32[9]/[5]", 12}}},
      {"even and odd elements", DOP_OK, "copy", 1, {{"u8[99]/[2]", 0}, {"u8[99]/[2]", 1}}},
      {"two blocks of columns", DOP_OK, "copy", 1, {{"f16[7,3]/[8,1]", 10}, {"f16[7,3]/[8,1]", 2}}},
      {"two planes of a middle axis",
       DOP_OK,
       "copy",
       1,
       {{"u8[4,5]/[15,1]", 0}, {"u8[4,5]/[15,1]", 10}}},
      {"even and odd columns", DOP_OK, "copy", 1, {{"u8[4,3]/[6,2]", 0}, {"u8[4,3]/[6,2]", 1}}},
      {"a column and a reversed one", DOP_OK, "copy", 1, {{"u8[9]/[5]", 0}, {"u8[9]/[-5]", 41}}},
      {"empty tensors at one address", DOP_OK, "copy", 1, {{"f32[0]", 0}, {"f32[0]", 0}}},
      {"inputs that are one", DOP_OK, "stack", 2, {{"u8[4]", 0}, {"u8[4]", 0}, {"u8[2,4]", 4}}},
      {"an output that is both a and b",
       DOP_OK,
       "where",
       3,
       {{"bool[4]", 64}, {"u8[4]", 0}, {"u8[4]", 0}, {"u8[4]", 0}}},
      {"src in another column of dest's array",
       DOP_OK,
       "scatter_add",
       3,
       {{"u8[4]/[2]", 0}, {"i32[4]", ZEROS}, {"u8[4]/[2]", 1}, {"u8[4]/[2]", 0}}},
      {"one shared element", DOP_ERROR_OVERLAP, "copy", 1, {{"f32[4]", 0}, {"f32[4]", 12}}},
      {"half a shared element",
       DOP_ERROR_OVERLAP,
       "copy",
       1,
       {{"complex64[4]/[2]", 0}, {"complex64[4]/[2]", 4}}},
      {"a copy onto itself", DOP_ERROR_OVERLAP, "copy", 1, {{"f32[4]", 0}, {"f32[4]", 0}}},
      {"a column shifted by a row",
       DOP_ERROR_OVERLAP,
       "copy",
       1,
       {{"u8[9]/[5]", 0}, {"u8[9]/[5]", 5}}},
      {"a block that wraps into the next row",
       DOP_ERROR_OVERLAP,
       "copy",
       1,
       {{"u8[4,3]/[8,1]", 0}, {"u8[4,3]/[8,1]", 6}}},
      {"a reversed view", DOP_ERROR_OVERLAP, "copy", 1, {{"u8[9]", 0}, {"u8[9]/[-1]", 16}}},
      {"an output that is its index",
       DOP_ERROR_OVERLAP,
       "gather",
       2,
       {{"i64[3]", 0}, {"i64[3]", ZEROS}, {"i64[3]", ZEROS}}},
      {"two outputs that are one",
       DOP_ERROR_OVERLAP,
       "unstack",
       1,
       {{"u8[2,4]", 0}, {"u8[4]", 8}, {"u8[4]", 8}}},
      {"dest transposed",
       DOP_ERROR_OVERLAP,
       "scatter",
       3,
       {{"u8[2,2]", 0}, {"i32[2,2]", ZEROS}, {"u8[2,2]", 8}, {"u8[2,2]/[1,2]", 0}}},
      {"dest shifted",
       DOP_ERROR_OVERLAP,
       "scatter",
       3,
       {{"u8[4]", 0}, {"i32[2]", ZEROS}, {"u8[2]", 8}, {"u8[4]", 1}}},
      {"src within dest, in place",
       DOP_ERROR_OVERLAP,
       "scatter",
       3,
       {{"u8[4]", 0}, {"i32[2]", ZEROS}, {"u8[2]", 2}, {"u8[4]", 0}}},
      {"an output that a is broadcast to",
       DOP_ERROR_OVERLAP,
       "where",
       3,
       {{"bool[4]", 64}, {"u8[1]", 0}, {"u8[4]", 8}, {"u8[4]", 0}}},
  };
  workbench *w = open_workbench(device_of(_i));
  for (int i = 0; i < LENGTH(cases); i++) {
    view views[4];
    int count = 0;
    for (; count < 4 && cases[i].views[count].layout; count++) {
      views[count] =
          (view){parse_array(cases[i].views[count].layout), cases[i].views[count].origin};
    }
    const dop_status status = run_on_views(w, new_call(cases[i].op), views, cases[i].inputs, count);
    ck_assert_msg(status == cases[i].status, "%s: %s", cases[i].what, dop_status_name(status));
  }
  close_workbench(w);
}
END_TEST

START_TEST(thousands_of_columns_are_told_apart) {
  enum { COLUMNS = 3000, ROWS = 3, MATRIX_BYTES = COLUMNS * ROWS };
  workbench *w = open_workbench(device_of(_i));
  view *views = allocate_zeroed(COLUMNS + 1, sizeof *views);
  views[0] = (view){dense_array(DOP_U8, EXTENTS(COLUMNS, ROWS)), MATRIX_BYTES};
  for (int i = 0; i < COLUMNS; i++) {
    views[1 + i] = (view){dense_array(DOP_U8, EXTENTS(ROWS)), (size_t)i * 7 % COLUMNS};
    views[1 + i].layout.strides[0] = COLUMNS;
  }
  ck_assert_int_eq(run_on_views(w, new_call("unstack"), views, 1, COLUMNS + 1), DOP_OK);
  const size_t origin = views[1500].origin;
  views[1500].origin = views[17].origin;
  ck_assert_int_eq(run_on_views(w, new_call("unstack"), views, 1, COLUMNS + 1), DOP_ERROR_OVERLAP);
  /* A row further down, its last element is the input's. */
  views[1500].origin = origin + COLUMNS;
  ck_assert_int_eq(run_on_views(w, new_call("unstack"), views, 1, COLUMNS + 1), DOP_ERROR_OVERLAP);
  /* The even columns go to the odd ones. */
  views[0].origin = 0;
  views[0].layout.strides[0] = 2;
  views[0].layout.strides[1] = (int64_t)2 * COLUMNS;
  for (int i = 0; i < COLUMNS; i++) {
    views[1 + i].origin = 2 * (size_t)i + 1;
    views[1 + i].layout.strides[0] = (int64_t)2 * COLUMNS;
  }
  ck_assert_int_eq(run_on_views(w, new_call("unstack"), views, 1, COLUMNS + 1), DOP_OK);
  free(views);
  close_workbench(w);
}
END_TEST

/* To find the two elements that meet is a subset-sum problem, on which the search gives up. */
START_TEST(an_overlap_too_hard_to_find_is_refused) {
  array out = {.dtype = DOP_U8, .shape = {.rank = DOP_MAX_RANK}};
  for (int axis = 0; axis < DOP_MAX_RANK; axis++) {
    out.shape.at[axis] = 2;
    if (axis == 0) continue;
    out.strides[axis] = (int64_t)(scramble((uint64_t)axis) >> 12);
    out.strides[0] += axis % 2 ? out.strides[axis] : -out.strides[axis];
  }
  const array x = dense_array(DOP_U8, out.shape);
  const dop_tensor tensors[] = {tensor_of(&x), tensor_of(&out)};
  rig r = open_rig(CPU, NULL);
  dop_context *context;
  dop_plan *plan;
  dop_error error;
  ASSERT_OK(dop_context_create(r.engine, "copy", &context, &error));
  dop_context_set_input(context, 0, &tensors[0]);
  dop_context_set_output(context, 0, &tensors[1]);
  ASSERT_STATUS(dop_context_prepare(context, &plan, &error), DOP_ERROR_OVERLAP);
  dop_context_destroy(context);
  close_rig(&r);
}
END_TEST

/* Whether a byte of an output, which are all views but the first, is also another element's. */
static bool share_a_byte(const view *views, int count) {
  bool taken[2048] = {0};
  for (int i = 0; i < count; i++) {
    for (int64_t k = 0; k < element_count(&views[i].layout); k++) {
      bool *bytes = taken + span_start(&views[i]) + byte_of(&views[i].layout, k);
      for (size_t b = 0; b < width_of(views[i].layout.dtype); b++) {
        if (bytes[b] && i > 0) return true;
        bytes[b] = true;
      }
    }
  }
  return false;
}

START_TEST(random_views_that_share_a_byte_are_refused) {
  static const dop_dtype dtypes[] = {DOP_U8, DOP_F16, DOP_COMPLEX64};
  workbench *w = open_workbench(CPU);
  draw d = {.state = settings.seed};
  for (int64_t number = 0; number < case_count(10000); number++) {
    const dop_dtype dtype = DRAW_FROM(&d, dtypes);
    const int pieces = (int)draw_between(&d, 1, 3);
    const extents piece = EXTENTS(draw_between(&d, 1, 3), draw_between(&d, 1, 3));
    const int64_t usual[] = {draw_between(&d, 3, 12), draw_between(&d, 1, 3)};
    view views[4];
    for (int i = 0; i <= pieces; i++) {
      array *a = &views[i].layout;
      *a = dense_array(dtype, i > 0 ? piece : EXTENTS(pieces, piece.at[0], piece.at[1]));
      for (int axis = 0; axis < a->shape.rank; axis++) {
        a->strides[axis] =
            one_in(&d, 4) ? draw_between(&d, -12, 12) : usual[(axis + a->shape.rank) % 2];
      }
      views[i].origin = byte_of(a, 0) + alignment_of(dtype) * (size_t)draw_below(&d, 60);
    }
    const dop_status status = run_on_views(w, new_call("unstack"), views, 1, pieces + 1);
    ck_assert_msg(status != DOP_OK || !share_a_byte(views, pieces + 1), "case %d was accepted",
                  (int)number);
  }
  close_workbench(w);
}
END_TEST

START_TEST(random_disjoint_slices_of_a_dense_array_are_accepted) {
  workbench *w = open_workbench(CPU);
  draw d = {.state = settings.seed};
  for (int64_t number = 0; number < case_count(5000); number++) {
    const array whole = dense_array(
        DOP_F16, draw_shape(&d, (int)draw_between(&d, 1, 4), draw_between(&d, 8, 1000)));
    view views[] = {{whole, 0}, {whole, 0}};
    for (int axis = 0; axis < whole.shape.rank; axis++) {
      const int64_t step = draw_between(&d, 1, 3);
      const int64_t extent = draw_between(&d, 1, (whole.shape.at[axis] - 1) / step + 1);
      for (int i = 0; i < 2; i++) {
        const int64_t start = draw_below(&d, whole.shape.at[axis] - (extent - 1) * step);
        views[i].layout.shape.at[axis] = extent;
        views[i].layout.strides[axis] *= step;
        views[i].origin += (size_t)(start * whole.strides[axis]) * width_of(whole.dtype);
      }
    }
    const dop_status status = run_on_views(w, new_call("copy"), views, 1, 2);
    if ((status != DOP_OK) == share_a_byte(views, 2)) continue;
    call shown = new_call("copy");
    add_input(&shown, views[0].layout);
    add_output(&shown, views[1].layout);
    print_call(stdout, &shown);
    ck_abort_msg("from byte %zu to byte %zu it gave %s", views[0].origin, views[1].origin,
                 dop_status_name(status));
  }
  close_workbench(w);
}
END_TEST

void add_overlap_tests(void) {
  add_device_test(named_cases_are_accepted_or_refused, ON_BOTH);
  add_device_test(thousands_of_columns_are_told_apart, ON_BOTH);
  add_test(an_overlap_too_hard_to_find_is_refused);
  add_test(random_views_that_share_a_byte_are_refused);
  add_test(random_disjoint_slices_of_a_dense_array_are_accepted);
}
