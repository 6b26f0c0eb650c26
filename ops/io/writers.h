// Each format's way to write a matrix and a vector. All are collective.
#pragma once

#include "ops/io/reader.h"
#include "ops/sparse/structure.h"
#include "runtime/comm/output.h"

typedef struct {
  const Structure *structure;
  kry_array values;
  Entry *row; // room for the longest
} HeldMatrix;

// `own` is this rank's rows, of `rows` in all.
void market_write_vector(Output *output, int64_t rows, kry_array own);
void petsc_write_vector(Output *output, int index_bits, int64_t rows, kry_array own);

// With a symmetry, only the lower triangle.
void market_write_matrix(Output *output, Symmetry symmetry, const HeldMatrix *matrix);
void petsc_write_matrix(Output *output, int index_bits, const HeldMatrix *matrix);
