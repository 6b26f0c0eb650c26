// Scatters, ghosts and assembly, against plain loops over every rank's list.
#include "tests/support/objects.h"
#include "tests/support/tasks.h"

enum { FROM_ROWS = 5003, TO_ROWS = 4200, LISTED = 6000, COLUMNS = 2 };

// Each rank's list follows the one before. Some rows are negative, and many repeat.
static int64_t *random_rows(const Variant *variant, Random *random, int bound) {
  int64_t *rows = (int64_t *)make_numbers((int64_t)LISTED * variant->ranks);
  for (int k = 0; k < LISTED * variant->ranks; k++) rows[k] = random_below(random, bound + 100) - 100;
  return rows;
}

static void scatters_equal_plain_loops(const Variant *variant) {
  Random random = {8};
  const int sizes[] = {FROM_ROWS, TO_ROWS};
  const int64_t *rows[] = {random_rows(variant, &random, FROM_ROWS), random_rows(variant, &random, TO_ROWS)};
  const kry_layout layouts[] = {make_layout(variant, FROM_ROWS), make_layout(variant, TO_ROWS)};
  kry_scatter scatter = NULL;
  int64_t own = (int64_t)LISTED * variant->rank;
  OK(kry_scatter_create(variant->ctx, layouts[0], layouts[1], LISTED, rows[0] + own, rows[1] + own, &scatter));

  for (int turn = 0; turn < 8; turn++) {
    int way = turn % 2, adds = turn / 2 % 2, is_recorded = turn / 4;
    Number *xs = random_numbers(&random, variant, (int64_t)sizes[way] * COLUMNS),
           *ys = random_numbers(&random, variant, (int64_t)sizes[!way] * COLUMNS);
    kry_vec x = make_vector(variant, layouts[way], COLUMNS, xs), y = make_vector(variant, layouts[!way], COLUMNS, ys);
    begin_if(variant, is_recorded);
    OK(kry_scatter_apply(variant->ctx, scatter, way, adds, x, y));
    end_if(variant, is_recorded);
    for (int64_t j = 0; j < COLUMNS; j++) {
      for (int k = 0; k < LISTED * variant->ranks; k++) {
        if (rows[0][k] < 0 || rows[1][k] < 0) continue;
        Number *target = &ys[rows[!way][k] + j * sizes[!way]];
        *target = xs[rows[way][k] + j * sizes[way]] + (adds ? *target : 0);
      }
    }
    expect_vector(variant, y, ys, 0);
  }
  kry_scatter_destroy(scatter);
}

static void every_rank_gathers_and_a_vector_is_permuted_in_place(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 4), own = NULL;
  kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2, 3, 4});
  kry_scatter gather = NULL, turn = NULL;
  OK(kry_layout_create_private(ctx, 3, &own));
  OK(kry_scatter_create(ctx, layout, own, 3, (int64_t[]){3, variant->rank, 0}, NULL, &gather));
  OK(kry_scatter_create(ctx, layout, layout, variant->rank == 0 ? 4 : 0, (int64_t[]){0, 1, 2, 3},
                        (int64_t[]){1, 2, 3, 0}, &turn));
  kry_vec gathered = make_vector(variant, own, 1, NULL);
  kry_scalar index = make_scalar(variant, KRY_INT);
  OK(kry_loop_begin(ctx, 9));
  OK(kry_scatter_apply(ctx, turn, KRY_FORWARD, KRY_INSERT, x, x));
  OK(kry_loop_index(ctx, index));
  OK(kry_loop_break_if(ctx, index));
  OK(kry_scatter_apply(ctx, gather, KRY_FORWARD, KRY_INSERT, x, gathered));
  OK(kry_loop_end(ctx));
  kry_scatter_destroy(gather);
  kry_scatter_destroy(turn);
  kry_layout_destroy(own);
  expect_vector(variant, x, (Number[]){3, 4, 1, 2}, 0);
  expect_vector(variant, gathered, (Number[]){3, variant->rank == 0 ? 4 : variant->rank, 4}, 0);
}

