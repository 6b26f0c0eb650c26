// Whether a solve has ended, by its true residual.
#pragma once

#include "ops/solver/least_squares.h"

static inline bool measures_with_pc(const Frame *frame) {
  return frame->cycle.norm_type == KRY_NORM_PRECONDITIONED || frame->cycle.norm_type == KRY_NORM_NATURAL;
}

static inline bool has_tolerances(const Frame *frame) {
  return !frame->settings->test && frame->settings->norm_type != KRY_NORM_NONE;
}

static inline bool needs_both_norms(const Frame *frame) {
  return measures_with_pc(frame) && frame->settings->confirms && has_tolerances(frame);
}

// Overwrites frame->correction.
void take_norms(const Frame *frame, kry_vec v, kry_scalar norm, kry_scalar measure);
// Gives a reason to each column that has none yet, if it has ended. `least` is NULL unless the gradient counts.
void judge(const Frame *frame, const LeastSquares *least);
