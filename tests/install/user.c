/* Runs a built-in op, and then an out-of-tree one: linked in, or loaded from the library named. */
#include <declops/op.h>
#include <stdio.h>

static dop_error error;

static dop_status add_op(dop_engine *engine, const char *library) {
#ifdef OP_IS_LINKED
  (void)library;
  return dop_register_ops(engine, &error);
#else
  return dop_engine_load_ops(engine, library, &error);
#endif
}

int main(int argc, char **argv) {
  float x[] = {4, -8, 6}, out[3] = {0};
  int32_t index[] = {1, 2, 1};
  const dop_device cpu = {DOP_DEVICE_CPU, 0};
  const int64_t shape[] = {3};
  const dop_tensor x_tensor = {x, cpu, 1, DOP_F32, shape, NULL, 0};
  const dop_tensor index_tensor = {index, cpu, 1, DOP_I32, shape, NULL, 0};
  const dop_tensor out_tensor = {out, cpu, 1, DOP_F32, shape, NULL, 0};

  dop_engine *engine = NULL;
  dop_queue *queue = NULL;
  dop_context *gather = NULL, *leaky_relu = NULL;
  int failed = dop_engine_create(NULL, &engine, &error) || add_op(engine, argv[argc - 1]) ||
               dop_queue_create(engine, cpu, NULL, &queue, &error) ||
               dop_context_create(engine, "gather", &gather, &error) ||
               dop_context_create(engine, "leaky_relu", &leaky_relu, &error);
  if (!failed) {
    dop_context_set_input(gather, 0, &x_tensor);
    dop_context_set_input(gather, 1, &index_tensor);
    dop_context_set_output(gather, 0, &out_tensor);
    dop_context_set_float(leaky_relu, "slope", 0.25);
    dop_context_set_input(leaky_relu, 0, &out_tensor);
    dop_context_set_output(leaky_relu, 0, &out_tensor);
    failed = dop_context_run(gather, queue, &error) || dop_context_run(leaky_relu, queue, &error);
  }
  if (!failed) {
    const dop_tensor empty = {NULL, cpu, 2, DOP_F32, (const int64_t[]){0, 3}, NULL, 0};
    dop_context_set_input(leaky_relu, 0, &empty);
    dop_context_set_output(leaky_relu, 0, &empty);
    failed = dop_context_run(leaky_relu, queue, &error);
  }
  dop_context_destroy(gather);
  dop_context_destroy(leaky_relu);
  dop_queue_destroy(queue);
  dop_engine_destroy(engine);

  if (failed) fprintf(stderr, "%s\n", error.message);
  printf("declops %s gave %g %g %g\n", dop_version(), out[0], out[1], out[2]);
  return failed || out[0] != -2 || out[1] != 6 || out[2] != -2;
}
