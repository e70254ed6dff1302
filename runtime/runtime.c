#include "runtime/runtime.h"

#include <stdatomic.h>
#include <stdlib.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "runtime/cuda.h"
#include "runtime/error.h"
#include "runtime/fork.h"
#include "runtime/openmp.h"
#include "runtime/quota.h"

struct dop_runtime {
  const void *copy; /* an address in the copy of the library that made it */
  atomic_size_t references;
  dop_allocator allocator;
  dop_lent_pool pool;
  atomic_int threads;
  int32_t processors;
  int32_t most_by_default;
  dop_isa isa;
  _Atomic(dop_finalizer *) finalizers;
};

static const dop_device host = {DOP_DEVICE_CPU, 0};

static void detect_cpu(dop_runtime *runtime) {
  runtime->isa = DOP_ISA_BASELINE;
#if defined(__x86_64__)
  unsigned registers[4] = {0};
  __get_cpuid(1, &registers[0], &registers[1], &registers[2], &registers[3]);
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && registers[2] & bit_F16C) {
    runtime->isa = DOP_ISA_AVX2;
  }
#endif
}

static void *allocate_host(const dop_allocator *allocator, size_t bytes, dop_error *error) {
  void *memory = allocator->allocate
                     ? allocator->allocate(allocator->user_data, host, bytes, _Alignof(max_align_t))
                     : malloc(bytes);
  if (!memory) dop_error_set(error, DOP_ERROR_MEMORY, "cannot allocate %zu bytes", bytes);
  return memory;
}

dop_status dop_runtime_create(const dop_engine_options *options, dop_runtime **runtime,
                              dop_error *error) {
  if (!options->allocator.allocate != !options->allocator.release) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "an allocator needs both allocate and release");
  }
  if (!dop_watch_forks()) return DOP_FAIL(error, DOP_ERROR_MEMORY, "cannot install a fork handler");
  dop_runtime *made = allocate_host(&options->allocator, sizeof *made, error);
  if (!made) return DOP_ERROR_MEMORY;
  made->allocator = options->allocator;
  made->copy = &host;
  made->pool = (dop_lent_pool){options->thread_pool, dop_fork_generation()};
  made->processors = (int32_t)dop_min(dop_openmp_processors(), dop_cpu_quota("/proc/self"));
  /* NOLINTNEXTLINE(concurrency-mt-unsafe): as safe as OpenMP's own reading of it */
  const bool user_chose = getenv("OMP_NUM_THREADS");
  made->most_by_default = user_chose ? DOP_MOST_THREADS : dop_clamp_threads(made->processors);
  detect_cpu(made);
  atomic_init(&made->references, 1);
  atomic_init(&made->threads, dop_clamp_threads(options->threads));
  atomic_init(&made->finalizers, NULL);
  *runtime = made;
  return DOP_OK;
}

dop_status dop_runtime_check_copy(const dop_runtime *runtime, dop_error *error) {
  if (runtime->copy == &host) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_UNSUPPORTED,
                  "the engine is from another copy of declops, as when a program linked to the "
                  "static library loads ops linked to the shared one; link both to the shared "
                  "library, or export the program's symbols (-rdynamic)");
}

void dop_runtime_retain(dop_runtime *runtime) {
  atomic_fetch_add_explicit(&runtime->references, 1, memory_order_relaxed);
}

void dop_runtime_release(dop_runtime *runtime) {
  if (atomic_fetch_sub_explicit(&runtime->references, 1, memory_order_acq_rel) != 1) return;
  for (dop_finalizer *next = atomic_load(&runtime->finalizers); next;) {
    dop_finalizer *finalizer = next;
    next = finalizer->next;
    finalizer->run(finalizer);
  }
  dop_free(runtime, runtime);
}

void dop_runtime_add_finalizer(dop_runtime *runtime, dop_finalizer *finalizer) {
  finalizer->next = atomic_load(&runtime->finalizers);
  while (!atomic_compare_exchange_weak(&runtime->finalizers, &finalizer->next, finalizer)) {
  }
}

void *dop_allocate(dop_runtime *runtime, size_t bytes, dop_error *error) {
  return allocate_host(&runtime->allocator, bytes ? bytes : 1, error);
}

void dop_free(dop_runtime *runtime, void *memory) { dop_free_on(runtime, host, memory); }

dop_status dop_allocate_on(dop_runtime *runtime, dop_device device, size_t bytes, void **memory,
                           dop_error *error) {
  const dop_allocator *allocator = &runtime->allocator;
  *memory = NULL;
  if (bytes <= PTRDIFF_MAX / 2) {
    const size_t rounded = dop_round_up(bytes ? bytes : 1, DOP_WORKSPACE_ALIGNMENT);
    if (allocator->allocate) {
      *memory = allocator->allocate(allocator->user_data, device, rounded, DOP_WORKSPACE_ALIGNMENT);
    } else if (device.type == DOP_DEVICE_CUDA) {
      return dop_cuda_allocate(device.id, rounded, memory, error);
    } else {
      *memory = aligned_alloc(DOP_WORKSPACE_ALIGNMENT, rounded);
    }
  }
  return *memory ? DOP_OK : DOP_FAIL(error, DOP_ERROR_MEMORY, "cannot allocate %zu bytes", bytes);
}

void dop_free_on(dop_runtime *runtime, dop_device device, void *memory) {
  if (!memory) return;
  if (runtime->allocator.release) {
    runtime->allocator.release(runtime->allocator.user_data, device, memory);
  } else if (device.type == DOP_DEVICE_CUDA) {
    dop_cuda_free(device.id, memory);
  } else {
    free(memory);
  }
}

bool dop_runtime_has_allocator(const dop_runtime *runtime) { return runtime->allocator.allocate; }

int32_t dop_clamp_threads(int32_t threads) {
  return (int32_t)dop_max(0, dop_min(threads, DOP_MOST_THREADS));
}

void dop_runtime_set_threads(dop_runtime *runtime, int32_t threads) {
  atomic_store_explicit(&runtime->threads, dop_clamp_threads(threads), memory_order_relaxed);
}

int32_t dop_runtime_threads(const dop_runtime *runtime) {
  const int32_t chosen = atomic_load_explicit(&runtime->threads, memory_order_relaxed);
  if (chosen > 0) return chosen;
  return (int32_t)dop_min(dop_openmp_default_threads(), runtime->most_by_default);
}

int32_t dop_runtime_processors(const dop_runtime *runtime) { return runtime->processors; }
const dop_lent_pool *dop_runtime_pool(const dop_runtime *runtime) { return &runtime->pool; }

dop_isa dop_runtime_isa(const dop_runtime *runtime) { return runtime->isa; }
