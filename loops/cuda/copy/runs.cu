#include "loops/cuda/copy/runs.cuh"

namespace dop {
namespace {

// In place of a unit's size: see copy_shifted.
constexpr int shifted = 17;

struct addresses {
  const char *from;
  char *to;
};

__host__ __device__ constexpr int batch_of(int unit_bytes) { return unit_bytes >= 8 ? 4 : 8; }

struct piece {
  const char *from;
  char *to;
  uint32_t first_block;
  uint16_t first_dim;
  uint8_t inner_rank;
  uint8_t unit_bytes;
};

// A piece's dimensions, innermost first, in units. The outermost has the total as its extent.
struct copy_dim {
  uint64_t extent;
  uint64_t multiplier;  // a 32-bit divisor's, if the total allows
  int64_t from;
  int64_t to;
};

template <int Pieces, int Dims>
struct piece_batch {
  uint32_t piece_count;
  // Pieces of like size take blocks in turn, so that parts which share cache lines move together.
  bool in_turns;
  piece pieces[Pieces];
  copy_dim dims[Dims];
};

using few_pieces = piece_batch<16, DOP_MAX_RANK + 2>;
using many_pieces = piece_batch<512, 128>;

template <class Count>
struct placer {
  const piece &own;
  const copy_dim *dims;

  __device__ Count split(int d, Count &item) const {
    return divisor<Count>{static_cast<Count>(dims[d].extent),
                          static_cast<Count>(dims[d].multiplier)}
        .split(item);
  }

  // Walks the dimensions from `first` outwards.
  __device__ addresses place(int first, Count item) const {
    addresses at{own.from, own.to};
#pragma unroll 1
    for (int d = first; d < own.inner_rank; d++) {
      const Count steps = split(d, item);
      at.from += steps * dims[d].from;
      at.to += steps * dims[d].to;
    }
    return {at.from + item * dims[own.inner_rank].from, at.to + item * dims[own.inner_rank].to};
  }
};

// For long runs whose two sides are aligned differently. The innermost dimension counts the
// target's vectors, and has the run's length as its FROM stride. Each is put together from aligned
// words.
template <class Count>
__device__ __forceinline__ void copy_shifted(const piece &own, const copy_dim *dims,
                                             uint32_t block) {
  constexpr int batch = batch_of(shifted);
  const placer<Count> runs{own, dims};
  const Count total = static_cast<Count>(dims[own.inner_rank].extent);
  if (uint64_t{block} * (block_threads * batch) >= total) return;
  Count item[batch];
  const int real = take_items(Count{block} * (block_threads * batch), total, item);
#pragma unroll 1
  for (int pair = 0; pair < batch; pair += 2) {
    addresses at[2];
    int begin[2];
    int end[2];
    uint32_t word[2][5];
#pragma unroll
    for (int i = 0; i < 2; i++) {
      Count run = pair ? item[2 + i] : item[i];
      const int64_t vector = runs.split(0, run);
      at[i] = runs.place(1, run);
      const int64_t first =
          vector * 16 - static_cast<int64_t>(reinterpret_cast<uintptr_t>(at[i].to) % 16);
      at[i] = {at[i].from + first, at[i].to + first};
      const uintptr_t skew = reinterpret_cast<uintptr_t>(at[i].from) % 4;
      begin[i] = static_cast<int>(dop_max(-first, 0));
      end[i] = pair + i < real ? static_cast<int>(dop_min(dims[0].from - first, 16)) : 0;
      // Only words that lie wholly in the run may be read.
      if (first < 4 || first + 20 > dims[0].from || end[i] == 0) continue;
      begin[i] = -1;
#pragma unroll
      for (int w = 0; w < 5; w++)
        word[i][w] = __ldg(reinterpret_cast<const uint32_t *>(at[i].from - skew) + w);
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (begin[i] < 0) {
        const uint32_t shift = reinterpret_cast<uintptr_t>(at[i].from) % 4 * 8;
        const auto joined = [&](int w) {
          return __funnelshift_r(word[i][w], word[i][w + 1], shift);
        };
        *reinterpret_cast<uint4 *>(at[i].to) = {joined(0), joined(1), joined(2), joined(3)};
      } else if (begin[i] < end[i]) {
        char bytes[16];
#pragma unroll
        for (int b = 0; b < 16; b++) {
          if (b >= begin[i] && b < end[i]) bytes[b] = __ldg(at[i].from + b);
        }
#pragma unroll
        for (int b = 0; b < 16; b++) {
          if (b >= begin[i] && b < end[i]) at[i].to[b] = bytes[b];
        }
      }
    }
  }
}

template <class Unit, class Count>
__device__ __forceinline__ void copy_units(const piece &own, const copy_dim *dims, uint32_t block) {
  constexpr int batch = batch_of(sizeof(Unit));
  const Count total = static_cast<Count>(dims[own.inner_rank].extent);
  if (uint64_t{block} * (block_threads * batch) >= total) return;
  Count item[batch];
  char *to[batch];
  Unit value[batch];
  const int real = take_items(Count{block} * (block_threads * batch), total, item);
#pragma unroll
  for (int i = 0; i < batch; i++) {
    const addresses at = placer<Count>{own, dims}.place(0, item[i]);
    to[i] = at.to;
    value[i] = __ldg(reinterpret_cast<const Unit *>(at.from));
  }
#pragma unroll
  for (int i = 0; i < batch; i++) {
    if (i < real) *reinterpret_cast<Unit *>(to[i]) = value[i];
  }
}

template <class Count>
__device__ __forceinline__ void copy_block(const piece &own, const copy_dim *dims, uint32_t block) {
  if (own.unit_bytes == shifted) return copy_shifted<Count>(own, dims, block);
  with_unit(own.unit_bytes,
            [&](auto unit) { copy_units<typename decltype(unit)::type, Count>(own, dims, block); });
}

template <class Batch>
__global__ void __launch_bounds__(block_threads, 4)
    copy_pieces(const __grid_constant__ Batch batch) {
  await_previous_kernel();
  uint32_t number = 0;
  uint32_t block = 0;
  if (batch.in_turns) {
    number = blockIdx.x % batch.piece_count;
    block = blockIdx.x / batch.piece_count;
  } else {
    for (uint32_t high = batch.piece_count; high - number > 1;) {
      const uint32_t middle = (number + high) / 2;
      (batch.pieces[middle].first_block <= blockIdx.x ? number : high) = middle;
    }
    block = blockIdx.x - batch.pieces[number].first_block;
  }
  const piece &own = batch.pieces[number];
  const copy_dim *dims = batch.dims + own.first_dim;
  if (dims[own.inner_rank].extent <= INT32_MAX) {
    copy_block<uint32_t>(own, dims, block);
  } else {
    copy_block<uint64_t>(own, dims, block);
  }
}

int64_t units_of(const dop_copy_layout &layout, int unit_bytes) {
  return unit_bytes == shifted ? dop_ceil_div(layout.run_bytes + 15, 16)
                               : layout.run_bytes / unit_bytes;
}

template <class Batch>
class batcher {
 public:
  batcher(const dop_launch *launch, dop_error *error) : launch_(launch), error_(error) {
    restart();
  }

