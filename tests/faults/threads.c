// Four threads solve on contexts of their own, with one matrix, while the library is started and ended again and again.
// tools/lint/threads runs it under ThreadSanitizer.
#include <kryloom.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, STARTS = 3, SOLVES = 5 };

typedef struct {
  kry_context ctx;
  kry_mat A;
  const char *method, *pc;
  kry_status status;
  pthread_t thread;
} Job;

// The solution is all ones.
static kry_status solve(const Job *job, kry_solver solver, kry_vec b, kry_vec x, kry_scalar error) {
  double size;
  KRY_TRY(kry_vec_set(job->ctx, kry_real(1), x));
  KRY_TRY(kry_mat_mult(job->ctx, job->A, x, b));
  KRY_TRY(kry_solve(job->ctx, solver, b, x, NULL));
  KRY_TRY(kry_vec_shift(job->ctx, kry_real(-1), x));
  KRY_TRY(kry_vec_norm_infinity(job->ctx, x, error));
  KRY_TRY(kry_scalar_get_real(job->ctx, error, &size));
  return size < 1e-6 ? KRY_OK : kry_error(KRY_ERR_STATE, "%s has an error of %g", job->method, size);
}

static kry_status solve_often(const Job *job) {
  kry_vec b, x;
  kry_scalar error;
  kry_solver solver;
  KRY_TRY(kry_vec_create(job->ctx, kry_mat_row_layout(job->A), KRY_F64, 1, &b));
  KRY_TRY(kry_vec_duplicate(job->ctx, b, &x));
  KRY_TRY(kry_scalar_create(job->ctx, KRY_F64, &error));
  KRY_TRY(kry_solver_create(job->ctx, job->A, &solver));
  KRY_TRY(kry_solver_set_type(solver, job->method));
  KRY_TRY(kry_solver_set_pc_type(solver, job->pc));
  KRY_TRY(kry_solver_set_tolerances(solver, 1e-10, 0, 1000));
  for (int k = 0; k < SOLVES; k++) KRY_TRY(solve(job, solver, b, x, error));
  kry_solver_destroy(solver);
  kry_scalar_destroy(error);
  kry_vec_destroy(x);
  kry_vec_destroy(b);
  return KRY_OK;
}

static void *work(void *argument) {
  Job *job = argument;
  job->status = solve_often(job);
  if (job->status != KRY_OK) puts(kry_error_message());
  return NULL;
}

static kry_status run(int argc, char **argv, int64_t side) {
  kry_context root;
  kry_mat A;
  Job jobs[THREADS] = {{.method = "cg", .pc = "jacobi"},
                       {.method = "cg", .pc = "jacobi"},
                       {.method = "gmres", .pc = "gamg"},
                       {.method = "bcgs", .pc = "ilu"}};
  KRY_TRY(kry_init(&argc, &argv, MPI_COMM_WORLD, &root));
  KRY_TRY(kry_mat_create_gallery(root, "poisson7", side, KRY_F64, &A));
  for (Job *job = jobs; job < jobs + THREADS; job++) {
    job->A = A;
    KRY_TRY(kry_context_create(root, &job->ctx));
  }
  int started = 0, solved = 0;
  while (started < THREADS && pthread_create(&jobs[started].thread, NULL, work, &jobs[started]) == 0) started++;
  for (Job *job = jobs; job < jobs + started; job++)
    solved += pthread_join(job->thread, NULL) == 0 && job->status == KRY_OK;
  for (Job *job = jobs; job < jobs + THREADS; job++) kry_context_destroy(job->ctx);
  kry_mat_destroy(A);
  KRY_TRY(kry_finalize(root));
  return solved == THREADS ? KRY_OK : kry_error(KRY_ERR_STATE, "%d threads of %d solved", solved, THREADS);
}

// The last matrix is large enough for a team.
int main(int argc, char **argv) {
  for (int64_t start = 1; start <= STARTS; start++) {
    if (run(argc, argv, 7 * start) == KRY_OK) continue;
    puts(kry_error_message());
    return 1;
  }
  return 0;
}
