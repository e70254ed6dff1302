/* That the suites `samples` and `far`, run before this one, reached every kernel. */
#include <inttypes.h>

#include "suites/suites.h"
#include "support/internals.h"
#include "support/ledger.h"

START_TEST(every_kernel_was_reached) {
  const bool is_narrowed = settings.ops || settings.only_case >= 0 || settings.percent < 100 ||
                           settings.most_elements < INT64_MAX;
  rig r = open_rig(device_of(_i), NULL);
  const int set_count = instruction_set_count(&r);
  const dop_device_type type = (dop_device_type)r.device.type;
  close_rig(&r);
  int missed = 0;
  for (int set = 0; set < set_count; set++) {
    printf("runs of each kernel on %s%s%s:", device_name(r.device), is_cuda(&r) ? "" : ", ",
           is_cuda(&r) ? "" : instruction_set_name(set));
    for (int kernel = 0; kernel_name(type, kernel); kernel++) {
      const int64_t runs = runs_of_kernel(r.device, set, kernel);
      printf(" %s=%" PRId64, kernel_name(type, kernel), runs);
      missed += runs == 0;
    }
    putchar('\n');
  }
  if (missed > 0 && is_narrowed) {
    skip_test("the variables narrow this run, and it missed a kernel");
    return;
  }
  ck_assert_ptr_nonnull(kernel_name(type, 0));
  ck_assert_msg(missed == 0, "%d kernels were never reached by a run that passed", missed);
}
END_TEST

void add_coverage_tests(void) { add_device_test(every_kernel_was_reached, ON_BOTH); }
