#include "tools/bench/time_to_solution/harness/residual.h"

#include <math.h>
#include <mpi.h>

#include "tools/bench/measurement.h"

// Returns the whole solution, which the caller frees.
static double *gather_solution(const System *system) {
  const CsrMatrix *matrix = &system->matrix;
  int width = count_doubles_per_value(matrix);
  double *x = must_allocate(matrix->global_row_count, width * sizeof *x);
  memcpy(x + ((size_t)width * matrix->first_row), system->solution, count_value_bytes(matrix, matrix->row_count));
  MPI_Allreduce(MPI_IN_PLACE, x, width * matrix->global_row_count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return x;
}

// Squares of moduli in one row.
typedef struct {
  long double residual, rhs, largest_entry;
} RowSquares;

static RowSquares compute_row_squares(const System *system, const double *x, size_t row) {
  const CsrMatrix *matrix = &system->matrix;
  size_t width = count_doubles_per_value(matrix);
  long double real = system->rhs[width * row], imaginary = matrix->is_complex ? system->rhs[(2 * row) + 1] : 0;
  RowSquares squares = {.rhs = (real * real) + (imaginary * imaginary)};
  for (int k = matrix->row_starts[row]; k < matrix->row_starts[row + 1]; k++) {
    const double *entry = &matrix->values[width * k], *unknown = &x[width * matrix->columns[k]];
    long double entry_real = entry[0], entry_square = entry_real * entry_real;
    real -= entry_real * unknown[0];
    if (matrix->is_complex) {
      long double entry_imaginary = entry[1];
      real += entry_imaginary * unknown[1];
      imaginary -= (entry_real * unknown[1]) + (entry_imaginary * unknown[0]);
      entry_square += entry_imaginary * entry_imaginary;
    }
    if (entry_square > squares.largest_entry) squares.largest_entry = entry_square;
  }
  squares.residual = (real * real) + (imaginary * imaginary);
  return squares;
}

Residuals compute_residuals(const System *system) {
  enum { RESIDUAL, RHS, EQUILIBRATED_RESIDUAL, EQUILIBRATED_RHS, SUM_COUNT };
  long double sums[SUM_COUNT] = {};
  double *x = gather_solution(system);
  for (int row = 0; row < system->matrix.row_count; row++) {
    RowSquares squares = compute_row_squares(system, x, row);
    long double scale = squares.largest_entry > 0 ? 1 / squares.largest_entry : 1;
    sums[RESIDUAL] += squares.residual;
    sums[RHS] += squares.rhs;
    sums[EQUILIBRATED_RESIDUAL] += scale * squares.residual;
    sums[EQUILIBRATED_RHS] += scale * squares.rhs;
  }
  free(x);
  MPI_Allreduce(MPI_IN_PLACE, sums, SUM_COUNT, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return (Residuals){(double)sqrtl(sums[RESIDUAL] / sums[RHS]),
                     (double)sqrtl(sums[EQUILIBRATED_RESIDUAL] / sums[EQUILIBRATED_RHS])};
}
