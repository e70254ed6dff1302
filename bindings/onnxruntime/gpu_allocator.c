#include "gpu_allocator.h"

#include <stdlib.h>

/* Before each new block, idle ones are cut to this number and to twice the peak bytes in use. */
#define MAX_IDLE_BLOCKS 256
#define SMALLEST_BLOCK 512

typedef struct block {
  void *memory;
  size_t bytes;
  struct block *next;
} block;

/* Both lists have the newest first, so a run's blocks are found before the weights. */
typedef struct gpu_allocator {
  OrtAllocator base;
  gpu *gpu;
  pthread_mutex_t lock;
  block *in_use;
  block *idle;
  size_t bytes_in_use;
  size_t peak_bytes;
} gpu_allocator;

/* Eight sizes to each doubling, so that shapes which grow by steps reuse their blocks. */
static size_t size_class(size_t bytes) {
  size_t step = SMALLEST_BLOCK;
  while (step <= bytes / 16) step *= 2;
  return (bytes + step - 1) / step * step;
}

static void push(block **list, block *item) {
  item->next = *list;
  *list = item;
}

static block *pop(block **list) {
  block *item = *list;
  if (item != NULL) *list = item->next;
  return item;
}

/* Frees the idle blocks that do not fit in `bytes`, keeping the newest. */
static void trim(gpu_allocator *self, size_t bytes) {
  block **link = &self->idle;
  for (int kept = 0; *link != NULL;) {
    if (kept < MAX_IDLE_BLOCKS && (*link)->bytes <= bytes) {
      bytes -= (*link)->bytes;
      kept++;
      link = &(*link)->next;
    } else {
      block *dropped = pop(link);
      dop_device_free(self->gpu->engine, self->gpu->device, dropped->memory);
      free(dropped);
    }
  }
}

static bool fill(const gpu_allocator *self, block *item) {
  return dop_device_allocate(self->gpu->engine, self->gpu->device, item->bytes, &item->memory,
                             NULL) == DOP_OK;
}

/* Trimming only here means that a run which finds all its blocks never waits for a free. */
static block *new_block(gpu_allocator *self, size_t bytes) {
  block *item = malloc(sizeof *item);
  if (item == NULL) return NULL;
  item->bytes = bytes;
  trim(self, 2 * self->peak_bytes);
  if (fill(self, item)) return item;
  trim(self, 0);
  if (fill(self, item)) return item;
  free(item);
  return NULL;
}

static void *allocate(OrtAllocator *base, size_t requested) {
  gpu_allocator *self = (gpu_allocator *)base;
  if (requested == 0 || requested > SIZE_MAX / 4) return NULL;
  const size_t bytes = size_class(requested);
  pthread_mutex_lock(&self->lock);
  block **link = &self->idle;
  while (*link != NULL && (*link)->bytes != bytes) link = &(*link)->next;
  block *item = *link != NULL ? pop(link) : new_block(self, bytes);
  void *memory = NULL;
  if (item != NULL) {
    memory = item->memory;
    push(&self->in_use, item);
    self->bytes_in_use += bytes;
    if (self->bytes_in_use > self->peak_bytes) self->peak_bytes = self->bytes_in_use;
  }
  pthread_mutex_unlock(&self->lock);
  return memory;
}

static void give_back(OrtAllocator *base, void *memory) {
  gpu_allocator *self = (gpu_allocator *)base;
  pthread_mutex_lock(&self->lock);
  block **link = &self->in_use;
  while (*link != NULL && (*link)->memory != memory) link = &(*link)->next;
  block *item = pop(link);
  if (item != NULL) {
    self->bytes_in_use -= item->bytes;
    push(&self->idle, item);
  }
  pthread_mutex_unlock(&self->lock);
}

static const OrtMemoryInfo *get_info(const OrtAllocator *base) {
  return ((const gpu_allocator *)base)->gpu->memory;
}

OrtStatus *gpu_allocator_create(gpu *device, OrtAllocator **created) {
  gpu_allocator *self = calloc(1, sizeof *self);
  if (self == NULL || pthread_mutex_init(&self->lock, NULL) != 0) {
    free(self);
    return out_of_memory();
  }
  self->base = (OrtAllocator){.version = ORT_API_VERSION,
                              .Alloc = allocate,
                              .Free = give_back,
                              .Info = get_info,
                              .Reserve = allocate};
  self->gpu = device;
  *created = &self->base;
  return NULL;
}

void gpu_allocator_destroy(OrtAllocator *base) {
  gpu_allocator *self = (gpu_allocator *)base;
  while (self->in_use != NULL) push(&self->idle, pop(&self->in_use));
  trim(self, 0);
  pthread_mutex_destroy(&self->lock);
  free(self);
}
