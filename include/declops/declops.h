/* declops: tensor indexing ops, run by name on a CPU or a GPU with the same bits.
 *
 *   dop_context_create(engine, "pull_rows", &context, &error);
 *   dop_context_set_int(context, "axis", 0);
 *   dop_context_set_input(context, 0, &table);
 *   dop_context_set_input(context, 1, &index);
 *   dop_context_set_output(context, 0, &rows);
 *   dop_context_run(context, queue, &error);
 *   dop_queue_sync(queue, &error);
 *
 * Rules for every function:
 * - A call that can fail returns a status and, on failure only, fills `error`, which may be NULL.
 *   A handle that it was to make is then NULL. The library never aborts or prints, but OpenMP does
 *   if it cannot start a thread. A team grows only after a trial has found room for it, so that
 *   takes memory that runs out later, or a larger OMP_STACKSIZE. A host's pool rules it out.
 * - Engines, plans and TAD packs may be shared by threads. A queue or a context serves one thread
 *   at a time.
 * - Handles may be destroyed in any order, and destroying NULL does nothing.
 * - A struct that starts with `struct_size` may grow. Zero it, and set that field to its sizeof.
 *
 * To write an op, see <declops/op.h>. */
#ifndef DECLOPS_DECLOPS_H
#define DECLOPS_DECLOPS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define DOP_API __attribute__((visibility("default")))
#define DOP_IMPL_EXTENSION __extension__ /* for an unnamed union in C99 */
#else
#define DOP_API
#define DOP_IMPL_EXTENSION
#endif

#define DOP_VERSION_MAJOR 1
#define DOP_VERSION_MINOR 0
#define DOP_VERSION_PATCH 0

#define DOP_MAX_RANK 32
/* The most inputs, and the most outputs, of one call. */
#define DOP_MAX_OPERANDS ((1 << 20) - 1)
#define DOP_WORKSPACE_ALIGNMENT 256

/* The version of the library that is loaded, such as "1.0.0". */
DOP_API const char *dop_version(void);

/* ---- Errors -------------------------------------------------------------------------------- */

typedef enum dop_status {
  DOP_OK = 0,
  DOP_ERROR_ARGUMENT = 1,    /* a null or misaligned pointer, a wrong number of operands */
  DOP_ERROR_NOT_FOUND = 2,   /* no op, attribute or library of that name */
  DOP_ERROR_EXISTS = 3,      /* an op of that name is registered already */
  DOP_ERROR_TYPE = 4,        /* a tensor's dtype, an attribute's type, or a missing attribute */
  DOP_ERROR_SHAPE = 5,       /* ranks or extents that do not fit, or sizes that overflow */
  DOP_ERROR_VALUE = 6,       /* an attribute's value, an axis out of range among them */
  DOP_ERROR_OVERLAP = 7,     /* an output may share memory with another operand or with itself */
  DOP_ERROR_INDEX = 8,       /* a bad index or offset */
  DOP_ERROR_FORMAT = 9,      /* a malformed shapeInfo buffer */
  DOP_ERROR_MEMORY = 10,     /* an allocation failed; the call may be tried again */
  DOP_ERROR_DEVICE = 11,     /* no such device, operands on two devices, or a CUDA failure */
  DOP_ERROR_UNSUPPORTED = 12 /* well formed, but beyond what this op or build can do */
} dop_status;

typedef struct dop_error {
  dop_status status;
  /* For DOP_ERROR_INDEX, else 0: the input that holds the first bad index, its flat row-major
   * position there, its value, and the values allowed, lowest <= value < limit. The position is
   * -1 if another thread replaced it meanwhile. A larger u64 is INT64_MAX, but for the message. */
  int32_t input;
  int64_t position;
  int64_t value;
  int64_t lowest;
  int64_t limit;
  char message[472]; /* names the op, the operand, what was found and what was allowed */
} dop_error;

/* A short name such as "overlap". Never NULL. */
DOP_API const char *dop_status_name(dop_status status);

/* ---- Tensors ------------------------------------------------------------------------------- */

