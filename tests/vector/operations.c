// The vector operations that the solvers do not use, against plain loops. Each runs as plain calls and in a recording,
// which on a GPU are built-in and generated kernels.
#include <math.h>

#include "tests/support/objects.h"
#include "tests/support/philox.h"

enum { ROWS = 13001, COLUMNS = 2, ENTRIES = ROWS * COLUMNS };

static void entrywise_operations_equal_plain_loops(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, ROWS);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    Random random = {5};
    Number *xs = random_numbers(&random, variant, ENTRIES), *ys = random_numbers(&random, variant, ENTRIES);
    Number a = random_number(&random, variant), *lows = make_numbers(ENTRIES), *ws = make_numbers(ENTRIES);
    kry_vec x = make_vector(variant, layout, COLUMNS, xs), y = make_vector(variant, layout, COLUMNS, ys);
    kry_vec low = make_vector(variant, layout, COLUMNS, NULL), w = make_vector(variant, layout, COLUMNS, NULL);
    begin_if(variant, is_recorded);
    OK(kry_vec_pointwise_min(ctx, x, y, low));
    OK(kry_vec_pointwise_max(ctx, x, y, w));
    OK(kry_vec_swap(ctx, x, y));
    OK(kry_vec_conjugate(ctx, x));
    OK(kry_vec_shift(ctx, kry_real(3), y));
    OK(kry_vec_pointwise_divide(ctx, x, y, x));
    OK(kry_vec_axpbypcz(ctx, literal(variant, a), x, kry_int(2), y, kry_real(-0.5), w));
    OK(kry_vec_abs(ctx, y));
    end_if(variant, is_recorded);

    for (int at = 0; at < ENTRIES; at++) {
      Number high = creal(xs[at]) < creal(ys[at]) ? ys[at] : xs[at], shifted = xs[at] + 3;
      lows[at] = creal(ys[at]) < creal(xs[at]) ? ys[at] : xs[at];
      xs[at] = conj(ys[at]) / shifted;
      ws[at] = a * xs[at] + 2 * shifted - 0.5 * high;
      ys[at] = cabs(shifted);
    }
    expect_vector(variant, low, lows, 0);
    expect_vector(variant, x, xs, 10 * variant->epsilon);
    expect_vector(variant, y, ys, 10 * variant->epsilon);
    expect_vector(variant, w, ws, 40 * variant->epsilon);
  }
}

static void reductions_equal_plain_loops(const Variant *variant) {
  enum { TDOT, SUM, DOT, SQUARED, NORM_1, BOTH_1, BOTH_2, NORM_INFINITY, RESULTS };
  kry_context ctx = variant->ctx;
  Random random = {6};
  kry_layout layout = make_layout(variant, ROWS);
  Number *xs = random_numbers(&random, variant, ENTRIES), *ys = random_numbers(&random, variant, ENTRIES);
  Number expected[RESULTS][COLUMNS] = {0};
  for (int at = 0, j = 0; at < ENTRIES; j = ++at / ROWS) {
    expected[TDOT][j] += xs[at] * ys[at];
    expected[SUM][j] += xs[at];
    expected[DOT][j] += conj(xs[at]) * ys[at];
    expected[SQUARED][j] += conj(ys[at]) * ys[at];
    expected[NORM_1][j] += cabs(xs[at]);
    expected[BOTH_1][j] += cabs(ys[at]);
    expected[BOTH_2][j] = csqrt(expected[SQUARED][j]);
    expected[NORM_INFINITY][j] = fmax(creal(expected[NORM_INFINITY][j]), cabs(xs[at]));
  }

  kry_vec x = make_vector(variant, layout, COLUMNS, xs), y = make_vector(variant, layout, COLUMNS, ys);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    kry_scalar results[RESULTS];
    for (int k = 0; k < RESULTS; k++) results[k] = make_dense(variant, k <= DOT ? KRY_C64 : KRY_F64, 1, COLUMNS, NULL);
    begin_if(variant, is_recorded);
    OK(kry_vec_tdot(ctx, x, y, results[TDOT]));
    OK(kry_vec_norm_infinity(ctx, x, results[NORM_INFINITY]));
    OK(kry_vec_sum(ctx, x, results[SUM]));
    OK(kry_vec_dotnorm2(ctx, x, y, results[DOT], results[SQUARED]));
    OK(kry_vec_norm_1(ctx, x, results[NORM_1]));
    OK(kry_vec_norm_1_and_2(ctx, y, results[BOTH_1], results[BOTH_2]));
    end_if(variant, is_recorded);
    for (int k = 0; k < RESULTS; k++)
      expect_scalar(variant, results[k], k <= DOT ? KRY_C64 : KRY_F64, COLUMNS, expected[k],
                    k == NORM_INFINITY ? 1e-15 : 1e-9);
  }
}

