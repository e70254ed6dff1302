#include "helpers/nonzero.h"

#include "loops/cpu/common/blocks.h"
#include "loops/cpu/common/caches.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/paths.h"
#include "loops/cpu/reduce/fold.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The workspace holds the marks, a word for so many elements. */
enum { WORD = 64 };

dop_status dop_cpu_nonzero_prepare(dop_node *node, const dop_nonzero_args *args, dop_error *error) {
  dop_nonzero_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  dop_workspace_add(&node->workspace_bytes, dop_ceil_div(args->dims.count, WORD), sizeof(uint64_t));
  return DOP_OK;
}

/* A task takes a part of the words. */
typedef struct nonzero_tasks {
  const dop_launch *launch;
  int64_t words;
  int64_t parts;
  int64_t *before; /* each part's count, and then the count of the parts before it */
} nonzero_tasks;

DOP_INLINE void flag_run(uint8_t *restrict flags, const char *x, int64_t step, int64_t count,
                         uint64_t keep, int32_t width) {
  for (int64_t i = 0; i < count; i++) {
    const uint64_t bits = dop_load_bits(x + i * step, width);
    flags[i] = width == 8   ? (bits & keep) != 0
               : width == 4 ? ((uint32_t)bits & (uint32_t)keep) != 0
               : width == 2 ? (uint16_t)(bits & keep) != 0
                            : (uint8_t)(bits & keep) != 0;
  }
}

/* The low bits of a word's worth of bytes. */
DOP_INLINE uint64_t marks_of(const uint8_t *flags) {
  uint64_t marks = 0;
#ifdef __x86_64__
  for (int i = 0; i < WORD; i += 16) {
    const __m128i raised = _mm_slli_epi16(_mm_loadu_si128((const __m128i_u *)(flags + i)), 7);
    marks |= (uint64_t)_mm_movemask_epi8(raised) << i;
  }
#else
  for (int i = 0; i < WORD; i += 8) {
    /* The product brings the low bits of eight bytes together in the top one. */
    marks |= dop_load_bits((const char *)flags + i, 8) * UINT64_C(0x0102040810204080) >> 56 << i;
  }
#endif
  return marks;
}

DOP_INLINE uint64_t marks_at(const dop_nonzero_args *args, const char *x, int64_t first,
                             int32_t width) {
  const dop_dim *inner = dop_columns_of(&args->dims);
  const int64_t count = dop_min(args->dims.count - first, WORD);
  uint8_t flags[WORD] = {0};
  for (int64_t done = 0, run = 0; done < count; done += run) {
    const char *elements = x + dop_dims_offset(&args->dims, 0, first + done);
    run = args->dims.rank > 1
              ? dop_min(inner->extent - (first + done) % inner->extent, count - done)
              : count;
    if (run == WORD && inner->stride[0] == width) {
      flag_run(flags, elements, width, WORD, args->keep, width);
    } else {
      flag_run(flags + done, elements, inner->stride[0], run, args->keep, width);
    }
  }
  return marks_of(flags);
}

DOP_INLINE uint64_t dense_marks_at(const char *elements, uint64_t keep, int32_t width) {
  uint8_t flags[WORD];
  for (int64_t b = 0; b < WORD * width; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(elements, b + DOP_CPU_AHEAD_STREAM_BYTES);
  }
  flag_run(flags, elements, width, WORD, keep, width);
  return marks_of(flags);
}

/* The whole words, if x is one run. */
static int64_t dense_words(const dop_nonzero_args *args) {
  const bool is_run = args->dims.rank == 1 && args->dims.dim[0].stride[0] == args->width;
  return is_run ? args->dims.count / WORD : 0;
}

