// A tile goes through shared memory, in the packed side's order. Positions come in groups of one
// vector, and a word of padding after each group spreads the planar side over the banks.
#include "loops/cuda/common/pack.cuh"
#include "loops/cuda/copy/runs.cuh"

namespace dop {
namespace {

constexpr int batch = 4;
constexpr int tile_vectors = block_threads * batch;
constexpr int most_pieces = 128;

struct tiling {
  bool pieces_are_planes;
  bool planar_vectors;
  bool packed_vectors;
  bool packed_is_dense;  // a tile's lines follow each other, so a vector may span several
  divisor<uint32_t> tile_planes;
  divisor<uint32_t> tile_groups;
  divisor<uint32_t> tile_positions;
  divisor<uint32_t> plane_tiles;
  divisor<uint32_t> position_tiles;
  divisor<uint32_t> rest_count;
  int64_t positions;
  int64_t planes;
  int64_t plane_stride;
  int64_t position_stride;
  space<narrow, 2> rest;
  char *planar[most_pieces];
  char *packed[most_pieces];
};

template <class Element>
struct tile {
  static constexpr uint32_t width = sizeof(Element);
  static constexpr uint32_t length = per_vector<Element>;
  static constexpr uint32_t padding = width > 4 ? width : 4;
  using word = unit<padding>;

  const tiling &all;
  char *shared;
  uint32_t planes;  // those that exist, in a tile at the edge
  uint32_t positions;
  uint32_t first_plane;
  int64_t planar_offset;
  char *planar;
  char *packed;

  __device__ tile(const tiling &given, void *memory)
      : all(given), shared(static_cast<char *>(memory)) {
    uint32_t number = blockIdx.x;
    const int64_t plane = int64_t{all.plane_tiles.split(number)} * all.tile_planes.value;
    const int64_t position = int64_t{all.position_tiles.split(number)} * all.tile_positions.value;
    const offsets<2> at = all.rest.locate(all.rest_count.split(number));
    planes = static_cast<uint32_t>(dop_min(all.tile_planes.value, all.planes - plane));
    positions = static_cast<uint32_t>(dop_min(all.tile_positions.value, all.positions - position));
    first_plane = static_cast<uint32_t>(plane);
    planar_offset = at.of[0] + position * width;
    planar = all.planar[number] + planar_offset + plane * all.plane_stride;
    packed = all.packed[number] + at.of[1] + position * all.position_stride + plane * width;
  }

  __device__ char *in_shared(uint32_t position, uint32_t plane) const {
    return shared + (position * all.tile_planes.value + plane) * width +
           position / length * padding;
  }

  struct place {
    char *global;  // null if it is past the edge
    char *shared;
  };

  // Where item `item` is, when a side is cut into items of Length elements in its own order.
  template <bool Planar, int Length>
  __device__ place locate(uint32_t item) const {
    if constexpr (Planar) {
      const uint32_t position =
          Length == 1 ? all.tile_positions.split(item) : all.tile_groups.split(item) * Length;
      if (item >= planes || position >= positions) return {};
      char *line = all.pieces_are_planes ? all.planar[first_plane + item] + planar_offset
                                         : planar + item * all.plane_stride;
      return {line + position * width, in_shared(position, item)};
    } else {
      item *= Length;
      const uint32_t plane = all.tile_planes.split(item);
      if (plane >= planes || item >= positions) return {};
      return {packed + item * all.position_stride + plane * width, in_shared(item, plane)};
    }
  }

  // In shared memory a planar vector is spread out, and a packed one is whole words.
  template <bool Planar, int Length>
  using part = std::conditional_t<Planar || Length == 1, Element, word>;
  template <bool Planar, int Length>
  using parts = pack<part<Planar, Length>, Length * width / sizeof(part<Planar, Length>)>;

  template <bool Planar, int Length>
  __device__ part<Planar, Length> &part_at(char *first, int i) const {
    const uint32_t step = Planar ? all.tile_planes.value * width : sizeof(part<Planar, Length>);
    return *reinterpret_cast<part<Planar, Length> *>(first + i * step);
  }

  template <bool Planar, int Length, bool Loading>
  __device__ void move() const {
    using vector = parts<Planar, Length>;
    constexpr int part_count = vector::bytes / sizeof(part<Planar, Length>);
    constexpr int at_once = Length == 1 ? 2 * batch : batch;
    const uint32_t items = all.tile_planes.value * all.tile_positions.value / Length;
    for (uint32_t first = threadIdx.x; first < items; first += block_threads * at_once) {
      if constexpr (Loading) {
        char *target[at_once];
        vector value[at_once];
#pragma unroll
        for (int i = 0; i < at_once; i++) {
          const place at = locate<Planar, Length>(first + i * block_threads);
          target[i] = at.shared;
          if (at.global) value[i] = vector::load(at.global);
        }
#pragma unroll
        for (int i = 0; i < at_once; i++) {
          if (!target[i]) continue;
#pragma unroll
          for (int p = 0; p < part_count; p++)
            part_at<Planar, Length>(target[i], p) = value[i].get(p);
        }
      } else {
#pragma unroll
        for (int i = 0; i < at_once; i++) {
          const place at = locate<Planar, Length>(first + i * block_threads);
          if (!at.global) continue;
          vector value{};
#pragma unroll
          for (int p = 0; p < part_count; p++) value.put(p, part_at<Planar, Length>(at.shared, p));
          value.store(at.global);
        }
      }
    }
  }

