/* A user's op, on the public API alone: out[i] = scale * table[index[i], 0]. */
#ifndef TESTS_PLUGIN_ROW_HEADS_H
#define TESTS_PLUGIN_ROW_HEADS_H

#include <declops/op.h>

typedef struct row_heads {
  const int64_t *row_offsets; /* on the node's device */
  int64_t rows;
  int64_t count;
  float scale;
} row_heads;

#ifdef __cplusplus
extern "C"
#endif
    dop_status
    row_heads_on_cuda(const dop_launch *launch, dop_error *error);

#endif
