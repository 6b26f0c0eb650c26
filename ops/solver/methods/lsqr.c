// LSQR: the least |r|, for a matrix of any shape, by Golub and Kahan's bidiagonalisation.
// It works on `scale` times A, which is of about unit size, since the squares of A's entries may be out of range.
#include "ops/solver/methods/steps.h"

typedef struct {
  kry_vec u, v, z; // |u| = beta; z = M^-1 v, and v^H z = 1
  kry_vec product, adjoint_product;
  kry_scalar alpha, beta, scale, factor, flag;
} Bidiagonal;

// 1 / |A z|, for z along A^H u and of unit length; or 1. |A^H u| alone is tiny once u is nearly the least residual.
static void find_scale(const kry_cycle *cycle, const Bidiagonal *b) {
  kry_context ctx = cycle->ctx;
  kry_mat_mult(ctx, cycle->adjoint, b->u, b->z);
  kry_vec_norm(ctx, b->z, b->factor);
  divide_safely(ctx, kry_real(1), b->factor, b->factor, b->flag);
  kry_vec_scale(ctx, b->factor, b->z);
  kry_mat_mult(ctx, cycle->A, b->z, b->product);
  kry_vec_norm(ctx, b->product, b->scale);
  divide_safely(ctx, kry_real(1), b->scale, b->scale, b->flag);
  kry_scalar_select(ctx, b->scale, b->scale, kry_real(1), b->scale);
}

// v = scale A^H u / beta - beta v, and then normalised.
static void extend_v(const kry_cycle *cycle, const Bidiagonal *b) {
  kry_context ctx = cycle->ctx;
  kry_scalar minus_beta = real_scalar(cycle), of_product = real_scalar(cycle), inverse = real_scalar(cycle);
  kry_scalar_neg(ctx, b->beta, minus_beta);
  divide_safely(ctx, kry_real(1), b->beta, b->factor, b->flag);
  kry_scalar_mul(ctx, b->scale, b->factor, of_product);
  kry_mat_mult(ctx, cycle->adjoint, b->u, b->adjoint_product);
  kry_vec_axpby(ctx, of_product, b->adjoint_product, minus_beta, b->v);
  kry_pc_apply(ctx, cycle->pc, b->v, b->z);
  real_dot(cycle, b->v, b->z, b->alpha);
  kry_scalar_less(ctx, b->alpha, kry_real(0), b->flag);
  kry_cycle_fail_if(cycle, b->flag, KRY_DIVERGED_INDEFINITE_PC);
  kry_scalar_abs(ctx, b->alpha, b->alpha);
  kry_scalar_sqrt(ctx, b->alpha, b->alpha);
  divide_safely(ctx, kry_real(1), b->alpha, inverse, b->flag);
  kry_vec_scale(ctx, inverse, b->v);
  kry_vec_scale(ctx, inverse, b->z);
}

// u = scale A z - alpha u / beta
static void extend_u(const kry_cycle *cycle, const Bidiagonal *b) {
  kry_context ctx = cycle->ctx;
  kry_scalar_mul(ctx, b->alpha, b->factor, b->factor);
  kry_scalar_neg(ctx, b->factor, b->factor);
  kry_mat_mult(ctx, cycle->A, b->z, b->product);
  kry_vec_axpby(ctx, b->scale, b->product, b->factor, b->u);
  kry_vec_norm(ctx, b->u, b->beta);
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  Bidiagonal b = {cycle->r,
                  zero_vector(cycle),
                  zero_vector(cycle),
                  kry_cycle_vector_like(cycle, cycle->r),
                  kry_cycle_vector(cycle, 1),
                  real_scalar(cycle),
                  scalar_from(cycle, KRY_F64, 1),
                  real_scalar(cycle),
                  real_scalar(cycle),
                  kry_cycle_scalar(cycle, KRY_BOOL)};
  kry_vec w = kry_cycle_vector(cycle, 1);
  kry_scalar diagonal = real_scalar(cycle), pivot = real_scalar(cycle), cosine = real_scalar(cycle),
             sine = real_scalar(cycle);
  kry_scalar norm = scalar_from(cycle, KRY_F64, 1), step = real_scalar(cycle), of_w = real_scalar(cycle);
  kry_scalar least_gradient = real_scalar(cycle);

  find_scale(cycle, &b);
  extend_v(cycle, &b);
  kry_vec_copy(ctx, b.z, w);
  kry_scalar_copy(ctx, b.alpha, diagonal);
  kry_scalar_mul(ctx, b.alpha, cycle->normal_target, least_gradient);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  extend_u(cycle, &b);
  extend_v(cycle, &b);
  find_rotation(cycle, diagonal, b.beta, pivot, cosine, sine);
  kry_scalar_mul(ctx, cosine, norm, step);
  divide_safely(ctx, step, pivot, step, b.flag);
  kry_scalar_mul(ctx, b.scale, step, step);
  kry_scalar_mul(ctx, sine, norm, norm);
  kry_scalar_mul(ctx, sine, b.alpha, of_w);
  divide_safely(ctx, of_w, pivot, of_w, b.flag);
  kry_scalar_neg(ctx, of_w, of_w);
  kry_scalar_mul(ctx, cosine, b.alpha, diagonal);
  kry_scalar_neg(ctx, diagonal, diagonal);
  kry_vec_axpy(ctx, step, w, cycle->x);
  kry_vec_aypx(ctx, of_w, b.z, w);
  kry_cycle_end_iteration(cycle, norm);

  // scale |A^H r| / |r| is |diagonal|.
  kry_scalar_abs(ctx, diagonal, pivot);
  kry_scalar_less_equal(ctx, pivot, least_gradient, b.flag);
  kry_cycle_leave_if(cycle, b.flag);
  kry_loop_end(ctx);
}

const kry_method method_lsqr = {"lsqr", record_cycle, KRY_METHOD_LEAST_SQUARES};
