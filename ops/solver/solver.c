// A solver, and the objects that it is given.
#include "ops/solver/solver.h"

#include <stdlib.h>

kry_status no_solver(const char *call) {
  return kry_error(KRY_ERR_ARGUMENT, "%s: the solver is NULL", call);
}

kry_status kry_solver_create(kry_context ctx, kry_mat A, kry_solver *solver) {
  if (!solver) return no_solver(__func__);
  kry_solver made = calloc(1, sizeof *made);
  if (!made) return kry_error(KRY_ERR_MEMORY, "out of host memory");
  made->settings = (Settings){.rtol = 1e-5,
                              .divtol = 1e10,
                              .max_iterations = 10000,
                              .restart = 30,
                              .norm_type = KRY_NORM_UNPRECONDITIONED,
                              .side = KRY_PC_SIDE_DEFAULT,
                              .confirms = true};
  kry_status status = kry_context_create(ctx, &made->ctx);
  if (status == KRY_OK) status = kry_scalar_create_dense(made->ctx, KRY_F64, KEPT_ENTRIES, 1, &made->kept);
  if (status == KRY_OK) status = kry_solver_set_matrices(made, A, NULL);
  if (status == KRY_OK)
    *solver = made;
  else
    kry_solver_destroy(made);
  return status;
}

void kry_solver_destroy(kry_solver solver) {
  if (!solver) return;
  solver_forget_ordering(solver);
  kry_pc_destroy(solver->pc);
  kry_mat_destroy(solver->normal);
  kry_pc_destroy(solver->converted.pc);
  kry_solver_forget_recycled(solver);
  null_space_clear(&solver->null_space);
  null_space_clear(&solver->adjoint_null_space);
  kry_scalar_destroy(solver->kept);
  workspace_clear(&solver->work);
  kry_mat_destroy(solver->A);
  kry_mat_destroy(solver->P);
  kry_context_destroy(solver->ctx);
  free(solver);
}

static bool has_layouts(kry_mat A, kry_layout rows, kry_layout columns) {
  return kry_layout_equal(kry_mat_row_layout(A), rows) && kry_layout_equal(kry_mat_column_layout(A), columns);
}

[[nodiscard]] static kry_status check_matrices(kry_mat A, kry_mat P) {
  if (!A) return kry_error(KRY_ERR_ARGUMENT, "a solver's matrix is NULL");
  kry_layout rows = kry_mat_row_layout(A), columns = kry_mat_column_layout(A);
  if (kry_layout_rows(rows) == kry_layout_rows(columns) && !kry_layout_equal(rows, columns))
    return kry_error(KRY_ERR_ARGUMENT, "a solver's matrix must have its rows and columns divided alike over the ranks");
  if (P && P != A && (kry_mat_type(P) != kry_mat_type(A) || !has_layouts(P, columns, columns)))
    return kry_error(KRY_ERR_ARGUMENT, "kry_solver_set_matrices: P must have the type and layouts of A");
  return KRY_OK;
}

kry_status kry_solver_set_matrices(kry_solver solver, kry_mat A, kry_mat P) {
  if (!solver) return no_solver(__func__);
  KRY_TRY(check_matrices(A, P));
  kry_mat former_A = solver->A, former_P = solver->P;
  bool is_alike = kry_mat_type(A) == kry_mat_type(former_A) &&
                  has_layouts(former_A, kry_mat_row_layout(A), kry_mat_column_layout(A));
  if (!is_alike) {
    workspace_clear(&solver->work);
    kry_solver_forget_recycled(solver);
  }
  if (A != former_A) {
    null_space_clear(&solver->null_space);
    null_space_clear(&solver->adjoint_null_space);
  }
  solver->A = kry_mat_retain(A);
  solver->P = kry_mat_retain(P ? P : A);
  if (solver->A != former_A) solver->suitable_method = NULL;
  solver->has_pc_of_former_matrix |= solver->P != former_P;
  bool has_new_default_pc = !solver->settings.pc_type && method_has_own_default_pc(solver->settings.method) &&
                            (solver->P == solver->A) != (former_P == former_A);
  if ((solver->P != former_P || has_new_default_pc) && !(is_alike && solver->settings.reuses_pc))
    solver_forget_pc(solver);
  if (solver->A != former_A || solver->P != former_P) solver_forget_ordering(solver);
  kry_mat_destroy(former_A);
  kry_mat_destroy(former_P);
  return KRY_OK;
}

kry_status kry_solver_set_pc(kry_solver solver, kry_pc pc) {
  if (!solver) return no_solver(__func__);
  if (!pc) return kry_error(KRY_ERR_ARGUMENT, "%s: pc is NULL", __func__);
  kry_pc_retain(pc);
  solver->has_users_pc = false;
  solver_forget_pc(solver);
  solver->pc = pc;
  solver->has_users_pc = true;
  solver->suitable_method = NULL;
  return KRY_OK;
}

kry_status kry_solver_set_null_space(kry_solver solver, kry_vec of_matrix, kry_vec of_adjoint) {
  if (!solver) return no_solver(__func__);
  kry_mat A = solver->A;
  NullSpace right = {0}, left = {0};
  KRY_TRY(
      null_space_create(solver->ctx, "the null space", of_matrix, kry_mat_column_layout(A), kry_mat_type(A), &right));
  kry_status status = null_space_create(solver->ctx, "the adjoint's null space", of_adjoint, kry_mat_row_layout(A),
                                        kry_mat_type(A), &left);
  null_space_clear(status == KRY_OK ? &solver->null_space : &right);
  KRY_TRY(status);
  null_space_clear(&solver->adjoint_null_space);
  solver->null_space = right;
  solver->adjoint_null_space = left;
  solver_outdate_kept(solver);
  return KRY_OK;
}

kry_status kry_solver_get_plan_info_sized(kry_solver solver, kry_plan_info *info, size_t size) {
  if (!solver || !info) return kry_error(KRY_ERR_ARGUMENT, "kry_solver_get_plan_info: an argument is NULL");
  kry_copy_sized(&solver->plan_info, sizeof solver->plan_info, info, size);
  return KRY_OK;
}
