// Gropp's conjugate gradients: two reductions, one beside the preconditioner and one beside the product.
#include "ops/solver/methods/steps.h"

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  // w = A z, s = A p and q = M^-1 s.
  kry_vec r = cycle->r, z = kry_cycle_vector(cycle, 1), w = kry_cycle_vector(cycle, 1);
  kry_vec p = zero_vector(cycle), s = zero_vector(cycle), q = kry_cycle_vector(cycle, 1);
  kry_scalar rz = real_scalar(cycle), next_rz = real_scalar(cycle), ps = real_scalar(cycle);
  kry_scalar alpha = real_scalar(cycle), beta = scalar_from(cycle, KRY_F64, 0);
  kry_scalar norm = real_scalar(cycle), first_ps = scalar_from(cycle, KRY_F64, 0);
  kry_scalar first_rz = real_scalar(cycle), share = real_scalar(cycle);
  kry_scalar flag = kry_cycle_scalar(cycle, KRY_BOOL);

  kry_pc_apply(ctx, cycle->pc, r, z);
  real_dot(cycle, r, z, rz);
  kry_scalar_copy(ctx, rz, first_rz);
  kry_mat_mult(ctx, cycle->A, z, w);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  kry_vec_aypx(ctx, beta, z, p);
  kry_vec_aypx(ctx, beta, w, s);
  real_dot(cycle, p, s, ps);
  kry_pc_apply(ctx, cycle->pc, s, q);
  find_cg_step(cycle, rz, ps, first_ps, flag, alpha);

  kry_vec_axpy(ctx, alpha, p, cycle->x);
  kry_scalar_neg(ctx, alpha, alpha);
  kry_vec_axpy(ctx, alpha, s, r);
  kry_vec_axpy(ctx, alpha, q, z);
  kry_cycle_norm(cycle, r, z, norm);
  real_dot(cycle, r, z, next_rz);
  kry_mat_mult(ctx, cycle->A, z, w);
  find_cg_direction(cycle, next_rz, rz, flag, beta);
  kry_cycle_end_iteration(cycle, norm);
  if (cycle->has_single_pc) {
    kry_scalar_div(ctx, rz, first_rz, share);
    kry_scalar_less(ctx, share, kry_real(pow(pipelined_reach(cycle), 2)), flag);
    kry_cycle_leave_if(cycle, flag);
  }
  kry_loop_end(ctx);
}

const kry_method method_groppcg = {"groppcg", record_cycle,
                                   KRY_METHOD_HERMITIAN | KRY_METHOD_ANY_NORM | KRY_METHOD_KEEPS_COLUMNS};
