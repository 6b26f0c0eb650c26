// hypre on the GPU, through its IJ interface: a Krylov method with BoomerAMG (PMIS, extended+i, l1-Jacobi) or Jacobi.
//
// The options are words of the form NAME=VALUE:
//   method=pcg|gmres|bicgstab, preconditioner=amg|jacobi, aggressive_levels, aggressive_interpolation (hypre's number),
//   strong_threshold, two_norm (0 makes PCG stop on the natural norm), vendor_spmv (1 selects cuSPARSE's product)
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <_hypre_utilities.h>

#include "tools/bench/measurement.h"
#include "tools/bench/time_to_solution/harness/backend.h"
#include "tools/bench/time_to_solution/harness/error.h"
#include "tools/bench/time_to_solution/harness/gpu.h"

static_assert(sizeof(HYPRE_BigInt) == sizeof(int) && sizeof(HYPRE_Complex) == sizeof(double),
              "hypre must have 32-bit indices and real doubles");

#define CHECK_HYPRE(call) check_hypre(call, #call)

enum { COARSEN_PMIS = 8, INTERPOLATE_EXTENDED_I = 6, RELAX_L1_JACOBI = 18, INTERPOLATE_TWO_STAGE_EXTENDED = 5 };
enum { MAX_INTERPOLATION_ENTRIES = 4, GMRES_RESTART = 30, MAX_ITERATIONS = 10000 };

typedef struct {
  const char *name;
  HYPRE_Int (*create)(MPI_Comm, HYPRE_Solver *);
  HYPRE_Int (*set_tolerance)(HYPRE_Solver, HYPRE_Real);
  HYPRE_Int (*set_max_iterations)(HYPRE_Solver, HYPRE_Int);
  HYPRE_Int (*set_preconditioner)(HYPRE_Solver, HYPRE_PtrToParSolverFcn, HYPRE_PtrToParSolverFcn, HYPRE_Solver);
  HYPRE_PtrToParSolverFcn set_up, solve;
  HYPRE_Int (*get_iteration_count)(HYPRE_Solver, HYPRE_Int *);
  HYPRE_Int (*get_relative_residual)(HYPRE_Solver, HYPRE_Real *);
  HYPRE_Int (*destroy)(HYPRE_Solver);
} KrylovMethod;

