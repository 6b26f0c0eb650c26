// The space that a solver keeps from one solve to the next. Only U lasts: each solve finds its image anew, so it may
// have any matrix, preconditioner and side.
#pragma once

#include "ops/solver/frame.h"

// For each column of a block method, and otherwise in all.
int64_t recycled_count(const Settings *settings);

typedef struct {
  kry_vec space, image; // with columns of padding
  kry_scalar is_stale;  // the image must be found anew
  kry_scalar former_measure;
} Recycling;

// Before the cycles. Gives the cycle its two panels.
Recycling recycling_begin(Frame *frame);
// Uses the cycle's x.
void recycling_begin_cycle(const Frame *frame, const Recycling *recycling);
// Makes the image orthonormal again.
void recycling_end_cycle(const Frame *frame);
// With the new measure. The image is carried by recurrences, which may have drifted if that is far from the estimate.
void recycling_judge(const Frame *frame, const Recycling *recycling);