static void ghosts_follow_their_owners_and_add_back(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout owned = make_layout(variant, 6), ghosted = NULL;
  OK(kry_layout_create_ghosted(ctx, owned, 3, (int64_t[]){5, 0, 5}, &ghosted));
  kry_vec first = make_vector(variant, ghosted, 1, NULL), x = NULL, all = NULL;
  OK(kry_vec_duplicate(ctx, first, &x));
  OK(kry_vec_ghosted_view(ctx, x, KRY_READ_WRITE, &all));
  kry_vec given = make_vector(variant, owned, 1, (Number[]){1, 2, 3, 4, 5, 6});
  kry_mat A =
      make_matrix(variant, ghosted, ghosted, (Number[36]){[0] = 1, [7] = 1, [14] = 1, [21] = 1, [28] = 1, [35] = 1});
  OK(kry_loop_begin(ctx, 1));
  OK(kry_vec_copy(ctx, given, x));
  OK(kry_vec_update_ghosts(ctx, KRY_FORWARD, KRY_INSERT, x));
  OK(kry_vec_scale(ctx, kry_real(10), all));
  OK(kry_mat_mult(ctx, A, first, x));
  OK(kry_loop_end(ctx));
  int64_t own = kry_layout_local_rows(owned), global;
  Number expected[9] = {0};
  expected[own] = expected[own + 2] = 60;
  expected[own + 1] = 10;
  expect_vector(variant, all, expected, 0);

  OK(kry_vec_update_ghosts(ctx, KRY_REVERSE, KRY_ADD, x));
  expect_vector(variant, x, (Number[]){10 * variant->ranks, 0, 0, 0, 0, 120 * variant->ranks}, 0);
  OK(kry_layout_local_to_global(ghosted, 1, &own, &global));
  assert_int_equal(global, 5);
  assert_true(solve_and_wait(variant, make_solver(variant, A, "gmres", "none", 1e-5), x, first).reason > 0);
  kry_vec_destroy(x);
  kry_vec_destroy(all);
  kry_layout_destroy(ghosted);
}

static void assembly_sums_repeats_and_skips_negative_rows(const Variant *variant) {
  Random random = {9};
  const int64_t *rows = random_rows(variant, &random, TO_ROWS);
  Number *values = random_numbers(&random, variant, (int64_t)LISTED * variant->ranks);
  Number *sums = make_numbers(TO_ROWS), *thrice = make_numbers(TO_ROWS);
  for (int k = 0; k < LISTED * variant->ranks; k++)
    if (rows[k] >= 0) thrice[rows[k]] = 3 * (sums[rows[k]] += values[k]);
  kry_layout layout = make_layout(variant, TO_ROWS);
  kry_vec v = make_vector(variant, layout, 1, random_numbers(&random, variant, TO_ROWS));
  kry_coo coo = NULL;
  int64_t own = (int64_t)LISTED * variant->rank;
  OK(kry_coo_create(variant->ctx, layout, LISTED, rows + own, 0, &coo));
  OK(kry_vec_assemble_array(variant->ctx, coo, KRY_INSERT, KRY_MEMORY_HOST, make_entries(variant, LISTED, values + own),
                            v));
  expect_vector(variant, v, sums, 0);

  kry_vec listed = make_vector(variant, kry_coo_layout(coo), 1, values);
  OK(kry_loop_begin(variant->ctx, 2));
  OK(kry_vec_assemble(variant->ctx, coo, KRY_ADD, listed, v));
  OK(kry_loop_end(variant->ctx));
  kry_coo_destroy(coo);
  expect_vector(variant, v, thrice, 0);
}

static void assembly_by_local_blocks(const Variant *variant) {
  kry_layout layout = make_layout(variant, 6);
  OK(kry_layout_set_block_size(layout, 2));
  OK(kry_layout_set_local_to_global(layout, 4, (int64_t[]){4, 5, 0, 1}));
  kry_coo coo = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "rows[0] is 2",
          kry_coo_create(variant->ctx, layout, 1, (int64_t[]){2}, KRY_INDEX_LOCAL | KRY_INDEX_BLOCKS, &coo));
  OK(kry_coo_create(variant->ctx, layout, 3, (int64_t[]){1, -1, 0}, KRY_INDEX_LOCAL | KRY_INDEX_BLOCKS, &coo));
  kry_vec v = make_vector(variant, layout, 1, NULL);
  OK(kry_vec_assemble_array(variant->ctx, coo, KRY_ADD, KRY_MEMORY_HOST, (double[]){1, 2, 7, 7, 3, 4}, v));
  kry_coo_destroy(coo);
  double ranks = variant->ranks;
  expect_vector(variant, v, (Number[]){ranks, 2 * ranks, 0, 0, 3 * ranks, 4 * ranks}, 0);
}

