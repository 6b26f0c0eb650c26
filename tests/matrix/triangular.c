// Triangular and tridiagonal solves, on right-hand sides that are made from known solutions.
#include <math.h>

#include "tests/support/dense.h"

static Dense triangle_of(Dense A, unsigned flags) {
  Dense T = dense_copy(A);
  for (int i = 0; i < A.rows; i++) {
    for (int j = 0; j < A.rows; j++)
      if (flags & KRY_TRIANGLE_UPPER ? j < i : j > i) *at(T, i, j) = 0;
    if (flags & KRY_TRIANGLE_UNIT) *at(T, i, i) = 1;
  }
  return flags & (KRY_TRIANGLE_TRANSPOSE | KRY_TRIANGLE_ADJOINT) ? dense_transpose(T, flags & KRY_TRIANGLE_ADJOINT) : T;
}

// With powers of two on the diagonal, every step is exact.
static void triangles_are_solved_in_every_form(const Variant *variant) {
  enum { ROWS = 300 };
  kry_context ctx = variant->ctx;
  Random random = {1};
  for (unsigned flags = 0; flags < 12; flags++) {
    note_for_failure("flags %u", flags);
    int width = 1 + (int)flags % 3;
    Dense dense = dense_random(variant, &random, flags % 3 ? BANDED : UNEVEN, ROWS, ROWS);
    for (int i = 0; i < ROWS; i++) *at(dense, i, i) = i % 3 ? 2 : variant->is_complex ? 4 * I : -4;
    kry_mat A = make_sparse(variant, dense);
    kry_triangle T = NULL;
    OK(kry_triangle_create(ctx, A, flags, &T));
    Number *xs = small_numbers(&random, variant, (int64_t)ROWS * width);
    kry_vec b = make_vector(variant, kry_mat_row_layout(A), width, dense_apply(triangle_of(dense, flags), width, xs));
    kry_vec x = make_vector(variant, kry_mat_row_layout(A), width, NULL);
    OK(kry_triangle_solve(ctx, T, b, x));
    expect_vector(variant, x, xs, 0);

    for (int k = 0; k < ROWS * ROWS; k++) dense.entries[k] *= -2;
    b = make_vector(variant, kry_mat_row_layout(A), width, dense_apply(triangle_of(dense, flags), width, xs));
    OK(kry_loop_begin(ctx, 3));
    OK(kry_mat_scale(ctx, kry_real(-2), A));
    OK(kry_triangle_refresh(ctx, T));
    OK(kry_triangle_solve(ctx, T, b, b));
    OK(kry_loop_break_if(ctx, kry_bool(true)));
    OK(kry_loop_end(ctx));
    kry_triangle_destroy(T);
    expect_vector(variant, b, xs, 0);
  }
}

// More rows than a GPU runs at once.
static void a_large_triangle_inverts_its_product(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 72);
  kry_layout layout = kry_mat_row_layout(A);
  kry_vec b = make_vector(variant, layout, 1, NULL), x = make_vector(variant, layout, 1, NULL),
          d = make_vector(variant, layout, 1, NULL);
  kry_vec y = make_vector(variant, layout, 1, NULL), z = make_vector(variant, layout, 1, NULL);
  kry_triangle lower = NULL, upper = NULL;
  kry_scalar error = make_scalar(variant, KRY_F64);
  OK(kry_triangle_create(ctx, A, KRY_TRIANGLE_LOWER, &lower));
  OK(kry_triangle_create(ctx, A, KRY_TRIANGLE_UPPER, &upper));
  // A + D = L + U, so L^-1 (A + D) U^-1 b = U^-1 b + L^-1 b.
  OK(kry_vec_random(ctx, kry_int(1), b));
  OK(kry_mat_get_diagonal(ctx, A, d));
  OK(kry_triangle_solve(ctx, upper, b, x));
  OK(kry_vec_pointwise_multiply(ctx, d, x, y));
  OK(kry_mat_mult_add(ctx, A, x, y, y));
  OK(kry_triangle_solve(ctx, lower, y, y));
  OK(kry_triangle_solve(ctx, lower, b, z));
  OK(kry_vec_axpbypcz(ctx, kry_real(1), x, kry_real(1), z, kry_real(-1), y));
  OK(kry_vec_norm_infinity(ctx, y, error));
  kry_triangle_destroy(lower);
  kry_triangle_destroy(upper);
  assert_true(read_real(variant, error) < 1e-14);
  OK(kry_vec_norm_infinity(ctx, x, error));
  assert_true(read_real(variant, error) > 0.1);
}

