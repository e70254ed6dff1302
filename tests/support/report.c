#include "support/report.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "support/internals.h"

static _Thread_local struct {
  const sample *sample;
  const stage *stage;
  char how[160];
} running;

static void print_running(const char *verdict) {
  const sample *what = running.sample;
  const stage *s = running.stage;
  if (!what) return;
  printf("%s in %s: DECLOPS_TEST_DEVICE=%s DECLOPS_TEST_OP=%s DECLOPS_TEST_SEED=%" PRIu64
         " DECLOPS_TEST_CASE=%" PRId64 "\n  %s; %s\n",
         verdict, tcase_name(), device_name(s->rig->device), what->record->op, settings.seed,
         what->number, what->kind, running.how);
  print_call(stdout, s->call);
  fputs("  paths:", stdout);
  print_paths(stdout, (dop_device_type)s->rig->device.type, s->paths | take_paths(s->rig->queue));
  putchar('\n');
  fflush(stdout);
}

/* The program is lost already, so printing is worth its risk. */
static void on_signal(int number) {
  print_running(number == SIGALRM ? "HANG" : "CRASH");
  raise(number);
}

/* AddressSanitizer calls this before its report. */
__attribute__((visibility("default"))) void __asan_on_error(void) { print_running("CRASH"); }

void watch_for_crashes(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM, SIGTERM};
  for (int i = 0; i < LENGTH(fatal); i++) {
    struct sigaction action;
    sigaction(fatal[i], NULL, &action);
    /* Leave a sanitizer's handler, which prints the stack. */
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESETHAND;
    sigaction(fatal[i], &action, NULL);
  }
}

void begin_run(const sample *what, const stage *s, const char *how, ...) {
  va_list arguments;
  va_start(arguments, how);
  vsnprintf(running.how, sizeof running.how, how, arguments);
  va_end(arguments);
  running.sample = what;
  running.stage = s;
  alarm((unsigned)settings.patience);
}

static bool is_news(report *r, const stage *s) {
  uint64_t symptom;
  memcpy(&symptom, s->complaint, sizeof symptom);
  const uint64_t signature = scramble(s->paths) ^ symptom;
  for (int i = 0; i < r->shown; i++) {
    if (r->signatures[i] == signature) return false;
  }
  if (r->shown == MOST_REPORTS) return false;
  r->signatures[r->shown++] = signature;
  return true;
}

bool end_run(report *r, bool passed) {
  const stage *s = running.stage;
  r->runs++;
  r->failures += !passed;
  if (!passed && is_news(r, s)) {
    print_running("FAILURE");
    printf("  %s\n\n", s->complaint);
  }
  /* After a kernel's fault the device is lost, and this ends the program. */
  if (!passed) rig_wait(s->rig);
  running.sample = NULL;
  alarm(0);
  return passed;
}

void check_both_ways(report *tally, rig *r, const sample *what) {
  for (calling way = ONE_SHOT; way <= BY_PLAN; way++) {
    stage s = open_stage(r, &what->call);
    begin_run(what, &s, "%s", calling_name(way));
    end_run(tally, launch_and_judge(&s, way));
    close_stage(&s);
  }
}

void check_samples(int turn, int cases_per_kind, int64_t most_elements,
                   bool (*check)(stage *s, draw *d)) {
  const record *op = record_of(turn);
  rig r = open_rig(device_of(turn), NULL);
  report tally = {0};
  for (int64_t number = 0; number < case_count(cases_per_kind * kind_count(op)); number++) {
    if (!is_case_selected(number)) continue;
    sample what = make_sample(op, number, (sample_options){.most_elements = most_elements});
    stage s = open_stage(&r, &what.call);
    begin_run(&what, &s, "%s", tcase_name());
    end_run(&tally, check(&s, &what.draw));
    close_stage(&s);
    free_call(&what.call);
  }
  close_rig(&r);
  conclude(&tally);
}

void conclude(const report *r) {
  ck_assert_msg(r->failures == 0, "%s: %" PRId64 " of %" PRId64 " runs failed", tcase_name(),
                r->failures, r->runs);
  if (r->runs == 0 && settings.only_case < 0 && settings.per_path == 0 && settings.percent >= 100) {
    ck_abort_msg("%s: nothing ran", tcase_name());
  }
  if (r->runs == 0) skip_test("none of its cases is selected");
}
