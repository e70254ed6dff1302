/* Check, with tests that run once for each device or op, and a count of those skipped. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <check.h>

#include "records/record.h"
#include "support/settings.h"
#include "support/stage.h"

#define CPU ((dop_device){DOP_DEVICE_CPU, 0})
#define CUDA ((dop_device){DOP_DEVICE_CUDA, 0})

enum { ON_CPU = 1 << DOP_DEVICE_CPU, ON_CUDA = 1 << DOP_DEVICE_CUDA, ON_BOTH = ON_CPU | ON_CUDA };

/* A test for the CPU alone. */
void add_test(const TTest *test);
/* These run for each device that is selected, and count as skipped where it is absent. In the
 * test, device_of(_i) and record_of(_i) say which turn it is. */
void add_device_test(const TTest *test, int devices);
void add_op_test(const TTest *test, int devices);
/* The same, for the devices and ops that the test has cases for. */
typedef bool turn_filter(dop_device device, const record *op);
void add_op_test_where(const TTest *test, turn_filter *has_cases);
dop_device device_of(int turn);
const record *record_of(int turn);
const char *device_name(dop_device device);

/* Makes the running test count as skipped. It should then return. */
void skip_test(const char *reason);

/* Runs the suite that `add_tests` fills, without forking. */
void run_suite(const char *name, void (*add_tests)(void));
/* Prints the last line, and gives the exit status. */
int summarize(void);

/* `error` is a dop_error in scope. */
#define ASSERT_STATUS(expression, wanted)                                                      \
  do {                                                                                         \
    error = (dop_error){0};                                                                    \
    const dop_status got_ = (expression);                                                      \
    ck_assert_msg(got_ == (wanted) && error.status == (wanted), "%s gave %s, not %s: %s",      \
                  #expression, dop_status_name(got_), dop_status_name(wanted), error.message); \
  } while (0)
#define ASSERT_OK(expression) ASSERT_STATUS(expression, DOP_OK)
#define ASSERT_MENTIONS(word) \
  ck_assert_msg(strstr(error.message, word), "\"%s\" does not mention %s", error.message, word)
/* For a function of stage.h that complains. */
#define ASSERT_STAGE(s, verdict) ck_assert_msg(verdict, "%s: %s", (s)->call->op, (s)->complaint)

#endif
