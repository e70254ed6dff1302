/* What to call in place of an op of libnd4j. */
#ifndef DOP_OPS_LIBND4J_NAMES_H
#define DOP_OPS_LIBND4J_NAMES_H

/* An op with its attributes, in words; NULL unless declops covers that op under another name. */
const char *dop_in_place_of_libnd4j(const char *name);

#endif
