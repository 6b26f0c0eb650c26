// The ways to make a matrix, and to give it new values.
#include "tests/support/dense.h"

enum { ROWS = 75, COLUMNS = 90 };

static void csr_comes_and_goes_in_every_form(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){1}, SCATTERED, ROWS, COLUMNS);
  kry_mat A = make_sparse(variant, dense);
  int64_t entries = info_of(A).local_entries, rows = kry_layout_local_rows(kry_mat_row_layout(A));
  for (int form = 0; form < 4; form++) {
    kry_csr csr = {make_indices(rows + 1), make_indices(entries), make_numbers(entries),
                   KRY_MEMORY_HOST,        form % 2 ? 32 : 64,    form / 2};
    OK(kry_mat_export_csr(variant->ctx, A, &csr));
    assert_int_equal(form % 2 ? ((int32_t *)csr.row_start)[rows] : ((int64_t *)csr.row_start)[rows],
                     entries + csr.base);
    kry_mat B = NULL;
    OK(kry_mat_import_csr(variant->ctx, kry_mat_row_layout(A), kry_mat_column_layout(A), variant->type, &csr, &B));
    expect_matrix(variant, keep_matrix(B), dense);
  }
}

static void csr_that_is_wrong_is_refused(const Variant *variant) {
  kry_layout one = make_private_layout(variant, 1), two = make_private_layout(variant, 2);
  kry_mat A = NULL;
  kry_csr csr = {(int32_t[]){1, 3}, (int32_t[]){2, 0}, (double[]){1, 2}, KRY_MEMORY_HOST, 32, 1};
  REFUSED(KRY_ERR_ARGUMENT, "row 1 has column 0", kry_mat_import_csr(variant->ctx, one, two, KRY_F64, &csr, &A));
  csr.base = 0;
  REFUSED(KRY_ERR_ARGUMENT, "row_start[0] is not 0", kry_mat_import_csr(variant->ctx, one, two, KRY_F64, &csr, &A));
  REFUSED(KRY_ERR_ARGUMENT, "csr is NULL", kry_mat_import_csr(variant->ctx, one, two, KRY_F64, NULL, &A));
  // A program that knew no base would count from 0.
  csr.base = 1;
  REFUSED(KRY_ERR_ARGUMENT, "row_start[0] is not 0",
          kry_mat_import_csr_sized(variant->ctx, one, two, KRY_F64, &csr, offsetof(kry_csr, base), &A));
  csr.index_bits = 16;
  REFUSED(KRY_ERR_ARGUMENT, "index_bits", kry_mat_import_csr(variant->ctx, one, two, KRY_F64, &csr, &A));
  REFUSED(KRY_ERR_ARGUMENT, "column_of is NULL",
          kry_mat_create_csr(variant->ctx, one, two, KRY_F64, (int64_t[]){0, 1}, NULL, csr.values, &A));
  REFUSED(KRY_ERR_ARGUMENT, "falls",
          kry_mat_create_csr(variant->ctx, two, two, KRY_F64, (int64_t[]){0, 1, 0}, NULL, NULL, &A));
  assert_null(A);
}

static void dense_comes_and_goes(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){2}, SCATTERED, ROWS, COLUMNS);
  const Number *by_columns = dense_transpose(dense, false).entries;
  kry_layout rows = make_layout(variant, ROWS), columns = make_layout(variant, COLUMNS);
  kry_vec back = make_vector(variant, rows, COLUMNS, dense.entries);
  kry_mat A = NULL;
  OK(kry_mat_import_dense(variant->ctx, make_vector(variant, rows, COLUMNS, by_columns), columns, &A));
  expect_matrix(variant, keep_matrix(A), dense);
  assert_int_equal(info_of(A).entries, info_of(make_sparse(variant, dense)).entries);
  OK(kry_mat_export_dense(variant->ctx, A, back));
  expect_vector(variant, back, by_columns, 0);
  REFUSED(KRY_ERR_ARGUMENT, "dense has 2 columns",
          kry_mat_export_dense(variant->ctx, A, make_vector(variant, rows, 2, NULL)));
}

enum { LISTED = 400 };

// What one rank lists: any rows, with repeats and negative indices.
typedef struct {
  int64_t row_of[LISTED], column_of[LISTED];
  Number values[LISTED];
} Coordinates;

