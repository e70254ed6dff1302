/* declops_tests [SUITE...] */
#include <malloc.h>
#include <string.h>

#include "suites/suites.h"
#include "support/report.h"

typedef struct suite {
  const char *name;
  void (*add_tests)(void);
  bool by_default;
} suite;

#define DEFAULT_SUITE(name) {#name, add_##name##_tests, true},
#define OTHER_SUITE(name) {#name, add_##name##_tests, false},
static const suite suites[] = {DEFAULT_SUITES(DEFAULT_SUITE) OTHER_SUITES(OTHER_SUITE)};

static const suite *find_suite(const char *name) {
  for (int i = 0; i < LENGTH(suites); i++) {
    if (strcmp(suites[i].name, name) == 0) return &suites[i];
  }
  return NULL;
}

static int print_usage(void) {
  fputs("usage: declops_tests [SUITE...]\ndefault suites:", stderr);
  for (int i = 0; i < LENGTH(suites); i++) {
    fprintf(stderr, "%s %s", suites[i].by_default ? "" : "\nonly when named:", suites[i].name);
  }
  fputs("\nops:", stderr);
  for (int i = 0; i < record_count; i++) fprintf(stderr, " %s", records[i]->op);
  fputc('\n', stderr);
  return 2;
}

/* Otherwise a misspelt op would go untested, and the run would pass. */
static bool are_ops_known(void) {
  char name[MAX_WORD];
  int length = 0;
  for (const char *rest = settings.ops; rest && sscanf(rest, "%31[^,]%n", name, &length) == 1;) {
    if (!find_record(name) && strcmp(name, "other") != 0) return false;
    rest += length + strspn(rest + length, ",");
  }
  return true;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (!find_suite(argv[i])) return print_usage();
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
#ifdef M_MMAP_MAX
  /* Keep freed memory: faulting it in again would take most of the time. */
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
  read_settings();
  if (!are_ops_known()) {
    fprintf(stderr, "DECLOPS_TEST_OP is \"%s\", which names an unknown op\n", settings.ops);
    return print_usage();
  }
  watch_for_crashes();
  for (int i = 1; i < argc; i++) run_suite(argv[i], find_suite(argv[i])->add_tests);
  for (int i = 0; argc == 1 && i < LENGTH(suites); i++) {
    if (suites[i].by_default) run_suite(suites[i].name, suites[i].add_tests);
  }
  return summarize();
}
