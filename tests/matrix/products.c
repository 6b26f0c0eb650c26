// Products with vectors, in every storage.
#include <math.h>

#include "tests/support/dense.h"

// Each product is followed by work that fuses with it.
static void check_product(const Variant *variant, kry_mat A, Dense dense, int width, bool is_recorded) {
  Random random = {5};
  Number *xs = small_numbers(&random, variant, (int64_t)dense.columns * width);
  Number *bs = small_numbers(&random, variant, (int64_t)dense.rows * width);
  // It must reach only the rows that have this column, whatever padding the storage has.
  if (dense.columns > 0) xs[dense.columns * 2 / 3] = NAN;
  kry_vec x = make_vector(variant, kry_mat_column_layout(A), width, xs);
  kry_vec y = make_vector(variant, kry_mat_row_layout(A), width, NULL),
          b = make_vector(variant, kry_mat_row_layout(A), width, bs);
  OK(kry_vec_set(variant->ctx, kry_real(NAN), y));
  begin_if(variant, is_recorded);
  OK(kry_mat_mult(variant->ctx, A, x, y));
  OK(kry_mat_residual(variant->ctx, A, b, x, b));
  end_if(variant, is_recorded);
  Number *expected = dense_apply(dense, width, xs);
  expect_vector(variant, y, expected, 0);
  for (int k = 0; k < dense.rows * width; k++) bs[k] -= expected[k];
  expect_vector(variant, b, bs, 0);
}

static void products_equal_dense_ones(const Variant *variant) {
  Random random = {5};
  const Dense cases[] = {dense_random(variant, &random, BANDED, 311, 311),
                         dense_random(variant, &random, BANDED, 150, 333),
                         dense_random(variant, &random, SCATTERED, 217, 101),
                         dense_random(variant, &random, UNEVEN, 395, 900),
                         dense_of_blocks(variant, &random, 3, 99, 126),
                         dense_zeros(3, 0),
                         dense_zeros(0, 3)};
  for (int k = 0; k < LENGTH(cases); k++) {
    kry_mat A = make_sparse(variant, cases[k]);
    for (kry_storage storage = KRY_STORAGE_AUTO; storage <= KRY_STORAGE_BSR; storage++) {
      note_for_failure("case %d as %s", k, kry_storage_name(storage));
      OK(kry_mat_set_storage(variant->ctx, storage, storage, A));
      check_product(variant, A, cases[k], 1, true);
      check_product(variant, A, cases[k], storage % 2 ? 2 : 19, k % 2);
    }
  }
}

// The CPU takes several columns through a run of banded slices at once, if it is far from both ends of x.
static void long_bands_take_several_columns(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){16}, BANDED, 1250, 1250);
  kry_mat A = make_sparse(variant, dense);
  OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_SELL, KRY_STORAGE_SELL, A));
  check_product(variant, A, dense, 9, false);
}

static void blocks_of_any_size_and_fill(const Variant *variant) {
  Random random = {6};
  for (int size = 2; size <= 9; size++) {
    note_for_failure("blocks of %d", size);
    kry_layout layout = NULL;
    OK(kry_layout_create_blocked(variant->ctx, 19L * size, size, &layout));
    Dense whole = dense_of_blocks(variant, &random, size, 19 * size, 19 * size);
    Dense partial = dense_random(variant, &random, SCATTERED, 19 * size, 19 * size);
    kry_mat A = make_matrix(variant, layout, layout, whole.entries),
            B = make_matrix(variant, layout, layout, partial.entries);
    kry_layout_destroy(layout);
    OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_BSR, KRY_STORAGE_BSR, A));
    OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_BSR, KRY_STORAGE_BSR, B));
    assert_int_equal(info_of(B).diagonal_storage, KRY_STORAGE_BSR);
    assert_int_equal(info_of(B).block_size, size == 9 ? 3 : size);
    check_product(variant, A, whole, 1, true);
    check_product(variant, B, partial, 1, true);
    expect_matrix(variant, B, partial);
  }
}

