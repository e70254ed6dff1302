/* Reporting the failures of a test that runs many samples, so that one run tells all it can. */
#ifndef TESTS_SUPPORT_REPORT_H
#define TESTS_SUPPORT_REPORT_H

#include "support/harness.h"

enum { MOST_REPORTS = 8 };

typedef struct report {
  int64_t runs;
  int64_t failures;
  int shown;
  uint64_t signatures[MOST_REPORTS];
} report;

/* Makes a crash, a hang or a sanitizer's finding name the sample that was running. */
void watch_for_crashes(void);
/* `how` says how it is about to be run. */
void begin_run(const sample *what, const stage *s, const char *how, ...)
    __attribute__((format(printf, 3, 4)));
/* Prints the first few failures that differ in their paths or their symptom. Returns `passed`. */
bool end_run(report *r, bool passed);
/* Runs the sample one-shot and by plan. */
void check_both_ways(report *tally, rig *r, const sample *what);
/* Stages a few samples of the turn's op on its device, none with a bad index, and has `check` judge
 * each. `check` complains if it returns false. */
void check_samples(int turn, int cases_per_kind, int64_t most_elements,
                   bool (*check)(stage *s, draw *d));
/* Fails the test if a run failed, or if there was none. */
void conclude(const report *r);

#endif
