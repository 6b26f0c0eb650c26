#include <math.h>

#include "tests/support/objects.h"

typedef kry_status Binary(kry_context, kry_scalar, kry_scalar, kry_scalar);
typedef kry_status Unary(kry_context, kry_scalar, kry_scalar);

// In a recording, so that the GPU runs generated code when it fuses.
static void begin(const Variant *variant) {
  OK(kry_if_begin(variant->ctx, kry_bool(true)));
}

static void arithmetic_equals_c(const Variant *variant) {
  Random random = {1};
  Number a = random_number(&random, variant), b = random_number(&random, variant);
  kry_scalar left = make_dense(variant, variant->type, 1, 1, &a), out = make_dense(variant, variant->type, 9, 1, NULL);
  Binary *const binary[] = {kry_scalar_add, kry_scalar_sub, kry_scalar_mul, kry_scalar_div};
  Unary *const unary[] = {kry_scalar_copy, kry_scalar_neg, kry_scalar_conj, kry_scalar_abs, kry_scalar_real_part};
  begin(variant);
  for (int k = 0; k < 9; k++) {
    kry_scalar entry = make_block(variant, out, kry_int(k), kry_int(1), kry_int(0), kry_int(1));
    OK(k < 4 ? binary[k](variant->ctx, left, literal(variant, b), entry) : unary[k - 4](variant->ctx, left, entry));
  }
  OK(kry_if_end(variant->ctx));
  const Number expected[] = {a + b, a - b, a * b, a / b, a, -a, conj(a), cabs(a), creal(a)};
  expect_scalar(variant, out, variant->type, 9, expected, 4 * variant->epsilon * (1 + cabs(a / b)));
}

static void integers_and_logic(const Variant *variant) {
  const struct {
    Binary *operation;
    kry_scalar a, b;
    int64_t result;
  } cases[] = {
      {kry_scalar_add, kry_int((1LL << 60) + 1), kry_int(2), (1LL << 60) + 3},
      {kry_scalar_div, kry_int(-7), kry_int(2), -3},
      {kry_scalar_div, kry_int(7), kry_int(0), 0},
      {kry_scalar_div, kry_int(INT64_MIN), kry_int(-1), INT64_MIN},
      {kry_scalar_min, kry_int(4), kry_int(-5), -5},
      {kry_scalar_max, kry_int(4), kry_bool(true), 4},
      {kry_scalar_less, kry_int(1LL << 60), kry_int((1LL << 60) + 1), 1},
      {kry_scalar_less, kry_real(NAN), kry_real(1), 0},
      {kry_scalar_less_equal, kry_real(1), kry_int(1), 1},
      {kry_scalar_less_equal, kry_real(NAN), kry_real(1), 0},
      {kry_scalar_equal, kry_complex(1, 2), kry_complex(1, -2), 0},
      {kry_scalar_and, kry_real(0.5), kry_int(0), 0},
      {kry_scalar_or, kry_complex(0, 1), kry_bool(false), 1},
  };
  kry_scalar results[LENGTH(cases)];
  begin(variant);
  for (int k = 0; k < LENGTH(cases); k++)
    OK(cases[k].operation(variant->ctx, cases[k].a, cases[k].b, results[k] = make_scalar(variant, KRY_INT)));
  OK(kry_if_end(variant->ctx));
  for (int k = 0; k < LENGTH(cases); k++) {
    int64_t result = -99;
    OK(kry_scalar_get_int(variant->ctx, results[k], &result));
    assert_int_equal(result, cases[k].result);
  }
}

// A fused multiply-add would give 2^-60 here.
static void scalars_are_never_contracted(const Variant *variant) {
  Number near_one = 1 + 0x1p-30;
  kry_scalar a = make_dense(variant, KRY_F64, 1, 1, &near_one), root = make_scalar(variant, KRY_F64);
  begin(variant);
  OK(kry_scalar_sqrt(variant->ctx, a, root));
  OK(kry_scalar_mul(variant->ctx, a, a, a));
  OK(kry_scalar_sub(variant->ctx, a, kry_real(1 + 0x1p-29), a));
  OK(kry_if_end(variant->ctx));
  assert_true(read_real(variant, a) == 0);
  assert_true(read_real(variant, root) == sqrt(1 + 0x1p-30));
}

static void overlapping_blocks_read_old_values(const Variant *variant) {
  kry_scalar s = make_dense(variant, variant->type, 4, 1, (Number[]){1, 2, 3, 4});
  kry_scalar top = make_block(variant, s, kry_int(0), kry_int(3), kry_int(0), kry_int(1));
  kry_scalar bottom = make_block(variant, s, kry_int(1), kry_int(3), kry_int(0), kry_int(1));
  OK(kry_scalar_copy(variant->ctx, top, bottom));
  OK(kry_scalar_mul(variant->ctx, make_block(variant, bottom, kry_int(1), kry_int(1), kry_int(0), kry_int(1)), s, s));
  expect_scalar(variant, s, variant->type, 4, (Number[]){2, 2, 4, 6}, 0);
}