// Too wide for a dense reference. Some slices have columns that 16 bits do not reach.
static void far_and_near_columns_are_found(const Variant *variant) {
  enum { ROWS = 200, COLUMNS = 100000, ENTRIES = 1500 };
  Random random = {15};
  int64_t *row_of = make_indices(ENTRIES), *column_of = make_indices(ENTRIES);
  Number *values = small_numbers(&random, variant, ENTRIES), *xs = small_numbers(&random, variant, COLUMNS),
         *expected = make_numbers(ROWS);
  for (int k = 0; k < ENTRIES; k++) {
    row_of[k] = random_below(&random, ROWS);
    column_of[k] =
        row_of[k] + INT16_MAX + (row_of[k] / 32 == 2) - random_below(&random, row_of[k] < 96 ? 9 : INT16_MAX);
    if (row_of[k] >= 160) column_of[k] = random_below(&random, COLUMNS);
    expected[row_of[k]] += values[k] * xs[column_of[k]];
  }
  kry_layout rows = make_layout(variant, ROWS), columns = make_layout(variant, COLUMNS);
  kry_mat A = NULL;
  OK(kry_mat_create_coo(variant->ctx, rows, columns, variant->type, ENTRIES, row_of, column_of, 0, &A));
  OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_HYB, KRY_STORAGE_HYB, keep_matrix(A)));
  OK(kry_mat_set_coo_array(variant->ctx, KRY_INSERT, KRY_MEMORY_HOST, make_entries(variant, ENTRIES, values), A));
  kry_vec x = make_vector(variant, columns, 1, xs), y = make_vector(variant, rows, 1, NULL);
  begin_if(variant, true);
  OK(kry_mat_mult(variant->ctx, A, x, y));
  end_if(variant, true);
  expect_vector(variant, y, expected, 0);
}

static void auto_goes_by_the_pattern(const Variant *variant) {
  Random random = {7};
  assert_int_equal(info_of(make_gallery(variant, "poisson27", 12)).diagonal_storage, KRY_STORAGE_SELL);
  assert_int_equal(info_of(make_sparse(variant, dense_random(variant, &random, UNEVEN, 900, 400))).diagonal_storage,
                   KRY_STORAGE_CSR);
  kry_mat_info blocked = info_of(make_sparse(variant, dense_of_blocks(variant, &random, 3, 600, 600)));
  assert_int_equal(blocked.diagonal_storage, KRY_STORAGE_BSR);
  assert_int_equal(blocked.block_size, 3);
  assert_true(blocked.local_bytes < 10 * blocked.local_entries);
}

static void options_name_each_blocks_storage(const Variant *given) {
  Variant variant = *given;
  variant.ctx = init_like(given, MPI_COMM_WORLD);
  const struct {
    const char *option, *value;
    kry_storage diagonal, off_diagonal;
  } steps[] = {{"-mat_storage_format", "csr", KRY_STORAGE_CSR, KRY_STORAGE_CSR},
               {"-mat_cusparse_storage_format", "ELL", KRY_STORAGE_ELL, KRY_STORAGE_ELL},
               {"-mat_cusparse_mult_diag_storage_format", "hyb", KRY_STORAGE_HYB, KRY_STORAGE_ELL},
               {"-mat_cusparse_mult_offdiag_storage_format", "csr", KRY_STORAGE_HYB, KRY_STORAGE_CSR}};
  Dense dense = dense_random(&variant, &(Random){8}, UNEVEN, 200, 200);
  for (int k = 0; k < LENGTH(steps); k++) {
    OK(kry_options_set(variant.ctx, steps[k].option, steps[k].value));
    kry_mat A = make_sparse(&variant, dense);
    assert_int_equal(info_of(A).diagonal_storage, steps[k].diagonal);
    assert_int_equal(info_of(A).off_diagonal_storage, steps[k].off_diagonal);
    check_product(&variant, A, dense, 1, true);
  }
  kry_mat A = NULL;
  OK(kry_options_set(variant.ctx, "-mat_storage_format", "dia"));
  REFUSED(KRY_ERR_ARGUMENT, "not 'dia'", kry_mat_create_gallery(variant.ctx, "poisson7", 2, KRY_F64, &A));
  OK(kry_finalize(variant.ctx));
}

static void check_forms(const Variant *variant, kry_mat A, Dense dense, int width, bool is_recorded) {
  kry_status (*const plain[])(kry_context, kry_mat, kry_vec, kry_vec) = {kry_mat_mult, kry_mat_mult_transpose,
                                                                         kry_mat_mult_adjoint};
  kry_status (*const adding[])(kry_context, kry_mat, kry_vec, kry_vec,
                               kry_vec) = {kry_mat_mult_add, kry_mat_mult_transpose_add, kry_mat_mult_adjoint_add};
  Random random = {9};
  for (int form = 0; form < LENGTH(plain); form++) {
    Dense applied = form == 0 ? dense : dense_transpose(dense, form == 2);
    kry_layout in = form ? kry_mat_row_layout(A) : kry_mat_column_layout(A),
               out = form ? kry_mat_column_layout(A) : kry_mat_row_layout(A);
    Number *xs = small_numbers(&random, variant, (int64_t)applied.columns * width);
    Number *zs = small_numbers(&random, variant, (int64_t)applied.rows * width),
           *expected = dense_apply(applied, width, xs);
    kry_vec x = make_vector(variant, in, width, xs), y = make_vector(variant, out, width, zs),
            z = make_vector(variant, out, width, zs);
    begin_if(variant, is_recorded);
    OK(plain[form](variant->ctx, A, x, y));
    OK(adding[form](variant->ctx, A, x, z, z));
    end_if(variant, is_recorded);
    expect_vector(variant, y, expected, 0);
    for (int k = 0; k < applied.rows * width; k++) zs[k] += expected[k];
    expect_vector(variant, z, zs, 0);
    expect_vector(variant, x, xs, 0);
  }
}

