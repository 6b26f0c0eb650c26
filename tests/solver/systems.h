// Small systems, and solvers for them.
#pragma once

#include "tests/support/dense.h"

typedef struct {
  kry_solver solver;
  kry_vec b, x;
  kry_mat A;
} System;

// A prefix that no other case has, with these options behind it. It lasts until the next call.
const char *prefix_for(const Variant *variant, const char *options);
// With a tolerance of 100 times the precision, unless the options give another.
kry_solver make_solver_with(const Variant *variant, kry_mat A, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// b = A solution, and x = 0.
System make_system_with(const Variant *variant, Dense A, const Number *solution, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
kry_solve_result solve(const Variant *variant, System system);

// Solves for the columns of B, from zero, and gives the result of each, in memory that lasts until the end of the case.
// A column that claims to have converged must have, by a dense product, to `rtol`; 0 skips that.
kry_solve_result *solve_columns(const Variant *variant, kry_solver solver, Dense A, Dense B, double rtol, kry_vec *x);

// Diagonally dominant, with a positive diagonal, and a symmetric pattern.
Dense dense_dominant(const Variant *variant, Random *random, int rows, bool is_hermitian);
// With -1 for each neighbour.
Dense dense_ring(int rows, double diagonal);
// |b - A x| / |b|
double dense_residual(const Variant *variant, Dense A, System system);
// By elimination, without pivoting.
Number *dense_solve(Dense A, const Number *b);
// The whole of a vector, on every rank.
Number *gather_vector(const Variant *variant, kry_vec v);