/* The four bytes of DLPack's DLDataType (code, bits, one lane), read as one number. */
typedef uint32_t dop_dtype;
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#error "declops needs a little-endian machine"
#endif
#define DOP_DTYPE(code, bits) ((dop_dtype)((code) | (bits) << 8 | 1 << 16))

#define DOP_BOOL DOP_DTYPE(6, 8)
#define DOP_I8 DOP_DTYPE(0, 8)
#define DOP_I16 DOP_DTYPE(0, 16)
#define DOP_I32 DOP_DTYPE(0, 32)
#define DOP_I64 DOP_DTYPE(0, 64)
#define DOP_U8 DOP_DTYPE(1, 8)
#define DOP_U16 DOP_DTYPE(1, 16)
#define DOP_U32 DOP_DTYPE(1, 32)
#define DOP_U64 DOP_DTYPE(1, 64)
#define DOP_F16 DOP_DTYPE(2, 16)
#define DOP_BF16 DOP_DTYPE(4, 16)
#define DOP_F32 DOP_DTYPE(2, 32)
#define DOP_F64 DOP_DTYPE(2, 64)
/* These four can be moved, but not compared or reduced. */
#define DOP_F8_E4M3FN DOP_DTYPE(10, 8)
#define DOP_F8_E5M2 DOP_DTYPE(12, 8)
#define DOP_COMPLEX64 DOP_DTYPE(5, 64)
#define DOP_COMPLEX128 DOP_DTYPE(5, 128)

/* "bool", "i8", "u64", "bf16", "f8_e4m3fn", "complex64" and so on; NULL for an unknown dtype. */
DOP_API const char *dop_dtype_name(dop_dtype dtype);
/* Bytes in one element; 0 for an unknown dtype. */
DOP_API size_t dop_dtype_size(dop_dtype dtype);

/* DLPack's numbers. Its pinned host memory counts as CPU, and its managed memory as CUDA. */
typedef enum dop_device_type { DOP_DEVICE_CPU = 1, DOP_DEVICE_CUDA = 2 } dop_device_type;

typedef struct dop_device {
  int32_t type; /* a dop_device_type */
  int32_t id;   /* the CUDA ordinal; 0 for the CPU */
} dop_device;

/* A borrowed view, with the memory layout of DLPack's DLTensor. Element [0, ..., 0] is at
 * data + byte_offset. For a built-in op on the CPU that is any address. On a GPU, and for other
 * ops, it is aligned to the element (for a complex one, to either part). */
typedef struct dop_tensor {
  void *data; /* may be NULL if the tensor is empty */
  dop_device device;
  int32_t rank;
  dop_dtype dtype;
  const int64_t *shape;
  const int64_t *strides; /* in elements, of any sign; NULL means C-contiguous */
  uint64_t byte_offset;
} dop_tensor;

/* ---- Engines ------------------------------------------------------------------------------- */

/* The op registry, the caches, the allocator and the thread settings. */
typedef struct dop_engine dop_engine;

/* Supplies the memory of an engine and its handles, from any thread. Only a CUDA queue's error
 * record, and scratch that a CUDA graph owns, come from CUDA. `alignment` is at most 256, and
 * `allocate` returns NULL on failure. Queued work may still use device memory that is released, as
 * when dop_context_run outgrows a queue's scratch, so `release` must wait for the device, as
 * cudaFree does, or put off reusing it. */
typedef struct dop_allocator {
  void *(*allocate)(void *user_data, dop_device device, size_t bytes, size_t alignment);
  void (*release)(void *user_data, dop_device device, void *memory);
  void *user_data;
} dop_allocator;

/* A host's thread pool. `run` calls task(task_data, i) once for each i in [0, count), in any order
 * and on any threads, and returns when all have returned. No task waits for another, and `count`
 * is at most the thread count in force. */
typedef struct dop_thread_pool {
  void (*run)(void *user_data, int64_t count, void (*task)(void *task_data, int64_t i),
              void *task_data);
  void *user_data;
} dop_thread_pool;

