/* Placing and launching. judge.c has the rest of stage.h. */
#include "support/stage.h"

#include <stdlib.h>
#include <string.h>

#include "support/internals.h"
#include "support/transfer.h"

/* Noise with no byte of 0 or 1, so that a bool which was never written shows too. */
static void fill_with_noise(unsigned char *image, size_t bytes) {
  enum { PERIOD = 509 };
  for (size_t i = 0; i < bytes && i < PERIOD; i++)
    image[i] = (unsigned char)(2 + (i * i * 7 + i) % 253);
  for (size_t done = PERIOD; done < bytes; done *= 2) {
    memcpy(image + done, image, done < bytes - done ? done : bytes - done);
  }
}

static void draw_images(stage *s) {
  const call *c = s->call;
  fill_with_noise(s->before, s->bytes);
  for (int i = 0; i < c->input_count; i++) {
    memcpy(s->before + s->offsets[i], c->operands[i].span, span_bytes(&c->operands[i]));
  }
  memcpy(s->expected, s->before, s->bytes);
  for (int i = c->input_count; i < operand_count(c) && c->error.status == DOP_OK; i++) {
    unpack_elements(&c->operands[i], s->expected + s->offsets[i], c->operands[i].result);
  }
}

stage open_stage(rig *r, const call *c) {
  const int count = operand_count(c);
  stage s = {.rig = r, .call = c, .bytes = GUARD_BYTES};
  s.offsets = allocate_zeroed(count, sizeof *s.offsets);
  s.spans = allocate_zeroed(count, sizeof *s.spans);
  s.data = allocate_zeroed(count, sizeof *s.data);
  for (int i = 0; i < count; i++) {
    if (home_of(c, i) != i) {
      s.offsets[i] = s.offsets[c->in_place];
      continue;
    }
    s.offsets[i] = s.bytes + c->operands[i].shift;
    s.bytes = ((s.offsets[i] + span_bytes(&c->operands[i])) / GUARD_BYTES + 2) * GUARD_BYTES;
  }
  s.before = allocate_zeroed(3, s.bytes);
  s.expected = s.before + s.bytes;
  s.after = s.expected + s.bytes;
  draw_images(&s);
  place(&s, (placement){.poison = 0xa5});
  return s;
}

void unbind(stage *s) {
  dop_context_destroy(s->context);
  dop_plan_destroy(s->plan);
  s->context = NULL;
  s->plan = NULL;
}

static void vacate(stage *s) {
  for (int i = 0; s->placement.separate && i < operand_count(s->call); i++) {
    if (home_of(s->call, i) == i) rig_free(s->rig, s->spans[i] - s->call->operands[i].shift);
  }
  if (s->placement.separate) rig_free(s->rig, s->workspace);
  unbind(s);
  s->workspace = NULL;
}

void close_stage(stage *s) {
  vacate(s);
  free(s->offsets);
  free(s->spans);
  free(s->data);
  free(s->before);
}

bool can_go_far(const array *a) {
  enum { MOST_SLICES = 400 };
  if (a->shape.rank == 0 || a->shape.at[0] < 2 || a->shape.at[0] > MOST_SLICES) return false;
  return element_count(a) > 0 && a->strides[0] > 0 &&
         slice_bytes(a) <= (size_t)a->strides[0] * width_of(a->dtype);
}

dop_tensor staged_tensor(const stage *s, int operand) {
  dop_tensor tensor = tensor_of(&s->call->operands[operand]);
  tensor.device = s->rig->device;
  tensor.data = s->data[operand];
  return tensor;
}

void set_operand(const stage *s, int operand, const dop_tensor *tensor) {
  const int inputs = s->call->input_count;
  if (operand < inputs) dop_context_set_input(s->context, operand, tensor);
  if (operand >= inputs) dop_context_set_output(s->context, operand - inputs, tensor);
}

