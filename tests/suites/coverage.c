/* That the suites `samples` and `far`, run before this one, reached every path. */
#include <inttypes.h>
#include <string.h>

#include "suites/suites.h"
#include "support/internals.h"
#include "support/ledger.h"

/* It needs a table larger than any sample's, so only the suite `paths` aims at it. */
static const char beyond_samples[] = "cached_bands";

START_TEST(every_path_was_reached) {
  const bool is_narrowed = settings.ops || settings.only_case >= 0 || settings.percent < 100 ||
                           settings.most_elements < INT64_MAX;
  rig r = open_rig(device_of(_i), NULL);
  const int set_count = instruction_set_count(&r);
  const dop_device_type type = (dop_device_type)r.device.type;
  close_rig(&r);
  int missed = 0;
  for (int set = 0; set < set_count; set++) {
    printf("runs of each path on %s%s%s:", device_name(r.device), is_cuda(&r) ? "" : ", ",
           is_cuda(&r) ? "" : instruction_set_name(set));
    for (int path = 0; path_name(type, path); path++) {
      const int64_t runs = runs_of_path(r.device, set, path);
      printf(" %s=%" PRId64, path_name(type, path), runs);
      missed += runs == 0 && strcmp(path_name(type, path), beyond_samples) != 0;
    }
    putchar('\n');
  }
  if (missed > 0 && is_narrowed) {
    skip_test("the variables narrow this run, and it missed a path");
    return;
  }
  ck_assert_ptr_nonnull(path_name(type, 0));
  ck_assert_msg(missed == 0, "%d paths were never reached by a run that passed", missed);
}
END_TEST

void add_coverage_tests(void) { add_device_test(every_path_was_reached, ON_BOTH); }
