/* The layouts of stack, unstack, concat and split. */
#ifndef TESTS_RECORDS_PIECES_H
#define TESTS_RECORDS_PIECES_H

#include "samples/draw.h"

extern const char *const piece_kinds[];
void sample_pieces(draw *d, int kind, call *c, bool joining, bool keeps_axis);

#endif
