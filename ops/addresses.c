/* The checks that depend on where a run's operands are. Operands are numbered inputs first. */
#include "ops/plan.h"
#include "runtime/queue.h"
#include "shape/regions.h"

#define MOST_OUTPUTS_BY_PAIRS 4
#define MOST_REGIONS_ON_STACK 64

DOP_INLINE uintptr_t address_of(const dop_launch *launch, int32_t operand) {
  const int32_t inputs = launch->node->input_count;
  return (uintptr_t)(operand < inputs ? launch->inputs[operand]
                                      : launch->outputs[operand - inputs]);
}

static dop_text name_of(const dop_node *node, int32_t operand) {
  const bool output = operand >= node->input_count;
  return dop_operand_name(dop_operands_of(node->schema, output),
                          output ? operand - node->input_count : operand);
}

static dop_region region_of(const dop_plan *plan, const dop_launch *launch, int32_t operand) {
  const dop_node *node = launch->node;
  const bool output = operand >= node->input_count;
  return (dop_region){
      .layout = output ? &node->outputs[operand - node->input_count] : &node->inputs[operand],
      .low = address_of(launch, operand) + (uintptr_t)plan->footprints[operand].low,
      .operand = operand,
      .may_equal = plan->footprints[operand].may_equal,
      .written = output};
}

static dop_status refuse_overlap(const dop_node *node, int32_t a, int32_t b, dop_error *error) {
  const int32_t first = (int32_t)dop_min(a, b);
  const int32_t output = (int32_t)dop_max(a, b);
  const uint32_t in_place =
      dop_operand_at(dop_operands_of(node->schema, true), output - node->input_count)
          ->in_place_inputs;
  return DOP_FAIL(error, DOP_ERROR_OVERLAP, "%s may overlap %s; they must be disjoint%s",
                  name_of(node, output).chars, name_of(node, first).chars,
                  first < DOP_MOST_DECLARED && in_place >> first & 1
                      ? ", or have the same address and strides"
                      : "");
}

static __attribute__((noinline)) dop_status refuse_address(const dop_launch *launch,
                                                           int32_t operand, const char *problem,
                                                           dop_error *error) {
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the data of %s %s",
                  name_of(launch->node, operand).chars, problem);
}

static __attribute__((noinline)) dop_status check_pair(const dop_plan *plan,
                                                       const dop_launch *launch, int32_t a,
                                                       int32_t b, dop_error *error) {
  const dop_region first = region_of(plan, launch, a);
  const dop_region second = region_of(plan, launch, b);
  return dop_regions_clash(&first, &second) ? refuse_overlap(launch->node, a, b, error) : DOP_OK;
}

static __attribute__((noinline)) dop_status check_by_sorting(const dop_plan *plan,
                                                             const dop_launch *launch,
                                                             dop_error *error) {
  const int32_t operands = launch->node->input_count + launch->node->output_count;
  dop_region few[MOST_REGIONS_ON_STACK];
  dop_region *regions = few;
  if (operands > MOST_REGIONS_ON_STACK) {
    DOP_TRY(dop_queue_grow_host_scratch(launch->queue, (size_t)operands * sizeof *regions, error));
    regions = launch->queue->host_scratch.memory;
  }
  size_t count = 0;
  for (int32_t i = 0; i < operands; i++) {
    if (plan->footprints[i].bytes > 0) regions[count++] = region_of(plan, launch, i);
  }
  int32_t clash[2];
  if (!dop_find_clash(regions, count, clash)) return DOP_OK;
  return refuse_overlap(launch->node, clash[0], clash[1], error);
}

dop_status dop_check_addresses(const dop_plan *plan, const dop_launch *launch, dop_error *error) {
  const dop_node *node = launch->node;
  const dop_footprint *footprints = plan->footprints;
  const bool by_pairs = node->output_count <= MOST_OUTPUTS_BY_PAIRS;
  const int32_t operands = node->input_count + node->output_count;
  for (int32_t i = 0; i < operands; i++) {
    const size_t bytes = footprints[i].bytes;
    if (bytes == 0) continue;
    const uintptr_t address = address_of(launch, i);
    const uintptr_t low = address + (uintptr_t)footprints[i].low;
    if (!address) return refuse_address(launch, i, "is NULL", error);
    if (address & footprints[i].misalignment_mask) {
      return DOP_FAIL(error, DOP_ERROR_ARGUMENT,
                      "the data of %s is not aligned to its element, as %s needs; pass a copy",
                      name_of(node, i).chars, dop_needs_alignment(node));
    }
    if (low > address || low + bytes < low) {
      return refuse_address(launch, i, "would run off the end of memory", error);
    }
    if (launch->workspace && node->workspace_bytes > 0 &&
        dop_ranges_touch(low, bytes, (uintptr_t)launch->workspace, node->workspace_bytes)) {
      return DOP_FAIL(error, DOP_ERROR_OVERLAP, "the workspace overlaps %s",
                      name_of(node, i).chars);
    }
    for (int32_t o = (int32_t)dop_max(node->input_count, i + 1); by_pairs && o < operands; o++) {
      const uintptr_t other = address_of(launch, o) + (uintptr_t)footprints[o].low;
      if (footprints[o].bytes > 0 && dop_ranges_touch(low, bytes, other, footprints[o].bytes)) {
        DOP_TRY(check_pair(plan, launch, i, o, error));
      }
    }
  }
  return by_pairs ? DOP_OK : check_by_sorting(plan, launch, error);
}
