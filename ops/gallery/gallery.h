// Matrices that each rank generates for its own rows.
#pragma once

#include "ops/matrix/matrix.h"

// A rank's rows, as they are filled.
typedef struct {
  int64_t side, first_row;
  kry_type type;
  int64_t *start, *column_of;
  void *values;
} Generated;

typedef struct {
  const char *name;
  int block_size, longest_row;
  int64_t (*count_rows)(int64_t side);
  int64_t (*count_entries)(int64_t side, int64_t row);
  void (*fill_row)(const Generated *generated, int64_t local_row);
  double (*coordinate)(int64_t side, int64_t row); // NULL unless it is a body that can turn
} Gallery;

extern const Gallery gallery_poisson7, gallery_poisson27, gallery_anisotropic, gallery_elasticity;
