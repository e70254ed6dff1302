#include "ops/names.h"

/* Edits are insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b) {
  const size_t a_length = strnlen(a, DOP_LONGEST_NAME);
  const size_t b_length = strnlen(b, DOP_LONGEST_NAME);
  uint8_t cost[DOP_LONGEST_NAME + 1][DOP_LONGEST_NAME + 1];
  for (size_t i = 0; i <= a_length; i++) {
    for (size_t j = 0; j <= b_length; j++) {
      int64_t best = (int64_t)(i + j);
      if (i > 0 && j > 0) {
        best = dop_min(dop_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                       cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
      }
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        best = dop_min(best, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = (uint8_t)best;
    }
  }
  return cost[a_length][b_length];
}

void dop_nearest_consider(dop_nearest *nearest, const char *name) {
  const size_t distance = edit_distance(nearest->wanted, name);
  if (nearest->name && distance >= nearest->distance) return;
  nearest->name = name;
  nearest->distance = distance;
}

bool dop_is_valid_name(const char *name) {
  if (!name) return false;
  const size_t length =
      strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  return length > 0 && length <= DOP_LONGEST_NAME && name[length] == '\0' &&
         !(name[0] >= '0' && name[0] <= '9');
}
