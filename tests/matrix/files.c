#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/dense.h"
#include "tests/support/table.h"

static const char *write_file(const Variant *variant, const char *text) {
  const char *path = scratch_path("input.mtx");
  MPI_Barrier(MPI_COMM_WORLD);
  FILE *file = variant->rank == 0 ? fopen(path, "w") : NULL;
  if (file) {
    fputs(text, file);
    fclose(file);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return path;
}

static void odd_and_broken_forms_get_their_verdicts(const Variant *variant) {
  Table table;
  int count = 0;
  for (table_open(data_path("forms", "EDGE.tsv"), &table); table_next(&table); count++) {
    const char *name = table_text(&table, "file");
    kry_mat A = NULL;
    kry_status status = kry_mat_load(variant->ctx, data_path("forms", name), KRY_C64, &A);
    if (strcmp(table_text(&table, "verdict"), "refuse") == 0) {
      REFUSED(KRY_ERR_FORMAT, name, status);
      REFUSED(KRY_ERR_FORMAT, ": line ", status);
      continue;
    }
    kry_mat_info info;
    OK(status);
    kry_mat_facts facts;
    OK(kry_mat_get_info(A, &info));
    OK(kry_mat_get_facts(variant->ctx, A, &facts));
    kry_mat_destroy(A);
    assert_int_equal(info.rows, table_number(&table, "rows"));
    assert_int_equal(info.columns, table_number(&table, "cols"));
    assert_int_equal(info.entries, table_number(&table, "nnz"));
    assert_true(fabs(facts.frobenius_norm / table_number(&table, "frobenius") - 1) < 1e-14);
  }
  assert_true(count > 20);
}

// Each is a 2 x 2 matrix; `product` is it times (1, 10).
static void entries_land_in_their_places(const Variant *given) {
  Variant widest = *given, *variant = &widest;
  widest.type = KRY_C64;
  const struct {
    const char *text;
    Number product[2];
  } cases[] = {
      {"%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n", {31, 42}},
      {"%%MatrixMarket matrix array real skew-symmetric\n2 2\n3\n", {-30, 3}},
      {"%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n2 1 0 1\n1 1 5 0\n", {5 - 10 * I, I}},
      {"%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n1 2 3", {30, 3}},
      {"\xef\xbb\xbf%%MATRIXMARKET Matrix Coordinate Real General\r2\t2\t2\r\r+1 2 1.5D+01 \r2 2 -.5\r", {150, -5}},
  };
  for (int k = 0; k < LENGTH(cases); k++) {
    kry_mat A = NULL;
    OK(kry_mat_load(variant->ctx, write_file(variant, cases[k].text), variant->type, &A));
    kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, (Number[]){1, 10});
    OK(kry_mat_mult(variant->ctx, A, v, v));
    kry_mat_destroy(A);
    expect_vector(variant, v, cases[k].product, 0);
  }
}

