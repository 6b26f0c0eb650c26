// The matrix of the CG baselines, which equals the galleries poisson7 and poisson27: diffusion on a cubic grid with a
// Dirichlet boundary. Each edge has its own full-precision weight, so the values cannot be compressed. C and C++.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int row_count, *row_starts, *columns;
  double *values, *inverse_diagonal;
} PoissonMatrix;

// Returns a weight in [1, 2) that is symmetric in `a` and `b`.
static inline double hash_edge_weight(int64_t a, int64_t b) {
  uint64_t hash = ((uint64_t)(a < b ? a : b) * 0x9E3779B97F4A7C15ULL) + (uint64_t)(a < b ? b : a);
  hash = (hash ^ (hash >> 31)) * 0xD6E8FEB86659FD93ULL;
  return 1.0 + ((double)((hash ^ (hash >> 32)) >> 11) * 0x1p-53);
}

static inline bool is_in_grid(int index, int side) {
  return index >= 0 && index < side;
}

static inline void fill_poisson_row(int point_count, int side, int row, PoissonMatrix *matrix) {
  int entry = matrix->row_starts[row], diagonal_entry = 0;
  double weight_sum = 0;
  for (int point = 0; point < 27; point++) {
    int dx = (point % 3) - 1, dy = (point / 3 % 3) - 1, dz = (point / 9) - 1, distance = abs(dx) + abs(dy) + abs(dz);
    if (point_count == 7 && distance > 1) continue;
    int column = row + dx + (side * (dy + (side * dz)));
    if (distance > 0) weight_sum += hash_edge_weight(row, column);
    if (!is_in_grid((row % side) + dx, side) || !is_in_grid((row / side % side) + dy, side) ||
        !is_in_grid((row / side / side) + dz, side))
      continue;
    if (distance == 0) diagonal_entry = entry;
    matrix->columns[entry] = column;
    matrix->values[entry++] = -hash_edge_weight(row, column);
  }
  matrix->values[diagonal_entry] = weight_sum;
  matrix->inverse_diagonal[row] = 1 / weight_sum;
  matrix->row_starts[row + 1] = entry;
}

// Builds the matrix that the command line `PROGRAM POINTS SIDE` names, or exits.
static inline PoissonMatrix create_poisson_matrix(int argc, char **argv) {
  char *end;
  int point_count = argc == 3 ? (int)strtol(argv[1], &end, 10) : 0;
  int side = argc == 3 ? (int)strtol(argv[2], &end, 10) : 0;
  if ((point_count != 7 && point_count != 27) || side < 8 || side > 400 || side % 8 != 0) {
    fprintf(stderr, "usage: %s POINTS SIDE, where POINTS is 7 or 27, and SIDE a multiple of 8 up to 400\n", argv[0]);
    exit(1);
  }
  size_t row_count = (size_t)side * side * side;
  PoissonMatrix matrix = {
      (int)row_count, (int *)calloc(row_count + 1, sizeof(int)), (int *)calloc(row_count * point_count, sizeof(int)),
      (double *)calloc(row_count * point_count, sizeof(double)), (double *)calloc(row_count, sizeof(double))};
  if (!matrix.row_starts || !matrix.columns || !matrix.values || !matrix.inverse_diagonal) {
    fprintf(stderr, "out of memory for a matrix of %zu rows\n", row_count);
    exit(1);
  }
  for (int row = 0; row < matrix.row_count; row++) fill_poisson_row(point_count, side, row, &matrix);
  return matrix;
}

static inline void free_poisson_matrix(PoissonMatrix *matrix) {
  free(matrix->row_starts);
  free(matrix->columns);
  free(matrix->values);
  free(matrix->inverse_diagonal);
}
