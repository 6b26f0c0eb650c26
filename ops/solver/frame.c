// The frame of every solve: cycles of the method, each followed by the true residual, which alone decides.
#include "ops/solver/frame.h"

#include <float.h>
#include <math.h>

#include "ops/solver/recycling.h"
#include "ops/solver/refinement.h"
#include "ops/solver/verdict.h"

static bool is_single(kry_type type) {
  return kry_type_real(type) == KRY_F32;
}

// In two steps, since the reciprocal of a tiny norm overflows.
void record_division(const Frame *frame, kry_vec from, kry_scalar norm, kry_vec to) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar inverse = kry_cycle_scalar(&frame->cycle, KRY_F64);
  kry_scalar_sqrt(ctx, norm, inverse);
  kry_scalar_div(ctx, kry_real(1), inverse, inverse);
  kry_scalar_select(ctx, norm, inverse, kry_real(0), inverse);
  if (from != to) kry_vec_copy(ctx, from, to);
  kry_vec_scale(ctx, inverse, to);
  kry_vec_scale(ctx, inverse, to);
}

static void take_residual(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  kry_vec r = frame->r;
  if (frame->settings->confirms) {
    kry_mat_residual(ctx, frame->A, frame->b, frame->x, r);
    return;
  }
  kry_mat_mult(ctx, frame->A, frame->x, r);
  kry_vec_aypx(ctx, kry_real(-1), frame->b, r);
}

static void take_first_residual(const Frame *frame) {
  if (frame->settings->has_guess) {
    take_residual(frame);
    return;
  }
  kry_vec_set(frame->cycle.ctx, kry_real(0), frame->x);
  kry_vec_copy(frame->cycle.ctx, frame->b, frame->r);
}

static void find_tolerance(const Frame *frame, kry_scalar of_rhs, kry_scalar tolerance) {
  const Settings *settings = frame->settings;
  kry_scalar_mul(frame->cycle.ctx, kry_real(has_tolerances(frame) ? settings->rtol : 0), of_rhs, tolerance);
  kry_scalar_max(frame->cycle.ctx, tolerance, kry_real(has_tolerances(frame) ? settings->atol : 0), tolerance);
}

static void begin(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  const Settings *settings = frame->settings;
  const kry_scalar counts[] = {frame->iterations, frame->steps, frame->reason};
  for (int k = 0; k < 3; k++) kry_scalar_copy(ctx, kry_int(0), counts[k]);
  take_norms(frame, frame->b, frame->rhs_norm, frame->rhs_measure);
  find_tolerance(frame, frame->rhs_measure, frame->tolerance);
  if (needs_both_norms(frame)) find_tolerance(frame, frame->rhs_norm, frame->true_tolerance);
  if (settings->has_guess) {
    // The solution for b = 0 is known, and no relative tolerance could be met on the way to it.
    kry_scalar_select(ctx, frame->rhs_norm, kry_bool(true), kry_bool(false), frame->stop);
    kry_vec_scale(ctx, frame->stop, frame->x);
  }
  take_first_residual(frame);
  take_norms(frame, frame->r, frame->residual_norm, frame->measure);
  kry_scalar_max(ctx, frame->rhs_measure, frame->measure, frame->limit);
  kry_scalar_mul(ctx, kry_real(settings->divtol), frame->limit, frame->limit);
  kry_poll_cancellation(ctx, frame->steps, frame->is_cancelled);
}

// Once the measure is small enough, it must go on falling by as much as the residual still has to.
static void aim_for_true_tolerance(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar lower = kry_cycle_scalar(&frame->cycle, KRY_F64);
  kry_scalar_div(ctx, frame->true_tolerance, frame->residual_norm, lower);
  kry_scalar_mul(ctx, lower, frame->measure, lower);
  kry_scalar_mul(ctx, lower, kry_real(0.5), lower);
  kry_scalar_less_equal(ctx, frame->measure, frame->tolerance, frame->flag);
  kry_scalar_select(ctx, frame->flag, lower, frame->target, frame->target);
}

// A column that has ended gets a scale of 0, and so an r of 0 and no correction.
static void scale_residual(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  if (cycle->columns > 1) kry_scalar_not(ctx, frame->reason, cycle->is_running);
  kry_scalar_select(ctx, frame->reason, kry_real(0), frame->residual_norm, frame->scale);
  kry_scalar_copy(ctx, frame->is_on_left ? frame->measure : frame->scale, frame->unit);
  record_division(frame, frame->r, frame->scale, frame->r);
  if (!frame->is_on_left) return;
  kry_scalar norm = kry_cycle_scalar(cycle, KRY_F64);
  kry_pc_apply(ctx, frame->pc, frame->r, frame->spare);
  kry_vec_norm(ctx, frame->spare, norm);
  kry_scalar_select(ctx, frame->reason, kry_real(0), norm, norm);
  kry_scalar_mul(ctx, frame->scale, norm, frame->scale);
  record_division(frame, frame->spare, norm, frame->r);
}