static Coordinates coordinates_of(const Variant *variant, int rank) {
  Random random = {20 + rank};
  Coordinates listed;
  for (int k = 0; k < LISTED; k++) {
    listed.row_of[k] = random_below(&random, ROWS + 1) - 1;
    listed.column_of[k] = random_below(&random, 12) * 8 - 1;
    listed.values[k] = small_number(&random, variant);
  }
  return listed;
}

static Dense sum_of_coordinates(const Variant *variant, Number factor) {
  Dense dense = dense_zeros(ROWS, COLUMNS);
  for (int rank = 0; rank < variant->ranks; rank++) {
    Coordinates listed = coordinates_of(variant, rank);
    for (int k = 0; k < LISTED; k++)
      if (listed.row_of[k] >= 0 && listed.column_of[k] >= 0)
        *at(dense, listed.row_of[k], listed.column_of[k]) += factor * listed.values[k];
  }
  return dense;
}

static kry_mat make_by_coordinates(const Variant *variant, const Coordinates *listed) {
  kry_mat A = NULL;
  kry_layout rows = make_layout(variant, ROWS);
  OK(kry_mat_create_coo(variant->ctx, rows, make_layout(variant, COLUMNS), variant->type, LISTED, listed->row_of,
                        listed->column_of, 0, &A));
  return keep_matrix(A);
}

static void coordinates_take_values_many_times(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Coordinates listed = coordinates_of(variant, variant->rank);
  kry_mat A = make_by_coordinates(variant, &listed), copy = NULL;
  const void *entries = make_entries(variant, LISTED, listed.values);
  expect_matrix(variant, A, dense_zeros(ROWS, COLUMNS));
  OK(kry_mat_set_coo_array(ctx, KRY_ADD, KRY_MEMORY_HOST, entries, A));
  OK(kry_mat_set_coo_array(ctx, KRY_ADD, KRY_MEMORY_HOST, entries, A));
  expect_matrix(variant, A, sum_of_coordinates(variant, 2));

  kry_vec values = make_vector(variant, kry_mat_coo_layout(A), 1, NULL);
  OK(kry_vec_set_values(ctx, entries, values));
  OK(kry_mat_set_storage(ctx, KRY_STORAGE_ELL, KRY_STORAGE_HYB, A));
  OK(kry_mat_duplicate(ctx, A, &copy));
  OK(kry_loop_begin(ctx, 3));
  OK(kry_vec_scale(ctx, kry_real(2), values));
  OK(kry_mat_set_coo_values(ctx, KRY_INSERT, values, A));
  OK(kry_mat_set_coo_values(ctx, KRY_ADD, values, keep_matrix(copy)));
  OK(kry_loop_end(ctx));
  expect_matrix(variant, A, sum_of_coordinates(variant, 8));
  expect_matrix(variant, copy, sum_of_coordinates(variant, 2 + 2 + 4 + 8));

  REFUSED(KRY_ERR_ARGUMENT, "kry_mat_coo_layout",
          kry_mat_set_coo_values(ctx, KRY_ADD, make_vector(variant, kry_mat_row_layout(A), 1, NULL), A));
  REFUSED(KRY_ERR_STATE, "was not made by",
          kry_mat_set_coo_values(ctx, KRY_ADD, values, make_gallery(variant, "poisson7", 2)));
}

static void new_values_need_no_new_plan_or_kernel(const Variant *variant) {
  kry_context ctx = variant->ctx;
  int64_t rows[] = {0, 0, 1, 1, 2}, columns[] = {0, 2, 1, 1, 2}, counts[2] = {0};
  kry_layout layout = make_layout(variant, 3);
  kry_mat A = NULL;
  OK(kry_mat_create_coo(ctx, layout, layout, KRY_F64, variant->rank == 0 ? LENGTH(rows) : 0, rows, columns, 0, &A));
  kry_vec b = make_vector(variant, layout, 1, (Number[]){1, 1, 1}), x = make_vector(variant, layout, 1, NULL);
  kry_solver solver = make_solver(variant, keep_matrix(A), "gmres", "jacobi", 1e-12);
  for (int round = 1; round <= 7; round++) {
    double r = round;
    OK(kry_mat_set_coo_array(ctx, KRY_INSERT, KRY_MEMORY_HOST, (double[]){r, 1, r * r, 1, 1}, A));
    // Only with the new diagonal is the preconditioned matrix a step from the identity.
    assert_true(solve_and_wait(variant, solver, b, x).iterations <= 2);
    expect_vector(variant, x, (Number[]){0, 1 / (r * r + 1), 1}, 1e-12);
    if (round > 4) assert_int_equal(kry_count(KRY_COUNT_PLANS), counts[0]);
    if (round > 4) assert_int_equal(kry_count(KRY_COUNT_KERNELS_COMPILED), counts[1]);
    counts[0] = kry_count(KRY_COUNT_PLANS);
    counts[1] = kry_count(KRY_COUNT_KERNELS_COMPILED);
  }
}

