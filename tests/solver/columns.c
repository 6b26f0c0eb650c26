// Several right-hand sides at once.
#include <math.h>
#include <string.h>

#include "tests/solver/systems.h"

enum { ROWS = 40 };
enum { FIRST, REPEATED, ZERO, SECOND, SUM, TINY, LARGE, EASY, COLUMNS };

// Row 0 is cut off from the rest, so the easy column is an eigenvector.
static Dense make_matrix_with_an_easy_row(const Variant *variant, Random *random) {
  Dense A = dense_dominant(variant, random, ROWS, true);
  for (int i = 1; i < ROWS; i++) *at(A, 0, i) = *at(A, i, 0) = 0;
  return A;
}

static Dense awkward_columns(const Variant *variant, Random *random) {
  Dense B = dense_uniform(variant, random, ROWS, COLUMNS);
  for (int i = 0; i < ROWS; i++) {
    Number *row = at(B, i, 0);
    row[REPEATED] = row[FIRST];
    row[ZERO] = 0;
    row[SUM] = row[FIRST] - 2 * row[SECOND];
    row[TINY] *= 0x1p-20;
    row[LARGE] *= 0x1p20;
    row[EASY] = i == 0;
  }
  return B;
}

static double tolerance_for(const Variant *variant) {
  return variant->epsilon < 1e-10 ? 1e-10 : 1e-5;
}

static void expect_own_tolerances(const Variant *variant, const char *method, bool is_as_alone) {
  Random random = {1};
  Dense A = make_matrix_with_an_easy_row(variant, &random), B = awkward_columns(variant, &random);
  double rtol = tolerance_for(variant);
  kry_solver solver = make_solver_with(variant, make_sparse(variant, A),
                                       "-ksp_type %s -pc_type jacobi -ksp_rtol %g -ksp_gmres_restart 4", method, rtol);
  kry_vec x = NULL;
  const kry_solve_result *results = solve_columns(variant, solver, A, B, rtol, &x);
  for (int c = 0; c < COLUMNS; c++) assert_true(results[c].reason > 0);
  assert_int_equal(results[ZERO].iterations, 0);
  expect_dense(dense_columns(dense_of_vector(variant, x), ZERO, 1, 1), dense_zeros(ROWS, 1), 0);
  if (strcmp(method, "chebyshev") != 0 && strcmp(method, "lsqr") != 0) assert_int_equal(results[EASY].iterations, 1);
  if (!is_as_alone || variant->type != KRY_F64) return;
  kry_solve_result alone = *solve_columns(variant, solver, A, dense_columns(B, LARGE, 1, 1), rtol, NULL);
  assert_int_equal(results[LARGE].iterations, alone.iterations);
}

static void columns_in_step_reach_their_own_tolerances(const Variant *variant) {
  const char *const methods[] = {"cg",     "pipecg", "pipecgrr", "groppcg", "minres",    "gmres",     "fgmres",
                                 "pgmres", "bcgs",   "pipebcgs", "lsqr",    "chebyshev", "richardson"};
  for (int m = 0; m < LENGTH(methods); m++) expect_own_tolerances(variant, methods[m], true);
}

static void columns_in_one_space_reach_their_own_tolerances(const Variant *variant) {
  const char *const methods[] = {"bcg", "bgmres", "gcrodr", "bgcrodr"};
  for (int m = 0; m < LENGTH(methods); m++) expect_own_tolerances(variant, methods[m], false);
}

static const char *const main_methods[] = {"cg", "bcgs", "gmres", "bcg", "bgmres", "gcrodr", "bgcrodr"};

// The space runs out at once, and there are more columns than rows.
static void dependent_columns_of_a_tiny_system(const Variant *variant) {
  Dense T = {3, 3, (Number[]){4, 1, 0, 1, 3, 1, 0, 1, 2}};
  Dense X = {3, 5, (Number[]){1, 2, 0, 1, 0, 2, 4, 0, 0, 1, 3, 6, 0, 0, 1}};
  for (int m = 0; m < LENGTH(main_methods); m++) {
    kry_solver solver =
        make_solver_with(variant, make_sparse(variant, T), "-ksp_type %s -ksp_gmres_restart 6", main_methods[m]);
    for (int columns = 3; columns <= 5; columns += 2) {
      Dense solution = dense_columns(X, 0, columns, 1);
      kry_vec x = NULL;
      const kry_solve_result *results = solve_columns(variant, solver, T, dense_product(T, solution), 0, &x);
      for (int c = 0; c < columns; c++) assert_true(results[c].reason > 0);
      expect_dense(dense_of_vector(variant, x), solution, 1e-12);
    }
  }
}

