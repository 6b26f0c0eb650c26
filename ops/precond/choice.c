// The preconditioner for a caller who names none.
#include "ops/precond/types.h"

// Below this, Jacobi has finished before multigrid is set up.
enum { LEAST_ROWS_FOR_MULTIGRID = 100000 };

[[nodiscard]] static kry_status suits_multigrid(kry_context ctx, kry_mat P, bool *suits) {
  kry_mat_info info = {0};
  kry_mat_facts facts = {0};
  KRY_TRY(kry_mat_get_info(P, &info));
  bool is_square = kry_layout_equal(kry_mat_row_layout(P), kry_mat_column_layout(P));
  if (is_square && !info.is_shell && info.rows >= LEAST_ROWS_FOR_MULTIGRID) KRY_TRY(kry_mat_get_facts(ctx, P, &facts));
  *suits = facts.is_hermitian && facts.has_positive_diagonal;
  return KRY_OK;
}

kry_status choose_simple_type(kry_context ctx, kry_mat P, const char **name) {
  int64_t row = -1;
  kry_status status = find_zero_diagonal(ctx, P, &row);
  if (status != KRY_ERR_UNSUPPORTED) KRY_TRY(status); // a shell may have no diagonal
  *name = status == KRY_OK && row < 0 ? "jacobi" : "none";
  return KRY_OK;
}

kry_status choose_type(kry_context ctx, kry_mat P, const char **name) {
  bool suits = false;
  KRY_TRY(suits_multigrid(ctx, P, &suits));
  *name = pc_gamg.name;
  return suits ? KRY_OK : choose_simple_type(ctx, P, name);
}
