#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/reduce/fold.cuh"
#include "loops/cuda/reduce/segments.cuh"

namespace dop {
namespace {

struct fold_job {
  fold_operands operands;
  dop_reduction reduction;
  segment_lists lists;
  uint32_t strip_blocks;  // the first blocks, which take the long segments
  uint32_t most_for_blocks;
  bands shorts;
  space<wide, 1> values_of_term;
  space<wide, 1> table_of_key;
  space<wide, 3> row;
};

// How the listed segments are shared out. One thread of each block works it out for the rest.
struct shares {
  uint32_t count[segment_classes];
  int first_for_blocks;  // the shortest class that blocks take
  uint32_t mediums;      // that are left to threads
  uint64_t shorts;
  bool cancelled;

  // A thread would be slow over a medium segment, so blocks take those too while they are few.
  __device__ void work_out(const fold_job &job) {
    const segment_lists &lists = job.lists;
    const control &head = *lists.head;
    int first = long_class;
    uint32_t longer = 0;
    uint32_t left = 0;
#pragma unroll
    for (int kind = hot_class; kind >= short_class; kind--) {
      const uint32_t found = min(head.segment_count[kind], lists.capacity[kind]);
      count[kind] = found;
      longer += found;
      if (kind >= long_class || kind == short_class) continue;
      if (longer <= job.most_for_blocks) {
        first = kind;
      } else {
        left += found;
      }
    }
    first_for_blocks = first;
    mediums = left;
    shorts = job.operands.bag_offsets.first ? job.operands.bag_count : count[short_class];
    cancelled = head.guard;
  }

  // The longest come first.
  __device__ segment medium(const segment_lists &lists, uint32_t number) const {
    int kind = first_for_blocks - 1;
    for (; number >= count[kind]; kind--) number -= count[kind];
    return lists.list[kind][number];
  }
};

__shared__ shares listed;

// Where a thread's columns lie in the first rows.
struct column_starts {
  const char *values;
  const char *weights;
  char *table;

  __device__ column_starts(const fold_job &job, uint64_t unit) {
    const offsets<3> at = job.row.locate(unit);
    values = job.operands.values + at.of[fold_values];
    weights = job.operands.weights + at.of[fold_weights];
    table = job.operands.table + at.of[fold_table];
  }
};

// `Length` neighbouring columns of one segment. Weight is a number<>, or void.
template <class Fold, int Length, class Weight>
struct columns {
  using stored = typename Fold::stored;
  using total = typename Fold::total;
  using vector = pack<stored, Length>;
  using term_vector = pack<typename Fold::stored_term, Length>;
  static constexpr bool weighted = !std::is_void_v<Weight>;
  using weight = std::conditional_t<weighted, Weight, Fold>;

  // Rows on their way from memory. Places past the segment's end repeat its last.
  template <int Batch>
  struct rows {
    int64_t number[Batch];
    term_vector value[Batch];
    typename weight::stored factor[Batch];
    unsigned present;

    __device__ void request_numbers(const fold_job &job, uint32_t first, uint32_t step,
                                    uint32_t end) {
      uint32_t place[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) place[i] = min(first + i * step, end - 1);
      job.operands.request_rows(place, number);
    }

    __device__ void request_values(const fold_job &job, const column_starts &column, uint32_t first,
                                   uint32_t step, uint32_t end) {
      job.operands.resolve_rows(number);
      present = 0;
#pragma unroll
      for (int i = 0; i < Batch; i++) present |= (first + i * step < end && number[i] >= 0) << i;
      job.values_of_term.offset_each(number, number);
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        value[i] = {};
        factor[i] = {};
        if (!(present >> i & 1)) continue;
        value[i] = term_vector::load(column.values + number[i]);
        if constexpr (weighted) {
          factor[i] = __ldg(reinterpret_cast<const typename weight::stored *>(
              column.weights + (first + i * step) * job.operands.weight_stride));
        }
      }
    }