  dop_status add(const dop_copy_layout &layout, const char *from, char *to) {
    alignment strides = alignment{}.with(layout.run_bytes).with(from).with(to);
    for (int d = 0; d < layout.rank; d++) {
      strides = strides.with(layout.dim[d].stride[DOP_FROM]).with(layout.dim[d].stride[DOP_TO]);
    }
    int unit_bytes = strides.widest();

    if (unit_bytes <= 4 && layout.run_bytes / unit_bytes >= DOP_CUDA_SHIFTED_RUN_UNITS)
      unit_bytes = shifted;
    if (unit_bytes == shifted) note(launch_, DOP_CUDA_copy_shifted);
    const int64_t blocks = dop_ceil_div(layout.runs * units_of(layout, unit_bytes),
                                        block_threads * batch_of(unit_bytes));
    const piece *like = find_like(layout, unit_bytes);
    if (batch_.piece_count == DOP_COUNT_OF(batch_.pieces) || blocks_ + blocks > INT32_MAX ||
        (!like && dim_count_ + layout.rank + 2 > DOP_COUNT_OF(batch_.dims))) {
      DOP_TRY(flush());
      like = nullptr;
    }
    layouts_[batch_.piece_count] = &layout;
    piece &added = batch_.pieces[batch_.piece_count++];
    added = like ? *like : describe(layout, unit_bytes);
    added.from = from;
    added.to = to;
    added.first_block = static_cast<uint32_t>(blocks_);
    blocks_ += blocks;
    most_blocks_ = dop_max(most_blocks_, blocks);
    return DOP_OK;
  }

  dop_status flush() {
    if (batch_.piece_count == 0) return DOP_OK;
    const int64_t padded = most_blocks_ * batch_.piece_count;
    batch_.in_turns = layouts_[0]->rank > 0 && padded <= dop_min(2 * blocks_, INT32_MAX);
    note(launch_,
         std::is_same_v<Batch, few_pieces> ? DOP_CUDA_copy_few_pieces : DOP_CUDA_copy_many_pieces);
    const dop_status status =
        start(launch_, error_, copy_pieces<Batch>, {batch_.in_turns ? padded : blocks_}, batch_);
    restart();
    return status;
  }

