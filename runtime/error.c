#include "runtime/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *dop_status_name(dop_status status) {
  static const char *const names[] = {"ok",     "argument", "not_found",  "exists", "type",
                                      "shape",  "value",    "overlap",    "index",  "format",
                                      "memory", "device",   "unsupported"};
  return (uint32_t)status < (uint32_t)DOP_COUNT_OF(names) ? names[status] : "unknown";
}

dop_status dop_error_set(dop_error *error, dop_status status, const char *format, ...) {
  if (!error) return status;
  /* Built aside, since an argument may be the old message. */
  dop_error fresh = {.status = status};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
  va_end(arguments);
  *error = fresh;
  return status;
}

void dop_text_append(dop_text *text, const char *format, ...) {
  const size_t used = strlen(text->chars);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text->chars + used, sizeof text->chars - used, format, arguments);
  va_end(arguments);
}

dop_text dop_text_of_ints(const int64_t *values, int64_t count) {
  dop_text text = {"["};
  int64_t shown = 0;
  for (; shown < count && strlen(text.chars) < sizeof text.chars / 2; shown++) {
    dop_text_append(&text, "%s%" PRId64, shown ? ", " : "", values[shown]);
  }
  dop_text_append(&text, "%s]", shown < count ? ", ..." : "");
  return text;
}

dop_status dop_error_from_op(dop_error *error, const char *op, dop_status status,
                             const dop_error *cause) {
  if (!error) return status;
  if (cause->status != status) {
    return dop_error_set(error, status, "%s: failed (%s)", op, dop_status_name(status));
  }
  dop_error named = *cause;
  (void)snprintf(named.message, sizeof named.message, "%.63s: %.400s", op, cause->message);
  *error = named;
  return status;
}

dop_status dop_error_bad_index(dop_error *error, const dop_schema *schema, int32_t input,
                               int64_t position, int64_t value, int64_t lowest, int64_t limit) {
  if (!error) return DOP_ERROR_INDEX;
  const int64_t declared = dop_min(dop_max(input, 0), schema->input_count - 1);
  const char *name = declared >= 0 ? schema->inputs[declared].name : "an index";
  dop_text fault = {"which does not match the index"}; /* a grouping's fault has no range */
  if (limit >= 0) {
    fault = (dop_text){""};
    dop_text_append(&fault, "outside [%" PRId64 ", %" PRId64 ")", lowest, limit);
  }
  dop_error_set(error, DOP_ERROR_INDEX, "%s has the value %" PRId64 " at position %" PRId64 ", %s",
                name, value, position, fault.chars);
  error->input = input;
  error->position = position;
  error->value = value;
  error->lowest = lowest;
  error->limit = limit;
  return DOP_ERROR_INDEX;
}

dop_status dop_launch_bad_index(const dop_launch *launch, int32_t input, int64_t position,
                                int64_t value, int64_t lowest, int64_t limit, dop_error *error) {
  return dop_error_bad_index(error, launch->node->schema, input, position, value, lowest, limit);
}

dop_status dop_read_sized_struct(void *ours, size_t our_size, const void *theirs, const char *name,
                                 dop_error *error) {
  enum { LARGEST_PLAUSIBLE = 4096 };
  const size_t their_size = *(const size_t *)theirs;
  if (their_size < sizeof(size_t) || their_size > LARGEST_PLAUSIBLE || their_size % 8 != 0) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "struct_size is %zu; set it to sizeof(%s)",
                    their_size, name);
  }
  for (size_t byte = our_size; byte < their_size; byte++) {
    if (((const char *)theirs)[byte] != 0) {
      return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED, "%s sets fields that this version lacks", name);
    }
  }
  memset(ours, 0, our_size);
  memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
  *(size_t *)ours = our_size;
  return DOP_OK;
}
