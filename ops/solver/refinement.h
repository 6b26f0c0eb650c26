// Cycles in another precision than the data's. Each gains a few digits, from a residual in the data's.
#pragma once

#include "ops/solver/frame.h"

typedef struct {
  kry_scalar former_measure; // before the cycle
  kry_scalar former_scale;   // of the direction; 0 if it is not to be resumed
} Refinement;

// Without a norm, nothing can stall.
static inline bool may_fall_back(const Frame *frame) {
  return solver_is_mixed(frame->solver) && frame->settings->norm_type != KRY_NORM_NONE;
}

// Before the cycles. Gives the cycle its own r and x.
Refinement refinement_begin(Frame *frame);
// When the frame's r and targets are ready.
void refinement_begin_cycle(const Frame *frame, const Refinement *refinement);
// In each iteration, if the frame has a mark: fails a column whose estimate has stopped falling.
void refinement_watch(const Frame *frame);
// Leaves the cycle's x in frame->correction.
void refinement_end_cycle(const Frame *frame, const Refinement *refinement);
// With the new measure: fails a column whose residual has not followed the estimate.
void refinement_judge(const Frame *frame, const Refinement *refinement);
// Before the cycles in the data's precision: takes back the reasons that the lower one may be to blame for.
void refinement_fall_back(const Frame *frame);
