// Matrices that are the user's calls.
#include "ops/matrix/matrix.h"

kry_status kry_mat_create_shell_sized(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                      const kry_mat_shell *shell, size_t size, kry_mat *A) {
  static const char call[] = "kry_mat_create_shell";
  KRY_TRY(begin_on(ctx, call, rows));
  kry_mat_shell known = {0};
  if (shell) kry_copy_sized(shell, size, &known, sizeof known);
  Shape shape = {0};
  kry_status status = !A ? missing(call, "A") : known.mult ? KRY_OK : missing(call, shell ? "shell->mult" : "shell");
  if (status == KRY_OK) status = shape_from_options(ctx, call, rows, columns, type, &shape);
  kry_mat made = status == KRY_OK ? matrix_new(shape.rows, shape.columns, type) : NULL;
  if (made && known.destroy) status = kry_keeper_create(NULL, known.data, &made->keeper);
  status = comm_agree(comm_for(ctx, rows), status == KRY_OK && !made ? out_of_memory() : status);
  // Only now, since the data stays the caller's if the call fails.
  if (status == KRY_OK && made && made->keeper) made->keeper->destroy = known.destroy;
  known.destroy = NULL;
  if (status == KRY_OK && made) made->shell = known;
  return matrix_hand_over(ctx, status, made, A);
}

kry_status shell_has_run(kry_context ctx, kry_mat A, kry_status status) {
  kry_status held = A->keeper ? kry_keeper_hold(ctx, A->keeper) : KRY_OK;
  return status == KRY_OK ? held : status;
}

kry_status shell_multiply(kry_context ctx, const char *call, kry_mat_shell_product product, kry_mat A, kry_vec x,
                          kry_vec y) {
  if (!product) return kry_error(KRY_ERR_UNSUPPORTED, "%s: A is a shell without mult_transpose", call);
  if (!kry_vec_shares_entries(x, y)) return shell_has_run(ctx, A, product(ctx, A->shell.data, x, y));
  kry_vec copy = NULL;
  KRY_TRY(temporary_like(ctx, x, &copy));
  kry_status status = kry_vec_copy(ctx, x, copy);
  if (status == KRY_OK) status = shell_has_run(ctx, A, product(ctx, A->shell.data, copy, y));
  kry_vec_destroy(copy);
  return status;
}
