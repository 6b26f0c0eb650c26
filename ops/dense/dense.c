// The calls on small matrices that run on any device.
#include <kryloom/dense.h>

#include "ops/dense/algebra.h"
#include "ops/dense/kernels.h"
#include "ops/dense/operands.h"
#include "ops/dense/rotations.h"

extern const char dense_algebra_source[], dense_rotations_source[];

kry_status kry_dense_multiply(kry_context ctx, kry_scalar A, kry_scalar B, kry_scalar C) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_MULTIPLY,
                               .routine = dense_multiply,
                               .device = {"dense_multiply", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"A", A, KRY_READ}, {"B", B, KRY_READ}, {"C", C, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){multiply_fits, "A, B and C must be m x k, k x n and m x n"});
}

kry_status kry_dense_multiply_each(kry_context ctx, kry_scalar A, kry_scalar B, kry_scalar C) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_MULTIPLY_EACH,
                               .routine = dense_multiply_each,
                               .device = {"dense_multiply_each", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"A", A, KRY_READ}, {"B", B, KRY_READ}, {"C", C, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){multiply_each_fits, "A, B and C must be m x (l k), l x k and m x k"});
}

kry_status kry_dense_adjoint(kry_context ctx, kry_scalar A, kry_scalar B) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_ADJOINT,
                               .routine = dense_adjoint,
                               .device = {"dense_adjoint", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"A", A, KRY_READ}, {"B", B, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){adjoint_fits, "A and B must be m x n and n x m"});
}

kry_status kry_dense_set_identity(kry_context ctx, kry_scalar A) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_SET_IDENTITY,
                               .routine = dense_set_identity,
                               .device = {"dense_set_identity", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"A", A, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices, (Shapes){0});
}

kry_status kry_dense_get_diagonal(kry_context ctx, kry_scalar A, kry_scalar diagonal) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_GET_DIAGONAL,
                               .routine = dense_get_diagonal,
                               .device = {"dense_get_diagonal", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"A", A, KRY_READ}, {"diagonal", diagonal, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){diagonal_fits, "A must be m x m, and diagonal 1 x m"});
}

kry_status kry_dense_cholesky(kry_context ctx, double tolerance, kry_scalar A) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_CHOLESKY,
                               .routine = dense_cholesky,
                               .device = {"dense_cholesky", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  Call call;
  call_begin(&call, ctx, &op);
  call_like_matrices(&call, 1, &(Matrix){"A", A, KRY_READ_WRITE});
  call_check_shapes(&call, (Shapes){cholesky_fits, "A must be square"});
  if (!(tolerance >= 0 && tolerance < 1)) call_refuse(&call, "the tolerance must be at least 0 and below 1");
  call_scalar(&call, "tolerance", kry_real(tolerance), KRY_READ);
  return call_submit(&call);
}

kry_status kry_dense_solve_upper(kry_context ctx, kry_scalar R, kry_scalar B) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_SOLVE_UPPER,
                               .routine = dense_solve_upper,
                               .device = {"dense_solve_upper", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"R", R, KRY_READ}, {"B", B, KRY_READ_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){solve_upper_fits, "R must be m x m, and B have at least m rows"});
}

kry_status kry_dense_solve_upper_each(kry_context ctx, kry_scalar R, kry_scalar B) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_SOLVE_UPPER_EACH,
                               .routine = dense_solve_upper_each,
                               .device = {"dense_solve_upper_each", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"R", R, KRY_READ}, {"B", B, KRY_READ_WRITE}};
  return submit_on_matrices(
      ctx, &op, LENGTH(matrices), matrices,
      (Shapes){solve_upper_each_fits, "R must be m x (m k), and B have at least m rows, and k columns"});
}

kry_status kry_dense_givens(kry_context ctx, kry_scalar band, kry_scalar rotations) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_GIVENS,
                               .routine = dense_givens,
                               .device = {"dense_givens", dense_rotations_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"band", band, KRY_READ_WRITE}, {"rotations", rotations, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){givens_fits, "band and rotations must both be 2 k x k"});
}

kry_status kry_dense_givens_each(kry_context ctx, kry_scalar pairs, kry_scalar rotations) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_GIVENS_EACH,
                               .routine = dense_givens_each,
                               .device = {"dense_givens_each", dense_rotations_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"pairs", pairs, KRY_READ_WRITE}, {"rotations", rotations, KRY_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){givens_each_fits, "pairs and rotations must both be 2 x k"});
}

kry_status kry_dense_rotate(kry_context ctx, kry_scalar rotations, kry_scalar B) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_ROTATE,
                               .routine = dense_rotate,
                               .device = {"dense_rotate", dense_rotations_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"rotations", rotations, KRY_READ}, {"B", B, KRY_READ_WRITE}};
  return submit_on_matrices(ctx, &op, LENGTH(matrices), matrices,
                            (Shapes){rotate_fits, "rotations must be 2 k x m, and B have at least m + k rows"});
}

kry_status kry_dense_rotate_each(kry_context ctx, kry_scalar rotations, kry_scalar B) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_ROTATE_EACH,
                               .routine = dense_rotate_each,
                               .device = {"dense_rotate_each", dense_rotations_source},
                               .library = IF_CUDA(launch_routine)};
  const Matrix matrices[] = {{"rotations", rotations, KRY_READ}, {"B", B, KRY_READ_WRITE}};
  return submit_on_matrices(
      ctx, &op, LENGTH(matrices), matrices,
      (Shapes){rotate_each_fits, "rotations must be 2 x (m k), and B have more than m rows, and k columns"});
}

kry_status kry_dense_extreme_eigenvalues(kry_context ctx, kry_scalar entries, kry_scalar extremes) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_EXTREME_EIGENVALUES,
                               .routine = dense_extreme_eigenvalues,
                               .device = {"dense_extreme_eigenvalues", dense_algebra_source},
                               .library = IF_CUDA(launch_routine)};
  Call call;
  call_begin(&call, ctx, &op);
  call_like_matrices(&call, 2, (Matrix[]){{"entries", entries, KRY_READ}, {"extremes", extremes, KRY_WRITE}});
  call_check_shapes(&call, (Shapes){extreme_eigenvalues_fit, "entries must be 2 x m, and extremes 2 x 1"});
  if (call.status == KRY_OK && type_domain(call.arguments->type) == DOMAIN_COMPLEX)
    call_refuse(&call, "entries must be real");
  return call_submit(&call);
}