typedef struct dop_engine_options {
  size_t struct_size;
  size_t tad_cache_bytes;      /* 0 means 16 MiB */
  size_t plan_cache_bytes;     /* 0 means 16 MiB */
  dop_allocator allocator;     /* zeroed means malloc and cudaMalloc */
  dop_thread_pool thread_pool; /* zeroed means OpenMP */
  int32_t threads;             /* 0 means OpenMP's default, within the CPU quota */
  int32_t reserved;            /* 0 */
} dop_engine_options;

/* `options` may be NULL. The built-in ops are registered. No GPU is touched. */
DOP_API dop_status dop_engine_create(const dop_engine_options *options, dop_engine **engine,
                                     dop_error *error);
DOP_API void dop_engine_destroy(dop_engine *engine);

/* The most threads that a CPU op uses; 0 restores the default. It never changes a result. */
DOP_API void dop_engine_set_threads(dop_engine *engine, int32_t threads);
/* The number in force here. With OpenMP's threads that is 1 in a forked child and inside a parallel
 * region. With a pool, it is 1 if the engine was made before the fork. */
DOP_API int32_t dop_engine_threads(const dop_engine *engine);

typedef enum dop_cache_kind { DOP_CACHE_TAD_PACKS = 0, DOP_CACHE_PLANS = 1 } dop_cache_kind;

typedef struct dop_cache_stats {
  size_t struct_size;
  uint64_t hits;
  uint64_t misses;
  uint64_t evictions;
  uint64_t entries;
  uint64_t bytes;
  uint64_t limit_bytes;
} dop_cache_stats;

DOP_API dop_status dop_engine_cache_stats(dop_engine *engine, dop_cache_kind cache,
                                          dop_cache_stats *stats, dop_error *error);
/* Drops every cached plan and TAD pack. Those that a handle holds go with it; a context holds the
 * plan of its last run. */
DOP_API void dop_engine_clear_caches(dop_engine *engine);

/* ---- Schemas ------------------------------------------------------------------------------- */

typedef enum dop_value_type {
  DOP_VALUE_NONE = 0,
  DOP_VALUE_BOOL = 1,    /* integer, 0 or 1 */
  DOP_VALUE_INT = 2,     /* integer */
  DOP_VALUE_UINT = 3,    /* unsigned_integer; only for values above INT64_MAX */
  DOP_VALUE_FLOAT = 4,   /* real */
  DOP_VALUE_COMPLEX = 5, /* real and imaginary */
  DOP_VALUE_STRING = 6,  /* string; and integer, its place among the attribute's choices */
  DOP_VALUE_INTS = 7,    /* ints and count */
  DOP_VALUE_SCALAR = 8,  /* in a schema only: an INT, UINT, FLOAT or COMPLEX that keeps its type */
  DOP_VALUE_FLOATS = 9   /* floats and count */
} dop_value_type;

typedef struct dop_value {
  dop_value_type type;
  int32_t is_given; /* 1 if the caller set it, 0 if it is the default */
  int64_t integer;
  uint64_t unsigned_integer;
  double real;
  double imaginary;
  const char *string;
  DOP_IMPL_EXTENSION union {
    const int64_t *ints;
    const double *floats;
  };
  int64_t count;
} dop_value;

#define DOP_ATTRIBUTE_REQUIRED 1u

typedef struct dop_attribute_schema {
  const char *name;
  const char *doc;
  dop_value_type type;
  uint32_t flags;
  dop_value default_value;    /* of type DOP_VALUE_NONE if there is no default */
  const char *const *choices; /* for a string: those allowed, then NULL; NULL allows any */
  const void *reserved;       /* NULL */
} dop_attribute_schema;

#define DOP_OPERAND_OPTIONAL 1u /* it may be left out, with all that follow it */
#define DOP_OPERAND_VARIADIC 2u /* the last one: one or more inputs, or any number of outputs */
#define DOP_OPERAND_INDICES 4u  /* an input in which a kernel may report a bad index */
/* An output that may be given in another shape with as many elements. `prepare` checks that shape.
 */
#define DOP_OPERAND_RESHAPABLE 8u

