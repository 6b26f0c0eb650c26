// A solver's settings, as options and as text.
#include <stdio.h>
#include <string.h>

#include "ops/solver/recycling.h"

static const char *const norm_types[] = {"none", "preconditioned", "unpreconditioned", "natural", NULL};
static const char *const sides[] = {"left", "right", NULL};
static const char *const precisions[] = {"same", "single", "double", "mixed", NULL};
static const char *const foldings[] = {"auto", "on", "off", NULL};
static const char *const orderings[] = {"natural", "rcm", NULL};
static const char *const partitionings[] = {"current", "metis", NULL};

kry_status select_method(kry_solver solver, const char *name, const kry_method **method) {
  static const char *const types[] = {"gmres", "bgmres", "cg", "bcg", "bfbcg", "gcrodr", "bgcrodr", "preonly", NULL};
  if (!name || strcmp(name, "hpddm") != 0) return find_method(name, method);
  int type = 0;
  KRY_TRY(kry_options_get_choice(solver->ctx, kry_prefixed(solver->prefix, "-ksp_hpddm_type").text, types, &type));
  return find_method(strcmp(types[type], "bfbcg") == 0 ? "bcg" : types[type], method);
}

// From one of two words, or else from on or off.
[[nodiscard]] static kry_status read_flag(kry_solver solver, const char *name, const char *const *words, unsigned flag,
                                          unsigned *flags) {
  kry_option_name option = kry_prefixed(solver->prefix, name);
  bool is_on = *flags & flag;
  int word = is_on;
  KRY_TRY(words ? kry_options_get_choice(solver->ctx, option.text, words, &word)
                : kry_options_get_bool(solver->ctx, option.text, &is_on));
  *flags = (words ? word : is_on) ? *flags | flag : *flags & ~flag;
  return KRY_OK;
}

[[nodiscard]] static kry_status read_numbers(kry_context ctx, const char *prefix, Settings *settings) {
  KRY_TRY(kry_options_get_real(ctx, kry_prefixed(prefix, "-ksp_rtol").text, &settings->rtol));
  KRY_TRY(kry_options_get_real(ctx, kry_prefixed(prefix, "-ksp_atol").text, &settings->atol));
  KRY_TRY(kry_options_get_real(ctx, kry_prefixed(prefix, "-ksp_divtol").text, &settings->divtol));
  KRY_TRY(kry_options_get_int(ctx, kry_prefixed(prefix, "-ksp_max_it").text, &settings->max_iterations));
  KRY_TRY(kry_options_get_int(ctx, kry_prefixed(prefix, "-ksp_hpddm_recycle").text, &settings->recycle));
  KRY_TRY(kry_options_get_int(ctx, kry_prefixed(prefix, "-ksp_recycle").text, &settings->recycle));
  return kry_options_get_int(ctx, kry_prefixed(prefix, "-ksp_gmres_restart").text, &settings->restart);
}

[[nodiscard]] static kry_status read_choices(kry_context ctx, const char *prefix, Settings *settings) {
  int norm_type = settings->norm_type, side = settings->side, precision = settings->precision;
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(prefix, "-ksp_hpddm_precision").text, precisions, &precision));
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(prefix, "-ksp_precision").text, precisions, &precision));
  settings->precision = (kry_precision)precision;
  int folding = settings->folding;
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(prefix, "-ksp_fold").text, foldings, &folding));
  settings->folding = (Folding)folding;
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(prefix, "-ksp_norm_type").text, norm_types, &norm_type));
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(prefix, "-ksp_pc_side").text, sides, &side));
  settings->norm_type = (kry_norm_type)norm_type;
  settings->side = (kry_pc_side)side;
  KRY_TRY(kry_options_get_bool(ctx, kry_prefixed(prefix, "-ksp_initial_guess_nonzero").text, &settings->has_guess));
  KRY_TRY(kry_options_get_bool(ctx, kry_prefixed(prefix, "-ksp_reuse_preconditioner").text, &settings->reuses_pc));
  return kry_options_get_bool(ctx, kry_prefixed(prefix, "-ksp_view").text, &settings->views);
}

