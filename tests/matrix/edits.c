// Changing matrices, and asking about them.
#include <math.h>

#include "tests/support/dense.h"

enum { ROWS = 69 };

static kry_mat make_stored(const Variant *variant, Dense dense, kry_storage storage) {
  kry_mat A = make_sparse(variant, dense);
  note_for_failure("as %s", kry_storage_name(storage));
  OK(kry_mat_set_storage(variant->ctx, storage, storage, A));
  return A;
}

static void scalings_and_shifts_equal_dense_ones(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {1};
  for (kry_storage storage = KRY_STORAGE_CSR; storage <= KRY_STORAGE_BSR; storage++) {
    Dense dense = storage == KRY_STORAGE_BSR
                      ? dense_of_blocks(variant, &random, 3, ROWS, ROWS)
                      : dense_random(variant, &random, storage % 2 ? UNEVEN : BANDED, ROWS, ROWS);
    kry_mat A = make_stored(variant, dense, storage);
    kry_layout layout = kry_mat_row_layout(A);
    Number *ls = small_numbers(&random, variant, ROWS), *rs = small_numbers(&random, variant, ROWS),
           *ds = make_numbers(ROWS);
    Number a = small_number(&random, variant);
    kry_vec left = make_vector(variant, layout, 1, ls), right = make_vector(variant, layout, 1, rs);
    kry_vec before = make_vector(variant, layout, 1, ls), after = make_vector(variant, layout, 1, ls);
    OK(kry_mat_get_diagonal(ctx, A, before));
    OK(kry_mat_shift(ctx, literal(variant, a), A));
    OK(kry_loop_begin(ctx, 5));
    OK(kry_mat_scale(ctx, literal(variant, a), A));
    OK(kry_mat_diagonal_scale(ctx, left, right, A));
    OK(kry_mat_add_diagonal(ctx, right, A));
    OK(kry_mat_get_diagonal(ctx, A, after));
    OK(kry_loop_break_if(ctx, kry_bool(true)));
    OK(kry_mat_add_diagonal(ctx, right, A));
    OK(kry_loop_end(ctx));

    for (int i = 0; i < ROWS; i++) ds[i] = *at(dense, i, i);
    expect_vector(variant, before, ds, 0);
    for (int i = 0; i < ROWS; i++) {
      *at(dense, i, i) += a;
      for (int j = 0; j < ROWS; j++) *at(dense, i, j) *= a * ls[i] * rs[j];
      ds[i] = *at(dense, i, i) += rs[i];
    }
    expect_vector(variant, after, ds, 0);
    expect_matrix(variant, A, dense);
  }
}

static void sums_and_copies_join_patterns(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {2};
  Dense first = dense_random(variant, &random, BANDED, ROWS, 50),
        second = dense_random(variant, &random, SCATTERED, ROWS, 50);
  kry_mat A = make_sparse(variant, first), B = make_stored(variant, second, KRY_STORAGE_HYB), twin = NULL, other = NULL;
  Number a = small_number(&random, variant);
  OK(kry_mat_axpy(ctx, literal(variant, a), B, A));
  OK(kry_mat_duplicate(ctx, A, &twin));
  OK(kry_loop_begin(ctx, 2));
  OK(kry_mat_axpy(ctx, kry_real(1), B, A));
  OK(kry_mat_axpy(ctx, kry_real(-1), keep_matrix(twin), A));
  OK(kry_loop_end(ctx));
  Dense sum = dense_zeros(ROWS, 50);
  for (int k = 0; k < ROWS * 50; k++) sum.entries[k] = 2 * second.entries[k] - first.entries[k] - a * second.entries[k];
  expect_matrix(variant, A, sum);

  OK(kry_mat_convert(ctx, B, variant->type == KRY_C64 ? KRY_C32 : KRY_C64, &other));
  expect_matrix(variant, keep_matrix(other), second);
  OK(kry_mat_copy(ctx, other, twin));
  expect_matrix(variant, twin, second);
  OK(kry_mat_copy(ctx, A, B));
  expect_matrix(variant, B, sum);
  REFUSED(KRY_ERR_ARGUMENT, "but A is", kry_mat_axpy(ctx, kry_real(1), other, A));
  REFUSED(KRY_ERR_ARGUMENT, "B is 8 x 8", kry_mat_axpy(ctx, kry_real(1), make_gallery(variant, "poisson7", 2), A));
  REFUSED(KRY_ERR_ARGUMENT, "layouts of A differ", kry_mat_shift(ctx, kry_real(1), A));
}

