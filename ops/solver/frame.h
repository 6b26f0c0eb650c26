// What surrounds a method's cycles while a solve is recorded. Its scalars have an entry for each column.
#pragma once

#include "ops/solver/solver.h"

// A solve leaves these in a column of doubles for each of its own, followed by its history, and then by that of the
// true residual.
enum { REPORT_REASON, REPORT_ITERATIONS, REPORT_RESIDUAL, REPORT_RHS, REPORT_CONVERTED, REPORT_HISTORY };

typedef struct {
  kry_cycle cycle; // first, so that the method's calls find the rest
  kry_solver solver;
  const Settings *settings;
  Workspace *work;
  bool is_transposed, is_on_left;
  int64_t most_iterations; // by the end of the cycles that are being recorded

  // The system, in the data's precision, and the shells that stand between it and the method.
  kry_mat A, adjoint;
  kry_pc pc, no_pc;
  kry_vec b, x;
  kry_vec r, correction; // the cycle's own r and x, unless that has another precision
  kry_vec spare;         // for what the preconditioner makes of the residual

  // In the cycle's precision.
  kry_mat cycle_matrix;
  kry_vec product; // on the left, before the preconditioner
  kry_vec left_x;  // what x was in the columns that have left the cycle, if the method does not keep them

  kry_scalar iterations, iterations_left, failure, reason;
  kry_scalar rhs_norm, residual_norm;
  kry_scalar rhs_measure, measure; // the same two in the norm that is judged
  kry_scalar tolerance, limit;     // for the measure
  kry_scalar true_tolerance;       // for the residual's own norm
  kry_scalar scale;                // of the cycle's r and x
  kry_scalar unit;                 // an estimate times this is a measure
  kry_scalar target, cycle_limit;  // for an estimate
  kry_scalar estimate;             // the cycle's last, as a measure; only if something needs it
  kry_scalar mark, marked_at;      // an estimate to fall below, and the iteration that set it; only to fall back
  kry_scalar stop, flag;
  kry_scalar steps, is_cancelled, has_all_stopped; // 1 x 1
  kry_scalar report;
  int64_t history_length;
} Frame;

// For one column, unless the caller then sets more. frame_close follows it in any case.
[[nodiscard]] kry_status frame_open(kry_context ctx, kry_solver solver, bool is_transposed, Workspace *work,
                                    Frame *frame);
// Collective. Gives the cycle its type, and its matrix and preconditioner in that.
[[nodiscard]] kry_status frame_set_type(Frame *frame, kry_type type);
void frame_close(Frame *frame);
// The null spaces of the matrix that is solved with, and of its adjoint.
const NullSpace *frame_null_space(const Frame *frame, bool of_adjoint);
// A work vector like x.
kry_vec frame_vector(const Frame *frame);

// Records a whole solve, which leaves frame->report.
void record_solve(Frame *frame, kry_vec b, kry_vec x);
// Records or launches the method's set-up.
[[nodiscard]] kry_status run_set_up(kry_context ctx, kry_solver solver);

// to = from / norm, or 0 for a norm of 0.
void record_division(const Frame *frame, kry_vec from, kry_scalar norm, kry_vec to);
void record_measure(const Frame *frame, kry_vec r, kry_vec z, kry_scalar measure);
void record_users_test(const Frame *frame, kry_scalar measure, kry_scalar reason);
// Leaves the innermost loop unless some entry is true.
void record_break_unless_any(const Frame *frame, kry_scalar goes_on);

static inline bool frame_is_converted(const Frame *frame) {
  return frame->cycle.type != kry_mat_type(frame->A);
}

static inline bool is_overdetermined(const Frame *frame) {
  return kry_layout_rows(kry_mat_row_layout(frame->A)) > kry_layout_rows(kry_mat_column_layout(frame->A));
}

static inline bool frame_has_flag(const Frame *frame, unsigned flag) {
  return solver_method(frame->solver)->flags & flag;
}

static inline int64_t report_length(const Settings *settings, int64_t history_length) {
  return REPORT_HISTORY + (settings->monitors & KRY_MONITOR_TRUE_RESIDUAL ? 2 : 1) * history_length;
}

static inline bool keeps_true_residuals(const Frame *frame) {
  return frame->history_length > 0 && (frame->settings->monitors & KRY_MONITOR_TRUE_RESIDUAL);
}
