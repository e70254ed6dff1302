/* Views of one buffer: which are accepted as disjoint, and that none which share a byte is. */
#include <declops/op.h>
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

START_TEST(random_views_are_refused_just_if_they_share_a_byte) {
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
    ck_assert_msg((status != DOP_OK) == share_a_byte(views, pieces + 1), "case %d gave %s",
                  (int)number, dop_status_name(status));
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

/* An op that does nothing, so that views need no memory and only the test of overlap runs. */
static dop_status infer_from_count(dop_node *node, dop_error *error) {
  const dop_tensor *like = node->user_data;
  dop_status status = DOP_OK;
  for (int64_t i = 0; i < node->attributes[0].integer && status == DOP_OK; i++) {
    status = dop_node_add_output(node, like->dtype, like->rank, like->shape, error);
  }
  return status;
}

static dop_status do_nothing(const dop_launch *launch, dop_error *error) {
  (void)launch, (void)error;
  return DOP_OK;
}

/* The first view is the input. The outputs have one shape. */
static dop_status test_overlap(const view *views, int count) {
  const dop_operand_schema x = {.name = "x"};
  const dop_operand_schema out = {.name = "out", .flags = DOP_OPERAND_VARIADIC};
  const dop_attribute_schema outputs = {.name = "outputs", .type = DOP_VALUE_INT};
  const dop_schema schema = {sizeof schema, "idle", NULL, &x, &out, &outputs, 1, 1, 1, 0};
  dop_tensor like = tensor_of(&views[1].layout);
  const dop_op op = {sizeof op, &schema, .infer = infer_from_count, .cpu_kernel = do_nothing,
                     .user_data = &like};
  static dop_engine_options small = {sizeof small, .tad_cache_bytes = 1, .plan_cache_bytes = 1};
  dop_engine *engine;
  dop_queue *queue;
  dop_context *context;
  dop_error error;
  ASSERT_OK(dop_engine_create(&small, &engine, &error));
  ASSERT_OK(dop_engine_register_op(engine, &op, &error));
  ASSERT_OK(dop_queue_create(engine, CPU, NULL, &queue, &error));
  ASSERT_OK(dop_context_create(engine, "idle", &context, &error));
  dop_context_set_int(context, "outputs", count - 1);
  for (int i = 0; i < count; i++) {
    dop_tensor tensor = tensor_of(&views[i].layout);
    tensor.data = &small;
    tensor.byte_offset = views[i].origin;
    if (i == 0) dop_context_set_input(context, 0, &tensor);
    if (i > 0) dop_context_set_output(context, i - 1, &tensor);
  }
  const dop_status status = dop_context_run(context, queue, &error);
  ck_assert_msg(status == DOP_OK || status == DOP_ERROR_OVERLAP, "%s", error.message);
  dop_context_destroy(context);
  dop_queue_destroy(queue);
  dop_engine_destroy(engine);
  return status;
}

START_TEST(large_views_are_told_apart_as_small_ones_are) {
  static const struct {
    const char *what;
    const char *from;
    const char *to;
    size_t apart;   /* where `to` begins if they are disjoint, */
    size_t meeting; /* and if they meet */
  } cases[] = {
      {"A[::2, :4] and A[:n/2, 4:]", "f32[500000,4]/[16,1]", "f32[500000,4]/[8,1]", 16, 12},
      {"A[::2, :4] and A[::3, 4:]", "f32[333333,4]/[16,1]", "f32[333333,4]/[24,1]", 16, 20},
      {"even and odd of nine columns", "f32[333333,4]/[18,2]", "f32[333333,4]/[27,2]", 4, 8},
      {"a column and a diagonal", "u8[300000]/[1000000]", "u8[300000]/[1000001]", 1, 1000000},
  };
  for (int i = 0; i < LENGTH(cases); i++) {
    view views[] = {{parse_array(cases[i].from), 0}, {parse_array(cases[i].to), cases[i].apart}};
    ck_assert_msg(test_overlap(views, 2) == DOP_OK, "%s", cases[i].what);
    views[1].origin = cases[i].meeting;
    ck_assert_msg(test_overlap(views, 2) == DOP_ERROR_OVERLAP, "%s", cases[i].what);
  }
}
END_TEST

typedef struct slice {
  int64_t start;
  int64_t step;
  int64_t extent;
} slice;

static bool slices_meet(slice a, slice b) {
  for (int64_t i = 0; i < smaller(a.extent, b.start / a.step + b.step + 1); i++) {
    const int64_t distance = a.start + i * a.step - b.start;
    if (distance >= 0 && distance % b.step == 0 && distance / b.step < b.extent) return true;
  }
  return false;
}

START_TEST(the_test_is_exact_for_any_two_slices_of_a_huge_array) {
  draw d = {.state = settings.seed};
  int64_t disjoint = 0;
  for (int64_t number = 0; number < case_count(1000); number++) {
    view views[2] = {0};
    const int rank = (int)draw_between(&d, 2, 4);
    bool meet = true;
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; axis--) {
      const int64_t most = axis < 2 && one_in(&d, 2) ? 2000000 : 12;
      const int64_t length = draw_between(&d, most / 2, most);
      slice slices[2];
      for (int i = 0; i < 2; i++) {
        slice *own = &slices[i];
        *own = (slice){draw_below(&d, 6), draw_between(&d, 1, 6), 0};
        own->extent = draw_between(&d, 1, (length - 1 - own->start) / own->step + 1);
        views[i].layout.dtype = DOP_F32;
        views[i].layout.shape.rank = rank;
        views[i].layout.shape.at[axis] = own->extent;
        views[i].layout.strides[axis] = own->step * stride;
        views[i].origin += (size_t)(own->start * stride) * sizeof(float);
      }
      meet &= slices_meet(slices[0], slices[1]);
      stride *= length;
    }
    disjoint += !meet;
    ck_assert_msg(test_overlap(views, 2) == (meet ? DOP_ERROR_OVERLAP : DOP_OK), "case %d",
                  (int)number);
  }
  ck_assert_int_gt(disjoint, 0);
}
END_TEST

