#include "support/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

test_settings settings;

static const char *text_of(const char *variable) {
  const char *text = getenv(variable);
  return text && *text ? text : NULL;
}

static int64_t number_of(const char *variable, int64_t fallback) {
  const char *text = text_of(variable);
  if (!text) return fallback;
  char *end;
  const int64_t number = strtoll(text, &end, 10);
  if (*end || number < 0) {
    fprintf(stderr, "%s is \"%s\", not a whole number\n", variable, text);
    exit(2);
  }
  return number;
}

void read_settings(void) {
  settings = (test_settings){
      .ops = text_of("DECLOPS_TEST_OP"),
      .device = text_of("DECLOPS_TEST_DEVICE"),
      .ledger = text_of("DECLOPS_TEST_LEDGER"),
      .seed = (uint64_t)number_of("DECLOPS_TEST_SEED", 1),
      .percent = number_of("DECLOPS_TEST_PERCENT", 100),
      .only_case = number_of("DECLOPS_TEST_CASE", -1),
      .per_path = number_of("DECLOPS_TEST_PER_PATH", 0),
      .most_elements = number_of("DECLOPS_TEST_MAX_ELEMENTS", INT64_MAX),
      .most_gigabytes = number_of("DECLOPS_TEST_MAX_GIGABYTES", 1000),
      .gpu_shared_kb = number_of("DECLOPS_TEST_GPU_SHARED_KB", 0),
      .patience = number_of("DECLOPS_TEST_TIMEOUT", 600),
  };
}

bool is_op_selected(const char *op) {
  if (!settings.ops) return true;
  for (const char *name = settings.ops; *name; name += strspn(name, ",")) {
    const size_t length = strcspn(name, ",");
    if (length == strlen(op) && strncmp(name, op, length) == 0) return true;
    name += length;
  }
  return false;
}

int64_t case_count(int64_t usual) {
  if (settings.only_case >= 0) return settings.only_case + 1;
  const int64_t scaled = usual * settings.percent / 100;
  return scaled > 0 ? scaled : 1;
}