    __device__ total term(const fold_job &job, int i, int c) const {
      if constexpr (weighted) {
        return Fold::widen(value[i].get(c)) * weight::widen(factor[i]);
      } else {
        return Fold::term(job.reduction, value[i].get(c));
      }
    }
  };

  // A thread takes the columns through a whole segment.
  static __device__ void fold_alone(const fold_job &job, const segment &taken,
                                    const column_starts &column) {
    constexpr int batch = Length > 1 || weighted || sizeof(total) > 4 ? 4 : 8;
    const dop_reduction &reduction = job.reduction;
    char *target = column.table + job.table_of_key.offset(taken.key);
    const uint32_t end = taken.begin + taken.length;
    rows<batch> next{};
    if (taken.length > 0) next.request_numbers(job, taken.begin, 1, end);
    vector own{};
    if (reduction.include_self) own = vector::load(target);
    if (taken.length > 0) next.request_values(job, column, taken.begin, 1, end);
    total sum[Length];
#pragma unroll
    for (int c = 0; c < Length; c++) {
      sum[c] =
          reduction.include_self ? Fold::self(reduction, own.get(c)) : Fold::identity(reduction);
    }
    uint32_t terms = 0;
    for (uint32_t first = taken.begin; first < end;) {
      first += batch;
      if (first < end) next.request_numbers(job, first, 1, end);
      terms += __popc(next.present);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (!(next.present >> i & 1)) continue;
#pragma unroll
        for (int c = 0; c < Length; c++) sum[c] = Fold::apply(sum[c], next.term(job, i, c));
      }
      if (first < end) next.request_values(job, column, first, 1, end);
    }
    vector result{};
    if (terms > 0) {
#pragma unroll
      for (int c = 0; c < Length; c++) result.put(c, Fold::finish(reduction, sum[c], terms));
    }
    result.store(target);
  }

  // A block takes a strip of up to 32 columns through a long segment. Its first warp only folds,
  // a thread a column, while the others stage the next tile of rows in shared memory.
  static constexpr int loaders = block_threads - 32;
  static constexpr int staged_batch =
      Length * sizeof(total) <= 8 ? 8 : 64 / (Length * sizeof(total));
  static constexpr int chunk = per_vector<total>;
  static constexpr int tile_size = loaders * staged_batch * Length + 32 * chunk;

  struct strip {
    segment own;
    uint64_t first_unit;
    uint32_t units;  // a power of two
    uint32_t tile_rows;
    uint32_t tiles;

    // Padded, so that the columns begin in different banks.
    __device__ uint32_t pitch() const { return tile_rows + chunk; }
  };

  static __device__ void stage_tiles(const fold_job &job, const strip &s, total *tiles,
                                     uint32_t *term_count) {
    const uint32_t unit = (threadIdx.x - 32) & (s.units - 1);
    const uint32_t row = (threadIdx.x - 32) / s.units;
    const uint32_t step = loaders / s.units;
    const uint32_t end = s.own.begin + s.own.length;
    const column_starts column(job, min(s.first_unit + unit, job.row.total - 1));
    uint32_t first = s.own.begin + row;
    uint32_t terms = 0;
    rows<staged_batch> next;
    next.request_numbers(job, first, step, end);
    next.request_values(job, column, first, step, end);
    next.request_numbers(job, first + s.tile_rows, step, end);
    for (uint32_t t = 0; t < s.tiles; t++) {
      total *place = tiles + t % 2 * tile_size + unit * Length * s.pitch() + row;
      terms += __popc(next.present);
#pragma unroll
      for (int i = 0; i < staged_batch; i++) {
#pragma unroll
        for (int c = 0; c < Length; c++) {
          place[c * s.pitch() + i * step] =
              next.present >> i & 1 ? next.term(job, i, c) : Fold::identity(job.reduction);
        }
      }
      first += s.tile_rows;
      if (t + 1 < s.tiles) {
        next.request_values(job, column, first, step, end);
        next.request_numbers(job, first + s.tile_rows, step, end);
      } else if (unit == 0) {
        atomicAdd(term_count, terms);
      }
      meet();
    }
  }

