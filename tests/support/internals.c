#include "support/internals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "loops/cpu/paths.h"
#include "loops/cpu/tuning.h"
#include "loops/cuda/paths.h"
#include "loops/cuda/route.h"
#include "runtime/queue.h"
#include "runtime/quota.h"
#include "support/settings.h"

#define NAME(path) #path,

const char *path_name(dop_device_type device, int path) {
  static const char *const cpu[65] = {DOP_CPU_PATHS(NAME) NULL};
  static const char *const cuda[65] = {DOP_CUDA_PATHS(NAME) NULL};
  return device == DOP_DEVICE_CPU ? cpu[path] : cuda[path];
}

bool has_path(uint64_t paths, dop_device_type device, const char *name) {
  for (int path = 0; path_name(device, path); path++) {
    if (strcmp(path_name(device, path), name) == 0) return paths >> path & 1;
  }
  return false;
}

void print_paths(FILE *to, dop_device_type device, uint64_t paths) {
  for (int path = 0; path_name(device, path); path++) {
    if (paths >> path & 1) fprintf(to, " %s", path_name(device, path));
  }
}

uint64_t take_paths(dop_queue *queue) {
  const uint64_t paths = queue->paths_run;
  queue->paths_run = 0;
  return paths;
}

int instruction_set(const dop_queue *queue) { return (int)queue->isa; }
void set_instruction_set(dop_queue *queue, int set) { queue->isa = (dop_isa)set; }
const char *instruction_set_name(int set) { return set == DOP_ISA_AVX2 ? "AVX2" : "baseline"; }

void prefetch_twice_from_large_sources(dop_queue *queue) { queue->tuning = DOP_TWICE_FROM_LARGE; }
void set_prefetch_twice(dop_queue *queue, bool always) {
  queue->tuning = always ? DOP_TWICE_FROM_ANY : DOP_TWICE_NEVER;
}

void steer_gpu(const char *route, bool allows_pools) {
  const bool is_lesser = settings.gpu_shared_kb > 0;
  dop_gpu_limits most = {INT32_MAX, is_lesser ? (int32_t)settings.gpu_shared_kb << 10 : INT32_MAX,
                         allows_pools && !is_lesser, 0};
  while (route && strcmp(route, dop_cuda_route_name((dop_cuda_route_kind)most.first_route)) != 0) {
    if (++most.first_route == DOP_CUDA_ROUTE_COUNT) abort();
  }
  dop_cuda_cap_limits(most);
}

const void *graph_scratch_of(const dop_queue *queue) { return queue->gpu.graph_scratch.memory; }

int32_t cpu_quota_of(const char *process) { return dop_cpu_quota(process); }

int64_t threshold_near(int64_t size) {
  /* The build lists every constant in the tuning headers. */
  static const int64_t thresholds[] = {TEST_THRESHOLDS};
  int64_t nearest = size;
  double least_ratio = INFINITY;
  for (size_t i = 0; i < sizeof thresholds / sizeof *thresholds; i++) {
    const double ratio =
        fmax((double)thresholds[i], (double)size) / fmin((double)thresholds[i], (double)size);
    if (ratio < least_ratio) nearest = thresholds[i];
    least_ratio = fmin(ratio, least_ratio);
  }
  return nearest;
}
