#include "tools/command/solve.h"

#include <stdlib.h>
#include <string.h>

#include "tools/command/placement.h"
#include "tools/command/progress.h"

enum { MAX_REPEATS = 1000000, MAX_HISTORY = 1000000 };

typedef struct {
  kry_mat A;
  kry_vec b, x;
  kry_solver solver;
  kry_scalar norms;
  double *seconds;
  int64_t repeats;
  double *history; // for a plot
  int64_t history_length;
} Objects;

// On a matrix of one entry, so that a mistake shows before a large one has been read.
[[nodiscard]] static kry_status try_solver_options(kry_context ctx) {
  kry_mat tiny = NULL;
  kry_solver solver = NULL;
  kry_status status = kry_mat_create_gallery(ctx, "poisson7", 1, KRY_F64, &tiny);
  if (status == KRY_OK) status = kry_solver_create(ctx, tiny, &solver);
  if (status == KRY_OK) status = kry_solver_set_from_options(solver);
  kry_solver_destroy(solver);
  kry_mat_destroy(tiny);
  return kry_context_agree(ctx, status);
}

[[nodiscard]] static kry_status read_repeats(const char *text, int64_t *repeats) {
  char *end = NULL;
  *repeats = text ? strtoll(text, &end, 10) : 1;
  if (!text || (*end == '\0' && *repeats >= 1 && *repeats <= MAX_REPEATS)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "-repeat needs 1 to %d, not '%s'", MAX_REPEATS, text);
}

// An element operator is assembled for a preconditioner that needs more than its diagonal.
[[nodiscard]] static kry_status assemble_for_pc(kry_context ctx, const Objects *objects) {
  const char *pc = "jacobi";
  KRY_TRY(kry_options_get_string(ctx, "-pc_type", &pc));
  if (has_entries(objects->A) || strcmp(pc, "none") == 0 || strcmp(pc, "jacobi") == 0 || strcmp(pc, "poly") == 0)
    return KRY_OK;
  kry_mat P = NULL;
  KRY_TRY(kry_mat_create_assembled(ctx, objects->A, &P));
  kry_status status = kry_solver_set_matrices(objects->solver, objects->A, P);
  kry_mat_destroy(P);
  return status;
}

[[nodiscard]] static kry_status create_system(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                              Objects *objects) {
  progress_say(arguments->file ? "reading the matrix" : "making the matrix");
  KRY_TRY(problem_load_matrix(ctx, arguments, problem, &objects->A));
  progress_say("setting up");
  KRY_TRY(kry_solver_create(ctx, objects->A, &objects->solver));
  KRY_TRY(assemble_for_pc(ctx, objects));
  KRY_TRY(kry_solver_set_from_options(objects->solver));
  KRY_TRY(problem_load_rhs(ctx, arguments, problem, objects->A, &objects->b));
  KRY_TRY(kry_context_agree(ctx, kry_vec_create(ctx, kry_mat_column_layout(objects->A), problem->type,
                                                kry_vec_column_count(objects->b), &objects->x)));
  KRY_TRY(kry_vec_set(ctx, kry_real(0), objects->x));
  KRY_TRY(kry_solver_set_history(objects->solver, arguments->plot));
  KRY_TRY(kry_solver_set_initial_guess_nonzero(objects->solver, false));
  KRY_TRY(kry_solver_set_up(objects->solver));
  return kry_context_agree(ctx, kry_context_synchronize(ctx));
}

static void destroy_system(Objects *objects) {
  kry_solver_destroy(objects->solver);
  kry_vec_destroy(objects->x);
  kry_vec_destroy(objects->b);
  kry_mat_destroy(objects->A);
  objects->solver = NULL;
  objects->x = objects->b = NULL;
  objects->A = NULL;
}

[[nodiscard]] static kry_status set_up(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                       Objects *objects) {
  KRY_TRY(read_repeats(arguments->repeats, &objects->repeats));
  KRY_TRY(try_solver_options(ctx));
  if (arguments->plot) {
    objects->history = calloc(MAX_HISTORY, sizeof(double));
    KRY_TRY(kry_context_agree(ctx, objects->history ? KRY_OK : kry_error(KRY_ERR_MEMORY, "out of host memory")));
  }
  KRY_TRY(create_system(ctx, arguments, problem, objects));
  bool has_changed = false;
  KRY_TRY(revise_balance(ctx, objects->solver, objects->b, objects->x, &has_changed));
  if (!has_changed) return KRY_OK;
  destroy_system(objects);
  return create_system(ctx, arguments, problem, objects);
}

[[nodiscard]] static kry_status make_room_for_columns(kry_context ctx, const Objects *objects, Outcome *outcome) {
  outcome->column_count = kry_vec_column_count(objects->b);
  outcome->columns = calloc(outcome->column_count, sizeof *outcome->columns);
  return kry_context_agree(ctx, outcome->columns ? KRY_OK : kry_error(KRY_ERR_MEMORY, "out of host memory"));
}

