// Loops that the planner rearranges, and those that a GPU runs as one kernel.
#include "tests/support/dense.h"

// x += p may sink past the break, to the pass that updates p. The dot keeps the two apart unless it does.
static void a_sunken_update_runs_in_the_iteration_that_breaks(const Variant *variant) {
  enum { ROWS = 70 };
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec x = make_vector(variant, layout, 1, NULL), p = make_vector(variant, layout, 1, NULL);
  kry_vec r = make_vector(variant, layout, 1, NULL);
  kry_scalar square = make_scalar(variant, KRY_F64), stop = make_scalar(variant, KRY_BOOL);
  for (int limit = 0; limit <= 4; limit++) {
    for (int last = 1; last <= 5; last++) {
      note_for_failure("at most %d iterations, and a break in number %d", limit, last);
      begin_if(variant, true);
      OK(kry_vec_set(ctx, kry_real(0), x));
      OK(kry_vec_set(ctx, kry_real(1), p));
      OK(kry_vec_set(ctx, kry_real(1), r));
      OK(kry_loop_begin(ctx, limit));
      OK(kry_vec_axpy(ctx, kry_real(1), p, x));
      OK(kry_vec_scale(ctx, kry_real(2), r));
      OK(kry_vec_dot(ctx, r, r, square));
      OK(kry_scalar_less_equal(ctx, kry_real(ROWS << 2 * last), square, stop));
      OK(kry_loop_break_if(ctx, stop));
      OK(kry_vec_axpy(ctx, kry_real(1), r, p));
      OK(kry_loop_end(ctx));
      end_if(variant, true);

      double sum = 0, direction = 1;
      for (int k = 1; k <= limit && k <= last; k++) {
        sum += direction;
        if (k < last) direction += 1 << k;
      }
      Number *expected = make_numbers(2L * ROWS);
      for (int row = 0; row < ROWS; row++) {
        expected[row] = sum;
        expected[ROWS + row] = direction;
      }
      expect_vector(variant, x, expected, 0);
      expect_vector(variant, p, expected + ROWS, 0);
    }
  }
}

// Sinking x += t would keep the second dot from joining the first. Only one rank's t is a temporary.
static void sinking_adds_no_reduction_on_any_rank(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 9);
  kry_vec x = make_vector(variant, layout, 1, NULL), r = make_vector(variant, layout, 1, NULL);
  kry_vec z = make_vector(variant, layout, 1, NULL), u = make_vector(variant, layout, 1, NULL), t = NULL;
  kry_scalar first = make_scalar(variant, KRY_F64), second = make_scalar(variant, KRY_F64);
  kry_scalar stop = make_scalar(variant, KRY_BOOL);
  OK(kry_vec_duplicate(ctx, x, &t));
  OK(kry_graph_begin(ctx));
  OK(kry_loop_begin(ctx, 5));
  OK(kry_vec_axpby(ctx, kry_real(2), u, kry_real(0), t));
  OK(kry_vec_axpy(ctx, kry_real(1), t, x));
  OK(kry_vec_scale(ctx, kry_real(2), r));
  OK(kry_vec_dot(ctx, r, r, first));
  OK(kry_scalar_less(ctx, first, kry_real(1), stop));
  OK(kry_loop_break_if(ctx, stop));
  OK(kry_vec_pointwise_multiply(ctx, t, x, z));
  OK(kry_vec_dot(ctx, z, z, second));
  OK(kry_loop_end(ctx));
  if (variant->rank == 1) kry_vec_destroy(t);
  assert_int_equal(end_and_plan(variant, false).reductions, 1);
  if (variant->rank != 1) kry_vec_destroy(t);
}

enum { STEPS = 9, BREAK_AT = 6, BANDS = 5 };

// Band k has the value k - 1.
static int column_in_band(int side, int row, int band) {
  const int offsets[BANDS] = {-side * side, -1, 0, side, side * side};
  int column = row + offsets[band];
  return column < side * side * side ? column : -1;
}

