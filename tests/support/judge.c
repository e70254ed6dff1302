/* Comparing what a launch did with what it should have done, and saying how they differ. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "records/record.h"
#include "support/stage.h"
#include "support/transfer.h"

bool complain(stage *s, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(s->complaint, sizeof s->complaint, format, arguments);
  va_end(arguments);
  return false;
}

static void print_coordinates(FILE *to, const extents *shape, int64_t position) {
  fputc('[', to);
  for (int axis = 0; axis < shape->rank; axis++) {
    const int64_t coordinate = position / product(shape, axis + 1, shape->rank) % shape->at[axis];
    fprintf(to, "%s%" PRId64, axis ? "," : "", coordinate);
  }
  fputc(']', to);
}

/* Returns whether any element differs. */
static bool describe_elements(FILE *to, const stage *s, int operand, const unsigned char *wanted) {
  enum { SHOWN = 4 };
  const array *a = &s->call->operands[operand];
  const size_t width = width_of(a->dtype);
  unsigned char *got = pack_elements(a, s->after + s->offsets[operand]);
  unsigned char *right = pack_elements(a, wanted + s->offsets[operand]);
  int64_t wrong = 0;
  int64_t last = 0;
  for (int64_t i = 0, count = element_count(a); i < count; i++) {
    if (memcmp(got + i * width, right + i * width, width) == 0) continue;
    last = i;
    if (wrong++ >= SHOWN) continue;
    const bool is_input = operand < s->call->input_count;
    fprintf(to, "%s %d ", is_input ? "input" : "output",
            is_input ? operand : operand - s->call->input_count);
    print_coordinates(to, &a->shape, i);
    fputs(" is ", to);
    print_element(to, a->dtype, got + i * width);
    fputs(", not ", to);
    print_element(to, a->dtype, right + i * width);
    const unsigned char *old = s->before + s->offsets[operand] + byte_of(a, i);
    fputs(memcmp(old, got + i * width, width) == 0 ? " (as before the run)\n  " : "\n  ", to);
  }
  if (wrong > 0) {
    fprintf(to, "%" PRId64 " of %" PRId64 " elements differ, the last at ", wrong,
            element_count(a));
    print_coordinates(to, &a->shape, last);
  }
  free(got);
  free(right);
  return wrong > 0;
}

static void describe_stray_byte(FILE *to, const stage *s, const unsigned char *wanted) {
  size_t at = 0;
  while (s->after[at] == wanted[at]) at++;
  int nearest = 0;
  for (int i = 0; i < operand_count(s->call); i++) {
    if (home_of(s->call, i) == i && s->offsets[i] <= at + GUARD_BYTES / 2) nearest = i;
  }
  fprintf(to,
          "a byte outside the tensors became 0x%02x: byte %" PRId64
          " from the start of operand %d, which spans %zu",
          s->after[at], (int64_t)at - (int64_t)s->offsets[nearest], nearest,
          span_bytes(&s->call->operands[nearest]));
}

static bool matches(stage *s, const unsigned char *wanted) {
  if (memcmp(s->after, wanted, s->bytes) == 0) return true;
  FILE *to = fmemopen(s->complaint, sizeof s->complaint - 1, "w");
  const int count = operand_count(s->call);
  bool described = false;
  for (int i = 0; i < count && !described; i++) {
    described = describe_elements(to, s, (i + s->call->input_count) % count, wanted);
  }
  if (!described) describe_stray_byte(to, s, wanted);
  fclose(to);
  return false;
}

bool is_untouched(stage *s) {
  download(s);
  return matches(s, s->before);
}

/* The message has the true value of a u64, which the error's field may not hold. */
static void spell_bad_value(const call *c, char *text, size_t room) {
  const dop_error *right = &c->error;
  const array *index = &c->operands[right->input];
  if (index->dtype == DOP_U64) {
    snprintf(text, room, "%" PRIu64,
             load_integer(DOP_U64, index->span + byte_of(index, right->position)));
  } else {
    snprintf(text, room, "%" PRId64, right->value);
  }
}

static bool is_right_outcome(stage *s, dop_status status, const dop_error *got) {
  const dop_error *right = &s->call->error;
  if (status == DOP_OK && right->status == DOP_OK) return true;
  if (right->status == DOP_OK)
    return complain(s, "it failed (%s): %s", dop_status_name(status), got->message);
  char value[24];
  spell_bad_value(s->call, value, sizeof value);
  if (status == DOP_ERROR_INDEX && got->status == status && got->input == right->input &&
      got->position == right->position && got->value == right->value &&
      got->lowest == right->lowest && got->limit == right->limit &&
      strstr(got->message, s->call->op) && strstr(got->message, value)) {
    return true;
  }
#define INDEX_ERROR \
  "input %d, position %" PRId64 ", value %" PRId64 ", range [%" PRId64 ", %" PRId64 ")"
  return complain(s, "it should report " INDEX_ERROR "\n  but gave %s: " INDEX_ERROR " \"%s\"",
                  right->input, right->position, right->value, right->lowest, right->limit,
                  dop_status_name(status), got->input, got->position, got->value, got->lowest,
                  got->limit, got->message);
}