// Padding has no entry through which it could be set back to zero.
static void an_infinite_factor_reaches_only_entries(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Dense dense = {2, 2, (Number[]){3, 0, 0, 4}};
  kry_mat A = make_stored(variant, dense, KRY_STORAGE_SELL);
  kry_mat first = make_sparse(variant, (Dense){2, 2, (Number[]){1, 0, 0, 0}});
  kry_scalar norm = make_scalar(variant, KRY_F64);
  for (int64_t spoilt = 1; spoilt <= 2; spoilt++) {
    OK(spoilt == 1 ? kry_mat_axpy(ctx, kry_real(INFINITY), first, A) : kry_mat_scale(ctx, kry_real(INFINITY), A));
    for (int64_t i = 0; i < spoilt; i++)
      OK(kry_mat_set_values(A, KRY_INSERT, 1, &i, 1, &i, make_entries(variant, 1, at(dense, i, i)), 0));
    OK(kry_mat_assemble(ctx, A));
    expect_matrix(variant, A, dense);
    OK(kry_mat_norm_frobenius(ctx, A, norm));
    assert_true(read_real(variant, norm) == 5);
  }
  OK(kry_mat_scale(ctx, kry_real(NAN), first));
  OK(kry_mat_axpy(ctx, kry_real(0), first, A));
  expect_matrix(variant, A, dense);
  OK(kry_mat_scale(ctx, kry_real(0), first));
  expect_matrix(variant, first, dense_zeros(2, 2));
}

static void impose_on_dense(const bool *is_fixed, bool zeroes_columns, Number diagonal, const Number *xs, Number *bs,
                            Dense dense) {
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < ROWS; j++) {
      if (zeroes_columns && is_fixed[j] && !is_fixed[i]) bs[i] -= *at(dense, i, j) * xs[j];
      if (is_fixed[i] || (zeroes_columns && is_fixed[j])) *at(dense, i, j) = i == j ? diagonal : 0;
    }
    if (is_fixed[i]) bs[i] = diagonal * xs[i];
  }
}

static void boundary_rows_and_columns_are_zeroed(const Variant *variant) {
  Random random = {3};
  // Each rank lists three of these.
  const int64_t rows[3 * MOST_RANKS] = {68, 3, -1, 0, 3, 41, 42, 10, 68, 55, -1, 1};
  bool is_fixed[ROWS] = {0};
  for (int k = 0; k < 3 * variant->ranks; k++)
    if (rows[k] >= 0) is_fixed[rows[k]] = true;
  for (int zeroes_columns = 0; zeroes_columns < 2; zeroes_columns++) {
    Dense dense = dense_random(variant, &random, UNEVEN, ROWS, ROWS);
    *at(dense, 68, 5) = NAN;
    kry_mat A = make_sparse(variant, dense);
    int64_t entries = info_of(A).entries;
    Number *xs = small_numbers(&random, variant, ROWS), *bs = small_numbers(&random, variant, ROWS),
           diagonal = small_number(&random, variant);
    xs[20] = NAN; // x is read only in the listed rows
    kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, xs),
            b = make_vector(variant, kry_mat_row_layout(A), 1, bs);
    OK((zeroes_columns ? kry_mat_zero_rows_columns : kry_mat_zero_rows)(variant->ctx, 3, rows + 3L * variant->rank,
                                                                        literal(variant, diagonal), x, b, A));
    for (int i = 0; i < ROWS; i++) entries += is_fixed[i] && *at(dense, i, i) == 0;
    assert_int_equal(info_of(A).entries, entries);
    impose_on_dense(is_fixed, zeroes_columns, diagonal, xs, bs, dense);
    expect_matrix(variant, A, dense);
    expect_vector(variant, b, bs, 0);
    REFUSED(KRY_ERR_ARGUMENT, "b is NULL", kry_mat_zero_rows(variant->ctx, 0, NULL, kry_real(1), x, NULL, A));
    REFUSED(KRY_ERR_ARGUMENT, "rows[0] is 69",
            kry_mat_zero_rows(variant->ctx, 1, &(int64_t){ROWS}, kry_real(1), NULL, NULL, A));
  }
}

static void rows_of_a_rectangular_matrix_are_zeroed(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){5}, UNEVEN, ROWS, 40);
  kry_mat A = make_sparse(variant, dense);
  const int64_t rows[] = {1, 60};
  OK(kry_mat_zero_rows(variant->ctx, 2, rows, kry_real(0), NULL, NULL, A));
  for (int j = 0; j < dense.columns; j++) *at(dense, 1, j) = *at(dense, 60, j) = 0;
  REFUSED(KRY_ERR_ARGUMENT, "layouts of A differ",
          kry_mat_zero_rows(variant->ctx, 2, rows, kry_real(1), NULL, NULL, A));
  REFUSED(KRY_ERR_ARGUMENT, "layouts of A differ",
          kry_mat_zero_rows_columns(variant->ctx, 2, rows, kry_real(0), NULL, NULL, A));
  expect_matrix(variant, A, dense);
}