  // Element by element, for lines that a block spans: each thread then only steps from line to
  // line.
  template <bool Planar, bool Loading>
  __device__ void move_across_lines(const divisor<uint32_t> &line_length) const {
    constexpr int at_once = 4 * batch / (width == 8 ? 2 : 1);
    const uint32_t step = block_threads / line_length.value;
    const uint32_t lines = Planar ? planes : positions;
    const int64_t stride = Planar ? all.plane_stride : all.position_stride;
    uint32_t line = threadIdx.x;
    const uint32_t place = line_length.split(line);
    if (line >= step || place >= (Planar ? positions : planes)) return;
    char *global = (Planar ? planar : packed) + line * stride + place * width;
    for (; line < lines; line += step * at_once) {
      const auto staged = [&](int i) {
        return reinterpret_cast<Element *>(Planar ? in_shared(place, line + i * step)
                                                  : in_shared(line + i * step, place));
      };
      Element value[at_once];
#pragma unroll
      for (int i = 0; i < at_once; i++, global += step * stride) {
        if (line + i * step >= lines) continue;
        if constexpr (Loading) {
          value[i] = __ldg(reinterpret_cast<const Element *>(global));
        } else {
          *reinterpret_cast<Element *>(global) = *staged(i);
        }
      }
#pragma unroll
      for (int i = 0; i < at_once && Loading; i++) {
        if (line + i * step < lines) *staged(i) = value[i];
      }
    }
  }

