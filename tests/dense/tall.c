// Products with tall matrices, and their QR.
#include <math.h>

#include "tests/support/dense.h"

enum { ROWS = 555 };

static Dense small_integers(const Variant *variant, Random *random, int rows, int columns) {
  return (Dense){rows, columns, small_numbers(random, variant, (int64_t)rows * columns)};
}

static Dense gram_of(Dense V, Dense Y) {
  return dense_product(dense_transpose(V, true), Y);
}

static Dense plus_twice(Dense Y, Dense product) {
  Dense sum = dense_copy(Y);
  for (int k = 0; k < Y.rows * Y.columns; k++) sum.entries[k] += 2 * product.entries[k];
  return sum;
}

static kry_vec in_single_precision(const Variant *variant, kry_layout layout, Dense V) {
  Variant single = *variant;
  single.type = kry_type_in(variant->type, KRY_PRECISION_SINGLE);
  return vector_of(&single, layout, V);
}

static void products_with_panels_are_exact(const Variant *variant) {
  const int shapes[][3] = {{3, 2, false}, {6, 1, true}, {35, 18, true}}; // V's columns, Y's, and whether V is single
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, ROWS);
  Random random = {1};
  for (int k = 0; k < 2 * LENGTH(shapes); k++) {
    int depth = shapes[k / 2][0], width = shapes[k / 2][1];
    note_for_failure("%d x %d", depth, width);
    Dense V = small_integers(variant, &random, ROWS, depth), Y = small_integers(variant, &random, ROWS, width);
    Dense H = small_integers(variant, &random, depth, width);
    kry_vec panel = shapes[k / 2][2] ? in_single_precision(variant, layout, V) : vector_of(variant, layout, V);
    kry_vec updated = vector_of(variant, layout, Y), product = vector_of(variant, layout, Y);
    kry_scalar gram = scalar_of(variant, H), weights = scalar_of(variant, H);
    begin_if(variant, k % 2);
    OK(kry_vec_mdot(ctx, panel, updated, gram));
    OK(kry_vec_maxpy(ctx, kry_real(2), panel, weights, updated));
    OK(kry_vec_multiply(ctx, panel, weights, product));
    end_if(variant, k % 2);
    expect_dense(dense_of_scalar(variant, gram, depth, width), gram_of(V, Y), 0);
    expect_dense(dense_of_vector(variant, updated), plus_twice(Y, dense_product(V, H)), 0);
    expect_dense(dense_of_vector(variant, product), dense_product(V, H), 0);
  }
}

static void each_column_has_its_own_panel(const Variant *variant) {
  enum { WIDTH = 3, DEPTH = 10, MOST = 11 };
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, ROWS);
  Random random = {2};
  Dense V = small_integers(variant, &random, ROWS, MOST * WIDTH), Y = small_integers(variant, &random, ROWS, WIDTH);
  Dense H = small_integers(variant, &random, MOST, WIDTH);
  kry_scalar count = make_dense(variant, KRY_INT, 1, 1, (Number[]){DEPTH * WIDTH});
  kry_vec panels = make_columns(variant, vector_of(variant, layout, V), kry_int(0), count);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    kry_vec updated = vector_of(variant, layout, Y);
    kry_scalar dots = scalar_of(variant, H), weights = scalar_of(variant, H);
    begin_if(variant, is_recorded);
    OK(kry_vec_maxpy_each(ctx, kry_real(2), panels, weights, updated));
    OK(kry_vec_mdot_each(ctx, panels, updated, dots));
    end_if(variant, is_recorded);
    Dense got = dense_of_vector(variant, updated), got_dots = dense_of_scalar(variant, dots, MOST, WIDTH);
    for (int c = 0; c < WIDTH; c++) {
      Dense own = dense_columns(V, c, DEPTH, WIDTH), h = dense_columns(H, c, 1, 1),
            own_dots = dense_columns(got_dots, c, 1, 1);
      h.rows = own_dots.rows = DEPTH;
      Dense y = plus_twice(dense_columns(Y, c, 1, 1), dense_product(own, h));
      expect_dense(dense_columns(got, c, 1, 1), y, 0);
      expect_dense(own_dots, gram_of(own, y), 0);
      assert_true(*at(got_dots, DEPTH, c) == *at(H, DEPTH, c));
    }
  }
}

