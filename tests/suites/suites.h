/* The suites, in the order in which they run. Each adds its tests through support/harness.h. */
#ifndef TESTS_SUITES_SUITES_H
#define TESTS_SUITES_SUITES_H

/* clang-format off */
#define DEFAULT_SUITES(X) \
  X(records) X(breaking) X(misuse) X(overlap) X(shape_info) X(tad_packs) X(engines) \
  X(contexts) X(threads) X(queues) X(graphs) X(user_ops) X(loaded_ops) \
  X(composed_ops) X(memory) X(paths) X(samples) X(far) X(coverage)
/* clang-format on */
#define OTHER_SUITES(X) X(slow) X(full_gpu)

#define DECLARE_SUITE(name) void add_##name##_tests(void);
DEFAULT_SUITES(DECLARE_SUITE)
OTHER_SUITES(DECLARE_SUITE)

#endif
