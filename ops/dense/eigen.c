// Small eigenproblems, by LAPACK in host tasks. They are solved in doubles.
#include <kryloom/dense.h>

#include <complex.h>
#include <lapacke.h>
#include <stdlib.h>

#include "ops/dense/algebra.h"
#include "ops/dense/operands.h"

// A square matrix as LAPACK takes it, with room for its results.
typedef struct {
  int size;
  bool is_complex, is_finite;
  Block matrix, vectors;
  double *values; // complex, or else the real parts and then the imaginary ones
} Problem;

static bool problem_create(Block A, Problem *problem) {
  int64_t size = A.rows;
  kry_type type = type_domain(A.type) == DOMAIN_COMPLEX ? KRY_C64 : KRY_F64;
  *problem = (Problem){(int)size,
                       type == KRY_C64,
                       true,
                       block_make(allocate(size * size, type_size(type)), size, size, size, type),
                       block_make(allocate(size * size, type_size(type)), size, size, size, type),
                       allocate(2 * size, sizeof(double))};
  return problem->matrix.data && problem->vectors.data && problem->values;
}

static void problem_fill(Block A, bool is_hermitian, Problem *problem) {
  for (int j = 0; j < problem->size; j++) {
    for (int i = 0; i < (is_hermitian ? j + 1 : problem->size); i++) {
      problem->is_finite &= value_is_finite(block_get(A, i, j));
      block_set(block_get(A, i, j), problem->matrix, i, j);
    }
  }
}

[[nodiscard]] static kry_status problem_end(const Problem *problem, bool had_memory) {
  free(problem->matrix.data);
  free(problem->vectors.data);
  free(problem->values);
  return had_memory ? KRY_OK : out_of_memory();
}

static void store(bool is_sound, Block from, Block to) {
  for (int64_t j = 0; j < to.columns; j++)
    for (int64_t i = 0; i < to.rows; i++) block_set(is_sound ? block_get(from, i, j) : value_real(NAN), to, i, j);
}

[[nodiscard]] static kry_status wrong_shape(void) {
  return kry_error(KRY_ERR_RANGE, "a view placed by graph scalars has the wrong shape");
}

[[nodiscard]] static kry_status find_eigenvectors(const OpaqueCall *call) {
  Block A = call->operands[0];
  if (!diagonal_fits(call->operands)) return wrong_shape();
  if (A.rows == 0) return KRY_OK;
  Problem problem;
  if (!problem_create(A, &problem)) return problem_end(&problem, false);
  problem_fill(A, true, &problem);
  int size = problem.size, info = 1;
  if (problem.is_finite)
    info = problem.is_complex
               ? LAPACKE_zheev(LAPACK_COL_MAJOR, 'V', 'U', size, problem.matrix.data, size, problem.values)
               : LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', size, problem.matrix.data, size, problem.values);
  store(info == 0, problem.matrix, A);
  store(info == 0, block_make(problem.values, 1, size, 1, KRY_F64), call->operands[1]);
  return problem_end(&problem, info != LAPACK_WORK_MEMORY_ERROR);
}

static double complex eigenvalue(const Problem *problem, int64_t number) {
  const double *values = problem->values;
  return problem->is_complex ? CMPLX(values[2 * number], values[2 * number + 1])
                             : CMPLX(values[number], values[problem->size + number]);
}

// A real matrix has the two of a conjugate pair side by side, and they go together.
static void choose_greatest(const Problem *problem, int64_t count, lapack_logical *is_chosen) {
  while (count > 0) {
    int best = -1;
    for (int k = 0; k < problem->size; k++)
      if (!is_chosen[k] && (best < 0 || cabs(eigenvalue(problem, k)) > cabs(eigenvalue(problem, best)))) best = k;
    int members = !problem->is_complex && cimag(eigenvalue(problem, best)) > 0 ? 2 : 1;
    count -= members;
    for (int k = 0; k < members && count >= 0; k++) is_chosen[best + k] = true;
  }
}

// Eigenvalues that are too close to be parted stay where they are, which spoils only the order.
static int find_ordered_schur_vectors(const Problem *problem, int64_t count, lapack_logical *is_chosen, void *work) {
  int size = problem->size, found = 0, spare = 0;
  void *matrix = problem->matrix.data, *vectors = problem->vectors.data, *values = problem->values;
  double *imaginary = problem->values + size, unused = 0;
  int info = problem->is_complex
                 ? LAPACKE_zgees(LAPACK_COL_MAJOR, 'V', 'N', NULL, size, matrix, size, &found, values, vectors, size)
                 : LAPACKE_dgees(LAPACK_COL_MAJOR, 'V', 'N', NULL, size, matrix, size, &found, values, imaginary,
                                 vectors, size);
  if (info != 0) return info;
  choose_greatest(problem, count, is_chosen);
  if (problem->is_complex)
    LAPACKE_ztrsen_work(LAPACK_COL_MAJOR, 'N', 'V', is_chosen, size, matrix, size, vectors, size, values, &found,
                        &unused, &unused, work, size);
  else
    LAPACKE_dtrsen_work(LAPACK_COL_MAJOR, 'N', 'V', is_chosen, size, matrix, size, vectors, size, values, imaginary,
                        &found, &unused, &unused, work, size, &spare, 1);
  return 0;
}

static bool subspace_fits(const Block *operands) {
  Block A = operands[0], X = operands[1];
  return A.rows == A.columns && X.rows == A.rows && X.columns <= X.rows;
}

[[nodiscard]] static kry_status find_subspace(const OpaqueCall *call) {
  Block A = call->operands[0], X = call->operands[1];
  if (!subspace_fits(call->operands)) return wrong_shape();
  if (A.rows == 0) return KRY_OK;
  Problem problem;
  lapack_logical *is_chosen = allocate(A.rows, sizeof *is_chosen);
  void *work = allocate(A.rows, sizeof(double complex));
  int info = LAPACK_WORK_MEMORY_ERROR;
  if (problem_create(A, &problem) && is_chosen && work) {
    problem_fill(A, false, &problem);
    info = problem.is_finite ? find_ordered_schur_vectors(&problem, X.columns, is_chosen, work) : 1;
    store(info == 0, problem.vectors, X);
  }
  free(is_chosen);
  free(work);
  return problem_end(&problem, info != LAPACK_WORK_MEMORY_ERROR);
}

kry_status kry_dense_eigen_hermitian(kry_context ctx, kry_scalar A, kry_scalar values) {
  static const Operation op = {.name = __func__, .kind = NODE_HOST, .on_cpu = find_eigenvectors};
  Call call;
  call_begin(&call, ctx, &op);
  call_matrices(&call, 2, (Matrix[]){{"A", A, KRY_READ_WRITE}, {"values", values, KRY_WRITE}});
  if (call.status == KRY_OK && !(is_floating(call.arguments[0].type) && is_floating(call.arguments[1].type)))
    call_refuse(&call, "A and values must have floating types");
  call_check_shapes(&call, (Shapes){diagonal_fits, "A must be m x m, and values 1 x m"});
  return call_submit(&call);
}

kry_status kry_dense_dominant_subspace(kry_context ctx, kry_scalar A, kry_scalar X) {
  static const Operation op = {.name = __func__, .kind = NODE_HOST, .on_cpu = find_subspace};
  const Matrix matrices[] = {{"A", A, KRY_READ}, {"X", X, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){subspace_fits, "A must be m x m, and X have m rows and at most m columns"});
}
