#include "ops/solver/verdict.h"

void take_norms(const Frame *frame, kry_vec v, kry_scalar norm, kry_scalar measure) {
  kry_context ctx = frame->cycle.ctx;
  kry_vec_norm(ctx, v, norm);
  if (!measures_with_pc(frame)) {
    kry_scalar_copy(ctx, norm, measure);
    return;
  }
  record_division(frame, v, norm, frame->correction);
  kry_pc_apply(ctx, frame->pc, frame->correction, frame->spare);
  record_measure(frame, frame->correction, frame->spare, measure);
  kry_scalar_mul(ctx, measure, norm, measure);
}

static void give_reason_if(const Frame *frame, kry_scalar condition, kry_scalar reason) {
  kry_scalar_select(frame->cycle.ctx, condition, reason, frame->reason, frame->reason);
}

static void judge_norms(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar holds = frame->flag, also = frame->stop;
  kry_scalar_less_equal(ctx, frame->measure, frame->tolerance, holds);
  // A preconditioner that is singular, indefinite or just poor can make any residual look small.
  if (needs_both_norms(frame)) {
    kry_scalar_less_equal(ctx, frame->residual_norm, frame->true_tolerance, also);
    kry_scalar_and(ctx, holds, also, holds);
  } else if (measures_with_pc(frame)) {
    kry_scalar_and(ctx, holds, frame->measure, holds);
  }
  give_reason_if(frame, holds, kry_int(KRY_CONVERGED_RTOL));
  kry_scalar_less_equal(ctx, frame->measure, kry_real(frame->settings->atol), also);
  kry_scalar_and(ctx, holds, also, holds);
  if (measures_with_pc(frame)) kry_scalar_select(ctx, frame->residual_norm, holds, kry_bool(true), holds);
  give_reason_if(frame, holds, kry_int(KRY_CONVERGED_ATOL));
}

static void require_finite(const Frame *frame, kry_scalar norm) {
  kry_scalar_is_finite(frame->cycle.ctx, norm, frame->flag);
  kry_scalar_select(frame->cycle.ctx, frame->flag, frame->reason, kry_int(KRY_DIVERGED_NANORINF), frame->reason);
}

// The cycle's limit is that of the column that has the most left.
static void keep_former_reasons(const Frame *frame, kry_scalar former) {
  const kry_cycle *cycle = &frame->cycle;
  give_reason_if(frame, former, former);
  kry_scalar_select(cycle->ctx, frame->reason, kry_int(0), frame->iterations_left, frame->iterations_left);
  if (cycle->columns > 1)
    kry_scalar_greatest(cycle->ctx, frame->iterations_left, cycle->iterations_left, kry_no_scalar());
}

// Later tests overrule earlier ones.
void judge(const Frame *frame, const LeastSquares *least) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar holds = frame->flag, reason = frame->reason, former = kry_cycle_scalar(cycle, KRY_INT);
  kry_scalar at_end = kry_int(cycle->norm_type == KRY_NORM_NONE ? KRY_CONVERGED_ITS : KRY_DIVERGED_ITS);
  kry_scalar users_reason = frame->settings->test ? kry_cycle_scalar(cycle, KRY_INT) : kry_no_scalar();
  if (frame->settings->test) record_users_test(frame, frame->measure, users_reason);
  kry_scalar_copy(ctx, reason, former);
  kry_scalar_sub(ctx, kry_int(frame->most_iterations), frame->iterations, frame->iterations_left);
  kry_scalar_select(ctx, frame->iterations_left, kry_int(KRY_CONVERGED_ITERATING), at_end, reason);
  kry_scalar_less(ctx, frame->limit, frame->measure, holds);
  give_reason_if(frame, holds, kry_int(KRY_DIVERGED_DTOL));
  give_reason_if(frame, frame->failure, frame->failure);
  give_reason_if(frame, frame->is_cancelled, kry_int(KRY_DIVERGED_USER));
  if (least) least_squares_judge(frame, least, holds);
  if (least && has_tolerances(frame)) give_reason_if(frame, holds, kry_int(KRY_CONVERGED_RTOL_NORMAL_EQUATIONS));
  judge_norms(frame);
  if (frame->settings->test) give_reason_if(frame, users_reason, users_reason);
  if (least) require_finite(frame, least->gradient);
  require_finite(frame, frame->measure);
  require_finite(frame, frame->rhs_measure);
  keep_former_reasons(frame, former);
}
