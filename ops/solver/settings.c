// A solver's settings, by calls.
#include <math.h>
#include <string.h>

#include "ops/solver/solver.h"

enum { MAX_RESTART = 4000 };

[[nodiscard]] static kry_status check_numbers(const Settings *settings) {
  if (!(settings->rtol >= 0 && settings->rtol < 1))
    return kry_error(KRY_ERR_ARGUMENT, "the relative tolerance (-ksp_rtol) is %g, and must be at least 0 and below 1",
                     settings->rtol);
  if (!(settings->atol >= 0 && isfinite(settings->atol)))
    return kry_error(KRY_ERR_ARGUMENT, "the absolute tolerance (-ksp_atol) is %g, and must be finite and at least 0",
                     settings->atol);
  if (!(settings->divtol > 1))
    return kry_error(KRY_ERR_ARGUMENT, "the divergence tolerance (-ksp_divtol) is %g, and must be above 1",
                     settings->divtol);
  if (settings->max_iterations < 0)
    return kry_error(KRY_ERR_ARGUMENT, "the limit on iterations (-ksp_max_it) is negative");
  if (settings->restart < 1 || settings->restart > MAX_RESTART)
    return kry_error(KRY_ERR_ARGUMENT, "the restart (-ksp_gmres_restart) is %lld, and must be from 1 to %d",
                     (long long)settings->restart, MAX_RESTART);
  if (settings->recycle < 0 || settings->recycle >= MAX_RESTART)
    return kry_error(KRY_ERR_ARGUMENT, "the vectors to recycle (-ksp_recycle) are %lld, and must be from 0 to %d",
                     (long long)settings->recycle, MAX_RESTART - 1);
  return KRY_OK;
}

[[nodiscard]] static kry_status check_choices(const Settings *settings) {
  if (settings->order & ~(unsigned)(KRY_ORDER_RCM | KRY_ORDER_PARTITION))
    return kry_error(KRY_ERR_ARGUMENT, "unknown order");
  if ((settings->order & KRY_ORDER_PARTITION) && !kry_can_partition())
    return kry_error(KRY_ERR_UNSUPPORTED, "partitioning (-mat_partitioning_type) needs METIS, and this build has none");
  if ((unsigned)settings->norm_type > KRY_NORM_NATURAL) return kry_error(KRY_ERR_ARGUMENT, "unknown type of norm");
  if ((unsigned)settings->precision > KRY_PRECISION_MIXED) return kry_error(KRY_ERR_ARGUMENT, "unknown precision");
  if (settings->side < KRY_PC_SIDE_DEFAULT || settings->side > KRY_PC_RIGHT)
    return kry_error(KRY_ERR_ARGUMENT, "unknown side");
  return settings->monitors < 2 * KRY_MONITOR_REASON ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "unknown monitors");
}

kry_status solver_adopt(kry_solver solver, Settings settings) {
  KRY_TRY(check_numbers(&settings));
  KRY_TRY(check_choices(&settings));
  if (settings.pc_type && settings.pc_type != solver->settings.pc_type)
    KRY_TRY(kry_pc_select(solver->ctx, settings.pc_type, solver->P, &settings.pc_type));
  if (settings.pc_type != solver->settings.pc_type) {
    solver_forget_pc(solver);
    solver->suitable_method = NULL;
  }
  bool changes_default_pc =
      method_has_own_default_pc(settings.method) || method_has_own_default_pc(solver->settings.method);
  if (settings.method != solver->settings.method && !settings.pc_type && changes_default_pc) solver_forget_pc(solver);
  bool has_new_precision = settings.precision != solver->settings.precision;
  if (has_new_precision) solver_forget_pc(solver);
  if (has_new_precision || settings.order != solver->settings.order) solver_forget_ordering(solver);
  solver->settings = settings;
  return KRY_OK;
}

kry_status kry_solver_set_type(kry_solver solver, const char *type) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  KRY_TRY(select_method(solver, type, &settings.method));
  if (!type) solver->suitable_method = NULL;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_pc_type(kry_solver solver, const char *type) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.pc_type = type;
  KRY_TRY(solver_adopt(solver, settings));
  solver->has_users_pc = false;
  solver->suitable_method = NULL;
  solver_forget_pc(solver);
  return KRY_OK;
}

kry_status kry_solver_set_prefix(kry_solver solver, const char *prefix) {
  if (!solver) return no_solver(__func__);
  if (!prefix) prefix = "";
  if (strlen(prefix) >= PREFIX_SIZE || prefix[0] == '-')
    return kry_error(KRY_ERR_ARGUMENT, "the prefix '%.70s' must have at most %d characters, and no dash in front",
                     prefix, PREFIX_SIZE - 1);
  if (strcmp(prefix, solver->prefix) != 0) {
    solver_forget_pc(solver);
    solver->suitable_method = NULL;
  }
  memcpy(solver->prefix, prefix, strlen(prefix) + 1);
  return KRY_OK;
}

kry_status kry_solver_set_tolerances(kry_solver solver, double rtol, double atol, int64_t max_iterations) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.rtol = rtol;
  settings.atol = atol;
  settings.max_iterations = max_iterations;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_get_tolerances(kry_solver solver, double *rtol, double *atol, int64_t *max_iterations) {
  if (!solver) return no_solver(__func__);
  if (rtol) *rtol = solver->settings.rtol;
  if (atol) *atol = solver->settings.atol;
  if (max_iterations) *max_iterations = solver->settings.max_iterations;
  return KRY_OK;
}

kry_status kry_solver_set_divergence_tolerance(kry_solver solver, double divtol) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.divtol = divtol;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_restart(kry_solver solver, int64_t restart) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.restart = restart;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_recycle(kry_solver solver, int64_t count) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.recycle = count;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_precision(kry_solver solver, kry_precision precision) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.precision = precision;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_order(kry_solver solver, unsigned order) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.order = order;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_norm_type(kry_solver solver, kry_norm_type type) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.norm_type = type;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_pc_side(kry_solver solver, kry_pc_side side) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.side = side;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_watcher(kry_solver solver, kry_watcher watcher, void *data) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.watcher = watcher;
  settings.watcher_data = data;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_monitor(kry_solver solver, unsigned monitors) {
  if (!solver) return no_solver(__func__);
  Settings settings = solver->settings;
  settings.monitors = monitors;
  return solver_adopt(solver, settings);
}

kry_status kry_solver_set_initial_guess_nonzero(kry_solver solver, bool nonzero) {
  if (!solver) return no_solver(__func__);
  solver->settings.has_guess = nonzero;
  return KRY_OK;
}

kry_status kry_solver_set_history(kry_solver solver, bool keep) {
  if (!solver) return no_solver(__func__);
  solver->settings.keeps_history = keep;
  return KRY_OK;
}

kry_status kry_solver_set_reuse_pc(kry_solver solver, bool reuse) {
  if (!solver) return no_solver(__func__);
  solver->settings.reuses_pc = reuse;
  return KRY_OK;
}

kry_status kry_solver_set_confirmation(kry_solver solver, bool confirms) {
  if (!solver) return no_solver(__func__);
  solver->settings.confirms = confirms;
  return KRY_OK;
}

kry_status kry_solver_set_stopping_test(kry_solver solver, kry_stopping_test test, void *data) {
  if (!solver) return no_solver(__func__);
  solver->settings.test = test;
  solver->settings.test_data = data;
  return KRY_OK;
}
