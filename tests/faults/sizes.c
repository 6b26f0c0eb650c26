// More than 2^31 rows or entries on a rank work, or are refused before any memory is spent on them. The last rank has
// all the rows, and the others must hear of its refusal.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/objects.h"

enum { SIDE = 50000 }; // whose square is too many
static const int64_t too_many = (int64_t)SIDE * SIDE;
static const char limit[] = "the limit is 2143289343";

static bool is_last(const Variant *variant) {
  return variant->rank == variant->ranks - 1;
}

static int64_t on_last(const Variant *variant, int64_t count) {
  return is_last(variant) ? count : 0;
}

static kry_layout create_layout(const Variant *variant, int64_t rows) {
  kry_layout layout = NULL;
  OK(kry_layout_create_local(variant->ctx, on_last(variant, rows), &layout));
  return layout;
}

// 0, step, 2 step...
static int64_t *make_indices(int64_t count, int64_t step) {
  int64_t *indices = (int64_t *)make_numbers(count);
  for (int64_t k = 0; k < count; k++) indices[k] = k * step;
  return indices;
}

static kry_mat make_pattern(const Variant *variant, int64_t count, const int64_t *row_of, const int64_t *column_of,
                            int64_t rows) {
  kry_layout layout = create_layout(variant, rows);
  kry_mat A = NULL;
  OK(kry_mat_create_coo(variant->ctx, layout, layout, KRY_F64, on_last(variant, count), row_of, column_of, 0, &A));
  kry_layout_destroy(layout);
  return keep_matrix(A);
}

// Its first row and column are full.
static kry_mat make_arrow(const Variant *variant) {
  int64_t *row_of = make_indices(2L * SIDE, 0), *column_of = make_indices(2L * SIDE, 0);
  for (int k = 0; k < SIDE; k++) row_of[k] = column_of[SIDE + k] = k;
  return make_pattern(variant, 2L * SIDE, row_of, column_of, SIDE);
}

static void too_many_rows_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = NULL, small = make_layout(variant, 4);
  int64_t *ranges = make_indices(variant->ranks + 1, 0);
  ranges[variant->ranks] = too_many;
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_layout_create(ctx, too_many * variant->ranks, &layout));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_layout_create_blocked(ctx, too_many * variant->ranks, 2, &layout));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_layout_create_local(ctx, on_last(variant, too_many), &layout));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_layout_create_ranges(ctx, ranges, &layout));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_layout_create_private(ctx, too_many, &layout));
  REFUSED(KRY_ERR_ARGUMENT, "from 0 to 21432893",
          kry_layout_create_ghosted(ctx, small, on_last(variant, too_many), ranges, &layout));
  kry_scatter scatter = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "from 0 to 2^31",
          kry_scatter_create(ctx, small, small, on_last(variant, too_many), ranges, ranges, &scatter));
  assert_true(!layout && !scatter);
}

static void too_many_given_entries_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = kry_mat_row_layout(make_arrow(variant));
  const int64_t *all = make_indices(SIDE, 1), *starts = make_indices(SIDE + 1, SIDE);
  const double value = 1;
  kry_mat A = NULL;
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_create_csr(ctx, layout, layout, KRY_F64, starts, all, &value, &A));
  REFUSED(KRY_ERR_UNSUPPORTED, limit,
          kry_mat_create_coo(ctx, layout, layout, KRY_F64, on_last(variant, too_many), all, all, 0, &A));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_create_gallery(ctx, "poisson27", 700, KRY_F64, &A));
  assert_null(A);

  OK(kry_mat_create(ctx, layout, layout, KRY_F64, &A));
  keep_matrix(A);
  if (is_last(variant)) REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_preallocate(A, SIDE, NULL));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_set_values(A, KRY_ADD, SIDE, all, SIDE, all, &value, 0));
}

static void a_file_of_too_many_entries_is_refused(const Variant *variant) {
  const char *path = scratch_path("large.mtx");
  const long long sizes[][3] = {{SIDE, SIDE, too_many}, {too_many, 1, 1}, {1, too_many, 1}};
  for (int k = 0; k < LENGTH(sizes); k++) {
    FILE *file = open_file(path, "w");
    fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%lld %lld %lld\n1 1 1\n", sizes[k][0], sizes[k][1],
            sizes[k][2]);
    fclose(file);
    kry_mat A = NULL;
    REFUSED(KRY_ERR_FORMAT, limit, kry_mat_load(variant->ctx, path, KRY_F64, &A));
  }
}

static void too_many_derived_entries_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_arrow(variant), B = NULL;
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_multiply(ctx, A, A, &B));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_transpose_multiply(ctx, A, A, &B));
  kry_mat diagonal = make_pattern(variant, SIDE, make_indices(SIDE, 1), make_indices(SIDE, 1), SIDE);
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_ptap(ctx, diagonal, A, &B));
  int64_t count = on_last(variant, SIDE);
  const int64_t *first = make_indices(SIDE, 0), *all = make_indices(SIDE, 1);
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_submatrix(ctx, A, count, first, count, all, &B));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_private_submatrix(ctx, A, count, first, count, all, &B));
  assert_null(B);
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_set_storage(ctx, KRY_STORAGE_ELL, KRY_STORAGE_CSR, A));

  // Its one long row is no reason to refuse these.
  OK(kry_mat_submatrix(ctx, A, count, all, count, all, &B));
  keep_matrix(B);
  OK(kry_mat_multiply(ctx, diagonal, A, &B));
  keep_matrix(B);
}

