#include "ops/solver/least_squares.h"

#include <math.h>

enum { PROBES = 4 };

// A shell has no entries to look at, so the norms come from products with random vectors.
LeastSquares least_squares_begin(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  LeastSquares least = {frame_vector(frame), kry_cycle_scalar(cycle, KRY_F64), kry_cycle_scalar(cycle, KRY_F64)};
  kry_scalar_copy(ctx, kry_real(INFINITY), least.floor);
  kry_scalar seed = kry_cycle_dense(cycle, KRY_INT, 1, 1);
  kry_vec_set(ctx, kry_real(0), least.weights);
  kry_loop_begin(ctx, PROBES);
  kry_loop_index(ctx, seed);
  kry_vec_random(ctx, seed, frame->r);
  kry_vec_shift(ctx, cycle->wide == KRY_F64 ? kry_real(-0.5) : kry_complex(-0.5, -0.5), frame->r);
  kry_mat_mult(ctx, frame->adjoint, frame->r, frame->correction);
  kry_vec_abs(ctx, frame->correction);
  kry_vec_pointwise_max(ctx, frame->correction, least.weights, least.weights);
  kry_loop_end(ctx);
  kry_vec_reciprocal(ctx, least.weights);
  return least;
}

static void measure_gradient(const Frame *frame, const LeastSquares *least) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_vec unit_residual = kry_cycle_vector_like(cycle, frame->b);
  record_division(frame, frame->r, frame->residual_norm, unit_residual);
  kry_mat_mult(ctx, frame->adjoint, unit_residual, frame->correction);
  kry_vec_pointwise_multiply(ctx, least->weights, frame->correction, frame->correction);
  kry_vec_norm_infinity(ctx, frame->correction, least->gradient);
}

void least_squares_judge(const Frame *frame, const LeastSquares *least, kry_scalar has_converged) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  double rtol = frame->settings->rtol;
  kry_scalar is_small = kry_cycle_scalar(cycle, KRY_BOOL);
  measure_gradient(frame, least);
  kry_scalar_less_equal(ctx, least->gradient, kry_real(rtol), is_small);
  kry_scalar_less_equal(ctx, least->floor, frame->residual_norm, has_converged);
  kry_scalar_and(ctx, has_converged, is_small, has_converged);
  // A cycle that was cut short proves nothing.
  kry_scalar_and(ctx, has_converged, frame->iterations_left, has_converged);
  kry_scalar_select(ctx, frame->is_cancelled, kry_bool(false), has_converged, has_converged);

  kry_scalar_mul(ctx, kry_real(1 - rtol), frame->residual_norm, least->floor);
  kry_scalar_select(ctx, is_small, least->floor, kry_real(INFINITY), least->floor);
  kry_scalar_div(ctx, kry_real(0.5 * rtol), least->gradient, cycle->normal_target);
  kry_scalar_select(ctx, is_small, kry_real(rtol), cycle->normal_target, cycle->normal_target);
}
