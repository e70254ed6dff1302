/* Writing an op. The built-in ops are registered through this same interface.
 *
 * A call goes: schema checks -> validate -> infer -> prepare, once for each plan; then the kernel
 * of the plan's device, at each run. By then the engine has checked the operands' number, dtypes,
 * devices, alignment and overlap, the outputs' shapes, and the attributes' names and types. */
#ifndef DECLOPS_OP_H
#define DECLOPS_OP_H

#include <declops/declops.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What is known of a call before it has data. Only the library makes one; it may grow. */
typedef struct dop_node {
  const dop_schema *schema;
  void *user_data;
  dop_device device;
  int32_t input_count;
  int32_t output_count;
  const dop_tensor *inputs;    /* with strides, and without data */
  const dop_tensor *outputs;   /* likewise; from `prepare` on */
  const dop_value *attributes; /* in the schema's order, with defaults filled in */
  /* `prepare` may set these two. Kernels on several threads may share the state: only read it. */
  void *state;
  size_t workspace_bytes;
  /* And this: the memory that the state holds beyond dop_node_allocate's, on any device. It counts
   * towards the plan cache's limit. */
  size_t state_bytes;
  /* The most workspace that the caller has; SIZE_MAX unless it is capped. `prepare` should choose
   * a route that fits, since a plan that asks for more is refused. */
  size_t workspace_limit;
  /* `prepare` may set this to 1 if no index can be bad, so that dop_queue_check need not wait. */
  int32_t never_reports;
} dop_node;

/* Where a CUDA kernel reports a bad index. Pass it by value; see <declops/device.cuh>. */
typedef struct dop_index_report {
  void *record;
  uint64_t run;
  const dop_schema *schema;
} dop_index_report;

/* One run of a plan. Only the library makes one; it may grow. */
typedef struct dop_launch {
  const dop_node *node;
  const void *const *inputs; /* the address of each one's element [0, ..., 0] */
  void *const *outputs;
  void *workspace;
  dop_queue *queue; /* a kernel may run other plans on it, with a part of its own workspace */
  void *stream;     /* the cudaStream_t to launch on; its device is current */
  dop_index_report report;
} dop_launch;

/* The CPU kernel takes operands at any address. Those whose shapeInfo has the flag
 * DOP_SHAPE_INFO_BYTE_STRIDES have their strides in bytes, as do their TAD packs. Any other op gets
 * only operands in which every element is aligned. */
#define DOP_OP_TAKES_ANY_ADDRESS 1u

/* A callback fails with `return dop_error_set(...)`. Its `error` is never NULL. It must not throw a
 * C++ exception, nor leave by longjmp. */
typedef struct dop_op {
  size_t struct_size;
  const dop_schema *schema;
  /* Optional. Checks what the schema cannot express. */
  dop_status (*validate)(const dop_node *node, dop_error *error);
  /* Calls dop_node_add_output for each output, in order. It may stop before an optional one, and so
   * may the caller: from `prepare` on, the node's output_count says how many are wanted. */
  dop_status (*infer)(dop_node *node, dop_error *error);
  /* Optional. Does all that needs no data: state, TAD packs, the size of the workspace. */
  dop_status (*prepare)(dop_node *node, dop_error *error);
  /* At least one. Both are host functions. The CUDA one queues its work and neither waits nor
   * allocates, so that it can be captured. A kernel also runs when its operands are empty. */
  dop_status (*cpu_kernel)(const dop_launch *launch, dop_error *error);
  dop_status (*cuda_kernel)(const dop_launch *launch, dop_error *error);
  void *user_data;
  /* Optional. Called once the engine and all its handles are gone; not if registration fails. */
  void (*destroy_user_data)(void *user_data);
  /* Optional. Called with a node's state, unless that is NULL, once the cache has dropped its plan
   * and no handle or context holds that, on the thread that lets go last; also after a `prepare`
   * that failed. Keep plans of other ops here: in user_data they would never be freed. */
  void (*destroy_state)(void *state);
  uint64_t flags;
} dop_op;

/* Copies the op and its whole schema. Names are C identifiers of at most 63 bytes. An op has at
 * most 32 each of declared inputs, outputs and attributes. With no input, a call is on the device
 * of its outputs. */
DOP_API dop_status dop_engine_register_op(dop_engine *engine, const dop_op *op, dop_error *error);

/* Not in declops: a library for dop_engine_load_ops defines it. */
DOP_API dop_status dop_register_ops(dop_engine *engine, dop_error *error);

/* Fills `error`, which may be NULL, and returns `status`. The engine puts the op's name in front.
 */
DOP_API dop_status dop_error_set(dop_error *error, dop_status status, const char *format, ...)
#if defined(__GNUC__)
    __attribute__((format(printf, 3, 4)))
#endif
    ;

/* An operand's shapeInfo, into which its tensor's shape and strides point; NULL if the node has no
 * such operand. <declops/shape_info.h> reads it. */
DOP_API const int64_t *dop_node_input_shape_info(const dop_node *node, int32_t position);
DOP_API const int64_t *dop_node_output_shape_info(const dop_node *node, int32_t position);
/* NULL if the schema has no such attribute. */
DOP_API const dop_value *dop_node_attribute(const dop_node *node, const char *name);
/* For `infer`. */
DOP_API dop_status dop_node_add_output(dop_node *node, dop_dtype dtype, int32_t rank,
                                       const int64_t *shape, dop_error *error);
/* Zeroed host memory that lives as long as the node. NULL, with `error` set, on failure. */
DOP_API void *dop_node_allocate(dop_node *node, size_t bytes, dop_error *error);
/* A cached TAD pack that lives as long as the node. Do not release it. */
DOP_API dop_status dop_node_tad_pack(dop_node *node, const dop_tensor *tensor, const int64_t *axes,
                                     int32_t axis_count, const dop_tad_pack **pack,
                                     dop_error *error);

/* For a CPU kernel: calls `body` on ranges that cover [0, count), on the queue's threads. Work of
 * less than twice `grain` items stays on the calling thread. */
DOP_API void dop_launch_parallel_for(const dop_launch *launch, int64_t count, int64_t grain,
                                     void (*body)(void *data, int64_t begin, int64_t end),
                                     void *data);
/* For a CPU kernel: describes a bad index as dop_error does, and returns DOP_ERROR_INDEX. */
DOP_API dop_status dop_launch_bad_index(const dop_launch *launch, int32_t input, int64_t position,
                                        int64_t value, int64_t lowest, int64_t limit,
                                        dop_error *error);

#ifdef __cplusplus
}
#endif

#endif