typedef struct dop_operand_schema {
  const char *name;
  const char *doc;
  const dop_dtype *dtypes; /* those allowed, then 0; NULL allows any */
  uint32_t flags;
  uint32_t in_place_inputs; /* for an output: bit i is set if it may be exactly input i */
  const void *reserved;     /* NULL */
} dop_operand_schema;

typedef struct dop_schema {
  size_t struct_size;
  const char *name;
  const char *doc;
  const dop_operand_schema *inputs;
  const dop_operand_schema *outputs;
  const dop_attribute_schema *attributes;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  /* Bit (1 << dop_device_type) is set for each device that has a kernel. Registration fills it. */
  uint32_t device_types;
} dop_schema;

/* The ops in the order of registration; NULL past the last. A schema lives as long as its engine.
 */
DOP_API const dop_schema *dop_engine_op_at(const dop_engine *engine, int32_t position);
DOP_API dop_status dop_engine_find_op(const dop_engine *engine, const char *name,
                                      const dop_schema **schema, dop_error *error);
/* Loads a shared library, for good, and calls its dop_register_ops. If that fails, the ops that it
 * had registered are withdrawn. */
DOP_API dop_status dop_engine_load_ops(dop_engine *engine, const char *path, dop_error *error);

/* ---- Devices and queues -------------------------------------------------------------------- */

/* 1 for the CPU. For CUDA, 0 if there is no GPU, no driver or no CUDA in this build. */
DOP_API int32_t dop_device_count(dop_device_type type);
/* All the memory of a GPU, by which to size a cache; 0 if the device is no GPU of this machine. */
DOP_API size_t dop_device_memory_bytes(dop_device device);
/* Memory on any device, aligned for a workspace. Free it before the engine is destroyed. */
DOP_API dop_status dop_device_allocate(dop_engine *engine, dop_device device, size_t bytes,
                                       void **memory, dop_error *error);
DOP_API void dop_device_free(dop_engine *engine, dop_device device, void *memory);

/* Where ops run: the calling thread and its helpers, or a CUDA stream. */
typedef struct dop_queue dop_queue;

/* `stream` is a cudaStream_t that stays the caller's; NULL for the default stream or the CPU.
 * A CUDA graph captured from a queue reports its bad indices there, so keep the queue as long. */
DOP_API dop_status dop_queue_create(dop_engine *engine, dop_device device, void *stream,
                                    dop_queue **queue, dop_error *error);
/* Waits for a CUDA queue's device, without using the stream, and drops an uncollected error. Like
 * dop_queue_trim and dop_queue_sync_device, it is not for use while that device is being captured.
 */
DOP_API void dop_queue_destroy(dop_queue *queue);

/* Waits for the stream. Returns, and clears, the first bad index since the last sync. On the CPU
 * a run returns its own errors and this does nothing. */
DOP_API dop_status dop_queue_sync(dop_queue *queue, dop_error *error);
/* The same, but waits for the whole device and does not use the stream: for graphs replayed on
 * other streams, and for a stream that its owner may have destroyed. */
DOP_API dop_status dop_queue_sync_device(dop_queue *queue, dop_error *error);
/* As dop_queue_sync, but waits only if a run since the last wait could meet a bad index. Otherwise
 * it costs one read of memory, and still finds the error of a graph's replay that has ended. While
 * the stream is being captured it does nothing. */
DOP_API dop_status dop_queue_check(dop_queue *queue, dop_error *error);
/* Lets the next dop_queue_check wait only for what is on the stream now, unless a later run could
 * meet a bad index too. That check does not use the stream, which may be busy or gone. */
DOP_API dop_status dop_queue_mark(dop_queue *queue, dop_error *error);
/* For a caller that never waits. Queues a kernel that, if a run on this queue has met a bad index,
 * prints the error and fails a device-side assert, which ends the CUDA context. It can be captured.
 * It queues nothing on the CPU, or if no run since the last such call could meet a bad index. */
