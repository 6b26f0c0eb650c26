// Jacobi-preconditioned conjugate gradients in plain calls. The planner makes three kernels of each iteration.
#include <kryloom.h>
#include <stdio.h>

static kry_status solve(kry_context ctx) {
  kry_mat A;
  kry_vec x, r, z, p, q, inverse_diagonal, *vectors[] = {&x, &r, &z, &p, &q, &inverse_diagonal};
  kry_scalar rz, old_rz, pq, alpha, beta, norm, done, *scalars[] = {&rz, &old_rz, &pq, &alpha, &beta, &norm, &done};
  KRY_TRY(kry_mat_create_gallery(ctx, "poisson7", 32, KRY_F64, &A));
  for (int k = 0; k < 6; k++) KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(A), KRY_F64, 1, vectors[k]));
  for (int k = 0; k < 7; k++) KRY_TRY(kry_scalar_create(ctx, KRY_F64, scalars[k]));

  kry_graph cg;
  kry_graph_begin(ctx); // a recording's end reports any call in it that was refused
  kry_mat_get_diagonal(ctx, A, inverse_diagonal);
  kry_vec_reciprocal(ctx, inverse_diagonal);
  kry_vec_set(ctx, kry_real(0), x);
  kry_vec_set(ctx, kry_real(1), r); // b = 1
  kry_vec_pointwise_multiply(ctx, inverse_diagonal, r, p);
  kry_vec_dot(ctx, r, p, rz);
  kry_loop_begin(ctx, 1000);
  kry_mat_mult(ctx, A, p, q);
  kry_vec_dot(ctx, p, q, pq);
  kry_scalar_div(ctx, rz, pq, alpha);
  kry_vec_axpy(ctx, alpha, p, x);
  kry_scalar_neg(ctx, alpha, alpha);
  kry_vec_axpy(ctx, alpha, q, r);
  kry_vec_norm(ctx, r, norm);
  kry_vec_pointwise_multiply(ctx, inverse_diagonal, r, z);
  kry_scalar_copy(ctx, rz, old_rz);
  kry_vec_dot(ctx, r, z, rz);
  kry_scalar_div(ctx, rz, old_rz, beta);
  kry_vec_aypx(ctx, beta, z, p);
  kry_scalar_less(ctx, norm, kry_real(1e-8), done);
  kry_loop_break_if(ctx, done);
  kry_loop_end(ctx);
  KRY_TRY(kry_graph_end(ctx, &cg));

  double residual;
  kry_plan_info plan;
  KRY_TRY(kry_graph_launch(ctx, cg)); // returns at once
  KRY_TRY(kry_graph_get_plan_info(ctx, cg, KRY_DEVICE_CUDA, &plan));
  KRY_TRY(kry_scalar_get_real(ctx, norm, &residual)); // waits
  if (kry_context_rank(ctx) == 0)
    printf("residual %.3e; %d kernels, %d reductions\n", residual, (int)plan.kernels, (int)plan.reductions);
  kry_graph_destroy(cg);
  for (int k = 0; k < 6; k++) kry_vec_destroy(*vectors[k]);
  for (int k = 0; k < 7; k++) kry_scalar_destroy(*scalars[k]);
  kry_mat_destroy(A);
  return KRY_OK;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && solve(ctx) == KRY_OK) return kry_finalize(ctx);
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