// With enough rows that a GPU's threads each take several, in more than one round.
static void panel_dots_of_any_width(const Variant *variant) {
  enum { WIDTH = 11, PERIOD = 997 };
  int64_t rows = variant->device == KRY_DEVICE_CUDA && variant->ranks == 1 ? 2300001 : 5001;
  Random random = {7};
  kry_layout layout = make_layout(variant, rows);
  Number *pattern = random_numbers(&random, variant, PERIOD), *vs = make_numbers(rows * WIDTH), plain[WIDTH] = {0};
  for (int64_t at = 0; at < rows * WIDTH; at++) vs[at] = pattern[at % PERIOD];
  for (int64_t at = 0; at < rows * WIDTH; at++) plain[at / rows] += vs[at] * vs[at % rows];
  kry_vec V = make_vector(variant, layout, WIDTH, vs), y = make_columns(variant, V, kry_int(0), kry_int(1));
  for (int turn = 0; turn < 4; turn++) {
    int width = turn < 2 ? WIDTH : 3;
    kry_scalar h = make_dense(variant, KRY_C64, width, 1, NULL);
    begin_if(variant, turn % 2);
    OK(kry_vec_mtdot(variant->ctx, make_columns(variant, V, kry_int(0), kry_int(width)), y, h));
    end_if(variant, turn % 2);
    expect_scalar(variant, h, KRY_C64, width, plain, 0);
  }
}

static void expect_extremes(const Variant *variant, int64_t rows, const Number *values, const Number expected[4]) {
  kry_vec x = make_vector(variant, make_layout(variant, rows), 1, values);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    const kry_scalar found[] = {make_scalar(variant, KRY_F64), make_scalar(variant, KRY_INT),
                                make_scalar(variant, KRY_F64), make_scalar(variant, KRY_INT)};
    begin_if(variant, is_recorded);
    OK(kry_vec_min(variant->ctx, x, found[0], found[1]));
    OK(kry_vec_max(variant->ctx, x, found[2], kry_no_scalar()));
    OK(kry_vec_max(variant->ctx, x, make_scalar(variant, KRY_F32), found[3]));
    end_if(variant, is_recorded);
    for (int k = 0; k < 4; k++) expect_scalar(variant, found[k], k % 2 ? KRY_INT : KRY_F64, 1, &expected[k], 0);
  }
}

static void extremes_name_the_lowest_row(const Variant *variant) {
  Number *values = make_numbers(ROWS);
  for (int row = 0; row < ROWS; row++) values[row] = -5 - row % 3 + 100.0 * I;
  expect_extremes(variant, ROWS, values, (Number[]){-7, 2, -5, 0});
  values[ROWS - 1] = values[9000] = values[ROWS / 2] = -1;
  values[12999] = values[4000] = -INFINITY;
  expect_extremes(variant, ROWS, values, (Number[]){-INFINITY, 4000, -1, (int)(ROWS / 2)});
  values[12000] = values[7000] = NAN;
  expect_extremes(variant, ROWS, values, (Number[]){NAN, 7000, NAN, 7000});
  expect_extremes(variant, 1, (Number[]){0}, (Number[]){0, 0, 0, 0});
  expect_extremes(variant, 0, NULL, (Number[]){INFINITY, -1, -INFINITY, -1});
}

static void a_sum_of_unlike_nans_is_the_same_on_every_rank(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 64), 1, NULL);
  double entries[64];
  for (int k = 0; k < LENGTH(entries); k++) entries[k] = variant->rank == 0 ? -NAN : NAN;
  kry_scalar sum = make_scalar(variant, KRY_F64);
  OK(kry_vec_set_values(variant->ctx, entries, x));
  OK(kry_vec_sum(variant->ctx, x, sum));
  double own = read_real(variant, sum);
  int negatives = signbit(own) != 0;
  MPI_Allreduce(MPI_IN_PLACE, &negatives, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  assert_true(isnan(own) && (negatives == 0 || negatives == variant->ranks));
}

