// The lowest eigenvalues of a Laplacian, by LOBPCG with multigrid. It prints them.
#include "square.h"

enum { WANTED = 4, SPANNED = 3 * WANTED, MOST_ITERATIONS = 100 };

// S is [X W P]: the estimates, their preconditioned residuals, and the last steps.
enum { S, IMAGE, X, W, P, W_AND_P, NEXT_X, VECTORS };
enum { RITZ, VALUES, NORMS, WORST, SHIFT, IS_DONE, LOWEST, OF_X, OF_P, SCALARS };

typedef struct {
  kry_mat A;
  kry_pc pc;
  kry_vec v[VECTORS];
  kry_scalar s[SCALARS];
} Work;

static kry_status create_vectors(kry_context ctx, kry_layout layout, kry_vec *v) {
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, SPANNED, &v[S]));
  KRY_TRY(kry_vec_duplicate(ctx, v[S], &v[IMAGE]));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, WANTED, &v[NEXT_X]));
  for (int64_t k = 0; k < 3; k++)
    KRY_TRY(kry_vec_columns_view(ctx, v[S], kry_int(k * WANTED), kry_int(WANTED), &v[X + k]));
  return kry_vec_columns_view(ctx, v[S], kry_int(WANTED), kry_int(SPANNED - WANTED), &v[W_AND_P]);
}

static kry_status first_columns(kry_context ctx, kry_scalar s, int first_row, int rows, kry_scalar *view) {
  return kry_scalar_block_view(ctx, s, kry_int(first_row), kry_int(rows), kry_int(0), kry_int(WANTED), view);
}

static kry_status create_scalars(kry_context ctx, kry_scalar *s) {
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, SPANNED, SPANNED, &s[RITZ]));
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, 1, SPANNED, &s[VALUES]));
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, 1, WANTED, &s[NORMS]));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &s[WORST]));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &s[SHIFT]));
  KRY_TRY(kry_scalar_create(ctx, KRY_BOOL, &s[IS_DONE]));
  KRY_TRY(first_columns(ctx, s[VALUES], 0, 1, &s[LOWEST]));
  KRY_TRY(first_columns(ctx, s[RITZ], 0, SPANNED, &s[OF_X]));
  return first_columns(ctx, s[RITZ], WANTED, SPANNED - WANTED, &s[OF_P]);
}

// A column that depends on the others becomes 0, and adds an eigenvalue of 0. The shift puts all true ones below that.
static void record_rayleigh_ritz(kry_context ctx, const Work *work) {
  const kry_vec *v = work->v;
  const kry_scalar *s = work->s;
  kry_vec_qr(ctx, kry_real(0), v[S], s[RITZ], kry_no_scalar());
  kry_mat_mult(ctx, work->A, v[S], v[IMAGE]);
  kry_vec_axpy(ctx, s[SHIFT], v[S], v[IMAGE]);
  kry_vec_mdot(ctx, v[S], v[IMAGE], s[RITZ]);
  kry_dense_eigen_hermitian(ctx, s[RITZ], s[VALUES]);
  kry_scalar_sub(ctx, s[VALUES], s[SHIFT], s[VALUES]);
  kry_vec_multiply(ctx, v[S], s[OF_X], v[NEXT_X]);
  kry_vec_multiply(ctx, v[W_AND_P], s[OF_P], v[P]);
  kry_vec_copy(ctx, v[NEXT_X], v[X]);
}

static kry_status iterate(kry_context ctx, const Work *work) {
  const kry_vec *v = work->v;
  const kry_scalar *s = work->s;
  KRY_TRY(kry_vec_random(ctx, kry_int(1), v[S]));
  KRY_TRY(kry_mat_norm_infinity(ctx, work->A, s[SHIFT]));
  KRY_TRY(kry_scalar_neg(ctx, s[SHIFT], s[SHIFT]));

  kry_loop_begin(ctx, MOST_ITERATIONS);
  record_rayleigh_ritz(ctx, work);
  kry_mat_mult(ctx, work->A, v[X], v[W]);
  kry_vec_axpby(ctx, s[LOWEST], v[X], kry_real(-1), v[W]);
  kry_vec_norm(ctx, v[W], s[NORMS]);
  kry_scalar_greatest(ctx, s[NORMS], s[WORST], kry_no_scalar());
  kry_scalar_less(ctx, s[WORST], kry_real(1e-6), s[IS_DONE]);
  kry_loop_break_if(ctx, s[IS_DONE]);
  kry_pc_apply(ctx, work->pc, v[W], v[W]);
  KRY_TRY(kry_loop_end(ctx));

  bool is_done;
  KRY_TRY(kry_scalar_get_bool(ctx, s[IS_DONE], &is_done));
  return is_done ? KRY_OK : kry_error(KRY_ERR_STATE, "LOBPCG has not converged");
}

static kry_status run(kry_context ctx, kry_mat L) {
  Work work = {.A = L};
  double lowest[WANTED] = {0};
  kry_status status = kry_pc_create(ctx, "gamg", L, &work.pc);
  if (status == KRY_OK) status = create_vectors(ctx, kry_mat_row_layout(L), work.v);
  if (status == KRY_OK) status = create_scalars(ctx, work.s);
  if (status == KRY_OK) status = iterate(ctx, &work);
  if (status == KRY_OK) status = kry_scalar_get_values(ctx, work.s[LOWEST], lowest);
  for (int k = 0; k < WANTED && status == KRY_OK && kry_context_rank(ctx) == 0; k++) printf("%.8f\n", lowest[k]);
  for (int k = 0; k < VECTORS; k++) kry_vec_destroy(work.v[k]);
  for (int k = 0; k < SCALARS; k++) kry_scalar_destroy(work.s[k]);
  kry_pc_destroy(work.pc);
  return status;
}

int main(int argc, char **argv) {
  return run_on_square(argc, argv, run);
}