DOP_API dop_status dop_queue_halt_on_bad_index(dop_queue *queue, dop_error *error);
/* 1 if the queue's stream is being captured into a CUDA graph, else 0. */
DOP_API int32_t dop_queue_is_capturing(dop_queue *queue);

/* Copies bytes, in queue order, between any two of host memory and the queue's device. */
DOP_API dop_status dop_queue_copy(dop_queue *queue, void *to, const void *from, size_t bytes,
                                  dop_error *error);
/* Gives this queue its own pool and thread count, in place of the engine's, for a host that lends
 * its threads call by call. A NULL `pool` or 0 `threads` goes back to the engine's. */
DOP_API void dop_queue_set_threads(dop_queue *queue, const dop_thread_pool *pool, int32_t threads);
/* Frees the scratch memory that dop_context_run has grown. On CUDA it waits for the device. */
DOP_API void dop_queue_trim(dop_queue *queue);
/* The same, but in stream order and with no wait, where the GPU has memory pools and the engine has
 * no allocator of its own. The stream must still exist. During its capture this does nothing. */
DOP_API void dop_queue_release_scratch(dop_queue *queue);
/* The size of that scratch. */
DOP_API size_t dop_queue_scratch_bytes(const dop_queue *queue);

/* ---- Contexts ------------------------------------------------------------------------------ */

/* One call of an op: its attributes and operands. It may be changed and run again. */
typedef struct dop_context dop_context;

DOP_API dop_status dop_context_create(dop_engine *engine, const char *op, dop_context **context,
                                      dop_error *error);
DOP_API void dop_context_destroy(dop_context *context);
/* Forgets every attribute and operand, and whatever was refused. The context then holds at most
 * 1 MiB, with its last plan. */
DOP_API void dop_context_reset(dop_context *context);

/* Setters copy what they are given, a tensor's data aside. The first error among them is kept, and
 * the next infer, run or prepare returns it. Those calls then go on failing until everything that
 * was refused has been set again, or the context reset. Only a reset mends a name or a position
 * that the op does not have.
 * Integers also serve as floats, 0 or 1 as a bool, and a bool as a scalar. */
DOP_API void dop_context_set_bool(dop_context *context, const char *name, int value);
DOP_API void dop_context_set_int(dop_context *context, const char *name, int64_t value);
DOP_API void dop_context_set_uint(dop_context *context, const char *name, uint64_t value);
DOP_API void dop_context_set_float(dop_context *context, const char *name, double value);
DOP_API void dop_context_set_complex(dop_context *context, const char *name, double real,
                                     double imaginary);
DOP_API void dop_context_set_string(dop_context *context, const char *name, const char *value);
DOP_API void dop_context_set_ints(dop_context *context, const char *name, const int64_t *values,
                                  int64_t count);
DOP_API void dop_context_set_floats(dop_context *context, const char *name, const double *values,
                                    int64_t count);
/* Any of those, by the value's type. One of DOP_VALUE_NONE unsets the attribute. */
DOP_API void dop_context_set_value(dop_context *context, const char *name, const dop_value *value);
DOP_API void dop_context_set_input(dop_context *context, int32_t position,
                                   const dop_tensor *tensor);
DOP_API void dop_context_set_output(dop_context *context, int32_t position,
                                    const dop_tensor *tensor);
/* The same for a tensor whose strides are in bytes, as NumPy's are. One that is no multiple of the
 * element, as in a field of packed records, serves where any address does. */
DOP_API void dop_context_set_byte_strided_input(dop_context *context, int32_t position,
                                                const dop_tensor *tensor);
DOP_API void dop_context_set_byte_strided_output(dop_context *context, int32_t position,
                                                 const dop_tensor *tensor);
/* The same for a buffer and its shapeInfo, which has as many words as its rank says. */
DOP_API void dop_context_set_input_buffer(dop_context *context, int32_t position, const void *data,
                                          dop_device device, const int64_t *shape_info);
DOP_API void dop_context_set_output_buffer(dop_context *context, int32_t position, void *data,
                                           dop_device device, const int64_t *shape_info);
/* Has the op take a route whose workspace fits in `bytes`; SIZE_MAX lifts the limit. If it has
 * none, preparing or running is DOP_ERROR_UNSUPPORTED. It never changes a result. */