static void moduli_neither_overflow_nor_underflow(const Variant *variant) {
  double range = kry_type_real(variant->type) == KRY_F32 ? 0x1p100 : 0x1p1000;
  for (int k = 0; k < 4; k++) {
    double scale = k < 2 ? range : 1 / range;
    Number entry = (variant->is_complex ? 3 - 4 * I : -5) * scale;
    kry_vec x = make_vector(variant, make_layout(variant, 3), 1, (Number[]){entry, 0, entry});
    kry_scalar one = make_scalar(variant, KRY_F64), infinity = make_scalar(variant, KRY_F64);
    begin_if(variant, k % 2);
    OK(kry_vec_norm_1(variant->ctx, x, one));
    OK(kry_vec_norm_infinity(variant->ctx, x, infinity));
    OK(kry_vec_reciprocal(variant->ctx, x));
    OK(kry_vec_abs(variant->ctx, x));
    end_if(variant, k % 2);
    assert_true(read_real(variant, one) == 10 * scale && read_real(variant, infinity) == 5 * scale);
    expect_vector(variant, x, (Number[]){0.2 / scale, 0, 0.2 / scale}, variant->epsilon / scale);
  }
}

static void conversions_round_and_drop_imaginary_parts(const Variant *variant) {
  kry_layout layout = make_layout(variant, 3);
  const Number values[] = {0.1 + 0.7 * I, -2, 1e-3 * I};
  kry_vec x = make_vector(variant, layout, 1, values);
  for (int turn = 0; turn < 8; turn++) {
    Variant other = *variant;
    other.type = (kry_type)(turn / 2);
    Number expected[3], room;
    for (int row = 0; row < 3; row++) {
      store_number(values[row], &room, 0, variant->type);
      store_number(load_number(&room, 0, variant->type), &room, 0, other.type);
      expected[row] = load_number(&room, 0, other.type);
    }
    kry_vec y = make_vector(&other, layout, 1, NULL);
    begin_if(variant, turn % 2);
    OK(kry_vec_convert(variant->ctx, x, y));
    end_if(variant, turn % 2);
    expect_vector(&other, y, expected, 0);
  }
}

static void random_values_are_philox_of_their_place(const Variant *variant) {
  // The known answer for a zero key and counter, from Random123's own list.
  assert_true(philox(0, 0) == 0xff1dae596cd10df2U);
  enum { SEED = 20261 };
  Number *expected = make_numbers(ENTRIES), mean = 0;
  for (int at = 0; at < ENTRIES; at++)
    mean += (expected[at] = philox_entry(variant, SEED, at % ROWS, at / ROWS)) / ENTRIES;
  assert_true(cabs(mean - (variant->is_complex ? 0.5 + 0.5 * I : 0.5)) < 0.01);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    kry_vec x = make_vector(variant, make_layout(variant, ROWS), COLUMNS, NULL);
    kry_scalar seed = make_scalar(variant, KRY_INT);
    begin_if(variant, is_recorded);
    OK(kry_scalar_copy(variant->ctx, kry_int(SEED), seed));
    OK(kry_vec_random(variant->ctx, seed, x));
    OK(kry_scalar_copy(variant->ctx, kry_int(0), seed));
    end_if(variant, is_recorded);
    expect_vector(variant, x, expected, 0);
  }
}

