// A PETSc program that hands its matrix to Kryloom, and keeps its own vectors. PETSc checks the solution.
// Both libraries read the command line: try -ksp_type pipecg -pc_type gamg.
#include <kryloom.h>
#include <petscmat.h>

enum { SIDE = 64 };

#define CHECK(call) PetscCheck((call) == KRY_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", kry_error_message())

static const kry_type single_type = PetscDefined(USE_COMPLEX) ? KRY_C32 : KRY_F32;
static const kry_precision precision = PetscDefined(USE_REAL_SINGLE) ? KRY_PRECISION_SINGLE : KRY_PRECISION_DOUBLE;

static PetscErrorCode add_row(Mat A, PetscInt row) {
  PetscInt i = row % SIDE, j = row / SIDE;
  const PetscInt columns[] = {row, i > 0 ? row - 1 : -1, i < SIDE - 1 ? row + 1 : -1, j > 0 ? row - SIDE : -1,
                              j < SIDE - 1 ? row + SIDE : -1};
  return MatSetValues(A, 1, &row, 5, columns, (PetscScalar[]){4, -1, -1, -1, -1}, INSERT_VALUES);
}

static PetscErrorCode assemble(Mat *A) {
  PetscInt first, end, rows = SIDE * SIDE;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, rows, 5, NULL, 4, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++) PetscCall(add_row(*A, row));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY);
}

// A rank's rows, with global columns, are the three arrays that Kryloom copies.
static PetscErrorCode hand_over(kry_context ctx, Mat A, kry_mat *copy) {
  Mat local;
  PetscInt rows;
  const PetscInt *starts, *columns;
  const PetscScalar *values;
  PetscBool is_done;
  kry_layout layout;
  PetscCall(MatAIJGetLocalMat(A, &local));
  PetscCall(MatGetRowIJ(local, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, &columns, &is_done));
  PetscCall(MatSeqAIJGetArrayRead(local, &values));
  kry_csr csr = {(void *)starts, (void *)columns, (void *)values, KRY_MEMORY_HOST, 8 * sizeof(PetscInt), 0};
  CHECK(kry_layout_create_local(ctx, rows, &layout));
  CHECK(kry_mat_import_csr(ctx, layout, layout, kry_type_in(single_type, precision), &csr, copy));
  kry_layout_destroy(layout);
  PetscCall(MatSeqAIJRestoreArrayRead(local, &values));
  PetscCall(MatRestoreRowIJ(local, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, &columns, &is_done));
  return MatDestroy(&local);
}

static kry_status borrow(kry_context ctx, kry_mat A, const PetscScalar *array, kry_vec *v) {
  return kry_vec_create_with_arrays(ctx, kry_mat_row_layout(A), kry_mat_type(A), 1, (void *)array, NULL, 0, KRY_BORROW,
                                    v);
}

static PetscErrorCode solve(kry_context ctx, kry_solver solver, kry_mat A, Vec b, Vec x, kry_solve_result *result) {
  const PetscScalar *b_array;
  PetscScalar *x_array;
  kry_vec own_b, own_x;
  kry_solve_handle handle;
  PetscCall(VecGetArrayRead(b, &b_array));
  PetscCall(VecGetArray(x, &x_array));
  CHECK(borrow(ctx, A, b_array, &own_b));
  CHECK(borrow(ctx, A, x_array, &own_x));
  CHECK(kry_solve(ctx, solver, own_b, own_x, &handle));
  CHECK(kry_solve_wait(handle, result));
  kry_vec_destroy(own_b);
  kry_vec_destroy(own_x); // leaves the solution in PETSc's array
  PetscCall(VecRestoreArrayRead(b, &b_array));
  return VecRestoreArray(x, &x_array);
}

static PetscErrorCode report(Mat A, Vec b, Vec x, kry_solve_result result) {
  Vec r;
  PetscReal norm;
  PetscCheck(result.reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "%s", kry_reason_name(result.reason));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations, relative residual %g\n", (int)result.iterations,
                        (double)norm / result.rhs_norm));
  return VecDestroy(&r);
}

static PetscErrorCode run(kry_context ctx) {
  Mat A;
  Vec x, b;
  kry_mat copy = NULL;
  kry_solver solver;
  kry_solve_result result = {0};
  PetscCall(assemble(&A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(hand_over(ctx, A, &copy));
  CHECK(kry_solver_create(ctx, copy, &solver));
  CHECK(kry_solver_set_from_options(solver));
  PetscCall(solve(ctx, solver, copy, b, x, &result));
  PetscCall(report(A, b, x, result));
  kry_solver_destroy(solver);
  kry_mat_destroy(copy);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  return MatDestroy(&A);
}

int main(int argc, char **argv) {
  kry_context ctx;
  PETSC_MPI_THREAD_REQUIRED = MPI_THREAD_MULTIPLE; // so that messages travel in the background
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  CHECK(kry_init(&argc, &argv, PETSC_COMM_WORLD, &ctx));
  PetscCall(run(ctx));
  CHECK(kry_finalize(ctx));
  return PetscFinalize();
}
