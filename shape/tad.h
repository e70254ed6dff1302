/* TAD packs, and their use of a cache. */
#ifndef DOP_SHAPE_TAD_H
#define DOP_SHAPE_TAD_H

#include "runtime/cache.h"
#include "shape/tensor.h"

/* As dop_tad_pack_acquire, for a shapeInfo that dop_shape_info_fill wrote. That and the axes are
 * the pack's key, and all that it is built from. */
dop_status dop_tad_acquire(dop_cache *cache, const int64_t *shape_info, const int64_t *axes,
                           int32_t axis_count, const dop_tad_pack **pack, dop_error *error);

/* With the offset tables that it has so far. */
size_t dop_tad_pack_bytes(const dop_tad_pack *pack);

#endif
