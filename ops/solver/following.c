// How a solver that is set up follows new values: its copies, its preconditioner, and what its method keeps.
#include "ops/solver/frame.h"

void solver_outdate_kept(kry_solver solver) {
  solver->has_kept_values = false;
  solver->kept_versions[0] = solver->kept_versions[1] = 0;
}

[[nodiscard]] static kry_status refresh_pc(kry_context ctx, kry_solver solver) {
  bool has_changed = false;
  if (solver->normal) KRY_TRY(kry_mat_has_changed(ctx, solver_matrix(solver), &solver->normal_version, &has_changed));
  if (has_changed) KRY_TRY(kry_mat_refresh(ctx, solver->normal));
  if (solver->converted.P.matrix) KRY_TRY(solver_convert(ctx, solver, solver_pc_matrix(solver), &solver->converted.P));
  if (solver->converted.pc) KRY_TRY(kry_pc_refresh(ctx, solver->converted.pc));
  return kry_pc_refresh(ctx, solver->pc);
}

[[nodiscard]] static kry_status follow_with_copies(kry_context ctx, kry_solver solver) {
  if (solver->reordered.ordering) KRY_TRY(reordered_refresh(ctx, solver->A, solver->P, &solver->reordered));
  KRY_TRY(solver_convert(ctx, solver, solver_matrix(solver), &solver->converted.A));
  KRY_TRY(solver_fold(ctx, solver));
  if (!solver_is_least_squares(solver)) return KRY_OK;
  KRY_TRY(mirror_update(ctx, solver->ctx, MIRROR_ADJOINT, solver_matrix(solver), &solver->adjoint));
  return solver_convert(ctx, solver, solver->adjoint.matrix, &solver->converted.adjoint);
}

// Graphs that were recorded with another preconditioner or method go on reading and writing the former one.
[[nodiscard]] static kry_status renew_kept(kry_solver solver) {
  kry_scalar kept = {0};
  KRY_TRY(kry_scalar_create_dense(solver->ctx, KRY_F64, KEPT_ENTRIES, 1, &kept));
  kry_scalar_destroy(solver->kept);
  solver->kept = kept;
  solver->kept_for = solver_method(solver);
  solver_outdate_kept(solver);
  return KRY_OK;
}

[[nodiscard]] static kry_status set_up_method(kry_context ctx, kry_solver solver, bool follows_values) {
  const kry_method *method = solver_method(solver);
  if (!method->record_set_up && follows_values) solver_outdate_kept(solver);
  if (!method->record_set_up) return KRY_OK;
  if (solver->kept_for != method) KRY_TRY(renew_kept(solver));
  // Without following them the preconditioner may be behind, so the versions stay for the refresh that does.
  bool has_new_A = false, has_new_P = false;
  if (follows_values) {
    KRY_TRY(kry_mat_has_changed(ctx, solver->A, &solver->kept_versions[0], &has_new_A));
    if (solver->P != solver->A) KRY_TRY(kry_mat_has_changed(ctx, solver->P, &solver->kept_versions[1], &has_new_P));
  }
  if (solver->has_kept_values && !has_new_A && !has_new_P && !(follows_values && solver->has_users_pc)) return KRY_OK;
  // Nor must a recording then repeat it.
  kry_context where = follows_values ? ctx : solver->ctx;
  if (!follows_values && kry_context_is_recording(ctx)) KRY_TRY(follow_with_copies(where, solver));
  KRY_TRY(run_set_up(where, solver));
  if (!kry_context_is_recording(where)) solver->has_kept_values = true;
  return KRY_OK;
}

[[nodiscard]] static kry_status follow_matrices(kry_context ctx, kry_solver solver, bool with_pc) {
  if (!solver) return no_solver("kry_solver_refresh");
  if (with_pc && solver->has_pc_of_former_matrix) solver_forget_pc(solver);
  KRY_TRY(kry_solver_set_up(solver));
  if (kry_context_is_recording(ctx) &&
      (null_space_is_unchecked(&solver->null_space) || null_space_is_unchecked(&solver->adjoint_null_space)))
    return kry_error(KRY_ERR_STATE,
                     "the null space cannot be checked, since A is zero or not finite before the recording; "
                     "give it values first");
  KRY_TRY(follow_with_copies(ctx, solver));
  if (with_pc) KRY_TRY(refresh_pc(ctx, solver));
  return set_up_method(ctx, solver, with_pc);
}

kry_status solver_prepare(kry_context ctx, kry_solver solver) {
  return follow_matrices(ctx, solver, !solver->settings.reuses_pc);
}

kry_status kry_solver_refresh(kry_context ctx, kry_solver solver) {
  return kry_context_refuse(ctx, follow_matrices(ctx, solver, true));
}
