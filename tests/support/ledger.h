/* Which samples reached which paths: in this process, and in others that share the ledger. */
#ifndef TESTS_SUPPORT_LEDGER_H
#define TESTS_SUPPORT_LEDGER_H

#include "support/harness.h"

/* `test` names the test that made the sample. Only runs that passed are entered. */
void enter_paths(const char *test, const sample *what, const stage *s);
/* How many runs reached a path with that instruction set, which is 0 on a GPU. */
int64_t runs_of_path(dop_device device, int set, int path);
/* Whether the settings select this case. With DECLOPS_TEST_PER_PATH that is whether, in the
 * ledger, it is among the op's first few to reach some path. */
bool is_sample_selected(const char *test, dop_device device, const record *r, int64_t number);

#endif
