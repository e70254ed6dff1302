/* The suites, in the order in which they run. Each adds its tests through support/harness.h. */
#ifndef TESTS_SUITES_SUITES_H
#define TESTS_SUITES_SUITES_H

#include "suite_list.h" /* DEFAULT_SUITES, which the build lists from this folder */

#define OTHER_SUITES(X) X(slow) X(full_gpu)

#define DECLARE_SUITE(name) void add_##name##_tests(void);
DEFAULT_SUITES(DECLARE_SUITE)
OTHER_SUITES(DECLARE_SUITE)

#endif
