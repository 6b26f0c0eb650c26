// Aggregates, near-null spaces, and the galleries that have them.
#include <math.h>

#include "tests/support/dense.h"

typedef struct {
  kry_mat T, F;
} Coarsened;

static Coarsened coarsen(const Variant *variant, kry_mat A, kry_aggregation settings) {
  Coarsened made = {0};
  OK(kry_mat_aggregate(variant->ctx, A, &settings, &made.T, &made.F));
  return (Coarsened){keep_matrix(made.T), keep_matrix(made.F)};
}

static int aggregate_of(Dense T, int row) {
  int found = -1;
  for (int column = 0; column < T.columns; column++) {
    if (*at(T, row, column) == 0) continue;
    assert_true(found < 0 && *at(T, row, column) == 1);
    found = column;
  }
  return found;
}

static void aggregates_follow_strong_links(const Variant *variant) {
  enum { SIDE = 6 };
  kry_mat A = make_gallery(variant, "anisotropic", SIDE);
  Coarsened coarsened = coarsen(variant, A, (kry_aggregation){.relative_threshold = 0.1, .rows_for_a_rank = 1});
  Dense T = dense_of(variant, coarsened.T), lumped = dense_of(variant, A);
  assert_int_in_range(T.columns, SIDE * SIDE, SIDE * SIDE * SIDE / 2);
  for (int i = 0; i < T.rows; i++) {
    assert_true(aggregate_of(T, i) >= 0);
    for (int j = 0; j < T.rows; j++) {
      if (i / SIDE == j / SIDE) continue;
      assert_int_not_equal(aggregate_of(T, i), aggregate_of(T, j));
      *at(lumped, i, i) += *at(lumped, i, j);
      *at(lumped, i, j) = 0;
    }
  }
  expect_dense(dense_of(variant, coarsened.F), lumped, 1e4 * variant->epsilon);
}

static void coarse_rows_gather_on_fewer_ranks(const Variant *variant) {
  kry_mat A = make_gallery(variant, "poisson7", 6);
  kry_mat spread = coarsen(variant, A, (kry_aggregation){.rows_for_a_rank = 1}).T;
  kry_mat gathered = coarsen(variant, A, (kry_aggregation){.rows_for_a_rank = 1000}).T;
  assert_true(kry_layout_local_rows(kry_mat_column_layout(spread)) > 0);
  assert_int_equal(kry_layout_local_rows(kry_mat_column_layout(gathered)), variant->rank ? 0 : info_of(spread).columns);
  expect_dense(dense_of(variant, gathered), dense_of(variant, spread), 0);
}

static void the_tentative_prolongator_spans_the_modes(const Variant *variant) {
  kry_mat A = make_gallery(variant, "elasticity", 3);
  kry_mat tentative = coarsen(variant, A, (kry_aggregation){.rows_for_a_rank = 1000}).T;
  Dense T = dense_of(variant, tentative), identity = dense_zeros(T.columns, T.columns);
  Dense coarse_modes = dense_of_vector(variant, kry_mat_near_null_space(tentative));
  assert_int_equal(kry_layout_block_size(kry_mat_column_layout(tentative)), 6);
  expect_dense(dense_product(T, coarse_modes), dense_of_vector(variant, kry_mat_near_null_space(A)),
               50 * variant->epsilon);
  // A mode that depends on the others in an aggregate has no column there.
  for (int k = 0; k < T.columns; k++) *at(identity, k, k) = *at(coarse_modes, k, k % 6) != 0;
  expect_dense(dense_product(dense_transpose(T, true), T), identity, 50 * variant->epsilon);
}

// A rigid motion strains only the elements at the clamp, which the first layer of nodes has a share in.
static void elasticity_is_hermitian_and_moves_rigidly(const Variant *variant) {
  enum { SIDE = 3, NODES_IN_A_LAYER = (SIDE + 1) * (SIDE + 1) };
  kry_mat A = make_gallery(variant, "elasticity", SIDE);
  Dense dense = dense_of(variant, A), modes = dense_of_vector(variant, kry_mat_near_null_space(A));
  assert_int_equal(dense.rows, kry_gallery_rows("elasticity", SIDE));
  assert_int_equal(modes.columns, 6);
  expect_dense(dense, dense_transpose(dense, true), 0);
  Dense forces = dense_product(dense, modes);
  int strained = 0;
  for (int node = 0; node < dense.rows / 3; node++) {
    double most = 0;
    for (int k = 0; k < 3 * modes.columns; k++) most = fmax(most, cabs(at(forces, 3L * node, 0)[k]));
    strained += most > 1e-12;
  }
  assert_int_equal(strained, NODES_IN_A_LAYER);
}

static void bad_modes_and_settings_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "elasticity", 2), T = NULL, F = NULL;
  kry_vec modes = kry_mat_near_null_space(A);
  double coordinates[54] = {variant->rank == 0 ? NAN : 0};
  REFUSED(KRY_ERR_ARGUMENT, "not finite", kry_mat_set_coordinates(ctx, 3, coordinates, A));
  REFUSED(KRY_ERR_ARGUMENT, "block size of A is 3", kry_mat_set_coordinates(ctx, 2, coordinates, A));
  REFUSED(KRY_ERR_ARGUMENT, "1 to 32 modes",
          kry_mat_set_near_null_space(ctx, make_vector(variant, kry_mat_row_layout(A), 33, NULL), A));
  REFUSED(KRY_ERR_ARGUMENT, "column layout",
          kry_mat_set_near_null_space(ctx, make_vector(variant, make_layout(variant, 5), 1, NULL), A));
  assert_ptr_equal(kry_mat_near_null_space(A), modes);
  REFUSED(KRY_ERR_ARGUMENT, "threshold", kry_mat_aggregate(ctx, A, &(kry_aggregation){.threshold = NAN}, &T, &F));
  REFUSED(KRY_ERR_ARGUMENT, "kry_mat_aggregate",
          kry_mat_aggregate(ctx, make_sparse(variant, dense_zeros(3, 4)), &(kry_aggregation){0}, &T, &F));
  assert_null(T);
}

const Test coarsening_tests[] = {TEST(aggregates_follow_strong_links, FUSED_ONLY),
                                 TEST(coarse_rows_gather_on_fewer_ranks, ONCE | SEVERAL_RANKS),
                                 TEST(the_tentative_prolongator_spans_the_modes, FUSED_ONLY),
                                 TEST(elasticity_is_hermitian_and_moves_rigidly, ONCE),
                                 TEST(bad_modes_and_settings_are_refused, ONCE),
                                 {0}};