static void updates_work_in_place(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 300);
  Random random = {3};
  for (int width = 5; width <= 19; width += 14) {
    Dense Y = small_integers(variant, &random, 300, width), R = small_integers(variant, &random, width, width);
    for (int i = 0; i < width; i++)
      for (int j = 0; j <= i; j++) *at(R, i, j) = i == j ? 2 : 0;
    kry_vec v = vector_of(variant, layout, Y), first = make_columns(variant, v, kry_int(0), kry_int(1));
    OK(kry_vec_multiply(ctx, v, scalar_of(variant, R), v));
    expect_dense(dense_of_vector(variant, v), dense_product(Y, R), 0);
    OK(kry_vec_solve_upper(ctx, scalar_of(variant, R), v));
    expect_dense(dense_of_vector(variant, v), Y, 0);

    Dense scaled = dense_copy(Y), hiding = dense_identity(width);
    for (int k = 0; k < 300 * width; k++) scaled.entries[k] *= *at(Y, k / width, 0);
    OK(kry_vec_pointwise_multiply(ctx, first, v, v));
    expect_dense(dense_of_vector(variant, v), scaled, 0);
    *at(hiding, 0, 0) = 0;
    OK(kry_vec_set(ctx, kry_real(NAN), first));
    OK(kry_vec_multiply(ctx, v, scalar_of(variant, hiding), v));
    expect_dense(dense_of_vector(variant, v), dense_product(scaled, hiding), 0);
  }
}

static double column_norm(Dense A, int column) {
  double norm = 0;
  for (int i = 0; i < A.rows; i++) norm = hypot(norm, cabs(*at(A, i, column)));
  return norm;
}

// `lost` has a bit for each column that must be found dependent.
static void expect_qr(const Variant *variant, Dense Y, double floor, unsigned lost) {
  int width = Y.columns;
  kry_vec wider = make_vector(variant, make_layout(variant, Y.rows), width + 1, NULL);
  kry_vec v = vector_of(variant, kry_vec_layout(wider), Y),
          part = make_columns(variant, wider, kry_int(1), kry_int(width));
  kry_scalar factor = scalar_of(variant, dense_zeros(width, width)), rank = make_scalar(variant, KRY_INT);
  OK(kry_vec_copy(variant->ctx, v, part));
  if (floor > 0) v = part;
  OK(kry_vec_qr(variant->ctx, kry_real(floor), v, factor, rank));
  assert_int_equal(read_real(variant, rank), width - __builtin_popcount(lost));
  Dense Q = dense_of_vector(variant, v), R = dense_of_scalar(variant, factor, width, width),
        kept = dense_identity(width);
  Dense error = dense_product(Q, R);
  for (int k = 0; k < Y.rows * width; k++) error.entries[k] -= Y.entries[k];
  for (int j = 0; j < width; j++) {
    *at(kept, j, j) = !(lost >> j & 1);
    assert_true(column_norm(error, j) <= floor + 20 * variant->epsilon * column_norm(Y, j));
    for (int i = j + 1; i < width; i++) assert_true(*at(R, i, j) == 0);
  }
  expect_dense(gram_of(Q, Q), kept, 20 * variant->epsilon);
}

static void qr_is_stable_and_finds_the_rank(const Variant *variant) {
  enum { TALL = 300, WIDTH = 6 };
  Random random = {4};
  Dense Y = dense_uniform(variant, &random, TALL, WIDTH), changed = dense_copy(Y);
  expect_qr(variant, Y, 0, 0);
  expect_qr(variant, dense_columns(Y, 0, 1, 1), 0, 0);
  expect_qr(variant, dense_uniform(variant, &random, 2, WIDTH), 0, 0x3c);

  // From well within Cholesky's reach to far past it.
  for (int digits = 1; pow(10, -digits) > 500 * variant->epsilon; digits += 2) {
    double share = pow(10, -digits);
    note_for_failure("a share of %g", share);
    for (int k = 0; k < TALL * WIDTH; k++) changed.entries[k] = *at(Y, k / WIDTH, 0) + share * Y.entries[k];
    expect_qr(variant, changed, 0, 0);
  }
  expect_qr(variant, changed, 0.5, 0x3e);

  double huge = variant->epsilon < 1e-10 ? 1e200 : 1e30;
  for (int i = 0; i < TALL; i++) {
    const Number *y = at(Y, i, 0), row[WIDTH] = {0, huge * y[1], y[2] / huge, y[1], y[4], y[2] - 2 * y[4]};
    for (int j = 0; j < WIDTH; j++) *at(changed, i, j) = row[j];
  }
  expect_qr(variant, changed, 0, 0x29);
  for (int i = 0; i < TALL; i++) *at(Y, i, 2) = 0;
  expect_qr(variant, Y, 0, 0x4);
}

