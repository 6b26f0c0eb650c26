// Folded matrices, and the solvers that use them.
#include "tests/solver/systems.h"

// Diagonals that start at every kind of place in a slice, with gaps, and with a heavy main one.
static Dense symmetric_bands(const Variant *variant, Random *random, int rows) {
  static const int offsets[] = {1, 5, 32, 37, 64, 95};
  Dense A = dense_zeros(rows, rows);
  for (int row = 0; row < rows; row++) {
    *at(A, row, row) = 200;
    for (int k = 0; k < LENGTH(offsets); k++)
      if (row + offsets[k] < rows && random_below(random, 12) > 0 && (k != 3 || row / 40 % 3 > 0))
        *at(A, row, row + offsets[k]) = *at(A, row + offsets[k], row) = small_number(random, variant);
  }
  return A;
}

static kry_mat make_sliced(const Variant *variant, Dense dense) {
  kry_mat A = make_sparse(variant, dense);
  OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_SELL, KRY_STORAGE_AUTO, A));
  return A;
}

static kry_mat make_folded(const Variant *variant, kry_mat A) {
  kry_mat B = NULL;
  OK(kry_mat_fold(variant->ctx, A, &B));
  return keep_matrix(B);
}

static void expect_products(const Variant *variant, kry_mat B, Dense dense, Random *random) {
  kry_layout layout = kry_mat_row_layout(B);
  for (int way = 0; way < 3; way++) {
    int width = way == 2 ? 3 : 1;
    const Number *values = small_numbers(random, variant, (int64_t)dense.rows * width);
    kry_vec x = make_vector(variant, layout, width, values), y = make_vector(variant, layout, width, NULL);
    begin_if(variant, way == 1);
    OK(kry_mat_mult(variant->ctx, B, x, y));
    end_if(variant, way == 1);
    expect_vector(variant, y, dense_apply(dense, width, values), 0);
    OK(kry_mat_mult_transpose(variant->ctx, B, x, y));
    expect_vector(variant, y, dense_apply(dense_transpose(dense, false), width, values), 0);
  }
}

static void folded_products_are_exact_with_or_without_symmetry(const Variant *variant) {
  const int sizes[] = {0, 1, 33, 96, 421};
  Random random = {3};
  for (int k = 0; k < LENGTH(sizes); k++) {
    note_for_failure("%d rows", sizes[k]);
    Dense dense = symmetric_bands(variant, &random, sizes[k]);
    expect_products(variant, make_folded(variant, make_sliced(variant, dense)), dense, &random);
    // Entries that differ from their images, or have none.
    for (int row = 5; row < dense.rows; row += 67) *at(dense, row, row - 5) += 1;
    for (int row = 60; row < dense.rows; row += 101) *at(dense, row, row - 1) = 0;
    expect_products(variant, make_folded(variant, make_sliced(variant, dense)), dense, &random);
  }
  Dense scattered = dense_random(variant, &random, SCATTERED, 90, 90);
  expect_products(variant, make_folded(variant, make_sparse(variant, scattered)), scattered, &random);
}

// Scaling the rows spoils the symmetry. That B is wrong until it is refreshed shows that it read the mirror images.
static void a_folded_matrix_reads_mirror_images_and_follows_new_values(const Variant *variant) {
  enum { ROWS = 600 };
  kry_context ctx = variant->ctx;
  Random random = {4};
  Dense dense = symmetric_bands(variant, &random, ROWS);
  kry_mat A = make_sliced(variant, dense), B = make_folded(variant, A);
  kry_layout layout = kry_mat_row_layout(A);
  Number *factors = make_numbers(ROWS);
  for (int row = 0; row < ROWS; row++) {
    factors[row] = 1 + row % 3;
    for (int column = 0; column < ROWS; column++) *at(dense, row, column) *= factors[row];
  }
  kry_vec scale = make_vector(variant, layout, 1, factors), y = make_vector(variant, layout, 1, NULL);
  OK(kry_mat_diagonal_scale(ctx, scale, NULL, A));
  begin_if(variant, true);
  OK(kry_mat_mult(ctx, B, scale, y));
  end_if(variant, true);
  const Number *stale = gather_vector(variant, y), *right = dense_apply(dense, 1, factors);
  int wrong = 0;
  for (int row = 0; row < ROWS; row++) wrong += stale[row] != right[row];
  assert_true(wrong > ROWS / 4); // near the ends of x, the CPU reads a slice's own values

  begin_if(variant, true);
  OK(kry_mat_refresh(ctx, B));
  end_if(variant, true);
  expect_products(variant, B, dense, &random);

  OK(kry_mat_set_storage(ctx, KRY_STORAGE_CSR, KRY_STORAGE_CSR, A));
  REFUSED(KRY_ERR_STATE, "derive B again", kry_mat_refresh(ctx, B));
  expect_products(variant, B, dense, &random);
}

static void only_square_stored_matrices_fold(const Variant *variant) {
  kry_mat B = NULL, square = make_gallery(variant, "poisson7", 3);
  REFUSED(KRY_ERR_ARGUMENT, "kry_mat_fold", kry_mat_fold(variant->ctx, make_sparse(variant, dense_zeros(4, 5)), &B));
  REFUSED(KRY_ERR_ARGUMENT, "the result", kry_mat_fold(variant->ctx, square, NULL));
  REFUSED(KRY_ERR_UNSUPPORTED, "shell", kry_mat_fold(variant->ctx, make_folded(variant, square), &B));
  assert_null(B);
}

static void folding_changes_no_solve(const Variant *variant) {
  static const char *const methods[] = {"cg", "pipecg", "minres", "cg -ksp_precision mixed"};
  enum { ROWS = 300 };
  Random random = {5};
  Dense dense = symmetric_bands(variant, &random, ROWS);
  for (int m = 0; m < LENGTH(methods); m++) {
    note_for_failure("%s", methods[m]);
    kry_mat A = make_sliced(variant, dense);
    kry_layout layout = kry_mat_row_layout(A);
    kry_vec b = make_vector(variant, layout, 1, small_numbers(&random, variant, ROWS));
    kry_vec x[] = {make_vector(variant, layout, 1, NULL), make_vector(variant, layout, 1, NULL)};
    kry_solver solvers[] = {make_solver_with(variant, A, "-ksp_fold off -ksp_type %s", methods[m]),
                            make_solver_with(variant, A, "-ksp_fold on -ksp_type %s", methods[m])};
    Number *factors = make_numbers(ROWS);
    for (int row = 0; row < ROWS; row++) factors[row] = 1 + row % 3 / 64.0;
    for (int round = 0; round < 3; round++) {
      kry_solve_result plain = solve_and_wait(variant, solvers[0], b, x[0]);
      assert_int_equal(solve_and_wait(variant, solvers[1], b, x[1]).iterations, plain.iterations);
      assert_true(plain.iterations > 2);
      expect_vector(variant, x[1], gather_vector(variant, x[0]), 0);
      if (round == 0) OK(kry_mat_diagonal_scale(variant->ctx, make_vector(variant, layout, 1, factors), NULL, A));
      if (round == 1) OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_CSR, KRY_STORAGE_CSR, A));
    }
  }
}

const Test folding_tests[] = {TEST(folded_products_are_exact_with_or_without_symmetry, 0),
                              TEST(a_folded_matrix_reads_mirror_images_and_follows_new_values, FUSED_ONLY),
                              TEST(only_square_stored_matrices_fold, ONCE),
                              TEST(folding_changes_no_solve, F64_ONLY | FUSED_ONLY),
                              {0}};
