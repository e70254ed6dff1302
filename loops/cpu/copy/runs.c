#include "loops/cpu/copy/runs.h"

#include "loops/cpu/route.h"

static uint64_t path_bit(dop_cpu_path path) { return (uint64_t)1 << path; }

static dop_status list_runs(dop_copier *copier, dop_node *node, dop_error *error) {
  const dop_copy_layout *layout = copier->copying->pieces[0].layout;
  copier->paths = path_bit(DOP_CPU_PATH_copy_listed);
  copier->listed_bytes = (int32_t)layout->run_bytes;
  copier->listed = dop_node_allocate(node, layout->runs * sizeof *copier->listed, error);
  if (!copier->listed) return DOP_ERROR_MEMORY;
  dop_dims dims;
  dop_dims_init(&dims);
  for (int32_t d = 0; d < layout->rank; d++) dop_dims_add(&dims, layout->dim[d]);
  for (int64_t i = 0; i < layout->runs; i++) {
    copier->listed[i] =
        (dop_listed_run){dop_dims_offset(&dims, DOP_FROM, i), dop_dims_offset(&dims, DOP_TO, i)};
  }
  return DOP_OK;
}

static dop_status prepare_job(dop_copier *copier, dop_copy_job *job, int32_t pieces, dop_node *node,
                              dop_error *error) {
  const dop_copy_layout *layout = job->layout;
  if (layout->runs == 0) return DOP_OK;
  const bool large = copier->copying->bytes >= DOP_CPU_STREAM_BYTES;
  const dop_cpu_copy_route route = dop_choose_cpu_copy_route(copier->copying, layout, pieces);
  if (route.kind == DOP_CPU_LISTED) return list_runs(copier, node, error);
  if (route.kind == DOP_CPU_TRANSPOSE) {
    DOP_TRY(dop_transposition_prepare(&job->transposition, copier->copying, &route.matrix,
                                      route.turning, large, node, error));
    job->items = job->transposition->tiles.count;
    job->stream = job->transposition->stream ? DOP_STREAM_LINES : DOP_STREAM_NOTHING;
    copier->paths |=
        path_bit(job->transposition->weave.ways ? DOP_CPU_PATH_weave : DOP_CPU_PATH_transpose);
  } else if (pieces == 1) {
    job->run_parts = dop_max(layout->run_bytes / DOP_CPU_TASK_BYTES, 1);
    job->items = layout->runs * job->run_parts;
    job->size_class = dop_size_class(layout->run_bytes);
    job->stream = large
                      ? dop_stream_for(layout->run_bytes,
                                       dop_inner_dim(layout->dim, layout->rank, 0)->stride[DOP_TO])
                      : DOP_STREAM_NOTHING;
    copier->paths |= path_bit(job->size_class == DOP_ROW_SIZE ? DOP_CPU_PATH_copy_runs
                                                              : DOP_CPU_PATH_copy_elements);
  }
  if (job->stream) copier->paths |= path_bit(DOP_CPU_PATH_stream);
  return DOP_OK;
}

/* Pieces that alternate in short runs share the whole's cache lines, so they go band by band. */
static int64_t band_count(const dop_copier *copier) {
  const dop_copying *copying = copier->copying;
  int64_t bands = copying->bytes / DOP_CPU_BAND_BYTES;
  bool alternating = false;
  for (int32_t j = 0; j < copier->job_count; j++) {
    const dop_copy_job *job = &copier->jobs[j];
    if (job->items == 0) continue;
    if (job->transposition) return 0;
    alternating |= job->layout->run_bytes < DOP_CPU_BAND_RUN_BYTES;
    bands = dop_min(bands, job->items / DOP_CPU_BAND_RUNS);
  }
  return alternating && copier->job_count > 1 && bands > 1 ? bands : 0;
}

