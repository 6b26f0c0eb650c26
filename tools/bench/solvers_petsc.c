// Each method beside PETSc's, with Jacobi on the right, the unpreconditioned norm, and the same orthogonalisation.
//
//   bench_solvers_petsc counts FILE     a line for each: its name, and both sides' iterations, negative after a failure
//   bench_solvers_petsc times SIDE      the same with the time of an iteration on poisson7, in us
#include <petscksp.h>
#include <string.h>

#include "tools/bench/petsc_peer.h"

// A small solve is as short as a time slice, so its median needs more turns.
enum { TURNS = 3, SMALL_TURNS = 21, SMALL_ROWS = 100000, TIMED_ITERATIONS = 120 };

// Those that PETSc has as well.
static const char *const methods[] = {"cg",         "minres", "gmres",    "fgmres",  "bcgs",   "lsqr",    "chebyshev",
                                      "richardson", "pipecg", "pipecgrr", "groppcg", "pgmres", "pipebcgs"};

typedef struct {
  Product product; // x is b, and y the solution
  Peer peer;
  kry_solver solver;
  KSP ksp;
  int64_t counts[2];
} Pair;

static void solve_ours(void *argument) {
  Pair *pair = argument;
  kry_solve_handle solve;
  kry_solve_result result;
  must(kry_solve(pair->product.ctx, pair->solver, pair->product.x, pair->product.y, &solve));
  must(kry_solve_wait(solve, &result));
  pair->counts[0] = result.reason > 0 ? result.iterations : -result.iterations;
}

static void solve_theirs(void *argument) {
  Pair *pair = argument;
  KSPConvergedReason reason;
  PetscInt count;
  check(PetscPushErrorHandler(PetscReturnErrorHandler, NULL)); // to its pipebcgs, a breakdown is an error
  bool has_failed = KSPSolve(pair->ksp, pair->peer.x, pair->peer.y);
  check(PetscPopErrorHandler());
  check(KSPGetConvergedReason(pair->ksp, &reason));
  check(KSPGetIterationNumber(pair->ksp, &count));
  pair->counts[1] = reason > 0 && !has_failed ? count : -count - has_failed;
}

// PETSc's minres has only the preconditioned norm, and its lsqr would precondition another matrix.
static void create_solvers(const char *method, double rtol, int limit, Pair *pair) {
  bool is_plain = strcmp(method, "minres") == 0 || strcmp(method, "lsqr") == 0;
  must(kry_solver_create(pair->product.ctx, pair->product.A, &pair->solver));
  must(kry_solver_set_type(pair->solver, method));
  must(kry_solver_set_pc_type(pair->solver, is_plain ? "none" : "jacobi"));
  must(kry_solver_set_tolerances(pair->solver, rtol, 0, limit));
  PC pc;
  check(KSPCreate(PETSC_COMM_WORLD, &pair->ksp));
  check(KSPSetOperators(pair->ksp, pair->peer.A, pair->peer.A));
  check(KSPSetType(pair->ksp, method));
  check(KSPGetPC(pair->ksp, &pc));
  check(PCSetType(pc, is_plain ? PCNONE : PCJACOBI));
  if (!is_plain) check(KSPSetNormType(pair->ksp, KSP_NORM_UNPRECONDITIONED));
  if (strcmp(method, "lsqr") == 0) { // without the test of the normal equations
    void *state;
    check(KSPConvergedDefaultCreate(&state));
    check(KSPSetConvergenceTest(pair->ksp, KSPConvergedDefault, state, KSPConvergedDefaultDestroy));
  }
  check(KSPSetTolerances(pair->ksp, rtol, 0, 1e10, limit));
  check(KSPGMRESSetCGSRefinementType(pair->ksp, KSP_GMRES_CGS_REFINE_ALWAYS));
  check(KSPSetFromOptions(pair->ksp));
}

static void compare(const char *method, bool is_timed, Pair *pair) {
  double results[2];
  // The coefficients of PETSc's chebyshev overflow soon after this, and it then cannot be destroyed.
  int limit = strcmp(method, "chebyshev") == 0 ? 1000 : 10000;
  double rtol = is_timed ? 0 : 1e-8;
  create_solvers(method, rtol, is_timed ? TIMED_ITERATIONS : limit, pair);
  int turns = kry_layout_rows(kry_mat_row_layout(pair->product.A)) < SMALL_ROWS ? SMALL_TURNS : TURNS;
  time_in_turns((Job[]){{solve_ours, meet, pair}, {solve_theirs, meet, pair}}, is_timed ? turns : 1, results);
  if (!is_timed && pair->counts[1] > 0 && !peer_has_converged(&pair->peer, rtol)) pair->counts[1] *= -1;
  for (int side = 0; side < 2; side++) {
    double count = (double)pair->counts[side];
    results[side] = is_timed ? results[side] / fabs(count) : count;
  }
  if (kry_context_rank(pair->product.ctx) == 0) printf("%s %.1f %.1f\n", method, results[0], results[1]);
  kry_solver_destroy(pair->solver);
  check(KSPDestroy(&pair->ksp));
}

int main(int argc, char **argv) {
  if (argc < 3) must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_solvers_petsc counts FILE | times SIDE [options]"));
  bool is_timed = strcmp(argv[1], "times") == 0;
  kry_context ctx;
  kry_mat A;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  check(PetscInitializeNoArguments());
  must(is_timed ? kry_mat_create_gallery(ctx, "poisson7", strtol(argv[2], NULL, 10), KRY_F64, &A)
                : kry_mat_load(ctx, argv[2], KRY_F64, &A));
  Pair pair = {prepare_product(ctx, A, 1)};
  must(kry_vec_set(ctx, kry_real(1), pair.product.y));
  must(kry_mat_mult(ctx, A, pair.product.y, pair.product.x));
  bool on_gpu = kry_context_device_for(ctx, kry_mat_row_layout(A)) == KRY_DEVICE_CUDA;
  pair.peer = copy_to_petsc(&pair.product, export_rows(ctx, A), on_gpu ? MATAIJCUSPARSE : MATAIJ);
  for (size_t k = 0; k < sizeof methods / sizeof *methods; k++) compare(methods[k], is_timed, &pair);
  destroy_peer(&pair.peer);
  check(PetscFinalize());
  must(kry_finalize(ctx));
  MPI_Finalize();
  return 0;
}