static void bad_files_name_the_line_and_cause(const Variant *variant) {
  const char *const cases[][2] = {
      {"real general\n2 2 1\n1 1 1,5\n", "line 3: the value '1,5' has a comma"},
      {"real general\n2 2 1\n\n0 1 1\n", "line 4: the row is 0, but Matrix Market counts from 1"},
      {"real general too\n2 2 0\n", "line 1: 'too' follows the symmetry"},
      {"real general\n% \u00a0\n2\u00a02 0\n", "line 3: it has a no-break space"},
      {"real general\n2 2 1\n1 1 nan\n", "line 3: the value 'nan' is not a number"},
      {"real general\n2 2 1\n1 1 1e39\n", "line 3: the value 1e39 is too large for f32"},
      {"real general\n2 2 1\n1 1 1e-46\n", "line 3: all the values up to here are too small for f32"},
      {"real general\n2 2 1\n1 1 1 0\n", "line 3: an entry of this file is 3 numbers"},
      {"real general\n2 2 1\n1 1 \033[2J\n", "'?[2J'"},
      {"real general\n2 2 9000000000000000000\n1 1 1\n", "line 2: a rank would hold"},
      {"real general\n2 2 2\n1 1 1\n", "line 3: the file ends after 1 of its 2"},
      {"real general\n2 2 1\n18446744073709551617 1 1\n", "line 3: the row 18446744073709551617 does not fit"},
      {"real general\n2 2 1\n1 1 +-1\n", "line 3: the value '+-1' is not a number"},
      {"real general\n2 2 1\n1 1-1\n", "line 3: an entry of this file is 3 numbers"},
      {"real general\n9000000000000 9000000000000 1\n1 1 1\n", "line 2: a rank would hold"},
      {"real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "line 4: there are entries on both sides"},
      {"real symmetric\n2 3 0\n", "line 2: a matrix with a symmetry must be square"},
      {"real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: with this symmetry the diagonal must be zero"},
      {"complex general\n1 1 1\n1 1 1 1\n", "line 1: the values are complex"},
  };
  kry_mat A = NULL;
  for (int k = 0; k < LENGTH(cases); k++) {
    char text[256];
    snprintf(text, sizeof text, "%%%%MatrixMarket matrix coordinate %s", cases[k][0]);
    REFUSED(KRY_ERR_FORMAT, cases[k][1], kry_mat_load(variant->ctx, write_file(variant, text), KRY_F32, &A));
  }
  REFUSED(KRY_ERR_FORMAT, "line 1: the file is empty",
          kry_mat_load(variant->ctx, write_file(variant, ""), KRY_F32, &A));
  REFUSED(KRY_ERR_FILE, "absent.mtx: cannot be opened",
          kry_mat_load(variant->ctx, scratch_path("absent.mtx"), KRY_F32, &A));
  assert_null(A);
}

static void ranks_must_see_the_same_file(const Variant *variant) {
  char name[32];
  snprintf(name, sizeof name, "rank-%d.mtx", variant->rank);
  FILE *file = open_file(scratch_path(name), "w");
  fprintf(file, "%%%%MatrixMarket matrix array real general\n1 1\n%d\n", variant->rank);
  fclose(file);
  kry_mat A = NULL;
  REFUSED(KRY_ERR_FORMAT, "different files", kry_mat_load(variant->ctx, scratch_path(name), KRY_F64, &A));
}

// Long enough to cross the reader's buffer, with rows both short and long, and every entry in two parts.
static void shuffled_and_repeated_entries_are_sorted_and_summed(const Variant *variant) {
  enum { ROWS = 300, COLUMNS = 400, PLACES = ROWS * COLUMNS, STRIDE = 77777, LINE = 40 };
  Dense expected = dense_random(variant, &(Random){5}, UNEVEN, ROWS, COLUMNS);
  int count = 0;
  for (int place = 0; place < PLACES; place++) count += expected.entries[place] != 0;
  char *text = (char *)make_numbers((2 * count + 2) * LINE / (int)sizeof(Number) + (1 << 17)), *end = text;
  end += sprintf(end, "%%%%MatrixMarket matrix coordinate %s general\n%%%*s\n%d %d %d\n",
                 variant->is_complex ? "complex" : "real", (1 << 20) - 1000, "", ROWS, COLUMNS, 2 * count);
  for (int64_t k = 0; k < 2L * PLACES; k++) {
    int place = (int)(k * STRIDE % PLACES);
    Number part = expected.entries[place] * (k < PLACES ? 0.25 : 0.75);
    if (part == 0) continue;
    end += sprintf(end, "%d %d %g", place / COLUMNS + 1, place % COLUMNS + 1, creal(part));
    end += variant->is_complex ? sprintf(end, " %g\n", cimag(part)) : sprintf(end, "\r\n");
  }
  kry_mat A = NULL;
  OK(kry_mat_load(variant->ctx, write_file(variant, text), variant->type, &A));
  expect_matrix(variant, keep_matrix(A), expected);
}

static const struct {
  const char *name;
  kry_save_options options;
} saved_forms[] = {
    {"saved.mtx"},
    {"saved.MTX.gz"},
    {"saved.petsc"},
    {"saved.petsc.gz", {.index_bits = 64}},
    {"saved.txt", {KRY_FILE_MATRIX_MARKET}},
};

// All digits in use, from the smallest number of the type to the largest.
static void *awkward_entries(const Variant *variant, int64_t count) {
  bool is_single = kry_type_real(variant->type) == KRY_F32;
  const double edges[] = {-0.0, is_single ? FLT_TRUE_MIN : DBL_TRUE_MIN, is_single ? -FLT_MAX : -DBL_MAX};
  void *entries = make_numbers(count);
  for (int64_t k = 0; k < count * (variant->is_complex ? 2 : 1); k++) {
    double part = k < LENGTH(edges) ? edges[k] : exp((double)(k % 120 - 60)) / (variant->rank + 3);
    store_number(part, entries, k, kry_type_real(variant->type));
  }
  return entries;
}

static void a_saved_vector_reads_back_exactly(const Variant *variant) {
  kry_layout layout = make_layout(variant, 50);
  kry_load_options as_saved = {true, variant->type};
  for (int columns = 1; columns <= 3; columns += 2) {
    int64_t count = columns * kry_layout_local_rows(layout);
    void *entries = awkward_entries(variant, count), *found = make_numbers(count);
    kry_vec saved = make_vector(variant, layout, columns, NULL), loaded = NULL;
    OK(kry_vec_set_values(variant->ctx, entries, saved));
    for (int k = 0; k < LENGTH(saved_forms); k++) {
      const char *path = scratch_path(saved_forms[k].name);
      OK(kry_vec_save_with(variant->ctx, saved, path, &saved_forms[k].options));
      OK(kry_vec_load_with(variant->ctx, path, layout, variant->type, &as_saved, &loaded));
      assert_int_equal(kry_vec_column_count(loaded), columns);
      OK(kry_vec_get_values(variant->ctx, loaded, found));
      kry_vec_destroy(loaded);
      assert_memory_equal(found, entries, count * kry_type_size(variant->type));
    }
  }
}

static kry_csr exported(const Variant *variant, kry_mat A) {
  int64_t rows = kry_layout_local_rows(kry_mat_row_layout(A)), entries = info_of(A).local_entries;
  kry_csr csr = {make_indices(rows + 1), make_indices(entries), make_numbers(entries), KRY_MEMORY_HOST, 64, 0};
  OK(kry_mat_export_csr(variant->ctx, A, &csr));
  return csr;
}

// Row i has i % 4 entries. The layouts are those that loading gives.
static kry_mat awkward_matrix(const Variant *variant) {
  kry_layout rows = NULL, columns = NULL;
  OK(kry_layout_create(variant->ctx, 70, &rows));
  OK(kry_layout_create(variant->ctx, 91, &columns));
  int64_t count = kry_layout_local_rows(rows), *start = make_indices(count + 1), *column_of = make_indices(3 * count);
  start[0] = 0;
  for (int64_t row = 0; row < count; row++) {
    start[row + 1] = start[row] + (kry_layout_first_row(rows) + row) % 4;
    for (int64_t k = start[row]; k < start[row + 1]; k++) column_of[k] = 31 * k % 91;
  }
  kry_mat A = NULL;
  OK(kry_mat_create_csr(variant->ctx, rows, columns, variant->type, start, column_of,
                        awkward_entries(variant, start[count]), &A));
  kry_layout_destroy(rows);
  kry_layout_destroy(columns);
  return keep_matrix(A);
}

static void a_saved_matrix_reads_back_exactly(const Variant *variant) {
  kry_mat A = awkward_matrix(variant), loaded = NULL;
  kry_csr saved = exported(variant, A);
  int64_t rows = kry_layout_local_rows(kry_mat_row_layout(A)), entries = info_of(A).local_entries;
  for (int k = 0; k < LENGTH(saved_forms); k++) {
    const char *path = scratch_path(saved_forms[k].name);
    OK(kry_mat_save_with(variant->ctx, A, path, &saved_forms[k].options));
    OK(kry_mat_load_with(variant->ctx, path, variant->type, &(kry_load_options){variant->type == KRY_C32, KRY_C32},
                         &loaded));
    kry_csr found = exported(variant, keep_matrix(loaded));
    assert_int_equal(info_of(loaded).columns, info_of(A).columns);
    assert_memory_equal(found.row_start, saved.row_start, (rows + 1) * sizeof(int64_t));
    assert_memory_equal(found.column_of, saved.column_of, entries * sizeof(int64_t));
    assert_memory_equal(found.values, saved.values, entries * kry_type_size(variant->type));
  }
}

static void saving_a_file_waits_for_the_values(const Variant *variant) {
  Dense expected = dense_random(variant, &(Random){7}, SCATTERED, 40, 33);
  kry_mat A = make_sparse(variant, expected), loaded = NULL;
  OK(kry_mat_scale(variant->ctx, kry_real(2), A));
  OK(kry_mat_save(variant->ctx, A, scratch_path("scaled.petsc")));
  OK(kry_mat_load(variant->ctx, scratch_path("scaled.petsc"), variant->type, &loaded));
  for (int k = 0; k < expected.rows * expected.columns; k++) expected.entries[k] *= 2;
  expect_matrix(variant, keep_matrix(loaded), expected);
}

static void one_rank_saves_its_private_vector_to_a_file(const Variant *variant) {
  if (variant->rank != variant->ranks - 1) return;
  const Number values[] = {1, 2, 3};
  kry_layout layout = make_private_layout(variant, LENGTH(values));
  kry_vec loaded = NULL;
  OK(kry_vec_save(variant->ctx, make_vector(variant, layout, 1, values), scratch_path("private.petsc")));
  OK(kry_vec_load(variant->ctx, scratch_path("private.petsc"), layout, variant->type, &loaded));
  expect_vector(variant, loaded, values, 0);
  kry_vec_destroy(loaded);
}

static void files_ignore_a_locale_with_a_decimal_comma(const Variant *variant) {
  const char *path = write_file(variant, "%%MatrixMarket matrix array real general\n2 1\n1.5\n2.5D-1\n");
  if (!setlocale(LC_NUMERIC, "comma")) skip_because("the locale with a decimal comma could not be made");
  char text[128] = "";
  snprintf(text, sizeof text, "%g", 1.5);
  assert_string_equal(text, "1,5");
  kry_vec loaded = NULL;
  kry_status status = kry_vec_load(variant->ctx, path, make_layout(variant, 2), variant->type, &loaded);
  if (status == KRY_OK) status = kry_vec_save(variant->ctx, loaded, path);
  setlocale(LC_NUMERIC, "C");
  kry_vec_destroy(loaded);
  OK(status);
  FILE *file = open_file(path, "r");
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  assert_string_equal(text, "%%MatrixMarket matrix array real general\n2 1\n1.5\n0.25\n");
}

// The indices of a long vector have from 1 to 8 digits, and some are padded with zeros.
static void indices_of_any_length_are_read_from_a_file(const Variant *variant) {
  enum { ROWS = 10203040 };
  const char *path =
      write_file(variant, "%%MatrixMarket matrix coordinate real general\n10203040 1 6\n9 1 1\n"
                          "987 1 2\n1234567 1 3\n10203040 1 4\n000065432 1 5\n0000000000000000000021 1 6\n");
  const int rows[] = {9, 987, 1234567, 10203040, 65432, 21};
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec loaded = NULL;
  kry_array array;
  OK(kry_vec_load(variant->ctx, path, layout, KRY_F32, &loaded));
  OK(kry_vec_get_array(variant->ctx, loaded, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  for (int k = 0; k < LENGTH(rows); k++) assert_int_equal(((float *)array.data)[rows[k] - 1], k + 1);
  OK(kry_vec_restore_array(variant->ctx, loaded, &array));
  kry_vec_destroy(loaded);
}

static void bad_calls_on_files_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 2);
  kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  REFUSED(KRY_ERR_FILE, "cannot be written", kry_vec_save(ctx, v, scratch_path("absent/v.mtx")));
  REFUSED(KRY_ERR_FILE, "cannot be written", kry_mat_save(ctx, A, scratch_path("absent/A.petsc")));
  char name[32];
  snprintf(name, sizeof name, "refused-%d.petsc", (int)getpid());
  MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  const char *path = scratch_path(name);
  REFUSED(KRY_ERR_ARGUMENT, "32 or 64", kry_mat_save_with(ctx, A, path, &(kry_save_options){.index_bits = 16}));
  REFUSED(KRY_ERR_ARGUMENT, "unknown format", kry_vec_save_with(ctx, v, path, &(kry_save_options){7}));
  REFUSED(KRY_ERR_ARGUMENT, "path is NULL", kry_mat_save(ctx, A, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "v is NULL", kry_vec_save(ctx, NULL, path));
  REFUSED(KRY_ERR_ARGUMENT, "NULL", kry_mat_save_spy(ctx, A, NULL, path));
  REFUSED(KRY_ERR_FILE, "cannot be opened", kry_mat_load(ctx, path, KRY_F64, &A));

  // A program that was compiled when the options were shorter.
  kry_file_info info;
  OK(kry_mat_save_sized(ctx, A, path, &(kry_save_options){.index_bits = 64}, offsetof(kry_save_options, index_bits)));
  OK(kry_file_get_info(path, &info));
  assert_int_equal(info.index_bits, 32);
  REFUSED(KRY_ERR_ARGUMENT, "A is NULL", kry_mat_load(ctx, path, KRY_F64, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "stored type", kry_mat_load_with(ctx, path, KRY_F64, &(kry_load_options){1, KRY_INT}, &A));
}

const Test file_tests[] = {TEST(odd_and_broken_forms_get_their_verdicts, ONCE),
                           TEST(entries_land_in_their_places, ONCE),
                           TEST(bad_files_name_the_line_and_cause, ONCE),
                           TEST(ranks_must_see_the_same_file, ONCE | SEVERAL_RANKS),
                           TEST(shuffled_and_repeated_entries_are_sorted_and_summed, FUSED_ONLY | CPU_ONLY),
                           TEST(a_saved_vector_reads_back_exactly, FUSED_ONLY),
                           TEST(a_saved_matrix_reads_back_exactly, FUSED_ONLY),
                           TEST(saving_a_file_waits_for_the_values, F64_ONLY),
                           TEST(one_rank_saves_its_private_vector_to_a_file, ONCE),
                           TEST(files_ignore_a_locale_with_a_decimal_comma, ONCE),
                           TEST(indices_of_any_length_are_read_from_a_file, ONCE | ONE_RANK),
                           TEST(bad_calls_on_files_are_refused, ONCE),
                           {0}};