static kry_mat make_empty(const Variant *variant, kry_layout rows, kry_layout columns) {
  kry_mat A = NULL;
  OK(kry_mat_create(variant->ctx, rows, columns, variant->type, &A));
  return keep_matrix(A);
}

// Every rank goes through all the patches, and sets those that are its own.
static void set_patches(const Variant *variant, Random *random, kry_insert_mode mode, int count, kry_mat A,
                        Dense dense) {
  for (int k = 0; k < count; k++) {
    int64_t rows[] = {random_below(random, ROWS), random_below(random, ROWS + 1) - 1};
    int64_t columns[] = {random_below(random, COLUMNS), -1, random_below(random, 9)};
    if (mode == KRY_INSERT) rows[1] = -1;
    const Number *values = small_numbers(random, variant, 6);
    int setter = mode == KRY_INSERT ? (int)rows[0] % variant->ranks : k % variant->ranks;
    if (setter == variant->rank)
      OK(kry_mat_set_values(A, mode, 2, rows, 3, columns, make_entries(variant, 6, values), 0));
    for (int entry = 0; entry < 6; entry++) {
      if (rows[entry / 3] < 0 || columns[entry % 3] < 0) continue;
      Number *place = at(dense, rows[entry / 3], columns[entry % 3]);
      *place = mode == KRY_ADD ? *place + values[entry] : values[entry];
    }
  }
}

static void values_are_set_before_and_after_assembly(const Variant *variant) {
  for (int preallocates = 0; preallocates < 2; preallocates++) {
    Random random = {4};
    kry_layout rows = make_layout(variant, ROWS);
    kry_mat A = make_empty(variant, rows, make_layout(variant, COLUMNS));
    Dense dense = dense_zeros(ROWS, COLUMNS);
    if (preallocates) OK(kry_mat_preallocate(A, 5, NULL));
    for (int round = 0; round < 3; round++) {
      set_patches(variant, &random, round == 1 ? KRY_INSERT : KRY_ADD, 500, A, dense);
      OK(kry_mat_assemble(variant->ctx, A));
      expect_matrix(variant, A, dense);
    }
    uint64_t pattern = info_of(A).pattern_version;
    OK(kry_mat_zero_entries(variant->ctx, A));
    dense = dense_zeros(ROWS, COLUMNS);
    random.state = 4;
    set_patches(variant, &random, KRY_ADD, 500, A, dense);
    OK(kry_mat_assemble(variant->ctx, A));
    expect_matrix(variant, A, dense);
    assert_true(info_of(A).pattern_version == pattern);
  }
}

static void inserts_and_additions_keep_their_order(const Variant *variant) {
  kry_layout layout = make_private_layout(variant, 1);
  kry_mat A = make_empty(variant, layout, layout);
  const int64_t zero = 0;
  for (int k = 1; k <= 50; k++)
    OK(kry_mat_set_values(A, k == 40 ? KRY_INSERT : KRY_ADD, 1, &zero, 1, &zero, &(double){k}, 0));
  REFUSED(KRY_ERR_STATE, "kry_mat_assemble has not been called", kry_mat_scale(variant->ctx, kry_real(2), A));
  OK(kry_mat_assemble(variant->ctx, A));
  expect_matrix(variant, A, (Dense){1, 1, (Number[]){495}});
}