[[nodiscard]] static kry_status read_entry(kry_context ctx, kry_scalar row, int64_t column, double *value) {
  kry_scalar entry = {0};
  KRY_TRY(kry_scalar_block_view(ctx, row, kry_int(0), kry_int(1), kry_int(column), kry_int(1), &entry));
  kry_status status = kry_scalar_get_real(ctx, entry, value);
  kry_scalar_destroy(entry);
  return status;
}

// x stays 0, so the residual is b.
[[nodiscard]] static kry_status note_failed_preconditioner(kry_context ctx, Objects *objects, Outcome *outcome) {
  progress_say(NULL);
  if (kry_context_rank(ctx) == 0) fprintf(stderr, "kryloom: %s; try another -pc_type\n", kry_error_message());
  KRY_TRY(make_room_for_columns(ctx, objects, outcome));
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, 1, outcome->column_count, &objects->norms));
  KRY_TRY(kry_vec_norm(ctx, objects->b, objects->norms));
  for (int64_t column = 0; column < outcome->column_count; column++) {
    double norm = 0;
    KRY_TRY(read_entry(ctx, objects->norms, column, &norm));
    outcome->columns[column] = (kry_solve_result){KRY_DIVERGED_PC_FAILED, 0, norm, norm, .column = column};
  }
  outcome->result = outcome->columns[0];
  outcome->method = kry_solver_type(objects->solver);
  outcome->preconditioner = kry_solver_pc_type(objects->solver);
  return KRY_OK;
}

// The progress line must be gone before the monitor prints, so the solve is waited for first.
[[nodiscard]] static kry_status solve_once(kry_context ctx, Objects *objects, bool prints, Outcome *outcome) {
  kry_solve_handle solve = NULL;
  progress_say(prints ? NULL : "solving");
  KRY_TRY(kry_solve(ctx, objects->solver, objects->b, objects->x, &solve));
  if (prints) {
    fflush(stdout);
    progress_say("solving");
    kry_context_synchronize(ctx); // the wait below reports a failure
    progress_say(NULL);
  }
  // The wait reports any failure.
  if (objects->history) kry_solve_get_history(solve, MAX_HISTORY, objects->history, &objects->history_length);
  for (int64_t column = 0; column < outcome->column_count; column++)
    kry_solve_get_column(solve, column, &outcome->columns[column]);
  kry_status status = kry_solve_wait(solve, &outcome->result);
  fflush(stdout);
  return status;
}

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

[[nodiscard]] static kry_status solve_repeatedly(kry_context ctx, Objects *objects, Outcome *outcome) {
  static const char *const printers[] = {"-ksp_monitor", "-ksp_monitor_true_residual", "-ksp_converged_reason",
                                         "-ksp_view"};
  bool prints = false;
  for (size_t k = 0; k < sizeof printers / sizeof *printers && !prints; k++)
    KRY_TRY(kry_options_get_bool(ctx, printers[k], &prints));
  outcome->method = kry_solver_type(objects->solver);
  outcome->preconditioner = kry_solver_pc_type(objects->solver);
  free(objects->seconds);
  double *seconds = objects->seconds = calloc(objects->repeats, sizeof(double));
  if (!seconds) return kry_error(KRY_ERR_MEMORY, "out of host memory");
  for (int64_t k = 0; k < objects->repeats; k++) {
    double began = clock_seconds();
    kry_status status = solve_once(ctx, objects, prints, outcome);
    seconds[k] = clock_seconds() - began;
    KRY_TRY(kry_context_agree(ctx, status));
  }
  qsort(seconds, objects->repeats, sizeof *seconds, by_value);
  outcome->solve_seconds = (seconds[(objects->repeats - 1) / 2] + seconds[objects->repeats / 2]) / 2;
  return kry_solver_get_plan_info(objects->solver, &outcome->plan);
}

static bool is_given(kry_context ctx, const char *option) {
  const char *value = NULL;
  return kry_options_get_string(ctx, option, &value) != KRY_OK || value;
}

// If these options cannot be set up, the outcome and x stay as they are.
[[nodiscard]] static kry_status solve_again(kry_context ctx, const char *why, const char *options, Objects *objects,
                                            Outcome *outcome) {
  progress_say(NULL);
  if (kry_context_rank(ctx) == 0) fprintf(stderr, "kryloom: %s %s\n", outcome->method, why);
  progress_say("setting up");
  double began = clock_seconds();
  KRY_TRY(kry_options_insert_string(ctx, options));
  KRY_TRY(kry_solver_set_from_options(objects->solver));
  KRY_TRY(kry_solver_set_initial_guess_nonzero(objects->solver, false));
  kry_status status = kry_solver_set_up(objects->solver);
  outcome->setup_seconds += clock_seconds() - began;
  if (status == KRY_OK) return solve_repeatedly(ctx, objects, outcome);
  progress_say(NULL);
  if (kry_context_rank(ctx) == 0) fprintf(stderr, "kryloom: %s\n", kry_error_message());
  return KRY_OK;
}

