// Layouts, and the views that give a vector another.
#include "tests/support/objects.h"

static void ranges_blocks_and_owners(const Variant *variant) {
  kry_context ctx = variant->ctx;
  int64_t ranges[MOST_RANKS + 1] = {0};
  for (int rank = 1; rank < variant->ranks; rank++) ranges[rank] = 6;
  ranges[variant->ranks] = 10;
  kry_layout given = NULL, blocked = NULL;
  OK(kry_layout_create_ranges(ctx, ranges, &given));
  assert_memory_equal(kry_layout_ranges(given), ranges, (variant->ranks + 1) * sizeof *ranges);
  assert_true(kry_layout_owner(given, 5) == 0 && kry_layout_owner(given, 6) == variant->ranks - 1);
  assert_true(kry_layout_owner(given, 10) == -1 && kry_layout_owner(given, -1) == -1);
  REFUSED(KRY_ERR_ARGUMENT, "does not divide", kry_layout_set_block_size(given, 4));
  OK(kry_layout_set_block_size(given, 2));
  assert_int_equal(kry_layout_block_size(given), 2);

  OK(kry_layout_create_blocked(ctx, 21, 3, &blocked));
  static const int64_t first_shares[MOST_RANKS + 1] = {0, 21, 12, 9, 6};
  assert_true(kry_layout_ranges(blocked)[1] == first_shares[variant->ranks] && kry_layout_block_size(blocked) == 3);
  REFUSED(KRY_ERR_ARGUMENT, "does not divide 22", kry_layout_create_blocked(ctx, 22, 3, &blocked));
  ranges[0] = variant->rank == 0;
  REFUSED(KRY_ERR_ARGUMENT, "start at 0", kry_layout_create_ranges(ctx, ranges, &given));
  ranges[0] = 0;
  ranges[1] = 5 - variant->rank;
  if (variant->ranks > 1) REFUSED(KRY_ERR_ARGUMENT, "different ranges", kry_layout_create_ranges(ctx, ranges, &given));
  kry_layout_destroy(given);
  kry_layout_destroy(blocked);
}

static void local_rows_map_to_global_ones(const Variant *variant) {
  kry_layout layout = make_layout(variant, 9);
  int64_t rows[] = {0, -4, 2};
  if (kry_layout_local_rows(layout) > 0) {
    OK(kry_layout_local_to_global(layout, 3, rows, rows));
    assert_true(rows[0] == kry_layout_first_row(layout) && rows[1] == -1 && rows[2] == rows[0] + 2);
  }
  REFUSED(KRY_ERR_ARGUMENT, "global_rows[1] is 9", kry_layout_set_local_to_global(layout, 2, (int64_t[]){0, 9}));
  OK(kry_layout_set_local_to_global(layout, 3, (int64_t[]){8, -3, 1}));
  OK(kry_layout_local_to_global(layout, 3, (int64_t[]){2, 1, 0}, rows));
  assert_true(rows[0] == 1 && rows[1] == -1 && rows[2] == 8);
  REFUSED(KRY_ERR_ARGUMENT, "local_rows[0] is 3", kry_layout_local_to_global(layout, 1, (int64_t[]){3}, rows));
}

static void a_local_view_is_one_ranks_own(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 6);
  kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2, 3, 4, 5, 6}), local = NULL, read_only = NULL;
  kry_scalar sum = make_scalar(variant, variant->type), total = make_scalar(variant, variant->type);
  OK(kry_vec_local_view(ctx, x, KRY_READ_WRITE, &local));
  OK(kry_vec_local_view(ctx, x, KRY_READ, &read_only));
  REFUSED(KRY_ERR_ARGUMENT, "y is a view for KRY_READ", kry_vec_scale(ctx, kry_real(2), read_only));
  REFUSED(KRY_ERR_ARGUMENT, "is a view for KRY_READ", kry_vec_set_values(ctx, (Number[6]){0}, read_only));

  // The last rank alone reduces, which must not wait for the others.
  bool is_last = variant->rank == variant->ranks - 1;
  if (is_last) OK(kry_vec_sum(ctx, read_only, sum));
  OK(kry_loop_begin(ctx, 1));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_vec_shift(ctx, sum, local));
  OK(kry_vec_sum(ctx, x, total));
  OK(kry_loop_end(ctx));
  double shift = variant->ranks == 1 ? 21 : 18, first = variant->ranks == 1 ? shift : 0;
  expect_vector(variant, x, (Number[]){2 + first, 4 + first, 6 + shift, 8 + shift, 10 + shift, 12 + shift}, 0);
  expect_scalar(variant, total, variant->type, 1, (Number[]){42 + 2 * first + 4 * shift}, 0);
  kry_vec_destroy(local);
  kry_vec_destroy(read_only);
}

static void a_ghosted_layouts_block_size_reaches_its_matrices(const Variant *variant) {
  kry_layout owned = make_private_layout(variant, 6), ghosted = NULL;
  kry_mat A = NULL;
  OK(kry_layout_create_ghosted(variant->ctx, owned, 0, NULL, &ghosted));
  OK(kry_layout_set_block_size(ghosted, 3));
  OK(kry_mat_create(variant->ctx, ghosted, ghosted, variant->type, &A));
  kry_layout_destroy(ghosted);
  assert_int_equal(kry_layout_block_size(kry_mat_row_layout(keep_matrix(A))), 3);
  assert_int_equal(kry_layout_block_size(owned), 1);
}

const Test layout_tests[] = {TEST(ranges_blocks_and_owners, ONCE),
                             TEST(local_rows_map_to_global_ones, ONCE),
                             TEST(a_local_view_is_one_ranks_own, 0),
                             TEST(a_ghosted_layouts_block_size_reaches_its_matrices, ONCE),
                             {0}};
