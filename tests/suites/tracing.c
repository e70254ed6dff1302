/* The trace hook, and the lines that DECLOPS_TRACE prints. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "suites/suites.h"
#include "support/report.h"
#include "support/scene.h"

typedef struct trace {
  int events;
  dop_trace_event last; /* it points into a plan that is still held */
} trace;

static void keep_event(void *user_data, const dop_trace_event *event) {
  trace *t = user_data;
  t->events++;
  t->last = *event;
}

static bool is_traced(stage *s, draw *d) {
  const call *c = s->call;
  const calling way = (calling)one_in(d, 2);
  trace t = {0};
  dop_engine_set_trace_hook(s->rig->engine, keep_event, &t);
  const bool ran = launch_and_judge(s, way);
  dop_engine_set_trace_hook(s->rig->engine, NULL, NULL);
  if (!ran) return false;
  reload(s, c);
  if (!launch_and_judge(s, BY_PLAN)) return false;
  if (t.events != 1) return complain(s, "%d events", t.events);
  const dop_trace_event *e = &t.last;
  if (strcmp(e->op, c->op) != 0 || e->input_count != c->input_count ||
      e->output_count != c->output_count ||
      e->status != (is_cuda(s->rig) ? DOP_OK : c->error.status) ||
      e->device.type != s->rig->device.type || e->workspace_bytes > s->workspace_bytes) {
    return complain(s, "the event is of another call");
  }
  if (!*e->route) return complain(s, "it names no route");
  for (int i = 0; i < operand_count(c); i++) {
    const dop_tensor *seen = i < c->input_count ? &e->inputs[i] : &e->outputs[i - c->input_count];
    if (memcmp(seen->shape, c->operands[i].shape.at, seen->rank * sizeof(int64_t)) != 0)
      return complain(s, "operand %d has another shape", i);
  }
  return true;
}

START_TEST(each_run_is_reported_once_while_there_is_a_hook) {
  check_samples(_i, 1, 20000, is_traced);
}
END_TEST

/* What two calls print on an engine that is made while the variable has this value. */
static void print_with(const char *value, char *text, size_t capacity) {
  FILE *file = tmpfile();
  const int usual = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  setenv("DECLOPS_TRACE", value, 1);
  scene *pull = open_scene(CPU, NULL, "pull_rows", "f32[3,2] i64[1]={3} -> f32[1,2]");
  unsetenv("DECLOPS_TRACE");
  scene *join = open_guest_scene(pull, "stack", "u8[] u8[] u8[] u8[] u8[] u8[] -> u8[6]");
  launch(&pull->stage, ONE_SHOT, NULL);
  launch(&join->stage, BY_PLAN, NULL);
  dup2(usual, STDERR_FILENO);
  close(usual);
  rewind(file);
  text[fread(text, 1, capacity - 1, file)] = '\0';
  fclose(file);
  close_scene(join);
  close_scene(pull);
}

START_TEST(the_variable_prints_a_line_for_each_run) {
  char text[1000];
  char routes[2][40];
  int length = 0;
  print_with("0", text, sizeof text);
  ck_assert_str_eq(text, "");
  print_with("1", text, sizeof text);
  sscanf(text,
         "declops: pull_rows(f32[3, 2], i64[1]) -> (f32[1, 2]) device=cpu route=%39s workspace=0 "
         "error=index\n"
         "declops: stack(u8[], u8[], u8[], u8[] and 2 more) -> (u8[6]) device=cpu route=%39s "
         "workspace=0\n%n",
         routes[0], routes[1], &length);
  ck_assert_msg(length > 0 && text[length] == '\0', "it printed %s", text);
}
END_TEST

void add_tracing_tests(void) {
  add_op_test(each_run_is_reported_once_while_there_is_a_hook, ON_BOTH);
  add_test(the_variable_prints_a_line_for_each_run);
}
