// A solve as a future: polling, cancelling and waiting.
#include "ops/solver/handle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *kry_reason_name(kry_reason reason) {
  switch (reason) {
  case KRY_CONVERGED_ITERATING:
    return "CONVERGED_ITERATING";
  case KRY_CONVERGED_RTOL_NORMAL_EQUATIONS:
    return "CONVERGED_RTOL_NORMAL_EQUATIONS";
  case KRY_CONVERGED_RTOL:
    return "CONVERGED_RTOL";
  case KRY_CONVERGED_ATOL:
    return "CONVERGED_ATOL";
  case KRY_CONVERGED_ITS:
    return "CONVERGED_ITS";
  case KRY_CONVERGED_USER:
    return "CONVERGED_USER";
  case KRY_DIVERGED_ITS:
    return "DIVERGED_ITS";
  case KRY_DIVERGED_DTOL:
    return "DIVERGED_DTOL";
  case KRY_DIVERGED_BREAKDOWN:
    return "DIVERGED_BREAKDOWN";
  case KRY_DIVERGED_INDEFINITE_PC:
    return "DIVERGED_INDEFINITE_PC";
  case KRY_DIVERGED_NANORINF:
    return "DIVERGED_NANORINF";
  case KRY_DIVERGED_INDEFINITE_MAT:
    return "DIVERGED_INDEFINITE_MAT";
  case KRY_DIVERGED_PC_FAILED:
    return "DIVERGED_PC_FAILED";
  case KRY_DIVERGED_USER:
    return "DIVERGED_USER";
  }
  return "unknown";
}

kry_status handle_create(kry_context ctx, kry_solver solver, int64_t columns, int64_t history_length,
                         kry_solve_handle *solve) {
  int64_t length = report_length(&solver->settings, history_length);
  kry_solve_handle made = *solve = calloc(1, sizeof *made + length * columns * sizeof(double));
  if (!made) return kry_error(KRY_ERR_MEMORY, "out of host memory");
  made->columns = columns;
  made->report_length = length;
  made->history_length = history_length;
  made->monitors = solver->settings.monitors;
  memcpy(made->prefix, solver->prefix, PREFIX_SIZE);
  KRY_TRY(kry_context_create(ctx, &made->ctx));
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, length, columns, &made->report));
  // A recorded solve may never run, and -kry_check does not take a new scalar for zero.
  return kry_context_is_recording(ctx) ? kry_scalar_set_values(made->ctx, made->values, made->report) : KRY_OK;
}

void kry_solve_destroy(kry_solve_handle solve) {
  if (!solve) return;
  kry_scalar_destroy(solve->report);
  kry_context_destroy(solve->ctx);
  free(solve);
}

[[nodiscard]] static kry_status no_handle(const char *call) {
  return kry_error(KRY_ERR_ARGUMENT, "%s: an argument is NULL", call);
}

// The handle's context has only a call that waits for the report.
kry_status kry_solve_poll(kry_solve_handle solve, bool *has_ended) {
  if (!solve || !has_ended) return no_handle(__func__);
  if (!solve->is_polling) {
    KRY_TRY(kry_scalar_copy(solve->ctx, solve->report, solve->report));
    KRY_TRY(kry_context_flush(solve->ctx));
  }
  KRY_TRY(kry_context_query_idle(solve->ctx, has_ended));
  solve->is_polling = !*has_ended || solve->ticket != 0; // a recorded one may be launched again
  return KRY_OK;
}

kry_status kry_solve_has_converged(kry_context ctx, kry_solve_handle solve, kry_scalar has_converged) {
  if (!solve) return kry_context_refuse(ctx, no_handle(__func__));
  kry_scalar reasons = {0};
  KRY_TRY(kry_scalar_block_view(ctx, solve->report, kry_int(REPORT_REASON), kry_int(1), kry_int(0),
                                kry_int(solve->columns), &reasons));
  kry_status status = kry_scalar_less(ctx, kry_int(0), reasons, has_converged);
  kry_scalar_destroy(reasons);
  return status;
}

kry_status kry_solve_cancel(kry_solve_handle solve) {
  if (!solve) return no_handle(__func__);
  if (solve->ticket == 0)
    return kry_error(KRY_ERR_STATE, "%s: a recorded solve is cancelled with its graph, by kry_cancel", __func__);
  kry_cancel(solve->ticket);
  return KRY_OK;
}

static const double *values_of(kry_solve_handle solve, int64_t column) {
  return solve->values + column * solve->report_length;
}

static kry_solve_result result_of(kry_solve_handle solve, int64_t column) {
  const double *values = values_of(solve, column);
  return (kry_solve_result){(kry_reason)values[REPORT_REASON],
                            (int64_t)values[REPORT_ITERATIONS],
                            values[REPORT_RESIDUAL],
                            values[REPORT_RHS],
                            solve->device,
                            column,
                            (int64_t)values[REPORT_CONVERTED]};
}

static int64_t worst_column(kry_solve_handle solve) {
  int64_t worst = 0;
  for (int64_t column = 0; column < solve->columns; column++) {
    if (result_of(solve, column).reason <= 0) return column;
    if (result_of(solve, column).iterations > result_of(solve, worst).iterations) worst = column;
  }
  return worst;
}

