// What a solver makes of its matrices before it solves: its choices, its ordering and its preconditioner.
#include <string.h>

#include "ops/solver/frame.h"

void solver_forget_pc(kry_solver solver) {
  solver->kept_for = NULL;
  solver->has_pc_of_former_matrix = false;
  kry_pc_destroy(solver->converted.pc);
  solver->converted.pc = NULL;
  solver->converted.is_unusable = false;
  mirror_clear(&solver->converted.P);
  if (solver->has_users_pc) return;
  kry_pc_destroy(solver->pc);
  kry_mat_destroy(solver->normal);
  solver->pc = NULL;
  solver->normal = NULL;
}

void solver_forget_ordering(kry_solver solver) {
  if (solver->reordered.ordering || solver->normal) solver_forget_pc(solver);
  if (solver->reordered.ordering) kry_solver_forget_recycled(solver);
  // One that was made of a converted copy cannot follow the next.
  solver->has_pc_of_former_matrix |= solver->converted.A.matrix || solver->converted.P.matrix;
  solver->kept_for = NULL;
  reordered_clear(&solver->reordered);
  Converted *converted = &solver->converted;
  Mirror *const mirrors[] = {&solver->folded, &solver->transposed,    &solver->adjoint,   &converted->A,
                             &converted->P,   &converted->transposed, &converted->adjoint};
  for (size_t k = 0; k < sizeof mirrors / sizeof *mirrors; k++) mirror_clear(mirrors[k]);
}

kry_mat solver_matrix(kry_solver solver) {
  return solver->reordered.A ? solver->reordered.A : solver->A;
}

const kry_method *solver_method(kry_solver solver) {
  return solver->settings.method ? solver->settings.method : solver->suitable_method;
}

bool solver_is_on_left(kry_solver solver) {
  const Settings *settings = &solver->settings;
  if (!(solver_method(solver)->flags & KRY_METHOD_EITHER_SIDE)) return false;
  return settings->side == KRY_PC_LEFT ||
         (settings->side == KRY_PC_SIDE_DEFAULT && settings->norm_type == KRY_NORM_PRECONDITIONED);
}

kry_type solver_working_type(kry_solver solver) {
  kry_type type = kry_mat_type(solver->A);
  return solver->converted.is_unusable ? type : kry_type_in(type, solver->settings.precision);
}

bool solver_converts(kry_solver solver) {
  return solver_working_type(solver) != kry_mat_type(solver->A);
}

bool solver_is_mixed(kry_solver solver) {
  return solver->settings.precision == KRY_PRECISION_MIXED && solver_converts(solver);
}

kry_status solver_convert(kry_context ctx, kry_solver solver, kry_mat source, Mirror *copy) {
  if (!solver_converts(solver)) return KRY_OK;
  MirrorKind kind = solver->settings.precision == KRY_PRECISION_DOUBLE ? MIRROR_DOUBLE : MIRROR_SINGLE;
  return mirror_update(ctx, solver->ctx, kind, source, copy);
}

static bool is_square(kry_mat A) {
  return kry_layout_equal(kry_mat_row_layout(A), kry_mat_column_layout(A));
}

bool solver_is_least_squares(kry_solver solver) {
  return solver_method(solver)->flags & KRY_METHOD_LEAST_SQUARES;
}

static bool option_is(kry_solver solver, const char *name, const char *usual, const char *word) {
  kry_options_get_string(solver->ctx, kry_prefixed(solver->prefix, name).text, &usual);
  return strcmp(usual, word) == 0;
}

// The method that the preconditioner needs, whatever the matrix; or NULL.
static const char *method_for_pc(kry_solver solver) {
  const char *pc = solver->has_users_pc ? kry_pc_type(solver->pc) : solver->settings.pc_type;
  if (!pc) return NULL;
  bool is_asm = strcmp(pc, "asm") == 0, has_subdomains = is_asm || strcmp(pc, "bjacobi") == 0;
  bool overlaps = is_asm && kry_layout_ranks(kry_mat_row_layout(solver->A)) > 1;
  if (strcmp(pc, "ksp") == 0) return "fgmres";
  if (solver->has_users_pc) return overlaps ? "gmres" : NULL; // its options are not the solver's
  if (has_subdomains && !option_is(solver, "-sub_ksp_type", "preonly", "preonly")) return "fgmres";
  return overlaps && option_is(solver, "-pc_asm_type", "restrict", "restrict") ? "gmres" : NULL;
}

