/* The part of an engine that its handles share: the allocator, the thread settings, and whatever
 * must live until the last of them is gone. */
#ifndef DOP_RUNTIME_RUNTIME_H
#define DOP_RUNTIME_RUNTIME_H

#include "runtime/base.h"

DOP_BEGIN_C

typedef struct dop_runtime dop_runtime;

#define DOP_MOST_THREADS 1024

/* A host's pool. Its threads do not outlive a fork. */
typedef struct dop_lent_pool {
  dop_thread_pool pool; /* zeroed for none */
  unsigned generation;  /* of forks, when it was lent */
} dop_lent_pool;

typedef enum dop_isa { DOP_ISA_BASELINE, DOP_ISA_AVX2 /* with F16C and BMI2 */ } dop_isa;

dop_status dop_runtime_create(const dop_engine_options *options, dop_runtime **runtime,
                              dop_error *error);
/* An error if another copy of the library in this process made the runtime. */
dop_status dop_runtime_check_copy(const dop_runtime *runtime, dop_error *error);
void dop_runtime_retain(dop_runtime *runtime);
void dop_runtime_release(dop_runtime *runtime);

/* Embedded in something that `run` frees when the runtime goes. */
typedef struct dop_finalizer {
  struct dop_finalizer *next;
  void (*run)(struct dop_finalizer *self);
} dop_finalizer;
void dop_runtime_add_finalizer(dop_runtime *runtime, dop_finalizer *finalizer);

/* Host memory for any C object; NULL, with `error` set, on failure. */
void *dop_allocate(dop_runtime *runtime, size_t bytes, dop_error *error);
void dop_free(dop_runtime *runtime, void *memory);

/* Memory on any device, aligned for a workspace. */
dop_status dop_allocate_on(dop_runtime *runtime, dop_device device, size_t bytes, void **memory,
                           dop_error *error);
void dop_free_on(dop_runtime *runtime, dop_device device, void *memory);
bool dop_runtime_has_allocator(const dop_runtime *runtime);

/* Brings a requested count into range; 0 stands for the default. */
int32_t dop_clamp_threads(int32_t threads);
void dop_runtime_set_threads(dop_runtime *runtime, int32_t threads);
/* The count that was set, or else the default. See dop_parallel_threads for what a run gets. */
int32_t dop_runtime_threads(const dop_runtime *runtime);
/* How many threads can run at once: the process's processors, or its quota of them. */
int32_t dop_runtime_processors(const dop_runtime *runtime);
const dop_lent_pool *dop_runtime_pool(const dop_runtime *runtime);
dop_isa dop_runtime_isa(const dop_runtime *runtime);

DOP_END_C

#endif
