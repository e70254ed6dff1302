#include "support/transfer.h"

#include <string.h>

size_t slice_bytes(const array *a) {
  array slice = *a;
  slice.shape.at[0] = 1;
  return span_bytes(&slice);
}

static void trade(stage *s, bool up, size_t offset, unsigned char *on_device, size_t bytes) {
  rig_copy(s->rig, up ? on_device : s->after + offset, up ? s->before + offset : on_device, bytes);
}

static void transfer(stage *s, bool up) {
  if (!s->placement.separate) trade(s, up, 0, s->rig->arena.memory, s->bytes);
  if (s->placement.separate && !up) memcpy(s->after, s->before, s->bytes);
  for (int i = 0; i < operand_count(s->call); i++) {
    const array *a = &s->call->operands[i];
    const int64_t width = (int64_t)width_of(a->dtype);
    if (home_of(s->call, i) != i) continue;
    if (s->placement.separate) trade(s, up, s->offsets[i], s->spans[i], span_bytes(a));
    if (!is_far(s, i)) continue;
    if (!up) rig_wait(s->rig);
    for (int64_t slice = 0; slice < a->shape.at[0]; slice++) {
      trade(s, up, s->offsets[i] + (size_t)(slice * a->strides[0] * width),
            s->spans[i] + slice * s->placement.far_stride * width, slice_bytes(a));
    }
  }
}

void upload(stage *s) { transfer(s, true); }

void download(stage *s) {
  transfer(s, false);
  rig_wait(s->rig);
}