START_TEST(thousands_of_columns_with_several_steps_are_told_apart) {
  enum { COLUMNS = 5000, ROWS = 1000, WIDTH = 2 * COLUMNS };
  view *views = allocate_zeroed(COLUMNS + 1, sizeof *views);
  views[0] = (view){dense_array(DOP_U8, EXTENTS(ROWS, COLUMNS)), 0};
  views[0].layout.strides[0] = WIDTH;
  for (int i = 0; i < COLUMNS; i++) {
    views[1 + i] = (view){dense_array(DOP_U8, EXTENTS(ROWS)), COLUMNS + (size_t)i};
    views[1 + i].layout.strides[0] = (int64_t)(2 + i % 2) * WIDTH;
  }
  ck_assert_int_eq(test_overlap(views, COLUMNS + 1), DOP_OK);
  views[77].origin = views[4000].origin;
  ck_assert_int_eq(test_overlap(views, COLUMNS + 1), DOP_ERROR_OVERLAP);
  /* An input whose elements lie in every column, but between the outputs' rows. */
  for (int i = 0; i < COLUMNS; i++) {
    views[1 + i].origin = (size_t)i;
    views[1 + i].layout.strides[0] = (int64_t)2 * WIDTH;
  }
  views[0] = (view){dense_array(DOP_U8, EXTENTS(WIDTH + 1)), WIDTH - 1};
  ck_assert_int_eq(test_overlap(views, COLUMNS + 1), DOP_OK);
  views[0].layout.shape.at[0]++;
  ck_assert_int_eq(test_overlap(views, COLUMNS + 1), DOP_ERROR_OVERLAP);
  free(views);
}
END_TEST

void add_overlap_tests(void) {
  add_device_test(named_cases_are_accepted_or_refused, ON_BOTH);
  add_device_test(thousands_of_columns_are_told_apart, ON_BOTH);
  add_test(an_overlap_too_hard_to_find_is_refused);
  add_test(large_views_are_told_apart_as_small_ones_are);
  add_test(the_test_is_exact_for_any_two_slices_of_a_huge_array);
  add_test(thousands_of_columns_with_several_steps_are_told_apart);
  add_test(random_views_are_refused_just_if_they_share_a_byte);
  add_test(random_disjoint_slices_of_a_dense_array_are_accepted);
}