static void scatter_mistakes_are_named_on_every_rank(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout three = make_layout(variant, 3), four = make_layout(variant, 4);
  kry_scatter scatter = NULL;
  const int64_t bad[] = {0, variant->rank == 0 ? 4 : 1}, good[] = {0, 1};
  REFUSED(KRY_ERR_ARGUMENT, "to_rows[1] is 4, and there are only 4",
          kry_scatter_create(ctx, three, four, 2, good, bad, &scatter));
  REFUSED(KRY_ERR_ARGUMENT, "from_rows is NULL",
          kry_scatter_create(ctx, three, four, 4, NULL, (int64_t[4]){0}, &scatter));
  REFUSED(KRY_ERR_ARGUMENT, "to is NULL", kry_scatter_create(ctx, three, NULL, 2, good, good, &scatter));
  REFUSED(KRY_ERR_ARGUMENT, "ghosts[1] is 4", kry_layout_create_ghosted(ctx, four, 2, bad, &three));
  assert_null(scatter);
  OK(kry_scatter_create(ctx, three, four, 2, good, good, &scatter));
  kry_vec x = make_vector(variant, three, 1, NULL), y = make_vector(variant, four, 2, NULL);
  REFUSED(KRY_ERR_ARGUMENT, "x has 3 rows, and must have 4",
          kry_scatter_apply(ctx, scatter, KRY_REVERSE, KRY_ADD, x, y));
  REFUSED(KRY_ERR_ARGUMENT, "y has 2 columns, but x has 1",
          kry_scatter_apply(ctx, scatter, KRY_FORWARD, KRY_ADD, x, y));
  REFUSED(KRY_ERR_ARGUMENT, "unknown mode", kry_scatter_apply(ctx, scatter, KRY_FORWARD, 7, x, y));
  REFUSED(KRY_ERR_ARGUMENT, "has no ghosts", kry_vec_update_ghosts(ctx, KRY_FORWARD, KRY_INSERT, x));
  kry_scatter_destroy(scatter);
}

static void discarding_clears_a_ghosted_vector_of_a_failure(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout ghosted = NULL;
  OK(kry_layout_create_ghosted(ctx, make_layout(variant, 3), 1, (int64_t[]){0}, &ghosted));
  kry_vec x = make_vector(variant, ghosted, 1, NULL), all = NULL;
  OK(kry_vec_ghosted_view(ctx, x, KRY_READ, &all));
  kry_access access = kry_access_vec(KRY_WRITE, x);
  OK(kry_host_task(ctx, fail_with, "no entries", 0, 1, &access));
  REFUSED(KRY_ERR_CALLBACK, "no entries", kry_context_synchronize(ctx));
  OK(kry_vec_discard(ctx, x));
  OK(kry_vec_set(ctx, kry_real(2), x));
  OK(kry_vec_update_ghosts(ctx, KRY_FORWARD, KRY_INSERT, x));
  expect_vector(variant, all, (Number[]){2, 2, 2, 2}, 0);
  kry_vec_destroy(all);
  kry_layout_destroy(ghosted);
}

static void one_rank_alone_has_ghosts_and_assembles_on_a_private_layout(const Variant *variant) {
  if (variant->rank > 0) return;
  kry_context ctx = variant->ctx;
  kry_layout owned = make_private_layout(variant, 3), ghosted = NULL;
  kry_coo coo = NULL;
  OK(kry_layout_create_ghosted(ctx, owned, 1, (int64_t[]){2}, &ghosted));
  OK(kry_coo_create(ctx, ghosted, 3, (int64_t[]){2, 0, 2}, 0, &coo));
  kry_vec v = make_vector(variant, ghosted, 1, NULL), whole = NULL;
  OK(kry_vec_assemble_array(ctx, coo, KRY_INSERT, KRY_MEMORY_HOST, (double[]){1, 2, 4}, v));
  OK(kry_vec_update_ghosts(ctx, KRY_FORWARD, KRY_INSERT, v));
  OK(kry_vec_ghosted_view(ctx, v, KRY_READ, &whole));
  expect_vector(variant, whole, (Number[]){2, 0, 5, 5}, 0);
  kry_vec_destroy(whole);
  kry_coo_destroy(coo);
  kry_layout_destroy(ghosted);
}

const Test scatter_tests[] = {TEST(scatters_equal_plain_loops, 0),
                              TEST(every_rank_gathers_and_a_vector_is_permuted_in_place, F64_ONLY),
                              TEST(ghosts_follow_their_owners_and_add_back, 0),
                              TEST(assembly_sums_repeats_and_skips_negative_rows, 0),
                              TEST(assembly_by_local_blocks, F64_ONLY),
                              TEST(scatter_mistakes_are_named_on_every_rank, ONCE),
                              TEST(discarding_clears_a_ghosted_vector_of_a_failure, F64_ONLY),
                              TEST(one_rank_alone_has_ghosts_and_assembles_on_a_private_layout, F64_ONLY),
                              {0}};