static void too_much_fill_is_refused(const Variant *variant) {
  kry_pc pc = NULL;
  OK(kry_options_set(variant->ctx, "-large_pc_factor_levels", "1"));
  REFUSED(KRY_ERR_PRECONDITIONER, limit,
          kry_pc_create_prefixed(variant->ctx, "large_", "ilu", make_arrow(variant), &pc));
}

// No ordering helps a random graph.
static void too_large_an_lu_is_refused(const Variant *variant) {
  enum { ROWS = 80000, COUNT = 8 * ROWS };
  int64_t *row_of = make_indices(COUNT, 0), *column_of = make_indices(COUNT, 0);
  Random random = {1};
  for (int k = 0; k < COUNT; k++) {
    row_of[k] = k % ROWS;
    column_of[k] = random_below(&random, ROWS);
  }
  kry_pc pc = NULL;
  kry_mat A = make_pattern(variant, COUNT, row_of, column_of, ROWS);
  REFUSED(KRY_ERR_PRECONDITIONER, limit, kry_pc_create(variant->ctx, "lu", A, &pc));
}

static void too_many_entries_of_elements_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_restriction restriction = NULL;
  kry_element_shape shape = {on_last(variant, too_many / 8), 8, 1};
  REFUSED(KRY_ERR_UNSUPPORTED, "more than 2143289343", kry_restriction_create_packed(ctx, shape, &restriction));
  REFUSED(KRY_ERR_UNSUPPORTED, "more than 2143289343",
          kry_restriction_create(ctx, make_layout(variant, 8), shape, 1, make_indices(8, 1), KRY_BORROW, &restriction));
  kry_mat A = NULL, assembled = NULL;
  REFUSED(KRY_ERR_MEMORY, "a rank's elements need", kry_mat_create_bake_off(ctx, 1, 1280, 1, KRY_F64, &A));
  if (variant->ranks > 1) return;
  OK(kry_mat_create_bake_off(ctx, 1, 6, 14, KRY_F64, &A));
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_create_assembled(ctx, keep_matrix(A), &assembled));
}

enum { WIDE_ROWS = 1 << 20, WIDE_COLUMNS = 2050 };
static const size_t column_bytes = WIDE_ROWS * sizeof(float);

// All its columns but the last are the same pages, which hold ones.
static float *map_wide_array(void) {
  char *array = mmap(NULL, WIDE_COLUMNS * column_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int pages = memfd_create("columns", 0);
  assert_true(array != MAP_FAILED && ftruncate(pages, 2 * column_bytes) == 0);
  for (int column = 0; column < WIDE_COLUMNS; column++) {
    char *place = array + column * column_bytes;
    off_t offset = column == WIDE_COLUMNS - 1 ? (off_t)column_bytes : 0;
    assert_ptr_equal(mmap(place, column_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages, offset), place);
  }
  close(pages);
  for (int row = 0; row < WIDE_ROWS; row++) ((float *)array)[row] = 1;
  return (float *)array;
}

static void a_vector_may_have_more_entries(const Variant *variant) {
  kry_context ctx = variant->ctx;
  float *array = map_wide_array();
  kry_vec wide = NULL, last = NULL;
  OK(kry_vec_create_with_arrays(ctx, make_layout(variant, WIDE_ROWS), KRY_F32, WIDE_COLUMNS, array, NULL, 0, KRY_BORROW,
                                &wide));
  OK(kry_vec_columns_view(ctx, wide, kry_int(WIDE_COLUMNS - 1), kry_int(1), &last));
  OK(kry_vec_set(ctx, kry_real(2), last));
  kry_scalar norms = make_dense(variant, KRY_F64, 1, WIDE_COLUMNS, NULL);
  OK(kry_vec_norm(ctx, wide, norms));
  Number *expected = make_numbers(WIDE_COLUMNS);
  for (int column = 0; column < WIDE_COLUMNS; column++) expected[column] = column < WIDE_COLUMNS - 1 ? 1024 : 2048;
  expect_scalar(variant, norms, KRY_F64, WIDE_COLUMNS, expected, 0);

  kry_mat A = NULL;
  REFUSED(KRY_ERR_UNSUPPORTED, limit, kry_mat_import_dense(ctx, wide, make_layout(variant, WIDE_COLUMNS), &A));
  kry_vec_destroy(last);
  kry_vec_destroy(wide);
  munmap(array, WIDE_COLUMNS * column_bytes);
}

const Test size_tests[] = {TEST(too_many_rows_are_refused, ONCE),
                           TEST(too_many_given_entries_are_refused, ONCE),
                           TEST(a_file_of_too_many_entries_is_refused, ONCE | ONE_RANK),
                           TEST(too_many_derived_entries_are_refused, ONCE),
                           TEST(too_much_fill_is_refused, ONCE),
                           TEST(too_large_an_lu_is_refused, ONCE | ONE_RANK | LONG),
                           TEST(too_many_entries_of_elements_are_refused, ONCE),
                           TEST(a_vector_may_have_more_entries, ONCE | ONE_RANK | LONG),
                           {0}};
