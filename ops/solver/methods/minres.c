// MINRES, for a Hermitian matrix and a positive definite preconditioner: Lanczos, with its matrix kept triangular by
// rotations.
#include "ops/solver/methods/steps.h"

typedef struct {
  kry_vec u, former_u, z, next_z; // z = M^-1 u, and u^H z = 1
  kry_scalar alpha, beta, inverse;
} Lanczos;

typedef struct {
  kry_vec w, former_w; // the directions in which x moves
  kry_scalar cosine, sine;
  kry_scalar above, two_above; // what the rotations so far leave of the next column
  kry_scalar rest;             // the natural norm of the residual
} Rotations;

// The next u is in former_u, until `shift`.
static void normalise(const kry_cycle *cycle, const Lanczos *lanczos) {
  kry_context ctx = cycle->ctx;
  kry_scalar flag = kry_cycle_scalar(cycle, KRY_BOOL);
  kry_pc_apply(ctx, cycle->pc, lanczos->former_u, lanczos->next_z);
  real_dot(cycle, lanczos->former_u, lanczos->next_z, lanczos->beta);
  kry_scalar_less(ctx, lanczos->beta, kry_real(0), flag);
  kry_cycle_fail_if(cycle, flag, KRY_DIVERGED_INDEFINITE_PC);
  kry_scalar_abs(ctx, lanczos->beta, lanczos->beta);
  kry_scalar_sqrt(ctx, lanczos->beta, lanczos->beta);
  divide_safely(ctx, kry_real(1), lanczos->beta, lanczos->inverse, flag);
}

static void shift(const kry_cycle *cycle, const Lanczos *lanczos) {
  kry_vec_scale(cycle->ctx, lanczos->inverse, lanczos->former_u);
  kry_vec_swap(cycle->ctx, lanczos->former_u, lanczos->u);
  kry_vec_axpby(cycle->ctx, lanczos->inverse, lanczos->next_z, kry_real(0), lanczos->z);
}

static void extend(const kry_cycle *cycle, const Lanczos *lanczos) {
  kry_context ctx = cycle->ctx;
  kry_scalar minus_beta = real_scalar(cycle), minus_alpha = real_scalar(cycle);
  kry_scalar_neg(ctx, lanczos->beta, minus_beta);
  kry_mat_mult(ctx, cycle->A, lanczos->z, lanczos->next_z);
  kry_vec_aypx(ctx, minus_beta, lanczos->next_z, lanczos->former_u);
  real_dot(cycle, lanczos->z, lanczos->former_u, lanczos->alpha);
  kry_scalar_neg(ctx, lanczos->alpha, minus_alpha);
  kry_vec_axpy(ctx, minus_alpha, lanczos->u, lanczos->former_u);
  normalise(cycle, lanczos);
}

// result = a b + c d, or minus.
static void combine(const kry_cycle *cycle, kry_scalar a, kry_scalar b, bool adds, kry_scalar c, kry_scalar d,
                    kry_scalar result) {
  kry_scalar second = real_scalar(cycle);
  kry_scalar_mul(cycle->ctx, c, d, second);
  kry_scalar_mul(cycle->ctx, a, b, result);
  (adds ? kry_scalar_add : kry_scalar_sub)(cycle->ctx, result, second, result);
}

static void move(const kry_cycle *cycle, const Lanczos *lanczos, const Rotations *rotations) {
  kry_context ctx = cycle->ctx;
  kry_scalar cosine = rotations->cosine, sine = rotations->sine;
  kry_scalar of_w = real_scalar(cycle), of_former_w = real_scalar(cycle), of_z = real_scalar(cycle);
  kry_scalar diagonal = real_scalar(cycle), pivot = real_scalar(cycle), step = real_scalar(cycle);
  combine(cycle, cosine, rotations->above, true, sine, lanczos->alpha, of_w);
  combine(cycle, sine, rotations->above, false, cosine, lanczos->alpha, diagonal);
  kry_scalar_copy(ctx, rotations->two_above, of_former_w);
  kry_scalar_mul(ctx, sine, lanczos->beta, rotations->two_above);
  kry_scalar_mul(ctx, cosine, lanczos->beta, rotations->above);
  kry_scalar_neg(ctx, rotations->above, rotations->above);
  find_rotation(cycle, diagonal, lanczos->beta, pivot, cosine, sine);
  kry_scalar_mul(ctx, cosine, rotations->rest, step);
  kry_scalar_mul(ctx, sine, rotations->rest, rotations->rest);

  // The new w is (z - of_w w - of_former_w former_w) / pivot.
  divide_safely(ctx, kry_real(1), pivot, of_z, kry_cycle_scalar(cycle, KRY_BOOL));
  kry_scalar_neg(ctx, of_z, pivot);
  kry_scalar_mul(ctx, pivot, of_w, of_w);
  kry_scalar_mul(ctx, pivot, of_former_w, of_former_w);
  kry_vec_axpbypcz(ctx, of_z, lanczos->z, of_w, rotations->w, of_former_w, rotations->former_w);
  kry_vec_swap(ctx, rotations->w, rotations->former_w);
  kry_vec_axpy(ctx, step, rotations->w, cycle->x);
}

// r = sine^2 r - rest cosine u, and alike for M^-1 r with z.
static void follow_residual(const kry_cycle *cycle, const Rotations *rotations, kry_vec next, kry_scalar norm) {
  kry_context ctx = cycle->ctx;
  kry_scalar of_r = real_scalar(cycle), of_next = real_scalar(cycle);
  kry_scalar_mul(ctx, rotations->sine, rotations->sine, of_r);
  kry_scalar_mul(ctx, rotations->rest, rotations->cosine, of_next);
  kry_scalar_neg(ctx, of_next, of_next);
  kry_vec_axpby(ctx, of_next, next, of_r, cycle->r);
  kry_vec_norm(ctx, cycle->r, norm);
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  Lanczos lanczos = {zero_vector(cycle), zero_vector(cycle), zero_vector(cycle), zero_vector(cycle),
                     real_scalar(cycle), real_scalar(cycle), real_scalar(cycle)};
  Rotations rotations = {zero_vector(cycle),
                         zero_vector(cycle),
                         scalar_from(cycle, KRY_F64, -1),
                         scalar_from(cycle, KRY_F64, 0),
                         scalar_from(cycle, KRY_F64, 0),
                         scalar_from(cycle, KRY_F64, 0),
                         real_scalar(cycle)};
  bool is_natural = cycle->norm_type == KRY_NORM_NATURAL, follows_z = cycle->norm_type == KRY_NORM_PRECONDITIONED;
  kry_scalar norm = is_natural ? rotations.rest : real_scalar(cycle);

  kry_vec_copy(ctx, cycle->r, lanczos.former_u);
  normalise(cycle, &lanczos);
  if (follows_z) kry_vec_copy(ctx, lanczos.next_z, cycle->r);
  shift(cycle, &lanczos);
  kry_scalar_copy(ctx, lanczos.beta, rotations.rest);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  extend(cycle, &lanczos);
  move(cycle, &lanczos, &rotations);
  shift(cycle, &lanczos);
  if (!is_natural) follow_residual(cycle, &rotations, follows_z ? lanczos.z : lanczos.u, norm);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(ctx);
}

const kry_method method_minres = {"minres", record_cycle, KRY_METHOD_HERMITIAN | KRY_METHOD_ANY_NORM};
