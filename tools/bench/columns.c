// Times one solve with 16 random right-hand sides beside 16 solves with one each, on poisson27:96. It prints a row for
// each "METHOD,PRECONDITIONER" in its arguments: the separate solves are by cg if the method is bcg, and are not waited
// for in between.
#include <stdio.h>
#include <string.h>

#include "tools/bench/timing.h"

enum { SIDE = 96, COLUMNS = 16, REPEATS = 4 };

typedef struct {
  kry_mat A;
  kry_vec b, x, own_b[COLUMNS], own_x[COLUMNS];
} Problem;

typedef struct {
  double seconds[REPEATS];
  int64_t iterations; // the most of any column
} Timing;

static kry_status create(kry_context ctx, Problem *problem) {
  KRY_TRY(kry_mat_create_gallery(ctx, "poisson27", SIDE, KRY_F64, &problem->A));
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(problem->A), KRY_F64, COLUMNS, &problem->b));
  KRY_TRY(kry_vec_duplicate(ctx, problem->b, &problem->x));
  KRY_TRY(kry_vec_random(ctx, kry_int(0), problem->b));
  for (int c = 0; c < COLUMNS; c++) {
    kry_vec column = NULL;
    KRY_TRY(kry_vec_columns_view(ctx, problem->b, kry_int(c), kry_int(1), &column));
    KRY_TRY(kry_vec_duplicate(ctx, column, &problem->own_b[c]));
    KRY_TRY(kry_vec_duplicate(ctx, column, &problem->own_x[c]));
    KRY_TRY(kry_vec_copy(ctx, column, problem->own_b[c]));
    kry_vec_destroy(column);
  }
  return KRY_OK;
}

static kry_status time_solves(kry_context ctx, kry_solver solver, int count, const kry_vec *b, const kry_vec *x,
                              int repeat, Timing *timing) {
  kry_solve_handle solves[COLUMNS];
  KRY_TRY(kry_context_synchronize(ctx));
  double began = seconds_on(CLOCK_MONOTONIC);
  for (int c = 0; c < count; c++) KRY_TRY(kry_solve(ctx, solver, b[c], x[c], &solves[c]));
  for (int c = 0; c < count; c++) {
    kry_solve_result result;
    KRY_TRY(kry_solve_wait(solves[c], &result));
    if (result.reason <= 0) return kry_error(KRY_ERR_STATE, "a solve ended with %s", kry_reason_name(result.reason));
    if (result.iterations > timing->iterations) timing->iterations = result.iterations;
  }
  timing->seconds[repeat] = seconds_on(CLOCK_MONOTONIC) - began;
  return KRY_OK;
}

static kry_status create_solver(kry_context ctx, kry_mat A, const char *method, const char *pc, kry_solver *solver) {
  KRY_TRY(kry_solver_create(ctx, A, solver));
  KRY_TRY(kry_solver_set_type(*solver, method));
  KRY_TRY(kry_solver_set_pc_type(*solver, pc));
  return kry_solver_set_tolerances(*solver, 1e-8, 0, 10000);
}

// The first repeat plans and compiles, and is left out.
static kry_status compare(kry_context ctx, const Problem *problem, const char *method, const char *pc) {
  kry_solver for_all = NULL, for_one = NULL;
  Timing together = {0}, apart = {0};
  KRY_TRY(create_solver(ctx, problem->A, method, pc, &for_all));
  KRY_TRY(create_solver(ctx, problem->A, strcmp(method, "bcg") == 0 ? "cg" : method, pc, &for_one));
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    KRY_TRY(time_solves(ctx, for_all, 1, &problem->b, &problem->x, repeat, &together));
    KRY_TRY(time_solves(ctx, for_one, COLUMNS, problem->own_b, problem->own_x, repeat, &apart));
  }
  double ours = median(REPEATS - 1, together.seconds + 1), theirs = median(REPEATS - 1, apart.seconds + 1);
  printf("| %s, %s | %lld | %.1f | %lld | %.1f | %.2f |\n", method, pc, (long long)apart.iterations, 1e3 * theirs,
         (long long)together.iterations, 1e3 * ours, theirs / ours);
  kry_solver_destroy(for_all);
  kry_solver_destroy(for_one);
  return KRY_OK;
}

static kry_status run(kry_context ctx, int argc, char **argv) {
  Problem problem = {0};
  KRY_TRY(create(ctx, &problem));
  for (int k = 1; k < argc; k++) {
    char *comma = strchr(argv[k], ',');
    if (comma) *comma = '\0';
    if (comma) KRY_TRY(compare(ctx, &problem, argv[k], comma + 1));
  }
  for (int c = 0; c < COLUMNS; c++) {
    kry_vec_destroy(problem.own_b[c]);
    kry_vec_destroy(problem.own_x[c]);
  }
  kry_vec_destroy(problem.b);
  kry_vec_destroy(problem.x);
  kry_mat_destroy(problem.A);
  return KRY_OK;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && run(ctx, argc, argv) == KRY_OK)
    return kry_finalize(ctx);
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
