#define _DEFAULT_SOURCE
#include "support/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/cuda.h"
#include "support/internals.h"

void require(dop_status status, const dop_error *error) {
  if (status == DOP_OK) return;
  printf("The tests cannot go on (%s): %s\n", dop_status_name(status), error ? error->message : "");
  abort();
}

rig open_rig(dop_device device, dop_engine *engine) {
  rig r = {.device = device, .engine = engine, .owns_engine = !engine};
  dop_error error;
  if (is_cuda(&r)) {
    steer_gpu(NULL, true);
    r.stream = cuda_create_stream();
    require(r.stream ? DOP_OK : DOP_ERROR_DEVICE, NULL);
  }
  if (r.owns_engine) require(dop_engine_create(NULL, &r.engine, &error), &error);
  require(dop_queue_create(r.engine, device, r.stream, &r.queue, &error), &error);
  require(dop_engine_create(NULL, &r.porter, &error), &error);
  require(dop_queue_create(r.porter, device, r.stream, &r.porter_queue, &error), &error);
  return r;
}

void use_engine(rig *r, dop_engine *engine) {
  dop_error error;
  dop_queue_destroy(r->queue);
  if (r->owns_engine) dop_engine_destroy(r->engine);
  r->engine = engine;
  r->owns_engine = false;
  r->queue = NULL;
  if (engine) require(dop_queue_create(engine, r->device, r->stream, &r->queue, &error), &error);
}

void take_route(const rig *r, const char *route) {
  steer_gpu(route, true);
  dop_engine_clear_caches(r->engine);
}

int instruction_set_count(const rig *r) { return is_cuda(r) ? 1 : instruction_set(r->queue) + 1; }

static void drop_expanse(rig *r) {
  if (is_cuda(r)) rig_free(r, r->expanse.memory);
  if (!is_cuda(r) && r->expanse.memory) munmap(r->expanse.memory, r->expanse.bytes);
  r->expanse = (block){0};
}

void close_rig(rig *r) {
  drop_expanse(r);
  rig_free(r, r->arena.memory);
  rig_free(r, r->workspace.memory);
  use_engine(r, NULL);
  dop_queue_destroy(r->porter_queue);
  dop_engine_destroy(r->porter);
  if (r->stream) cuda_destroy_stream(r->stream);
}

unsigned char *rig_allocate(rig *r, size_t bytes) {
  void *memory = NULL;
  dop_error error;
  if (bytes == 0) bytes = 1;
  if (is_cuda(r)) {
    require(dop_device_allocate(r->porter, r->device, bytes, &memory, &error), &error);
  } else {
    require(posix_memalign(&memory, DOP_WORKSPACE_ALIGNMENT, bytes) ? DOP_ERROR_MEMORY : DOP_OK,
            NULL);
  }
  return memory;
}

void rig_free(rig *r, void *memory) {
  if (is_cuda(r)) {
    dop_device_free(r->porter, r->device, memory);
  } else {
    free(memory);
  }
}

unsigned char *rig_reserve(rig *r, block *b, size_t bytes) {
  if (bytes > b->bytes || !b->memory) {
    rig_free(r, b->memory);
    b->bytes = bytes + bytes / 2;
    b->memory = rig_allocate(r, b->bytes);
  }
  return b->memory;
}

unsigned char *rig_expanse(rig *r, size_t bytes) {
  if (is_cuda(r) && bytes <= r->expanse.bytes) return r->expanse.memory;
  drop_expanse(r);
  void *memory = NULL;
  if (is_cuda(r)) {
    if (dop_device_allocate(r->porter, r->device, bytes, &memory, NULL) != DOP_OK) return NULL;
  } else {
    memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                  -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
  }
  r->expanse = (block){memory, bytes};
  return memory;
}

void rig_copy(rig *r, void *to, const void *from, size_t bytes) {
  dop_error error;
  if (bytes > 0) require(dop_queue_copy(r->porter_queue, to, from, bytes, &error), &error);
}

void rig_fill(rig *r, void *memory, int byte, size_t bytes) {
  if (is_cuda(r)) {
    require(cuda_fill(r->stream, memory, byte, bytes) ? DOP_OK : DOP_ERROR_DEVICE, NULL);
  } else {
    memset(memory, byte, bytes);
  }
}

void rig_wait(rig *r) {
  dop_error error;
  require(dop_queue_sync(r->porter_queue, &error), &error);
}
