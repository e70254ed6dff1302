/* Resolving indices to offsets, a batch at a time. */
#ifndef DOP_LOOPS_CPU_INDEX_RESOLVE_H
#define DOP_LOOPS_CPU_INDEX_RESOLVE_H

#include "loops/cpu/common/isa.h"

/* For indices that are resolved already, to byte offsets or DOP_SLOT_SKIPPED. */
extern const dop_lookup dop_offset_lookup;

/* Turns entries into offsets: bias, plus the TABLE offset of the entry's lane and slot. */
typedef struct dop_resolver {
  const dop_index_rule *rule;
  const dop_dims *slots;
  int64_t bias; /* makes every offset 0 or more */
} dop_resolver;

/* Takes as much of a block as fits DOP_CPU_BATCH entries. `offsets` is row-major. */
typedef bool dop_batch_loop(const void *data, const dop_block *batch, const int64_t *offsets);

/* Resolves a block batch by batch, in order. False on a bad index. */
bool dop_resolve_block(const dop_resolver *resolver, const char *index, const dop_block *block,
                       dop_batch_loop *loop, const void *data);

/* Takes the first entries of one strip, up to an index that is not a plain slot. Returns how many.
 */
typedef int64_t dop_plain_loop(const void *data, const dop_block *strip);

/* Takes a block in order: by `plain` and, wherever that stops, a batch by `listed`. */
bool dop_take_plain_first(const dop_block *block, dop_plain_loop *plain, dop_block_loop *listed,
                          const void *data);

#endif
