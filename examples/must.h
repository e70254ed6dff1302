/* The examples' whole error handling: print the message and stop. */
#ifndef EXAMPLES_MUST_H
#define EXAMPLES_MUST_H

#include <declops/declops.h>
#include <stdio.h>
#include <stdlib.h>

/* Wraps a call whose last argument is `&error`, which this declares. */
#define MUST(call)                                                               \
  do {                                                                           \
    dop_error error;                                                             \
    if ((call) != DOP_OK) {                                                      \
      fprintf(stderr, "%s: %s\n", dop_status_name(error.status), error.message); \
      exit(EXIT_FAILURE);                                                        \
    }                                                                            \
  } while (0)

#endif