static bool workspace_guards_hold(stage *s) {
  unsigned char guards[2 * GUARD_BYTES];
  if (!s->workspace || s->placement.separate) return true;
  rig_copy(s->rig, guards, s->workspace - GUARD_BYTES, GUARD_BYTES);
  rig_copy(s->rig, guards + GUARD_BYTES, s->workspace + s->workspace_bytes, GUARD_BYTES);
  rig_wait(s->rig);
  for (int i = 0; i < 2 * GUARD_BYTES; i++) {
    if (guards[i] == WORKSPACE_GUARD) continue;
    return complain(s, "it wrote %s its workspace of %zu bytes (guard byte %d)",
                    i < GUARD_BYTES ? "before" : "past", s->workspace_bytes, i % GUARD_BYTES);
  }
  return true;
}

/* A GPU's error comes late, so its outputs must not pass for results. A read sets all the bits of
 * what it did not find, and the other ops those of every element. */
static bool are_outputs_spoiled(stage *s) {
  const call *c = s->call;
  if (c->in_place != NOT_IN_PLACE || get_int(c, "relaxed", false) || !find_record(c->op))
    return true;
  const bool is_read =
      strncmp(c->op, "gather", strlen("gather")) == 0 || strcmp(c->op, "pull_rows") == 0;
  for (int i = c->input_count; i < operand_count(c); i++) {
    const array *a = &c->operands[i];
    const size_t width = width_of(a->dtype);
    const int64_t count = element_count(a);
    unsigned char spoiled_bits[16];
    memset(spoiled_bits, a->dtype == DOP_BOOL ? 0 : 0xff, sizeof spoiled_bits);
    unsigned char *got = pack_elements(a, s->after + s->offsets[i]);
    int64_t spoiled = 0;
    for (int64_t k = 0; k < count; k++)
      spoiled += memcmp(got + k * width, spoiled_bits, width) == 0;
    free(got);
    if (spoiled < (is_read ? smaller(count, 1) : count)) {
      return complain(s, "only %" PRId64 " of %" PRId64 " elements are spoiled", spoiled, count);
    }
  }
  return true;
}

/* After a bad index, only an in-place destination that is not relaxed keeps its value. */
static void excuse_outputs(stage *s) {
  const call *c = s->call;
  if (c->in_place != NOT_IN_PLACE && !get_int(c, "relaxed", false)) return;
  for (int i = c->input_count; i < operand_count(c); i++) {
    unsigned char *old = pack_elements(&c->operands[i], s->before + s->offsets[i]);
    unpack_elements(&c->operands[i], s->after + s->offsets[i], old);
    free(old);
  }
}

bool judge(stage *s, dop_status status, dop_error *error) {
  if (status == DOP_ERROR_INDEX && is_cuda(s->rig))
    return complain(s, "the run itself reported a bad index");
  if (status == DOP_OK) {
    *error = (dop_error){0};
    status = dop_queue_sync(s->rig->queue, error);
    if (status == DOP_ERROR_INDEX && !is_cuda(s->rig))
      return complain(s, "the sync reported a bad index");
  }
  if (!is_right_outcome(s, status, error)) return false;
  download(s);
  if (status != DOP_OK && is_cuda(s->rig) && !are_outputs_spoiled(s)) return false;
  if (status != DOP_OK) excuse_outputs(s);
  return matches(s, s->expected) && workspace_guards_hold(s);
}

bool launch_and_judge(stage *s, calling way) {
  dop_error error = {0};
  const dop_status status = launch(s, way, &error);
  return judge(s, status, &error);
}

bool is_refused(stage *s, calling way, dop_status status, const char *word) {
  dop_error error = {0};
  const dop_status got = launch(s, way, &error);
  if (got != status || error.status != status) {
    return complain(s, "%s, not %s: %s", dop_status_name(got), dop_status_name(status),
                    error.message);
  }
  /* Past the op's name, which may hold the word: "scalar" is in "scalar_bool". */
  const char *name = strstr(error.message, s->call->op);
  if (!name || !strstr(name + strlen(s->call->op), word)) {
    return complain(s, "\"%s\" should name the op and then %s", error.message, word);
  }
  return is_untouched(s);
}
