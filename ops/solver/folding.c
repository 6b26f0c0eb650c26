// When a solver multiplies by a folded form of its matrix. The true residual always comes from the matrix itself.
#include "ops/solver/solver.h"

// Below these, the matrix stays in the cache anyway, or too few products repay the check of its values.
enum { LEAST_ENTRIES_FOR_A_RANK = 1 << 20, LEAST_ITERATIONS = 20 };

static bool should_fold(kry_solver solver, kry_mat A) {
  const Settings *settings = &solver->settings;
  kry_mat_info info = {0};
  kry_mat_get_info(A, &info);
  if (info.is_shell || !(solver_method(solver)->flags & KRY_METHOD_HERMITIAN)) return false;
  if (!kry_layout_equal(kry_mat_row_layout(A), kry_mat_column_layout(A))) return false;
  if (settings->folding != FOLD_IF_IT_PAYS) return settings->folding == FOLD_ALWAYS;
  if (info.ranks_with_gpu_storage == 0) return false; // a CPU gains nothing from it
  bool is_real = kry_type_real(kry_mat_type(A)) == kry_mat_type(A);
  return is_real && settings->confirms && settings->max_iterations >= LEAST_ITERATIONS &&
         info.entries / kry_layout_ranks(kry_mat_row_layout(A)) >= LEAST_ENTRIES_FOR_A_RANK;
}

kry_status solver_fold(kry_context ctx, kry_solver solver) {
  kry_mat A = solver_converts(solver) ? solver->converted.A.matrix : solver_matrix(solver);
  bool folds = should_fold(solver, A);
  if (!folds || A != solver->folded_from) mirror_clear(&solver->folded);
  solver->folded_from = A;
  return folds ? mirror_update(ctx, solver->ctx, MIRROR_FOLDED, A, &solver->folded) : KRY_OK;
}