DOP_API void dop_context_set_workspace_limit(dop_context *context, size_t bytes);

/* These forget an attribute, or the operands from `first` on, and that setting them failed. */
DOP_API void dop_context_unset_attribute(dop_context *context, const char *name);
DOP_API void dop_context_unset_inputs(dop_context *context, int32_t first);
DOP_API void dop_context_unset_outputs(dop_context *context, int32_t first);

/* Validates the inputs and attributes, and gives each output as a C-contiguous tensor with strides
 * and no data, on the inputs' device, or with no input on the CPU. It reads no data and needs no
 * GPU. The array lasts until this context is next inferred, reset or destroyed. */
DOP_API dop_status dop_context_infer(dop_context *context, const dop_tensor **outputs,
                                     int32_t *output_count, dop_error *error);
/* The shapeInfo of one of those outputs, which lasts as long; NULL if there is no such output. */
DOP_API const int64_t *dop_context_inferred_shape_info(const dop_context *context,
                                                       int32_t position);

/* Runs the op through a cached plan, with the queue's scratch as workspace. On CUDA it does not
 * wait, a bad index comes from the queue's next sync, and it may be captured in a graph. */
DOP_API dop_status dop_context_run(dop_context *context, dop_queue *queue, dop_error *error);

/* ---- Plans --------------------------------------------------------------------------------- */

/* An op with its attributes, dtypes, shapes, strides and device fixed. It holds no data. */
typedef struct dop_plan dop_plan;

/* Ignores the operands' data and byte_offset. If no output is set, the plan has all that are
 * inferred, optional ones too, and they are C-contiguous. */
DOP_API dop_status dop_context_prepare(dop_context *context, dop_plan **plan, dop_error *error);
DOP_API void dop_plan_destroy(dop_plan *plan);

/* Enough for any alignment of the operands and any thread count, in place or not. On the CPU it is
 * what the engine's count at the time can use, so a run on more threads may gain less from them. */
DOP_API size_t dop_plan_workspace_bytes(const dop_plan *plan);

/* Each pointer is the address of element [0, ..., 0]. The queue is of the plan's engine and device.
 * The workspace is on that device, aligned to DOP_WORKSPACE_ALIGNMENT, and this run's alone; it
 * needs no initial value. A run never waits for the device, and allocates nothing, except that
 * the overlap test of more than 64 operands may grow the queue's host scratch. */
DOP_API dop_status dop_plan_run(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                                int32_t input_count, void *const *outputs, int32_t output_count,
                                void *workspace, size_t workspace_bytes, dop_error *error);

/* ---- shapeInfo ----------------------------------------------------------------------------- */

/* libnd4j's buffer: rank, shape[rank], strides[rank], extra, ews, order. */
#define DOP_SHAPE_INFO_MAX_WORDS (2 * DOP_MAX_RANK + 4)

/* The order of an array where its strides do not tell. AUTO is F for f-like strides, else C. */
typedef enum dop_order { DOP_ORDER_AUTO = 0, DOP_ORDER_C = 99, DOP_ORDER_F = 102 } dop_order;

/* Sets the tensor's rank, dtype, shape and strides, and leaves its other fields. The shape and
 * strides point into `words`. `order` may be NULL. */
DOP_API dop_status dop_shape_info_read(const int64_t *words, size_t word_count, dop_tensor *tensor,
                                       dop_order *order, dop_error *error);
/* Writes 2 * rank + 4 words, or 6 for rank 0. `word_count`, which may be NULL, gets that number. */
DOP_API dop_status dop_shape_info_write(const dop_tensor *tensor, dop_order order, int64_t *words,
                                        size_t capacity, size_t *word_count, dop_error *error);

/* ---- A call in one step -------------------------------------------------------------------- */

/* An array as libnd4j holds it. The shapeInfo has as many words as its rank says, so check one that
 * came from a file with dop_shape_info_read first. */
typedef struct dop_array {
  void *data; /* element [0, ..., 0], on the queue's device */
  const int64_t *shape_info;
} dop_array;

