#include "helpers/where.h"

#include "loops/cpu/common/isa.h"
#include "runtime/node_memory.h"

typedef struct where_state {
  dop_cpu_path path;
  int size_class;
  int64_t grain;
  dop_dims dims;
} where_state;

dop_status dop_cpu_where_prepare(dop_node *node, const dop_where_args *args, dop_error *error) {
  where_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  dop_habits_of(node)->only_moves = true;
  const int32_t width = dop_width(args->dtype);
  const bool dense = dop_choice_is_dense(dop_columns_of(&args->dims)->stride, width);
  *state = (where_state){dense ? DOP_CPU_PATH_choose_dense : DOP_CPU_PATH_choose_strided,
                         dop_size_class(width), dop_grain(width + 1), args->dims};
  return DOP_OK;
}

dop_status dop_cpu_where(const dop_launch *launch, dop_error *error) {
  (void)error;
  const where_state *state = launch->node->state;
  const dop_choices choices = {launch->inputs[DOP_CONDITION], launch->inputs[DOP_IF_TRUE],
                               launch->inputs[DOP_IF_FALSE], launch->outputs[0]};
  const dop_visit visit = {state->dims.dim, state->dims.rank,
                           dop_loops_for(launch->queue)->choose[state->size_class], &choices};
  dop_queue_note_route(launch->queue, "where");
  dop_queue_note_path(launch->queue, state->path);
  dop_visit_all(launch->queue, &visit, state->dims.count, state->grain);
  return DOP_OK;
}
