/* A call that is small enough really runs, twice: by name on one thread, and by plan on a pool that
 * takes its tasks backwards. Both must leave the same bytes, and a call that fails must leave them
 * as they were. */
#include "caller.h"

static int32_t operand_count(const caller *k) { return k->input_count + k->output_count; }

static operand *operand_at(caller *k, int32_t i) {
  return &k->operands[i < k->input_count ? i : MAX_INPUTS + i - k->input_count];
}

static bool owns_block(const caller *k, int32_t i) {
  return i < k->input_count || k->host[i - k->input_count] < 0;
}

void set_operands(caller *k, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const dop_tensor tensor = tensor_of(operand_at(k, i));
    if (i < k->input_count) {
      dop_context_set_input(k->context, i, &tensor);
    } else {
      dop_context_set_output(k->context, i - k->input_count, &tensor);
    }
  }
}

/* Gives every operand memory, and returns the bytes of all the blocks. */
static size_t back_operands(caller *k) {
  size_t total = 0;
  for (int32_t i = 0; i < operand_count(k); i++) {
    operand *o = operand_at(k, i);
    if (!owns_block(k, i)) {
      const operand *host = operand_at(k, k->host[i - k->input_count]);
      if (o->block_bytes <= host->block_bytes) {
        o->block = host->block;
        if (one_in(k->c, 2)) o->origin += host->block_bytes - o->block_bytes;
        continue;
      }
      k->host[i - k->input_count] = -1;
    }
    /* ASan sees a byte past the end at any alignment, and a byte before the start at this one. */
    const size_t skew = one_in(k->c, 4) ? dop_dtype_size(o->dtype) >> one_in(k->c, 4) : 0;
    if (o->block_bytes > 0) {
      o->origin += skew;
      o->block_bytes += skew;
      o->block = allocate_exactly(o->block_bytes, 8);
      memset(o->block, 0, o->block_bytes);
    }
    fill_operand(k->c, k->pool, o);
    total += o->block_bytes;
  }
  return total;
}

typedef enum direction { SAVE, RESTORE } direction;

static void copy_blocks(caller *k, uint8_t *image, direction way) {
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    if (!owns_block(k, i) || !o->block) continue;
    memcpy(way == SAVE ? image : o->block, way == SAVE ? o->block : image, o->block_bytes);
    image += o->block_bytes;
  }
}

/* An input changes only under an output, and nothing does in a failed call, except that a bad
 * index leaves a separate output, or a relaxed one, unspecified. */
static void check_untouched(caller *k, const uint8_t *before, dop_status status) {
  const bool is_bad_index = status == DOP_ERROR_INDEX;
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    if (!owns_block(k, i) || !o->block) continue;
    bool may_change = i >= k->input_count && (status == DOP_OK || is_bad_index);
    for (int32_t j = 0; j < k->output_count; j++) {
      const operand *output = operand_at(k, k->input_count + j);
      const bool is_in_place = i == 0 && k->schema->outputs->in_place_inputs & 1 &&
                               output->origin == o->origin && !k->may_be_relaxed;
      may_change |= k->host[j] == i && (status == DOP_OK || (is_bad_index && !is_in_place));
    }
    REQUIRE(may_change || memcmp(before, o->block, o->block_bytes) == 0);
    before += o->block_bytes;
  }
}

static dop_status run_by_plan(caller *k, const dop_plan *plan) {
  void *data[MAX_INPUTS + MAX_OUTPUTS];
  for (int32_t i = 0; i < operand_count(k); i++) {
    const operand *o = operand_at(k, i);
    data[i] = o->block ? o->block + o->origin : NULL;
  }
  const size_t bytes = dop_plan_workspace_bytes(plan);
  void *workspace = bytes ? allocate_exactly(bytes, DOP_WORKSPACE_ALIGNMENT) : NULL;
  const dop_status status =
      checked(k, dop_plan_run(plan, k->pooled, (const void *const *)data, k->input_count,
                              data + k->input_count, k->output_count, workspace, bytes, &k->error));
  free(workspace);
  return status;
}

static void run_both_ways(caller *k, const dop_plan *plan) {
  const size_t bytes = back_operands(k);
  uint8_t *before = calloc(3, bytes + 1);
  REQUIRE(before);
  uint8_t *by_name = before + bytes, *by_plan = by_name + bytes;
  copy_blocks(k, before, SAVE);

  set_operands(k, operand_count(k));
  const dop_status first = checked(k, dop_context_run(k->context, k->serial, &k->error));
  const dop_error first_error = k->error;
  check_untouched(k, before, first);
  copy_blocks(k, by_name, SAVE);

  copy_blocks(k, before, RESTORE);
  const dop_status second = run_by_plan(k, plan);
  check_untouched(k, before, second);
  copy_blocks(k, by_plan, SAVE);

  if (first != DOP_ERROR_MEMORY && second != DOP_ERROR_MEMORY) {
    REQUIRE(first == second);
    REQUIRE(first != DOP_ERROR_INDEX || strcmp(first_error.message, k->error.message) == 0);
    REQUIRE(first != DOP_OK || k->may_be_relaxed || memcmp(by_name, by_plan, bytes) == 0);
  }
  free(before);
  for (int32_t i = 0; i < operand_count(k); i++) {
    if (owns_block(k, i)) free(operand_at(k, i)->block);
    operand_at(k, i)->block = NULL;
  }
}

static double element_count(const operand *o, int32_t first_axis) {
  double count = 1;
  for (int32_t axis = first_axis; axis < o->rank; axis++) count *= (double)o->shape[axis];
  return count;
}

/* No operand holds the terms of a pooling, or of a write of one value, so small ones can ask for
 * billions. */
static bool has_few_terms(const caller *k) {
  if (k->input_count < 3) return true;
  const bool is_write = k->schema->outputs->in_place_inputs;
  if (is_write && k->operands[2].rank > 0) return true;
  const double row = element_count(&k->operands[0], is_write ? 0 : 1);
  return row * (element_count(&k->operands[1], 0) + element_count(&k->operands[2], 0)) <= 1 << 26;
}

void try_call(caller *k) {
  set_operands(k, k->input_count);
  const dop_tensor *inferred = NULL;
  int32_t count = 0;
  if (checked(k, dop_context_infer(k->context, &inferred, &count, &k->error)) != DOP_OK) return;
  for (int32_t i = 0; i < count && i < MAX_OUTPUTS; i++) {
    operand *output = &k->operands[MAX_INPUTS + i];
    choose_output(k->c, &inferred[i], output);
    const bool in_place = k->schema->outputs->in_place_inputs && one_in(k->c, 2);
    k->host[i] = one_in(k->c, 16) ? choose_below(k->c, k->input_count) : in_place ? 0 : -1;
    if (in_place) *output = k->operands[k->host[i]];
    if (i == k->output_count) k->output_count++;
  }

  set_operands(k, operand_count(k));
  dop_plan *plan = NULL;
  if (checked(k, dop_context_prepare(k->context, &plan, &k->error)) != DOP_OK) {
    REQUIRE(!plan);
    return;
  }
  bool is_small = dop_plan_workspace_bytes(plan) <= MAX_ALLOCATION;
  for (int32_t i = 0; i < operand_count(k); i++) is_small &= measure_operand(operand_at(k, i));
  if (is_small && has_few_terms(k)) run_both_ways(k, plan);
  dop_plan_destroy(plan);
}
