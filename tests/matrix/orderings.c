// Reordering and partitioning, on a grid whose points have been shuffled.
#include <stdlib.h>

#include "tests/support/dense.h"

enum { WIDTH = 6, LENGTH_OF_GRID = 30, POINTS = WIDTH * LENGTH_OF_GRID };

// Each point has a block of rows. The last point is alone, and one edge goes one way only.
static Dense shuffled_grid(int block_size) {
  Dense dense = dense_zeros(POINTS * block_size, POINTS * block_size);
  Random random = {1};
  int64_t place[POINTS] = {0};
  for (int p = 0; p < POINTS; p++) {
    int other = random_below(&random, p + 1);
    place[p] = place[other];
    place[other] = (int64_t)p * block_size;
  }
  for (int p = 0; p < POINTS; p++) {
    for (int q = 0; q < POINTS; q++) {
      bool are_neighbours = abs(p - q) == WIDTH || (abs(p - q) == 1 && p / WIDTH == q / WIDTH);
      if (p != q && (!are_neighbours || p == POINTS - 1 || q == POINTS - 1 || (p == 0 && q == 1))) continue;
      for (int k = 0; k < block_size; k++) *at(dense, place[p] + k, place[q] + k) = p == q ? 5 + (p + k) % 7 : -1;
    }
  }
  return dense;
}

static kry_mat make_blocked(const Variant *variant, Dense dense, int block_size) {
  kry_layout layout = NULL;
  OK(kry_layout_create_blocked(variant->ctx, dense.rows, block_size, &layout));
  kry_mat A = make_matrix(variant, layout, layout, dense.entries);
  kry_layout_destroy(layout);
  return A;
}

static int64_t *all_rows(const Variant *variant, kry_ordering ordering) {
  kry_layout layout = kry_ordering_layout(ordering);
  int64_t *rows = make_indices(kry_layout_rows(layout));
  for (int64_t k = 0; k < kry_layout_local_rows(layout); k++)
    rows[kry_layout_first_row(layout) + k] = kry_ordering_rows(ordering)[k];
  if (variant->ranks > 1)
    MPI_Allreduce(MPI_IN_PLACE, rows, (int)kry_layout_rows(layout), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return rows;
}

// Checks the reordered matrix, and gives the furthest that an entry of a diagonal block lies from the diagonal.
static int check_ordering(const Variant *variant, unsigned order, int block_size, int64_t *ghost_count) {
  Dense dense = shuffled_grid(block_size), expected = dense_zeros(dense.rows, dense.rows);
  kry_mat A = make_blocked(variant, dense, block_size), B = NULL;
  kry_ordering ordering = NULL;
  OK(kry_ordering_create(variant->ctx, A, order, &ordering));
  OK(kry_mat_reorder(variant->ctx, ordering, A, &B));
  kry_layout layout = kry_mat_row_layout(keep_matrix(B));
  const int64_t *rows = all_rows(variant, ordering), *ghosts = NULL;
  kry_ordering_destroy(ordering);
  int bandwidth = 0;
  for (int i = 0; i < dense.rows; i++) {
    assert_int_equal(rows[i] % block_size, i % block_size);
    for (int j = 0; j < dense.rows; j++) {
      *at(expected, i, j) = *at(dense, rows[i], rows[j]);
      if (*at(expected, i, j) != 0 && kry_layout_owner(layout, i) == kry_layout_owner(layout, j) &&
          abs(i - j) > bandwidth)
        bandwidth = abs(i - j);
    }
  }
  expect_matrix(variant, B, expected);
  assert_int_equal(info_of(B).entries, info_of(A).entries);
  assert_int_equal(kry_layout_block_size(layout), block_size);
  OK(kry_mat_get_ghosts(B, ghost_count, &ghosts));
  return bandwidth / block_size;
}

static void rcm_finds_the_narrow_band(const Variant *variant) {
  int64_t ghosts = 0;
  assert_true(check_ordering(variant, 0, 1, &ghosts) > 4 * WIDTH);
  for (int block_size = 1; block_size <= 2; block_size++)
    assert_true(check_ordering(variant, KRY_ORDER_RCM, block_size, &ghosts) <= WIDTH + 2);
}

static void metis_cuts_across_the_grid(const Variant *variant) {
  if (!kry_can_partition()) skip_because("this build has no METIS");
  int64_t ghosts = 0;
  check_ordering(variant, 0, 1, &ghosts);
  assert_true(ghosts > 8L * WIDTH);
  check_ordering(variant, KRY_ORDER_PARTITION, 1, &ghosts);
  assert_true(ghosts <= 3L * WIDTH);
  assert_true(check_ordering(variant, KRY_ORDER_PARTITION | KRY_ORDER_RCM, 2, &ghosts) <= WIDTH + 3);
  assert_true(ghosts <= 2L * 3 * WIDTH);
}

static void a_reordered_solve_keeps_the_users_numbering(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Dense dense = shuffled_grid(1);
  kry_mat A = make_sparse(variant, dense);
  kry_solver solver = make_solver(variant, A, "gmres", "jacobi", 1e-12);
  OK(kry_solver_set_order(solver, KRY_ORDER_RCM | (kry_can_partition() ? KRY_ORDER_PARTITION : 0)));
  Number *xs = small_numbers(&(Random){1}, variant, POINTS);
  kry_vec exact = make_vector(variant, kry_mat_row_layout(A), 1, xs),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  const int64_t corner[] = {0, POINTS - 2};
  for (int round = 0; round < 3; round++) {
    if (round == 1) OK(kry_mat_shift(ctx, kry_real(3), A));
    if (round == 2) OK(kry_mat_set_values(A, KRY_ADD, 1, corner, 1, corner + 1, &(double){0.25}, 0));
    OK(kry_mat_assemble(ctx, A));
    OK(kry_mat_mult(ctx, A, exact, b));
    assert_int_equal(solve_and_wait(variant, solver, b, x).reason, KRY_CONVERGED_RTOL);
    expect_vector(variant, x, xs, 1e-10);
  }
  OK(kry_solver_set_initial_guess_nonzero(solver, true));
  assert_int_equal(solve_and_wait(variant, solver, b, exact).iterations, 0);

  OK(kry_mat_zero_rows(ctx, 1, &(int64_t){17}, kry_real(0), NULL, NULL, A));
  OK(kry_solver_set_order(solver, KRY_ORDER_RCM));
  OK(kry_solver_set_pc_type(solver, NULL));
  OK(kry_solver_set_pc_type(solver, "jacobi"));
  REFUSED(KRY_ERR_PRECONDITIONER, "in row 17 ", kry_solver_set_up(solver));
}

const Test ordering_tests[] = {TEST(rcm_finds_the_narrow_band, ONCE),
                               TEST(metis_cuts_across_the_grid, ONCE | SEVERAL_RANKS),
                               TEST(a_reordered_solve_keeps_the_users_numbering, F64_ONLY | FUSED_ONLY),
                               {0}};
