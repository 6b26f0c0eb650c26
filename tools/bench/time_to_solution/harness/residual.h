// The check of a solution, by plain loops over the original arrays and without any solver library.
#pragma once

#include "tools/bench/time_to_solution/harness/system.h"

typedef struct {
  double plain;        // |b - A x| / |b|
  double equilibrated; // |D^-1 (b - A x)| / |D^-1 b|, where D holds the largest modulus of each row of A
} Residuals;

// Collective. `system` must be in host memory. Sums are in long double.
Residuals compute_residuals(const System *system);