static void indices_may_be_local_or_blocks(const Variant *variant) {
  kry_layout layout = NULL;
  OK(kry_layout_create_blocked(variant->ctx, 6, 2, &layout));
  OK(kry_layout_set_local_to_global(layout, 4, (int64_t[]){4, 5, 0, 1}));
  kry_mat A = make_empty(variant, layout, layout), B = NULL;
  OK(kry_mat_create_coo(variant->ctx, layout, layout, KRY_F64, 1, (int64_t[]){1}, (int64_t[]){2}, KRY_INDEX_LOCAL, &B));
  OK(kry_mat_set_coo_array(variant->ctx, KRY_INSERT, KRY_MEMORY_HOST, (double[]){1}, keep_matrix(B)));
  kry_layout_destroy(layout);
  const int64_t zero = 0, one = 1;
  const double block[] = {1, 2, 3, 4};
  OK(kry_mat_set_values(A, KRY_INSERT, 1, &one, 1, &zero, block, KRY_INDEX_BLOCKS));
  OK(kry_mat_set_values(A, KRY_INSERT, 1, &zero, 1, &one, block, KRY_INDEX_BLOCKS | KRY_INDEX_LOCAL));
  OK(kry_mat_set_values(A, KRY_INSERT, 1, &one, 1, &zero, block, KRY_INDEX_LOCAL));
  REFUSED(KRY_ERR_ARGUMENT, "columns[0] is 2, and there are only 2",
          kry_mat_set_values(A, KRY_ADD, 1, &one, 1, (int64_t[]){2}, block, KRY_INDEX_BLOCKS | KRY_INDEX_LOCAL));
  OK(kry_mat_assemble(variant->ctx, A));
  Dense dense = dense_zeros(6, 6), single = dense_zeros(6, 6);
  for (int k = 0; k < 4; k++) *at(dense, 2 + k / 2, k % 2) = *at(dense, 4 + k / 2, k % 2) = block[k];
  *at(dense, 5, 4) = 1;
  *at(single, 5, 0) = variant->ranks;
  expect_matrix(variant, A, dense);
  expect_matrix(variant, B, single);
}

static void a_matrix_from_a_dense_one_takes_local_indices(const Variant *variant) {
  kry_layout owned = make_layout(variant, 3), ghosted = NULL;
  OK(kry_layout_create_ghosted(variant->ctx, owned, 1, &(int64_t){1}, &ghosted));
  kry_mat A = NULL;
  OK(kry_mat_import_dense(variant->ctx, make_vector(variant, ghosted, 3, NULL), ghosted, &A));
  kry_layout_destroy(ghosted);
  int64_t ghost = kry_layout_local_rows(owned);
  OK(kry_mat_set_values(keep_matrix(A), KRY_INSERT, 1, &ghost, 1, &ghost, &(double){7}, KRY_INDEX_LOCAL));
  OK(kry_mat_assemble(variant->ctx, A));
  expect_matrix(variant, A, (Dense){3, 3, (Number[]){0, 0, 0, 0, 7, 0, 0, 0, 0}});
}

static void flags_refuse_or_drop_entries(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 3);
  kry_mat A = make_empty(variant, layout, layout);
  const int64_t rows[] = {0, 1, 2};
  const double ones[] = {1, 1, 1};
  OK(kry_mat_set_flags(A, KRY_MAT_NO_OFF_RANK_ENTRIES));
  REFUSED(KRY_ERR_ARGUMENT, "is another rank's", kry_mat_set_values(A, KRY_ADD, 3, rows, 1, rows, ones, 0));
  OK(kry_mat_set_flags(A, KRY_MAT_IGNORE_OFF_RANK_ENTRIES));
  OK(kry_mat_set_values(A, KRY_ADD, 3, rows, 1, rows, ones, 0));
  OK(kry_mat_assemble(ctx, A));
  Dense dense = {3, 3, (Number[]){1, 0, 0, 1, 0, 0, 1, 0, 0}};
  expect_matrix(variant, A, dense);

  OK(kry_mat_set_flags(A, KRY_MAT_NO_NEW_ENTRIES));
  if (variant->rank == 0) OK(kry_mat_set_values(A, KRY_ADD, 1, rows + 2, 2, rows, ones, 0));
  REFUSED(KRY_ERR_STATE, "lacks row 2, column 1", kry_mat_assemble(ctx, A));
  expect_matrix(variant, A, dense);
}

