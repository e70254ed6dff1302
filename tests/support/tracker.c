#include "support/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "support/rig.h"

/* A host block's size is kept in front of it. */
enum { HEADER_BYTES = 256 };

static int64_t bump(_Atomic int64_t *counter, int64_t by) {
  /* Relaxed, so that the counters lend threads no order that would hide a race. */
  return atomic_fetch_add_explicit(counter, by, memory_order_relaxed) + by;
}

static void *allocate(void *user_data, dop_device device, size_t bytes, size_t alignment) {
  tracker *t = user_data;
  void *memory = NULL;
  require(alignment <= HEADER_BYTES ? DOP_OK : DOP_ERROR_ARGUMENT, NULL);
  bump(&t->large_requests, bytes >= 1 << 20);
  bump(&t->device_requests, device.type == DOP_DEVICE_CUDA);
  if (bump(&t->requests, 1) == t->refused_request) return NULL;
  if (device.type == DOP_DEVICE_CUDA) {
    if (dop_device_allocate(t->supplier, device, bytes, &memory, NULL) != DOP_OK) return NULL;
  } else {
    if (t->most_host_bytes && t->host_bytes + (int64_t)bytes > t->most_host_bytes) return NULL;
    if (bytes > (size_t)1 << 32 || posix_memalign(&memory, HEADER_BYTES, HEADER_BYTES + bytes) != 0)
      return NULL;
    memcpy(memory, &bytes, sizeof bytes);
    memory = memset((char *)memory + HEADER_BYTES, 0xcd, bytes);
    bump(&t->host_bytes, (int64_t)bytes);
  }
  bump(&t->live_blocks, 1);
  return memory;
}

static void release(void *user_data, dop_device device, void *memory) {
  tracker *t = user_data;
  bump(&t->live_blocks, -1);
  if (device.type == DOP_DEVICE_CUDA) {
    dop_device_free(t->supplier, device, memory);
    return;
  }
  size_t bytes;
  char *header = (char *)memory - HEADER_BYTES;
  memcpy(&bytes, header, sizeof bytes);
  bump(&t->host_bytes, -(int64_t)bytes);
  /* So that a use after this shows without a sanitizer too. */
  for (volatile char *byte = memory; byte < (char *)memory + bytes && byte < (char *)memory + 512;
       byte++)
    *byte = 0x6b;
  free(header);
}

dop_engine_options tracked_options(tracker *t, dop_engine_options options) {
  options.struct_size = sizeof options;
  options.allocator = (dop_allocator){allocate, release, t};
  return options;
}

dop_engine *tracked_engine(tracker *t, dop_engine_options options) {
  dop_engine *engine;
  dop_error error;
  options = tracked_options(t, options);
  require(dop_engine_create(&options, &engine, &error), &error);
  return engine;
}

bool stop_refusing(tracker *t) {
  const bool came = t->refused_request != 0 && t->requests >= t->refused_request;
  t->refused_request = 0;
  return came;
}
