// Cools and Vanroose's pipelined BiCGStab: two reductions, each beside a preconditioner and a product. A breakdown is
// treated as in bcgs.
#include "ops/solver/methods/steps.h"

typedef struct {
  // A hat is M^-1, and then each is A times the hat before it.
  kry_vec r, r_hat, w, w_hat, t;
  kry_vec p_hat, s, s_hat, z, z_hat, v;
  kry_vec shadow;
  kry_scalar alpha, minus_alpha, beta, omega, minus_omega, rho, norm, flag;
} PipeBcgs;

static PipeBcgs begin(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  PipeBcgs b = {cycle->r};
  kry_vec *const vectors[] = {&b.r_hat, &b.w, &b.w_hat, &b.t, &b.p_hat, &b.s,
                              &b.s_hat, &b.z, &b.z_hat, &b.v, &b.shadow};
  kry_scalar *const scalars[] = {&b.alpha, &b.minus_alpha, &b.beta, &b.omega, &b.minus_omega};
  for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = zero_vector(cycle);
  for (size_t k = 0; k < sizeof scalars / sizeof *scalars; k++) *scalars[k] = scalar_from(cycle, cycle->wide, 0);
  b.rho = scalar_from(cycle, cycle->wide, 1);
  b.norm = real_scalar(cycle);
  b.flag = kry_cycle_scalar(cycle, KRY_BOOL);

  kry_vec_copy(ctx, b.r, b.shadow);
  kry_pc_apply(ctx, cycle->pc, b.r, b.r_hat);
  kry_mat_mult(ctx, cycle->A, b.r_hat, b.w);
  kry_vec_dot(ctx, b.shadow, b.w, b.alpha);
  kry_pc_apply(ctx, cycle->pc, b.w, b.w_hat);
  kry_mat_mult(ctx, cycle->A, b.w_hat, b.t);
  divide_safely(ctx, b.rho, b.alpha, b.alpha, b.flag);
  fail_unless(cycle, b.flag, KRY_DIVERGED_BREAKDOWN);
  return b;
}

// Turns the directions, and steps along them by alpha. Then finds omega.
static void first_half(const kry_cycle *cycle, const PipeBcgs *b) {
  kry_context ctx = cycle->ctx;
  kry_scalar of_image = wide_scalar(cycle), wr = wide_scalar(cycle), ww = wide_scalar(cycle), one = kry_real(1);
  kry_scalar_mul(ctx, b->beta, b->minus_omega, of_image);
  kry_scalar_neg(ctx, b->alpha, b->minus_alpha);
  kry_vec_axpbypcz(ctx, one, b->r_hat, of_image, b->s_hat, b->beta, b->p_hat);
  kry_vec_axpbypcz(ctx, one, b->w, of_image, b->z, b->beta, b->s);
  kry_vec_axpbypcz(ctx, one, b->w_hat, of_image, b->z_hat, b->beta, b->s_hat);
  kry_vec_axpbypcz(ctx, one, b->t, of_image, b->v, b->beta, b->z);
  kry_vec_axpy(ctx, b->minus_alpha, b->s, b->r);
  kry_vec_axpy(ctx, b->minus_alpha, b->s_hat, b->r_hat);
  kry_vec_axpy(ctx, b->minus_alpha, b->z, b->w);
  kry_vec_dot(ctx, b->w, b->r, wr);
  kry_vec_dot(ctx, b->w, b->w, ww);
  kry_pc_apply(ctx, cycle->pc, b->z, b->z_hat);
  kry_mat_mult(ctx, cycle->A, b->z_hat, b->v);
  divide_safely(ctx, wr, ww, b->omega, b->flag);
  kry_scalar_neg(ctx, b->omega, b->minus_omega);
}

// Steps by omega. Then finds beta and the next alpha; one of them is 0 after a breakdown.
static void second_half(const kry_cycle *cycle, const PipeBcgs *b) {
  kry_context ctx = cycle->ctx;
  kry_scalar both = wide_scalar(cycle), one = kry_real(1);
  kry_scalar next_rho = wide_scalar(cycle), of_w = wide_scalar(cycle), of_s = wide_scalar(cycle),
             of_z = wide_scalar(cycle);
  kry_scalar_mul(ctx, b->alpha, b->omega, both);
  kry_vec_axpbypcz(ctx, b->alpha, b->p_hat, b->omega, b->r_hat, one, cycle->x);
  kry_vec_axpy(ctx, b->minus_omega, b->w, b->r);
  kry_vec_axpbypcz(ctx, b->minus_omega, b->w_hat, both, b->z_hat, one, b->r_hat);
  kry_vec_axpbypcz(ctx, b->minus_omega, b->t, both, b->v, one, b->w);
  kry_vec_norm(ctx, b->r, b->norm);
  kry_vec_dot(ctx, b->shadow, b->r, next_rho);
  kry_vec_dot(ctx, b->shadow, b->w, of_w);
  kry_vec_dot(ctx, b->shadow, b->s, of_s);
  kry_vec_dot(ctx, b->shadow, b->z, of_z);
  kry_pc_apply(ctx, cycle->pc, b->w, b->w_hat);
  kry_mat_mult(ctx, cycle->A, b->w_hat, b->t);

  kry_scalar_div(ctx, next_rho, b->rho, b->beta);
  kry_scalar_mul(ctx, b->beta, b->alpha, b->beta);
  divide_safely(ctx, b->beta, b->omega, b->beta, b->flag);
  kry_scalar_copy(ctx, next_rho, b->rho);
  // alpha = rho / (of_w + beta (of_s - omega of_z))
  kry_scalar_mul(ctx, b->minus_omega, of_z, of_z);
  kry_scalar_add(ctx, of_s, of_z, of_s);
  kry_scalar_mul(ctx, b->beta, of_s, of_s);
  kry_scalar_add(ctx, of_w, of_s, of_w);
  divide_safely(ctx, b->rho, of_w, b->alpha, b->flag);
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  PipeBcgs b = begin(cycle);
  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  first_half(cycle, &b);
  second_half(cycle, &b);
  kry_scalar_less(ctx, kry_real(pipelined_reach(cycle)), b.norm, b.flag);
  kry_scalar_and(ctx, b.alpha, b.flag, b.flag);
  kry_scalar_and(ctx, b.beta, b.flag, b.flag);
  kry_scalar_not(ctx, b.flag, b.flag);
  kry_cycle_end_iteration(cycle, b.norm);
  kry_cycle_leave_if(cycle, b.flag);
  kry_loop_end(ctx);
}

const kry_method method_pipebcgs = {"pipebcgs", record_cycle, KRY_METHOD_EITHER_SIDE};
