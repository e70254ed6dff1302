/* For a program that holds its arrays as libnd4j does, each a buffer and a shapeInfo. Where it had
 * calculateOutputShapes and execCustomOp, it has dop_engine_infer and dop_engine_run. */
#include <declops/shape_info.h>
#include <stdbool.h>

#include "must.h"

enum { FLOAT32 = 8192, INT64 = 262144 }; /* libnd4j's flags */

/* Prints a matrix of f32, and stops unless it has these elements, row by row. */
static void expect(const char *what, dop_array matrix, const float *elements) {
  const int64_t *info = matrix.shape_info;
  const int64_t *shape = dop_shape_info_shape(info);
  bool right = true;
  printf("%s, %d by %d in order %c:", what, (int)shape[0], (int)shape[1],
         dop_shape_info_order(info));
  for (int64_t i = 0; i < dop_shape_info_length(info); i++) {
    const float element = ((const float *)matrix.data)[dop_shape_info_offset(info, i)];
    printf(" %g", element);
    right &= element == elements[i];
  }
  puts(right ? "" : " is wrong");
  if (!right) exit(EXIT_FAILURE);
}

/* pullRows along dimension 0, into an output whose shapeInfo declops works out. */
static void pull_columns(dop_engine *engine, dop_queue *queue, dop_array matrix, dop_array index) {
  const dop_value column = {DOP_VALUE_INTS, .ints = (const int64_t[]){0}, .count = 1};
  dop_call call = {sizeof call,
                   "pull_rows",
                   .inputs = (const dop_array[]){matrix, index},
                   .input_count = 2,
                   .attributes = (const dop_attribute[]){{"along", column}, {"out_along", column}},
                   .attribute_count = 2};

  int64_t info[DOP_SHAPE_INFO_MAX_WORDS];
  MUST(dop_engine_infer(engine, &call, &info, 1, &call.output_count, &error));
  dop_array out = {.shape_info = info};
  const dop_device cpu = {DOP_DEVICE_CPU, 0};
  const size_t bytes =
      (size_t)dop_shape_info_length(info) * dop_dtype_size(dop_shape_info_dtype(info));
  MUST(dop_device_allocate(engine, cpu, bytes, &out.data, &error));

  call.outputs = &out;
  MUST(dop_engine_run(engine, queue, &call, &error));
  expect("columns 1, 0 and 1", out, (const float[]){2, 1, 2, 4, 3, 4, 6, 5, 6});
  dop_device_free(engine, cpu, out.data);
}

/* scatter_max, in place. That name is refused, with the one to use. */
static void raise_rows(dop_engine *engine, dop_queue *queue, dop_array matrix, dop_array index) {
  float updates[] = {9, 0, 0, 7, 5, 8};
  const dop_array src = {updates, (const int64_t[]){2, 3, 2, 2, 1, FLOAT32, 1, 'c'}};
  dop_call call = {
      sizeof call,      "scatter_max",      .inputs = (const dop_array[]){matrix, index, src},
      .input_count = 3, .outputs = &matrix, .output_count = 1};
  dop_error hint;
  if (dop_engine_run(engine, queue, &call, &hint) != DOP_ERROR_NOT_FOUND) exit(EXIT_FAILURE);
  puts(hint.message);

  call.op = "push_rows";
  call.attributes = &(const dop_attribute){"reduce", {DOP_VALUE_STRING, .string = "max"}};
  call.attribute_count = 1;
  MUST(dop_engine_run(engine, queue, &call, &error));
  expect("the raised rows", matrix, (const float[]){1, 7, 9, 8, 5, 6});
}

/* What ConstantTadHelper gave: the shapeInfo of one TAD, and the offset of each. */
static void list_rows(dop_engine *engine, dop_array matrix) {
  const dop_tad_pack *rows = NULL;
  MUST(dop_tad_pack_acquire_for_shape_info(engine, matrix.shape_info, (const int64_t[]){1}, 1,
                                           &rows, &error));
  for (int64_t i = 0; i < rows->count; i++) {
    printf("row %d begins at %d, with an ews of %d\n", (int)i, (int)dop_tad_pack_offset(rows, i),
           (int)dop_shape_info_ews(rows->shape_info));
  }
  dop_tad_pack_release(rows);
}

int main(void) {
  float elements[] = {1, 3, 5, 2, 4, 6};
  int64_t ids[] = {1, 0, 1};
  const dop_array matrix = {elements, (const int64_t[]){2, 3, 2, 1, 3, FLOAT32, 1, 'f'}};
  const dop_array index = {ids, (const int64_t[]){1, 3, 1, INT64, 1, 'c'}};

  dop_engine *engine = NULL;
  dop_queue *queue = NULL;
  MUST(dop_engine_create(NULL, &engine, &error));
  MUST(dop_queue_create(engine, (dop_device){DOP_DEVICE_CPU, 0}, NULL, &queue, &error));
  expect("the matrix", matrix, (const float[]){1, 2, 3, 4, 5, 6});
  list_rows(engine, matrix);
  pull_columns(engine, queue, matrix, index);
  raise_rows(engine, queue, matrix, index);
  dop_queue_destroy(queue);
  dop_engine_destroy(engine);
  return EXIT_SUCCESS;
}