static kry_mat make_bands(const Variant *variant, int side) {
  int rows = side * side * side;
  int64_t *starts = make_indices(rows + 1), *columns = make_indices((int64_t)BANDS * rows), count = 0;
  double *values = make_entries(variant, (int64_t)BANDS * rows, make_numbers((int64_t)BANDS * rows));
  for (int row = 0; row < rows; row++) {
    starts[row] = count;
    for (int band = 0; band < BANDS; band++) {
      if (column_in_band(side, row, band) < 0) continue;
      columns[count] = column_in_band(side, row, band);
      values[count++] = band - 1;
    }
  }
  starts[rows] = count;
  kry_layout layout = make_layout(variant, rows);
  kry_mat A = NULL;
  OK(kry_mat_create_csr(variant->ctx, layout, layout, KRY_F64, starts, columns, values, &A));
  return keep_matrix(A);
}

static void apply_bands(int side, const Number *x, Number *y) {
  for (int row = 0; row < side * side * side; row++) {
    y[row] = 0;
    for (int band = 0; band < BANDS; band++)
      if (column_in_band(side, row, band) >= 0) y[row] += (band - 1) * x[column_in_band(side, row, band)];
  }
}

// A product that reads other threads' rows, a sum, a history, a condition and a break, all on integers.
static void record_powers(const Variant *variant, kry_mat A, kry_vec x, kry_scalar history) {
  kry_context ctx = variant->ctx;
  kry_vec y = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_scalar index = make_scalar(variant, KRY_INT), flag = make_scalar(variant, KRY_BOOL);
  kry_scalar sum = make_scalar(variant, KRY_F64);
  kry_scalar entry = make_block(variant, history, index, kry_int(1), kry_int(0), kry_int(1));
  OK(kry_loop_begin(ctx, STEPS));
  OK(kry_loop_index(ctx, index));
  OK(kry_mat_mult(ctx, A, x, y));
  OK(kry_vec_sum(ctx, y, sum));
  OK(kry_scalar_copy(ctx, sum, entry));
  OK(kry_vec_axpby(ctx, kry_real(1), y, kry_real(-6), x));
  OK(kry_scalar_less(ctx, index, kry_int(2), flag));
  OK(kry_if_begin(ctx, flag));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_if_end(ctx));
  OK(kry_scalar_less_equal(ctx, kry_int(BREAK_AT), index, flag));
  OK(kry_loop_break_if(ctx, flag));
  OK(kry_loop_end(ctx));
}

// The sizes give one block, several, a row for each thread of many, and several rows for each.
static void a_small_loop_is_one_kernel(const Variant *variant) {
  const int sides[] = {3, 11, 40, 71};
  Random random = {2};
  for (int k = 0; k < LENGTH(sides); k++) {
    int side = sides[k], rows = side * side * side;
    note_for_failure("side %d", side);
    kry_mat A = make_bands(variant, side);
    Number *values = make_numbers(rows), *product = make_numbers(rows), *sums = make_numbers(STEPS);
    for (int row = 0; row < rows; row++) values[row] = random_below(&random, 5) - 2;
    kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, values);
    kry_scalar history = make_dense(variant, KRY_F64, STEPS, 1, sums);
    int64_t before = kry_count(KRY_COUNT_LOOP_KERNELS);
    begin_if(variant, true);
    record_powers(variant, A, x, history);
    end_if(variant, true);

    for (int step = 0; step <= BREAK_AT; step++) {
      apply_bands(side, values, product);
      for (int row = 0; row < rows; row++) {
        sums[step] += product[row];
        values[row] = (product[row] - 6 * values[row]) * (step < 2 ? 2 : 1);
      }
    }
    expect_vector(variant, x, values, 0);
    expect_scalar(variant, history, KRY_F64, STEPS, sums, 0);
    assert_int_equal(kry_count(KRY_COUNT_LOOP_KERNELS) - before, variant->device == KRY_DEVICE_CUDA);
  }
}

const Test loop_tests[] = {TEST(a_sunken_update_runs_in_the_iteration_that_breaks, F64_ONLY),
                           TEST(sinking_adds_no_reduction_on_any_rank, ONCE),
                           TEST(a_small_loop_is_one_kernel, F64_ONLY | FUSED_ONLY | ONE_RANK),
                           {0}};