static void begin_cycle(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  scale_residual(frame);
  kry_vec_set(ctx, kry_real(0), cycle->x);
  if (frame->left_x) kry_vec_set(ctx, kry_real(0), frame->left_x);
  if (frame->estimate.object) kry_scalar_copy(ctx, frame->measure, frame->estimate);
  kry_scalar_div(ctx, frame->limit, frame->unit, frame->cycle_limit);
  kry_scalar_copy(ctx, frame->tolerance, frame->target);
  if (needs_both_norms(frame)) aim_for_true_tolerance(frame);
  kry_scalar_div(ctx, frame->target, frame->unit, frame->target);
  // An estimate in another norm must aim lower, or cycles would end just short of the tolerance again and again.
  if (frame->is_on_left && !measures_with_pc(frame)) kry_scalar_mul(ctx, kry_real(0.5), frame->target, frame->target);
  // Below this an estimate says nothing of the true residual, and the method's dots would soon underflow.
  kry_scalar_max(ctx, frame->target, kry_real(is_single(cycle->type) ? 1e-15 : 1e-100), frame->target);
}

// One that is not finite is dropped, so x stays finite.
static void add_correction(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  // The preconditioner keeps out the null space only to its precision, and a recycled space can bring in far more.
  int passes = frame_has_flag(frame, KRY_METHOD_RECYCLES) ? 2 : frame_is_converted(frame);
  for (int pass = 0; pass < passes; pass++)
    null_space_remove(frame->work, frame_null_space(frame, false), frame->is_transposed, frame->correction);
  if (frame->settings->confirms) {
    kry_scalar size = kry_cycle_scalar(cycle, KRY_F64), former_size = kry_cycle_scalar(cycle, KRY_F64);
    kry_scalar is_sound = frame->flag;
    kry_vec_norm(ctx, frame->correction, size);
    kry_vec_norm(ctx, frame->x, former_size);
    kry_scalar_mul(ctx, size, frame->scale, size);
    kry_scalar_add(ctx, size, former_size, size);
    kry_scalar_max(ctx, size, frame->scale, size); // the coefficient is rounded to x's type too
    kry_scalar_less_equal(ctx, size, kry_real(is_single(kry_vec_type(frame->x)) ? FLT_MAX : DBL_MAX), is_sound);
    kry_scalar_select(ctx, is_sound, frame->scale, kry_real(0), frame->scale);
    kry_scalar_or(ctx, is_sound, frame->failure, is_sound);
    kry_scalar_select(ctx, is_sound, frame->failure, kry_int(KRY_DIVERGED_NANORINF), frame->failure);
  }
  kry_vec_axpy(ctx, frame->scale, frame->correction, frame->x);
}

static void make_scalars(Frame *frame) {
  kry_cycle *cycle = &frame->cycle;
  const Settings *settings = frame->settings;
  kry_scalar *const reals[] = {&frame->rhs_norm,  &frame->residual_norm, &frame->rhs_measure,   &frame->measure,
                               &frame->tolerance, &frame->limit,         &frame->scale,         &frame->unit,
                               &frame->target,    &frame->cycle_limit,   &cycle->normal_target, &frame->true_tolerance};
  kry_scalar *const integers[] = {&frame->iterations, &frame->iterations_left, &frame->failure, &frame->reason};
  for (size_t k = 0; k < sizeof reals / sizeof *reals; k++) *reals[k] = kry_cycle_scalar(cycle, KRY_F64);
  for (size_t k = 0; k < sizeof integers / sizeof *integers; k++) *integers[k] = kry_cycle_scalar(cycle, KRY_INT);
  frame->stop = kry_cycle_scalar(cycle, KRY_BOOL);
  frame->flag = kry_cycle_scalar(cycle, KRY_BOOL);
  frame->is_cancelled = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
  frame->report = kry_cycle_dense(cycle, KRY_F64, report_length(settings, frame->history_length), cycle->columns);
  if (frame->history_length > 0 || settings->test || !settings->confirms ||
      frame_has_flag(frame, KRY_METHOD_RECYCLES) || solver_working_type(frame->solver) != cycle->type)
    frame->estimate = kry_cycle_scalar(cycle, KRY_F64);

  bool has_several = cycle->columns > 1;
  cycle->iterations_left = has_several ? kry_cycle_dense(cycle, KRY_INT, 1, 1) : frame->iterations_left;
  frame->steps = has_several ? kry_cycle_dense(cycle, KRY_INT, 1, 1) : frame->iterations;
  if (has_several) frame->has_all_stopped = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
  if (has_several && !cycle->only_smooths) cycle->is_running = kry_cycle_scalar(cycle, KRY_BOOL);
}