/* A grain takes about the same time, whichever loop is the copy's slowest. */
static int64_t grain_of(const dop_copier *copier) {
  int64_t grain = DOP_CPU_LONG_RUN_TASK_BYTES;
  for (int32_t j = 0; j < copier->job_count; j++) {
    const dop_copy_job *job = &copier->jobs[j];
    if (job->transposition) return DOP_CPU_TRANSPOSE_TASK_BYTES;
    if (job->items > 0 && job->layout->run_bytes < DOP_CPU_BAND_RUN_BYTES)
      grain = DOP_CPU_TASK_BYTES;
  }
  return grain;
}

dop_status dop_copier_prepare(dop_copier *copier, const dop_copying *copying, dop_node *node,
                              dop_error *error) {
  *copier = (dop_copier){.copying = copying, .grain = DOP_CPU_TASK_BYTES};
  if (copying->bytes == 0) return DOP_OK;
  dop_copy_job all = {.layout = copying->pieces[0].layout};
  if (copying->uniform && copying->piece_count > 1) {
    DOP_TRY(prepare_job(copier, &all, copying->piece_count, node, error));
  }
  copier->job_count = all.transposition ? 1 : copying->piece_count;
  copier->jobs = dop_node_allocate(node, copier->job_count * sizeof all, error);
  if (!copier->jobs) return DOP_ERROR_MEMORY;
  copier->jobs[0] = all;
  int64_t bytes = 0;
  for (int32_t j = 0; j < copier->job_count && !all.transposition; j++) {
    dop_copy_job *job = &copier->jobs[j];
    job->layout = copying->pieces[j].layout;
    if (j > 0 && job->layout == job[-1].layout) {
      *job = job[-1];
    } else {
      DOP_TRY(prepare_job(copier, job, 1, node, error));
    }
    job->bytes_before = bytes;
    bytes += job->layout->runs * job->layout->run_bytes;
  }
  copier->grain = grain_of(copier);
  copier->bands = band_count(copier);
  if (copier->bands) copier->paths |= path_bit(DOP_CPU_PATH_copy_bands);
  return DOP_OK;
}

bool dop_copier_transposes(const dop_copier *copier) {
  return copier->paths & (path_bit(DOP_CPU_PATH_transpose) | path_bit(DOP_CPU_PATH_weave));
}

/* Where a part of a long run begins. */
static int64_t part_begin(const dop_copy_job *job, int64_t part) {
  return part == job->run_parts ? job->layout->run_bytes : part * DOP_CPU_TASK_BYTES;
}

DOP_INLINE void copy_items(const dop_copier *copier, const dop_launch *launch, int32_t j,
                           int64_t begin, int64_t end) {
  const dop_copy_job *job = &copier->jobs[j];
  if (begin >= end) return;
  if (job->transposition) {
    dop_transpose_tiles(job->transposition, launch, j, begin, end);
    return;
  }
  const dop_copy_layout *layout = job->layout;
  char *to = dop_piece_to(copier->copying, launch, j);
  const char *from = dop_piece_from(copier->copying, launch, j);
  dop_move move = {to, from, layout->run_bytes, job->stream};
  const dop_visit visit = {layout->dim, layout->rank,
                           dop_loops_for(launch->queue)->copy[job->size_class], &move};
  if (end - begin == job->items) {
    dop_visit_whole(&visit, layout->runs);
  } else if (job->run_parts == 1) {
    dop_visit_range(&visit, begin, end);
  } else {
    for (int64_t run = begin / job->run_parts; run * job->run_parts < end; run++) {
      const int64_t at = part_begin(job, dop_max(begin - run * job->run_parts, 0));
      const int64_t stop = part_begin(job, dop_min(end - run * job->run_parts, job->run_parts));
      move = (dop_move){to + at, from + at, stop - at, job->stream};
      dop_visit_range(&visit, run, run + 1);
    }
  }
}

typedef struct copy_tasks {
  const dop_copier *copier;
  const dop_launch *launch;
  int64_t count;
} copy_tasks;

