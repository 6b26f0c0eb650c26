// PETSc on the CPU, with its own options and two more: -assume_spd and -assume_symmetric set MAT_SPD and MAT_SYMMETRIC.
#include <petscksp.h>

#include "tools/bench/measurement.h"
#include "tools/bench/time_to_solution/harness/backend.h"
#include "tools/bench/time_to_solution/harness/error.h"

static_assert(sizeof(PetscInt) == sizeof(int) && sizeof(PetscReal) == sizeof(double),
              "PETSc must have 32-bit indices and double precision");

#define CHECK_PETSC(call) check_petsc(call, #call)

const int required_mpi_thread_level = MPI_THREAD_FUNNELED;

static const System *imported_system;
static Mat matrix, preconditioner_matrix, gradient;
static Vec rhs, solution;
static KSP ksp;

static void check_petsc(PetscErrorCode code, const char *call) {
  if (code != 0) EXIT_WITH_ERROR("%s returned %d", call, (int)code);
}

const char *start_backend(const char *options, bool uses_gpu) {
  static char version[64];
  if (uses_gpu) EXIT_WITH_ERROR("%s", "the PETSc backend does not support --gpu");
  CHECK_PETSC(PetscInitializeNoArguments());
  CHECK_PETSC(PetscOptionsInsertString(nullptr, options));
  snprintf(version, sizeof version, "PETSc %d.%d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR);
  return version;
}

// Returns NULL for an input that was not loaded.
static Mat import_matrix(const CsrMatrix *arrays, int column_count, int block_size) {
  if (!arrays->values) return nullptr;
  if (count_value_bytes(arrays, 1) != sizeof(PetscScalar))
    EXIT_WITH_ERROR("the matrix is %s, but this build of PETSc is not", arrays->is_complex ? "complex" : "real");
  const PetscScalar *values = (const PetscScalar *)arrays->values;
  Mat result;
  CHECK_PETSC(MatCreate(PETSC_COMM_WORLD, &result));
  CHECK_PETSC(
      MatSetSizes(result, arrays->row_count, column_count, arrays->global_row_count, arrays->global_column_count));
  CHECK_PETSC(MatSetBlockSize(result, block_size));
  CHECK_PETSC(MatSetType(result, MATAIJ));
  // Only the call for the matrix's type has an effect.
  CHECK_PETSC(MatSeqAIJSetPreallocationCSR(result, arrays->row_starts, arrays->columns, values));
  CHECK_PETSC(MatMPIAIJSetPreallocationCSR(result, arrays->row_starts, arrays->columns, values));
  return result;
}

static void set_matrix_property(const char *option, MatOption property, MatOption permanence) {
  PetscBool is_set;
  CHECK_PETSC(PetscOptionsHasName(nullptr, nullptr, option, &is_set));
  if (!is_set) return;
  CHECK_PETSC(MatSetOption(matrix, property, PETSC_TRUE));
  CHECK_PETSC(MatSetOption(matrix, permanence, PETSC_TRUE));
}

static Vec wrap_array(const System *system, const double *array) {
  Vec vector;
  CHECK_PETSC(VecCreateMPIWithArray(PETSC_COMM_WORLD, system->block_size, system->matrix.row_count, PETSC_DECIDE,
                                    (const PetscScalar *)array, &vector));
  return vector;
}

static void set_rigid_body_modes(const System *system) {
  Vec coordinates = wrap_array(system, system->coordinates);
  MatNullSpace modes;
  CHECK_PETSC(MatNullSpaceCreateRigidBody(coordinates, &modes));
  CHECK_PETSC(MatSetNearNullSpace(matrix, modes));
  CHECK_PETSC(MatNullSpaceDestroy(&modes));
  CHECK_PETSC(VecDestroy(&coordinates));
}

void import_system(const System *system) {
  int row_count = system->matrix.row_count;
  imported_system = system;
  matrix = import_matrix(&system->matrix, row_count, system->block_size);
  preconditioner_matrix = import_matrix(&system->preconditioner_matrix, row_count, system->block_size);
  gradient = import_matrix(&system->gradient, system->node_count, 1);
  set_matrix_property("-assume_spd", MAT_SPD, MAT_SPD_ETERNAL);
  set_matrix_property("-assume_symmetric", MAT_SYMMETRIC, MAT_SYMMETRY_ETERNAL);
  if (system->block_size == DIMENSION) set_rigid_body_modes(system);
  CHECK_PETSC(MatCreateVecs(matrix, &solution, &rhs));
  CHECK_PETSC(VecPlaceArray(rhs, (const PetscScalar *)system->rhs));
  CHECK_PETSC(VecPlaceArray(solution, (const PetscScalar *)system->solution));
}

static void set_fields(PC pc, const System *system) {
  static const char *const field_names[] = {"0", "1"};
  for (int field = 0; field < LENGTH(field_names); field++) {
    int *rows = must_allocate(system->matrix.row_count, sizeof *rows), count = 0;
    for (int row = 0; row < system->matrix.row_count; row++)
      if (system->field_indices[row] == field) rows[count++] = system->matrix.first_row + row;
    IS index_set;
    CHECK_PETSC(ISCreateGeneral(PETSC_COMM_WORLD, count, rows, PETSC_COPY_VALUES, &index_set));
    CHECK_PETSC(PCFieldSplitSetIS(pc, field_names[field], index_set));
    CHECK_PETSC(ISDestroy(&index_set));
    free(rows);
  }
}

void set_up_solver(double rtol, int max_iterations) {
  PC pc;
  CHECK_PETSC(KSPCreate(PETSC_COMM_WORLD, &ksp));
  CHECK_PETSC(KSPSetOperators(ksp, matrix, preconditioner_matrix ? preconditioner_matrix : matrix));
  CHECK_PETSC(KSPSetFromOptions(ksp));
  CHECK_PETSC(KSPSetTolerances(ksp, rtol, 0, 1e10, max_iterations ? max_iterations : PETSC_DEFAULT));
  CHECK_PETSC(KSPGetPC(ksp, &pc));
  if (imported_system->field_indices) set_fields(pc, imported_system);
#ifdef PETSC_HAVE_HYPRE
  if (gradient) {
    CHECK_PETSC(PCHYPRESetDiscreteGradient(pc, gradient));
    CHECK_PETSC(PCSetCoordinates(pc, DIMENSION, imported_system->node_count, imported_system->coordinates));
  }
#endif
  CHECK_PETSC(KSPSetUp(ksp));
  CHECK_PETSC(KSPSetUpOnBlocks(ksp));
}

SolveResult solve_system(const System *system) {
  KSPConvergedReason reason;
  PetscInt iteration_count;
  CHECK_PETSC(KSPSolve(ksp, rhs, solution));
  CHECK_PETSC(KSPGetConvergedReason(ksp, &reason));
  CHECK_PETSC(KSPGetIterationNumber(ksp, &iteration_count));
  return (SolveResult){reason > 0, iteration_count};
}

void destroy_solver(void) {
  CHECK_PETSC(KSPDestroy(&ksp));
  CHECK_PETSC(VecResetArray(solution));
  CHECK_PETSC(VecResetArray(rhs));
  CHECK_PETSC(VecDestroy(&solution));
  CHECK_PETSC(VecDestroy(&rhs));
  CHECK_PETSC(MatDestroy(&gradient));
  CHECK_PETSC(MatDestroy(&preconditioner_matrix));
  CHECK_PETSC(MatDestroy(&matrix));
}

void stop_backend(void) {
  CHECK_PETSC(PetscFinalize());
}
