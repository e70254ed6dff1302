#include "runtime/quota.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base.h"

/* The widths in the formats below are these, less one. */
enum { PATH_BYTES = 1024, LIST_BYTES = 256, LINE_BYTES = 4096 };

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Number `position` of a file's one line; 0 if that is missing, or is "max". */
static int64_t number_in(const char *folder, const char *name, int position) {
  FILE *file = open_in(folder, name);
  if (!file) return 0;
  char line[LIST_BYTES];
  char *rest = fgets(line, sizeof line, file);
  (void)fclose(file);
  int64_t number = 0;
  for (int i = 0; rest && i <= position; i++) number = strtoll(rest, &rest, 10);
  return number;
}

static int64_t quota_of(const char *folder, bool v2) {
  const int64_t quota = number_in(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (quota <= 0) return INT32_MAX;
  const int64_t period = number_in(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2);
  return period > 0 ? dop_ceil_div(quota, period) : INT32_MAX;
}

static bool lists_cpu(char *names) {
  char *rest = NULL;
  for (char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
    if (strcmp(name, "cpu") == 0) return true;
  }
  return false;
}

/* The process's place in one of the two hierarchies. `path` has PATH_BYTES. */
static bool find_cgroup(const char *process, bool v2, char *path) {
  FILE *file = open_in(process, "cgroup");
  if (!file) return false;
  bool found = false;
  for (char line[LINE_BYTES], names[LIST_BYTES]; !found && fgets(line, sizeof line, file);) {
    found = v2 ? sscanf(line, "0::%1023[^\n]", path) == 1
               : sscanf(line, "%*[0-9]:%255[^:]:%1023[^\n]", names, path) == 2 && lists_cpu(names);
  }
  (void)fclose(file);
  return found;
}

/* A mount shows the hierarchy from `root` down, which in a container is the container's cgroup. */
static int64_t quota_under(const char *mount, const char *root, const char *cgroup, bool v2) {
  const size_t shown = strcmp(root, "/") == 0 ? 0 : strlen(root);
  if (strncmp(cgroup, root, shown) != 0 || (cgroup[shown] && cgroup[shown] != '/')) {
    return INT32_MAX;
  }
  char folder[2 * PATH_BYTES];
  (void)snprintf(folder, sizeof folder, "%s%s", mount, cgroup + shown);
  int64_t lowest = INT32_MAX;
  for (;;) {
    lowest = dop_min(lowest, quota_of(folder, v2));
    char *last = strrchr(folder + strlen(mount), '/');
    if (!last) return lowest;
    *last = '\0';
  }
}

int32_t dop_cpu_quota(const char *process) {
  FILE *mounts = open_in(process, "mountinfo");
  if (!mounts) return INT32_MAX;
  int64_t lowest = INT32_MAX;
  for (char line[LINE_BYTES]; fgets(line, sizeof line, mounts);) {
    const char *kind = strstr(line, " - cgroup");
    if (!kind) continue;
    const bool v2 = strncmp(kind, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
    char options[LIST_BYTES];
    if (!v2 && (sscanf(kind, " - cgroup %*s %255s", options) != 1 || !lists_cpu(options))) continue;
    char root[PATH_BYTES];
    char mount[PATH_BYTES];
    char cgroup[PATH_BYTES];
    if (sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount) == 2 &&
        find_cgroup(process, v2, cgroup)) {
      lowest = dop_min(lowest, quota_under(mount, root, cgroup, v2));
    }
  }
  (void)fclose(mounts);
  return (int32_t)lowest;
}
