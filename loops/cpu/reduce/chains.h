/* Dot products in order. Each is a chain of additions, so several go side by side. */
#ifndef DOP_LOOPS_CPU_REDUCE_CHAINS_H
#define DOP_LOOPS_CPU_REDUCE_CHAINS_H

#include "loops/cpu/tuning.h"
#include "runtime/queue.h"

enum {
  DOP_CHAINS = 8,
  /* A full list, those that are prefetched while it runs, and dop_run_last_chains' spare ones. */
  DOP_CHAIN_ROOM = DOP_CPU_LISTED_CHAINS + 2 * DOP_CPU_AHEAD_ROWS + DOP_CHAINS
};

typedef struct dop_chain {
  const char *terms[2];
  char *out;
} dop_chain;

typedef struct dop_chain_form {
  dop_dtype dtype;
  int64_t terms;
  int64_t step[2];
  bool by_vectors;
  int64_t ahead; /* a multiple of DOP_CHAINS */
  /* `count` is such a multiple too. The `ahead` chains that follow are prefetched. */
  void (*run)(const struct dop_chain_form *form, const dop_chain *list, int64_t count);
} dop_chain_form;

dop_chain_form dop_chain_form_of(dop_queue *queue, dop_dtype dtype, int64_t terms, int64_t a_step,
                                 int64_t b_step);

/* Any number of chains, which none follows. */
void dop_run_last_chains(const dop_chain_form *form, dop_chain *list, int64_t count);

#endif
