/* The loops of a sum whose terms are half as wide as the table's elements. */
#ifndef DOP_LOOPS_CPU_INDEXED_WIDENING_H
#define DOP_LOOPS_CPU_INDEXED_WIDENING_H

#include "loops/cpu/common/isa.h"

/* Its data is a dop_entries. */
dop_block_loop dop_add_widened_elements;
/* The access's run is of the table's bytes. */
dop_row_loop *dop_widening_row_loop(const dop_queue *queue);

#endif