static double largest_row_sum(Dense dense) {
  double largest = 0;
  for (int i = 0; i < dense.rows; i++) {
    double sum = 0;
    for (int j = 0; j < dense.columns; j++) sum += cabs(*at(dense, i, j));
    largest = fmax(largest, sum);
  }
  return largest;
}

static void norms_equal_dense_ones(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){4}, UNEVEN, 150, ROWS);
  kry_mat A = make_stored(variant, dense, KRY_STORAGE_SELL);
  kry_status (*const norms[])(kry_context, kry_mat, kry_scalar) = {kry_mat_norm_1, kry_mat_norm_infinity,
                                                                   kry_mat_norm_frobenius};
  double expected[] = {largest_row_sum(dense_transpose(dense, false)), largest_row_sum(dense), 0};
  for (int k = 0; k < dense.rows * dense.columns; k++) expected[2] = hypot(expected[2], cabs(dense.entries[k]));
  kry_scalar norm = make_scalar(variant, KRY_F64);
  for (int k = 0; k < LENGTH(norms); k++) {
    begin_if(variant, k == 0);
    OK(norms[k](variant->ctx, A, norm));
    end_if(variant, k == 0);
    assert_true(fabs(read_real(variant, norm) / expected[k] - 1) < 200 * variant->epsilon);
  }
  expect_matrix(variant, A, dense);
  REFUSED(KRY_ERR_ARGUMENT, "kry_mat_norm_1: result must be real",
          kry_mat_norm_1(variant->ctx, A, make_scalar(variant, KRY_INT)));
}

static void symmetry_is_tested_to_a_tolerance(const Variant *variant) {
  Number unit = variant->is_complex ? I : 1;
  kry_mat A = make_sparse(variant, (Dense){3, 3, (Number[]){1, 0.25, 2 * unit, 0, 1, 0, 2 * unit, 0, 1}});
  bool answer = true;
  OK(kry_mat_is_symmetric(variant->ctx, A, 0.24, &answer));
  assert_false(answer);
  OK(kry_mat_is_symmetric(variant->ctx, A, 0.25, &answer));
  assert_true(answer);
  OK(kry_mat_is_hermitian(variant->ctx, A, 0.25, &answer));
  assert_int_equal(answer, !variant->is_complex);
  OK(kry_mat_is_symmetric(variant->ctx, make_sparse(variant, dense_zeros(2, 3)), 1, &answer));
  assert_false(answer);
}

static void former_values_and_a_matrixs_own_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_stored(variant, dense_identity(ROWS), KRY_STORAGE_CSR);
  kry_vec view = make_columns(variant, kry_mat_values(A), kry_int(0), kry_int(1));
  assert_true(kry_layout_equal(kry_vec_layout(view), kry_mat_row_layout(A)));
  REFUSED(KRY_ERR_ARGUMENT, "d is the values of A", kry_mat_add_diagonal(ctx, view, A));
  REFUSED(KRY_ERR_ARGUMENT, "left is the values of A", kry_mat_diagonal_scale(ctx, view, NULL, A));

  OK(kry_mat_set_storage(ctx, KRY_STORAGE_SELL, KRY_STORAGE_SELL, A));
  double values[ROWS] = {0};
  kry_array array;
  REFUSED(KRY_ERR_ARGUMENT, "new pattern or storage", kry_vec_set_values(ctx, values, view));
  REFUSED(KRY_ERR_ARGUMENT, "new pattern or storage", kry_vec_get_values(ctx, view, values));
  REFUSED(KRY_ERR_ARGUMENT, "new pattern", kry_vec_get_array(ctx, view, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
}

const Test edit_tests[] = {TEST(scalings_and_shifts_equal_dense_ones, 0),
                           TEST(sums_and_copies_join_patterns, 0),
                           TEST(an_infinite_factor_reaches_only_entries, 0),
                           TEST(boundary_rows_and_columns_are_zeroed, 0),
                           TEST(rows_of_a_rectangular_matrix_are_zeroed, F64_ONLY),
                           TEST(norms_equal_dense_ones, 0),
                           TEST(symmetry_is_tested_to_a_tolerance, DOUBLES | FUSED_ONLY),
                           TEST(former_values_and_a_matrixs_own_are_refused, ONCE | ONE_RANK),
                           {0}};