static bool copy_bands(const void *data, int64_t task) {
  const copy_tasks *tasks = data;
  const dop_copier *copier = tasks->copier;
  const int64_t end = dop_part_begin(copier->bands, tasks->count, task + 1);
  for (int64_t band = dop_part_begin(copier->bands, tasks->count, task); band < end; band++) {
    for (int32_t j = 0; j < copier->job_count; j++) {
      const int64_t items = copier->jobs[j].items;
      copy_items(copier, tasks->launch, j, dop_part_begin(items, copier->bands, band),
                 dop_part_begin(items, copier->bands, band + 1));
    }
  }
  dop_end_streaming();
  return true;
}

/* The item of job j at about this byte of all the jobs. */
static int64_t item_at(const dop_copier *copier, int32_t j, int64_t byte) {
  const dop_copy_job *job = &copier->jobs[j];
  const int64_t end = j + 1 < copier->job_count ? job[1].bytes_before : copier->copying->bytes;
  if (byte >= end) return job->items;
  if (byte <= job->bytes_before) return 0;
  return dop_min((byte - job->bytes_before) / ((end - job->bytes_before) / job->items), job->items);
}

static bool copy_share(const void *data, int64_t task) {
  const copy_tasks *tasks = data;
  const dop_copier *copier = tasks->copier;
  const int64_t begin = dop_part_begin(copier->copying->bytes, tasks->count, task);
  const int64_t end = dop_part_begin(copier->copying->bytes, tasks->count, task + 1);
  int32_t j = 0;
  for (int32_t step = DOP_MAX_OPERANDS / 2 + 1; step > 0; step /= 2) {
    if (j + step < copier->job_count && copier->jobs[j + step].bytes_before <= begin) j += step;
  }
  for (; j < copier->job_count && copier->jobs[j].bytes_before < end; j++) {
    copy_items(copier, tasks->launch, j, item_at(copier, j, begin), item_at(copier, j, end));
  }
  dop_end_streaming();
  return true;
}

static __attribute__((noinline)) void copy_jobs(const dop_copier *copier,
                                                const dop_launch *launch) {
  if (copier->copying->bytes < 2 * copier->grain) {
    for (int32_t j = 0; j < copier->job_count; j++) {
      copy_items(copier, launch, j, 0, copier->jobs[j].items);
    }
    return;
  }
  copy_tasks tasks = {copier, launch,
                      dop_task_count(launch->queue, copier->copying->bytes, copier->grain)};
  if (copier->bands) tasks.count = dop_min(tasks.count, copier->bands);
  dop_run_tasks(launch->queue, tasks.count, copier->bands ? copy_bands : copy_share, &tasks);
}

DOP_INLINE void copy_listed(const dop_copier *copier, const dop_launch *launch, int32_t size) {
  char *to = launch->outputs[0];
  const char *from = launch->inputs[0];
  const dop_listed_run *run = copier->listed;
  for (const dop_listed_run *end = run + copier->copying->bytes / size; run < end; run++) {
    memcpy(to + run->to, from + run->from, size);
  }
}

void dop_copier_run(const dop_copier *copier, const dop_launch *launch) {
  launch->queue->paths_run |= copier->paths;
  DOP_DISPATCH_WIDTH_OR(DOP_ALL_WIDTHS, copier->listed_bytes, W, copy_jobs(copier, launch),
                        copy_listed(copier, launch, W));
}

static void copy_byte_range(void *data, int64_t begin, int64_t end) {
  const dop_move *move = data;
  memcpy(move->to + begin, move->from + begin, end - begin);
}

void dop_copy_bytes(const dop_queue *queue, void *to, const void *from, int64_t bytes) {
  dop_move move = {to, from, bytes, DOP_STREAM_NOTHING};
  dop_parallel_for(queue, bytes, DOP_CPU_LONG_RUN_TASK_BYTES, copy_byte_range, &move);
}
