// The preconditioners that are a solve with P: any, and a fixed number of Chebyshev's steps, which is a polynomial.
#include "ops/precond/nested.h"

#include <stdio.h>
#include <string.h>

enum { MAX_DEGREE = 1000 };

kry_status nested_create(const Source *source, kry_mat P, const char *suffix, kry_solver *solver) {
  char prefix[sizeof(kry_option_name)];
  snprintf(prefix, sizeof prefix, "%s%s", source->prefix, suffix);
  KRY_TRY(kry_solver_create(source->ctx, P, solver));
  KRY_TRY(kry_solver_set_prefix(*solver, prefix));
  KRY_TRY(kry_solver_set_confirmation(*solver, false));
  return kry_solver_set_reuse_pc(*solver, true);
}

kry_status nested_set_up(kry_context ctx, kry_solver solver) {
  KRY_TRY(kry_solver_set_from_options(solver));
  KRY_TRY(kry_solver_set_initial_guess_nonzero(solver, false));
  const char *method = kry_solver_type(solver);
  if (method && strcmp(method, "preonly") == 0) KRY_TRY(kry_solver_set_norm_type(solver, KRY_NORM_NONE));
  return kry_solver_refresh(ctx, solver);
}

[[nodiscard]] static kry_status build_ksp(const Source *source, void *data) {
  kry_solver *solver = data;
  KRY_TRY(agree_on(source->ctx, source->P, nested_create(source, source->P, "ksp_", solver)));
  return nested_set_up(source->ctx, *solver);
}

[[nodiscard]] static kry_status build_polynomial(const Source *source, void *data) {
  kry_solver *solver = data;
  int64_t degree = 3;
  const char *inner = NULL;
  KRY_TRY(read_count(source, "-pc_poly_degree", 0, MAX_DEGREE, &degree));
  KRY_TRY(agree_on(source->ctx, source->P, nested_create(source, source->P, "poly_", solver)));
  KRY_TRY(kry_solver_set_type(*solver, "chebyshev"));
  KRY_TRY(choose_simple_type(source->ctx, source->P, &inner));
  KRY_TRY(kry_solver_set_pc_type(*solver, inner));
  KRY_TRY(kry_solver_set_norm_type(*solver, KRY_NORM_NONE));
  KRY_TRY(kry_solver_set_tolerances(*solver, 0, 0, degree + 1));
  return nested_set_up(source->ctx, *solver);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *solver) {
  return kry_solver_refresh(ctx, *(kry_solver *)solver);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *solver, kry_vec r, kry_vec z) {
  return kry_solve(ctx, *(kry_solver *)solver, r, z, NULL);
}

static void destroy(void *solver) {
  kry_solver_destroy(*(kry_solver *)solver);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *solver) {
  return kry_solver_view(*(kry_solver *)solver);
}

const PcType pc_ksp = {"ksp", sizeof(kry_solver), build_ksp, refresh, apply, destroy, view};
const PcType pc_poly = {"poly", sizeof(kry_solver), build_polynomial, refresh, apply, destroy, view};
