#include <math.h>

#include "tests/support/objects.h"

// Enough rows for several strips, threads and blocks, and no multiple of any of them.
enum { ROWS = 13001, COLUMNS = 3, ENTRIES = ROWS * COLUMNS };

static void updates_and_reductions_equal_plain_loops(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {3};
  kry_layout layout = make_layout(variant, ROWS);
  Number *xs = random_numbers(&random, variant, ENTRIES), *ys = random_numbers(&random, variant, ENTRIES);
  Number *each = random_numbers(&random, variant, COLUMNS), a = random_number(&random, variant),
         *ws = make_numbers(ENTRIES);
  kry_vec x = make_vector(variant, layout, COLUMNS, xs), y = make_vector(variant, layout, COLUMNS, ys);
  kry_vec w = make_vector(variant, layout, COLUMNS, NULL);
  kry_scalar b = make_dense(variant, variant->type, 1, COLUMNS, each),
             dots = make_dense(variant, variant->type, 1, COLUMNS, NULL);
  kry_scalar norms = make_dense(variant, KRY_F64, 1, COLUMNS, NULL);

  OK(kry_loop_begin(ctx, 1));
  OK(kry_vec_axpy(ctx, literal(variant, a), x, y));
  OK(kry_vec_aypx(ctx, b, y, x));
  OK(kry_vec_set(ctx, kry_real(4), w));
  OK(kry_vec_waxpy(ctx, b, y, w, w));
  OK(kry_vec_reciprocal(ctx, w));
  OK(kry_vec_pointwise_multiply(ctx, x, w, w));
  OK(kry_vec_axpby(ctx, b, w, literal(variant, a), y));
  OK(kry_vec_scale(ctx, kry_int(2), x));
  OK(kry_vec_dot(ctx, x, y, dots));
  OK(kry_vec_norm(ctx, w, norms));
  OK(kry_loop_end(ctx));

  Number expected_dots[COLUMNS] = {0}, expected_norms[COLUMNS] = {0};
  for (int at = 0; at < ENTRIES; at++) {
    Number own = each[at / ROWS];
    ys[at] += a * xs[at];
    xs[at] = ys[at] + own * xs[at];
    ws[at] = xs[at] / (own * ys[at] + 4);
    ys[at] = own * ws[at] + a * ys[at];
    xs[at] *= 2;
    expected_dots[at / ROWS] += conj(xs[at]) * ys[at];
    expected_norms[at / ROWS] += conj(ws[at]) * ws[at];
  }
  for (int j = 0; j < COLUMNS; j++) expected_norms[j] = sqrt(creal(expected_norms[j]));
  expect_vector(variant, x, xs, 100 * variant->epsilon);
  expect_vector(variant, y, ys, 100 * variant->epsilon);
  expect_scalar(variant, dots, variant->type, COLUMNS, expected_dots, 100 * ROWS * variant->epsilon);
  expect_scalar(variant, norms, KRY_F64, COLUMNS, expected_norms, ROWS * variant->epsilon);
}

static void panels_follow_a_graph_scalar(const Variant *variant) {
  enum { WIDTH = 21, FIRST = 1, USED = 19 };
  Random random = {4};
  kry_layout layout = make_layout(variant, ROWS);
  Number *vs = random_numbers(&random, variant, (int64_t)ROWS * WIDTH), *ys = random_numbers(&random, variant, ROWS);
  Number *hs = random_numbers(&random, variant, WIDTH);
  kry_vec V = make_vector(variant, layout, WIDTH, vs), y = make_vector(variant, layout, 1, ys);
  kry_scalar h = make_dense(variant, variant->type, WIDTH, 1, hs), count = make_scalar(variant, KRY_INT);
  kry_vec some = make_columns(variant, V, kry_int(FIRST), count);

  OK(kry_loop_begin(variant->ctx, 1));
  OK(kry_scalar_copy(variant->ctx, kry_int(USED), count));
  OK(kry_vec_maxpy(variant->ctx, kry_real(-0.5), some, h, y));
  OK(kry_vec_mdot(variant->ctx, some, y, h));
  OK(kry_loop_end(variant->ctx));

  for (int at = 0; at < ROWS * USED; at++) ys[at % ROWS] -= 0.5 * hs[at / ROWS] * vs[FIRST * ROWS + at];
  for (int j = 0; j < USED; j++) hs[j] = 0;
  for (int at = 0; at < ROWS * USED; at++) hs[at / ROWS] += conj(vs[FIRST * ROWS + at]) * ys[at % ROWS];
  expect_vector(variant, y, ys, 100 * variant->epsilon);
  expect_scalar(variant, h, variant->type, WIDTH, hs, 100 * ROWS * variant->epsilon);
}

static void a_dot_conjugates_its_first_vector(const Variant *variant) {
  kry_layout layout = make_layout(variant, 2);
  kry_vec u = make_vector(variant, layout, 1, (Number[]){1 + 2 * I, 3 - I}),
          v = make_vector(variant, layout, 1, (Number[]){2 - I, I});
  kry_scalar dot = make_scalar(variant, variant->type);
  OK(kry_vec_dot(variant->ctx, u, v, dot));
  expect_scalar(variant, dot, variant->type, 1, (Number[]){variant->is_complex ? -1 - 2 * I : 2}, 0);
}

