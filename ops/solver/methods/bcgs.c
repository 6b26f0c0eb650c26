// BiCGStab. A breakdown ends the cycle, and the next starts afresh from the true residual; it is a failure only in a
// cycle's first iteration.
#include "ops/solver/methods/steps.h"

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  kry_vec r = cycle->r, shadow = kry_cycle_vector(cycle, 1), p = zero_vector(cycle), v = zero_vector(cycle);
  kry_vec t = kry_cycle_vector(cycle, 1), p_hat = kry_cycle_vector(cycle, 1), s_hat = kry_cycle_vector(cycle, 1);
  kry_scalar rho = scalar_from(cycle, cycle->wide, 1), next_rho = wide_scalar(cycle);
  kry_scalar alpha = wide_scalar(cycle), beta = scalar_from(cycle, cycle->wide, 0);
  kry_scalar omega = wide_scalar(cycle), minus_omega = scalar_from(cycle, cycle->wide, 0);
  kry_scalar dot = wide_scalar(cycle), tt = wide_scalar(cycle), norm = real_scalar(cycle);
  kry_scalar index = counter(cycle), flag = kry_cycle_scalar(cycle, KRY_BOOL);
  kry_vec_copy(ctx, r, shadow);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  kry_vec_axpy(ctx, minus_omega, v, p);
  kry_vec_aypx(ctx, beta, r, p);
  kry_pc_apply(ctx, cycle->pc, p, p_hat);
  kry_mat_mult(ctx, cycle->A, p_hat, v);
  kry_vec_dot(ctx, shadow, v, dot);
  divide_safely(ctx, rho, dot, alpha, flag);
  kry_loop_index(ctx, index);
  kry_scalar_or(ctx, flag, index, flag);
  fail_unless(cycle, flag, KRY_DIVERGED_BREAKDOWN);

  kry_scalar_neg(ctx, alpha, dot);
  kry_vec_axpy(ctx, dot, v, r);
  kry_pc_apply(ctx, cycle->pc, r, s_hat);
  kry_mat_mult(ctx, cycle->A, s_hat, t);
  kry_vec_dot(ctx, t, r, dot);
  kry_vec_dot(ctx, t, t, tt);
  divide_safely(ctx, dot, tt, omega, flag);
  kry_scalar_neg(ctx, omega, minus_omega);

  kry_vec_axpy(ctx, minus_omega, t, r);
  kry_vec_axpbypcz(ctx, alpha, p_hat, omega, s_hat, kry_real(1), cycle->x);
  kry_vec_norm(ctx, r, norm);
  kry_vec_dot(ctx, shadow, r, next_rho);
  kry_scalar_div(ctx, next_rho, rho, beta);
  kry_scalar_mul(ctx, beta, alpha, beta);
  divide_safely(ctx, beta, omega, beta, flag);
  kry_scalar_copy(ctx, next_rho, rho);
  kry_scalar_not(ctx, beta, flag);
  kry_cycle_end_iteration(cycle, norm);
  kry_cycle_leave_if(cycle, flag);
  kry_loop_end(ctx);
}

const kry_method method_bcgs = {"bcgs", record_cycle, KRY_METHOD_EITHER_SIDE};
