// A linear system as plain arrays, divided over the ranks of MPI_COMM_WORLD in contiguous blocks of rows.
#pragma once

#include <stddef.h>

// This rank's rows of a matrix, with global column indices.
typedef struct {
  int global_row_count, global_column_count;
  int first_row, row_count, entry_count;
  bool is_complex;
  int *row_starts, *columns;
  int *row_lengths, *row_indices; // redundant, for libraries that take them instead of row_starts
  double *values;                 // a complex value is two doubles
} CsrMatrix;

// The auxiliary inputs to load, from the files that generate.py writes beside a system.
enum {
  INPUT_COORDINATES = 1,    // of an elasticity problem, which has three rows for each node
  INPUT_FIELDS = 2,         // field indices
  INPUT_PRECONDITIONER = 4, // a matrix to build the preconditioner from
  INPUT_GRADIENT = 8,       // the discrete gradient of an edge-element problem, and the coordinates of its vertices
};

enum { DIMENSION = 3 };

typedef struct {
  CsrMatrix matrix;
  double *rhs, *solution;
  bool is_on_device; // whether matrix, preconditioner_matrix, rhs and solution are in GPU memory
  int block_size;
  // An input that was not requested has NULL arrays.
  CsrMatrix preconditioner_matrix, gradient;
  int node_count;      // on this rank
  double *coordinates; // x, y and z of each node
  int *field_indices;  // for each row
} System;

// Reads a PETSc binary file with 32-bit indices and float64 or complex128 values. Without a vector after the matrix,
// the right-hand side is all ones. `inputs` is a set of INPUT_ flags.
System load_system(const char *path, unsigned inputs);
void free_system(System *system);

static inline int count_doubles_per_value(const CsrMatrix *matrix) {
  return matrix->is_complex ? 2 : 1;
}

static inline size_t count_value_bytes(const CsrMatrix *matrix, int value_count) {
  return sizeof(double) * count_doubles_per_value(matrix) * value_count;
}