DOP_INLINE bool mark_part(const nonzero_tasks *tasks, int64_t part) {
  const dop_nonzero_args *args = tasks->launch->node->state;
  const char *x = tasks->launch->inputs[0];
  const uint64_t keep = args->keep;
  const int64_t begin = dop_part_begin(tasks->words, tasks->parts, part);
  const int64_t end = dop_part_begin(tasks->words, tasks->parts, part + 1);
  const int64_t dense_end = dop_min(dense_words(args), end);
  uint64_t *marks = tasks->launch->workspace;
  DOP_DISPATCH_WIDTH_OR(DOP_NUMERIC_WIDTHS, args->width, W, break, {
    int64_t word = begin;
    for (; word < dense_end; word++) marks[word] = dense_marks_at(x + word * WORD * W, keep, W);
    for (; word < end; word++) marks[word] = marks_at(args, x, word * WORD, W);
  });
  int64_t count = 0;
  for (int64_t word = begin; word < end; word++) count += __builtin_popcountll(marks[word]);
  tasks->before[part] = count;
  return true;
}

DOP_FOR_EACH_TARGET(bool, mark_part, (const void *tasks, int64_t part), (tasks, part))

/* Writes whole fours, so that the branch is seldom guessed wrong. What is spare is overwritten. */
DOP_INLINE int64_t list_word(char *positions, int64_t stride, int64_t first, uint64_t marks) {
  const int64_t count = __builtin_popcountll(marks);
  do {
    for (int i = 0; i < 4; i++, positions += stride, marks &= marks - 1) {
      dop_store_bits(positions, first + __builtin_ctzll(marks | UINT64_C(1) << (WORD - 1)), 8);
    }
  } while (marks);
  return count;
}

/* Lists a part's marks, and writes its share of the -1s. */
DOP_INLINE bool list_part(const nonzero_tasks *tasks, int64_t part) {
  const dop_nonzero_args *args = tasks->launch->node->state;
  const uint64_t *marks = tasks->launch->workspace;
  char *positions = tasks->launch->outputs[0];
  const int64_t stride = args->positions_stride;
  const int64_t end = dop_min(tasks->before[part + 1], args->size);
  int64_t place = tasks->before[part];
  int64_t word = dop_part_begin(tasks->words, tasks->parts, part);
  for (; place + WORD < end; word++) {
    place += list_word(positions + place * stride, stride, word * WORD, marks[word]);
  }
  for (; place < end; word++) {
    for (uint64_t left = marks[word]; left && place < end; left &= left - 1) {
      dop_store_bits(positions + place++ * stride, word * WORD + __builtin_ctzll(left), 8);
    }
  }
  const int64_t listed = dop_min(tasks->before[tasks->parts], args->size);
  const int64_t last = listed + dop_part_begin(args->size - listed, tasks->parts, part + 1);
  for (place = listed + dop_part_begin(args->size - listed, tasks->parts, part); place < last;
       place++) {
    dop_store_bits(positions + place * stride, UINT64_MAX, 8);
  }
  return true;
}

DOP_FOR_EACH_TARGET(bool, list_part, (const void *tasks, int64_t part), (tasks, part))

dop_status dop_cpu_nonzero(const dop_launch *launch, dop_error *error) {
  (void)error;
  const dop_nonzero_args *args = launch->node->state;
  dop_queue *queue = launch->queue;
  const int64_t words = dop_ceil_div(args->dims.count, WORD);
  const int64_t wanted =
      dop_task_count(queue, words + args->size / WORD + 1, dop_grain(WORD * sizeof(int64_t)));
  int64_t before[DOP_CPU_MOST_SHARES + 1];
  const nonzero_tasks tasks = {launch, words, dop_min(wanted, DOP_CPU_MOST_SHARES), before};
  dop_queue_note_route(queue, "marks");
  dop_queue_note_path(queue,
                      dense_words(args) > 0 ? DOP_CPU_PATH_mark_dense : DOP_CPU_PATH_mark_strided);
  dop_run_tasks(queue, tasks.parts, DOP_TARGET_FOR(queue, mark_part), &tasks);
  int64_t count = 0;
  for (int64_t part = 0; part < tasks.parts; part++) {
    const int64_t own = before[part];
    before[part] = count;
    count += own;
  }
  before[tasks.parts] = count;
  dop_store_bits(launch->outputs[1], (uint64_t)count, 8);
  dop_run_tasks(queue, tasks.parts, DOP_TARGET_FOR(queue, list_part), &tasks);
  return DOP_OK;
}
