// Pipelined conjugate gradients: one reduction, which the preconditioner and the product do not need.
#include "ops/solver/methods/pipecg.h"

void pipecg_reduce(const kry_cycle *cycle, const PipeCg *cg) {
  kry_cycle_norm(cycle, cg->r, cg->u, cg->norm);
  real_dot(cycle, cg->r, cg->u, cg->next_ru);
  real_dot(cycle, cg->w, cg->u, cg->wu);
  kry_pc_apply(cycle->ctx, cycle->pc, cg->w, cg->m);
  kry_mat_mult(cycle->ctx, cycle->A, cg->m, cg->n);
}

PipeCg pipecg_begin(const kry_cycle *cycle, double reach) {
  kry_context ctx = cycle->ctx;
  PipeCg cg = {cycle->r};
  kry_vec *const products[] = {&cg.u, &cg.w, &cg.m, &cg.n}, *const directions[] = {&cg.p, &cg.s, &cg.q, &cg.z};
  kry_scalar *const reals[] = {&cg.ru, &cg.next_ru, &cg.wu, &cg.alpha, &cg.beta, &cg.norm, &cg.least_norm};
  for (int k = 0; k < 4; k++) *products[k] = kry_cycle_vector(cycle, 1);
  for (int k = 0; k < 4; k++) *directions[k] = zero_vector(cycle);
  for (size_t k = 0; k < sizeof reals / sizeof *reals; k++) *reals[k] = real_scalar(cycle);
  cg.flag = kry_cycle_scalar(cycle, KRY_BOOL);

  kry_pc_apply(ctx, cycle->pc, cg.r, cg.u);
  kry_mat_mult(ctx, cycle->A, cg.u, cg.w);
  pipecg_reduce(cycle, &cg);
  kry_scalar_mul(ctx, kry_real(reach), cg.norm, cg.least_norm);
  kry_scalar_copy(ctx, cg.next_ru, cg.ru);
  kry_scalar_copy(ctx, kry_real(0), cg.beta);
  divide_safely(ctx, cg.ru, cg.wu, cg.alpha, cg.flag);
  kry_scalar_not(ctx, cg.alpha, cg.flag);
  kry_cycle_fail_if(cycle, cg.flag, KRY_DIVERGED_BREAKDOWN);
  return cg;
}

void pipecg_update(const kry_cycle *cycle, const PipeCg *cg) {
  kry_context ctx = cycle->ctx;
  kry_scalar minus_alpha = real_scalar(cycle);
  kry_scalar_neg(ctx, cg->alpha, minus_alpha);
  kry_vec_aypx(ctx, cg->beta, cg->n, cg->z);
  kry_vec_aypx(ctx, cg->beta, cg->m, cg->q);
  kry_vec_aypx(ctx, cg->beta, cg->w, cg->s);
  kry_vec_aypx(ctx, cg->beta, cg->u, cg->p);
  kry_vec_axpy(ctx, cg->alpha, cg->p, cycle->x);
  kry_vec_axpy(ctx, minus_alpha, cg->s, cg->r);
  kry_vec_axpy(ctx, minus_alpha, cg->q, cg->u);
  kry_vec_axpy(ctx, minus_alpha, cg->z, cg->w);
}

// alpha = ru / (wu - beta ru / alpha). After a breakdown the next cycle starts afresh.
void pipecg_turn(const kry_cycle *cycle, const PipeCg *cg) {
  kry_context ctx = cycle->ctx;
  kry_scalar_div(ctx, cg->next_ru, cg->ru, cg->beta);
  kry_scalar_copy(ctx, cg->next_ru, cg->ru);
  kry_scalar_div(ctx, cg->ru, cg->alpha, cg->alpha);
  kry_scalar_mul(ctx, cg->beta, cg->alpha, cg->alpha);
  kry_scalar_sub(ctx, cg->wu, cg->alpha, cg->alpha);
  divide_safely(ctx, cg->ru, cg->alpha, cg->alpha, cg->flag);
  kry_scalar_less(ctx, cg->least_norm, cg->norm, cg->flag);
  kry_scalar_and(ctx, cg->alpha, cg->flag, cg->flag);
  kry_scalar_not(ctx, cg->flag, cg->flag);
  kry_cycle_leave_if(cycle, cg->flag);
}

static void record_cycle(const kry_cycle *cycle) {
  PipeCg cg = pipecg_begin(cycle, pipelined_reach(cycle));
  kry_loop_begin_scalar(cycle->ctx, cycle->iterations_left);
  pipecg_update(cycle, &cg);
  pipecg_reduce(cycle, &cg);
  kry_cycle_end_iteration(cycle, cg.norm);
  pipecg_turn(cycle, &cg);
  kry_loop_end(cycle->ctx);
}

const kry_method method_pipecg = {"pipecg", record_cycle, KRY_METHOD_HERMITIAN | KRY_METHOD_ANY_NORM};
