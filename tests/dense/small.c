// Small matrices, and the calls that go across a scalar's entries.
#include <math.h>

#include "tests/support/dense.h"

static void expect_small(const Variant *variant, kry_scalar s, Dense expected) {
  expect_dense(dense_of_scalar(variant, s, expected.rows, expected.columns), expected, 2000 * variant->epsilon);
}

static Dense triangle(const Variant *variant, Random *random, int rows) {
  Dense R = dense_uniform(variant, random, rows, rows);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j <= i; j++) *at(R, i, j) = i == j ? 3 + i % 2 : 0;
  return R;
}

static void cholesky_and_substitution_undo_products(const Variant *variant) {
  enum { ROWS = 7, SIDES = 40, LOST = 4 };
  kry_context ctx = variant->ctx;
  Random random = {1};
  Dense R = triangle(variant, &random, ROWS), X = dense_uniform(variant, &random, ROWS, SIDES);
  for (int j = 0; j < ROWS; j++) *at(R, LOST, j) = 0;
  for (int j = 0; j < SIDES; j++) *at(X, LOST, j) = 0;
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    kry_scalar factor = scalar_of(variant, R), adjoint = scalar_of(variant, R), gram = scalar_of(variant, R);
    kry_scalar sides = scalar_of(variant, dense_product(R, X)), pivots = scalar_of(variant, dense_zeros(1, ROWS));
    begin_if(variant, is_recorded);
    OK(kry_dense_adjoint(ctx, factor, adjoint));
    OK(kry_dense_multiply(ctx, adjoint, factor, gram));
    OK(kry_dense_cholesky(ctx, 0.01, gram));
    OK(kry_dense_solve_upper(ctx, gram, sides));
    OK(kry_dense_get_diagonal(ctx, gram, pivots));
    OK(kry_dense_set_identity(ctx, factor));
    end_if(variant, is_recorded);
    expect_small(variant, adjoint, dense_transpose(R, true));
    expect_small(variant, gram, R);
    expect_small(variant, sides, X);
    expect_small(variant, pivots, (Dense){1, ROWS, (Number[]){3, 4, 3, 4, 0, 4, 3}});
    expect_small(variant, factor, dense_identity(ROWS));
  }
}

static void interleaved_problems_stay_apart(const Variant *variant) {
  enum { ROWS = 4, PROBLEMS = 3 };
  Random random = {2};
  Dense all = dense_zeros(ROWS, ROWS * PROBLEMS), X = dense_uniform(variant, &random, ROWS, PROBLEMS),
        B = dense_copy(X);
  for (int c = 0; c < PROBLEMS; c++) {
    Dense R = triangle(variant, &random, ROWS), b = dense_product(R, dense_columns(X, c, 1, 1));
    for (int i = 0; i < ROWS; i++) {
      for (int j = 0; j < ROWS; j++) *at(all, i, j * PROBLEMS + c) = *at(R, i, j);
      *at(B, i, c) = *at(b, i, 0);
    }
  }
  kry_scalar triangles = scalar_of(variant, all), product = scalar_of(variant, X);
  OK(kry_dense_multiply_each(variant->ctx, triangles, scalar_of(variant, X), product));
  expect_small(variant, product, B);
  OK(kry_dense_solve_upper_each(variant->ctx, triangles, product));
  expect_small(variant, product, X);
}

static void rotations_make_a_band_triangular(const Variant *variant) {
  enum { WIDTH = 3, ROWS = 2 * WIDTH };
  kry_context ctx = variant->ctx;
  Random random = {3};
  Dense band = dense_uniform(variant, &random, ROWS, WIDTH);
  for (int j = 0; j < WIDTH; j++)
    for (int i = j + WIDTH + 1; i < ROWS; i++) *at(band, i, j) = 0;
  kry_scalar R = scalar_of(variant, band), rotations = scalar_of(variant, band),
             Q = scalar_of(variant, dense_identity(ROWS));
  begin_if(variant, true);
  OK(kry_dense_givens(ctx, R, rotations));
  OK(kry_dense_rotate(ctx, rotations, Q));
  end_if(variant, true);
  Dense unitary = dense_of_scalar(variant, Q, ROWS, ROWS), rotated = dense_product(unitary, band);
  expect_dense(dense_product(dense_transpose(unitary, true), unitary), dense_identity(ROWS), 100 * variant->epsilon);
  expect_small(variant, R, rotated);
  for (int j = 0; j < WIDTH; j++)
    for (int i = j + 1; i < ROWS; i++) assert_true(cabs(*at(rotated, i, j)) < 100 * variant->epsilon);

  Dense pairs = {2, 2, (Number[]){3, 5, 4, 12}}, lengths = {2, 2, (Number[]){5, 13, 0, 0}};
  kry_scalar first = scalar_of(variant, pairs), second = scalar_of(variant, pairs), turns = scalar_of(variant, pairs);
  OK(kry_dense_givens_each(ctx, first, turns));
  OK(kry_dense_rotate_each(ctx, turns, second));
  expect_small(variant, first, lengths);
  expect_small(variant, second, lengths);
}