// Multigrid that nobody asked for gives way to Jacobi if it fails, also for want of GPU memory.
[[nodiscard]] static kry_status solve_with_first_choices(kry_context ctx, Objects *objects, Outcome *outcome) {
  const char *reason = kry_pc_fallback_reason(kry_solver_pc(objects->solver));
  progress_say(NULL);
  if (reason && kry_context_rank(ctx) == 0) fprintf(stderr, "kryloom: %s; using jacobi\n", reason);
  kry_status status = solve_repeatedly(ctx, objects, outcome);
  bool is_multigrid = outcome->preconditioner && strcmp(outcome->preconditioner, "gamg") == 0;
  if (is_given(ctx, "-pc_type") || !is_multigrid) return status;
  if (status == KRY_ERR_MEMORY) {
    KRY_TRY(kry_vec_discard(ctx, objects->x));
    return solve_again(ctx, "has no memory for gamg; starting again with jacobi", "-pc_type jacobi", objects, outcome);
  }
  KRY_TRY(status);
  bool was_limited = outcome->result.reason == KRY_DIVERGED_ITS && is_given(ctx, "-ksp_max_it");
  if (outcome->result.reason > 0 || was_limited) return KRY_OK;
  return solve_again(ctx, "did not converge with gamg; starting again with jacobi", "-pc_type jacobi", objects,
                     outcome);
}

// A matrix can look definite and not be. And what no iteration solves, a direct solve may.
[[nodiscard]] static kry_status solve_with_other_choices(kry_context ctx, Objects *objects, Outcome *outcome) {
  bool may_change_method = !is_given(ctx, "-ksp_type");
  bool may_factor = may_change_method && !is_given(ctx, "-pc_type") && !is_given(ctx, "-ksp_max_it") &&
                    kry_context_ranks(ctx) == 1 && has_entries(objects->A);
  KRY_TRY(solve_with_first_choices(ctx, objects, outcome));
  if (may_change_method && outcome->result.reason == KRY_DIVERGED_INDEFINITE_MAT)
    KRY_TRY(solve_again(ctx, "found that the matrix is not definite; starting again with gmres", "-ksp_type gmres",
                        objects, outcome));
  if (may_change_method && outcome->result.reason == KRY_DIVERGED_INDEFINITE_PC)
    KRY_TRY(solve_again(ctx, "found that the preconditioner is not definite; starting again with gmres",
                        "-ksp_type gmres", objects, outcome));
  if (!may_factor || outcome->result.reason > 0) return KRY_OK;
  return solve_again(ctx, "did not converge; starting again with a direct solve, -pc_type lu",
                     "-ksp_type gmres -pc_type lu -ksp_max_it 100", objects, outcome);
}

[[nodiscard]] static kry_status save_plot(kry_context ctx, const char *path, const Problem *problem,
                                          const Objects *objects, const Outcome *outcome) {
  char title[512];
  snprintf(title, sizeof title, "%.400s: %s with %s", problem->name, outcome->method, outcome->preconditioner);
  return kry_save_history_plot(ctx, objects->history_length, objects->history, title, path);
}

[[nodiscard]] static kry_status run(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                    Objects *objects, Outcome *outcome) {
  double began = clock_seconds();
  KRY_TRY(kry_stage_begin(ctx, "set-up"));
  kry_status status = set_up(ctx, arguments, problem, objects);
  outcome->setup_seconds = clock_seconds() - began;
  if (status != KRY_ERR_PRECONDITIONER) KRY_TRY(status);
  if (status != KRY_OK) KRY_TRY(note_failed_preconditioner(ctx, objects, outcome));
  KRY_TRY(kry_stage_end(ctx));
  if (status == KRY_OK) {
    KRY_TRY(make_room_for_columns(ctx, objects, outcome));
    KRY_TRY(kry_stage_begin(ctx, "solve"));
    KRY_TRY(solve_with_other_choices(ctx, objects, outcome));
    KRY_TRY(kry_stage_end(ctx));
  }

  note_placement(ctx, kry_mat_row_layout(objects->A), outcome);
  KRY_TRY(kry_mat_get_info(objects->A, &outcome->matrix));
  progress_say("writing the solution");
  if (arguments->plot) KRY_TRY(save_plot(ctx, arguments->plot, problem, objects, outcome));
  return arguments->output ? kry_vec_save_with(ctx, objects->x, arguments->output, &problem->for_output) : KRY_OK;
}

kry_status run_solve(kry_context ctx, const Arguments *arguments, const Problem *problem, Outcome *outcome) {
  Objects objects = {0};
  *outcome = (Outcome){0};
  kry_status status = run(ctx, arguments, problem, &objects, outcome);
  destroy_system(&objects);
  kry_scalar_destroy(objects.norms);
  free(objects.seconds);
  free(objects.history);
  return status;
}