kry_status solver_choose_method(kry_solver solver) {
  if (solver_method(solver)) return KRY_OK;
  if (!is_square(solver->A)) return find_method("lsqr", &solver->suitable_method);
  if (method_for_pc(solver)) return find_method(method_for_pc(solver), &solver->suitable_method);
  kry_mat_info info;
  kry_mat_facts facts = {0};
  KRY_TRY(kry_mat_get_info(solver->A, &info));
  if (!info.is_shell) KRY_TRY(kry_mat_get_facts(solver->ctx, solver->A, &facts));
  return find_method(info.is_definite_shell || (facts.is_hermitian && facts.has_positive_diagonal) ? "cg" : "gmres",
                     &solver->suitable_method);
}

const char *kry_solver_type(kry_solver solver) {
  return solver && solver_choose_method(solver) == KRY_OK ? solver_method(solver)->name : NULL;
}

bool method_has_own_default_pc(const kry_method *method) {
  return method && ((method->flags & KRY_METHOD_LEAST_SQUARES) || strcmp(method->name, "minres") == 0);
}

static const char *wanted_pc_type(kry_solver solver) {
  return !solver->settings.pc_type && solver_is_least_squares(solver) && solver->P == solver->A
             ? "none"
             : solver->settings.pc_type;
}

// NULL leaves the choice to the preconditioner. MINRES needs a definite one, which Jacobi may not be.
[[nodiscard]] static kry_status choose_pc_type(kry_solver solver, kry_mat P, const char **type) {
  *type = wanted_pc_type(solver);
  if (*type || strcmp(solver_method(solver)->name, "minres") != 0) return KRY_OK;
  kry_mat_info info;
  kry_mat_facts facts = {.has_positive_diagonal = true};
  KRY_TRY(kry_mat_get_info(P, &info));
  if (!info.is_shell) KRY_TRY(kry_mat_get_facts(solver->ctx, P, &facts));
  if (!facts.has_positive_diagonal) *type = "none";
  return KRY_OK;
}

const char *kry_solver_pc_type(kry_solver solver) {
  if (!solver || solver->pc) return kry_pc_type(solver ? solver->pc : NULL);
  const char *type = NULL, *name = NULL;
  if (solver_choose_method(solver) == KRY_OK && choose_pc_type(solver, solver->P, &type) == KRY_OK)
    kry_pc_select(solver->ctx, type, solver->P, &name);
  return name;
}

kry_pc kry_solver_pc(kry_solver solver) {
  return solver ? solver->pc : NULL;
}

[[nodiscard]] static kry_status check_combination(kry_solver solver) {
  const Settings *settings = &solver->settings;
  const kry_method *method = solver_method(solver);
  if (!is_square(solver->A) && !solver_is_least_squares(solver))
    return kry_error(KRY_ERR_ARGUMENT, "the matrix is %lld x %lld, and %s needs a square one; lsqr does not",
                     (long long)kry_layout_rows(kry_mat_row_layout(solver->A)),
                     (long long)kry_layout_rows(kry_mat_column_layout(solver->A)), method->name);
  if (settings->order && (solver->has_users_pc || solver->null_space.basis || solver->adjoint_null_space.basis))
    return kry_error(KRY_ERR_UNSUPPORTED, "a solver with a null space or the caller's preconditioner cannot reorder");
  if ((method->flags & KRY_METHOD_RECYCLES) && (settings->recycle >= settings->restart || settings->restart < 2))
    return kry_error(KRY_ERR_ARGUMENT, "%s needs a restart (-ksp_gmres_restart) above what it recycles (-ksp_recycle)",
                     method->name);
  if (method->flags & KRY_METHOD_ANY_NORM) return KRY_OK;
  if (settings->side == KRY_PC_LEFT && !solver_is_on_left(solver))
    return kry_error(KRY_ERR_UNSUPPORTED, "%s cannot be preconditioned on the left (-ksp_pc_side)", method->name);
  if (settings->norm_type == KRY_NORM_NATURAL ||
      (settings->norm_type == KRY_NORM_PRECONDITIONED && !solver_is_on_left(solver)))
    return kry_error(KRY_ERR_UNSUPPORTED, "%s does not have that norm (-ksp_norm_type) on this side", method->name);
  return KRY_OK;
}

[[nodiscard]] static kry_status set_up_ordering(kry_solver solver) {
  if (solver->reordered.ordering && !reordered_has_patterns_of(&solver->reordered, solver->A, solver->P))
    solver_forget_ordering(solver);
  if (solver->reordered.ordering || solver->settings.order == 0) return KRY_OK;
  solver_forget_pc(solver);
  solver_forget_ordering(solver);
  kry_solver_forget_recycled(solver);
  return reordered_create(solver->ctx, solver->A, solver->P, solver->settings.order, &solver->reordered);
}

