/* A host's plugin that makes one copy, large enough to start threads, and cleans up after it. */
#include <declops/declops.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 20 };

int copy_on_threads(void) {
  int32_t *from = calloc(COUNT, 2 * sizeof *from);
  if (from == NULL) return 1;
  int32_t *to = from + COUNT;
  from[COUNT - 1] = 7;
  const dop_device cpu = {DOP_DEVICE_CPU, 0};
  const int64_t shape[] = {COUNT};
  const dop_engine_options options = {.struct_size = sizeof options, .threads = 4};

  dop_engine *engine = NULL;
  dop_queue *queue = NULL;
  dop_context *context = NULL;
  dop_error error;
  int failed = dop_engine_create(&options, &engine, &error) ||
               dop_queue_create(engine, cpu, NULL, &queue, &error) ||
               dop_context_create(engine, "copy", &context, &error);
  if (!failed) {
    dop_context_set_input(context, 0, &(dop_tensor){from, cpu, 1, DOP_I32, shape, NULL, 0});
    dop_context_set_output(context, 0, &(dop_tensor){to, cpu, 1, DOP_I32, shape, NULL, 0});
    failed = dop_context_run(context, queue, &error) != DOP_OK;
  }
  if (failed) fprintf(stderr, "%s\n", error.message);
  dop_context_destroy(context);
  dop_queue_destroy(queue);
  dop_engine_destroy(engine);
  failed = failed || to[COUNT - 1] != 7;
  free(from);
  return failed;
}