static void make_vectors(Frame *frame) {
  kry_cycle *cycle = &frame->cycle;
  frame->r = kry_cycle_vector_like(cycle, frame->b);
  frame->correction = cycle->only_smooths ? frame->x : frame_vector(frame);
  if (measures_with_pc(frame) || frame->is_on_left) frame->spare = frame_vector(frame);
  cycle->shows_x = keeps_true_residuals(frame) || frame->settings->watcher;
}

static void take_type(Frame *frame, kry_type type) {
  kry_cycle *cycle = &frame->cycle;
  kry_context_refuse(cycle->ctx, frame_set_type(frame, type));
  cycle->r = frame->r;
  cycle->x = frame->correction;
  cycle->direction = NULL;
  frame->mark = (kry_scalar){0};
  bool needs_copy = cycle->columns > 1 && !cycle->only_smooths && !frame_has_flag(frame, KRY_METHOD_KEEPS_COLUMNS);
  frame->left_x = needs_copy ? kry_cycle_vector(cycle, 1) : NULL;
}

static void report(const Frame *frame, int64_t row, kry_scalar value) {
  const kry_cycle *cycle = &frame->cycle;
  kry_scalar_copy(cycle->ctx, value,
                  kry_cycle_block(cycle, frame->report, kry_int(row), kry_int(1), kry_int(0), kry_int(cycle->columns)));
}

// Mixed precision repeats even a direct solve.
static int64_t most_iterations(const Frame *frame) {
  int64_t most = frame->settings->max_iterations;
  return frame_has_flag(frame, KRY_METHOD_ONE_ITERATION) && !may_fall_back(frame) && most > 1 ? 1 : most;
}

static void smooth(Frame *frame) {
  take_type(frame, frame->cycle.type);
  frame->cycle.iterations_left = kry_int(most_iterations(frame));
  take_first_residual(frame);
  if (most_iterations(frame) > 0) solver_method(frame->solver)->record_cycle(&frame->cycle);
  report(frame, REPORT_REASON, kry_int(KRY_CONVERGED_ITS));
  report(frame, REPORT_ITERATIONS, frame->cycle.iterations_left);
}

static void break_if_all_have_ended(const Frame *frame) {
  if (frame->cycle.columns == 1)
    kry_loop_break_if(frame->cycle.ctx, frame->reason);
  else
    record_break_unless_any(frame, frame->cycle.iterations_left);
}

// Each is NULL unless the cycles need it.
typedef struct {
  const Refinement *refinement;
  const Recycling *recycling;
  const LeastSquares *gradient;
} Aids;

static void run_cycle(const Frame *frame, Aids aids) {
  const kry_cycle *cycle = &frame->cycle;
  if (aids.recycling) recycling_begin_cycle(frame, aids.recycling);
  begin_cycle(frame);
  if (aids.refinement) refinement_begin_cycle(frame, aids.refinement);
  solver_method(frame->solver)->record_cycle(cycle);
  if (frame->left_x) kry_vec_aypx(cycle->ctx, cycle->is_running, frame->left_x, cycle->x);
  if (aids.recycling) recycling_end_cycle(frame);
  if (aids.refinement) refinement_end_cycle(frame, aids.refinement);
  add_correction(frame);
}

static void judge_cycle(const Frame *frame, Aids aids) {
  kry_context ctx = frame->cycle.ctx;
  if (!frame->settings->confirms && !aids.refinement) {
    kry_scalar_copy(ctx, frame->estimate, frame->measure);
    kry_scalar_select(ctx, frame->reason, frame->residual_norm, frame->measure, frame->residual_norm);
    judge(frame, NULL);
    break_if_all_have_ended(frame);
  }
  take_residual(frame);
  take_norms(frame, frame->r, frame->residual_norm, frame->measure);
  if (aids.recycling) recycling_judge(frame, aids.recycling);
  if (aids.refinement) refinement_judge(frame, aids.refinement);
  // Cycles may be too short for a GPU ever to look.
  kry_poll_cancellation(ctx, kry_int(0), frame->is_cancelled);
  judge(frame, aids.gradient);
  break_if_all_have_ended(frame);
}

