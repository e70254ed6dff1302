/* An engine and a queue on one device, with memory that cases share. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include <declops/declops.h>
#include <stdbool.h>

typedef struct block {
  unsigned char *memory;
  size_t bytes;
} block;

typedef struct rig {
  dop_device device;
  dop_engine *engine;
  dop_queue *queue;
  void *stream;
  /* A default engine, for the test's own memory and copies, apart from the engine under test. */
  dop_engine *porter;
  dop_queue *porter_queue;
  bool owns_engine;
  block arena;
  block workspace;
  block expanse; /* gigabytes, of which little is touched */
} rig;

/* For what the tests cannot go on without, such as a GPU that has faulted: ends the program. */
void require(dop_status status, const dop_error *error);

/* `engine` stays the caller's. If it is NULL the rig has a default one. */
rig open_rig(dop_device device, dop_engine *engine);
void close_rig(rig *r);
/* Changes to another engine, which stays the caller's, or to none. */
void use_engine(rig *r, dop_engine *engine);
/* Has the GPU's next plans take the route of that name wherever they can; NULL is the fastest. */
void take_route(const rig *r, const char *route);
/* Ask before lowering the queue's. */
int instruction_set_count(const rig *r);
static inline bool is_cuda(const rig *r) { return r->device.type == DOP_DEVICE_CUDA; }

/* Aligned to 256, and no larger than asked, for the sanitizers' sake. */
unsigned char *rig_allocate(rig *r, size_t bytes);
void rig_free(rig *r, void *memory);
/* Grows the block if it must, losing its contents. */
unsigned char *rig_reserve(rig *r, block *b, size_t bytes);
/* Address space, on the CPU with no memory behind it until it is touched. NULL if there is none. */
unsigned char *rig_expanse(rig *r, size_t bytes);
/* In stream order. Host memory is ready after rig_wait. */
void rig_copy(rig *r, void *to, const void *from, size_t bytes);
void rig_fill(rig *r, void *memory, int byte, size_t bytes);
void rig_wait(rig *r);

#endif
