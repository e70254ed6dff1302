#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

static Suite *current_suite;
static int passed;
static int failed;
static int skipped;

dop_device device_of(int turn) { return turn / record_count == 0 ? CPU : CUDA; }
const record *record_of(int turn) { return records[turn % record_count]; }
const char *device_name(dop_device device) {
  return device.type == DOP_DEVICE_CPU ? "cpu" : "cuda";
}

/* Check keeps the pointer to a case's name, and prints it beside a failure. */
static void add_turn(const TTest *test, int turn, const char *device, const char *op) {
  static char names[1024][48];
  static int used;
  char *name = names[used++ % LENGTH(names)];
  snprintf(name, sizeof *names, "%s%s%s", device, *op ? " " : "", op);
  TCase *tcase = tcase_create(name);
  tcase_add_loop_test(tcase, test, turn, turn + 1);
  suite_add_tcase(current_suite, tcase);
}

static bool is_device_selected(dop_device device) {
  return !settings.device || strcmp(settings.device, device_name(device)) == 0;
}

static void add_turns(const TTest *test, int devices, bool each_op, turn_filter *has_cases) {
  int absent = 0;
  for (int turn = 0; turn < 2 * record_count; turn += each_op ? 1 : record_count) {
    const dop_device device = device_of(turn);
    if (!(devices >> device.type & 1) || !is_device_selected(device)) continue;
    if (!is_op_selected(each_op ? record_of(turn)->op : "other")) continue;
    if (has_cases && !has_cases(device, record_of(turn))) continue;
    if (dop_device_count((dop_device_type)device.type) > 0) {
      add_turn(test, turn, device_name(device), each_op ? record_of(turn)->op : "");
    } else {
      absent++;
    }
  }
  if (absent > 0) printf("skipped, with no GPU: %s (%d)\n", test->name, absent);
  skipped += absent;
}

void add_test(const TTest *test) { add_turns(test, ON_CPU, false, NULL); }
void add_device_test(const TTest *test, int devices) { add_turns(test, devices, false, NULL); }
void add_op_test(const TTest *test, int devices) { add_turns(test, devices, true, NULL); }
void add_op_test_where(const TTest *test, turn_filter *has_cases) {
  add_turns(test, ON_BOTH, true, has_cases);
}

void skip_test(const char *reason) {
  printf("skipped, as %s: %s\n", reason, tcase_name());
  skipped++;
  passed--;
}

void run_suite(const char *name, void (*add_tests)(void)) {
  const int passed_before = passed;
  const int failed_before = failed;
  current_suite = suite_create(name);
  add_tests();
  SRunner *runner = srunner_create(current_suite);
  /* A CUDA context does not survive a fork, and the library runs serially after one. */
  srunner_set_fork_status(runner, CK_NOFORK);
  srunner_run_all(runner, CK_SILENT);
  TestResult **failures = srunner_failures(runner);
  for (int i = 0; i < srunner_ntests_failed(runner); i++) {
    printf("FAILED %s:%d (%s): %s\n", tr_lfile(failures[i]), tr_lno(failures[i]),
           tr_tcname(failures[i]), tr_msg(failures[i]));
  }
  failed += srunner_ntests_failed(runner);
  passed += srunner_ntests_run(runner) - srunner_ntests_failed(runner);
  printf("%s: %d passed, %d failed\n", name, passed - passed_before, failed - failed_before);
  free(failures);
  srunner_free(runner);
}

int summarize(void) {
  enum { ALL_SKIPPED = 77 };
  printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  if (failed > 0 || passed + skipped == 0) return EXIT_FAILURE;
  return passed > 0 ? EXIT_SUCCESS : ALL_SKIPPED;
}