  static __device__ void fold_tiles(const fold_job &job, const strip &s, const total *tiles,
                                    const uint32_t *term_count) {
    const dop_reduction &reduction = job.reduction;
    const uint64_t unit = s.first_unit + threadIdx.x / Length;
    const bool active = threadIdx.x < s.units * Length && unit < job.row.total;
    stored *target = nullptr;
    total sum = Fold::identity(reduction);
    if (active) {
      target = reinterpret_cast<stored *>(job.operands.table + job.table_of_key.offset(s.own.key) +
                                          job.row.locate(unit).of[fold_table]) +
               threadIdx.x % Length;
      if (reduction.include_self) sum = Fold::self(reduction, *target);
    }
    for (uint32_t t = 0; t < s.tiles; t++) {
      meet();
      if (!active) continue;
      const total *terms = tiles + t % 2 * tile_size + threadIdx.x * s.pitch();
      const uint32_t count = min(s.tile_rows, s.own.length - t * s.tile_rows);
      sum = fold_column<Fold>(sum, terms, (count + chunk - 1) / chunk);
    }
    if (active) *target = *term_count > 0 ? Fold::finish(reduction, sum, *term_count) : 0;
  }

  // The two roles reach the barrier at different instructions, which __syncthreads does not allow.
  static __device__ void meet() { __barrier_sync(1); }

  static __device__ uint32_t strip_units(const fold_job &job, int most_columns) {
    const uint64_t units = min(static_cast<uint64_t>(max(most_columns / Length, 1)), job.row.total);
    return 1U << dop_bits_for(units);
  }

  // The hottest come first, and in narrower strips, whose tiles hold more rows.
  static __device__ bool find_strip(const fold_job &job, uint64_t item, strip &s) {
    for (int kind = hot_class; kind >= listed.first_for_blocks; kind--) {
      s.units = strip_units(job, kind == hot_class ? 8 : 32);
      const uint64_t strips = (job.row.total + s.units - 1) >> dop_bits_for(s.units);
      const uint64_t items = strips * listed.count[kind];
      if (item < items) {
        s.own = job.lists.list[kind][item / strips];
        s.first_unit = item % strips * s.units;
        s.tile_rows = loaders * staged_batch / s.units;
        s.tiles = (s.own.length + s.tile_rows - 1) / s.tile_rows;
        return true;
      }
      item -= items;
    }
    return false;
  }

  static __device__ void fold_strips(const fold_job &job) {
    __shared__ alignas(16) total tiles[2 * tile_size];
    __shared__ unsigned long long next_item;
    __shared__ uint32_t term_count;
    strip s;
    for (uint64_t item = blockIdx.x; find_strip(job, item, s); item = next_item) {
      if (threadIdx.x == 0) term_count = 0;
      __syncthreads();
      if (threadIdx.x < 32) {
        fold_tiles(job, s, tiles, &term_count);
        if (threadIdx.x == 0)
          next_item = job.strip_blocks + atomicAdd(&job.lists.head->next_strip, 1);
      } else {
        stage_tiles(job, s, tiles, &term_count);
      }
      __syncthreads();
    }
  }

  static __device__ void fold_short(const fold_job &job) {
    const fold_operands &in = job.operands;
    const bands::seat own = job.shorts.seat_in(blockIdx.x - job.strip_blocks);
    const column_starts column(job, own.unit);
    for (uint64_t number = own.first;; number += job.shorts.step) {
      const uint64_t of_short = number - listed.mediums;
      segment taken;
      if (number < listed.mediums) {
        taken = listed.medium(job.lists, static_cast<uint32_t>(number));
      } else if (of_short >= listed.shorts) {
        break;
      } else if (!in.bag_offsets.first) {
        taken = job.lists.list[short_class][of_short];
      } else {
        taken = bag_between(in.bag_offsets, of_short, of_short + 1, in.term_count);
        if (taken.length > DOP_CUDA_SHORT_SEGMENT) continue;
      }
      fold_alone(job, taken, column);
    }
  }