static void a_bad_column_fails_alone(const Variant *variant) {
  Random random = {2};
  Dense A = make_matrix_with_an_easy_row(variant, &random), B = awkward_columns(variant, &random);
  *at(B, 7, FIRST) = NAN;
  for (int m = 0; m < LENGTH(main_methods); m++) {
    kry_solver solver =
        make_solver_with(variant, make_sparse(variant, A),
                         "-ksp_type %s -pc_type jacobi -ksp_rtol 1e-10 -ksp_gmres_restart 4", main_methods[m]);
    const kry_solve_result *results = solve_columns(variant, solver, A, B, 1e-10, NULL);
    for (int c = 0; c < COLUMNS; c++)
      assert_true(c == FIRST ? results[c].reason == KRY_DIVERGED_NANORINF : results[c].reason > 0);
    OK(kry_solver_set_tolerances(solver, 1e-10, 0, 2));
    OK(kry_solver_forget_recycled(solver));
    results = solve_columns(variant, solver, A, B, 1e-10, NULL);
    assert_true(results[EASY].reason > 0 && results[SECOND].reason == KRY_DIVERGED_ITS &&
                results[SECOND].iterations == 2);
  }
}

static void every_preconditioner_takes_several_columns(const Variant *variant) {
  enum { WIDTH = 3 };
  Random random = {3};
  kry_mat A = make_sparse(variant, dense_dominant(variant, &random, ROWS, true));
  Dense R = dense_uniform(variant, &random, ROWS, WIDTH);
  kry_layout layout = kry_mat_row_layout(A);
  kry_vec z = make_vector(variant, layout, WIDTH, NULL), alone = make_vector(variant, layout, 1, NULL);
  for (int number = 0; kry_pc_type_name(number); number++) {
    kry_solver solver =
        make_solver_with(variant, A, "-pc_type %s -pc_gamg_coarse_eq_limit 4", kry_pc_type_name(number));
    OK(kry_solver_set_up(solver));
    OK(kry_pc_apply(variant->ctx, kry_solver_pc(solver), vector_of(variant, layout, R), z));
    OK(kry_pc_apply(variant->ctx, kry_solver_pc(solver), vector_of(variant, layout, dense_columns(R, 1, 1, 1)), alone));
    expect_dense(dense_columns(dense_of_vector(variant, z), 1, 1, 1), dense_of_vector(variant, alone), 1e-13);
  }
}

static void settings_hold_for_several_columns(const Variant *variant) {
  const char *const options[] = {"gmres -ksp_pc_side left",
                                 "bgcrodr -ksp_norm_type preconditioned -ksp_gmres_restart 3",
                                 "bcg -ksp_norm_type natural",
                                 "cg -mat_ordering_type rcm",
                                 "cg -pc_type gamg -pc_gamg_coarse_eq_limit 4",
                                 "fgmres -pc_type ksp -ksp_ksp_max_it 2",
                                 "bgmres -ksp_deflation_tol 0.1",
                                 "preonly -pc_type ksp -ksp_ksp_rtol 1e-12"};
  Random random = {4};
  Dense A = make_matrix_with_an_easy_row(variant, &random), B = awkward_columns(variant, &random);
  for (int k = 0; k < LENGTH(options); k++) {
    kry_solver solver = make_solver_with(variant, make_sparse(variant, A), "-ksp_rtol 1e-10 -ksp_type %s", options[k]);
    const kry_solve_result *results = solve_columns(variant, solver, A, B, 1e-10, NULL);
    for (int c = 0; c < COLUMNS; c++) assert_true(results[c].reason > 0);
  }
}