static bool needs_normal_matrix(kry_solver solver) {
  return solver_is_least_squares(solver) && solver->P == solver->A && !solver->has_users_pc &&
         strcmp(wanted_pc_type(solver), "none") != 0;
}

kry_mat solver_pc_matrix(kry_solver solver) {
  if (solver->normal) return solver->normal;
  return solver->reordered.P ? solver->reordered.P : solver->P;
}

static Mirror *converted_pc_matrix(kry_solver solver) {
  return solver_pc_matrix(solver) == solver_matrix(solver) ? &solver->converted.A : &solver->converted.P;
}

[[nodiscard]] static kry_status create_pc(kry_solver solver, kry_mat P, kry_pc *pc) {
  const char *type = NULL;
  KRY_TRY(choose_pc_type(solver, P, &type));
  return kry_pc_create_prefixed(solver->ctx, solver->prefix, type, P, pc);
}

[[nodiscard]] static kry_status create_converted_pc(kry_solver solver, kry_pc *pc) {
  Mirror *copy = converted_pc_matrix(solver);
  KRY_TRY(solver_convert(solver->ctx, solver, solver_pc_matrix(solver), copy));
  kry_status status = create_pc(solver, copy->matrix, pc);
  if (status != KRY_ERR_PRECONDITIONER) return status;
  return kry_error(status, "%s, in %s", kry_error_message(), kry_type_name(solver_working_type(solver)));
}

[[nodiscard]] static kry_status create_pcs(kry_solver solver) {
  if (solver_converts(solver) && !solver_is_mixed(solver)) return create_converted_pc(solver, &solver->pc);
  KRY_TRY(create_pc(solver, solver_pc_matrix(solver), &solver->pc));
  kry_status status = solver_is_mixed(solver) ? create_converted_pc(solver, &solver->converted.pc) : KRY_OK;
  solver->converted.is_unusable = status == KRY_ERR_PRECONDITIONER;
  if (status == KRY_OK || solver->converted.is_unusable) return KRY_OK;
  solver_forget_pc(solver);
  return status;
}

[[nodiscard]] static kry_status set_up_pc(kry_solver solver) {
  kry_context ctx = solver->ctx;
  kry_mat A = solver_matrix(solver), P = solver->reordered.P;
  bool is_normal = needs_normal_matrix(solver);
  if (is_normal != (solver->normal != NULL) || (is_normal && solver->adjoint.pattern_version != pattern_version(A)))
    solver_forget_pc(solver);
  const Mirror *copy = converted_pc_matrix(solver);
  if (copy->matrix && copy->pattern_version != pattern_version(solver_pc_matrix(solver))) solver_forget_pc(solver);
  if (solver->pc) return KRY_OK;
  if (P) KRY_TRY(reordered_refresh(ctx, solver->A, solver->P, &solver->reordered));
  if (is_normal && !solver->normal) {
    KRY_TRY(mirror_update(ctx, ctx, MIRROR_ADJOINT, A, &solver->adjoint));
    KRY_TRY(kry_mat_multiply(ctx, solver->adjoint.matrix, A, &solver->normal));
    solver->normal_version = kry_mat_version(A);
  }
  kry_status status = create_pcs(solver);
  if (status != KRY_ERR_PRECONDITIONER || !P || is_normal) return status;
  // The same failure in the user's numbering has the message that they need.
  kry_pc unordered = NULL;
  (void)create_pc(solver, solver->P, &unordered);
  kry_pc_destroy(unordered);
  return status;
}

kry_status kry_solver_set_up(kry_solver solver) {
  if (!solver) return no_solver(__func__);
  KRY_TRY(solver_choose_method(solver));
  KRY_TRY(check_combination(solver));
  KRY_TRY(null_space_check(solver->ctx, solver->prefix, solver->A, false, &solver->null_space));
  KRY_TRY(null_space_check(solver->ctx, solver->prefix, solver->A, true, &solver->adjoint_null_space));
  KRY_TRY(set_up_ordering(solver));
  KRY_TRY(set_up_pc(solver));
  if (!solver->converted.A.matrix)
    KRY_TRY(solver_convert(solver->ctx, solver, solver_matrix(solver), &solver->converted.A));
  return solver->folded.matrix ? KRY_OK : solver_fold(solver->ctx, solver);
}