// Rotating a square Hessenberg system to triangular form and solving it must give the x that it was made from.
static void rotations_solve_a_hessenberg_system(const Variant *variant) {
  enum { N = 5 };
  Random random = {2};
  Number *h = random_numbers(&random, variant, (int64_t)N * N), *x = random_numbers(&random, variant, N), b[N] = {0};
  for (int j = 0; j < N; j++) {
    for (int i = 0; i < N; i++) {
      h[i + j * N] = i > j + 1 || i + j == 0 ? 0 : h[i + j * N] + (i == j || i + j == 1 ? 3 : 0);
      b[i] += h[i + j * N] * x[j];
    }
  }
  kry_context ctx = variant->ctx;
  kry_scalar H = make_dense(variant, variant->type, N, N, h), rhs = make_dense(variant, variant->type, N, 1, b);
  kry_scalar turns = make_dense(variant, variant->type, 2, N - 1, NULL), j = make_scalar(variant, KRY_INT);
  kry_scalar zero = kry_int(0), one = kry_int(1), two = kry_int(2), more = make_scalar(variant, KRY_BOOL);
  OK(kry_loop_begin(ctx, N));
  OK(kry_loop_index(ctx, j));
  OK(kry_dense_rotate(ctx, make_block(variant, turns, zero, two, zero, j),
                      make_block(variant, H, zero, kry_int(N), j, one)));
  OK(kry_scalar_less(ctx, j, kry_int(N - 1), more));
  OK(kry_if_begin(ctx, more));
  OK(kry_dense_givens(ctx, make_block(variant, H, j, two, j, one), make_block(variant, turns, zero, two, j, one)));
  OK(kry_if_end(ctx));
  OK(kry_loop_end(ctx));
  OK(kry_dense_rotate(ctx, turns, rhs));
  OK(kry_dense_solve_upper(ctx, H, rhs));
  expect_scalar(variant, rhs, variant->type, N, x, 100 * variant->epsilon);
}

static void scalars_tell_their_type_and_shape(const Variant *variant) {
  kry_scalar s = make_dense(variant, KRY_C32, 3, 5, NULL), flag = make_scalar(variant, KRY_BOOL);
  kry_scalar view = make_block(variant, s, kry_int(1), kry_int(2), kry_int(0), make_scalar(variant, KRY_INT));
  assert_true(kry_scalar_type(s) == KRY_C32 && kry_scalar_row_count(s) == 3 && kry_scalar_column_count(s) == 5);
  assert_true(kry_scalar_row_count(view) == 2 && kry_scalar_column_count(view) == -1);
  assert_true(kry_scalar_type(kry_int(4)) == KRY_INT && kry_scalar_row_count(kry_int(4)) == 1);
  assert_int_equal(kry_scalar_column_count(kry_no_scalar()), 0);
  bool value = true;
  OK(kry_scalar_get_bool(variant->ctx, flag, &value));
  assert_false(value);
  OK(kry_scalar_not(variant->ctx, flag, flag));
  OK(kry_scalar_get_bool(variant->ctx, flag, &value));
  assert_true(value);
  REFUSED(KRY_ERR_ARGUMENT, "s is int", kry_scalar_get_bool(variant->ctx, kry_int(2), &value));
}

static void scalar_mistakes_are_named(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_scalar real = make_dense(variant, KRY_F64, 1, 1, (Number[]){7}), whole = make_scalar(variant, KRY_INT),
             unset = {0};
  kry_scalar column = make_dense(variant, KRY_F64, 3, 1, NULL), square = make_dense(variant, KRY_F64, 2, 2, NULL);
  int64_t integer;
  REFUSED(KRY_ERR_ARGUMENT, "out is f64, and cannot hold a complex",
          kry_scalar_add(ctx, kry_complex(1, 1), real, real));
  REFUSED(KRY_ERR_ARGUMENT, "cannot hold a real", kry_scalar_copy(ctx, real, whole));
  REFUSED(KRY_ERR_ARGUMENT, "an input is complex", kry_scalar_less(ctx, kry_complex(1, 1), real, whole));
  REFUSED(KRY_ERR_ARGUMENT, "out is a literal", kry_scalar_copy(ctx, real, kry_real(1)));
  REFUSED(KRY_ERR_ARGUMENT, "b is NULL", kry_scalar_add(ctx, real, unset, real));
  REFUSED(KRY_ERR_ARGUMENT, "shape of out", kry_scalar_copy(ctx, column, square));
  REFUSED(KRY_ERR_ARGUMENT, "do not lie within 3",
          kry_scalar_block_view(ctx, column, kry_int(2), kry_int(2), kry_int(0), kry_int(1), &unset));
  REFUSED(KRY_ERR_ARGUMENT, "a bound must be",
          kry_scalar_block_view(ctx, column, real, kry_int(1), kry_int(0), kry_int(1), &unset));
  REFUSED(KRY_ERR_ARGUMENT, "entries", kry_scalar_create_dense(ctx, KRY_F64, INT64_MAX, 2, &unset));
  REFUSED(KRY_ERR_ARGUMENT, "s is f64", kry_scalar_get_int(ctx, real, &integer));
  REFUSED(KRY_ERR_ARGUMENT, "must both be 2 k x k", kry_dense_givens(ctx, column, square));
  REFUSED(KRY_ERR_ARGUMENT, "different objects", kry_dense_solve_upper(ctx, square, square));
  assert_true(read_real(variant, real) == 7);
}

const Test scalar_tests[] = {TEST(arithmetic_equals_c, 0),
                             TEST(integers_and_logic, F64_ONLY),
                             TEST(scalars_are_never_contracted, F64_ONLY),
                             TEST(overlapping_blocks_read_old_values, 0),
                             TEST(rotations_solve_a_hessenberg_system, 0),
                             TEST(scalars_tell_their_type_and_shape, ONCE),
                             TEST(scalar_mistakes_are_named, F64_ONLY | CPU_ONLY),
                             {0}};