// A recorded solve may have run again since, or not at all.
[[nodiscard]] static kry_status fetch(const char *call, kry_solve_handle solve) {
  if (solve->is_fetched) return KRY_OK;
  bool is_in_stage = kry_stage_begin(solve->ctx, "kry_solve_wait") == KRY_OK;
  kry_status status = kry_scalar_get_values(solve->ctx, solve->report, solve->values);
  if (is_in_stage) kry_stage_end(solve->ctx);
  KRY_TRY(status);
  solve->is_fetched = solve->ticket != 0;
  if (solve->is_fetched || result_of(solve, 0).reason != KRY_CONVERGED_ITERATING) return KRY_OK;
  return kry_error(
      KRY_ERR_STATE,
      "%s: the solve has not run, since its recording is still open, was not launched, or did not reach it", call);
}

[[nodiscard]] static kry_status check_column(const char *call, kry_solve_handle solve, int64_t column) {
  if (column >= 0 && column < solve->columns) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: there is no column %lld; the solve has %lld", call, (long long)column,
                   (long long)solve->columns);
}

kry_status kry_solve_get_column_sized(kry_solve_handle solve, int64_t column, kry_solve_result *result, size_t size) {
  if (!solve || !result) return no_handle("kry_solve_get_column");
  KRY_TRY(check_column("kry_solve_get_column", solve, column));
  KRY_TRY(fetch("kry_solve_get_column", solve));
  kry_solve_result outcome = result_of(solve, column);
  kry_copy_sized(&outcome, sizeof outcome, result, size);
  return KRY_OK;
}

static int64_t norms_kept(kry_solve_handle solve, int64_t column) {
  kry_solve_result result = result_of(solve, column);
  return result.iterations < solve->history_length ? result.iterations + 1 : solve->history_length;
}

// `column` is NULL for the worst.
[[nodiscard]] static kry_status get_history(const char *call, kry_solve_handle solve, const int64_t *column,
                                            int64_t capacity, double *norms, int64_t *count) {
  if (!solve || !count || (capacity > 0 && !norms)) return no_handle(call);
  if (column) KRY_TRY(check_column(call, solve, *column));
  if (solve->history_length == 0)
    return kry_error(KRY_ERR_STATE, "%s: kry_solver_set_history was not called before the solve", call);
  KRY_TRY(fetch(call, solve));
  int64_t chosen = column ? *column : worst_column(solve);
  for (*count = 0; *count < capacity && *count < norms_kept(solve, chosen); ++*count)
    norms[*count] = values_of(solve, chosen)[REPORT_HISTORY + *count];
  return KRY_OK;
}

kry_status kry_solve_get_history(kry_solve_handle solve, int64_t capacity, double *norms, int64_t *count) {
  return get_history(__func__, solve, NULL, capacity, norms, count);
}

kry_status kry_solve_get_column_history(kry_solve_handle solve, int64_t column, int64_t capacity, double *norms,
                                        int64_t *count) {
  return get_history(__func__, solve, &column, capacity, norms, count);
}

static void print_monitors(kry_solve_handle solve, int64_t column) {
  kry_solve_result result = result_of(solve, column);
  const double *estimates = values_of(solve, column) + REPORT_HISTORY, *true_norms = estimates + solve->history_length;
  if (solve->columns > 1) printf("Column %lld:\n", (long long)column);
  for (long long k = 0; k < norms_kept(solve, column); k++) {
    if (solve->monitors & KRY_MONITOR_RESIDUAL) printf("%3lld KSP Residual norm %14.12e\n", k, estimates[k]);
    if (solve->monitors & KRY_MONITOR_TRUE_RESIDUAL)
      printf("%3lld KSP estimated resid norm %14.12e true resid norm %14.12e ||r(i)||/||b|| %14.12e\n", k, estimates[k],
             true_norms[k], result.rhs_norm > 0 ? true_norms[k] / result.rhs_norm : 0);
  }
  if (solve->monitors & KRY_MONITOR_REASON)
    printf("Linear %s%ssolve %s due to %s iterations %lld\n", solve->prefix, solve->prefix[0] ? " " : "",
           result.reason > 0 ? "converged" : "did not converge", kry_reason_name(result.reason),
           (long long)result.iterations);
}

kry_status kry_solve_wait_sized(kry_solve_handle solve, kry_solve_result *result, size_t size) {
  if (!solve) return kry_error(KRY_ERR_ARGUMENT, "kry_solve_wait: the handle is NULL");
  kry_status status = fetch("kry_solve_wait", solve);
  bool prints = status == KRY_OK && solve->monitors && kry_context_rank(solve->ctx) == 0;
  for (int64_t column = 0; prints && column < solve->columns; column++) print_monitors(solve, column);
  kry_solve_result outcome = result_of(solve, worst_column(solve));
  if (status == KRY_OK && result) kry_copy_sized(&outcome, sizeof outcome, result, size);
  kry_solve_destroy(solve);
  return status;
}