static void eigenproblems_have_known_answers(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Number link = variant->is_complex ? I : 1;
  Dense A = {3, 3, (Number[]){2, link, 0, conj(link), 2, 0, 0, 0, -5}};
  kry_scalar vectors = scalar_of(variant, A), values = scalar_of(variant, dense_zeros(1, 3));
  OK(kry_dense_eigen_hermitian(ctx, vectors, values));
  expect_small(variant, values, (Dense){1, 3, (Number[]){-5, 1, 3}});
  Dense X = dense_of_scalar(variant, vectors, 3, 3);
  expect_dense(dense_product(dense_transpose(X, true), dense_product(A, X)),
               (Dense){3, 3, (Number[]){-5, 0, 0, 0, 1, 0, 0, 0, 3}}, 100 * variant->epsilon);

  // The pair 3 +- 4i lies in the last two coordinates, and the eigenvalue 7 in the second.
  Dense B = {4, 4, (Number[]){1, 0, 0, 0, 2, 7, 0, 0, 5, 0, 3, -4, 6, 0, 4, 3}};
  kry_scalar span = scalar_of(variant, dense_zeros(4, 3));
  OK(kry_dense_dominant_subspace(ctx, scalar_of(variant, B), span));
  Dense basis = dense_of_scalar(variant, span, 4, 3), projector = dense_identity(4);
  *at(projector, 0, 0) = 0;
  expect_dense(dense_product(basis, dense_transpose(basis, true)), projector, 100 * variant->epsilon);
  *at(B, 0, 0) = INFINITY;
  OK(kry_dense_dominant_subspace(ctx, scalar_of(variant, B), span));
  assert_true(isnan(creal(*dense_of_scalar(variant, span, 4, 3).entries)));
}

static void calls_go_across_entries(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_scalar row = make_dense(variant, KRY_F64, 1, 5, (Number[]){0, 7, -9, 7, 0});
  kry_scalar places = make_dense(variant, KRY_INT, 1, 5, (Number[]){0, 1, 0, -1, 2});
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    kry_scalar any = make_scalar(variant, KRY_BOOL), count = make_scalar(variant, KRY_INT);
    kry_scalar greatest = make_scalar(variant, KRY_F64), index = make_scalar(variant, KRY_INT);
    kry_scalar table = make_dense(variant, KRY_F64, 2, 5, (Number[]){1, 1, 1, 1, 1, 1, 1, 1, 1, 1});
    begin_if(variant, is_recorded);
    OK(kry_scalar_any(ctx, row, any));
    OK(kry_scalar_count(ctx, row, count));
    OK(kry_scalar_greatest(ctx, row, greatest, index));
    OK(kry_scalar_put(ctx, row, places, table));
    end_if(variant, is_recorded);
    assert_true(read_real(variant, any) == 1 && read_real(variant, count) == 3);
    assert_true(read_real(variant, greatest) == 7 && read_real(variant, index) == 1);
    expect_scalar(variant, table, KRY_F64, 10, (Number[]){0, 1, 1, 7, -9, 1, 1, 1, 1, 1}, 0);
    OK(kry_scalar_greatest(ctx, make_dense(variant, KRY_F64, 1, 3, (Number[]){1, NAN, 2}), greatest, kry_no_scalar()));
    assert_true(isnan(read_real(variant, greatest)));
  }
}

static void small_mistakes_are_named(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_scalar square = scalar_of(variant, dense_identity(2)), wide = scalar_of(variant, dense_zeros(2, 3));
  kry_scalar flag = make_scalar(variant, KRY_BOOL);
  REFUSED(KRY_ERR_ARGUMENT, "must be square", kry_dense_cholesky(ctx, 0, wide));
  REFUSED(KRY_ERR_ARGUMENT, "tolerance", kry_dense_cholesky(ctx, NAN, square));
  REFUSED(KRY_ERR_ARGUMENT, "different objects", kry_dense_adjoint(ctx, square, square));
  REFUSED(KRY_ERR_ARGUMENT, "m x (m k)", kry_dense_solve_upper_each(ctx, square, wide));
  REFUSED(KRY_ERR_ARGUMENT, "at most m columns", kry_dense_dominant_subspace(ctx, square, wide));
  REFUSED(KRY_ERR_ARGUMENT, "floating type", kry_dense_set_identity(ctx, flag));
  REFUSED(KRY_ERR_ARGUMENT, "cannot hold", kry_scalar_count(ctx, square, flag));
  REFUSED(KRY_ERR_ARGUMENT, "one row", kry_scalar_greatest(ctx, wide, make_scalar(variant, KRY_F64), kry_no_scalar()));
}

const Test small_dense_tests[] = {TEST(cholesky_and_substitution_undo_products, ONE_RANK),
                                  TEST(interleaved_problems_stay_apart, ONE_RANK),
                                  TEST(rotations_make_a_band_triangular, ONE_RANK),
                                  TEST(eigenproblems_have_known_answers, ONE_RANK | FUSED_ONLY),
                                  TEST(calls_go_across_entries, ONE_RANK | F64_ONLY),
                                  TEST(small_mistakes_are_named, ONCE),
                                  {0}};