  static __device__ void spoil_bags(const fold_job &job) {
    const bands::seat own = job.shorts.seat_in(blockIdx.x - job.strip_blocks);
    const column_starts column(job, own.unit);
    const vector spoiled = spoiled_unit<vector>(job.reduction.to_bool);
    for (uint64_t bag = own.first; bag < job.operands.bag_count; bag += job.shorts.step) {
      spoiled.store(column.table + job.table_of_key.offset(bag));
    }
  }
};

constexpr int blocks_per_multiprocessor = 4;

template <class Fold, int Length, class Weight>
__global__ void __launch_bounds__(block_threads, blocks_per_multiprocessor)
    fold_segments(const __grid_constant__ fold_job job) {
  await_previous_kernel();
  if (threadIdx.x == 0) listed.work_out(job);
  __syncthreads();
  if (blockIdx.x < job.strip_blocks) {
    if (!listed.cancelled) columns<Fold, Length, Weight>::fold_strips(job);
  } else if (listed.cancelled) {
    columns<Fold, Length, Weight>::spoil_bags(job);
  } else {
    columns<Fold, Length, Weight>::fold_short(job);
  }
}

template <class Fold, class Weight>
auto kernel_for(bool vectors) {
  return vectors ? fold_segments<Fold, per_vector<typename Fold::stored>, Weight>
                 : fold_segments<Fold, 1, Weight>;
}

auto kernel_for(const dop_reduction &reduction, dop_dtype weights, bool vectors) {
  switch (reduction.term_type) {
    case DOP_F16: return kernel_for<widening_sum<DOP_F32, DOP_F16>, void>(vectors);
    case DOP_BF16: return kernel_for<widening_sum<DOP_F32, DOP_BF16>, void>(vectors);
    case DOP_F32: return kernel_for<widening_sum<DOP_F64, DOP_F32>, void>(vectors);
    default: break;
  }
  return with_fold(reduction, [&](auto chosen) {
    using Fold = decltype(chosen);
    if constexpr (Fold::takes_weights) {
      if constexpr (sizeof(typename Fold::stored) == 2) {
        if (weights == DOP_F32) return kernel_for<Fold, number<DOP_F32>>(vectors);
      }
      if (weights) return kernel_for<Fold, typename Fold::base>(vectors);
    }
    return kernel_for<Fold, void>(vectors);
  });
}

}  // namespace

dop_status segment_fold::run(const dop_launch *launch, control *head, const fold_operands &operands,
                             const space<wide, 1> &values_of_term,
                             const space<wide, 1> &table_of_key, dop_error *error) const {
  const bool vectors = strides.with(operands.values).with(operands.table).widest() == 16;
  const space<wide, 3> &row = vectors ? row_by_vectors : row_by_scalars;
  const int64_t units = static_cast<int64_t>(row.total);
  if (units == 0 || segment_bound == 0) return DOP_OK;
  note(launch, vectors ? DOP_CUDA_fold_vectors : DOP_CUDA_fold_scalars);
  if (weight_dtype) note(launch, DOP_CUDA_fold_weighted);
  const auto pass = [&](const fold_operands &given, const bands &shorts, bool takes_longer) {
    const int64_t strip_blocks =
        dop_min(capacity[short_class + 1] * units, blocks_per_multiprocessor * multiprocessors);
    const fold_job job{given,
                       reduction,
                       lists_in(launch, head),
                       takes_longer ? static_cast<uint32_t>(strip_blocks) : 0,
                       takes_longer ? most_for_blocks : UINT32_MAX,
                       shorts,
                       values_of_term,
                       table_of_key,
                       row};
    return start(launch, error, kernel_for(reduction, weight_dtype, vectors),
                 {job.strip_blocks + shorts.all_blocks()}, job);
  };
  const int64_t cached = bands::cached_units(vectors ? 16 : dop_width(reduction.type),
                                             operands.term_extent, operands.term_count);
  return in_passes(launch, operands, units, cached, true, pass);
}

}  // namespace dop