// Each column that has not ended makes at least one iteration in every cycle.
static void run_cycles(Frame *frame, kry_type type, const LeastSquares *gradient) {
  take_type(frame, type);
  bool converts = frame_is_converted(frame), recycles = frame_has_flag(frame, KRY_METHOD_RECYCLES);
  Refinement refinement = converts ? refinement_begin(frame) : (Refinement){0};
  Recycling recycling = recycles ? recycling_begin(frame) : (Recycling){0};
  Aids aids = {converts ? &refinement : NULL, recycles ? &recycling : NULL, gradient};
  kry_loop_begin_scalar(frame->cycle.ctx, frame->cycle.iterations_left);
  run_cycle(frame, aids);
  judge_cycle(frame, aids);
  kry_loop_end(frame->cycle.ctx);
  if (converts) report(frame, REPORT_CONVERTED, frame->iterations);
}

// Only cycles in the data's precision can show that a least-squares solve has converged.
static void run_mixed_cycles(Frame *frame, const LeastSquares *gradient) {
  kry_context ctx = frame->cycle.ctx;
  run_cycles(frame, solver_working_type(frame->solver), NULL);
  frame->most_iterations = most_iterations(frame);
  refinement_fall_back(frame);
  if (gradient) kry_scalar_copy(ctx, kry_real(INFINITY), gradient->floor);
  judge(frame, gradient);
  if (frame_has_flag(frame, KRY_METHOD_ONE_ITERATION)) kry_scalar_copy(ctx, kry_int(KRY_DIVERGED_ITS), frame->failure);
  run_cycles(frame, kry_mat_type(frame->A), gradient);
}

static void iterate(Frame *frame) {
  LeastSquares least = is_overdetermined(frame) ? least_squares_begin(frame) : (LeastSquares){0};
  if (!is_overdetermined(frame)) frame->cycle.normal_target = kry_real(0);
  const LeastSquares *gradient = is_overdetermined(frame) ? &least : NULL;
  // Single precision may also fail by never meeting its target.
  int64_t most = most_iterations(frame);
  frame->most_iterations = may_fall_back(frame) ? most - most / 2 : most;
  begin(frame);
  judge(frame, gradient);
  if (frame->history_length > 0) report(frame, REPORT_HISTORY, frame->measure);
  if (keeps_true_residuals(frame)) report(frame, REPORT_HISTORY + frame->history_length, frame->residual_norm);

  if (solver_is_mixed(frame->solver))
    run_mixed_cycles(frame, gradient);
  else
    run_cycles(frame, solver_working_type(frame->solver), gradient);

  const kry_scalar results[] = {[REPORT_REASON] = frame->reason,
                                [REPORT_ITERATIONS] = frame->iterations,
                                [REPORT_RESIDUAL] = frame->residual_norm,
                                [REPORT_RHS] = frame->rhs_norm};
  for (int row = 0; row <= REPORT_RHS; row++) report(frame, row, results[row]);
}

// A second pass takes out the rounding errors of the first. If those were most of what was left, b had nothing else.
static void project_rhs(const Frame *frame, const NullSpace *ignored) {
  kry_context ctx = frame->cycle.ctx;
  const kry_scalar norms[] = {frame->rhs_norm, frame->residual_norm};
  for (int pass = 0; pass < 2; pass++) {
    null_space_remove(frame->work, ignored, frame->is_transposed, frame->b);
    kry_vec_norm(ctx, frame->b, norms[pass]);
  }
  kry_scalar_mul(ctx, norms[0], kry_real(0.5), norms[0]);
  kry_scalar_less(ctx, norms[1], norms[0], frame->flag);
  kry_scalar_not(ctx, frame->flag, frame->flag);
  kry_vec_scale(ctx, frame->flag, frame->b);
}

void record_solve(Frame *frame, kry_vec b, kry_vec x) {
  kry_context ctx = frame->cycle.ctx;
  const NullSpace *ignored = frame_null_space(frame, true);
  frame->b = b;
  frame->x = x;
  if (kry_vec_shares_entries(b, x) || ignored->basis) {
    frame->b = kry_cycle_vector_like(&frame->cycle, b);
    kry_vec_copy(ctx, b, frame->b);
  }
  make_scalars(frame);
  make_vectors(frame);
  if (ignored->basis) project_rhs(frame, ignored);
  kry_scalar_copy(ctx, kry_int(0), frame->failure);
  kry_scalar_copy(ctx, kry_real(0), frame->report);
  if (frame->cycle.only_smooths)
    smooth(frame);
  else
    iterate(frame);
}