static void a_triangle_needs_its_diagonal(const Variant *variant) {
  kry_mat A = make_sparse(variant, (Dense){3, 3, (Number[]){1, 0, 0, 2, 1, 0, 0, 3, 0}});
  kry_triangle T = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "row 2 has no diagonal", kry_triangle_create(variant->ctx, A, KRY_TRIANGLE_LOWER, &T));
  OK(kry_triangle_create(variant->ctx, A, KRY_TRIANGLE_UNIT, &T));
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, (Number[]){1, 0, 0});
  OK(kry_triangle_solve(variant->ctx, T, x, x));
  kry_triangle_destroy(T);
  expect_vector(variant, x, (Number[]){1, -2, 6}, 0);
}

// Every other diagonal entry is zero, so each system needs its pivoting.
static void check_batch(const Variant *variant, kry_batch batch, bool in_place) {
  enum { ROWS = 2600, WIDTH = 2 };
  Random random = {2};
  Number *lower = small_numbers(&random, variant, ROWS), *upper = small_numbers(&random, variant, ROWS);
  Number *diagonal = small_numbers(&random, variant, ROWS),
         *xs = small_numbers(&random, variant, (int64_t)ROWS * WIDTH);
  Number *bs = make_numbers((int64_t)ROWS * WIDTH), *start = make_numbers((int64_t)ROWS * WIDTH);
  for (int k = 0; k < ROWS * WIDTH; k++) bs[k] = start[k] = xs[k];
  for (int64_t k = 0; k < batch.count * batch.size; k++) {
    int64_t i = k % batch.size, row = k / batch.size * batch.system_stride + i * batch.row_stride;
    if (i % 2 == 0 && batch.size % 2 == 0) diagonal[row] = 0;
    if (i == 0) lower[row] = NAN;
    if (i == batch.size - 1) upper[row] = NAN;
    for (int64_t place = row; place < (int64_t)ROWS * WIDTH; place += ROWS) {
      bs[place] = diagonal[row] * xs[place] + (i > 0 ? lower[row] * xs[place - batch.row_stride] : 0) +
                  (i + 1 < batch.size ? upper[row] * xs[place + batch.row_stride] : 0);
      start[place] = NAN;
    }
  }
  kry_layout layout = make_private_layout(variant, ROWS);
  kry_vec b = make_vector(variant, layout, WIDTH, bs), x = in_place ? b : make_vector(variant, layout, WIDTH, start);
  kry_vec vectors[] = {make_vector(variant, layout, 1, lower), make_vector(variant, layout, 1, diagonal),
                       make_vector(variant, layout, 1, upper)};
  begin_if(variant, in_place);
  OK(kry_tridiagonal_solve(variant->ctx, batch, vectors[0], vectors[1], vectors[2], b, x));
  end_if(variant, in_place);
  expect_vector(variant, x, xs, 3000 * variant->epsilon);
}

static void tridiagonal_batches_are_strided_or_interleaved(const Variant *variant) {
  check_batch(variant, (kry_batch){300, 6, 8, 1}, false);
  check_batch(variant, (kry_batch){300, 8, 1, 301}, true);
  check_batch(variant, (kry_batch){5, 1, 1, 5}, false);
  check_batch(variant, (kry_batch){1, 2, 2, 1}, true);
  check_batch(variant, (kry_batch){0, 4, 4, 1}, false);
  kry_vec v = make_vector(variant, make_private_layout(variant, 10), 1, NULL);
  REFUSED(KRY_ERR_ARGUMENT, "within this rank's 10 rows",
          kry_tridiagonal_solve(variant->ctx, (kry_batch){2, 5, 6, 1}, v, v, v, v, v));
  REFUSED(KRY_ERR_ARGUMENT, "overlap", kry_tridiagonal_solve(variant->ctx, (kry_batch){2, 5, 4, 1}, v, v, v, v, v));
}

const Test triangular_tests[] = {TEST(triangles_are_solved_in_every_form, 0),
                                 TEST(a_large_triangle_inverts_its_product, F64_ONLY | FUSED_ONLY),
                                 TEST(a_triangle_needs_its_diagonal, ONCE),
                                 TEST(tridiagonal_batches_are_strided_or_interleaved, ONE_RANK),
                                 {0}};
