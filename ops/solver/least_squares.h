// With more rows than columns, a solve also ends when the residual is orthogonal to every column, to within rtol.
// Nearly parallel columns allow that far from the solution, so one more cycle must then fail to lower the residual.
#pragma once

#include "ops/solver/frame.h"

typedef struct {
  kry_vec weights;     // 1 over an estimate of each column's norm, which errs low
  kry_scalar gradient; // the largest of |a^H r| / (|a| |r|) over the columns a
  kry_scalar floor;    // what the residual must stay above in the next cycle; Inf unless that one is to confirm
} LeastSquares;

LeastSquares least_squares_begin(const Frame *frame);
// Between cycles. Sets the KRY_BOOL `has_converged`, the gradient, and the next cycle's target for it.
void least_squares_judge(const Frame *frame, const LeastSquares *least, kry_scalar has_converged);
