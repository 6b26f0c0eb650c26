// What a method calls while it records.
#include "ops/solver/refinement.h"

static const Frame *frame_of(const kry_cycle *cycle) {
  return (const Frame *)cycle;
}

static bool is_missing(const char *call, const kry_cycle *cycle) {
  if (!cycle) kry_error(KRY_ERR_ARGUMENT, "%s: cycle is NULL", call);
  return !cycle;
}

kry_vec kry_cycle_panel(const kry_cycle *cycle, kry_type type, int64_t columns) {
  if (is_missing(__func__, cycle)) return NULL;
  return work_vector(frame_of(cycle)->work, kry_mat_column_layout(frame_of(cycle)->A), type, columns);
}

kry_vec kry_cycle_vector(const kry_cycle *cycle, int64_t count) {
  if (is_missing(__func__, cycle)) return NULL;
  return kry_cycle_panel(cycle, cycle->type, count * cycle->columns);
}

kry_vec kry_cycle_vector_like(const kry_cycle *cycle, kry_vec like) {
  if (is_missing(__func__, cycle)) return NULL;
  return work_vector(frame_of(cycle)->work, kry_vec_layout(like), kry_vec_type(like), kry_vec_column_count(like));
}

kry_scalar kry_cycle_scalar(const kry_cycle *cycle, kry_type type) {
  if (is_missing(__func__, cycle)) return kry_no_scalar();
  return kry_cycle_dense(cycle, type, 1, cycle->columns);
}

kry_scalar kry_cycle_dense(const kry_cycle *cycle, kry_type type, int64_t rows, int64_t columns) {
  if (is_missing(__func__, cycle)) return kry_no_scalar();
  return work_dense(frame_of(cycle)->work, type, rows, columns);
}

kry_vec kry_cycle_columns(const kry_cycle *cycle, kry_vec v, kry_scalar first, kry_scalar count) {
  if (is_missing(__func__, cycle)) return NULL;
  return work_columns(frame_of(cycle)->work, v, first, count);
}

kry_scalar kry_cycle_block(const kry_cycle *cycle, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                           kry_scalar first_column, kry_scalar columns) {
  if (is_missing(__func__, cycle)) return kry_no_scalar();
  return work_block(frame_of(cycle)->work, s, first_row, rows, first_column, columns);
}

kry_scalar kry_cycle_entry(const kry_cycle *cycle, kry_scalar s, kry_scalar row, kry_scalar column) {
  return kry_cycle_block(cycle, s, row, kry_int(1), column, kry_int(1));
}

void record_measure(const Frame *frame, kry_vec r, kry_vec z, kry_scalar measure) {
  const kry_cycle *cycle = &frame->cycle;
  if (cycle->norm_type != KRY_NORM_NATURAL) {
    kry_vec_norm(cycle->ctx, cycle->norm_type == KRY_NORM_PRECONDITIONED ? z : r, measure);
    return;
  }
  kry_scalar dot = kry_cycle_scalar(cycle, cycle->wide);
  kry_vec_dot(cycle->ctx, r, z, dot);
  kry_scalar_abs(cycle->ctx, dot, measure);
  kry_scalar_sqrt(cycle->ctx, measure, measure);
}

void kry_cycle_norm(const kry_cycle *cycle, kry_vec r, kry_vec z, kry_scalar norm) {
  if (is_missing(__func__, cycle)) return;
  if (!cycle->only_smooths) record_measure(frame_of(cycle), r, z, norm);
}

void kry_cycle_fail_if(const kry_cycle *cycle, kry_scalar condition, kry_reason reason) {
  if (is_missing(__func__, cycle)) return;
  kry_scalar failure = frame_of(cycle)->failure;
  if (cycle->columns > 1) {
    kry_scalar holds = kry_cycle_scalar(cycle, KRY_BOOL);
    kry_scalar_and(cycle->ctx, condition, cycle->is_running, holds);
    condition = holds;
  }
  kry_scalar_select(cycle->ctx, condition, kry_int(reason), failure, failure);
}

void record_break_unless_any(const Frame *frame, kry_scalar goes_on) {
  kry_context ctx = frame->cycle.ctx;
  kry_scalar_any(ctx, goes_on, frame->has_all_stopped);
  kry_scalar_not(ctx, frame->has_all_stopped, frame->has_all_stopped);
  kry_loop_break_if(ctx, frame->has_all_stopped);
}

void kry_cycle_leave_if(const kry_cycle *cycle, kry_scalar condition) {
  if (is_missing(__func__, cycle)) return;
  const Frame *frame = frame_of(cycle);
  kry_context ctx = cycle->ctx;
  if (cycle->columns == 1) {
    kry_loop_break_if(ctx, condition);
    return;
  }
  if (frame->left_x) {
    kry_scalar leaves = kry_cycle_scalar(cycle, KRY_BOOL), some_leave = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
    kry_scalar_and(ctx, condition, cycle->is_running, leaves);
    kry_scalar_any(ctx, leaves, some_leave);
    kry_if_begin(ctx, some_leave);
    kry_vec_axpy(ctx, leaves, cycle->x, frame->left_x);
    kry_if_end(ctx);
  }
  kry_scalar_select(ctx, condition, kry_bool(false), cycle->is_running, cycle->is_running);
  record_break_unless_any(frame, cycle->is_running);
}