  template <bool Planar, bool Loading>
  __device__ void move_side() const {
    const bool aligned = Planar ? all.planar_vectors : all.packed_vectors;
    if (aligned && (Planar || all.packed_is_dense ? positions : planes) % length == 0) {
      move<Planar, length, Loading>();
    } else if constexpr (!Planar) {
      move_across_lines<false, Loading>(all.tile_planes);
    } else if (!all.pieces_are_planes && all.tile_positions.value <= block_threads) {
      move_across_lines<true, Loading>(all.tile_positions);
    } else {
      move<true, 1, Loading>();
    }
  }
};

template <class Element, bool ToPacked>
__global__ void __launch_bounds__(block_threads, resident_blocks(5))
    transpose_tiles(const __grid_constant__ tiling all) {
  __shared__ uint4 shared[tile_vectors + tile_vectors / 4];
  await_previous_kernel();
  const tile<Element> own(all, shared);
  own.template move_side<ToPacked, true>();
  __syncthreads();
  own.template move_side<!ToPacked, false>();
}

// `all` has the addresses of `pieces` pieces.
dop_status start_tiles(const dop_launch *launch, const transposition &plan, tiling &all, int pieces,
                       alignment planar, alignment packed, dop_error *error) {
  const int length = 16 / plan.width;
  const int64_t most_planes = plan.width == 1 ? 128 : plan.width == 8 ? 32 : 64;
  all.planes = plan.pieces_are_planes ? pieces : plan.planes;
  const int64_t planes = dop_min(all.planes, most_planes);
  int64_t groups = tile_vectors / dop_max(planes, 2);
  groups = dop_min(groups / 8 * 8, dop_ceil_div(plan.positions, length));
  const int64_t plane_tiles = dop_ceil_div(all.planes, planes);
  const int64_t position_tiles = dop_ceil_div(plan.positions, groups * length);
  all.packed_is_dense = plane_tiles == 1 && plan.position_stride == planes * plan.width;
  all.planar_vectors = planar.widest() == 16;
  all.packed_vectors = packed.with(all.packed_is_dense ? 0 : plan.position_stride).widest() == 16;
  all.tile_planes = divisor<uint32_t>::of(planes);
  all.tile_groups = divisor<uint32_t>::of(groups);
  all.tile_positions = divisor<uint32_t>::of(groups * length);
  all.plane_tiles = divisor<uint32_t>::of(dop_min(plane_tiles, INT32_MAX));
  all.position_tiles = divisor<uint32_t>::of(dop_min(position_tiles, INT32_MAX));
  const int64_t blocks =
      plane_tiles * position_tiles * plan.rest.total * (plan.pieces_are_planes ? 1 : pieces);
  return with_unit<8>(plan.width, [&](auto element) {
    using Element = typename decltype(element)::type;
    return start(launch, error,
                 plan.to_packed ? transpose_tiles<Element, true> : transpose_tiles<Element, false>,
                 {blocks}, all);
  });
}

dop_dims dims_of(const dop_copy_layout &layout) {
  dop_dims dims;
  dop_dims_init(&dims);
  for (int d = 0; d < layout.rank; d++) dop_dims_add(&dims, layout.dim[d]);
  return dims;
}

// Removes the dimension along which one side is contiguous. Its extent is 0 if there is none.
dop_dim take_contiguous(dop_dims *dims, int side, int64_t width) {
  for (int d = dims->rank - 1; d >= 0; d--) {
    if (dims->dim[d].stride[side] == width) return dop_dims_remove(dims, d);
  }
  return {};
}

bool is_one_unit(const dop_copy_layout &layout) {
  return layout.runs > 0 && layout.run_bytes <= 8 &&
         (layout.run_bytes & (layout.run_bytes - 1)) == 0;
}

}  // namespace

bool transposition::finish_plan(dop_dims others, int planar) {
  const int packed = planar == DOP_FROM ? DOP_TO : DOP_FROM;
  to_packed = planar == DOP_FROM;
  planar_strides = alignment_of(others, planar).with(plane_stride);
  packed_strides = alignment_of(others, packed);
  for (int d = 0; d < others.rank; d++) {
    const dop_dim dim = others.dim[d];
    others.dim[d] = {dim.extent, {dim.stride[planar], dim.stride[packed]}};
  }
  if (!dop_fits_narrow(&others) || positions * planes * width < DOP_CUDA_TRANSPOSE_MIN_BYTES)
    return false;
  rest = space<narrow, 2>::of(others);
  return (planar_strides.bits | packed_strides.bits | position_stride) % width == 0;
}

bool transposition::plan_within_pieces(const dop_copy_layout *given) {
  if (!is_one_unit(*given)) return false;
  layout = given;
  pieces_are_planes = false;
  width = static_cast<int>(given->run_bytes);
  dop_dims others = dims_of(*given);
  const dop_dim along[] = {take_contiguous(&others, DOP_FROM, width),
                           take_contiguous(&others, DOP_TO, width)};
  const int planar = along[DOP_FROM].extent >= along[DOP_TO].extent ? DOP_FROM : DOP_TO;
  const int packed = planar == DOP_FROM ? DOP_TO : DOP_FROM;
  positions = along[planar].extent;
  planes = along[packed].extent;
  plane_stride = along[packed].stride[planar];
  position_stride = along[planar].stride[packed];
  return finish_plan(others, planar);
}

bool transposition::plan_across_pieces(const dop_copying &copying) {
  layout = copying.pieces[0].layout;
  if (!copying.uniform || !is_one_unit(*layout) || copying.step != layout->run_bytes) return false;
  pieces_are_planes = true;
  width = static_cast<int>(layout->run_bytes);
  const int planar = copying.splitting ? DOP_TO : DOP_FROM;
  dop_dims others = dims_of(*layout);
  const dop_dim along = take_contiguous(&others, planar, width);
  positions = along.extent;
  planes = copying.piece_count;
  plane_stride = 0;
  position_stride = along.stride[copying.splitting ? DOP_FROM : DOP_TO];
  // Many short planes are better off in the larger batches of the plain copy.
  return positions >= 32 && finish_plan(others, planar);
}

bool transposition::suits(const dop_launch *launch, const dop_copying &copying) const {
  alignment addresses{};
  for (int32_t i = 0; i < copying.piece_count && width > dop_alignment(copying.dtype); i++) {
    if (copying.pieces[i].layout != layout) continue;
    addresses =
        addresses.with(dop_piece_from(&copying, launch, i)).with(dop_piece_to(&copying, launch, i));
  }
  return addresses.widest() >= width;
}

dop_status transposition::run(const dop_launch *launch, const dop_copying &copying,
                              dop_error *error) const {
  note(launch, pieces_are_planes ? DOP_CUDA_interleave : DOP_CUDA_transpose);
  tiling all{};
  all.pieces_are_planes = pieces_are_planes;
  all.rest_count = divisor<uint32_t>::of(rest.total);
  all.positions = positions;
  all.plane_stride = plane_stride;
  all.position_stride = position_stride;
  all.rest = rest;
  for (int32_t next = 0; next < copying.piece_count;) {
    alignment planar = planar_strides;
    alignment packed = packed_strides;
    int count = 0;
    for (; next < copying.piece_count && count < most_pieces; next++) {
      if (copying.pieces[next].layout != layout) continue;
      char *from = const_cast<char *>(dop_piece_from(&copying, launch, next));
      char *to = dop_piece_to(&copying, launch, next);
      all.planar[count] = to_packed ? from : to;
      all.packed[count] = to_packed ? to : from;
      planar = planar.with(all.planar[count]);
      if (count == 0 || !pieces_are_planes) packed = packed.with(all.packed[count]);
      count++;
    }
    if (count > 0) DOP_TRY(start_tiles(launch, *this, all, count, planar, packed, error));
  }
  return DOP_OK;
}

}  // namespace dop
