#include "ops/solver/refinement.h"

#include <math.h>

// What a cycle in single precision is asked to gain. One that resumes loses nothing by ending early, and must do so
// while its residual is still close to the true one.
static constexpr double single_reach = 1e-4;
static constexpr double resuming_reach = 1e-2;
// Once its residual has grown by this, rounding leaves it nothing to gain.
static constexpr double most_growth = 1e6;

// The iterations in which a cycle must halve its estimate, if it can fall back.
enum { PATIENCE = 500 };

static bool is_lower(const Frame *frame) {
  return kry_type_real(frame->cycle.type) == KRY_F32;
}

Refinement refinement_begin(Frame *frame) {
  kry_cycle *cycle = &frame->cycle;
  Refinement refinement = {kry_cycle_scalar(cycle, KRY_F64), kry_cycle_scalar(cycle, KRY_F64)};
  cycle->r = work_vector(frame->work, kry_vec_layout(frame->r), cycle->type, cycle->columns);
  cycle->x = kry_cycle_vector(cycle, 1);
  kry_scalar_copy(cycle->ctx, kry_real(0), refinement.former_scale);
  if (may_fall_back(frame)) {
    frame->mark = kry_cycle_scalar(cycle, KRY_F64);
    frame->marked_at = kry_cycle_scalar(cycle, KRY_INT);
    kry_scalar_copy(cycle->ctx, kry_real(INFINITY), frame->mark);
    kry_scalar_copy(cycle->ctx, kry_int(0), frame->marked_at);
  }
  if (!is_lower(frame) || !frame_has_flag(frame, KRY_METHOD_RESUMES) || cycle->has_strong_pc) return refinement;
  cycle->direction = kry_cycle_vector(cycle, 1);
  kry_vec_set(cycle->ctx, kry_real(0), cycle->direction);
  return refinement;
}

void refinement_begin_cycle(const Frame *frame, const Refinement *refinement) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar factor = kry_cycle_scalar(cycle, KRY_F64);
  kry_vec_convert(ctx, frame->r, cycle->r);
  kry_scalar_copy(ctx, frame->measure, refinement->former_measure);
  if (!is_lower(frame)) return;
  if (is_overdetermined(frame))
    kry_scalar_max(ctx, may_fall_back(frame) ? kry_real(0) : cycle->normal_target, kry_real(single_reach),
                   cycle->normal_target);
  kry_scalar_div(ctx, frame->measure, frame->unit, factor);
  if (may_fall_back(frame)) kry_scalar_mul(ctx, kry_real(most_growth), factor, frame->cycle_limit);
  kry_scalar_mul(ctx, kry_real(cycle->direction ? resuming_reach : single_reach), factor, factor);
  kry_scalar_max(ctx, frame->target, factor, frame->target);
  if (!cycle->direction) return;
  kry_scalar_div(ctx, refinement->former_scale, frame->scale, factor);
  kry_scalar_select(ctx, frame->scale, factor, kry_real(0), factor);
  kry_vec_scale(ctx, factor, cycle->direction);
}

void refinement_watch(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar half = kry_cycle_scalar(cycle, KRY_F64), waited = kry_cycle_scalar(cycle, KRY_INT), flag = frame->flag;
  kry_scalar_less(ctx, frame->estimate, frame->mark, flag);
  kry_scalar_mul(ctx, kry_real(0.5), frame->estimate, half);
  kry_scalar_select(ctx, flag, half, frame->mark, frame->mark);
  kry_scalar_select(ctx, flag, frame->iterations, frame->marked_at, frame->marked_at);
  kry_scalar_sub(ctx, frame->iterations, frame->marked_at, waited);
  kry_scalar_less_equal(ctx, kry_int(PATIENCE), waited, flag);
  kry_cycle_fail_if(cycle, flag, KRY_DIVERGED_BREAKDOWN);
}

// Where better cycles can follow, one that has made things worse is dropped.
void refinement_end_cycle(const Frame *frame, const Refinement *refinement) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_vec_convert(ctx, cycle->x, frame->correction);
  if (!may_fall_back(frame)) return;
  kry_scalar_less(ctx, frame->estimate, refinement->former_measure, frame->flag);
  kry_scalar_select(ctx, frame->flag, frame->scale, kry_real(0), frame->scale);
  kry_scalar_or(ctx, frame->flag, frame->failure, frame->flag);
  kry_scalar_select(ctx, frame->flag, frame->failure, kry_int(KRY_DIVERGED_BREAKDOWN), frame->failure);
}

static void fail_if_stalled(const Frame *frame, const Refinement *refinement) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar bound = kry_cycle_scalar(&frame->cycle, KRY_F64), has_stalled = frame->stop;
  // With nothing to fall back on, it goes on while it gains at all.
  kry_scalar_mul(ctx, kry_real(may_fall_back(frame) ? 0.1 : 0.9), refinement->former_measure, bound);
  kry_scalar_less(ctx, bound, frame->measure, has_stalled);
  // A cycle may just have been short. But those of a direct solve and of least squares do all that they can.
  bool is_final = may_fall_back(frame) && (frame_has_flag(frame, KRY_METHOD_ONE_ITERATION) || is_overdetermined(frame));
  kry_scalar_mul(ctx, kry_real(is_final ? 0 : 10), frame->estimate, bound);
  kry_scalar_less(ctx, bound, frame->measure, frame->flag);
  kry_scalar_and(ctx, has_stalled, frame->flag, has_stalled);
  kry_scalar_select(ctx, frame->failure, kry_bool(false), has_stalled, has_stalled);
  kry_scalar_select(ctx, has_stalled, kry_int(KRY_DIVERGED_BREAKDOWN), frame->failure, frame->failure);
}

void refinement_judge(const Frame *frame, const Refinement *refinement) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar bound = kry_cycle_scalar(&frame->cycle, KRY_F64);
  if (frame->settings->norm_type != KRY_NORM_NONE) fail_if_stalled(frame, refinement);
  kry_scalar_mul(ctx, kry_real(2), frame->estimate, bound);
  kry_scalar_less_equal(ctx, frame->measure, bound, frame->flag);
  kry_scalar_select(ctx, frame->flag, frame->scale, kry_real(0), refinement->former_scale);
}

void refinement_fall_back(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar stays = frame->stop, holds = frame->flag;
  kry_scalar_less(ctx, kry_int(0), frame->reason, stays);
  kry_scalar_equal(ctx, frame->reason, kry_int(KRY_CONVERGED_ITS), holds);
  kry_scalar_select(ctx, holds, kry_bool(false), stays, stays);
  kry_scalar_equal(ctx, frame->reason, kry_int(KRY_DIVERGED_USER), holds);
  kry_scalar_or(ctx, stays, holds, stays);
  kry_scalar_select(ctx, stays, frame->reason, kry_int(KRY_CONVERGED_ITERATING), frame->reason);
  kry_scalar_copy(ctx, kry_int(0), frame->failure);
}