static void all_of_them_make_one_kernel_and_one_message(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 9);
  Variant single = *variant;
  single.type = KRY_F32;
  kry_vec x = make_vector(variant, layout, 1, NULL), y = make_vector(variant, layout, 1, NULL);
  kry_scalar s[6];
  for (int k = 0; k < LENGTH(s); k++) s[k] = make_scalar(variant, KRY_C64);
  OK(kry_graph_begin(ctx));
  OK(kry_vec_random(ctx, kry_int(1), x));
  OK(kry_vec_swap(ctx, x, y));
  OK(kry_vec_shift(ctx, kry_real(1), y));
  OK(kry_vec_conjugate(ctx, y));
  OK(kry_vec_abs(ctx, x));
  OK(kry_vec_reciprocal(ctx, x));
  OK(kry_vec_axpbypcz(ctx, kry_int(1), x, kry_int(2), y, kry_int(3), x));
  OK(kry_vec_pointwise_divide(ctx, x, y, y));
  OK(kry_vec_pointwise_min(ctx, x, y, x));
  OK(kry_vec_pointwise_max(ctx, x, y, y));
  OK(kry_vec_convert(ctx, y, make_vector(&single, layout, 1, NULL)));
  OK(kry_vec_tdot(ctx, x, y, s[0]));
  OK(kry_vec_dotnorm2(ctx, x, y, s[1], s[2]));
  OK(kry_vec_norm_1_and_2(ctx, x, s[3], s[4]));
  OK(kry_vec_sum(ctx, x, s[5]));
  OK(kry_vec_norm_infinity(ctx, x, s[0]));
  OK(kry_vec_min(ctx, y, s[1], make_scalar(variant, KRY_INT)));
  OK(kry_vec_mtdot(ctx, x, y, s[2]));
  kry_plan_info plan = end_and_plan(variant, KRY_HAVE_CUDA && variant->ranks < 3);
  assert_true(plan.kernels == 1 && plan.reductions == 1);
}

static void operation_mistakes_change_nothing(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  const Number kept[] = {1, 2, 3, 4, 5, 6};
  kry_vec wide = make_vector(variant, layout, 3, kept), x = make_vector(variant, layout, 1, kept);
  kry_vec left = make_columns(variant, wide, kry_int(0), kry_int(2)),
          right = make_columns(variant, wide, kry_int(1), kry_int(2));
  kry_scalar s = make_dense(variant, KRY_F64, 1, 1, (Number[]){7});
  REFUSED(KRY_ERR_ARGUMENT, "kry_vec_swap: x and y may share entries", kry_vec_swap(ctx, left, right));
  REFUSED(KRY_ERR_ARGUMENT, "y has 1 columns, but x has 2", kry_vec_swap(ctx, left, x));
  REFUSED(KRY_ERR_ARGUMENT, "dot and norm_squared may share", kry_vec_dotnorm2(ctx, x, x, s, s));
  REFUSED(KRY_ERR_ARGUMENT, "norm_2 is NULL", kry_vec_norm_1_and_2(ctx, x, s, kry_no_scalar()));
  REFUSED(KRY_ERR_ARGUMENT, "index is f64, and must be int", kry_vec_min(ctx, x, s, s));
  REFUSED(KRY_ERR_ARGUMENT, "x is NULL", kry_vec_max(ctx, NULL, s, kry_no_scalar()));
  REFUSED(KRY_ERR_ARGUMENT, "seed must be", kry_vec_random(ctx, kry_real(1), x));
  REFUSED(KRY_ERR_ARGUMENT, "c is complex", kry_vec_axpbypcz(ctx, s, x, s, x, kry_complex(0, 1), x));
  REFUSED(KRY_ERR_ARGUMENT, "y has 2 rows, but x has 5",
          kry_vec_convert(ctx, make_vector(variant, make_layout(variant, 5), 1, NULL), x));
  expect_vector(variant, wide, kept, 0);
  expect_vector(variant, x, kept, 0);
  assert_true(read_real(variant, s) == 7);
}

const Test operation_tests[] = {TEST(entrywise_operations_equal_plain_loops, 0),
                                TEST(reductions_equal_plain_loops, 0),
                                TEST(panel_dots_of_any_width, FUSED_ONLY),
                                TEST(extremes_name_the_lowest_row, 0),
                                TEST(a_sum_of_unlike_nans_is_the_same_on_every_rank, F64_ONLY | SEVERAL_RANKS),
                                TEST(moduli_neither_overflow_nor_underflow, 0),
                                TEST(conversions_round_and_drop_imaginary_parts, 0),
                                TEST(random_values_are_philox_of_their_place, 0),
                                TEST(all_of_them_make_one_kernel_and_one_message, CPU_ONLY | FUSED_ONLY),
                                TEST(operation_mistakes_change_nothing, ONCE),
                                {0}};
