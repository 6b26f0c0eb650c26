// Fatal errors of the harness and its backends.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// Prints a line to stderr and exits with status 1, on which an MPI launcher ends the other ranks.
#define EXIT_WITH_ERROR(format, ...)                                                                                   \
  do {                                                                                                                 \
    fprintf(stderr, "error: " format "\n", __VA_ARGS__);                                                               \
    _Exit(1);                                                                                                          \
  } while (0)