// Ranks that go by the version must all decide alike whether to refresh something, which may communicate.
static void assembly_changes_every_ranks_version(const Variant *variant) {
  kry_mat A = make_sparse(variant, (Dense){3, 3, (Number[]){1, 0, 0, 0, 2, 0, 0, 0, 3}});
  uint64_t before = kry_mat_version(A);
  OK(kry_mat_set_values(A, KRY_INSERT, 1, &(int64_t){0}, 1, &(int64_t){0}, &(double){4}, 0));
  OK(kry_mat_assemble(variant->ctx, A));
  assert_true(kry_mat_version(A) != before);
}

static void a_graph_of_an_old_pattern_is_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_sparse(variant, (Dense){2, 2, (Number[]){0, 1, 2, 0}});
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, (Number[]){1, 1});
  kry_graph graph = NULL;
  OK(kry_graph_begin(ctx));
  OK(kry_mat_mult(ctx, A, x, x));
  OK(kry_graph_end(ctx, &graph));
  OK(kry_mat_scale(ctx, kry_real(3), A));
  OK(kry_graph_launch(ctx, graph));
  OK(kry_loop_begin(ctx, 1));
  REFUSED(KRY_ERR_STATE, "cannot grow in a recording", kry_mat_shift(ctx, kry_real(1), A));
  REFUSED(KRY_ERR_STATE, "cannot grow in a recording", kry_loop_end(ctx));
  kry_vec view = NULL;
  OK(kry_vec_columns_view(ctx, kry_mat_values(A), kry_int(0), kry_int(1), &view));
  OK(kry_mat_shift(ctx, kry_real(1), A));
  REFUSED(KRY_ERR_ARGUMENT, "new pattern or storage", kry_vec_scale(ctx, kry_real(2), view));
  kry_vec_destroy(view);
  REFUSED(KRY_ERR_STATE, "record it again", kry_graph_launch(ctx, graph));
  kry_graph_destroy(graph);
  expect_vector(variant, x, (Number[]){3, 6}, 0);
  expect_matrix(variant, A, (Dense){2, 2, (Number[]){1, 3, 6, 1}});
}

static kry_status add_through_locator(const kry_array *values, void *argument) {
  const kry_locator *locator = argument;
  for (int row = 0; row < ROWS; row++) {
    for (int column = 0; column < COLUMNS; column++) {
      int32_t position = kry_locate(*locator, row, column);
      if (position >= 0)
        store_number(load_number(values->data, position, values->type) + row - column, values->data, position,
                     values->type);
    }
  }
  return KRY_OK;
}

static void a_task_adds_through_the_locator(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){5}, BANDED, ROWS, COLUMNS);
  kry_mat A = make_sparse(variant, dense);
  kry_locator locator;
  OK(kry_mat_get_locator(variant->ctx, A, KRY_MEMORY_HOST, &locator));
  uint64_t version = kry_mat_version(A);
  kry_access access = kry_access_vec(KRY_READ_WRITE, kry_mat_values(A));
  OK(kry_host_task(variant->ctx, add_through_locator, &locator, 0, 1, &access));
  assert_true(kry_mat_version(A) != version);
  for (int k = 0; k < ROWS * COLUMNS; k++) {
    int offset = k / COLUMNS - k % COLUMNS;
    if (dense.entries[k] != 0) dense.entries[k] += offset;
  }
  version = kry_mat_version(A);
  expect_matrix(variant, A, dense);
  assert_true(kry_mat_version(A) == version);
}

const Test assembly_tests[] = {TEST(csr_comes_and_goes_in_every_form, CPU_ONLY | FUSED_ONLY),
                               TEST(csr_that_is_wrong_is_refused, ONCE),
                               TEST(dense_comes_and_goes, FUSED_ONLY),
                               TEST(coordinates_take_values_many_times, 0),
                               TEST(new_values_need_no_new_plan_or_kernel, F64_ONLY | FUSED_ONLY),
                               TEST(values_are_set_before_and_after_assembly, FUSED_ONLY),
                               TEST(inserts_and_additions_keep_their_order, ONCE),
                               TEST(indices_may_be_local_or_blocks, ONCE),
                               TEST(a_matrix_from_a_dense_one_takes_local_indices, ONCE),
                               TEST(flags_refuse_or_drop_entries, ONCE | SEVERAL_RANKS),
                               TEST(assembly_changes_every_ranks_version, ONCE | SEVERAL_RANKS),
                               TEST(a_graph_of_an_old_pattern_is_refused, F64_ONLY),
                               TEST(a_task_adds_through_the_locator, DOUBLES | FUSED_ONLY),
                               {0}};
