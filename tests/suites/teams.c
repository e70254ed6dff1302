/* How many of OpenMP's threads a call takes. */
#define _GNU_SOURCE
#include <dirent.h>
#include <ftw.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "suites/suites.h"
#include "support/internals.h"
#include "support/scene.h"

/* Writes `text` to a path under `top`, with each @ standing for `top`. */
static void lay_file(const char *top, const char *name, const char *text) {
  char path[512];
  snprintf(path, sizeof path, "%s/%s", top, name);
  for (char *slash = path + strlen(top); (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");
  ck_assert_ptr_nonnull(file);
  for (; *text; text++) {
    if (*text == '@') fputs(top, file);
    if (*text != '@') fputc(*text, file);
  }
  fclose(file);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

#define V2_MOUNT "30 23 0:26 / @/fs rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS(root)                   \
  "31 23 0:27 " root                      \
  " @/set rw - cgroup cgroup rw,cpuset\n" \
  "32 23 0:28 " root " @/fs rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"

START_TEST(the_quota_is_read_from_either_kind_of_cgroup) {
  static const struct {
    int32_t quota;
    const char *files[6][2];
  } machines[] = {
      {INT32_MAX, {{NULL}}},
      {INT32_MAX, {{"mountinfo", V2_MOUNT}, {"cgroup", "0::/\n"}, {"fs/cpu.max", "max 100000\n"}}},
      {2, {{"mountinfo", V2_MOUNT}, {"cgroup", "0::/\n"}, {"fs/cpu.max", "150000 100000\n"}}},
      {1, {{"mountinfo", V2_MOUNT}, {"cgroup", "0::/\n"}, {"fs/cpu.max", "1000 100000\n"}}},
      {3,
       {{"mountinfo", V2_MOUNT},
        {"cgroup", "0::/a b/c\n"},
        {"fs/a b/c/cpu.max", "800000 100000\n"},
        {"fs/a b/cpu.max", "150000 50000\n"}}},
      {4,
       {{"mountinfo", V1_MOUNTS("/docker/1f")},
        {"cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n"},
        {"fs/cpu.cfs_quota_us", "400000\n"},
        {"fs/cpu.cfs_period_us", "100000\n"}}},
      {5,
       {{"mountinfo", V1_MOUNTS("/") "33 23 0:29 / @/unified rw - cgroup2 cgroup2 rw\n"},
        {"cgroup", "4:cpu,cpuacct:/job\n0::/job\n"},
        {"fs/cpu.cfs_quota_us", "-1\n"},
        {"fs/job/cpu.cfs_quota_us", "500000\n"},
        {"fs/job/cpu.cfs_period_us", "100000\n"}}}};
  for (int m = 0; m < LENGTH(machines); m++) {
    char top[] = "/tmp/declops_cgroup_XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(top));
    for (int f = 0; machines[m].files[f][0]; f++) {
      lay_file(top, machines[m].files[f][0], machines[m].files[f][1]);
    }
    const int32_t quota = cpu_quota_of(top);
    nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_msg(quota == machines[m].quota, "machine %d has a quota of %d", m, quota);
  }
}
END_TEST

#ifdef _OPENMP
START_TEST(the_default_count_stays_within_the_processors) {
  if (getenv("OMP_NUM_THREADS")) {
    skip_test("OMP_NUM_THREADS sets the count");
    return;
  }
  rig r = open_rig(CPU, NULL);
  const int usual = omp_get_max_threads();
  omp_set_num_threads(1000);
  const int32_t most = dop_engine_threads(r.engine);
  omp_set_num_threads(1);
  const int32_t least = dop_engine_threads(r.engine);
  omp_set_num_threads(usual);
  ck_assert_int_eq(most, smaller(omp_get_num_procs(), cpu_quota_of("/proc/self")));
  ck_assert_int_eq(least, 1);
  close_rig(&r);
}
END_TEST

static int threads_alive(void) {
  int count = 0;
  DIR *folder = opendir("/proc/self/task");
  if (!folder) return 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

typedef struct trial {
  const char *copy;
  int32_t threads;
  bool passed;
  int started;
} trial;

static void *copy_and_count(void *data) {
  trial *t = data;
  scene *s = open_scene(CPU, NULL, "copy", t->copy);
  dop_queue_set_threads(s->rig.queue, NULL, t->threads);
  const int before = threads_alive();
  t->passed = launch_and_judge(&s->stage, ONE_SHOT);
  t->started = threads_alive() - before;
  close_scene(s);
  return NULL;
}

/* On a new thread, which has no team yet. `stack_bytes`, unless 0, goes for those that it starts.
 */
static trial try_copy(const char *copy, int32_t threads, size_t stack_bytes) {
  trial t = {.copy = copy, .threads = threads};
  pthread_attr_t usual;
  pthread_attr_t changed;
  pthread_getattr_default_np(&usual);
  pthread_getattr_default_np(&changed);
  if (stack_bytes) pthread_attr_setstacksize(&changed, stack_bytes);
  pthread_setattr_default_np(&changed);
  pthread_t thread;
  if (pthread_create(&thread, &usual, copy_and_count, &t) == 0) pthread_join(thread, NULL);
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&changed);
  pthread_attr_destroy(&usual);
  return t;
}

START_TEST(small_work_does_not_wake_a_large_team) {
  const trial small = try_copy("u8[400000] -> u8[400000]", 64, 0);
  ck_assert(small.passed);
  ck_assert_int_le(small.started, 0);
}
END_TEST

START_TEST(a_call_does_without_threads_that_cannot_start) {
  const trial starved = try_copy("u8[4000000] -> u8[4000000]", 4, (size_t)1 << 60);
  ck_assert(starved.passed);
  ck_assert_int_le(starved.started, 0);
}
END_TEST

/* Dealing into buckets pays from 6 threads on, and is far slower on one. */
START_TEST(the_route_fits_the_one_thread_of_a_nested_call) {
  scene *s = open_scene(CPU, NULL, "scatter_add", "f32[90000] i64[400000] f32[400000] -> @0");
  dop_engine_set_threads(s->rig.engine, 16);
  ASSERT_RUNS(s, ONE_SHOT);
  ck_assert(has_path(s->stage.paths, DOP_DEVICE_CPU, "partitioned"));
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(1);
  bool passed = false;
#pragma omp parallel num_threads(2)
#pragma omp single
  passed = launch_and_judge(&s->stage, ONE_SHOT);
  omp_set_max_active_levels(levels);
  ASSERT_STAGE(&s->stage, passed);
  ck_assert(!has_path(s->stage.paths, DOP_DEVICE_CPU, "partitioned"));
  close_scene(s);
}
END_TEST
#endif

void add_teams_tests(void) {
  add_test(the_quota_is_read_from_either_kind_of_cgroup);
#ifdef _OPENMP
  add_test(the_default_count_stays_within_the_processors);
  add_test(small_work_does_not_wake_a_large_team);
  add_test(a_call_does_without_threads_that_cannot_start);
  add_test(the_route_fits_the_one_thread_of_a_nested_call);
#endif
}
