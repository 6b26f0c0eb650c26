#include "tools/command/report.h"

#include "tools/command/json.h"

static void end_json(FILE *out, const Outcome *outcome) {
  if (outcome->profile) fprintf(out, ", \"profile\": %s", outcome->profile);
  fprintf(out, "}\n");
}

static void begin(FILE *out, bool as_json, const Problem *problem, const kry_mat_info *matrix) {
  long long rows = matrix->rows, columns = matrix->columns, entries = matrix->entries;
  if (as_json)
    fprintf(out, "{\"rows\": %lld, \"cols\": %lld, \"nnz\": %lld", rows, columns, entries);
  else if (matrix->is_shell)
    fprintf(out, "matrix     %s: %lld x %lld, matrix-free\n", problem->name, rows, columns);
  else
    fprintf(out, "matrix     %s: %lld x %lld, %lld entries\n", problem->name, rows, columns, entries);
}

static double relative_residual(const kry_solve_result *result) {
  return result->residual_norm == 0 ? 0 : result->residual_norm / result->rhs_norm;
}

static void result_as_json(FILE *out, const kry_solve_result *result) {
  json_integer(out, "iterations", result->iterations);
  json_integer(out, "converted_iterations", result->converted_iterations);
  json_string(out, "reason", kry_reason_name(result->reason));
  json_integer(out, "reason_code", result->reason);
  json_real(out, "residual", result->residual_norm);
  json_real(out, "relative_residual", relative_residual(result));
}

static void columns_as_json(FILE *out, const Outcome *outcome) {
  fprintf(out, ", \"columns\": [");
  for (int64_t column = 0; column < outcome->column_count; column++) {
    fprintf(out, "%s{\"column\": %lld", column > 0 ? ", " : "", (long long)column);
    result_as_json(out, &outcome->columns[column]);
    fprintf(out, "}");
  }
  fprintf(out, "]");
}

static void solve_as_json(FILE *out, const Problem *problem, const Outcome *outcome) {
  json_string(out, "type", kry_type_name(problem->type));
  json_string(out, "ksp_type", outcome->method);
  json_string(out, "pc_type", outcome->preconditioner);
  json_string(out, "device", outcome->devices);
  json_integer(out, "ranks", outcome->ranks);
  json_integer(out, "rows_on_gpus", outcome->rows_on_gpus);
  json_integer(out, "gpu_bytes", outcome->gpu_bytes);
  result_as_json(out, &outcome->result);
  columns_as_json(out, outcome);
  json_real(out, "setup_seconds", outcome->setup_seconds);
  json_real(out, "solve_seconds", outcome->solve_seconds);
  json_integer(out, "kernels_per_iteration", outcome->plan.kernels);
  json_integer(out, "reductions_per_iteration", outcome->plan.reductions);
  end_json(out, outcome);
}

static const char *plural(int64_t count) {
  return count == 1 ? "" : "s";
}

// Without a norm, a solve that has made its iterations may be anywhere.
static const char *verdict(kry_reason reason) {
  if (reason == KRY_CONVERGED_ITS) return "not tested";
  return reason > 0 ? "converged" : "DID NOT CONVERGE";
}

static void columns_as_text(FILE *out, const Outcome *outcome) {
  int64_t converged = 0, fewest = INT64_MAX, most = 0;
  for (const kry_solve_result *result = outcome->columns; result < outcome->columns + outcome->column_count; result++) {
    converged += result->reason > 0 && result->reason != KRY_CONVERGED_ITS;
    if (result->iterations < fewest) fewest = result->iterations;
    if (result->iterations > most) most = result->iterations;
  }
  fprintf(out, "columns    %lld of %lld converged, after %lld to %lld iterations; column %lld follows\n",
          (long long)converged, (long long)outcome->column_count, (long long)fewest, (long long)most,
          (long long)outcome->result.column);
}

void report_solve(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome) {
  begin(out, as_json, problem, &outcome->matrix);
  if (as_json) {
    solve_as_json(out, problem, outcome);
    return;
  }
  const kry_solve_result *result = &outcome->result;
  const kry_plan_info *plan = &outcome->plan;
  fprintf(out, "solver     %s with %s, in %s, on %s, %d rank%s\n", outcome->method, outcome->preconditioner,
          kry_type_name(problem->type), outcome->devices, outcome->ranks, plural(outcome->ranks));
  if (outcome->rows_on_gpus > 0 && outcome->rows_on_gpus < outcome->matrix.rows)
    fprintf(out, "           %.3g%% of the rows on cuda\n",
            100 * (double)outcome->rows_on_gpus / (double)outcome->matrix.rows);
  if (outcome->column_count > 1) columns_as_text(out, outcome);
  fprintf(out, "result     %s: %s after %lld iteration%s\n", verdict(result->reason), kry_reason_name(result->reason),
          (long long)result->iterations, plural(result->iterations));
  if (result->converted_iterations > 0)
    fprintf(out, "           %lld of them in %s precision\n", (long long)result->converted_iterations,
            kry_type_real(problem->type) == KRY_F32 ? "double" : "single");
  fprintf(out, "residual   %.6e, relative %.6e\n", result->residual_norm, relative_residual(result));
  if (result->reason == KRY_DIVERGED_ITS && kry_type_real(problem->type) == KRY_F32)
    fprintf(out, "           single precision may not reach this tolerance; try -kry_type f64 or a larger -ksp_rtol\n");
  fprintf(out, "time       set-up %.3g s, solve %.3g s\n", outcome->setup_seconds, outcome->solve_seconds);
  if (plan->kernels > 0)
    fprintf(out, "iteration  %lld kernel%s, %lld reduction%s\n", (long long)plan->kernels, plural(plan->kernels),
            (long long)plan->reductions, plural(plan->reductions));
}

void report_info(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome) {
  const kry_mat_facts *matrix = &outcome->facts;
  begin(out, as_json, problem, &outcome->matrix);
  if (as_json) {
    json_string(out, "field", problem->file.field);
    json_bool(out, "symmetric", matrix->is_symmetric);
    json_bool(out, "hermitian", matrix->is_hermitian);
    json_real(out, "frobenius", matrix->frobenius_norm);
    end_json(out, outcome);
    return;
  }
  if (problem->file.format == KRY_FILE_PETSC)
    fprintf(out, "format     PETSc binary, read as %s with %d-bit indices\n", kry_type_name(problem->file.stored_type),
            problem->file.index_bits);
  fprintf(out, "field      %s\n", problem->file.field);
  fprintf(out, "symmetry   %s\n", matrix->is_symmetric ? "symmetric" : matrix->is_hermitian ? "hermitian" : "none");
  fprintf(out, "frobenius  %.17g\n", matrix->frobenius_norm);
}

void report_conversion(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome) {
  if (!as_json) return;
  begin(out, as_json, problem, &outcome->matrix);
  json_string(out, "type", kry_type_name(problem->type));
  end_json(out, outcome);
}
