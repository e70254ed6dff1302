/* What the DECLOPS_TEST_ variables ask for. tests/README.md lists them. */
#ifndef TESTS_SUPPORT_SETTINGS_H
#define TESTS_SUPPORT_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct test_settings {
  const char *ops;    /* separated by commas, "other" for the tests of no one op; NULL means all */
  const char *device; /* NULL means all */
  const char *ledger; /* a file in which processes pool the paths that they reached, or NULL */
  uint64_t seed;
  int64_t percent;   /* of the usual number of random cases */
  int64_t only_case; /* or -1 */
  int64_t per_path;  /* if not 0, run only this many of the ledger's cases for each path */
  int64_t most_elements;
  int64_t most_gigabytes; /* that a slow case may take */
  int64_t gpu_shared_kb;  /* if not 0, the GPU is to act as one with no more, and no memory pools */
  int64_t patience;       /* seconds after which a case counts as hung */
} test_settings;

extern test_settings settings;

void read_settings(void);
bool is_op_selected(const char *op);
/* `usual`, scaled by the percentage. */
int64_t case_count(int64_t usual);
static inline bool is_case_selected(int64_t number) {
  return settings.only_case < 0 || settings.only_case == number;
}

#endif
