/* Vectors and matrices on one device, and a short way to call an op on them. */
#ifndef EXAMPLES_ARRAYS_H
#define EXAMPLES_ARRAYS_H

#include <declops/declops.h>

/* A device, with the memory that has been taken on it. */
typedef struct workbench {
  dop_engine *engine;
  dop_device device;
  dop_queue *queue;
  void *blocks[64];
  int block_count;
} workbench;

/* A view that carries its own shape, so that it can be passed by value. */
typedef struct array {
  void *data;
  dop_dtype dtype;
  int32_t rank;
  int64_t shape[2];
  int64_t strides[2];
} array;

workbench open_workbench(dop_engine *engine, dop_device device);
/* Frees every array that was made on it. */
void close_workbench(workbench *bench);

/* New arrays, of zeros if `values` is NULL. */
array new_vector(workbench *bench, dop_dtype dtype, int64_t length, const void *values);
array new_matrix(workbench *bench, dop_dtype dtype, int64_t rows, int64_t columns,
                 const void *values);

/* Views of a contiguous array's memory. */
array as_vector(array a, dop_dtype dtype, int64_t length);
array as_matrix(array a, dop_dtype dtype, int64_t rows, int64_t columns);
/* Elements [begin, begin + length) of a vector. */
array slice(array vector, int64_t begin, int64_t length);
/* Repeats a matrix's axes of extent 1, with a stride of 0. */
array expand(array matrix, int64_t rows, int64_t columns);

/* Copies between the host and a contiguous array, and waits. */
void upload(workbench *bench, array to, const void *from);
void download(workbench *bench, void *to, array from);

/* op = begin(bench, "gather"); set its attributes; run(bench, op, ARRAYS(x, index), ARRAYS(out)) */
#define ARRAYS(...) ((const array[]){__VA_ARGS__, {0}})
dop_context *begin(workbench *bench, const char *name);
void run(workbench *bench, dop_context *op, const array *inputs, const array *outputs);

#endif