static void transposes_and_sums_equal_dense_ones(const Variant *variant) {
  Random random = {10};
  Dense uneven = dense_random(variant, &random, UNEVEN, 700, 450),
        banded = dense_random(variant, &random, BANDED, 90, 131);
  kry_mat A = make_sparse(variant, uneven), B = make_sparse(variant, banded);
  check_forms(variant, A, uneven, 1, true);
  check_forms(variant, A, uneven, 3, false);
  check_forms(variant, B, banded, 1, false);
  OK(kry_mat_scale(variant->ctx, kry_real(2), B));
  for (int k = 0; k < banded.rows * banded.columns; k++) banded.entries[k] *= 2;
  check_forms(variant, B, banded, 2, true);
}

static void products_work_in_place_and_on_moving_views(const Variant *variant) {
  enum { ROWS = 70, WIDTH = 4 };
  kry_context ctx = variant->ctx;
  Random random = {11};
  Dense dense = dense_random(variant, &random, BANDED, ROWS, ROWS), adjoint = dense_transpose(dense, true);
  kry_mat A = make_sparse(variant, dense);
  Number *xs = small_numbers(&random, variant, (int64_t)ROWS * WIDTH);
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), WIDTH, xs);
  kry_scalar index = make_scalar(variant, KRY_INT);
  kry_vec pair = make_columns(variant, x, index, kry_int(2)), last = make_columns(variant, x, kry_int(2), kry_int(2));
  OK(kry_loop_begin(ctx, 2));
  OK(kry_loop_index(ctx, index));
  OK(kry_mat_mult_adjoint(ctx, A, pair, last));
  OK(kry_mat_mult_add(ctx, A, last, last, pair));
  OK(kry_loop_end(ctx));
  for (int64_t k = 0; k < 2; k++) {
    Number *first = dense_apply(adjoint, 2, xs + k * ROWS), *second = dense_apply(dense, 2, first);
    for (int i = 0; i < 2 * ROWS; i++) xs[2 * ROWS + i] = first[i];
    for (int i = 0; i < 2 * ROWS; i++) xs[k * ROWS + i] = first[i] + second[i];
  }
  expect_vector(variant, x, xs, 0);
}

static kry_status twice_the_product(kry_context ctx, void *A, kry_vec x, kry_vec y) {
  KRY_TRY(kry_vec_copy(ctx, x, y)); // spoils x if the two are one
  KRY_TRY(kry_vec_scale(ctx, kry_real(0), y));
  KRY_TRY(kry_mat_mult_add(ctx, A, x, y, y));
  return kry_vec_scale(ctx, kry_real(2), y);
}

static kry_status twice_the_transpose(kry_context ctx, void *A, kry_vec x, kry_vec y) {
  KRY_TRY(kry_mat_mult_transpose(ctx, A, x, y));
  return kry_vec_scale(ctx, kry_real(2), y);
}

static kry_status twice_the_diagonal(kry_context ctx, void *A, kry_vec diagonal) {
  KRY_TRY(kry_mat_get_diagonal(ctx, A, diagonal));
  return kry_vec_scale(ctx, kry_real(2), diagonal);
}

static void let_go(void *A) {
  kry_mat_destroy(A);
}

