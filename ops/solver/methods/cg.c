// Conjugate gradients, for a Hermitian matrix and preconditioner that are both definite.
#include "ops/solver/methods/steps.h"

typedef struct {
  kry_vec z, p, q;
  kry_scalar rz, next_rz, pq, first_pq, alpha, minus_alpha, beta, norm, flag;
} Work;

static void update_residual(const kry_cycle *cycle, const Work *work) {
  kry_mat_mult(cycle->ctx, cycle->A, work->p, work->q);
  real_dot(cycle, work->p, work->q, work->pq);
  find_cg_step(cycle, work->rz, work->pq, work->first_pq, work->flag, work->alpha);
  kry_scalar_neg(cycle->ctx, work->alpha, work->minus_alpha);
  kry_vec_axpy(cycle->ctx, work->minus_alpha, work->q, cycle->r);
}

static void find_beta(const kry_cycle *cycle, const Work *work) {
  real_dot(cycle, cycle->r, work->z, work->next_rz);
  find_cg_direction(cycle, work->next_rz, work->rz, work->flag, work->beta);
}

// A column that has left keeps its direction.
static void turn(const kry_cycle *cycle, const Work *work) {
  if (cycle->columns == 1)
    kry_vec_aypx(cycle->ctx, work->beta, work->z, work->p);
  else
    kry_vec_axpby(cycle->ctx, cycle->is_running, work->z, work->beta, work->p);
}

// A vector that is destroyed within the recording needs no memory if it never leaves a pass.
static kry_vec temporary(const kry_cycle *cycle) {
  kry_vec v = NULL;
  kry_vec_duplicate(cycle->ctx, cycle->r, &v);
  return v;
}

// The same, but making z again. A factor that follows from beta keeps that in the pass that needs it.
static void turn_without_z(const kry_cycle *cycle, const Work *work) {
  kry_context ctx = cycle->ctx;
  kry_vec r = temporary(cycle), z = temporary(cycle);
  kry_scalar_is_finite(ctx, work->beta, work->flag);
  kry_scalar_and(ctx, work->flag, cycle->is_running, work->flag);
  kry_vec_axpby(ctx, work->flag, cycle->r, kry_real(0), r);
  kry_pc_apply(ctx, cycle->pc, r, z);
  kry_vec_aypx(ctx, work->beta, z, work->p);
  kry_vec_destroy(r);
  kry_vec_destroy(z);
}

// Two reductions and three passes over the vectors.
static void record_merged(const kry_cycle *cycle, const Work *work, bool stores_z) {
  kry_context ctx = cycle->ctx;
  kry_vec first_z = cycle->direction ? work->z : work->p;
  kry_pc_apply(ctx, cycle->pc, cycle->r, first_z);
  real_dot(cycle, cycle->r, first_z, work->rz);
  if (cycle->direction) kry_vec_axpy(ctx, kry_real(1), work->z, work->p);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  update_residual(cycle, work);
  if (work->z != cycle->r) kry_pc_apply(ctx, cycle->pc, cycle->r, work->z);
  kry_cycle_norm(cycle, cycle->r, work->z, work->norm);
  find_beta(cycle, work);
  kry_vec_axpy(ctx, work->alpha, work->p, cycle->x);
  (stores_z ? turn : turn_without_z)(cycle, work);
  kry_cycle_end_iteration(cycle, work->norm);
  kry_loop_end(ctx);
  // The next cycle has a better z.
  if (cycle->direction) kry_vec_axpy(ctx, kry_real(-1), work->z, work->p);
}

// One more reduction, so that the last residual is not preconditioned.
static void record_testing_first(const kry_cycle *cycle, const Work *work) {
  kry_context ctx = cycle->ctx;
  kry_scalar_copy(ctx, kry_real(INFINITY), work->rz); // so the first beta is 0
  kry_vec_set(ctx, kry_real(0), work->p);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  kry_pc_apply(ctx, cycle->pc, cycle->r, work->z);
  find_beta(cycle, work);
  turn(cycle, work);
  update_residual(cycle, work);
  kry_vec_axpy(ctx, work->alpha, work->p, cycle->x);
  kry_cycle_norm(cycle, cycle->r, NULL, work->norm);
  kry_cycle_end_iteration(cycle, work->norm);
  kry_loop_end(ctx);
}

static void record_cycle(const kry_cycle *cycle) {
  // Reading a diagonal again costs no more than writing z and reading it back, and leaves a vector fewer in the cache.
  bool can_spare_z = cycle->has_cheap_pc && !cycle->direction;
  bool is_plain = can_spare_z && cycle->has_no_pc;
  bool stores_z = !can_spare_z || is_plain;
  Work work = {is_plain   ? cycle->r
               : stores_z ? kry_cycle_vector(cycle, 1)
                          : temporary(cycle),
               cycle->direction ? cycle->direction : kry_cycle_vector(cycle, 1), kry_cycle_vector(cycle, 1)};
  kry_scalar *const reals[] = {&work.rz,          &work.next_rz, &work.pq,  &work.alpha,
                               &work.minus_alpha, &work.beta,    &work.norm};
  for (size_t k = 0; k < sizeof reals / sizeof *reals; k++) *reals[k] = real_scalar(cycle);
  work.first_pq = scalar_from(cycle, KRY_F64, 0);
  work.flag = kry_cycle_scalar(cycle, KRY_BOOL);
  bool norm_needs_pc = cycle->norm_type == KRY_NORM_PRECONDITIONED || cycle->norm_type == KRY_NORM_NATURAL;
  if (cycle->has_strong_pc && !norm_needs_pc)
    record_testing_first(cycle, &work);
  else
    record_merged(cycle, &work, stores_z);
  if (!stores_z) kry_vec_destroy(work.z);
}

const kry_method method_cg = {
    "cg", record_cycle, KRY_METHOD_HERMITIAN | KRY_METHOD_ANY_NORM | KRY_METHOD_KEEPS_COLUMNS | KRY_METHOD_RESUMES};