#define KRYLOV_METHOD(name, prefix)                                                                                    \
  {name,                                                                                                               \
   prefix##Create,                                                                                                     \
   prefix##SetTol,                                                                                                     \
   prefix##SetMaxIter,                                                                                                 \
   prefix##SetPrecond,                                                                                                 \
   prefix##Setup,                                                                                                      \
   prefix##Solve,                                                                                                      \
   prefix##GetNumIterations,                                                                                           \
   prefix##GetFinalRelativeResidualNorm,                                                                               \
   prefix##Destroy}

enum { PCG, GMRES, BICGSTAB };
static const KrylovMethod methods[] = {[PCG] = KRYLOV_METHOD("pcg", HYPRE_ParCSRPCG),
                                       [GMRES] = KRYLOV_METHOD("gmres", HYPRE_ParCSRGMRES),
                                       [BICGSTAB] = KRYLOV_METHOD("bicgstab", HYPRE_ParCSRBiCGSTAB)};

const int required_mpi_thread_level = MPI_THREAD_FUNNELED;

static const char *option_text;
static bool is_on_gpu;
static const KrylovMethod *method;
static double tolerance;
static System arrays;    // in the memory that hypre works in
static bool owns_arrays; // whether `arrays` was uploaded from the caller's host arrays
static HYPRE_IJMatrix ij_matrix;
static HYPRE_IJVector ij_rhs, ij_solution;
static HYPRE_ParCSRMatrix matrix;
static HYPRE_ParVector rhs, solution;
static HYPRE_Solver solver, multigrid;

static void check_hypre(HYPRE_Int code, const char *call) {
  if (code != 0) EXIT_WITH_ERROR("%s returned %d", call, code);
}

// Returns the text after `name`= in the options, or "".
static const char *find_option(const char *name) {
  size_t length = strlen(name);
  for (const char *word = option_text; *word; word += strcspn(word, " "), word += strspn(word, " "))
    if (strncmp(word, name, length) == 0 && word[length] == '=') return word + length + 1;
  return "";
}

static bool has_option_value(const char *name, const char *value) {
  return strncmp(find_option(name), value, strlen(value)) == 0;
}

static double get_number_option(const char *name, double default_value) {
  return *find_option(name) ? strtod(find_option(name), nullptr) : default_value;
}

const char *start_backend(const char *options, bool uses_gpu) {
  option_text = options;
  is_on_gpu = uses_gpu;
  for (int k = 0; k < LENGTH(methods); k++)
    if (has_option_value("method", methods[k].name)) method = &methods[k];
  if (!method) EXIT_WITH_ERROR("the options '%s' lack method=pcg, gmres or bicgstab", options);
  CHECK_HYPRE(HYPRE_Initialize());
  CHECK_HYPRE(HYPRE_SetMemoryLocation(uses_gpu ? HYPRE_MEMORY_DEVICE : HYPRE_MEMORY_HOST));
  CHECK_HYPRE(HYPRE_SetExecutionPolicy(uses_gpu ? HYPRE_EXEC_DEVICE : HYPRE_EXEC_HOST));
  if (uses_gpu) {
    CHECK_HYPRE(hypre_SetUserDeviceMalloc(allocate_from_gpu_pool));
    CHECK_HYPRE(hypre_SetUserDeviceMfree(free_to_gpu_pool));
    CHECK_HYPRE(HYPRE_DeviceInitialize());
    CHECK_HYPRE(HYPRE_SetSpGemmUseVendor(false));
    CHECK_HYPRE(HYPRE_SetSpMVUseVendor((int)get_number_option("vendor_spmv", 0)));
    CHECK_HYPRE(HYPRE_SetUseGpuRand(true));
  }
  return "hypre " HYPRE_RELEASE_VERSION;
}

static HYPRE_ParVector import_vector(const double *values, HYPRE_IJVector *ij_vector) {
  const CsrMatrix *csr = &arrays.matrix;
  HYPRE_ParVector vector;
  CHECK_HYPRE(HYPRE_IJVectorCreate(MPI_COMM_WORLD, csr->first_row, csr->first_row + csr->row_count - 1, ij_vector));
  CHECK_HYPRE(HYPRE_IJVectorSetObjectType(*ij_vector, HYPRE_PARCSR));
  CHECK_HYPRE(HYPRE_IJVectorInitialize(*ij_vector));
  if (values) CHECK_HYPRE(HYPRE_IJVectorSetValues(*ij_vector, csr->row_count, nullptr, values));
  CHECK_HYPRE(HYPRE_IJVectorAssemble(*ij_vector));
  CHECK_HYPRE(HYPRE_IJVectorGetObject(*ij_vector, (void **)&vector));
  return vector;
}

void import_system(const System *system) {
  if (system->matrix.is_complex) EXIT_WITH_ERROR("%s", "the hypre backend does not support complex matrices");
  owns_arrays = is_on_gpu && !system->is_on_device;
  arrays = owns_arrays ? upload_system(system) : *system;
  const CsrMatrix *csr = &arrays.matrix;
  int last_row = csr->first_row + csr->row_count - 1;
  CHECK_HYPRE(HYPRE_IJMatrixCreate(MPI_COMM_WORLD, csr->first_row, last_row, csr->first_row, last_row, &ij_matrix));
  CHECK_HYPRE(HYPRE_IJMatrixSetObjectType(ij_matrix, HYPRE_PARCSR));
  CHECK_HYPRE(HYPRE_IJMatrixInitialize(ij_matrix));
  CHECK_HYPRE(HYPRE_IJMatrixSetValues(ij_matrix, csr->row_count, csr->row_lengths, csr->row_indices, csr->columns,
                                      csr->values));
  CHECK_HYPRE(HYPRE_IJMatrixAssemble(ij_matrix));
  CHECK_HYPRE(HYPRE_IJMatrixGetObject(ij_matrix, (void **)&matrix));
  rhs = import_vector(arrays.rhs, &ij_rhs);
  solution = import_vector(nullptr, &ij_solution);
}

static HYPRE_Solver create_multigrid(void) {
  HYPRE_Solver amg;
  int aggressive_interpolation = (int)get_number_option("aggressive_interpolation", INTERPOLATE_TWO_STAGE_EXTENDED);
  CHECK_HYPRE(HYPRE_BoomerAMGCreate(&amg));
  CHECK_HYPRE(HYPRE_BoomerAMGSetMaxIter(amg, 1));
  CHECK_HYPRE(HYPRE_BoomerAMGSetTol(amg, 0));
  CHECK_HYPRE(HYPRE_BoomerAMGSetCoarsenType(amg, COARSEN_PMIS));
  CHECK_HYPRE(HYPRE_BoomerAMGSetInterpType(amg, INTERPOLATE_EXTENDED_I));
  CHECK_HYPRE(HYPRE_BoomerAMGSetPMaxElmts(amg, MAX_INTERPOLATION_ENTRIES));
  CHECK_HYPRE(HYPRE_BoomerAMGSetRelaxType(amg, RELAX_L1_JACOBI));
  CHECK_HYPRE(HYPRE_BoomerAMGSetStrongThreshold(amg, get_number_option("strong_threshold", 0.25)));
  CHECK_HYPRE(HYPRE_BoomerAMGSetAggNumLevels(amg, (int)get_number_option("aggressive_levels", 0)));
  CHECK_HYPRE(HYPRE_BoomerAMGSetAggInterpType(amg, aggressive_interpolation));
  CHECK_HYPRE(HYPRE_BoomerAMGSetAggPMaxElmts(amg, MAX_INTERPOLATION_ENTRIES));
  CHECK_HYPRE(HYPRE_BoomerAMGSetNumFunctions(amg, arrays.block_size));
  CHECK_HYPRE(HYPRE_BoomerAMGSetKeepTranspose(amg, true));
  CHECK_HYPRE(HYPRE_BoomerAMGSetModuleRAP2(amg, true));
  return amg;
}

void set_up_solver(double rtol, int max_iterations) {
  tolerance = rtol;
  CHECK_HYPRE(method->create(MPI_COMM_WORLD, &solver));
  CHECK_HYPRE(method->set_tolerance(solver, rtol));
  CHECK_HYPRE(method->set_max_iterations(solver, max_iterations ? max_iterations : MAX_ITERATIONS));
  if (method == &methods[PCG]) CHECK_HYPRE(HYPRE_ParCSRPCGSetTwoNorm(solver, (int)get_number_option("two_norm", 1)));
  if (method == &methods[GMRES]) CHECK_HYPRE(HYPRE_ParCSRGMRESSetKDim(solver, GMRES_RESTART));
  multigrid = has_option_value("preconditioner", "jacobi") ? nullptr : create_multigrid();
  if (multigrid)
    CHECK_HYPRE(method->set_preconditioner(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid));
  else
    CHECK_HYPRE(method->set_preconditioner(solver, HYPRE_ParCSRDiagScale, HYPRE_ParCSRDiagScaleSetup, nullptr));
  CHECK_HYPRE(method->set_up(solver, matrix, rhs, solution));
}

SolveResult solve_system(const System *system) {
  int iteration_count;
  double residual;
  CHECK_HYPRE(HYPRE_ParVectorSetConstantValues(solution, 0));
  // The status is non-zero after a breakdown or at the iteration limit, which the result reports instead.
  bool has_failed = method->solve(solver, matrix, rhs, solution) != 0;
  HYPRE_ClearAllErrors();
  CHECK_HYPRE(method->get_iteration_count(solver, &iteration_count));
  CHECK_HYPRE(method->get_relative_residual(solver, &residual));
  CHECK_HYPRE(HYPRE_IJVectorGetValues(ij_solution, arrays.matrix.row_count, nullptr, arrays.solution));
  if (owns_arrays) download_solution(&arrays, system);
  return (SolveResult){!has_failed && residual <= tolerance, iteration_count};
}

void destroy_solver(void) {
  CHECK_HYPRE(method->destroy(solver));
  if (multigrid) CHECK_HYPRE(HYPRE_BoomerAMGDestroy(multigrid));
  CHECK_HYPRE(HYPRE_IJVectorDestroy(ij_solution));
  CHECK_HYPRE(HYPRE_IJVectorDestroy(ij_rhs));
  CHECK_HYPRE(HYPRE_IJMatrixDestroy(ij_matrix));
  if (owns_arrays) free_uploaded_system(&arrays);
}

void stop_backend(void) {
  CHECK_HYPRE(HYPRE_Finalize());
}