kry_status kry_solver_set_from_options(kry_solver solver) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  const char *type = NULL, *pc_type = NULL;
  KRY_TRY(kry_options_get_string(solver->ctx, kry_prefixed(solver->prefix, "-ksp_type").text, &type));
  if (type) KRY_TRY(select_method(solver, type, &settings.method));
  KRY_TRY(kry_options_get_string(solver->ctx, kry_prefixed(solver->prefix, "-pc_type").text, &pc_type));
  if (pc_type) settings.pc_type = pc_type;
  KRY_TRY(read_numbers(solver->ctx, solver->prefix, &settings));
  KRY_TRY(read_choices(solver->ctx, solver->prefix, &settings));
  KRY_TRY(read_flag(solver, "-ksp_monitor", NULL, KRY_MONITOR_RESIDUAL, &settings.monitors));
  KRY_TRY(read_flag(solver, "-ksp_monitor_true_residual", NULL, KRY_MONITOR_TRUE_RESIDUAL, &settings.monitors));
  KRY_TRY(read_flag(solver, "-ksp_converged_reason", NULL, KRY_MONITOR_REASON, &settings.monitors));
  KRY_TRY(read_flag(solver, "-mat_ordering_type", orderings, KRY_ORDER_RCM, &settings.order));
  KRY_TRY(read_flag(solver, "-mat_partitioning_type", partitionings, KRY_ORDER_PARTITION, &settings.order));
  KRY_TRY(solver_adopt(solver, settings));
  solver_outdate_kept(solver); // the method's own options may be new
  return pc_type && solver->has_users_pc ? kry_solver_set_pc_type(solver, pc_type) : KRY_OK;
}

static void print_method(kry_solver solver) {
  const Settings *settings = &solver->settings;
  const kry_method *method = solver_method(solver);
  printf("KSP%s%s: %s%s\n", solver->prefix[0] ? " " : "", solver->prefix, method->name,
         settings->method ? "" : " (chosen for this matrix)");
  if (method->flags & KRY_METHOD_RESTARTS) printf("  restart=%lld\n", (long long)settings->restart);
  if (method->flags & KRY_METHOD_RECYCLES) printf("  recycled=%lld\n", (long long)recycled_count(settings));
  if (settings->precision != KRY_PRECISION_SAME)
    printf("  precision=%s: it starts in %s%s\n", precisions[settings->precision],
           kry_type_name(solver_working_type(solver)),
           solver->converted.is_unusable ? ", since the preconditioner cannot be built in single" : "");
  printf("  maximum iterations=%lld, initial guess is %s\n", (long long)settings->max_iterations,
         settings->has_guess ? "nonzero" : "zero");
  printf("  tolerances: relative=%g, absolute=%g, divergence=%g\n", settings->rtol, settings->atol, settings->divtol);
  printf("  %s preconditioning, norm type %s%s\n", sides[!solver_is_on_left(solver)], norm_types[settings->norm_type],
         settings->confirms && settings->norm_type != KRY_NORM_NONE ? ", confirmed by the true residual" : "");
}

kry_status kry_solver_view(kry_solver solver) {
  if (!solver) return no_solver(__func__);
  // Rank 0 alone views a nested solver, which must therefore not be set up here.
  bool is_nested = solver->prefix[0] && !solver->settings.confirms;
  if (!is_nested) KRY_TRY(kry_solver_set_up(solver));
  if (kry_context_rank(solver->ctx) != 0) return KRY_OK;
  if (!solver->pc || !solver_method(solver)) {
    printf("KSP %s: not set up\n", solver->prefix);
    return KRY_OK;
  }
  unsigned order = solver->settings.order;
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(solver_matrix(solver), &info));
  print_method(solver);
  KRY_TRY(kry_pc_view(solver->ctx, solver->pc));
  if (is_nested) return KRY_OK; // the outer solver tells of the matrix
  printf("Mat: %s, rows=%lld, entries=%lld, ranks=%d\n", kry_type_name(kry_mat_type(solver->A)), (long long)info.rows,
         (long long)info.entries, kry_layout_ranks(kry_mat_row_layout(solver->A)));
  printf("  storage on rank 0: %s; ordering: %s; partitioning: %s\n",
         info.is_shell ? "shell" : kry_storage_name(info.diagonal_storage), orderings[(order & KRY_ORDER_RCM) != 0],
         partitionings[(order & KRY_ORDER_PARTITION) != 0]);
  return KRY_OK;
}