static void each_column_has_its_history(const Variant *variant) {
  Random random = {5};
  Dense A = make_matrix_with_an_easy_row(variant, &random), B = awkward_columns(variant, &random);
  kry_solver solver =
      make_solver_with(variant, make_sparse(variant, A), "-ksp_type gmres -ksp_gmres_restart 4 -ksp_rtol 1e-10");
  kry_layout layout = make_layout(variant, ROWS);
  kry_solve_handle all = NULL, alone = NULL;
  double norms[100], expected[100];
  int64_t count = 0, expected_count = 0;
  OK(kry_solver_set_history(solver, true));
  OK(kry_solve(variant->ctx, solver, vector_of(variant, layout, B), make_vector(variant, layout, COLUMNS, NULL), &all));
  OK(kry_solve(variant->ctx, solver, vector_of(variant, layout, dense_columns(B, SUM, 1, 1)),
               make_vector(variant, layout, 1, NULL), &alone));
  OK(kry_solve_get_column_history(all, SUM, LENGTH(norms), norms, &count));
  OK(kry_solve_get_history(alone, LENGTH(expected), expected, &expected_count));
  assert_true(count > 8 && count == expected_count);
  for (int k = 0; k < count; k++) assert_true(fabs(norms[k] / expected[k] - 1) < 1e-4);
  OK(kry_solve_get_column_history(all, EASY, LENGTH(norms), norms, &count));
  assert_true(count == 2 && norms[0] == 1 && norms[1] < 1e-10);
  REFUSED(KRY_ERR_ARGUMENT, "no column 8", kry_solve_get_column(all, COLUMNS, &(kry_solve_result){0}));
  kry_solve_destroy(all);
  kry_solve_destroy(alone);
}

static void block_cg_takes_fewer_iterations(const Variant *variant) {
  const char *const files[] = {"nos3.mtx.gz", "bcsstk14.mtx.gz"};
  for (int k = 0; k < (wants_few_iterations() ? 1 : LENGTH(files)); k++) {
    kry_mat A = NULL;
    OK(kry_mat_load(variant->ctx, data_path("matrices", files[k]), variant->type, &A));
    kry_vec b = make_vector(variant, kry_mat_row_layout(keep_matrix(A)), 4, NULL),
            x = make_vector(variant, kry_vec_layout(b), 4, NULL);
    OK(kry_vec_random(variant->ctx, kry_int(1), b));
    kry_solve_result in_step = solve_and_wait(variant, make_solver(variant, A, "cg", "jacobi", 1e-8), b, x);
    kry_solve_result block = solve_and_wait(variant, make_solver(variant, A, "bcg", "jacobi", 1e-8), b, x);
    assert_true(in_step.reason > 0 && block.reason > 0 && block.iterations < 0.8 * (double)in_step.iterations);
  }
}

// Their residuals become dependent on the way.
static void block_cg_takes_unit_vectors(const Variant *variant) {
  enum { WIDTH = 6 };
  kry_mat A = NULL;
  OK(kry_mat_load(variant->ctx, data_path("matrices", "nos1.mtx.gz"), variant->type, &A));
  kry_layout layout = kry_mat_row_layout(keep_matrix(A));
  kry_vec b = vector_of(variant, layout, dense_columns(dense_identity((int)kry_layout_rows(layout)), 0, WIDTH, 1));
  kry_vec x = make_vector(variant, layout, WIDTH, NULL);
  kry_solve_result in_step = solve_and_wait(variant, make_solver(variant, A, "cg", "jacobi", 1e-8), b, x);
  kry_solve_result block = solve_and_wait(variant, make_solver(variant, A, "bcg", "jacobi", 1e-8), b, x);
  assert_true(block.reason > 0 && block.iterations <= in_step.iterations);
}

