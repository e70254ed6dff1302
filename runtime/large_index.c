#include "runtime/large_index.h"

#include <inttypes.h>
#include <stdio.h>

void dop_name_large_index(dop_error *error, uint64_t value) {
  static const char saturated[] = "9223372036854775807";
  const dop_error old = *error;
  const char *number = strstr(old.message, saturated);
  if (old.value != INT64_MAX || value <= INT64_MAX || !number) return;
  (void)snprintf(error->message, sizeof error->message, "%.*s%" PRIu64 "%s",
                 (int)(number - old.message), old.message, value, number + strlen(saturated));
}
