// Pipelined conjugate gradients with residual replacement, after Cools and others. Rounding opens gaps between the
// recurrences and what they stand for, and each gap feeds the next. This follows bounds on them, and computes the
// vectors anew when that of r first passes the root of the precision times |r|.
#include "ops/solver/methods/pipecg.h"

typedef struct {
  kry_scalar x, r, u, w, p, s, q, z;     // the norms of those vectors
  kry_scalar matrix;                     // the most that A has stretched one
  kry_scalar r_gap, s_gap, w_gap, z_gap; // in units of the precision
  kry_scalar term, was_small, is_small, replaces;
} Gaps;

static void clear_gaps(const kry_cycle *cycle, const Gaps *gaps) {
  const kry_scalar all[] = {gaps->r_gap, gaps->s_gap, gaps->w_gap, gaps->z_gap};
  for (int k = 0; k < 4; k++) kry_scalar_copy(cycle->ctx, kry_real(0), all[k]);
}

static Gaps begin_gaps(const kry_cycle *cycle) {
  Gaps gaps;
  kry_scalar *const reals[] = {&gaps.x, &gaps.r,      &gaps.u,     &gaps.w,     &gaps.p,     &gaps.s,     &gaps.q,
                               &gaps.z, &gaps.matrix, &gaps.r_gap, &gaps.s_gap, &gaps.w_gap, &gaps.z_gap, &gaps.term};
  kry_scalar *const truths[] = {&gaps.was_small, &gaps.is_small, &gaps.replaces};
  for (size_t k = 0; k < sizeof reals / sizeof *reals; k++) *reals[k] = scalar_from(cycle, KRY_F64, 0);
  for (size_t k = 0; k < sizeof truths / sizeof *truths; k++) *truths[k] = kry_cycle_scalar(cycle, KRY_BOOL);
  kry_scalar_copy(cycle->ctx, kry_bool(true), gaps.was_small);
  return gaps;
}

static void take_norms(const kry_cycle *cycle, const PipeCg *cg, const Gaps *gaps) {
  const kry_vec vectors[] = {cycle->x, cg->r, cg->u, cg->w, cg->p, cg->s, cg->q, cg->z};
  const kry_scalar norms[] = {gaps->x, gaps->r, gaps->u, gaps->w, gaps->p, gaps->s, gaps->q, gaps->z};
  for (size_t k = 0; k < sizeof norms / sizeof *norms; k++) kry_vec_norm(cycle->ctx, vectors[k], norms[k]);
}

// gap += |weight| inherited + |A| input + output, for a recurrence of output = A input.
static void widen(kry_context ctx, const Gaps *gaps, kry_scalar weight, kry_scalar inherited, kry_scalar input,
                  kry_scalar output, kry_scalar gap) {
  kry_scalar_abs(ctx, weight, gaps->term);
  kry_scalar_mul(ctx, gaps->term, inherited, gaps->term);
  kry_scalar_add(ctx, gap, gaps->term, gap);
  kry_scalar_mul(ctx, gaps->matrix, input, gaps->term);
  kry_scalar_add(ctx, gap, gaps->term, gap);
  kry_scalar_add(ctx, gap, output, gap);
}

static void follow_gaps(const kry_cycle *cycle, const PipeCg *cg, const Gaps *gaps) {
  kry_context ctx = cycle->ctx;
  kry_scalar_div(ctx, gaps->z, gaps->q, gaps->term);
  kry_scalar_max(ctx, gaps->matrix, gaps->term, gaps->matrix);
  kry_scalar_mul(ctx, cg->beta, gaps->z_gap, gaps->z_gap);
  kry_scalar_mul(ctx, cg->beta, gaps->s_gap, gaps->s_gap);
  widen(ctx, gaps, kry_real(0), kry_real(0), gaps->q, gaps->z, gaps->z_gap);
  widen(ctx, gaps, kry_real(1), gaps->w_gap, gaps->p, gaps->s, gaps->s_gap);
  widen(ctx, gaps, cg->alpha, gaps->z_gap, gaps->u, gaps->w, gaps->w_gap);
  widen(ctx, gaps, cg->alpha, gaps->s_gap, gaps->x, gaps->r, gaps->r_gap);

  kry_scalar_mul(ctx, kry_real(sqrt(pipelined_precision(cycle))), gaps->r_gap, gaps->term);
  kry_scalar_less_equal(ctx, gaps->term, gaps->r, gaps->is_small);
  kry_scalar_less(ctx, gaps->is_small, gaps->was_small, gaps->replaces);
  kry_scalar_copy(ctx, gaps->is_small, gaps->was_small);
}

static void replace(const kry_cycle *cycle, const PipeCg *cg, kry_vec rhs) {
  kry_context ctx = cycle->ctx;
  kry_mat_mult(ctx, cycle->A, cycle->x, cg->r);
  kry_vec_aypx(ctx, kry_real(-1), rhs, cg->r);
  kry_pc_apply(ctx, cycle->pc, cg->r, cg->u);
  kry_mat_mult(ctx, cycle->A, cg->u, cg->w);
  kry_mat_mult(ctx, cycle->A, cg->p, cg->s);
  kry_pc_apply(ctx, cycle->pc, cg->s, cg->q);
  kry_mat_mult(ctx, cycle->A, cg->q, cg->z);
  pipecg_reduce(cycle, cg);
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  kry_vec rhs = kry_cycle_vector(cycle, 1);
  kry_vec_copy(ctx, cycle->r, rhs);
  PipeCg cg = pipecg_begin(cycle, 10 * pipelined_precision(cycle));
  Gaps gaps = begin_gaps(cycle);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  pipecg_update(cycle, &cg);
  take_norms(cycle, &cg, &gaps);
  pipecg_reduce(cycle, &cg);
  follow_gaps(cycle, &cg, &gaps);
  kry_cycle_end_iteration(cycle, cg.norm);

  kry_scalar some_replace = kry_cycle_dense(cycle, KRY_BOOL, 1, 1); // and then all do
  kry_scalar_and(ctx, gaps.replaces, cycle->is_running, gaps.replaces);
  kry_scalar_any(ctx, gaps.replaces, some_replace);
  kry_if_begin(ctx, some_replace);
  replace(cycle, &cg, rhs);
  clear_gaps(cycle, &gaps);
  kry_if_end(ctx);
  pipecg_turn(cycle, &cg);
  kry_loop_end(ctx);
}

const kry_method method_pipecgrr = {"pipecgrr", record_cycle, KRY_METHOD_HERMITIAN | KRY_METHOD_ANY_NORM};