// Each norm is taken twice, since the GPU compiles a sequence when it sees it again.
static void norms_neither_overflow_nor_underflow(const Variant *variant) {
  bool is_single = kry_type_real(variant->type) == KRY_F32;
  const double scales[] = {is_single ? 1e30 : 1e200, is_single ? 1e-30 : 1e-200, 0, 1};
  kry_layout layout = make_layout(variant, 3);
  kry_scalar norm = make_scalar(variant, KRY_F64);
  for (int k = 0; k < 2 * LENGTH(scales); k++) {
    double scale = scales[k % LENGTH(scales)];
    OK(kry_vec_norm(variant->ctx, make_vector(variant, layout, 1, (Number[]){3 * scale, 0, 4 * scale}), norm));
    expect_scalar(variant, norm, KRY_F64, 1, (Number[]){5 * scale}, 20 * variant->epsilon * scale);
  }
  OK(kry_vec_norm(variant->ctx, make_vector(variant, layout, 1, (Number[]){1, NAN, 0}), norm));
  assert_true(isnan(read_real(variant, norm)));
}

static void a_zero_coefficient_overwrites(const Variant *variant) {
  kry_layout layout = make_layout(variant, 3);
  const Number bad[] = {NAN, INFINITY, -INFINITY}, good[] = {6, 10, 8};
  const kry_scalar zeros[] = {kry_real(0), make_scalar(variant, variant->type)};
  for (int k = 0; k < LENGTH(zeros); k++) {
    kry_vec x = make_vector(variant, layout, 1, good), y = make_vector(variant, layout, 1, bad),
            z = make_vector(variant, layout, 1, bad);
    OK(kry_vec_axpby(variant->ctx, kry_real(2), x, zeros[k], y));
    OK(kry_vec_axpy(variant->ctx, zeros[k], z, y));
    OK(kry_vec_scale(variant->ctx, zeros[k], z));
    OK(kry_vec_reciprocal(variant->ctx, z));
    expect_vector(variant, y, (Number[]){12, 20, 16}, 0);
    expect_vector(variant, z, (Number[]){0, 0, 0}, 0);
  }
}

static void empty_vectors_reduce_to_zero(const Variant *variant) {
  kry_vec empty = make_vector(variant, make_layout(variant, 0), 1, NULL);
  kry_scalar dot = make_dense(variant, variant->type, 1, 1, (Number[]){5}),
             norm = make_dense(variant, KRY_F64, 1, 1, (Number[]){5});
  OK(kry_vec_dot(variant->ctx, empty, empty, dot));
  OK(kry_vec_norm(variant->ctx, empty, norm));
  expect_scalar(variant, dot, variant->type, 1, (Number[]){0}, 0);
  assert_true(read_real(variant, norm) == 0);
}

static void vector_mistakes_are_named(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 3), refused_layout = NULL;
  Variant single = *variant;
  single.type = KRY_F32;
  const Number kept[] = {1, 2, 3};
  kry_vec y = make_vector(variant, layout, 1, kept), wide = make_vector(variant, layout, 2, NULL), refused = NULL;
  kry_scalar one = kry_real(1), real = make_scalar(variant, KRY_F64), count = make_scalar(variant, KRY_INT);
  REFUSED(KRY_ERR_ARGUMENT, "kry_vec_axpy: x is NULL", kry_vec_axpy(ctx, one, NULL, y));
  REFUSED(KRY_ERR_ARGUMENT, "context is NULL", kry_vec_axpy(NULL, one, y, y));
  REFUSED(KRY_ERR_ARGUMENT, "y is f64, but x is f32", kry_vec_copy(ctx, make_vector(&single, layout, 1, NULL), y));
  REFUSED(KRY_ERR_ARGUMENT, "y has 3 rows, but x has 4",
          kry_vec_copy(ctx, make_vector(variant, make_layout(variant, 4), 1, NULL), y));
  REFUSED(KRY_ERR_ARGUMENT, "y has 1 columns, but x has 2", kry_vec_copy(ctx, wide, y));
  REFUSED(KRY_ERR_ARGUMENT, "a is complex", kry_vec_scale(ctx, kry_complex(0, 1), y));
  REFUSED(KRY_ERR_ARGUMENT, "result must be 1 x 2", kry_vec_norm(ctx, wide, real));
  REFUSED(KRY_ERR_ARGUMENT, "result is int", kry_vec_dot(ctx, y, y, count));
  REFUSED(KRY_ERR_ARGUMENT, "an entry for each column of V", kry_vec_mdot(ctx, wide, y, real));
  REFUSED(KRY_ERR_ARGUMENT, "only the V of calls like mdot",
          kry_vec_scale(ctx, one, make_columns(variant, wide, kry_int(0), count)));
  REFUSED(KRY_ERR_ARGUMENT, "do not lie within 2", kry_vec_columns_view(ctx, wide, kry_int(2), kry_int(1), &refused));
  REFUSED(KRY_ERR_UNSUPPORTED, "the limit is", kry_layout_create(ctx, INT64_MAX, &refused_layout));
  assert_null(refused);
  expect_vector(variant, y, kept, 0);
}

const Test vector_tests[] = {TEST(updates_and_reductions_equal_plain_loops, 0),
                             TEST(panels_follow_a_graph_scalar, 0),
                             TEST(a_dot_conjugates_its_first_vector, 0),
                             TEST(norms_neither_overflow_nor_underflow, 0),
                             TEST(a_zero_coefficient_overwrites, 0),
                             TEST(empty_vectors_reduce_to_zero, 0),
                             TEST(vector_mistakes_are_named, F64_ONLY | CPU_ONLY),
                             {0}};