static void block_methods_know_their_limits(const Variant *variant) {
  Dense indefinite = {2, 2, (Number[]){1, 2, 2, 1}}, negative = {2, 2, (Number[]){-2, 1, 1, -2}};
  Dense nilpotent = {2, 2, (Number[]){0, 1, 0, 0}}, B = dense_identity(2);
  kry_solver solver = make_solver_with(variant, make_sparse(variant, indefinite), "-ksp_type bcg -pc_type none");
  assert_int_equal(solve_columns(variant, solver, indefinite, B, 1e-10, NULL)->reason, KRY_DIVERGED_INDEFINITE_MAT);
  OK(kry_solver_set_matrices(solver, make_sparse(variant, negative), NULL));
  assert_true(solve_columns(variant, solver, negative, B, 1e-10, NULL)->reason > 0);
  solver = make_solver_with(variant, make_sparse(variant, nilpotent), "-ksp_type bgmres -pc_type none");
  assert_int_equal(solve_columns(variant, solver, nilpotent, B, 1e-10, NULL)[1].reason, KRY_DIVERGED_BREAKDOWN);

  kry_vec wide = make_vector(variant, make_layout(variant, 2), 200, NULL),
          narrow = make_vector(variant, kry_vec_layout(wide), 2, NULL);
  REFUSED(KRY_ERR_UNSUPPORTED, "of at most 19", kry_solve(variant->ctx, solver, wide, wide, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "b has 200 columns, but x has 2", kry_solve(variant->ctx, solver, wide, narrow, NULL));
}

static void only_small_matrices_leave_the_gpu(const Variant *variant) {
  const char *const options[] = {"bcg", "bgcrodr -ksp_gmres_restart 6", "gcrodr -ksp_precision mixed"};
  const char *rtol = wants_few_iterations() ? "1e-2" : "1e-8";
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 24);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 3, NULL),
          x = make_vector(variant, kry_vec_layout(b), 3, NULL);
  OK(kry_vec_random(ctx, kry_int(1), b));
  for (int k = 0; k < LENGTH(options); k++) {
    kry_solver solver = make_solver_with(variant, A, "-pc_type jacobi -ksp_rtol %s -ksp_type %s", rtol, options[k]);
    OK(kry_solve(ctx, solver, b, x, NULL)); // which takes the matrix to the GPU
    OK(kry_profile_start(ctx));
    assert_true(solve_and_wait(variant, solver, b, x).reason > 0);
    OK(kry_profile_stop(ctx));
    int64_t rows = 0;
    double largest = 0;
    OK(kry_profile_take(ctx, &rows));
    for (int64_t number = 0; number < rows; number++) {
      kry_profile_row row;
      OK(kry_profile_get_row(ctx, number, &row));
      if (row.kind == KRY_PROFILE_TRANSFER) largest = fmax(largest, row.largest_bytes);
    }
    assert_int_in_range(largest, 1, sizeof(float) * 24 * 24 * 24 - 1);
  }
}

// CI has no GPU to run them.
static void block_kernels_compile(const Variant *variant) {
  need_nvrtc();
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 8);
  kry_vec Y = make_vector(variant, layout, 4, NULL), d = make_vector(variant, layout, 1, NULL);
  kry_scalar G = scalar_of(variant, dense_identity(4)), H = scalar_of(variant, dense_identity(4));
  OK(kry_graph_begin(ctx));
  OK(kry_vec_pointwise_multiply(ctx, d, Y, Y));
  OK(kry_vec_mdot(ctx, Y, Y, G));
  OK(kry_vec_mdot_each(ctx, Y, Y, H));
  OK(kry_dense_cholesky(ctx, 0, G));
  OK(kry_dense_rotate(ctx, make_block(variant, G, kry_int(0), kry_int(2), kry_int(0), kry_int(1)), H));
  OK(kry_scalar_any(ctx, G, make_scalar(variant, KRY_BOOL)));
  assert_int_equal(end_and_plan(variant, true).reductions, 1);
}

const Test column_tests[] = {TEST(columns_in_step_reach_their_own_tolerances, DOUBLES | FUSED_ONLY),
                             TEST(columns_in_one_space_reach_their_own_tolerances, 0),
                             TEST(dependent_columns_of_a_tiny_system, F64_ONLY | FUSED_ONLY),
                             TEST(a_bad_column_fails_alone, F64_ONLY | FUSED_ONLY),
                             TEST(every_preconditioner_takes_several_columns, F64_ONLY | FUSED_ONLY),
                             TEST(settings_hold_for_several_columns, F64_ONLY | FUSED_ONLY),
                             TEST(each_column_has_its_history, F64_ONLY | FUSED_ONLY),
                             TEST(block_cg_takes_fewer_iterations, F64_ONLY | FUSED_ONLY | ONE_RANK | LONG),
                             TEST(block_cg_takes_unit_vectors, F64_ONLY | FUSED_ONLY | ONE_RANK),
                             TEST(block_methods_know_their_limits, F64_ONLY | FUSED_ONLY),
                             TEST(only_small_matrices_leave_the_gpu, F64_ONLY | FUSED_ONLY | CUDA_ONLY),
                             TEST(block_kernels_compile, ONCE | ONE_RANK),
                             {0}};