void record_users_test(const Frame *frame, kry_scalar measure, kry_scalar reason) {
  kry_context ctx = frame->cycle.ctx;
  const Settings *settings = frame->settings;
  kry_scalar_copy(ctx, kry_int(0), reason);
  kry_context_refuse(ctx,
                     settings->test(ctx, settings->test_data, frame->iterations, measure, frame->rhs_measure, reason));
}

// Past the end of the history, its last entry is overwritten.
static void add_to_history(const Frame *frame, int64_t first, kry_scalar norm) {
  const kry_cycle *cycle = &frame->cycle;
  kry_scalar row = kry_cycle_scalar(cycle, KRY_INT);
  kry_scalar_min(cycle->ctx, frame->iterations, kry_int(frame->history_length - 1), row);
  kry_scalar_add(cycle->ctx, row, kry_int(first), row);
  kry_scalar_select(cycle->ctx, cycle->is_running, row, kry_int(-1), row);
  kry_scalar_put(cycle->ctx, norm, row, frame->report);
}

static void keep_true_residual(const Frame *frame, kry_vec x) {
  const kry_cycle *cycle = &frame->cycle;
  kry_vec r = kry_cycle_vector_like(cycle, frame->b);
  kry_scalar norm = kry_cycle_scalar(cycle, KRY_F64);
  kry_mat_residual(cycle->ctx, frame->A, frame->b, x, r);
  kry_vec_norm(cycle->ctx, r, norm);
  add_to_history(frame, REPORT_HISTORY + frame->history_length, norm);
}

static void show_x(const Frame *frame) {
  kry_context ctx = frame->cycle.ctx;
  const Settings *settings = frame->settings;
  kry_vec x = frame_vector(frame);
  kry_vec_convert(ctx, frame->cycle.x, x);
  kry_vec_aypx(ctx, frame->scale, frame->x, x);
  if (keeps_true_residuals(frame)) keep_true_residual(frame, x);
  if (!settings->watcher) return;
  kry_ordering ordering = frame->solver->reordered.ordering;
  kry_vec shown = ordering ? work_vector(frame->work, kry_mat_column_layout(frame->solver->A), kry_vec_type(x),
                                         frame->cycle.columns)
                           : x;
  if (ordering) kry_scatter_apply(ctx, kry_ordering_scatter(ordering), KRY_REVERSE, KRY_INSERT, x, shown);
  kry_context_refuse(ctx, settings->watcher(ctx, settings->watcher_data, shown));
}

static void keep_estimate(const Frame *frame, kry_scalar norm) {
  const kry_cycle *cycle = &frame->cycle;
  kry_scalar latest = cycle->columns == 1 ? frame->estimate : kry_cycle_scalar(cycle, KRY_F64);
  kry_scalar_mul(cycle->ctx, norm, frame->unit, latest);
  if (cycle->columns > 1) kry_scalar_select(cycle->ctx, cycle->is_running, latest, frame->estimate, frame->estimate);
  if (frame->history_length > 0) add_to_history(frame, REPORT_HISTORY, latest);
}

static void ask_users_test(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_scalar reason = kry_cycle_scalar(cycle, KRY_INT);
  record_users_test(frame, frame->estimate, reason);
  kry_scalar_or(cycle->ctx, frame->stop, reason, frame->stop);
  kry_scalar_less(cycle->ctx, reason, kry_int(0), frame->flag);
  kry_scalar_and(cycle->ctx, frame->flag, cycle->is_running, frame->flag);
  kry_scalar_select(cycle->ctx, frame->flag, reason, frame->failure, frame->failure);
}

void kry_cycle_end_iteration(const kry_cycle *cycle, kry_scalar norm) {
  if (is_missing(__func__, cycle)) return;
  const Frame *frame = frame_of(cycle);
  kry_context ctx = cycle->ctx;
  kry_scalar stop = frame->stop, flag = frame->flag;
  if (cycle->only_smooths) return;
  kry_scalar_add(ctx, frame->iterations, cycle->is_running, frame->iterations);
  if (frame->estimate.object) keep_estimate(frame, norm);
  if (frame->mark.object) refinement_watch(frame);
  if (cycle->shows_x) show_x(frame);

  // Written so that a NaN stops it too.
  kry_scalar_less(ctx, frame->target, norm, stop);
  kry_scalar_less_equal(ctx, norm, frame->cycle_limit, flag);
  kry_scalar_and(ctx, stop, flag, stop);
  // The loop's own limit is for the column that has the most iterations left.
  if (cycle->columns > 1) {
    kry_scalar_add(ctx, frame->steps, kry_int(1), frame->steps);
    kry_scalar_less(ctx, frame->iterations, kry_int(frame->most_iterations), flag);
    kry_scalar_and(ctx, stop, flag, stop);
  }
  kry_scalar_not(ctx, stop, stop);
  if (frame->settings->test) ask_users_test(frame);
  kry_poll_cancellation(ctx, frame->steps, frame->is_cancelled);
  kry_scalar_or(ctx, stop, frame->is_cancelled, stop);
  kry_scalar_or(ctx, stop, frame->failure, stop);
  kry_cycle_leave_if(cycle, stop);
}
