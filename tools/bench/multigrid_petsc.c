// CG to 1e-8 on poisson7 with b = 1, preconditioned by Kryloom's multigrid, PETSc's and hypre's, which take turns.
//
//   bench_multigrid_petsc SIDE ROUNDS [options]
//
// A line for each: its name, iterations, and the medians of the seconds for the set-up, for that and the first solve,
// for a later solve, and for a solve after the matrix has been scaled.
#include <petscksp.h>

#include "tools/bench/petsc_peer.h"

enum { MOST_ROUNDS = 15, LATER_SOLVES = 3 };
enum { SET_UP, FIRST_SOLVE, LATER_SOLVE, NEW_VALUES, PHASES };
static const double tolerance = 1e-8;

typedef struct {
  const char *name, *options; // of PETSc; NULL for Kryloom
  bool needs_hypre;
} Contender;

static const Contender contenders[] = {
    {"Kryloom"},
    {"GAMG", "-pc_type gamg"},
    {"GAMG, not aggressive", "-pc_type gamg -pc_gamg_aggressive_coarsening 0"},
    {"BoomerAMG", "-pc_type hypre", true},
    {"BoomerAMG, for 3-D",
     "-pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_interp_type ext+i "
     "-pc_hypre_boomeramg_P_max 4 -pc_hypre_boomeramg_agg_nl 1",
     true}};

typedef struct {
  Product product; // x is b, and y the solution
  Peer peer;
  kry_solver solver;
  KSP ksp;
  int64_t iterations;
} Trial;

// A norm waits for all that PETSc has started on the GPU.
static double now(const Trial *trial) {
  double norm;
  must(kry_context_synchronize(trial->product.ctx));
  if (trial->ksp) check(VecNorm(trial->peer.x, NORM_1, &norm));
  meet(NULL);
  return seconds_on(CLOCK_MONOTONIC);
}

static void create_solver(const Contender *contender, Trial *trial) {
  if (!contender->options) {
    must(kry_solver_create(trial->product.ctx, trial->product.A, &trial->solver));
    must(kry_solver_set_type(trial->solver, "cg"));
    must(kry_solver_set_pc_type(trial->solver, "gamg"));
    must(kry_solver_set_tolerances(trial->solver, tolerance, 0, 100));
    return;
  }
  check(PetscOptionsClear(NULL));
  check(PetscOptionsInsertString(NULL, "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_error_if_not_converged"));
  check(PetscOptionsInsertString(NULL, contender->options));
  check(KSPCreate(PETSC_COMM_WORLD, &trial->ksp));
  check(KSPSetOperators(trial->ksp, trial->peer.A, trial->peer.A));
  check(KSPSetTolerances(trial->ksp, tolerance, 0, 1e10, 100));
  check(KSPSetFromOptions(trial->ksp));
}

static void solve(Trial *trial) {
  if (trial->ksp) {
    PetscInt count;
    check(KSPSolve(trial->ksp, trial->peer.x, trial->peer.y));
    check(KSPGetIterationNumber(trial->ksp, &count));
    trial->iterations = count;
    return;
  }
  kry_solve_handle handle;
  kry_solve_result result;
  must(kry_solve(trial->product.ctx, trial->solver, trial->product.x, trial->product.y, &handle));
  must(kry_solve_wait(handle, &result));
  if (result.reason <= 0) must(kry_error(KRY_ERR_RUNTIME, "the solve did not converge"));
  trial->iterations = result.iterations;
}

static double time_solve(Trial *trial) {
  double began = now(trial);
  solve(trial);
  return now(trial) - began;
}

static void run_round(const Contender *contender, Trial *trial, double *seconds) {
  double later[LATER_SOLVES];
  create_solver(contender, trial);
  double began = now(trial);
  if (trial->ksp)
    check(KSPSetUp(trial->ksp));
  else
    must(kry_solver_set_up(trial->solver));
  seconds[SET_UP] = now(trial) - began;
  seconds[FIRST_SOLVE] = seconds[SET_UP] + time_solve(trial);
  for (int k = 0; k < LATER_SOLVES; k++) later[k] = time_solve(trial);
  seconds[LATER_SOLVE] = median(LATER_SOLVES, later);
  if (trial->ksp && !peer_has_converged(&trial->peer, tolerance))
    must(kry_error(KRY_ERR_RUNTIME, "%s did not converge", contender->name));

  if (trial->ksp)
    check(MatScale(trial->peer.A, 2));
  else
    must(kry_mat_scale(trial->product.ctx, kry_real(2), trial->product.A));
  seconds[NEW_VALUES] = time_solve(trial);
  kry_solver_destroy(trial->solver);
  trial->solver = NULL;
  check(KSPDestroy(&trial->ksp));
}

static void compare(Trial *trial, int rounds, bool has_hypre) {
  double seconds[LENGTH(contenders)][PHASES][MOST_ROUNDS];
  for (int round = 0; round < rounds; round++) {
    for (int k = 0; k < LENGTH(contenders); k++) {
      if (contenders[k].needs_hypre && !has_hypre) continue;
      double taken[PHASES];
      run_round(&contenders[k], trial, taken);
      for (int phase = 0; phase < PHASES; phase++) seconds[k][phase][round] = taken[phase];
      if (round < rounds - 1 || kry_context_rank(trial->product.ctx) != 0) continue;
      printf("%s\t%lld", contenders[k].name, (long long)trial->iterations);
      for (int phase = 0; phase < PHASES; phase++) printf("\t%g", median(rounds, seconds[k][phase]));
      printf("\n");
    }
  }
}

int main(int argc, char **argv) {
  int64_t rounds = argc >= 3 ? strtol(argv[2], NULL, 10) : 0;
  if (rounds < 1 || rounds > MOST_ROUNDS)
    must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_multigrid_petsc SIDE ROUNDS [options], with 1 to %d rounds",
                   MOST_ROUNDS));
  kry_context ctx;
  kry_mat A;
  PetscBool has_hypre;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  check(PetscInitializeNoArguments());
  check(PetscHasExternalPackage("hypre", &has_hypre));
  must(kry_mat_create_gallery(ctx, "poisson7", strtol(argv[1], NULL, 10), KRY_F64, &A));
  Trial trial = {prepare_product(ctx, A, 1)};
  must(kry_vec_set(ctx, kry_real(1), trial.product.x));
  bool on_gpu = kry_context_device_for(ctx, kry_mat_row_layout(A)) == KRY_DEVICE_CUDA;
  trial.peer = copy_to_petsc(&trial.product, export_rows(ctx, A), on_gpu ? MATAIJCUSPARSE : MATAIJ);
  // So that it need not symmetrise the graph, and estimates eigenvalues by CG.
  check(MatSetOption(trial.peer.A, MAT_SPD, PETSC_TRUE));
  check(MatSetOption(trial.peer.A, MAT_SPD_ETERNAL, PETSC_TRUE));
  compare(&trial, (int)rounds, has_hypre && !on_gpu);
  destroy_peer(&trial.peer);
  check(PetscFinalize());
  must(kry_finalize(ctx));
  MPI_Finalize();
  return 0;
}
