#include "arrays.h"

#include "must.h"

workbench open_workbench(dop_engine *engine, dop_device device) {
  workbench bench = {.engine = engine, .device = device};
  MUST(dop_queue_create(engine, device, NULL, &bench.queue, &error));
  return bench;
}

void close_workbench(workbench *bench) {
  dop_queue_destroy(bench->queue);
  for (int i = 0; i < bench->block_count; i++) {
    dop_device_free(bench->engine, bench->device, bench->blocks[i]);
  }
}

static size_t bytes_of(array a) {
  return (size_t)(a.shape[0] * a.shape[1]) * dop_dtype_size(a.dtype);
}

array new_matrix(workbench *bench, dop_dtype dtype, int64_t rows, int64_t columns,
                 const void *values) {
  array a = as_matrix((array){0}, dtype, rows, columns);
  void *zeros = calloc(bytes_of(a) + 1, 1);
  if (!zeros || bench->block_count == sizeof bench->blocks / sizeof *bench->blocks) {
    fputs("there is no room for another array\n", stderr);
    exit(EXIT_FAILURE);
  }
  MUST(dop_device_allocate(bench->engine, bench->device, bytes_of(a), &a.data, &error));
  bench->blocks[bench->block_count++] = a.data;
  upload(bench, a, values ? values : zeros);
  free(zeros);
  return a;
}

array new_vector(workbench *bench, dop_dtype dtype, int64_t length, const void *values) {
  return as_vector(new_matrix(bench, dtype, length, 1, values), dtype, length);
}

array as_vector(array a, dop_dtype dtype, int64_t length) {
  return (array){a.data, dtype, 1, {length, 1}, {1, 1}};
}

array as_matrix(array a, dop_dtype dtype, int64_t rows, int64_t columns) {
  return (array){a.data, dtype, 2, {rows, columns}, {columns, 1}};
}

array slice(array vector, int64_t begin, int64_t length) {
  vector.data = (char *)vector.data + begin * vector.strides[0] * dop_dtype_size(vector.dtype);
  vector.shape[0] = length;
  return vector;
}

array expand(array matrix, int64_t rows, int64_t columns) {
  if (matrix.shape[0] == 1) matrix.strides[0] = 0;
  if (matrix.shape[1] == 1) matrix.strides[1] = 0;
  matrix.shape[0] = rows;
  matrix.shape[1] = columns;
  return matrix;
}

static void copy_and_wait(workbench *bench, void *to, const void *from, size_t bytes) {
  MUST(dop_queue_copy(bench->queue, to, from, bytes, &error));
  MUST(dop_queue_sync(bench->queue, &error)); /* A GPU reports a bad index here. */
}

void upload(workbench *bench, array to, const void *from) {
  copy_and_wait(bench, to.data, from, bytes_of(to));
}

void download(workbench *bench, void *to, array from) {
  copy_and_wait(bench, to, from.data, bytes_of(from));
}

dop_context *begin(workbench *bench, const char *name) {
  dop_context *op = NULL;
  MUST(dop_context_create(bench->engine, name, &op, &error));
  return op;
}

static dop_tensor tensor_of(const array *a, dop_device device) {
  return (dop_tensor){a->data, device, a->rank, a->dtype, a->shape, a->strides, 0};
}

void run(workbench *bench, dop_context *op, const array *inputs, const array *outputs) {
  for (int32_t i = 0; inputs[i].dtype; i++) {
    const dop_tensor tensor = tensor_of(&inputs[i], bench->device);
    dop_context_set_input(op, i, &tensor);
  }
  for (int32_t i = 0; outputs[i].dtype; i++) {
    const dop_tensor tensor = tensor_of(&outputs[i], bench->device);
    dop_context_set_output(op, i, &tensor);
  }
  MUST(dop_context_run(op, bench->queue, &error));
  dop_context_destroy(op);
}