 private:
  void restart() {
    batch_.piece_count = 0;
    dim_count_ = 0;
    blocks_ = most_blocks_ = 0;
  }

  const piece *find_like(const dop_copy_layout &layout, int unit_bytes) const {
    constexpr int looked_back = 8;
    const int count = static_cast<int>(batch_.piece_count);
    for (int i = count - 1; i >= 0 && i >= count - looked_back; i--) {
      if (layouts_[i] == &layout && batch_.pieces[i].unit_bytes == unit_bytes)
        return &batch_.pieces[i];
    }
    return nullptr;
  }

  piece describe(const dop_copy_layout &layout, int unit_bytes) {
    const int64_t run_units = units_of(layout, unit_bytes);
    const int64_t total = layout.runs * run_units;
    const int first = dim_count_;
    const auto append = [&](int64_t extent, int64_t from, int64_t to) {
      const uint64_t multiplier = total <= INT32_MAX ? divisor<uint32_t>::of(extent).multiplier
                                                     : divisor<uint64_t>::of(extent).multiplier;
      batch_.dims[dim_count_++] = {static_cast<uint64_t>(extent), multiplier, from, to};
    };
    if (unit_bytes == shifted) {
      append(run_units, layout.run_bytes, 0);
      if (layout.rank == 0) append(1, 0, 0);
    } else if (run_units > 1 || layout.rank == 0) {
      append(run_units, unit_bytes, unit_bytes);
    }
    for (int d = layout.rank - 1; d >= 0; d--) {
      append(layout.dim[d].extent, layout.dim[d].stride[DOP_FROM], layout.dim[d].stride[DOP_TO]);
    }
    batch_.dims[dim_count_ - 1].extent = total;
    return {nullptr,
            nullptr,
            0,
            static_cast<uint16_t>(first),
            static_cast<uint8_t>(dim_count_ - 1 - first),
            static_cast<uint8_t>(unit_bytes)};
  }

  const dop_launch *launch_;
  dop_error *error_;
  Batch batch_;
  const dop_copy_layout *layouts_[sizeof batch_.pieces / sizeof(piece)];
  int dim_count_;
  int64_t blocks_;
  int64_t most_blocks_;
};

template <class Batch, class IsDone>
dop_status copy_the_rest(const dop_launch *launch, const dop_copying &copying, IsDone is_done,
                         dop_error *error) {
  batcher<Batch> batches(launch, error);
  for (int32_t i = 0; i < copying.piece_count; i++) {
    const dop_copy_layout *layout = copying.pieces[i].layout;
    if (layout->runs == 0 || is_done(layout)) continue;
    DOP_TRY(batches.add(*layout, dop_piece_from(&copying, launch, i),
                        dop_piece_to(&copying, launch, i)));
  }
  return batches.flush();
}

}  // namespace

void copier::plan(const dop_copying &given) {
  copying = given;
  if (copying.bytes == 0) return;
  if (transpositions[0].plan_across_pieces(copying)) {
    transposition_count = 1;
    return;
  }
  by_columns = columns_suit(copying);
  if (by_columns) return;
  for (int32_t i = 0; i < copying.piece_count && transposition_count < most_transpositions; i++) {
    const dop_copy_layout *layout = copying.pieces[i].layout;
    bool known = i > 0 && layout == copying.pieces[i - 1].layout;
    for (int t = 0; t < transposition_count; t++) known |= transpositions[t].layout == layout;
    if (!known && transpositions[transposition_count].plan_within_pieces(layout))
      transposition_count++;
  }
}

dop_status copier::run(const dop_launch *launch, dop_error *error) const {
  dop_queue_note_route(launch->queue, by_columns                ? "columns"
                                      : transposition_count > 0 ? "transpose"
                                                                : "runs");
  if (by_columns) return copy_by_columns(launch, copying, error);
  const dop_copy_layout *done[most_transpositions] = {};
  for (int t = 0; t < transposition_count; t++) {
    if (!transpositions[t].suits(launch, copying)) continue;
    DOP_TRY(transpositions[t].run(launch, copying, error));
    done[t] = transpositions[t].layout;
  }
  const auto is_done = [&](const dop_copy_layout *layout) {
    bool found = false;
    for (const dop_copy_layout *each : done) found |= each == layout;
    return found;
  };
  // A launch costs more the larger its parameters are.
  constexpr int few = sizeof few_pieces::pieces / sizeof(piece);
  return copying.piece_count <= few ? copy_the_rest<few_pieces>(launch, copying, is_done, error)
                                    : copy_the_rest<many_pieces>(launch, copying, is_done, error);
}

}  // namespace dop
