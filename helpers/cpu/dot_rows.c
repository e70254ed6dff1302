#include "helpers/dot_rows.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/reduce/chains.h"
#include "loops/cpu/reduce/fold.h"

dop_status dop_cpu_dot_rows_prepare(dop_node *node, const dop_dot_rows_args *args,
                                    dop_error *error) {
  dop_dot_rows_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

static inline int64_t index_at(const dop_dot_rows_args *args, const dop_launch *launch, int side,
                               int64_t entry) {
  const char *index = launch->inputs[2 * side + 1];
  return dop_load_index(index + entry * args->side[side].index_stride,
                        args->side[side].index_width);
}

static dop_status check_pairs(const dop_dot_rows_args *args, const dop_launch *launch,
                              dop_error *error) {
  const bool repeats = args->side[0].index_stride == 0 && args->side[1].index_stride == 0;
  for (int64_t entry = 0; entry < (repeats ? dop_min(args->entries, 1) : args->entries); entry++) {
    for (int s = 0; s < 2; s++) {
      const int64_t rows = args->side[s].rows;
      const int64_t value = index_at(args, launch, s, entry);
      if (dop_resolve_index(value, rows, args->mode) != DOP_SLOT_BAD) continue;
      return dop_launch_bad_index(launch, 2 * s + 1, entry, value,
                                  dop_lowest_index(rows, args->mode), rows, error);
    }
  }
  return DOP_OK;
}

/* A copy of what each entry needs, which no store to a result can change. */
typedef struct table {
  dop_dot_side side;
  const char *rows;
  const char *index;
} table;

DOP_INLINE int64_t slot_in(const table *t, int64_t entry, dop_index_mode mode) {
  const dop_dot_side *side = &t->side;
  const int64_t value = dop_load_index(t->index + entry * side->index_stride, side->index_width);
  if (DOP_UNLIKELY((uint64_t)value >= (uint64_t)side->rows)) {
    return dop_resolve_index(value, side->rows, mode);
  }
  return value;
}

static int64_t row_bytes_up_to(const dop_dot_rows_args *args, int64_t most) {
  const int64_t elements = dop_min(args->heads.count, most) * dop_min(args->terms, most);
  return dop_min(elements * dop_width(args->dtype), most);
}

typedef struct dot_tasks {
  const dop_launch *launch;
  dop_chain_form form;
  int64_t parts;
} dot_tasks;

/* The chains that wait to be run. */
typedef struct chain_list {
  const dop_chain_form *form;
  dop_chain *chain;
  int64_t count;
  int64_t full;
} chain_list;

DOP_INLINE void append(chain_list *list, dop_chain chain) {
  list->chain[list->count++] = chain;
  if (list->count < list->full) return;
  list->form->run(list->form, list->chain, DOP_CPU_LISTED_CHAINS);
  list->count = list->form->ahead;
  memcpy(list->chain, list->chain + DOP_CPU_LISTED_CHAINS, (size_t)list->count * sizeof chain);
}

/* A head at a time, so that chains which run together are of different rows. The CPU then looks up
 * their pages at once. */
DOP_INLINE void append_heads(chain_list *list, const dop_chain *firsts, int64_t count,
                             const dop_dims *heads) {
  for (int64_t head = 0; count > 0 && head < heads->count; head++) {
    const int64_t a = dop_dims_offset(heads, DOP_DOT_A, head);
    const int64_t b = dop_dims_offset(heads, DOP_DOT_B, head);
    const int64_t out = dop_dims_offset(heads, DOP_DOT_OUT, head);
    for (const dop_chain *first = firsts; first < firsts + count; first++) {
      append(list, (dop_chain){{first->terms[0] + a, first->terms[1] + b}, first->out + out});
    }
  }
}

static void store_zeros(const dop_dot_rows_args *args, char *out) {
  for (int64_t head = 0; head < args->heads.count; head++) {
    dop_store_bits(out + dop_dims_offset(&args->heads, DOP_DOT_OUT, head), 0,
                   dop_width(args->dtype));
  }
}

DOP_INLINE bool dot_entries(const dot_tasks *tasks, int64_t part, bool has_heads) {
  const dop_launch *launch = tasks->launch;
  const dop_dot_rows_args *args = launch->node->state;
  const table a = {args->side[0], launch->inputs[0], launch->inputs[1]};
  const table b = {args->side[1], launch->inputs[2], launch->inputs[3]};
  const int64_t end = dop_part_begin(args->entries, tasks->parts, part + 1);
  dop_chain room[DOP_CHAIN_ROOM];
  dop_chain firsts[DOP_CHAINS]; /* of the entries whose heads wait to be listed */
  int64_t waiting = 0;
  chain_list list = {&tasks->form, room, 0, DOP_CPU_LISTED_CHAINS + tasks->form.ahead};
  for (int64_t entry = dop_part_begin(args->entries, tasks->parts, part); entry < end; entry++) {
    const int64_t i = slot_in(&a, entry, args->mode);
    const int64_t j = slot_in(&b, entry, args->mode);
    char *out = (char *)launch->outputs[0] + entry * args->out_stride;
    if (DOP_UNLIKELY((i | j) < 0 || args->terms == 0)) {
      if (i == DOP_SLOT_BAD || j == DOP_SLOT_BAD) return false;
      store_zeros(args, out);
      continue;
    }
    const dop_chain first = {{a.rows + i * a.side.row_stride, b.rows + j * b.side.row_stride}, out};
    if (!has_heads) {
      append(&list, first);
      continue;
    }
    firsts[waiting++] = first;
    if (waiting < DOP_CHAINS) continue;
    append_heads(&list, firsts, waiting, &args->heads);
    waiting = 0;
  }
  append_heads(&list, firsts, waiting, &args->heads);
  dop_run_last_chains(list.form, room, list.count);
  return true;
}

static bool dot_part(const void *data, int64_t part) {
  const dot_tasks *tasks = data;
  const dop_dot_rows_args *args = tasks->launch->node->state;
  return args->heads.rank > 0 ? dot_entries(tasks, part, true) : dot_entries(tasks, part, false);
}

dop_status dop_cpu_dot_rows(const dop_launch *launch, dop_error *error) {
  const dop_dot_rows_args *args = launch->node->state;
  dop_queue *queue = launch->queue;
  const bool empty = args->entries == 0 || args->heads.count == 0;
  dop_queue_note_route(queue, empty ? "check" : "chains");
  if (empty) return check_pairs(args, launch, error);
  const int64_t bytes = 2 * row_bytes_up_to(args, DOP_CPU_TASK_BYTES) + DOP_CPU_LINE_BYTES;
  const dot_tasks tasks = {launch,
                           dop_chain_form_of(queue, args->dtype, args->terms,
                                             args->side[0].term_stride, args->side[1].term_stride),
                           dop_task_count(queue, args->entries, dop_grain(bytes))};
  if (dop_run_tasks(queue, tasks.parts, dot_part, &tasks)) return DOP_OK;
  DOP_TRY(check_pairs(args, launch, error));
  const dop_index_rule rule = {.mode = args->mode, .extent = {args->side[0].rows}};
  return dop_report_vanished_index(&rule, launch, DOP_INDEX_INPUT, error);
}