typedef struct dop_attribute {
  const char *name;
  dop_value value;
} dop_attribute;

typedef struct dop_call {
  size_t struct_size;
  const char *op;
  const dop_array *inputs;
  const dop_array *outputs;
  const dop_attribute *attributes;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  int32_t reserved; /* 0 */
} dop_call;

/* As dop_context_run, on a context that is made for this call. */
DOP_API dop_status dop_engine_run(dop_engine *engine, dop_queue *queue, const dop_call *call,
                                  dop_error *error);
/* As dop_context_infer: it ignores the call's data and outputs. It gives the number of outputs, and
 * writes the shapeInfo of the first `capacity`. */
DOP_API dop_status dop_engine_infer(dop_engine *engine, const dop_call *call,
                                    int64_t (*shape_infos)[DOP_SHAPE_INFO_MAX_WORDS],
                                    int32_t capacity, int32_t *output_count, dop_error *error);

/* ---- Tracing ------------------------------------------------------------------------------- */

/* One run of a plan, by name or not. Only the library makes one; it may grow. */
typedef struct dop_trace_event {
  const char *op;
  const dop_tensor *inputs; /* without data */
  const dop_tensor *outputs;
  int32_t input_count;
  int32_t output_count;
  dop_device device;
  const char *route;      /* the strategy that a built-in op took, or ""; the names may change */
  size_t workspace_bytes; /* that the run took */
  dop_status status;      /* on a GPU, of queueing it */
} dop_trace_event;

/* Called on the caller's thread as each run returns. The event lasts for that call. */
typedef void dop_trace_hook(void *user_data, const dop_trace_event *event);

/* NULL turns tracing off. A run that has begun may still call the hook that this replaces. An
 * engine that is made while the variable DECLOPS_TRACE is 1 starts with dop_trace_to_file, on
 * stderr. */
DOP_API void dop_engine_set_trace_hook(dop_engine *engine, dop_trace_hook *hook, void *user_data);
/* A hook that prints a line to `file`, which is a FILE *. */
DOP_API void dop_trace_to_file(void *file, const dop_trace_event *event);

/* ---- TAD packs ----------------------------------------------------------------------------- */

/* A TAD is a sub-tensor that spans some axes. A pack describes all the TADs of one layout, which
 * are numbered row-major over the remaining axes. Only the library makes one; it may grow. */
typedef struct dop_tad_pack {
  int64_t count;
  int32_t rank; /* of one TAD */
  int32_t remaining_rank;
  const int64_t *shape;
  const int64_t *strides;
  const int64_t *remaining_shape;
  const int64_t *remaining_strides;
  const int64_t *shape_info; /* of one TAD */
  size_t shape_info_words;
} dop_tad_pack;

/* Finds the pack in the engine's cache, or makes it. It stays valid until it is released. */
DOP_API dop_status dop_tad_pack_acquire(dop_engine *engine, const dop_tensor *tensor,
                                        dop_order order, const int64_t *axes, int32_t axis_count,
                                        const dop_tad_pack **pack, dop_error *error);
/* The same for a shapeInfo, which has as many words as its rank says. */
DOP_API dop_status dop_tad_pack_acquire_for_shape_info(dop_engine *engine,
                                                       const int64_t *shape_info,
                                                       const int64_t *axes, int32_t axis_count,
                                                       const dop_tad_pack **pack, dop_error *error);
DOP_API void dop_tad_pack_release(const dop_tad_pack *pack);
/* The element offset of one TAD, for 0 <= tad < count. */
DOP_API int64_t dop_tad_pack_offset(const dop_tad_pack *pack, int64_t tad);
/* All `count` offsets as a table on `device`, built at the first request and owned by the pack.
 * While queued work or a CUDA graph uses the table, hold the pack, or the plan that holds it. */
DOP_API dop_status dop_tad_pack_offsets(const dop_tad_pack *pack, dop_device device,
                                        const int64_t **offsets, dop_error *error);

#ifdef __cplusplus
}
#endif

#endif