static void qr_leaves_out_what_is_not_finite(const Variant *variant) {
  Dense Y = {3, 3, (Number[]){2, NAN, 1, 0, 1, 3, 0, INFINITY, 0}};
  kry_vec v = vector_of(variant, make_layout(variant, 3), Y);
  kry_scalar factor = scalar_of(variant, Y), rank = make_scalar(variant, KRY_INT);
  OK(kry_vec_qr(variant->ctx, kry_real(0), v, factor, rank));
  expect_dense(dense_of_vector(variant, v), (Dense){3, 3, (Number[]){1, 0, 0, 0, 0, 1, 0, 0, 0}}, 1e-15);
  Dense R = dense_of_scalar(variant, factor, 3, 3);
  assert_true(isnan(creal(*at(R, 1, 1))) && *at(R, 2, 2) == 3 && read_real(variant, rank) == 2);
}

static void tall_mistakes_are_named(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 4);
  kry_vec two = make_vector(variant, layout, 2, NULL), three = make_vector(variant, layout, 3, NULL);
  kry_scalar square = scalar_of(variant, dense_identity(2));
  REFUSED(KRY_ERR_ARGUMENT, "G must have 2 columns", kry_vec_mdot(ctx, three, two, square));
  REFUSED(KRY_ERR_ARGUMENT, "no multiple", kry_vec_mdot_each(ctx, three, two, square));
  REFUSED(KRY_ERR_ARGUMENT, "H must have 3 columns", kry_vec_multiply(ctx, two, square, three));
  REFUSED(KRY_ERR_ARGUMENT, "R must be 3 x 3", kry_vec_solve_upper(ctx, square, three));
  REFUSED(KRY_ERR_ARGUMENT, "R must be 3 x 3", kry_vec_qr(ctx, kry_real(0), three, square, kry_no_scalar()));
  REFUSED(KRY_ERR_ARGUMENT, "has 3 columns", kry_vec_pointwise_multiply(ctx, two, three, three));
  kry_scalar count = make_dense(variant, KRY_INT, 1, 1, (Number[]){3});
  OK(kry_vec_multiply(ctx, make_columns(variant, three, kry_int(0), count), square, two));
  REFUSED(KRY_ERR_RANGE, "wrong shape", kry_context_synchronize(ctx));
}

static void qrs_rank_may_be_what_places_its_columns(const Variant *variant) {
  kry_vec whole = make_vector(variant, make_layout(variant, 2), 4, (Number[]){2, 0, 0, 3, 5, 6, 7, 8});
  kry_scalar first = make_scalar(variant, KRY_INT), R = make_dense(variant, variant->type, 2, 2, NULL);
  OK(kry_vec_qr(variant->ctx, kry_real(0), make_columns(variant, whole, first, kry_int(2)), R, first));
  expect_vector(variant, whole, (Number[]){1, 0, 0, 1, 5, 6, 7, 8}, 1e-15);
  assert_true(read_real(variant, first) == 2);
}

static void a_gram_product_that_could_grow_too_large_is_refused(const Variant *variant) {
  kry_vec wide = make_vector(variant, make_layout(variant, 1), 65536, NULL);
  kry_vec some = make_columns(variant, wide, kry_int(0), make_scalar(variant, KRY_INT));
  REFUSED(KRY_ERR_ARGUMENT, "V may have 65536 columns",
          kry_vec_mdot(variant->ctx, some, wide, make_dense(variant, KRY_F64, 1, 65536, NULL)));
}

const Test tall_dense_tests[] = {TEST(products_with_panels_are_exact, 0),
                                 TEST(each_column_has_its_own_panel, 0),
                                 TEST(updates_work_in_place, 0),
                                 TEST(qr_is_stable_and_finds_the_rank, 0),
                                 TEST(qr_leaves_out_what_is_not_finite, F64_ONLY),
                                 TEST(tall_mistakes_are_named, F64_ONLY | FUSED_ONLY),
                                 TEST(qrs_rank_may_be_what_places_its_columns, F64_ONLY),
                                 TEST(a_gram_product_that_could_grow_too_large_is_refused, ONCE),
                                 {0}};
