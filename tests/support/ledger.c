#include "support/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/internals.h"

enum { PATHS = 64, SETS = 4 };

typedef struct entry {
  char key[80]; /* test, device and op */
  int64_t number;
  int device;
  int set;
  uint64_t paths;
} entry;

static int64_t runs[DOP_DEVICE_CUDA + 1][SETS][PATHS];

static entry new_entry(const char *test, dop_device device, const record *r, int64_t number) {
  entry e = {.number = number, .device = device.type};
  snprintf(e.key, sizeof e.key, "%s/%s/%s", test, device_name(device), r->op);
  return e;
}

static bool read_entry(FILE *ledger, entry *e) {
  char line[200];
  if (!ledger || !fgets(line, sizeof line, ledger)) return false;
  char *rest = line + strcspn(line, " ");
  snprintf(e->key, sizeof e->key, "%.*s", (int)(rest - line), line);
  e->number = strtoll(rest, &rest, 10);
  e->device = (int)strtol(rest, &rest, 10);
  e->set = (int)strtol(rest, &rest, 10);
  e->paths = strtoull(rest, &rest, 16);
  return true;
}

static FILE *open_ledger(void) { return settings.ledger ? fopen(settings.ledger, "r") : NULL; }

void enter_paths(const char *test, const sample *what, const stage *s) {
  entry e = new_entry(test, s->rig->device, what->record, what->number);
  e.set = is_cuda(s->rig) ? 0 : instruction_set(s->rig->queue);
  if (!settings.ledger || settings.per_path > 0) {
    for (int path = 0; path < PATHS; path++)
      runs[e.device][e.set][path] += (int64_t)(s->paths >> path & 1);
    return;
  }
  static FILE *ledger;
  if (!ledger) ledger = fopen(settings.ledger, "a");
  ck_assert_msg(ledger, "cannot write %s", settings.ledger);
  fprintf(ledger, "%s %" PRId64 " %d %d %" PRIx64 "\n", e.key, e.number, e.device, e.set, s->paths);
  fflush(ledger);
}

int64_t runs_of_path(dop_device device, int set, int path) {
  int64_t count = runs[device.type][set][path];
  FILE *ledger = open_ledger();
  for (entry e; read_entry(ledger, &e);)
    count += e.device == device.type && e.set == set && (e.paths >> path & 1);
  if (ledger) fclose(ledger);
  return count;
}

typedef struct selection {
  entry of;
  int count;
  int64_t numbers[1024];
} selection;

static bool holds(const selection *chosen, int64_t number) {
  for (int i = 0; i < chosen->count; i++) {
    if (chosen->numbers[i] == number) return true;
  }
  return false;
}

static void select_from_ledger(selection *chosen) {
  int64_t reached[PATHS] = {0};
  FILE *ledger = open_ledger();
  ck_assert_msg(ledger, "DECLOPS_TEST_PER_PATH needs the DECLOPS_TEST_LEDGER of an earlier run");
  for (entry e; read_entry(ledger, &e) && chosen->count < LENGTH(chosen->numbers);) {
    if (strcmp(e.key, chosen->of.key) != 0 || holds(chosen, e.number)) continue;
    bool is_needed = false;
    for (int path = 0; path < PATHS; path++) {
      if (e.paths >> path & 1) is_needed |= reached[path]++ < settings.per_path;
    }
    if (is_needed) chosen->numbers[chosen->count++] = e.number;
  }
  fclose(ledger);
}

bool is_sample_selected(const char *test, dop_device device, const record *r, int64_t number) {
  static selection chosen;
  if (settings.per_path == 0) return is_case_selected(number);
  const entry wanted = new_entry(test, device, r, number);
  if (strcmp(wanted.key, chosen.of.key) != 0) {
    chosen = (selection){.of = wanted};
    select_from_ledger(&chosen);
  }
  return holds(&chosen, number);
}