void describe_call(const stage *s) {
  const call *c = s->call;
  apply_attributes(c, s->context);
  for (int i = 0; i < operand_count(c); i++) {
    dop_tensor tensor = staged_tensor(s, i);
    array layout = c->operands[i];
    const array dense = dense_array(layout.dtype, layout.shape);
    if (is_far(s, i)) layout.strides[0] = s->placement.far_stride;
    /* Use the other spellings of a tensor too. */
    const bool is_dense = memcmp(dense.strides, layout.strides, tensor.rank * sizeof(int64_t)) == 0;
    tensor.strides = is_dense && s->placement.poison % 2 ? NULL : layout.strides;
    if (tensor.data && s->placement.poison % 3 == 0) {
      tensor.byte_offset = layout.shift;
      tensor.data = (char *)tensor.data - layout.shift;
    }
    set_operand(s, i, &tensor);
  }
}

dop_status bind_call(stage *s, dop_error *error) {
  unbind(s);
  const dop_status status = dop_context_create(s->rig->engine, s->call->op, &s->context, error);
  if (status == DOP_OK) describe_call(s);
  return status;
}

/* The place of the operand's first slice, from which a negative stride leads down. */
static unsigned char *place_far(stage *s, const array *a) {
  const size_t reach =
      (size_t)(llabs(s->placement.far_stride) * (a->shape.at[0] - 1)) * width_of(a->dtype);
  unsigned char *expanse = rig_expanse(s->rig, a->shift + reach + slice_bytes(a));
  return expanse ? expanse + a->shift + (s->placement.far_stride < 0 ? reach : 0) : NULL;
}

bool place(stage *s, placement where) {
  const call *c = s->call;
  vacate(s);
  s->placement = where;
  unsigned char *arena = rig_reserve(s->rig, &s->rig->arena, s->bytes);
  for (int i = 0; i < operand_count(c); i++) {
    const array *a = &c->operands[i];
    if (home_of(c, i) != i) {
      s->spans[i] = s->spans[c->in_place];
    } else if (is_far(s, i)) {
      s->spans[i] = place_far(s, a);
      if (!s->spans[i]) return false;
    } else if (where.separate) {
      s->spans[i] = rig_allocate(s->rig, a->shift + span_bytes(a)) + a->shift;
    } else {
      s->spans[i] = arena + s->offsets[i];
    }
    s->data[i] = element_count(a) > 0 ? s->spans[i] + byte_of(a, 0) : NULL;
  }
  upload(s);
  dop_error error;
  require(bind_call(s, &error), &error);
  return true;
}

void reload(stage *s, const call *c) {
  s->call = c;
  draw_images(s);
  upload(s);
}

void give_workspace(stage *s) {
  rig *r = s->rig;
  s->workspace_bytes = dop_plan_workspace_bytes(s->plan);
  if (s->placement.separate) {
    s->workspace = rig_allocate(r, s->workspace_bytes);
  } else {
    s->workspace =
        rig_reserve(r, &r->workspace, s->workspace_bytes + 2 * GUARD_BYTES) + GUARD_BYTES;
    rig_fill(r, s->workspace - GUARD_BYTES, WORKSPACE_GUARD, GUARD_BYTES);
    rig_fill(r, s->workspace + s->workspace_bytes, WORKSPACE_GUARD, GUARD_BYTES);
  }
  rig_fill(r, s->workspace, s->placement.poison, s->workspace_bytes);
}

dop_status prepare(stage *s, dop_error *error) {
  const dop_status status = dop_context_prepare(s->context, &s->plan, error);
  if (status == DOP_OK) give_workspace(s);
  return status;
}

dop_status launch(stage *s, calling way, dop_error *error) {
  const call *c = s->call;
  dop_status status = way == BY_PLAN && !s->plan ? prepare(s, error) : DOP_OK;
  take_paths(s->rig->queue);
  if (way == ONE_SHOT) {
    status = dop_context_run(s->context, s->rig->queue, error);
  } else if (status == DOP_OK) {
    status = dop_plan_run(s->plan, s->rig->queue, (const void *const *)s->data, c->input_count,
                          s->data + c->input_count, c->output_count,
                          s->workspace_bytes ? s->workspace : NULL, s->workspace_bytes, error);
  }
  s->paths = take_paths(s->rig->queue);
  return status;
}
