// The steps of Ghysels and Vanroose's pipelined conjugate gradients.
#pragma once

#include "ops/solver/methods/steps.h"

typedef struct {
  // Each is M^-1 or A, in turn, times the one before it in its line.
  kry_vec r, u, w, m, n;
  kry_vec p, s, q, z; // s = A p
  kry_scalar ru, next_ru, wu, alpha, beta, norm;
  kry_scalar least_norm; // at which the cycle ends
  kry_scalar flag;
} PipeCg;

// Makes the objects, and the first step's coefficients. The cycle reduces the residual at most by `reach`.
PipeCg pipecg_begin(const kry_cycle *cycle, double reach);
void pipecg_update(const kry_cycle *cycle, const PipeCg *cg);
// The one reduction, and the work that hides it.
void pipecg_reduce(const kry_cycle *cycle, const PipeCg *cg);
// Finds the next coefficients, and leaves the cycle if there are none, or the cycle has reached its least norm.
void pipecg_turn(const kry_cycle *cycle, const PipeCg *cg);
