// Stopping the device if a queue's record holds a bad index.
#undef NDEBUG  // The assert is the purpose.
#include <cassert>
#include <cstdio>

#include "runtime/cuda_calls.cuh"
#include "runtime/cuda_record.cuh"

namespace {

constexpr int named_inputs = 8;

// The record points to a schema, which the device cannot read. So the names come by value.
struct op_names {
  const dop_schema *schema;
  char op[64];
  char inputs[named_inputs][32];
};

// As snprintf would into zeroed room, for less than it costs.
template <size_t Room>
void copy_name(char (&to)[Room], const char *name) {
  memcpy(to, name, strnlen(name, Room - 1));
}

// The words are those of dop_cuda_take_report.
__global__ void halt_on_report(const volatile dop_queue_record *record, op_names names) {
  if (record->run == 0) return;
  const dop_schema *schema = record->schema;
  // A graph on another stream is still reporting, and its own halt will follow.
  if (!schema || record->lock) return;
  const int input = record->input;
  const long long position = static_cast<long long>(~record->inverted_position);
  const long long value = record->value;
  const unsigned long long large_value = record->large_value;
  const long long lowest = record->lowest;
  const long long limit = record->limit;
  const bool is_known = schema == names.schema;
  const bool is_named = is_known && input >= 0 && input < named_inputs && names.inputs[input][0];
  const char *op = is_known ? names.op : "an earlier op";
  const char *index = is_named ? names.inputs[input] : "an index";
  if (lowest <= value && value < limit) {
    printf(
        "declops: %s: the index changed during the call, and for a time held a value out of "
        "range\n",
        op);
  } else if (value == INT64_MAX && large_value > INT64_MAX) {
    printf("declops: %s: %s has the value %llu at position %lld, which is too large\n", op, index,
           large_value, position);
  } else if (limit < 0) {
    printf("declops: %s: %s has the value %lld at position %lld, which does not match the index\n",
           op, index, value, position);
  } else {
    printf("declops: %s: %s has the value %lld at position %lld, outside [%lld, %lld)\n", op, index,
           value, position, lowest, limit);
  }
  assert(!"declops met a bad index, which it names on the standard output");
}

}  // namespace

dop_status dop_cuda_halt_on_report(void *stream, void *record, const dop_schema *last_op,
                                   dop_error *error) {
  op_names names{last_op, {}, {}};
  copy_name(names.op, last_op->name);
  for (int i = 0; i < named_inputs && i < last_op->input_count; i++) {
    copy_name(names.inputs[i], last_op->inputs[i].name);
  }
  void *arguments[] = {&record, &names};
  return dop_cuda_status(
      cudaLaunchKernel(halt_on_report, 1, 1, arguments, 0, dop::as_stream(stream)), error);
}