static void a_shell_is_applied_and_solved_like_any_matrix(const Variant *variant) {
  enum { ROWS = 60 };
  kry_context ctx = variant->ctx;
  Dense dense = dense_random(variant, &(Random){12}, BANDED, ROWS, ROWS);
  for (int i = 0; i < ROWS; i++) *at(dense, i, i) = 30 + i;
  kry_mat inner = make_sparse(variant, dense), A = NULL, bare = NULL;
  kry_layout layout = kry_mat_row_layout(inner);
  kry_mat_shell shell = {kry_mat_retain(inner), twice_the_product, twice_the_transpose, twice_the_diagonal, let_go};
  OK(kry_mat_create_shell(ctx, layout, layout, variant->type, &shell, &A));
  OK(kry_mat_create_shell(ctx, layout, layout, variant->type, &(kry_mat_shell){inner, twice_the_product}, &bare));
  keep_matrix(A);
  keep_matrix(bare);
  for (int k = 0; k < ROWS * ROWS; k++) dense.entries[k] *= 2;
  check_forms(variant, A, dense, 1, true);

  Number *xs = small_numbers(&(Random){13}, variant, ROWS);
  kry_vec x = make_vector(variant, layout, 1, NULL), b = make_vector(variant, layout, 1, xs);
  OK(kry_mat_mult(ctx, A, b, b));
  for (int k = 0; k < 2; k++) {
    kry_solver solver = make_solver(variant, k ? bare : A, NULL, NULL, 50 * variant->epsilon);
    assert_int_equal(solve_and_wait(variant, solver, b, x).reason, KRY_CONVERGED_RTOL);
    assert_string_equal(kry_solver_pc_type(solver), k ? "none" : "jacobi");
    expect_vector(variant, x, xs, 10000 * variant->epsilon);
  }
  REFUSED(KRY_ERR_UNSUPPORTED, "without mult_transpose", kry_mat_mult_transpose(ctx, bare, b, x));
  REFUSED(KRY_ERR_UNSUPPORTED, "is a shell", kry_mat_scale(ctx, kry_real(2), A));
}

// NVRTC needs no GPU.
static void every_storages_product_compiles_and_fuses(const Variant *variant) {
  need_nvrtc();
  kry_mat A = make_sparse(variant, dense_of_blocks(variant, &(Random){14}, 3, 99, 99));
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          y = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_scalar dot = make_scalar(variant, variant->type);
  const kry_storage storages[] = {KRY_STORAGE_CSR, KRY_STORAGE_HYB, KRY_STORAGE_BSR};
  for (int k = 0; k < LENGTH(storages); k++) {
    OK(kry_mat_set_storage(variant->ctx, storages[k], storages[k], A));
    OK(kry_graph_begin(variant->ctx));
    OK(kry_mat_mult_add(variant->ctx, A, x, y, y));
    OK(kry_vec_dot(variant->ctx, x, y, dot));
    assert_int_equal(end_and_plan(variant, true).kernels, 1);
  }
}

// On a GPU, the last warp's spare threads go on to the reduction while the others are in the product.
static void a_product_reduces_over_a_last_partial_slice(const Variant *variant) {
  enum { SIZE = 45 };
  Random random = {12};
  Dense dense = dense_random(variant, &random, SCATTERED, SIZE, SIZE);
  Number *entries = small_numbers(&random, variant, SIZE), *product = dense_apply(dense, 1, entries), expected = 0;
  for (int row = 0; row < SIZE; row++) expected += conj(entries[row]) * product[row];
  kry_mat A = make_sparse(variant, dense);
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, entries),
          y = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_scalar dot = make_scalar(variant, variant->type);
  for (kry_storage storage = KRY_STORAGE_CSR; storage <= KRY_STORAGE_BSR; storage++) {
    OK(kry_mat_set_storage(variant->ctx, storage, storage, A));
    begin_if(variant, true);
    OK(kry_mat_mult(variant->ctx, A, x, y));
    OK(kry_vec_dot(variant->ctx, x, y, dot));
    end_if(variant, true);
    expect_scalar(variant, dot, variant->type, 1, &expected, 0);
  }
}

const Test product_tests[] = {TEST(a_product_reduces_over_a_last_partial_slice, DOUBLES | FUSED_ONLY),
                              TEST(products_equal_dense_ones, 0),
                              TEST(long_bands_take_several_columns, FUSED_ONLY),
                              TEST(blocks_of_any_size_and_fill, FUSED_ONLY),
                              TEST(far_and_near_columns_are_found, ONE_RANK),
                              TEST(auto_goes_by_the_pattern, ONCE | ONE_RANK),
                              TEST(options_name_each_blocks_storage, F64_ONLY | FUSED_ONLY),
                              TEST(transposes_and_sums_equal_dense_ones, 0),
                              TEST(products_work_in_place_and_on_moving_views, DOUBLES),
                              TEST(a_shell_is_applied_and_solved_like_any_matrix, DOUBLES | FUSED_ONLY),
                              TEST(every_storages_product_compiles_and_fuses, CPU_ONLY | FUSED_ONLY | ONE_RANK),
                              {0}};
