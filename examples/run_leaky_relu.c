/* Runs the user's op of leaky_relu.c on each float dtype and each device, on a transposed input. */
#include <declops/dispatch.h>

#include "arrays.h"
#include "must.h"

enum { ROWS = 3, COLUMNS = 2, COUNT = ROWS * COLUMNS };

/* Every float dtype holds these exactly. */
static const double given[COUNT] = {-8, 3, 0.5, -1.5, 0, -256};
static const double expected[COUNT] = {-2, 0.5, 0, 3, -0.375, -64};

static dop_status try_dtype(workbench *bench, dop_dtype dtype, dop_error *error) {
  DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, dtype, T, error, {
    T elements[COUNT];
    for (int i = 0; i < COUNT; i++) DOP_STORE(T, elements + i, given[i]);
    const array x = new_matrix(bench, dtype, ROWS, COLUMNS, elements);
    const array transposed = {x.data, dtype, 2, {COLUMNS, ROWS}, {1, COLUMNS}};
    const array out = new_matrix(bench, dtype, COLUMNS, ROWS, NULL);

    dop_context *op = begin(bench, "leaky_relu");
    dop_context_set_float(op, "slope", 0.25);
    run(bench, op, ARRAYS(transposed), ARRAYS(out));

    download(bench, elements, out);
    for (int i = 0; i < COUNT; i++) {
      if (DOP_LOAD(T, elements + i) == expected[i]) continue;
      return dop_error_set(error, DOP_ERROR_VALUE, "%s: element %d is wrong", dop_dtype_name(dtype),
                           i);
    }
  });
  return DOP_OK;
}

static void try_device(dop_engine *engine, dop_device device, const char *name) {
  static const dop_dtype floats[] = DOP_DTYPES_OF(DOP_FLOAT_TYPES);
  workbench bench = open_workbench(engine, device);
  for (const dop_dtype *dtype = floats; *dtype; dtype++) {
    MUST(try_dtype(&bench, *dtype, &error));
    printf("%s: %s is right\n", name, dop_dtype_name(*dtype));
  }
  close_workbench(&bench);
}

int main(void) {
  dop_engine *engine = NULL;
  MUST(dop_engine_create(NULL, &engine, &error));
  MUST(dop_register_ops(engine, &error));
  try_device(engine, (dop_device){DOP_DEVICE_CPU, 0}, "cpu");
  if (dop_device_count(DOP_DEVICE_CUDA) > 0)
    try_device(engine, (dop_device){DOP_DEVICE_CUDA, 0}, "cuda:0");
  dop_engine_destroy(engine);
  return EXIT_SUCCESS;
}
